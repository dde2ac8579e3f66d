//! Finishing work: submit, the closing gate as a dry run, and the close.

use cycle_core::{
    Check, Digest, EventId, Failure, KeyId, Refusal, Source, State, Topic,
    access::Maps,
    event::{Body, Diff, Evidence, Lesson, Observation, Submission},
    fold::Signatory,
    gate::close::{self, Close, Surroundings, Verdict},
    guard::commands::PersonAction,
    task::{Audit, Grant, Task},
    text,
    views::json,
};
use cycle_refs::Reader;

use super::transitions::{self, own_grant};
use crate::{
    Advice, Context, Outcome, Result, WriteContext,
    board::{
        signer::{self, Signer},
        tasks::{self, load},
        zone_map::{self, LocalMap, maps_of},
    },
    history::{self, Changes},
    now, views,
};

/// What a caller gives with finished work.
#[derive(Clone, Default)]
pub struct Completion {
    pub id: Option<String>,
    pub changes: Changes,
    /// URLs and paths.
    pub evidence: Vec<String>,
    pub guard_change: Option<String>,
    pub learned: Vec<String>,
    pub overridden: Option<String>,
    pub note: String,
}

pub struct Verified {
    pub task: Task,
    /// The record that was written, or that a close would write.
    pub audit: Audit,
    /// What stops a close.
    pub refusal: Refusal,
    pub records: Vec<String>,
    /// Whether the records were kept for this clone's next task, and not staged.
    pub records_wait: bool,
}

impl Verified {
    pub fn json(&self) -> serde_json::Value {
        let mut value = json::task(&self.task);
        value["passed"] = self.refusal.failures.is_empty().into();
        value["audit"] = json::audit(&self.task, &self.audit);
        value["records"] = self.records.clone().into();
        value
    }
}

/// All that the gate needs from git and the disk, read before the lock is taken.
struct Gathered {
    subject: EventId,
    grant: Option<EventId>,
    signer: Signer,
    diff: Diff,
    around: Surroundings,
    observed: Vec<Observation>,
    evidence: Vec<Evidence>,
    local: LocalMap,
    earlier: LocalMap,
    completion: Completion,
}

/// This machine's running grant, else the one that the work was last done under.
fn judged_grant(task: &Task, holder: Option<KeyId>) -> Option<&Grant> {
    holder.and_then(|holder| own_grant(task, holder).ok()).or(task.latest_grant())
}

impl Gathered {
    fn judge(&self, store: &Reader) -> Result<(Verdict, Audit)> {
        let (task, signer, completion) = (load(store, self.subject)?, &self.signer, &self.completion);
        let author = Signatory::now(store.authority(), signer.key.key(), signer.email.clone(), signer.agent);
        let mut maps = maps_of(store, &self.local);
        maps.earlier = self.earlier.as_ref().ok().and_then(Option::as_ref);
        let mut lessons = Vec::new();
        let topics = if task.scope.topics.is_empty() { vec![Topic::general()] } else { task.scope.topics.clone() };
        for topic in topics.into_iter().filter(|_| !completion.learned.is_empty()) {
            let position = store.playbook(&topic)?.next_position();
            lessons.extend(completion.learned.iter().map(|text| Lesson {
                topic: topic.clone(),
                text: text.clone(),
                position,
            }));
        }
        let verdict = close::judge_in(
            Close {
                task: &task,
                grant: self.grant.and_then(|id| task.grant(id)),
                author: &author,
                maps: &maps,
                diff: self.diff.clone(),
                observed: self.observed.clone(),
                evidence: self.evidence.clone(),
                guard_change: completion.guard_change.clone(),
                overridden: completion.overridden.clone(),
                lessons,
                note: completion.note.clone(),
                now: now(),
            },
            &self.around,
        );
        let audit = Audit::new(&task, task.subject, author.actor, now(), &verdict.closing);
        Ok((verdict, audit))
    }

    fn submission(&self, store: &Reader) -> Result<Body> {
        let task = load(store, self.subject)?;
        let observed = task.observations(self.observed.clone());
        Ok(Body::Submitted(Box::new(Submission {
            ends: vec![own_grant(&task, self.signer.key.key())?.id],
            diff: self.diff.clone().described(&maps_of(store, &self.local), &observed).bounded(),
            observed: self.observed.iter().cloned().map(Observation::bounded).collect(),
            evidence: self.evidence.clone(),
            guard_change: self.completion.guard_change.clone(),
            note: self.completion.note.clone(),
        })))
    }
}

fn gather(cx: &Context, task: &Task, completion: Completion) -> Result<Gathered> {
    task.require_closable()?;
    let signer = if completion.overridden.is_some() {
        signer::person(cx, PersonAction::Override)?
    } else {
        signer::machine(cx)?
    };
    let (grant, observed) = (judged_grant(task, cx.keys.machine_id()?), transitions::observations(cx, task)?);
    let evidence = completion.evidence.iter().map(|given| read_evidence(cx, given, &signer)).collect::<Result<_>>()?;
    let mut found = history::changes_of(cx, task, grant, &completion.changes, &observed)?;
    let (local, earlier) = (zone_map::local(cx), zone_map::at_commit(cx, found.diff.base.as_deref())?);
    let maps = Maps { earlier: earlier.as_ref().ok().and_then(Option::as_ref), ..zone_map::maps(cx, &local) };
    let (around, diff) =
        (history::surroundings(cx, task, &completion.changes, &mut found, &maps, &observed)?, found.diff);
    Ok(Gathered {
        subject: task.subject,
        grant: grant.map(|grant| grant.id),
        signer,
        diff,
        around,
        observed,
        evidence,
        local,
        earlier,
        completion,
    })
}

