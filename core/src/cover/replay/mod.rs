//! Replays records onto a file, to see whether they give what a landing has. It knows content, and no authority.

mod lost;
mod renames;
mod stacks;
mod sums;

use std::{
    cell::Cell,
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

use super::{
    diff::{digest, digest_of_changes},
    record::{Record, RecordKind},
    repository::{Landing, Repository},
};
use crate::{
    FileStatus,
    event::{ChangedFile, Entry, FileChange, FileMode, GitPath},
    limits,
};

/// `None` is no file.
pub(super) type Version = Option<Entry>;

/// Records are named by their position in `records`.
pub(super) struct Replay<'a> {
    pub git: &'a dyn Repository,
    pub landing: &'a Landing,
    pub records: &'a [Rc<Record>],
    /// For each record, the changes that stand in for its own: `None` takes a path away.
    amended: Vec<BTreeMap<GitPath, Option<FileChange>>>,
    /// For a record that renames a file and edits it on top of other records: what the file had under its old name.
    carried: HashMap<(usize, GitPath), Version>,
    /// The records whose unnamed files are exactly the rest of the landing.
    matched: HashSet<usize>,
}

/// The state of one search for a chain.
struct Search<'s> {
    to: &'s Version,
    steps: &'s [(usize, FileChange)],
    through: Option<usize>,
    merges: bool,
    /// The versions from which a lost blob may be recovered.
    hints: &'s [Version],
    budget: Cell<usize>,
}

impl<'a> Replay<'a> {
    pub(super) fn new(git: &'a dyn Repository, landing: &'a Landing, records: &'a [Rc<Record>]) -> Self {
        let (amended, (carried, matched)) = (vec![BTreeMap::new(); records.len()], Default::default());
        Self { git, landing, records, amended, carried, matched }
    }

    /// Both sides of `path` in the landing. They are the same for a path that it leaves alone.
    pub(super) fn sides(&self, path: &GitPath) -> FileChange {
        self.landing.changes.get(path).cloned().unwrap_or_else(|| {
            let entry = self.landing.base.as_ref().and_then(|base| self.git.entry(base, path)).flatten();
            FileChange { before: entry.clone(), after: entry }
        })
    }

    pub(super) fn paths(&self, record: usize) -> impl Iterator<Item = &GitPath> {
        let amended = &self.amended[record];
        let own = self.records[record].files.keys().filter(|path| !amended.contains_key(path));
        own.chain(amended.iter().filter(|(_, change)| change.is_some()).map(|(path, _)| path))
    }

    /// The records that have a change to `path`.
    pub(super) fn holders(&self, path: &GitPath) -> impl DoubleEndedIterator<Item = usize> {
        let has = move |record: &usize| match self.amended[*record].get(path) {
            Some(amended) => amended.is_some(),
            None => self.records[*record].files.contains_key(path),
        };
        (0..self.records.len()).filter(has)
    }

    pub(super) fn change(&self, record: usize, path: &GitPath) -> Option<FileChange> {
        if let Some(amended) = self.amended[record].get(path) {
            return amended.clone();
        }
        let (record, file) = (&self.records[record], self.records[record].files.get(path)?);
        Some(if file.has_both_sides() { file.change() } else { self.derive(record, file, path) })
    }

    /// Fills in what a one-sided record leaves out, from its commits or else from the landing.
    fn derive(&self, record: &Record, file: &ChangedFile, path: &GitPath) -> FileChange {
        let in_commit = |commit: &Option<String>| self.git.entry(commit.as_ref()?, path);
        let sides = self.sides(path);
        let before = match file.status {
            FileStatus::Added => None,
            FileStatus::Modified | FileStatus::Deleted => in_commit(&record.base).unwrap_or(sides.before),
        };
        let after = file.blob.clone().map(|blob| {
            let committed = in_commit(&record.head).flatten().filter(|entry| entry.blob == blob);
            let kept = before.as_ref().filter(|entry| entry.blob != blob).cloned();
            let landed = sides.after.filter(|entry| entry.mode.is_regular());
            Entry { mode: committed.or(kept).or(landed).map_or(FileMode::File, |entry| entry.mode), blob }
        });
        FileChange { before, after }
    }

