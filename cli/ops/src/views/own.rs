//! A task's own file, after a start or a submit.

use cycle_core::{State, paths, staging::Checkout, task::Task};

use super::{checkout::CheckoutState, owed, stage};
use crate::{Context, Result, board::hook_state, git, open};

/// After a start or a submit: the hook's files and the task's own records.
pub(crate) fn record_task(cx: &Context, task: &Task) -> Vec<String> {
    hook_state::refresh(cx);
    if cx.repo().work_tree().is_none() {
        return Vec::new();
    }
    cx.or_warn(write_own_records(cx, task), "the records were not written")
}

/// After a start or a submit: writes and stages the task's file, in the work tree that has the task's branch.
fn write_own_records(cx: &Context, task: &Task) -> Result<Vec<String>> {
    // A task is often started again for a rebase, which anything staged would stop. Its submit or close catches up.
    let is_resumed = task.state == State::InProgress && task.grants.len() > 1;
    if is_resumed && git::text_at(cx.repo(), "HEAD", &paths::task(&task.id))?.is_some() {
        return Ok(Vec::new());
    }
    let names = cx.repo().branch_names()?;
    if !task.grants.iter().any(|grant| names.contains(&grant.branch)) {
        return other_tree_of(cx, task)?.map_or(Ok(Vec::new()), |there| stage::stage_task_file(&there, task));
    }
    let mut staged = stage::stage_task_file(cx, task)?;
    if owed::owes_records(cx) {
        let site = CheckoutState::of(cx)?;
        if site.checkout == Checkout::Trunk {
            staged.extend(owed::stage_owed_records(cx, &site)?);
        }
    }
    Ok(staged)
}

/// The work tree that has the task's branch, if that is not this one.
pub(super) fn other_tree_of<'a>(cx: &Context<'a>, task: &Task) -> Result<Option<Box<Context<'a>>>> {
    let branch = task.branch().map(|branch| git::current_name(cx.repo(), branch)).transpose()?.flatten();
    let tree = branch.map(|branch| git::worktree_of(cx.repo(), &branch)).transpose()?.flatten();
    let other = tree.filter(|tree| Some(tree.as_path()) != cx.repo().work_tree());
    other.map(|tree| open(&tree, cx.frontend)).transpose()
}
