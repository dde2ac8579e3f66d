//! Handing work in: submit, the closing gate as a dry run, and the close.

use cycle_core::{
    Digest, EventId, Failure, KeyId, Refusal, Source, State, Topic,
    event::{Body, Diff, Evidence, Lesson, Observation, Submission},
    fold::Standing,
    gate::close::{self, Close, Verdict},
    paths,
    task::{Audit, Grant, Task},
    text,
    views::json,
};
use cycle_refs::{Query, Store};

use super::{Changes, transitions::own_grant};
use crate::ops::{
    Result, Session, Signer,
    git::Trunk,
    now,
    records::Projection,
    session::{LocalMap, load, maps, parse_map},
    share::{Peer, Shared},
};

/// What a caller gives with finished work.
#[derive(Clone, Default)]
pub struct Handing {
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
    observed: Vec<Observation>,
    evidence: Vec<Evidence>,
    local: LocalMap,
    earlier: LocalMap,
    handing: Handing,
}

/// This machine's running grant, else the one that the work was last done under.
fn judged_grant(task: &Task, holder: Option<KeyId>) -> Option<&Grant> {
    holder.and_then(|holder| own_grant(task, holder).ok()).or(task.latest_grant())
}

impl Gathered {
    fn judge(&self, store: &Store) -> Result<(Verdict, Audit)> {
        let (task, signer, handing) = (load(store, self.subject)?, &self.signer, &self.handing);
        let author = Standing::now(store.authority(), signer.key.key(), signer.email.clone(), signer.agent);
        let mut maps = maps(store, &self.local);
        maps.earlier = self.earlier.as_ref().ok().and_then(Option::as_ref);
        let mut lessons = Vec::new();
        let topics = if task.scope.topics.is_empty() { vec![Topic::general()] } else { task.scope.topics.clone() };
        for topic in topics.into_iter().filter(|_| !handing.learned.is_empty()) {
            let position = store.playbook(&topic)?.next_position();
            lessons.extend(handing.learned.iter().map(|text| Lesson {
                topic: topic.clone(),
                text: text.clone(),
                position,
            }));
        }
        let verdict = close::judge(Close {
            task: &task,
            grant: self.grant.and_then(|id| task.grant(id)),
            author: &author,
            maps: &maps,
            diff: self.diff.clone(),
            observed: self.observed.clone(),
            evidence: self.evidence.clone(),
            guard_change: handing.guard_change.clone(),
            overridden: handing.overridden.clone(),
            lessons,
            note: handing.note.clone(),
            now: now(),
        });
        let audit = Audit::new(&task, task.subject, author.actor, now(), &verdict.closing);
        Ok((verdict, audit))
    }

    fn submission(&self, store: &Store) -> Result<Body> {
        let task = load(store, self.subject)?;
        let observed = task.observations(self.observed.clone());
        Ok(Body::Submitted(Box::new(Submission {
            ends: vec![own_grant(&task, self.signer.key.key())?.id],
            diff: self.diff.clone().described(&maps(store, &self.local), &observed).bounded(),
            observed: self.observed.iter().cloned().map(Observation::bounded).collect(),
            evidence: self.evidence.clone(),
            guard_change: self.handing.guard_change.clone(),
            note: self.handing.note.clone(),
        })))
    }
}

