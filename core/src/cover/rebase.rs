//! What a rebase would make of a branch, as far as zones and guard files go. It drops merge commits, and with them
//! whatever they undid.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

use super::{
    replay::{Replay, Version},
    repository::{Commit, Landing},
    verdict::Case,
};
use crate::{
    event::{FileChange, GitPath},
    paths,
};

#[derive(Default)]
pub(super) struct Rebased {
    pub commits: Vec<Rc<Commit>>,
    /// The old and the new path of each file that they rename.
    pub moved: Vec<(GitPath, GitPath)>,
}

struct Rebase<'a> {
    case: &'a Case<'a>,
    replay: Replay<'a>,
    base: &'a str,
    /// What the commits so far have made of each file. The base has the rest.
    files: HashMap<GitPath, Version>,
    /// The new name of each file that they renamed.
    moved: Vec<(GitPath, GitPath)>,
}

impl Rebase<'_> {
    fn version(&self, path: &GitPath) -> Version {
        self.files.get(path).cloned().unwrap_or_else(|| self.case.judge.git.entry(self.base, path).flatten())
    }

    /// What a file that `commit` has at `path` is called by now.
    fn name(&self, commit: &Commit, path: &GitPath, change: &FileChange) -> GitPath {
        let mut name = path.clone();
        if change.before.is_some() && self.version(path).is_none() && !self.files.contains_key(path) {
            let renames = commit.parent.iter().flat_map(|parent| self.case.judge.git.renames(parent, self.base));
            name = renames.into_iter().find(|(old, _)| old == path).map_or(name, |(_, new)| new);
        }
        for (old, new) in self.moved.iter().filter(|_| change.before.is_some()) {
            if *old == name && self.version(old).is_none() {
                name = new.clone();
            }
        }
        name
    }

    /// The changes that `commit` makes here. `None` for a conflict.
    fn pick(&mut self, commit: &Commit) -> Option<BTreeMap<GitPath, FileChange>> {
        let is_judged = |(path, change): &(&GitPath, &FileChange)| {
            path.text() == paths::ZONES || !self.case.need(path, change).is_empty()
        };
        let judged: Vec<_> = commit.changes.iter().filter(is_judged).collect();
        let has = |side: fn(&FileChange) -> bool| judged.iter().any(|(_, change)| side(change));
        let parent = commit.parent.as_deref().filter(|_| has(|it| it.before.is_none()) && has(|it| it.after.is_none()));
        let renames = parent.map(|parent| self.case.judge.git.renames(parent, &commit.id)).unwrap_or_default();

        let mut changes = BTreeMap::new();
        for (path, change) in judged {
            let name = self.name(commit, path, change);
            let before = self.version(&name);
            let source =
                renames.iter().find(|(_, new)| new == path).and_then(|(old, _)| Some((old, commit.changes.get(old)?)));
            let after = match source.filter(|_| before.is_none()) {
                Some((old, gone)) => {
                    self.replay.merge(&gone.before, &self.version(&self.name(commit, old, gone)), &change.after)?
                }
                None if renames.iter().any(|(old, _)| old == path) => None,
                None => self.replay.merge(&change.before, &before, &change.after)?,
            };
            changes.extend((before != after).then_some((name, FileChange { before, after })));
        }
        self.files.extend(changes.iter().map(|(path, change)| (path.clone(), change.after.clone())));
        self.moved.extend(renames);
        Some(changes)
    }
}

/// `None` if it would conflict, or give the one commit that a squash gives.
///
/// With `own`, the other commits are on a protected branch and were judged there, so they count as one.
pub(super) fn rebased(case: &Case, commits: &[Commit], own: Option<&[Commit]>) -> Option<Rebased> {
    let (base, replay) = (case.landing.base.as_deref()?, Replay::new(case.judge.git, case.landing, &[]));
    let own: Option<HashSet<_>> = own.map(|own| own.iter().map(|commit| &commit.id).collect());
    let (mut rebase, mut made) =
        (Rebase { case, replay, base, files: HashMap::new(), moved: Vec::new() }, Vec::<(bool, Commit)>::new());
    for commit in commits.iter().filter(|commit| !commit.is_merge) {
        let (is_own, changes) = (own.as_ref().is_none_or(|own| own.contains(&commit.id)), rebase.pick(commit)?);
        let next = Commit { id: case.landing.head.clone()?, parent: Some(base.into()), changes, ..Commit::default() };
        match made.last_mut() {
            _ if next.changes.is_empty() => {}
            Some((false, last)) if !is_own => last.changes = Landing::of([&*last, &next]).changes,
            _ => made.push((is_own, next)),
        }
    }
    let is_whole = |only: &Commit| only.changes.iter().all(|(path, it)| case.landing.changes.get(path) == Some(it));
    let is_squash = matches!(&made[..], [(_, only)] if !commits.iter().any(|it| it.is_merge) && is_whole(only));
    let commits = made.into_iter().map(|(_, commit)| commit.into()).collect();
    (!is_squash).then_some(Rebased { commits, moved: rebase.moved })
}
