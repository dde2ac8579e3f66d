//! The tools that submit a task for review, and close it.

use cycle_core::{Check, Failure, views::json};
use cycle_ops::{
    Result,
    commands::work::{self, Completion},
    history::Changes,
};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::Value;

use super::{
    call::Call,
    tool::{Effect, Tool},
};

/// Hand your work in for review, which ends the grant. Use cc_close instead where no review is needed. What would stop
/// a close is returned as warnings.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Submit {
    /// Any unique beginning of the task's id. Default: the task of this branch
    id: Option<String>,
    /// URLs, or files whose hashes are recorded
    #[serde(default)]
    evidence: Vec<String>,
    /// Why the zone map or a hook's configuration had to change
    guard_change: Option<String>,
    /// A note for the task's history
    #[serde(default)]
    note: String,
}

impl Tool for Submit {
    const NAME: &str = "cc_submit";
    const TITLE: &str = "Submit for review";
    const EFFECT: Effect = Effect::Changes;
    const COMMANDS: &[&str] = &["submit"];

    fn run(self, call: &Call) -> Result<Value> {
        let Self { id, evidence, guard_change, note } = self;
        call.with_board(|cx| {
            let submitted = work::submit(cx, Completion { id, evidence, guard_change, note, ..Completion::default() })?
                .deliver(cx.frontend);
            let mut value = json::task(&submitted.task);
            value["records"] = call.records(cx, &submitted.records);
            Ok(value)
        })
    }
}

/// Close a task whose work is done, for good. This runs the closing gate on what git shows to have changed, then
/// writes the audit record of declared against touched. If the gate refuses, nothing is written. Put what the next
/// task should know in `learned`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Close {
    /// Any unique beginning of the task's id. Default: the task of this branch
    id: Option<String>,
    /// Lessons for the playbooks of the task's topics, one fact in each
    #[serde(default)]
    learned: Vec<String>,
    /// URLs, or files whose hashes are recorded
    #[serde(default)]
    evidence: Vec<String>,
    /// Why the zone map or a hook's configuration had to change
    guard_change: Option<String>,
    /// A note for the task's history
    #[serde(default)]
    note: String,
    /// Only run the gate, and write nothing
    #[serde(default)]
    dry_run: bool,
    /// Tell the changes from this revision instead of the task's base
    base: Option<String>,
    /// Find work that was already merged, squashed too
    #[serde(default)]
    from_history: bool,
    /// Take the work to be this commit
    commit: Option<String>,
    /// Only where git here cannot show the work: the paths that changed. The record then says that it rests on your
    /// word
    files: Option<Vec<String>>,
}

impl Tool for Close {
    const NAME: &str = "cc_close";
    const TITLE: &str = "Close a task";
    const EFFECT: Effect = Effect::Changes;
    const COMMANDS: &[&str] = &["verify"];

    fn run(self, call: &Call) -> Result<Value> {
        let Self { id, learned, evidence, guard_change, note, dry_run, base, from_history, commit, files } = self;
        // Some models fill in every argument, so an empty list means "ask git".
        let reported = files.filter(|files| !files.is_empty()).map(Changes::Reported);
        let given = [base.map(Changes::Since), commit.map(Changes::Commit), from_history.then_some(Changes::Merged)];
        let mut sources = given.into_iter().flatten().chain(reported);
        let (changes, None) = (sources.next().unwrap_or_default(), sources.next()) else {
            return Err(Failure::of(Check::Usage, "give at most one of base, commit, from_history and files").into());
        };
        let completion = Completion { id, changes, evidence, guard_change, learned, overridden: None, note };
        call.with_board(|cx| {
            let verified = if dry_run {
                work::verify(cx, completion)?.deliver(cx.frontend)
            } else {
                work::close(cx, completion, false)?.deliver(cx.frontend)
            };
            let mut value = verified.json();
            value["records"] = call.records(cx, &verified.records);
            call.refuse(verified.refusal);
            Ok(value)
        })
    }
}
