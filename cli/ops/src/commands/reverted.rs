//! Listing and restoring the changes that the hook reverted.

use cycle_core::{Check, Failure, Refusal, guard::commands::PersonAction};
use cycle_hook::Revert;

use crate::{Context, Result, board::signer};

/// The changes that the hook reverted in this work tree, oldest first.
pub fn reverts(cx: &Context) -> Result<Vec<Revert>> {
    cycle_hook::encrypt_plain_copies(cx.repo(), None)?;
    Ok(cycle_hook::reverts(cx.repo()))
}

/// Applies a reverted change again. Also returns the number under which the replaced files are now kept.
pub fn restore(cx: &Context, number: u32) -> Result<(Revert, Option<u32>)> {
    let (repo, root) = (cx.repo(), cx.work_tree()?);
    let missing = || Failure::of(Check::Reverted, format!("nothing is kept under {number}")).fix("cycle reverted");
    let revert = reverts(cx)?.into_iter().find(|it| it.number == number).ok_or_else(missing)?;
    let failures = revert.objections(repo, root)?;
    if !failures.is_empty() {
        if cx.frontend.is_agent() {
            return Err(Refusal { failures }.into());
        }
        // A script can clear the variables that mark an agent's shell. It cannot unlock this key.
        signer::person(cx, PersonAction::Restore)?;
    }
    let replaced = revert.restore(repo, root)?;
    Ok((revert, replaced))
}
