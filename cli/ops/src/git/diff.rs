//! The files that differ between a commit and another commit or the work tree. A rename is a deletion and an addition.

use std::{fs, path::PathBuf};

use cycle_core::{event::ChangedFile, limits};
use cycle_refs::{Error, Git, Repo, Result};
use tempfile::TempDir;

use super::raw;

/// The newer side of a diff.
pub enum NewSide {
    Commit(String),
    /// A scratch index that holds the work tree as it is, untracked files too.
    WorkTree(TempDir),
}

/// `git` with the index in `folder`, and paths that are never patterns.
pub(super) fn in_scratch(repo: &Repo, folder: &TempDir) -> Git {
    repo.git(["-c", "core.splitIndex=false", "--literal-pathspecs"]).env("GIT_INDEX_FILE", index(folder))
}

fn index(folder: &TempDir) -> PathBuf {
    folder.path().join("index")
}

/// An index of the work tree as it is. Only with `store` does the content go into the repository.
pub(super) fn scratch_index(repo: &Repo, store: bool) -> Result<TempDir> {
    let folder = tempfile::tempdir().map_err(Error::io(std::env::temp_dir()))?;
    let real = repo.git_dir().join("index");
    if let Ok(written) = fs::metadata(&real).and_then(|real| real.modified()) {
        // With its time, by which git knows the entries that may have changed as it was written.
        let copy = fs::copy(&real, index(&folder)).and_then(|_| fs::File::options().write(true).open(index(&folder)));
        copy.and_then(|copy| copy.set_modified(written)).map_err(Error::io(&real))?;
    }
    let git = || in_scratch(repo, &folder);
    // Deletions first: update-index stops at a file that became a folder, and at a folder that became a link.
    let deleted =
        git().args(["diff-files", "-z", "--name-only", "--diff-filter=D", "--ignore-submodules=dirty"]).run()?;
    if !deleted.is_empty() {
        git().args(["update-index", "--force-remove", "-z", "--stdin"]).input(deleted).run()?;
    }
    let changed = git().args(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]).run()?;
    let update = git().args(["update-index", "--add", "--remove", "--replace"]).args((!store).then_some("--info-only"));
    update.args(["-z", "--stdin"]).input(changed).run()?;
    Ok(folder)
}

impl NewSide {
    /// Hashes what changed, and writes nothing to the repository.
    pub fn work_tree(repo: &Repo) -> Result<Self> {
        scratch_index(repo, false).map(Self::WorkTree)
    }
}

pub(super) fn empty_tree(repo: &Repo) -> Result<String> {
    repo.git(["hash-object", "-t", "tree", "--stdin"]).input([]).text()
}

/// With no `base`, every file is new.
pub fn between(repo: &Repo, base: Option<&str>, target: &NewSide) -> Result<Vec<ChangedFile>> {
    let base = base.map_or_else(|| empty_tree(repo), |base| Ok(base.into()))?;
    let git = match target {
        NewSide::Commit(commit) => repo.git(["--no-replace-objects", "diff-tree", "-r"]).args(raw::RAW).args([
            "--no-renames",
            "--end-of-options",
            &base,
            commit,
        ]),
        NewSide::WorkTree(folder) => {
            let git = repo.git(["diff-index", "--cached"]).env("GIT_INDEX_FILE", index(folder));
            git.args(raw::RAW).args(["--no-renames", "--end-of-options", &base])
        }
    };
    Ok(raw::files(&git.arg("--").run_at_most(limits::LISTING_BYTES, "the list of changed files")?))
}
