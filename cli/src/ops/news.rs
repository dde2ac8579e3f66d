//! What a sync tells the person at this machine. Events also arrive by plain `git fetch` and during a push, so this
//! goes by the board and by what was told before, never by what one exchange brought.

use std::collections::BTreeSet;

use cycle_core::{
    EventId, KeyId, RequestStatus, State,
    task::{Request, Task},
    text,
    zones::Email,
};
use cycle_refs::{Query, read_text, write_atomic};
use serde::{Deserialize, Serialize};

use super::{Result, Session};

#[derive(Clone, Debug, Serialize)]
pub struct News {
    /// `started_twice`, `answer`, `request` or `join`.
    pub kind: &'static str,
    pub message: String,
    /// The command that deals with it.
    pub next: Option<String>,
}

/// An answer is told once. What waits for someone is told until it is dealt with.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Told {
    version: u64,
    answers: BTreeSet<EventId>,
}

impl Session<'_> {
    pub fn news(&self) -> Result<Vec<News>> {
        let Some(key) = self.keys.machine_id()? else { return Ok(Vec::new()) };
        let mut news = self.double_starts(key)?;
        news.extend(self.new_answers(key)?);
        if let Some(member) = self.roster().member(key) {
            news.extend(self.requests_for(&member.email)?);
            if self.roster().admins().contains(&member.email) {
                news.extend(self.waiting_joins()?);
            }
        }
        Ok(news)
    }

    fn double_starts(&self, key: KeyId) -> Result<Vec<News>> {
        let mut news = Vec::new();
        let running = self.store.tasks(&Query { states: vec![State::InProgress], ..Query::default() })?;
        for summary in running.iter().filter(|summary| summary.conflicts.iter().any(|field| field == "grants")) {
            let task = self.load(summary.subject)?;
            let holders = text::list(task.running().map(|grant| format!("{} on {}", grant.holder, grant.branch)));
            news.extend(task.running().any(|grant| grant.holder.key == key).then(|| News {
                kind: "started_twice",
                message: format!("{} was started twice: by {holders}", task.id),
                next: Some(format!("cycle pause {} --reason 'started twice', by whoever gives way", task.id)),
            }));
        }
        Ok(news)
    }

    fn new_answers(&self, key: KeyId) -> Result<Vec<News>> {
        let file = self.repo().local_dir().join("told.json");
        let old: Told = read_text(&file)?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let (mut told, mut news) = (Told { version: self.store.version(), ..old.clone() }, Vec::new());
        for subject in self.store.changed_since(old.version)? {
            if self.store.summary(subject)?.is_none_or(|task| task.state == State::Triage || !task.state.is_open()) {
                continue;
            }
            let task = self.load(subject)?;
            let ours = task.requests.iter().filter(|request| request.by.key == key);
            news.extend(ours.filter_map(|request| answer(&task, request, &mut told.answers)));
        }
        if told != old {
            write_atomic(file, serde_json::to_vec(&told).unwrap_or_default())?;
        }
        Ok(news)
    }

    fn requests_for(&self, email: &Email) -> Result<Vec<News>> {
        let is_owned =
            |request: &&Request| self.roster().zones(&request.ask.zone).any(|zone| zone.owners.contains(email));
        let mut news = Vec::new();
        for task in self.store.tasks_with_pending_requests()? {
            news.extend(task.pending().filter(is_owned).map(|request| {
                let (name, ask, reason) = (request.name(), &request.ask, text::clipped(&request.ask.reason, 200));
                News {
                    kind: "request",
                    message: format!(
                        "{name}: {} asks to {} {} for {}: {reason}",
                        request.by, ask.mode, ask.zone, task.id
                    ),
                    next: Some(format!("cycle approve {name}, or cycle deny {name}")),
                }
            }));
        }
        Ok(news)
    }

    fn waiting_joins(&self) -> Result<Option<News>> {
        let joins = self.store.joins()?;
        let waiting = self.roster().waiting(&joins).into_iter();
        let emails: Vec<_> = waiting.map(|join| join.enrolment.email.to_string()).collect();
        let message = format!("waiting to be admitted: {}", text::some_of(&emails));
        Ok((!emails.is_empty()).then(|| News { kind: "join", message, next: Some("cycle members".into()) }))
    }
}

fn answer(task: &Task, request: &Request, told: &mut BTreeSet<EventId>) -> Option<News> {
    let answer = request.answer().filter(|answer| told.insert(answer.id))?;
    let (decision, ask, id) = (request.decision(), &request.ask, &task.id);
    let reason =
        if answer.reason.is_empty() { String::new() } else { format!(": {}", text::clipped(&answer.reason, 200)) };
    let can_start = request.status(None) == RequestStatus::Approved && task.state == State::Todo;
    Some(News {
        kind: "answer",
        message: format!("{} {decision} {}, to {} {} for {id}{reason}", answer.by, request.name(), ask.mode, ask.zone),
        next: can_start.then(|| format!("cycle start {id}")),
    })
}