impl Session<'_> {
    fn gather(&self, task: &Task, handing: Handing) -> Result<Gathered> {
        task.require_closable()?;
        let signer =
            if handing.overridden.is_some() { self.person("override the closing gate")? } else { self.machine()? };
        let (grant, observed) = (judged_grant(task, self.keys.machine_id()?), self.observed(task)?);
        let evidence = handing.evidence.iter().map(|given| self.evidence(given, &signer)).collect::<Result<_>>()?;
        let diff = self.changes(task, grant, &handing.changes, &observed)?;
        let earlier = diff.base.as_deref().map(|base| self.text_at(base, paths::ZONES)).transpose()?.flatten();
        let (local, earlier) = (self.local_map(), parse_map(earlier.as_deref()));
        Ok(Gathered {
            subject: task.subject,
            grant: grant.map(|grant| grant.id),
            signer,
            diff,
            observed,
            evidence,
            local,
            earlier,
            handing,
        })
    }

    fn evidence(&self, given: &str, signer: &Signer) -> Result<Evidence> {
        let is_url =
            given.split_once("://").is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.trim().is_empty());
        let (location, hash) = if is_url {
            (given.to_owned(), None)
        } else {
            let path = self.dir.join(given);
            let mut hasher = blake3::Hasher::new();
            std::fs::File::open(&path).and_then(|file| hasher.update_reader(file).map(drop)).map_err(|error| {
                Failure::new("evidence", format!("the evidence {:?} cannot be read: {error}", text::line(given)))
                    .fix("give --evidence a file, or a URL with its scheme, such as https://")
            })?;
            (self.path_in_tree(given).unwrap_or_else(|_| given.into()), Some(Digest(hasher.finalize().into())))
        };
        Ok(Evidence { location, hash, by: signer.email.clone(), at: now() })
    }

    /// The closing gate, with nothing written.
    pub fn verify(&self, handing: Handing) -> Result<Verified> {
        let task = self.task(handing.id.as_deref())?;
        let (verdict, audit) = self.gather(&task, handing)?.judge(&self.store)?;
        Ok(Verified { task, audit, refusal: verdict.refusal, records: Vec::new() })
    }

    /// Moves the task to In Review. The result's refusal is what would stop a close, and stops nothing here.
    pub fn submit(&mut self, handing: Handing) -> Result<Verified> {
        let gathered = self.gather(&self.task(handing.id.as_deref())?, handing)?;
        let (verdict, audit) = self.store.write(|tx| {
            tx.append(&gathered.signer.author(), Some(gathered.subject), gathered.submission(tx)?)?;
            gathered.judge(tx)
        })?;
        let task = self.load(gathered.subject)?;
        Ok(Verified { records: self.record(&task), task, audit, refusal: verdict.refusal })
    }

    /// Closes the task, or returns what stops that and writes nothing. With `submit`, it goes through In Review.
    pub fn close(&mut self, handing: Handing, submit: bool) -> Result<Verified> {
        let gathered = self.gather(&self.task(handing.id.as_deref())?, handing)?;
        self.write_close(&gathered, submit)
    }

    fn write_close(&mut self, gathered: &Gathered, submit: bool) -> Result<Verified> {
        let (author, subject) = (gathered.signer.author(), Some(gathered.subject));
        let (refusal, audit) = self.store.write(|tx| {
            let (Verdict { closing, refusal }, audit) = gathered.judge(tx)?;
            if refusal.failures.is_empty() {
                if submit {
                    tx.append(&author, subject, gathered.submission(tx)?)?;
                }
                tx.append(&author, subject, Body::Closed(Box::new(closing)))?;
            }
            Ok((refusal, audit))
        })?;
        let task = self.load(gathered.subject)?;
        let mut records = Vec::new();
        if refusal.failures.is_empty() {
            if self.or_warn(self.awaits_record(&task, &gathered.diff), "the trunk was not read") {
                self.settle();
                self.or_warn(self.project(Projection::Sync), "the records were not written");
            } else {
                records = self.record(&task);
            }
        }
        Ok(Verified { audit: task.audits.last().cloned().unwrap_or(audit), task, refusal, records })
    }

    /// Whether a pull or a merge has yet to bring the task's record here. A staged copy would stop it.
    fn awaits_record(&self, task: &Task, diff: &Diff) -> Result<bool> {
        let has = |commit: &str| self.text_at(commit, &paths::task(&task.id)).is_ok_and(|text| text.is_some());
        if diff.source == Source::WorkTree || has("HEAD") {
            return Ok(false);
        }
        let tips = Trunk::find(self.repo())?.map(|trunk| trunk.tips).unwrap_or_default();
        Ok(tips.iter().chain(&diff.head).any(|commit| has(commit)))
    }

    /// A sync that also closes the tasks whose work has reached the trunk, and shares those closes.
    pub fn sync_closing(&mut self, peer: Peer) -> Result<(Shared, Vec<Verified>)> {
        let first = self.exchange(peer);
        // A withdrawal may be among the events that did not arrive.
        if !first.failure.failures.is_empty() {
            return Ok((Shared { peer: first.peer, failure: first.failure, ..self.sync(Peer::Offline)? }, Vec::new()));
        }
        let remote = first.peer.as_ref().filter(|name| self.repo().remotes().contains(name));
        if let Some((remote, trunk)) = remote.zip(Trunk::find(self.repo())?) {
            let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--end-of-options", remote];
            let fetched = self.repo().git(fetch).arg(format!("refs/heads/{}", trunk.name)).run();
            self.or_warn(fetched, "the trunk was not fetched");
        }
        let results = self.close_merged()?;
        let mut shared = self.sync(peer)?;
        shared.received += first.received;
        shared.sent += first.sent;
        Ok((shared, results))
    }

    /// Closes each submitted task whose every file reached the trunk. One that the gate refuses stays in review.
    fn close_merged(&mut self) -> Result<Vec<Verified>> {
        let Some(trunk) = Trunk::find(self.repo())? else { return Ok(Vec::new()) };
        let mut results = Vec::new();
        for summary in self.store.tasks(&Query { states: vec![State::InReview], ..Query::default() })? {
            let task = self.load(summary.subject)?;
            let Some(merged) = self.merged(&task, &trunk.tips)? else { continue };
            let paths: std::collections::HashSet<_> = merged.files.iter().map(|file| file.path.as_str()).collect();
            if !task.submissions.is_empty() && task.touched().all(|path| paths.contains(path)) {
                let handing = Handing {
                    changes: Changes::Merged,
                    note: "Closed, since its work reached the trunk".into(),
                    ..Handing::default()
                };
                let gathered = self.gather(&task, handing)?;
                results.push(self.write_close(&gathered, false)?);
            }
        }
        Ok(results)
    }
}
