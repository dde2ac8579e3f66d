//! Finding the repository, and its user.

use std::path::Path;

use cycle_core::{Check, Failure, zones::Email};
use cycle_refs::Repo;

use crate::{Error, Result};

/// Git's `user.email`.
pub fn email(repo: &Repo) -> Option<Email> {
    repo.config("user.email")?.parse().ok()
}

pub fn find_repo(dir: &Path) -> Result<Repo> {
    dir.read_dir().map_err(Error::io(dir))?;
    let missing = || {
        Failure::of(Check::Repository, format!("{} is not in a git repository", dir.display())).fix("git init").into()
    };
    Repo::discover(dir)?.ok_or_else(missing)
}

pub fn required_email(repo: &Repo) -> Result<Email, Failure> {
    let missing = || Failure::of(Check::Email, "git has no user.email, and a member is known by that address");
    email(repo).ok_or_else(|| missing().fix("git config --global user.email you@example.com"))
}
