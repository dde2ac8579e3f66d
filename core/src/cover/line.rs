//! The commits that a branch has been at, read from its tip backwards only as far as a question needs.
//!
//! A commit is known by its depth: the tip has 0, and its parent 1.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use super::repository::{Commit, Landing, Repository};
use crate::{
    Time,
    event::{BranchTips, FileChange, GitPath, is_protected},
};

/// For how many paths the history beyond the commits that were read is searched for another name.
const FOLLOWED: usize = 32;

/// When an event was signed, and what its signer had seen.
#[derive(Clone, Copy)]
pub(super) struct Stamp<'a> {
    pub at: Time,
    pub tips: Option<&'a BranchTips>,
}

/// A rename, and the depth of its commit.
pub(super) struct Move {
    pub depth: usize,
    pub old: GitPath,
    pub new: GitPath,
}

pub struct Line<'a> {
    pub name: String,
    /// `None` before the first commit.
    pub tip: Option<String>,
    git: &'a dyn Repository,
    /// If there are any, the line knows only of changes under these paths.
    pub(super) only: Vec<GitPath>,
    read: RefCell<Read>,
    /// The commits that added or deleted each path, beyond those that had been read.
    followed: RefCell<HashMap<GitPath, Vec<Commit>>>,
}

#[derive(Default)]
struct Read {
    commits: Vec<Rc<Commit>>,
    /// The latest date of each commit and those before it.
    dates: Vec<Time>,
    /// See [`Line::forks_at`].
    fork: Option<(usize, Time)>,
    /// The depths at which each path changed, the newest first.
    changed: HashMap<GitPath, Vec<usize>>,
    /// The answers of [`Line::after`].
    after: HashMap<String, Option<usize>>,
}

impl<'a> Line<'a> {
    pub fn new(name: &str, tip: Option<&str>, git: &'a dyn Repository) -> Self {
        let read = Read { after: tip.map(|tip| (tip.to_owned(), Some(0))).into_iter().collect(), ..Read::default() };
        let (name, tip) = (name.into(), tip.map(str::to_owned));
        Self { name, tip, git, only: Vec::new(), read: read.into(), followed: RefCell::default() }
    }

    /// For the history of some files or folders. Every change to those then needs a record, in a zone or not.
    pub fn only(self, paths: Vec<GitPath>) -> Self {
        Self { only: paths, ..self }
    }

    /// The newest commit that has not been read.
    fn next(&self) -> Option<String> {
        self.read.borrow().commits.last().map_or_else(|| self.tip.clone(), |oldest| oldest.parent.clone())
    }

    /// Reads on until `since` has all the rest, and says whether there was anything to read.
    pub fn read_to(&self, since: Option<&str>) -> bool {
        let more = self.next().map(|next| self.git.line(&self.name, &next, since, &self.only)).unwrap_or_default();
        if more.is_empty() {
            return false;
        }
        let read = &mut *self.read.borrow_mut();
        for commit in more {
            let depth = read.commits.len();
            commit.changes.keys().for_each(|path| read.changed.entry(path.clone()).or_default().push(depth));
            read.after.extend(commit.parent.clone().map(|parent| (parent, Some(depth + 1))));
            read.commits.push(commit.into());
        }
        let latest = |latest: &mut Time, commit: &Rc<Commit>| {
            *latest = commit.at.max(*latest);
            Some(*latest)
        };
        read.dates = read.commits.iter().rev().scan(Time::default(), latest).collect();
        read.dates.reverse();
        true
    }

    /// How many commits of the line `commit` lacks. `None` if it is not to be had.
    pub fn after(&self, commit: &str) -> Option<usize> {
        let Some(tip) = &self.tip else { return Some(0) };
        if let Some(known) = self.read.borrow().after.get(commit) {
            return *known;
        }
        let count = self.git.has_commit(commit, tip).then(|| match self.read_to(Some(commit)) {
            true => self.read.borrow().commits.len(),
            false => self.git.count(&self.name, tip, commit),
        });
        self.read.borrow_mut().after.insert(commit.into(), count);
        count
    }

    /// How many commits it has.
    pub(super) fn length(&self) -> usize {
        self.read_to(None);
        self.read.borrow().commits.len()
    }

    /// The depth of `commit`, if it is on the line.
    pub fn depth_of(&self, commit: &str) -> Option<usize> {
        let depth = self.after(commit)?;
        (self.at(depth).map(|it| it.id.clone()).or_else(|| self.next())? == commit).then_some(depth)
    }

    /// A commit that has been read.
    pub fn at(&self, depth: usize) -> Option<Rc<Commit>> {
        self.read.borrow().commits.get(depth).cloned()
    }

    /// The commit before the newest `count`, which have been read.
    pub(super) fn before(&self, count: usize) -> Option<String> {
        count.checked_sub(1).map_or_else(|| self.tip.clone(), |oldest| self.at(oldest)?.parent.clone())
    }

    /// What the commits at `depths`, the oldest first, change together.
    pub(super) fn sum(&self, depths: impl IntoIterator<Item = usize>) -> Landing {
        let read = self.read.borrow();
        Landing::of(depths.into_iter().filter_map(|depth| read.commits.get(depth)).map(Rc::as_ref))
    }

    /// A date for the commit that is not earlier than its parent's.
    pub fn date(&self, depth: usize) -> Time {
        let read = self.read.borrow();
        let fork = read.fork.filter(|(count, _)| depth < *count).map(|(_, date)| date);
        read.dates.get(depth).copied().max(fork).unwrap_or_default()
    }

