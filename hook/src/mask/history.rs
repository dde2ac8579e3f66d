//! The versions of secret files that git has, which `git diff`, `git show` and `git log -p` print.

use std::collections::{BTreeMap, HashSet};

use cycle_core::{limits, zones::Pattern};
use cycle_refs::{Repo, Result};
use serde::{Deserialize, Serialize};

use crate::{
    contain::{
        git::{self, git},
        objects::Objects,
    },
    isolate,
};

/// `Source` is what the caller keeps of each version.
#[derive(Serialize, Deserialize)]
pub(super) struct History<Source> {
    /// The newest commits, as of the last look, a line each.
    commits: String,
    /// By blob and path.
    versions: BTreeMap<(String, String), Source>,
}

impl<Source> Default for History<Source> {
    fn default() -> Self {
        Self { commits: String::new(), versions: BTreeMap::new() }
    }
}

impl<Source> History<Source> {
    pub(super) fn sources(self) -> impl Iterator<Item = Source> {
        self.versions.into_values()
    }

    /// Adds the versions in new commits, and what HEAD and the index have at `paths`. It says whether anything is new.
    pub(super) fn refresh(
        &mut self,
        repo: &Repo,
        patterns: Vec<Pattern>,
        paths: Vec<String>,
        read: impl Fn(String, &[u8]) -> Source,
    ) -> bool {
        let exclusions =
            ["refs/cycle/*", "refs/cycle-remotes/*", "*/cycle-events/*"].map(|it| format!("--exclude={it}"));
        let newest = git(repo, &["rev-list", &format!("--max-count={}", limits::SECRET_COMMITS)]).args(exclusions);
        let newest = newest.args(["--all", "--"]).text().unwrap_or_default();
        let seen: HashSet<_> = self.commits.lines().collect();
        let new: String = newest.lines().filter(|commit| !seen.contains(commit)).flat_map(|it| [it, "\n"]).collect();
        if new.is_empty() && paths.is_empty() {
            return false;
        }
        let asked = repo.clone();
        let blobs =
            isolate::run(limits::MASK_GIT_TIME, isolate::STACK_BYTES, move || blobs(&asked, new, &patterns, paths));
        let objects = Objects::of(repo).ok();
        for (blob, path) in blobs.into_iter().flatten().flatten() {
            let key = (blob, path);
            if !self.versions.contains_key(&key)
                && let Some(content) = objects.as_ref().and_then(|objects| objects.blob(&key.0))
            {
                self.versions.insert(key.clone(), read(key.1, &content));
            }
        }
        self.commits = newest;
        true
    }
}

/// The blob and the path of each version of a secret file that `commits` add or replace, or that is at one of `paths`.
fn blobs(repo: &Repo, commits: String, patterns: &[Pattern], paths: Vec<String>) -> Result<Vec<(String, String)>> {
    let diff = ["diff-tree", "--stdin", "--root", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--no-commit-id"];
    let diff = git(repo, &diff).arg("--diff-merges=first-parent").input(commits);
    let listed = diff.run_at_most(limits::LISTING_BYTES, "the list of changed files")?;
    let (mut fields, mut found) = (git::fields(&listed), Vec::new());
    while let Some((change, path)) = fields.next().zip(fields.next()) {
        if patterns.iter().any(|pattern| pattern.matches(path, crate::case(repo))) {
            found.extend(change.split(' ').skip(2).take(2).map(|blob| (blob.to_owned(), path.to_owned())));
        }
    }
    let paths = paths.iter().filter(|path| !path.contains('\n'));
    let (names, paths): (Vec<_>, Vec<_>) =
        paths.flat_map(|it| ["HEAD", ":0"].map(|at| (format!("{at}:{it}"), it))).unzip();
    found.extend(git::resolve(repo, &names)?.into_iter().zip(paths).filter_map(|(blob, it)| Some((blob?, it.clone()))));
    Ok(found)
}
