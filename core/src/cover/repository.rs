//! What the judge needs to know of a git repository.

use std::{collections::BTreeMap, rc::Rc};

use super::edit::Edit;
use crate::{
    Time,
    event::{ChangedFile, Entry, FileChange, GitPath},
};

/// A method that cannot answer says "no" or "none", and the implementation keeps the error. Its caller must then
/// report that error in place of the verdict.
pub trait Repository {
    /// What a commit has at `path`. The outer `None` means that the commit is not to be had.
    fn entry(&self, commit: &str, path: &GitPath) -> Option<Option<Entry>>;

    /// Whether the blob is here, without fetching it.
    fn has_blob(&self, id: &str) -> bool;

    /// The text of a blob that is small enough to be a file of settings.
    fn text(&self, id: &str) -> Option<String>;

    /// The id of the three-way merge of these blobs, if it is clean. That blob is here from then on.
    fn merge(&self, base: &str, ours: &str, theirs: &str) -> Option<String>;

    /// The edit that `change` makes, if its blobs are here and it has a digest.
    fn edit(&self, change: &FileChange) -> Option<Edit>;

    /// Seeks the blob `wanted` among those that take `from` part of the way to `to`, by a choice among the hunks of that
    /// change. If it is one of them, it is here from then on.
    fn seek_part(&self, from: &str, to: &str, wanted: &str);

    /// The old and the new path of each file that moved between two commits.
    fn renames(&self, from: &str, to: &str) -> Vec<(GitPath, GitPath)>;

    /// The same among files that are deleted or added, and whose blobs are here.
    fn renames_among(&self, files: Vec<(GitPath, FileChange)>) -> Vec<(GitPath, GitPath)>;

    /// Whether the commit is here, or in the part of the history of `tip` that a shallow clone lacks.
    fn has_commit(&self, id: &str, tip: &str) -> bool;

    /// The commits of the [line](super::line_parents) of `branch`, from `tip`, that `since` lacks, newest first. If `only`
    /// has paths, they list only their changes under those.
    fn line(&self, branch: &str, tip: &str, since: Option<&str>, only: &[GitPath]) -> Vec<Commit>;

    /// How many those are.
    fn count(&self, branch: &str, tip: &str, since: &str) -> usize;

    /// The latest few first-parent commits of `tip` that added or deleted `path`.
    fn adding_or_deleting(&self, tip: &str, path: &GitPath) -> Vec<Commit>;

    /// Every commit that `head` has and each of `bases` lacks, parents first.
    fn commits(&self, head: &str, bases: &[&str]) -> Rc<[Commit]>;

    /// The commit that a rebase of `head` onto `onto` ends with, or `None` if it conflicts. Commits that follow each
    /// other and are not `own` become one. The new commits are here from then on, and are dated after every event.
    fn rebase(&self, head: &str, onto: &str, own: &dyn Fn(&str) -> bool) -> Option<String>;
}

#[derive(Clone, Debug, Default)]
pub struct Commit {
    pub id: String,
    /// On a line, the one that the line takes. Elsewhere, the first.
    pub parent: Option<String>,
    pub is_merge: bool,
    /// The date and the author are for reports. Anyone can write them, so they give no authority.
    pub at: Time,
    pub author: String,
    pub subject: String,
    /// Against `parent`.
    pub changes: BTreeMap<GitPath, FileChange>,
}

/// What a merge, or a run of commits, puts on a branch.
#[derive(Clone, Debug, Default)]
pub struct Landing {
    /// The commit that it lands on; `None` before the first commit.
    pub base: Option<String>,
    /// The commit that it comes from.
    pub head: Option<String>,
    pub changes: BTreeMap<GitPath, FileChange>,
}

impl Landing {
    pub fn new(base: Option<&str>, head: Option<&str>, files: &[ChangedFile]) -> Self {
        let changes = files.iter().map(|file| (file.git_path(), file.change())).collect();
        Self { base: base.map(str::to_owned), head: head.map(str::to_owned), changes }
    }

    /// The sum of some commits, oldest first.
    pub(super) fn of<'a>(commits: impl IntoIterator<Item = &'a Commit>) -> Self {
        let mut commits = commits.into_iter().peekable();
        let mut landing = Self { base: commits.peek().and_then(|first| first.parent.clone()), ..Self::default() };
        commits.for_each(|commit| landing.add(commit));
        landing
    }

    fn add(&mut self, commit: &Commit) {
        self.head = Some(commit.id.clone());
        for (path, change) in &commit.changes {
            let before = self.changes.remove(path).map_or_else(|| change.before.clone(), |earlier| earlier.before);
            if before != change.after {
                self.changes.insert(path.clone(), FileChange { before, after: change.after.clone() });
            }
        }
    }
}
