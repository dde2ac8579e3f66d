//! Finding commits.

use cycle_refs::{Repo, Result};

/// The commit that a revision names, if it is here.
pub fn commit_of(repo: &Repo, revision: &str) -> Result<Option<String>> {
    repo.git(["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]).ok()
}

pub fn is_ancestor(repo: &Repo, commit: &str, of: &str) -> Result<bool> {
    Ok(repo.git(["merge-base", "--is-ancestor", commit, of]).ok()?.is_some())
}