    /// Gives each record the files that it only counts, and a one-sided record the paths that it could not spell.
    pub(super) fn name_the_unnamed(&mut self, zoned: &[&GitPath]) {
        for (position, record) in self.records.iter().enumerate() {
            let unnamed = || zoned.iter().copied().filter(|path| !record.files.contains_key(path));
            let mut found = Vec::new();
            if let Some(unlisted) = &record.unlisted {
                let rest: Vec<_> = unnamed().map(|path| ChangedFile::new(path, self.sides(path))).collect();
                let is_same = match unlisted.changes {
                    Some(changes) => changes == digest_of_changes(rest.iter()),
                    None => unlisted.digest == digest(rest.iter()),
                };
                self.matched.extend(is_same.then_some(position));
                found.extend(rest.iter().filter(|_| is_same).map(|file| (file.git_path(), Some(file.change()))));
            }
            for path in unnamed().filter(|path| record.is_one_sided() && str::from_utf8(&path.0).is_err()) {
                let spelt = GitPath::from(&*path.text());
                let is_only_one = || zoned.iter().filter(|other| other.text() == path.text()).count() == 1;
                if let Some(file) = record.files.get(&spelt).filter(|_| is_only_one()) {
                    found.extend([(path.clone(), Some(self.derive(record, file, path))), (spelt, None)]);
                }
            }
            self.amended[position].extend(found);
        }
    }

    /// Whether the record counts zoned files that it does not name, and the landing does not have exactly those.
    pub(super) fn lacks_unnamed(&self, record: usize) -> bool {
        self.records[record].unlisted.as_ref().is_some_and(|it| !it.zones.is_empty()) && !self.matched.contains(&record)
    }

    /// The versions that `path` has had on the way from the base to the head, oldest first.
    pub(super) fn incoming(&self, path: &GitPath) -> Vec<Version> {
        let Landing { head, base, .. } = self.landing;
        let commits = head.as_ref().map(|head| self.git.commits(head, base.as_deref().as_slice())).unwrap_or_default();
        let changes = commits.iter().filter_map(|commit| commit.changes.get(path));
        changes.flat_map(|it| [it.before.clone(), it.after.clone()]).fold(Vec::new(), push_new)
    }

    /// A three-way merge as git makes it; `None` for a conflict.
    fn merge(&self, base: &Version, ours: &Version, theirs: &Version) -> Option<Version> {
        trivially(base, ours, theirs).cloned().or_else(|| {
            let [base, ours, theirs] = [base, ours, theirs].map(|it| it.as_ref().filter(|it| it.mode.is_regular()));
            let (base, ours, theirs) = (base?, ours?, theirs?);
            let blob = trivially(&base.blob, &ours.blob, &theirs.blob).cloned();
            let blob = blob.or_else(|| self.git.merge(&base.blob, &ours.blob, &theirs.blob))?;
            Some(Some(Entry { mode: *trivially(&base.mode, &ours.mode, &theirs.mode)?, blob }))
        })
    }

    /// What merging the record's `change` into `onto` gives, or else the one of `hints` that has the same edit. A recovered
    /// blob is still merged forward, or a version that silently drops the base's own change would pass.
    pub(super) fn apply(
        &self,
        record: &Record,
        onto: &Version,
        change: &FileChange,
        hints: &[Version],
    ) -> Option<Version> {
        if *onto == change.before {
            return Some(change.after.clone());
        }
        self.recover(change, onto, hints);
        let is_same = |to: &&Version| {
            self.is_same_edit(record, change, &FileChange { before: onto.clone(), after: (*to).clone() })
        };
        self.merge(&change.before, onto, &change.after).or_else(|| hints.iter().find(is_same).cloned())
    }

    /// Whether the record's `change` makes `wanted` of `onto`.
    pub(super) fn gives(&self, record: &Record, onto: &Version, change: &FileChange, wanted: &Version) -> bool {
        self.apply(record, onto, change, std::slice::from_ref(wanted)).as_ref() == Some(wanted)
    }

    /// Whether `version` has `change` in it already.
    pub(super) fn contains(&self, version: &Version, change: &FileChange) -> bool {
        self.merge(&change.before, version, &change.after).as_ref() == Some(version)
    }

