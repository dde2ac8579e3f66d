//! What the closing gate needs to know of finished work, for a submission or a close.

use cycle_core::{
    Check, Digest, EventId, Failure, KeyId, Source, State, Topic,
    access::Maps,
    event::{Body, Diff, Evidence, Exception, Lesson, Observation, Submission},
    fold::Signatory,
    gate::close::{self, Close, Surroundings, Verdict},
    guard::commands::PersonAction,
    limits,
    task::{Audit, Grant, Task},
    text,
};
use cycle_refs::Reader;

use super::transitions::{self, own_grant};
use crate::{
    Context, Result,
    board::{
        signer::{self, Signer},
        tasks::load,
        zone_map::{self, LocalMap, maps_of},
    },
    git::{Missing, Objects, is_id},
    history::{self, Changes, TaskChanges},
    now,
};

/// What a caller gives with finished work.
#[derive(Clone, Default)]
pub struct Completion {
    pub id: Option<String>,
    pub changes: Changes,
    /// URLs and paths.
    pub evidence: Vec<String>,
    /// The evidence of a submission that this one replaces.
    pub kept_evidence: Vec<Evidence>,
    pub guard_change: Option<String>,
    pub learned: Vec<String>,
    pub overridden: Option<String>,
    pub note: String,
}

/// The playbooks that the task's lessons go to.
pub(super) fn topics_of(task: &Task) -> Vec<Topic> {
    if task.scope.topics.is_empty() { vec![Topic::general()] } else { task.scope.topics.clone() }
}

/// All that the gate needs from git and the disk, read before the lock is taken.
pub(super) struct Gathered {
    pub subject: EventId,
    pub grant: Option<EventId>,
    pub signer: Signer,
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
    pub(super) fn judge(&self, store: &Reader) -> Result<(Verdict, Audit)> {
        let (task, signer, completion) = (load(store, self.subject)?, &self.signer, &self.completion);
        let author = Signatory::now(store.authority(), signer.key.key(), signer.email.clone(), signer.agent);
        let mut maps = maps_of(store, &self.local);
        maps.earlier = self.earlier.as_ref().ok().and_then(Option::as_ref);
        let mut lessons = Vec::new();
        for topic in topics_of(&task).into_iter().filter(|_| !completion.learned.is_empty()) {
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

    pub(super) fn submission(&self, store: &Reader) -> Result<Body> {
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

pub(super) fn gather(cx: &Context, task: &Task, completion: Completion) -> Result<Gathered> {
    task.require_closable()?;
    let signer = if completion.overridden.is_some() {
        signer::person(cx, PersonAction::Override)?
    } else {
        signer::machine(cx)?
    };
    let (grant, observed) = (judged_grant(task, cx.keys.machine_id()?), transitions::observations(cx, task)?);
    let given =
        completion.evidence.iter().map(|given| read_evidence(cx, task, given, &signer)).collect::<Result<Vec<_>>>()?;
    let kept = completion.kept_evidence.iter().filter(|kept| given.iter().all(|it| it.location != kept.location));
    let evidence = kept.chain(&given).cloned().collect();
    let mut found = history::changes_of(cx, task, grant, &completion.changes, &observed)?;
    let (local, earlier) = (zone_map::local(cx), zone_map::at_commit(cx, found.diff.base.as_deref())?);
    let maps = Maps { earlier: earlier.as_ref().ok().and_then(Option::as_ref), ..zone_map::maps(cx, &local) };
    let (around, mut diff) =
        (history::surroundings(cx, task, &completion.changes, &mut found, &maps, &observed)?, found.diff);
    let is_merged = matches!(completion.changes, Changes::Merged | Changes::Landed(_));
    match is_merged {
        // The same history must give the same close, whichever blobs this clone has.
        true => diff.forget_edits(),
        false => Objects::new(&found.repo, Missing::Ignore).name_edits(&mut diff, &maps)?,
    }
    let mut gathered = Gathered {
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
    };
    if is_merged {
        let Verdict { closing, refusal } = gathered.judge(&cx.store)?.0;
        // A close by hand may be the late record that the work needs.
        let is_by_sync = matches!(gathered.completion.changes, Changes::Landed(_));
        if !refusal.failures.is_empty() || (is_by_sync && !closing.diff.zones().is_empty()) {
            gathered.around.is_covered = history::is_covered(cx, &gathered.diff)?;
        }
    }
    Ok(gathered)
}

/// The exceptions that the task's close has recorded, or that a close of its submission would.
pub(crate) fn exceptions(cx: &Context, task: &Task, maps: &Maps) -> Result<Vec<Exception>> {
    let Some(submitted) = task.submissions.last().filter(|_| task.state == State::InReview) else {
        return Ok(task.audits.last().map(|audit| audit.closing.exceptions.clone()).unwrap_or_default());
    };
    let (diff, by) = (&submitted.submission.diff, &submitted.by);
    let source = if diff.source == Source::Reported { Source::Reported } else { Source::Submission };
    let mut found =
        TaskChanges { diff: Diff { source, ..diff.clone() }, repo: cx.repo().clone(), elsewhere: Vec::new() };
    let around = history::surroundings(cx, task, &Changes::Branch, &mut found, maps, &[])?;
    let holder = Signatory::now(cx.store.authority(), by.key, by.email.clone(), by.agent);
    Ok(close::foreseen(task, found.diff, &holder, maps, &around, now()))
}

/// The bytes that the task's submission has at this path, which need not be checked out.
fn submitted_file(cx: &Context, task: &Task, given: &str) -> Option<Vec<u8>> {
    let path = cx.path_in_tree(given).ok()?;
    let blob = task.files_in_review().iter().find(|file| file.path == path)?.blob.as_deref().filter(|id| is_id(id))?;
    Objects::new(cx.repo(), Missing::Refuse).read(blob, "blob", limits::LISTING_BYTES, given).ok()?
}

fn read_evidence(cx: &Context, task: &Task, given: &str, signer: &Signer) -> Result<Evidence> {
    let is_url = given.split_once("://").is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.trim().is_empty());
    let (location, hash) = if is_url {
        (given.to_owned(), None)
    } else if let Some(bytes) = submitted_file(cx, task, given).filter(|_| !cx.dir.join(given).exists()) {
        (cx.path_in_tree(given)?, Some(Digest::of(&bytes)))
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
