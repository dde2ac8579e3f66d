//! What a sync tells the person at this machine. Events also arrive by plain `git fetch` and during a push, so this
//! goes by the board and by what was told before, never by what one exchange brought.

mod authority;
mod lessons;
mod notify;
mod tasks;
mod waiting;

use std::{collections::BTreeSet, path::PathBuf};

use cycle_core::{EventId, Name, zones::Email};
use cycle_refs::{read_text, write_atomic};
use serde::{Deserialize, Serialize};

use super::{Result, Session};

#[derive(Clone, Debug, Serialize)]
pub struct News {
    /// `docs/sync.md` lists the kinds.
    pub kind: &'static str,
    pub message: String,
    /// The command that deals with it.
    pub next: Option<String>,
    /// The same each time that this piece of news is given.
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Name>,
    /// Those who could answer a request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Email>,
}

impl News {
    /// `event` is the one that it tells of.
    fn new(kind: &'static str, event: EventId, message: String, next: Option<String>) -> Self {
        Self { kind, message, next, id: format!("{kind}-{event:.16}"), task: None, request: None, owners: Vec::new() }
    }
}

/// An answer, or a change of authority, is told once. What waits for someone is told until it is dealt with.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Told {
    version: u64,
    answers: BTreeSet<EventId>,
    #[serde(default)]
    authority: BTreeSet<EventId>,
    #[serde(default)]
    ahead: BTreeSet<EventId>,
}

impl Session<'_> {
    pub fn news(&self) -> Result<Vec<News>> {
        let Some(key) = self.keys.machine_id()? else { return Ok(Vec::new()) };
        let old: Told =
            read_text(&self.told_file())?.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let (mut told, since) = (old.clone(), old.version);
        let mut news = self.new_authority(key, &mut told.authority);
        news.extend(self.double_starts(key)?);
        news.extend(self.task_news(key, &mut told)?);
        let ahead = self.store.ahead().filter(|it| told.ahead.insert(it.event));
        let ahead = ahead.map(|it| (it.event, it.warning(self.roster())));
        news.extend(ahead.map(|(event, it)| News::new("clock", event, it.message, it.fix)));
        news.extend(self.waiting_for_me(usize::MAX)?);
        if let Some(member) = self.roster().member(key) {
            news.extend(self.proposed_lessons(&member.email, since, &mut told.answers)?);
        }
        if told != old {
            self.remember(&told)?;
        }
        self.notify(&news);
        Ok(news)
    }

    /// What happened before this clone first joined is history, not news.
    pub(super) fn begin_news(&self) -> Result<()> {
        if self.told_file().exists() {
            return Ok(());
        }
        self.remember(&Told {
            authority: self.store.authority().accepted().map(|it| it.id).collect(),
            ..Told::default()
        })
    }

    fn told_file(&self) -> PathBuf {
        self.repo().local_dir().join("told.json")
    }

    fn remember(&self, told: &Told) -> Result<()> {
        write_atomic(self.told_file(), serde_json::to_vec(told).unwrap_or_default())
    }
}
