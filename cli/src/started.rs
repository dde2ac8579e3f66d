//! What a start prints, at once or after a wait.

use cycle_core::text;
use cycle_ops::{Context, Result, board::grants, commands::work::Started};

use crate::Reply;

pub(crate) fn reply(cx: &Context, started: Started) -> Result<Reply> {
    let task = &started.task;
    if !started.waiting.failures.is_empty() {
        return Ok(Reply::about(task, "Not started:").refusing(started.waiting));
    }
    let mut reply = Reply::about(task, "Started").with("worktree", &started.worktree).with("from", &started.origin);
    let left_out = (!started.left_out.is_empty()).then(|| {
        format!(
            "{}; `cycle pull` stages records on the trunk, or on a branch with no task",
            text::some_of(&started.left_out)
        )
    });
    grants::active(cx, task)?
        .iter()
        .fold(&mut reply, Reply::grant)
        .field("from", started.origin.unwrap_or_default())
        .field("staged", text::list(&started.records))
        .field("left out", left_out.unwrap_or_default())
        .unresolved(task);
    Ok(reply)
}
