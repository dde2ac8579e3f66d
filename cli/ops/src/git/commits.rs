//! Finding commits.

use cycle_core::{Check, Failure, text};
use cycle_refs::{Repo, Result};

/// The commit that a revision names, if it is here.
pub fn commit_of(repo: &Repo, revision: &str) -> Result<Option<String>> {
    repo.git(["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).ok()
}

pub fn is_ancestor(repo: &Repo, commit: &str, of: &str) -> Result<bool> {
    Ok(repo.git(["merge-base", "--is-ancestor", commit, of]).ok()?.is_some())
}

pub fn require_commit(repo: &Repo, revision: &str) -> Result<String> {
    let missing = || {
        Failure::of(Check::Revision, format!("{:?} names no commit here", text::line(revision))).fix("git fetch").into()
    };
    commit_of(repo, revision)?.ok_or_else(missing)
}