    /// Whether `later` begins with `change` and ends without it.
    pub(super) fn takes_out(&self, later: &FileChange, change: &FileChange) -> bool {
        self.contains(&later.before, change) && !self.contains(&later.after, change)
    }

    fn steps(&self, path: &GitPath, usable: &[usize]) -> Vec<(usize, FileChange)> {
        usable.iter().filter_map(|record| Some((*record, self.change(*record, path)?))).collect()
    }

    fn search(
        &self,
        wanted: &FileChange,
        steps: &[(usize, FileChange)],
        through: Option<usize>,
        hints: Option<&[Version]>,
    ) -> Option<Vec<usize>> {
        let (merges, hints, budget) = (hints.is_some(), hints.unwrap_or_default(), Cell::new(limits::MERGES_OF_PATH));
        let search = Search { to: &wanted.after, steps, through, merges, hints, budget };
        self.extend(&search, &mut vec![wanted.before.clone()], &mut Vec::new(), &mut HashSet::new())
    }

    /// Most landings are exactly what some records hold, and most of the rest are one record after a clean merge.
    fn simple(&self, wanted: &FileChange, steps: &[(usize, FileChange)], through: Option<usize>) -> Option<Vec<usize>> {
        let last = Some(std::slice::from_ref(&wanted.after));
        self.search(wanted, steps, through, None).or_else(|| {
            alone(steps, through).find_map(|step| self.search(wanted, std::slice::from_ref(step), through, last))
        })
    }

    /// [`Self::chain`], without trying to merge several records.
    pub(super) fn simple_chain(&self, path: &GitPath, wanted: &FileChange, usable: &[usize]) -> Option<Vec<usize>> {
        self.simple(wanted, &self.steps(path, usable), None)
    }

    /// Some of `usable` that, applied one after another, give `wanted`. With `through`, that record is among them.
    pub(super) fn chain(
        &self,
        path: &GitPath,
        wanted: &FileChange,
        usable: &[usize],
        through: Option<usize>,
    ) -> Option<Vec<usize>> {
        let steps = || self.steps(path, usable);
        let as_one_file = |renaming: &usize| {
            let before = self.carried.get(&(*renaming, path.clone())).filter(|_| wanted.before.is_none())?.clone();
            let chain = self.chain_of(path, &FileChange { before, ..wanted.clone() }, steps(), Some(*renaming));
            chain.filter(|chain| through.is_none_or(|it| chain.contains(&it)))
        };
        self.chain_of(path, wanted, steps(), through).or_else(|| usable.iter().find_map(as_one_file))
    }

    fn chain_of(
        &self,
        path: &GitPath,
        wanted: &FileChange,
        mut steps: Vec<(usize, FileChange)>,
        through: Option<usize>,
    ) -> Option<Vec<usize>> {
        let chain = self.simple(wanted, &steps, through).or_else(|| {
            let sum = (steps.len() > 1).then(|| self.summed(wanted, &steps, through)).flatten();
            steps.sort_by_key(|(record, _)| self.records[*record].at);
            let was_lost = self.recover_all(path, &steps, wanted);
            if steps.len() < 2 && !was_lost {
                return None;
            }
            sum.filter(|sum| sum.len() > 1 && self.is_confirmed(wanted, &steps, sum))
                .or_else(|| self.merged(path, wanted, steps.clone(), through))
                .or_else(|| self.stacked(path, wanted, &steps, through))
        });
        chain.or_else(|| {
            alone(&steps, through)
                .find(|(record, whole)| self.completes(*record, path, whole, wanted))
                .map(|it| vec![it.0])
        })
    }

    fn merged(
        &self,
        path: &GitPath,
        wanted: &FileChange,
        steps: Vec<(usize, FileChange)>,
        through: Option<usize>,
    ) -> Option<Vec<usize>> {
        self.in_order(wanted, &steps).filter(|chain| through.is_none_or(|it| chain.contains(&it))).or_else(|| {
            let versions = [vec![wanted.after.clone()], self.incoming(path)].concat();
            self.search(wanted, &self.that_took_part(steps, wanted, &versions), through, Some(&versions))
        })
    }

