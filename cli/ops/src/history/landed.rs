//! Where a task's work is on the protected branches.

use std::collections::{BTreeSet, HashSet};

use cycle_core::{
    EventId, State,
    cover::{Line, TaskLanding},
    event::Diff,
    task::Task,
};
use cycle_refs::{Query, read_text, write_atomic};
use serde::{Deserialize, Serialize};

use super::judging::ask_judge;
use crate::{
    Context, Result,
    board::tasks,
    git::{Branch, Missing, Objects, Protected},
};

/// For each task, its work on one of `branches`.
pub(crate) fn landings(cx: &Context, tasks: &[Task], branches: &[Branch]) -> Result<Vec<Option<TaskLanding>>> {
    ask_judge(&cx.store, &Objects::new(cx.repo(), Missing::Ignore), branches, |judge, _| {
        tasks.iter().map(|task| judge.landing_of(task)).collect()
    })
}

pub(crate) fn landing(cx: &Context, task: &Task, branches: &[Branch]) -> Result<Option<TaskLanding>> {
    Ok(landings(cx, std::slice::from_ref(task), branches)?.pop().flatten())
}

/// Whether the audit covers all that a landing changed. `None` if it is on no protected branch.
pub(crate) fn is_covered(cx: &Context, landing: &Diff) -> Result<Option<bool>> {
    let (Some(base), Some(head)) = (&landing.base, &landing.head) else { return Ok(None) };
    let (branches, paths) = (Protected::here(cx.repo(), cx.anchor())?.branches, landing.files.iter());
    let paths: HashSet<_> = paths.map(|file| file.git_path()).collect();
    ask_judge(&cx.store, &Objects::new(cx.repo(), Missing::Ignore), &branches, |judge, _| {
        let spans = judge.protected.iter().filter_map(|it| Some((it, it.depth_of(head)?, it.depth_of(base)?)));
        let is_covered = |(line, last, before): (&Line, _, _)| {
            let audited = judge.audit(line, before, || ());
            audited.iter().filter(|it| it.depth >= last && paths.contains(&it.path)).all(|it| it.verdict.is_ok())
        };
        let mut verdicts = spans.map(is_covered).peekable();
        verdicts.peek().is_some().then(|| verdicts.any(|it| it))
    })
}

/// What the last search for merged tasks went by, and what it found.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Searched {
    tips: Vec<String>,
    version: u64,
    merged: BTreeSet<EventId>,
}

/// The tasks in review whose work is whole on one of `branches`. Until one of those moves, only the tasks that have
/// changed are sought again.
pub(crate) fn merged_into(cx: &Context, branches: &[Branch]) -> Result<BTreeSet<EventId>> {
    let (file, version) = (cx.repo().local_dir().join("merged.json"), cx.store.version());
    let tips: Vec<_> = branches.iter().map(|branch| branch.tip.clone()).collect();
    let last = read_text(&file)?.and_then(|text| serde_json::from_str::<Searched>(&text).ok());
    let mut last = last.filter(|last| last.tips == tips && last.version <= version).unwrap_or_default();
    if last.version == version {
        return Ok(last.merged);
    }
    let changed =
        (last.version > 0).then(|| cx.store.changed_since(last.version)).transpose()?.map(BTreeSet::from_iter);
    let is_changed = |subject: &EventId| changed.as_ref().is_none_or(|changed| changed.contains(subject));
    let in_review = cx.store.tasks(&Query { states: vec![State::InReview], ..Query::default() })?;
    let due = in_review.iter().map(|task| task.subject).filter(is_changed);
    let due = due.map(|subject| tasks::load(&cx.store, subject)).collect::<Result<Vec<_>>>()?;
    last.merged.retain(|subject| !is_changed(subject));
    if !due.is_empty() {
        let found = due.iter().zip(landings(cx, &due, branches)?);
        last.merged
            .extend(found.filter(|(_, it)| it.as_ref().is_some_and(|it| it.is_whole)).map(|(task, _)| task.subject));
    }
    let searched = Searched { tips, version, merged: last.merged };
    // It only saves time, and `.git` may be read-only.
    _ = write_atomic(file, serde_json::to_vec(&searched).unwrap_or_default());
    Ok(searched.merged)
}

/// The tasks in review that the remote's protected branches had at the last fetch. A failure only warns.
pub(crate) fn merged(cx: &Context) -> BTreeSet<EventId> {
    let found = || match cx.store.counts()?.get(&State::InReview) {
        None | Some(0) => Ok(BTreeSet::new()),
        Some(_) => merged_into(cx, &Protected::fetched(cx.repo(), Some(cx.anchor()))?.branches),
    };
    cx.or_warn(found(), "the merged tasks were not found")
}

/// The task, unless it is finished or merged.
pub(crate) fn unfinished(cx: &Context, task: Option<Task>) -> Option<Task> {
    task.filter(|it| it.state.is_open() && (it.state != State::InReview || !merged(cx).contains(&it.subject)))
}
