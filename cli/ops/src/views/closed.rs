//! Where the records of a task go when it is closed.

use cycle_core::{Source, event::Diff, staging::Checkout, task::Task};

use super::{
    checkout::{self, CheckoutState},
    owed, own,
    project::{self, Projection},
    stage,
    view::View,
};
use crate::{Context, Result, board::hook_state, git};

/// After a close that recorded `diff`: the hook's files and the task's records. Returns the files that were staged,
/// and whether the records wait for another checkout. The events are safe by now, so a failure only warns.
pub(crate) fn record_close(cx: &Context, task: &Task, diff: &Diff) -> (Vec<String>, bool) {
    hook_state::refresh(cx);
    let staged = || match own::other_tree_of(cx, task)?.filter(|_| is_direct(task, diff)) {
        Some(there) => stage_close(&there, task, diff),
        None => stage_close(cx, task, diff),
    };
    cx.or_warn(staged(), "the records were not written")
}

fn stage_close(cx: &Context, task: &Task, diff: &Diff) -> Result<(Vec<String>, bool)> {
    if cx.repo().work_tree().is_none() {
        return Ok((Vec::new(), stage::keeps_task_files(cx)));
    }
    let site = CheckoutState::of(cx)?;
    let mut found = site.whereabouts(task)?;
    if is_direct(task, diff) && !found.is_own_branch {
        // The work has moved here, and no other branch will bring a different file.
        let branch = task.branch().map(|branch| git::current_name(cx.repo(), branch)).transpose()?.flatten();
        found.is_own_branch =
            found.is_in_head || branch.is_none_or(|it| !checkout::has_record(cx, &format!("refs/heads/{it}"), task));
    }
    if let Some(head) = diff.head.as_ref().filter(|_| diff.source == Source::History) {
        found.is_work_in_head = git::is_ancestor(cx.repo(), head, "HEAD")?;
    }
    let is_due = found.may_stage_audit(task, site.checkout);
    let mut staged = Vec::new();
    if is_due {
        let task_file = found.may_stage_task_file(task, site.checkout).then_some(View::Task(task));
        let views = task_file.into_iter().chain([View::Audit(task)]);
        staged =
            stage::write_and_stage(cx, views.filter(|view| stage::keeps_task_files(cx) && !site.is_incoming(*view)))?;
    }
    if is_due || !stage::keeps_task_files(cx) {
        staged.extend(stage::write_lessons(cx, &site, task)?);
    }
    if site.checkout == Checkout::Trunk {
        staged.extend(owed::stage_owed_records(cx, &site)?);
    }
    let waits = !is_due && owed::owe_records(cx, task)?;
    if waits {
        project::project(cx, Projection::Sync)?;
    }
    let mut seen = std::collections::HashSet::new();
    staged.retain(|path| seen.insert(path.clone()));
    Ok((staged, waits))
}

/// Whether the task was closed on the files of a work tree, with no review.
fn is_direct(task: &Task, diff: &Diff) -> bool {
    diff.source == Source::WorkTree && task.submissions.is_empty()
}
