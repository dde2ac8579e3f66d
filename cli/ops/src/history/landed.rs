//! Finding a task's work on the trunk.

use cycle_core::{
    cover::{self, Record, RecordKind},
    event::Diff,
    gate::landed,
    paths,
    task::Task,
};

use super::{candidates::Candidates, fast_forward, merged};
use crate::{
    Context, Result,
    git::{self, Missing, Objects, Trunk},
};

/// For how many of its files later tasks are looked up, and how many for each.
const STACKED: usize = 16;

pub(crate) struct Merged {
    pub diff: Diff,
    pub has_landed: bool,
}

pub(crate) fn has_landed(cx: &Context, task: &Task, trunk: &Trunk) -> Result<bool> {
    Ok(merged_work(cx, task, &trunk.tips)?.is_some_and(|merged| merged.has_landed))
}

/// The task's work on the first of `tips` that has all of it, else on the first that has any.
pub(crate) fn merged_work(cx: &Context, task: &Task, tips: &[String]) -> Result<Option<Merged>> {
    let mut partial = None;
    for tip in tips {
        if let Some(commits) = landing_commits(cx, task, tip)? {
            let commits = fast_forward::whole_landing(cx, task, commits, tip)?;
            return Ok(Some(Merged { diff: merged::of_commits(cx.repo(), &commits)?, has_landed: true }));
        }
        let commits = merged::find_merged(cx.repo(), task, tip)?;
        if commits.is_empty() {
            continue;
        }
        let (diff, record) =
            (merged::of_commits(cx.repo(), &commits)?, git::text_at(cx.repo(), tip, &paths::task(&task.id))?);
        let merged = Merged { has_landed: landed::has_landed(task, &diff, record.as_deref()), diff };
        if merged.has_landed {
            return Ok(Some(merged));
        }
        partial.get_or_insert(merged);
    }
    Ok(partial)
}

/// The commits of `tip` that brought all of the task's latest submission, or of a sign-off since.
fn landing_commits(cx: &Context, task: &Task, tip: &str) -> Result<Option<Vec<String>>> {
    let Some(latest) = task.submissions.last() else { return Ok(None) };
    let mut tasks = Candidates::new(&cx.store);
    tasks.add(task.clone());
    // A task that was stacked on this one may have been squashed with it.
    tasks.add_touching(task.touched().take(STACKED), STACKED)?;
    tasks.retain(1, |record| record.at > latest.at && record.superseded.is_none());
    let (own, others): (Vec<_>, Vec<_>) = tasks.records().into_iter().partition(|it| it.task.subject == task.subject);
    let is_latest = |record: &&Record| {
        record.event == latest.event || (record.kind == RecordKind::SignOff && record.at > latest.at)
    };
    let objects = Objects::new(cx.repo(), Missing::Ignore);
    Ok(objects.judging(|git| {
        own.into_iter().filter(is_latest).find_map(|record| cover::landing_commits(record, &others, tip, git))
    })?)
}
