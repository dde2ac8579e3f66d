//! A record: a signed list of file changes, in a submission, a close or a sign-off.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use serde::Serialize;

use super::{diff::is_guarded, line::Stamp};
use crate::{
    Actor, Digest, EventId, Source, Time,
    event::{ChangedFile, Diff, FileChange, GitPath, Unlisted},
    task::{Grant, Submitted, Task},
};

/// The records of a board. A method that cannot answer keeps its error, as those of `Repository` do.
pub trait Records {
    /// Every record of the `latest` tasks that have one which names `path`.
    fn naming(&self, path: &GitPath, latest: usize) -> Vec<Rc<Record>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordKind {
    Submission,
    Close,
    SignOff,
}

#[derive(Debug)]
pub struct Record {
    pub task: Rc<Task>,
    pub kind: RecordKind,
    pub event: EventId,
    pub by: Actor,
    pub at: Time,
    /// The commit that its changes are counted from.
    pub base: Option<String>,
    pub(super) head: Option<String>,
    pub(super) files: BTreeMap<GitPath, ChangedFile>,
    pub(super) unlisted: Option<Unlisted>,
    pub(super) steps: Vec<ChangedFile>,
    /// The digest of each of those changes that has one.
    pub(super) edits: HashMap<FileChange, Digest>,
    pub(super) grant: Option<EventId>,
    /// The edits of the goal and the non-goals that it was signed under.
    pub(super) intent: Vec<EventId>,
    pub(super) has_guard_change: bool,
    /// The later records and starts of its task that take its place.
    pub(super) replaced_by: Vec<EventId>,
}

impl Record {
    /// Every record that the task has had. A list that was reported, and not read from git, is none.
    pub fn all_of(task: &Rc<Task>) -> Vec<Rc<Self>> {
        let new = |kind, event, by: &Actor, at, diff: &Diff| {
            (diff.source != Source::Reported).then(|| Self {
                task: task.clone(),
                kind,
                event,
                by: by.clone(),
                at,
                base: diff.base.clone(),
                head: diff.head.clone(),
                files: diff.files.iter().map(|file| (file.git_path(), file.clone())).collect(),
                unlisted: diff.unlisted.clone(),
                steps: diff.steps.clone(),
                edits: diff
                    .files
                    .iter()
                    .chain(&diff.steps)
                    .filter_map(|it| it.edit.map(|edit| (it.change(), edit)))
                    .collect(),
                grant: None,
                intent: Vec::new(),
                has_guard_change: false,
                replaced_by: Vec::new(),
            })
        };
        let is_given = |why: &Option<String>| why.as_ref().is_some_and(|why| !why.trim().is_empty());
        let submissions = task.all_submissions().filter_map(|submitted| {
            let Submitted { event, by, at, submission, intent, .. } = submitted;
            let (grant, has_guard_change) = (submission.ends.last().copied(), is_given(&submission.guard_change));
            let record = new(RecordKind::Submission, *event, by, *at, &submission.diff)?;
            Some(Self {
                grant,
                intent: intent.clone(),
                has_guard_change,
                replaced_by: replacing(task, submitted),
                ..record
            })
        });
        let closes = task.audits.iter().filter_map(|audit| {
            let (grant, has_guard_change) = (audit.closing.grant, is_given(&audit.closing.guard_change));
            let record = new(RecordKind::Close, audit.event, &audit.by, audit.closed, &audit.closing.diff)?;
            Some(Self { grant, intent: audit.intent.clone(), has_guard_change, ..record })
        });
        let sign_offs = task.requests.iter().enumerate().filter_map(|(position, request)| {
            let record = new(RecordKind::SignOff, request.id, &request.by, request.at, request.signed_off()?)?;
            let again = task.requests[position + 1..].iter().filter(|later| {
                let shares_a_zone = || later.zones.iter().any(|zone| request.zones.contains(zone));
                later.by.key == request.by.key && later.signed_off().is_some() && shares_a_zone()
            });
            Some(Self { has_guard_change: true, replaced_by: again.map(|later| later.id).collect(), ..record })
        });
        submissions.chain(closes).chain(sign_offs).map(Rc::new).collect()
    }

    pub fn grant(&self) -> Option<&Grant> {
        self.task.grant(self.grant?)
    }

