//! Where git stands: the reflog of HEAD, the stash, and the state of a merge or a rebase.

use std::{collections::BTreeSet, fs};

use cycle_core::{Time, guard::origin::Move};
use cycle_refs::Repo;
use serde::{Deserialize, Serialize};

use super::{git, index};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Marks {
    /// The length of HEAD's reflog.
    moves: usize,
    /// Its latest entry, by which it is found again if `git gc` has dropped older ones.
    last_move: Option<Logged>,
    /// With the one that `--autostash` has put aside.
    pub stashes: Vec<String>,
    pub conflicts: BTreeSet<String>,
    /// The name of the saved index.
    pub index: Option<String>,
    /// The commits that are being merged, and those that are being picked.
    pub merging: Vec<String>,
    pub picking: Vec<String>,
    /// The tree of the last merge that git made.
    pub merged: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Logged {
    /// Where HEAD was before, if the reflog's format says.
    from: Option<String>,
    commit: String,
    second: u64,
    message: String,
}

/// The commits that HEAD has been at.
#[derive(Default)]
pub(super) struct Route {
    /// `None` if it has not moved.
    pub first: Option<String>,
    pub moves: Vec<(Move, String)>,
    /// Whether some moves may be missing.
    pub is_broken: bool,
}

fn is_reftable(repo: &Repo) -> bool {
    repo.common_dir().join("reftable").exists()
}

/// Oldest first.
fn reflog(repo: &Repo, name: &str) -> Vec<Logged> {
    if is_reftable(repo) {
        let log = ["log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs", name, "--"];
        let entry = |line: &str| {
            let mut words = line.splitn(3, ' ');
            let (commit, selector) = (words.next()?, words.next()?.trim_end_matches('}'));
            let second = selector.rsplit('{').next()?.parse().ok()?;
            Some(Logged { from: None, commit: commit.into(), second, message: words.next().unwrap_or_default().into() })
        };
        return git::git(repo, &log).ok().ok().flatten().unwrap_or_default().lines().rev().filter_map(entry).collect();
    }
    let folder = if name == "HEAD" { repo.git_dir() } else { repo.common_dir() };
    let entry = |line: &str| {
        let (words, message) = line.split_once('\t').unwrap_or((line, ""));
        let (commit, second) = (words.split(' ').nth(1)?, words.rsplit(' ').nth(1)?.parse().ok()?);
        Some(Logged {
            from: words.split(' ').next().map(str::to_owned),
            commit: commit.into(),
            second,
            message: message.into(),
        })
    };
    String::from_utf8_lossy(&fs::read(folder.join("logs").join(name)).unwrap_or_default())
        .lines()
        .filter_map(entry)
        .collect()
}

fn read(repo: &Repo, name: &str) -> Vec<String> {
    let text = fs::read(repo.git_dir().join(name)).unwrap_or_default();
    String::from_utf8_lossy(&text).lines().map(str::to_owned).collect()
}

/// Refs such as `AUTO_MERGE`, which a reftable does not keep as files.
fn special<const N: usize>(repo: &Repo, names: [&str; N]) -> [Option<String>; N] {
    if !is_reftable(repo) {
        return names.map(|name| read(repo, name).pop());
    }
    let mut found = git::resolve(repo, &names.map(str::to_owned)).unwrap_or_default().into_iter();
    names.map(|_| found.next().flatten())
}

/// When git last wrote one of its own files.
pub(super) fn written(repo: &Repo, name: &str) -> Option<Time> {
    Some(repo.git_dir().join(name).metadata().ok()?.modified().ok()?.into())
}

pub(super) fn is_detached(repo: &Repo) -> bool {
    git::git(repo, &["symbolic-ref", "--quiet", "HEAD"]).ok().is_ok_and(|branch| branch.is_none())
}

/// Whether the index holds what a merge, a pick or a revert staged.
pub(crate) fn is_merging(repo: &Repo) -> bool {
    let Marks { merging, picking, .. } = Marks::now(repo);
    !merging.is_empty() || !picking.is_empty() || is_reverting(repo)
}

pub(super) fn is_reverting(repo: &Repo) -> bool {
    special(repo, ["REVERT_HEAD"]) != [None]
}

/// Git keeps this setting in the work tree's own configuration.
pub(super) fn is_sparse(repo: &Repo) -> bool {
    let is_on = || {
        git::git(repo, &["config", "--type=bool", "core.sparseCheckout"])
            .ok()
            .ok()
            .flatten()
            .is_some_and(|it| it == "true")
    };
    repo.git_dir().join("info/sparse-checkout").exists() && is_on()
}

impl Marks {
    /// For the start of a call. `in_use` names the saved indexes that running calls need.
    pub(super) fn take(repo: &Repo, in_use: &[&str]) -> Self {
        let mut log = reflog(repo, "HEAD");
        let (conflicts, index) = (index::conflicts(repo), index::save(repo, in_use));
        Self { moves: log.len(), last_move: log.pop(), conflicts, index, ..Self::now(repo) }
    }

    /// The stash and the state of a merge alone.
    pub(super) fn now(repo: &Repo) -> Self {
        let [merged, autostash, picked, rebased] =
            special(repo, ["AUTO_MERGE", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REBASE_HEAD"]);
        let aside = ["rebase-merge/autostash", "rebase-apply/autostash"].into_iter().flat_map(|name| read(repo, name));
        let stashes =
            reflog(repo, "refs/stash").into_iter().map(|it| it.commit).chain(autostash).chain(aside).collect();
        let squashed =
            read(repo, "SQUASH_MSG").into_iter().find_map(|line| Some(line.strip_prefix("commit ")?.to_owned()));
        let merging = read(repo, "MERGE_HEAD").into_iter().chain(squashed).collect();
        // Git leaves `REBASE_HEAD` behind after some rebases.
        let is_rebasing = || ["rebase-merge", "rebase-apply"].iter().any(|name| repo.git_dir().join(name).exists());
        let picking = picked.into_iter().chain(rebased.filter(|_| is_rebasing())).collect();
        Self { stashes, merging, picking, merged, ..Self::default() }
    }

    /// Where HEAD has gone since these marks were taken.
    pub(super) fn route(&self, repo: &Repo) -> Route {
        let (log, last) = (reflog(repo, "HEAD"), self.last_move.as_ref());
        let is_intact = last.is_none() || log.get(self.moves.saturating_sub(1)) == last;
        let found = || log.iter().position(|it| Some(it) == last).map(|at| at + 1);
        let Some(known) = is_intact.then(|| self.moves.min(log.len())).or_else(found) else {
            // `git gc` has dropped that entry, and perhaps some of the call's own.
            return Route {
                first: last.map(|it| it.commit.clone()),
                moves: vec![(Move::Reset, "HEAD".into())],
                is_broken: true,
            };
        };
        let moves: Vec<_> = log[known..].iter().map(|it| (Move::of(&it.message), it.commit.clone())).collect();
        let from = log.get(known).and_then(|next| next.from.clone());
        let first = from.or_else(|| Some(last.or(log[..known].last())?.commit.clone()));
        Route { first: first.filter(|_| !moves.is_empty()), moves, is_broken: false }
    }
}