fn read_evidence(cx: &Context, given: &str, signer: &Signer) -> Result<Evidence> {
    let is_url = given.split_once("://").is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.trim().is_empty());
    let (location, hash) = if is_url {
        (given.to_owned(), None)
    } else {
        let path = cx.dir.join(given);
        let mut hasher = blake3::Hasher::new();
        std::fs::File::open(&path).and_then(|file| hasher.update_reader(file).map(drop)).map_err(|error| {
            Failure::of(Check::Evidence, format!("the evidence {:?} cannot be read: {error}", text::line(given)))
                .fix("give --evidence a file, or a URL with its scheme, such as https://")
        })?;
        (cx.path_in_tree(given).unwrap_or_else(|_| given.into()), Some(Digest(hasher.finalize().into())))
    };
    Ok(Evidence { location, hash, by: signer.email.clone(), at: now() })
}

/// The closing gate, with nothing written.
pub fn verify(cx: &Context, completion: Completion) -> Result<Outcome<Verified>> {
    let task = tasks::find(cx, completion.id.as_deref())?;
    let (verdict, audit) = gather(cx, &task, completion)?.judge(&cx.store)?;
    Ok(judged(Verified { task, audit, refusal: verdict.refusal, records: Vec::new(), records_wait: false }))
}

/// Moves the task to In Review. The result's refusal is what would stop a close, and stops nothing here.
pub fn submit(cx: &mut WriteContext, completion: Completion) -> Result<Outcome<Verified>> {
    let gathered = gather(cx, &tasks::find(cx, completion.id.as_deref())?, completion)?;
    let tips = signer::tips_for_record(cx, gathered.subject, gathered.grant)?;
    let (verdict, audit) = cx.transact_at(tips, |tx| {
        tx.append(&gathered.signer.author(), Some(gathered.subject), gathered.submission(tx)?)?;
        gathered.judge(tx)
    })?;
    let task = tasks::load(&cx.store, gathered.subject)?;
    let warning = |Failure { message, fix, .. }| {
        let hint = fix.map(|fix| format!("\nhint: {fix}")).unwrap_or_default();
        Advice::Warning(format!("a close would refuse: {message}{hint}"))
    };
    let mut advice: Vec<_> = verdict.refusal.without_repeated_fixes().into_iter().map(warning).collect();
    advice.push(Advice::Next("commit and push; once it is merged, cycle sync --close-merged".into()));
    Ok(Outcome::new(
        Verified { records: views::record_task(cx, &task), task, audit, refusal: verdict.refusal, records_wait: false },
        advice,
    ))
}

/// Closes the task, or returns what stops that and writes nothing. With `submit`, it goes through In Review.
pub fn close(cx: &mut WriteContext, completion: Completion, submit: bool) -> Result<Outcome<Verified>> {
    close_task(cx, &tasks::find(cx, completion.id.as_deref())?, completion, submit).map(judged)
}

/// The outcome of the closing gate, whether or not it was a dry run.
fn judged(verified: Verified) -> Outcome<Verified> {
    let Verified { task, audit, refusal, .. } = &verified;
    let reported = "the file list rests on the caller's word, not on git, and the audit record says so";
    let advice = [
        (audit.closing.diff.source == Source::Reported).then(|| Advice::Note(reported.into())),
        (refusal.failures.is_empty() && task.state != State::Done)
            .then(|| Advice::Next(format!("cycle verify {} --close", task.id))),
    ];
    Outcome::new(verified, advice.into_iter().flatten())
}

pub(crate) fn close_task(cx: &mut WriteContext, task: &Task, completion: Completion, submit: bool) -> Result<Verified> {
    let gathered = gather(cx, task, completion)?;
    let (author, subject) = (gathered.signer.author(), Some(gathered.subject));
    let tips = signer::tips_for_record(cx, gathered.subject, gathered.grant)?;
    let (refusal, audit) = cx.transact_at(tips, |tx| {
        let (Verdict { closing, refusal }, audit) = gathered.judge(tx)?;
        if refusal.failures.is_empty() {
            if submit {
                tx.append(&author, subject, gathered.submission(tx)?)?;
            }
            tx.append(&author, subject, Body::Closed(Box::new(closing)))?;
        }
        Ok((refusal, audit))
    })?;
    let task = tasks::load(&cx.store, gathered.subject)?;
    let (records, records_wait) =
        if refusal.failures.is_empty() { views::record_close(cx, &task, &gathered.diff) } else { Default::default() };
    Ok(Verified { audit: task.audits.last().cloned().unwrap_or(audit), task, refusal, records, records_wait })
}