    /// Its change to `path`. If it knew that file by another name, its changes to all zoned files.
    pub fn changes_for<'a>(&'a self, path: &'a GitPath) -> impl Iterator<Item = &'a ChangedFile> {
        let own = self.files.get(path);
        own.into_iter().chain(self.files.values().take_while(move |_| own.is_none()).filter(|it| !it.zones.is_empty()))
    }

    pub(super) fn has_step(&self, path: &GitPath) -> bool {
        self.steps_of(path).next().is_some()
    }

    /// What each of its commits does to `path`, the oldest first.
    pub(super) fn steps_of<'a>(&'a self, path: &'a GitPath) -> impl Iterator<Item = FileChange> {
        self.steps.iter().filter(|step| step.path == path.text() && step.git_path() == *path).map(ChangedFile::change)
    }

    /// The same, without the commits of the tasks below it, and with what it had yet to commit.
    pub(super) fn own_steps(&self, path: &GitPath) -> Vec<FileChange> {
        let whole = self.files.get(path).map(ChangedFile::change);
        let is_others = |step: &FileChange| whole.as_ref().is_some_and(|it| it.before != step.before);
        let mut steps: Vec<_> = self.steps_of(path).skip_while(is_others).collect();
        if let Some((first, last)) = steps.first().zip(steps.last()) {
            let rest =
                FileChange { before: last.after.clone(), after: whole.map_or(first.before.clone(), |it| it.after) };
            steps.extend((rest.before != rest.after).then_some(rest));
        }
        steps
    }

    /// Whether `event` comes before it in its task's history.
    pub(super) fn follows(&self, event: EventId) -> bool {
        let mut since = self.task.history.iter().skip_while(|step| step.event != event).skip(1);
        since.any(|step| step.event == self.event)
    }

    pub(super) fn stamp(&self) -> Stamp<'_> {
        self.stamp_of(self.event)
    }

    /// Of any event of its task.
    pub(super) fn stamp_of(&self, event: EventId) -> Stamp<'_> {
        let step = self.task.history.iter().rfind(|step| step.event == event);
        Stamp { at: step.map_or(self.at, |step| step.at), tips: step.and_then(|step| step.tips.as_deref()) }
    }

    /// The paths by which it has landed or not. A reviewer may alter its other files, and it still covers these.
    pub(super) fn guarded_paths(&self) -> Vec<GitPath> {
        let is_guarded = |file: &ChangedFile| !file.zones.is_empty() || is_guarded(&file.path);
        let has_any = self.files.values().any(is_guarded);
        self.files.iter().filter(|(_, file)| !has_any || is_guarded(file)).map(|(path, _)| path.clone()).collect()
    }

    /// Each close of its task that names a landing, with that landing's last commit.
    pub(super) fn closed_at(&self) -> impl Iterator<Item = (EventId, &str)> {
        let closes = self.task.audits.iter().filter(|audit| audit.closing.diff.source == Source::History);
        closes.filter_map(|audit| Some((audit.event, audit.closing.diff.head.as_deref()?)))
    }

    /// Whether it holds only the new blobs, and leaves the old side to its base commit.
    pub(super) fn is_one_sided(&self) -> bool {
        self.files.values().next().is_some_and(|file| !file.has_both_sides())
    }
}

/// A start that takes a submission back replaces it, and so do a later submission and a close of the same holder.
/// Another member's close only confirms it, since that member cannot speak for the holder.
fn replacing(task: &Task, submitted: &Submitted) -> Vec<EventId> {
    let later = task.submissions.iter().skip_while(|it| it.event != submitted.event).skip(1);
    let again = later.filter(|it| it.by.key == submitted.by.key).map(|it| it.event);
    let is_holders = |by: &Actor| by.key == submitted.by.key || (!by.guest && by.email == submitted.by.email);
    let closes = task.audits.iter().filter(|audit| {
        let is_of_other_work = audit.closing.grant.is_some_and(|grant| !submitted.submission.ends.contains(&grant));
        audit.closing.diff.source != Source::Reported
            && (is_holders(&audit.by) || (is_of_other_work && !audit.by.guest))
    });
    submitted.taken_back_by.into_iter().chain(again).chain(closes.map(|audit| audit.event)).collect()
}