    /// Says that all but its newest `count` commits are another line's, where the last of them has this date.
    pub fn forks_at(&self, count: usize, date: Time) {
        self.read.borrow_mut().fork = Some((count, date));
    }

    /// The depth and the change of each of the newest `count` commits that changed `path`, the oldest first.
    pub(super) fn changes(&self, path: &GitPath, count: usize) -> impl Iterator<Item = (usize, FileChange)> {
        let depths =
            self.read.borrow().changed.get(path).map(|all| all[..all.partition_point(|it| *it < count)].to_vec());
        let change = move |depth| Some((depth, self.at(depth)?.changes.get(path)?.clone()));
        depths.unwrap_or_default().into_iter().rev().filter_map(change)
    }

    /// The same, but a commit that renamed another file to `path` changes that file, if it changes anything.
    pub(super) fn edits(&self, path: &GitPath, count: usize) -> impl Iterator<Item = (usize, FileChange)> {
        let moves = self.moves(path, count);
        self.changes(path, count).filter_map(move |(depth, change)| {
            let old = moves.iter().find(|it| it.depth == depth && it.new == *path).map(|it| &it.old);
            let before = old.and_then(|old| self.git.entry(self.at(depth)?.parent.as_ref()?, old)?).or(change.before);
            (before != change.after).then_some((depth, FileChange { before, ..change }))
        })
    }

    /// The renames from or to `path` among the newest `count` commits, the oldest first.
    pub(super) fn moves(&self, path: &GitPath, count: usize) -> Vec<Move> {
        let may_rename = |it: &Rc<Commit>| {
            let has = |is_side: fn(&FileChange) -> bool| it.changes.values().any(is_side);
            !self.only.is_empty() || (has(|it| it.before.is_none()) && has(|it| it.after.is_none()))
        };
        let changes = self.changes(path, count).filter(|(_, it)| it.before.is_none() || it.after.is_none());
        let moved = |(depth, _)| {
            let commit = self.at(depth).filter(may_rename)?;
            self.rename_in(&commit, path).map(|(old, new)| Move { depth, old, new })
        };
        changes.filter_map(moved).collect()
    }

    fn rename_in(&self, commit: &Commit, path: &GitPath) -> Option<(GitPath, GitPath)> {
        self.git.renames(commit.parent.as_ref()?, &commit.id).into_iter().find(|(old, new)| old == path || new == path)
    }

    /// The names that the line has renamed `path` from or to, also in commits that have not been read.
    pub(super) fn other_names(&self, path: &GitPath) -> Vec<GitPath> {
        let mut renames: Vec<_> = self.moves(path, usize::MAX).into_iter().map(|it| (it.old, it.new)).collect();
        let first = self.changes(path, usize::MAX).find(|(_, it)| it.before.is_none() || it.after.is_none());
        let is_added = first.is_some_and(|(_, it)| it.before.is_none());
        let mut followed = self.followed.borrow_mut();
        if let Some(next) =
            self.next().filter(|_| !is_added && (followed.len() < FOLLOWED || followed.contains_key(path)))
        {
            let commits = followed.entry(path.clone()).or_insert_with(|| self.git.adding_or_deleting(&next, path));
            renames.extend(commits.iter().filter_map(|commit| self.rename_in(commit, path)));
        }
        renames.into_iter().map(|(old, new)| if old == *path { new } else { old }).collect()
    }

    /// How many commits of the line came after an event, by the tips that it names. `None` if they do not say.
    pub(super) fn unseen_by(&self, stamp: Stamp) -> Option<usize> {
        let tips = stamp.tips?;
        if let Some(tip) = tips.commits.get(&self.name) {
            return self.after(tip);
        }
        // The branch was cut later, so the signer had seen only what it shares with the trunk.
        let trunk = tips.protected.first().and_then(|trunk| tips.commits.get(trunk));
        is_protected(&tips.protected, &self.name).then(|| trunk.map_or(Some(usize::MAX), |tip| self.after(tip)))?
    }

    /// Whether the signer of an event had the commit at `depth`. An event whose tips do not say goes by its date.
    pub(super) fn was_seen(&self, depth: usize, stamp: Stamp) -> bool {
        self.unseen_by(stamp).map_or_else(|| stamp.at.seconds() >= self.date(depth).seconds(), |unseen| unseen <= depth)
    }
}

/// Where one file's change stands among the events.
#[derive(Clone, Copy)]
pub(super) struct Point<'a> {
    pub line: &'a Line<'a>,
    /// The depths of the first and the last commit that made the change. `None` if it has yet to land.
    pub span: Option<(usize, usize)>,
    /// Whether it is on another branch than the one that is judged. A date must then not outweigh an event's tips.
    pub is_elsewhere: bool,
}

impl Point<'_> {
    /// Whether an event that takes authority away is judged with the change.
    pub(super) fn is_bound_by(&self, stamp: Stamp) -> bool {
        let is_unknown = self.is_elsewhere && stamp.tips.is_some() && self.line.unseen_by(stamp).is_none();
        self.span.is_none_or(|(_, last)| is_unknown || !self.line.was_seen(last, stamp))
    }

    /// Whether the signer of an event that gives authority had already seen the change land.
    pub(super) fn is_late(&self, stamp: Stamp) -> bool {
        self.span.is_some_and(|(first, _)| self.line.unseen_by(stamp).is_some_and(|unseen| unseen <= first))
    }
}