    /// A branch that takes another's whole history takes its records in the order that they were signed, as a rule.
    fn in_order(&self, wanted: &FileChange, steps: &[(usize, FileChange)]) -> Option<Vec<usize>> {
        let (mut here, mut used) = (wanted.before.clone(), Vec::new());
        for (record, change) in steps {
            if let Some(next) = self.apply(&self.records[*record], &here, change, &[]).filter(|next| *next != here) {
                here = next;
                used.push(*record);
                if here == wanted.after {
                    return Some(used);
                }
            }
        }
        None
    }

    /// The steps whose change is in one of `versions` or in another such step's old side, the oldest first. Trying
    /// every order of all the steps would take exponential time.
    fn that_took_part(
        &self,
        mut steps: Vec<(usize, FileChange)>,
        wanted: &FileChange,
        versions: &[Version],
    ) -> Vec<(usize, FileChange)> {
        let from = &wanted.before;
        let starts: Vec<_> = std::iter::once(from).chain(versions).collect();
        for (_, change) in steps.iter().filter(|(_, change)| change.before.is_some()) {
            starts.iter().for_each(|start| self.recover(change, start, versions));
        }
        let (mut found, mut fresh) = (Vec::new(), versions.to_vec());
        while !fresh.is_empty() {
            // A new file has no old side to merge from, so later edits hide that it is in a version.
            let is_in = |(_, change): &mut (usize, FileChange)| {
                (from.is_none() && change.before.is_none()) || fresh.iter().any(|it| self.contains(it, change))
            };
            let new: Vec<_> = steps.extract_if(.., is_in).collect();
            fresh =
                new.iter().map(|(_, change)| change.before.clone()).filter(|it| it != from).fold(Vec::new(), push_new);
            found.extend(new);
        }
        found.sort_by_key(|(record, _)| self.records[*record].at);
        found
    }

    /// Depth first. `trail` holds the versions so far, and `used` the records that gave them.
    fn extend(
        &self,
        search: &Search,
        trail: &mut Vec<Version>,
        used: &mut Vec<usize>,
        tried: &mut HashSet<(Version, bool)>,
    ) -> Option<Vec<usize>> {
        let here = trail.last()?.clone();
        for (record, change) in search.steps {
            if used.contains(record) || !(search.merges || change.before == here) {
                continue;
            }
            search.budget.set(search.budget.get().checked_sub(1)?);
            let Some(next) =
                self.apply(&self.records[*record], &here, change, search.hints).filter(|next| *next != here)
            else {
                continue;
            };
            used.push(*record);
            let is_through = search.through.is_none_or(|through| used.contains(&through));
            if next == *search.to && is_through {
                return Some(used.clone());
            }
            if !trail.contains(&next) && tried.insert((next.clone(), is_through)) {
                trail.push(next);
                if let Some(chain) = self.extend(search, trail, used, tried) {
                    return Some(chain);
                }
                trail.pop();
            }
            used.pop();
        }
        None
    }

    /// The other sign-offs of the same change to `path`. Two owners may have seen it on different bases, so it is also
    /// the same if each alone gives what lands.
    pub(super) fn alike(&self, record: usize, path: &GitPath) -> Vec<usize> {
        let gives = |record: usize| self.simple_chain(path, &self.sides(path), &[record]).is_some();
        let (own, gives_alone) = (self.change(record, path), gives(record));
        let others = self.holders(path).filter(|it| *it != record && self.records[*it].kind == RecordKind::SignOff);
        others.filter(|other| self.change(*other, path) == own || (gives_alone && gives(*other))).collect()
    }
}

/// The steps that could be a chain by themselves.
fn alone(steps: &[(usize, FileChange)], through: Option<usize>) -> impl Iterator<Item = &(usize, FileChange)> {
    steps.iter().filter(move |(record, _)| through.is_none_or(|it| it == *record))
}

/// The result of a merge in which at most one side changed.
fn trivially<'v, T: PartialEq>(base: &T, ours: &'v T, theirs: &'v T) -> Option<&'v T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

fn push_new(mut versions: Vec<Version>, version: Version) -> Vec<Version> {
    if !versions.contains(&version) {
        versions.push(version);
    }
    versions
}
