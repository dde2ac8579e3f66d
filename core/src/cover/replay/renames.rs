//! Moves the records' changes along with renamed files, as a merge does.

use std::{
    cell::LazyCell,
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
};

use super::{Replay, Version};
use crate::{
    FileStatus,
    event::{ChangedFile, FileChange, GitPath},
};

/// A file that a record renames.
struct Rename {
    record: usize,
    old: GitPath,
    new: GitPath,
    /// What the record does at `new`. It adds the file, or only edits it if it rewrites the lines of one of `edits`.
    change: FileChange,
    /// The other records' edits of `old`, which go to `new`.
    edits: Vec<(usize, FileChange)>,
}

/// Git chooses by chance among deleted files with the same content, and its diff and its merge choose differently. This
/// gives each new file to the one of them whose path ends most like its own.
fn by_name_among_equals(
    pairs: Vec<(GitPath, GitPath)>,
    ends: &BTreeMap<GitPath, FileChange>,
) -> HashMap<GitPath, GitPath> {
    let mut with_content = HashMap::<_, Vec<_>>::new();
    ends.iter().for_each(|(path, change)| with_content.entry(&change.before).or_default().push(path));
    let mut choices = Vec::new();
    for (chosen, new) in &pairs {
        for old in ends.get(chosen).and_then(|it| with_content.get(&it.before)).into_iter().flatten() {
            let [one, other] = [old, new].map(|path| path.0.rsplit(|byte| *byte == b'/'));
            choices.push((Reverse(one.zip(other).take_while(|(a, b)| a == b).count()), *old != chosen, *old, new));
        }
    }
    choices.sort_unstable();
    let (mut found, mut taken) = (HashMap::new(), HashSet::new());
    for (_, _, old, new) in choices {
        if !found.contains_key(old) && taken.insert(new) {
            found.insert(old.clone(), new.clone());
        }
    }
    found
}

impl Replay<'_> {
    /// Follows a file that the base has renamed since a record was made. For a file that a record renames, it takes
    /// along the edits of the base and of other records. `may_carry` says whether edits may move from one path to
    /// another, and `other_names` stands in for a base that the host has pruned. True if anything moved.
    pub(in crate::cover) fn follow_renames(
        &mut self,
        may_carry: impl Fn(&GitPath, &GitPath) -> bool,
        other_names: impl Fn(&GitPath) -> Vec<GitPath>,
    ) -> bool {
        let mut has_moved = false;
        for record in 0..self.records.len() {
            for (path, change) in self.renamed_by_base(record, &other_names) {
                self.amended[record].insert(path, change);
                has_moved = true;
            }
        }
        // A submission and its close both rename the file, and each must find the other records' edits.
        let moves: Vec<_> = (0..self.records.len()).flat_map(|it| self.renamed_by_record(it, &may_carry)).collect();
        for Rename { record, old, new, change, edits } in moves {
            let gone = FileChange { after: None, ..self.sides(&old) };
            if change.before.is_some() {
                self.carried.insert((record, new.clone()), gone.before.clone());
            }
            for (other, edit) in edits {
                self.amended[other].extend([(old.clone(), None), (new.clone(), Some(edit))]);
            }
            self.amended[record].extend([(old, Some(gone)), (new, Some(change))]);
            has_moved = true;
        }
        has_moved
    }

    /// [`Self::needs_first`], for a file of the first record that another record renames.
    pub(in crate::cover) fn needs_first_renamed(mut self) -> bool {
        self.follow_renames(|_, _| true, |_| Vec::new());
        let mut names = self.carried.keys().map(|(_, new)| new);
        names.any(|new| self.needs_first(new, &self.sides(new)))
    }

    fn renamed_by_base(
        &self,
        record: usize,
        other_names: impl Fn(&GitPath) -> Vec<GitPath>,
    ) -> Vec<(GitPath, Option<FileChange>)> {
        let Some((from, to)) = self.records[record].base.as_ref().zip(self.landing.base.as_ref()) else {
            return Vec::new();
        };
        let is_gone = |(path, file): &(&GitPath, &ChangedFile)| {
            file.status != FileStatus::Added && self.sides(path).before.is_none()
        };
        let gone: Vec<_> = self.records[record].files.iter().filter(is_gone).map(|(path, _)| path).collect();
        let name_here = |old: &&GitPath| {
            Some(((*old).clone(), other_names(old).into_iter().find(|name| self.sides(name).before.is_some())?))
        };
        let renames = match gone.first().filter(|_| from != to).map(|path| self.git.entry(from, path)) {
            None => Vec::new(),
            Some(Some(_)) => self.git.renames(from, to),
            Some(None) => gone.iter().filter_map(name_here).collect(),
        };
        let moves = renames.into_iter().filter_map(|(old, new)| {
            let change = self.change(record, &old).filter(|_| self.change(record, &new).is_none())?;
            Some([(old, None), (new, Some(change))])
        });
        moves.flatten().collect()
    }

    fn renamed_by_record(&self, record: usize, may_carry: impl Fn(&GitPath, &GitPath) -> bool) -> Vec<Rename> {
        let both = |path| Some((path, self.change(record, path)?, self.landing.changes.get(path)?));
        let changes: Vec<_> = self.paths(record).filter_map(both).collect();
        let is_altered = |recorded: &FileChange, landed: &FileChange| {
            recorded.before.is_none() && landed.before.is_none() && recorded != landed
        };
        let altered: Vec<_> = changes.iter().filter(|(_, recorded, landed)| is_altered(recorded, landed)).collect();
        let partners = LazyCell::new(|| self.partners(record));
        let may_be = |old: &GitPath, new: &GitPath| {
            may_carry(old, new)
                && partners.get(old).map_or_else(|| partners.values().all(|it| it != new), |it| it == new)
        };
        // Another record may put a new file at the old name.
        let is_added =
            |path: &GitPath| self.holders(path).any(|it| self.change(it, path).is_some_and(|it| it.before.is_none()));
        let deleted = changes
            .iter()
            .filter(|(old, recorded, landed)| recorded.after.is_none() && (landed.after.is_none() || is_added(old)));
        let moved = deleted.filter_map(|(old, deleted, gone)| {
            altered.iter().filter(|(new, ..)| may_be(old, new)).find_map(|(new, recorded, landed)| {
                let edit = FileChange { before: deleted.before.clone(), after: recorded.after.clone() };
                let as_one_file = FileChange { before: gone.before.clone(), after: landed.after.clone() };
                self.rename_of(record, (old, new), edit, &as_one_file)
            })
        });
        moved.collect()
    }

    /// The new name of each file that git takes the record to rename, if there is a choice. An edit merges into any file
    /// that is much like its own, so it may go only to that one.
    fn partners(&self, record: usize) -> HashMap<GitPath, GitPath> {
        let ends = self.paths(record).filter_map(|path| Some((path.clone(), self.change(record, path)?)));
        let ends: BTreeMap<_, _> = ends.filter(|(_, it)| it.before.is_none() || it.after.is_none()).collect();
        if ends.len() <= 2 {
            return HashMap::new();
        }
        // The head may be anyone's work. Its renames serve to rebuild the record's blobs, and count only where that fails.
        let (commits, mut unknown) = (self.landing.base.as_deref().zip(self.landing.head.as_deref()), HashMap::new());
        for (old, new) in commits.map(|(base, head)| self.git.renames(base, head)).unwrap_or_default() {
            let Some((deleted, added)) = ends.get(&old).zip(ends.get(&new)) else { continue };
            let edit = FileChange { before: deleted.before.clone(), after: added.after.clone() };
            let landed = FileChange { before: self.sides(&old).before, after: self.sides(&new).after };
            self.recover_all(&old, &[(record, edit.clone())], &landed);
            unknown.extend(self.has_lost_side(&edit).then_some((old, new)));
        }
        let taken: HashSet<_> = unknown.iter().flat_map(|(old, new)| [old.clone(), new.clone()]).collect();
        let known =
            ends.clone().into_iter().filter(|(path, change)| !taken.contains(path) && !self.has_lost_side(change));
        by_name_among_equals(self.git.renames_among(known.collect()).into_iter().chain(unknown).collect(), &ends)
    }

    /// `None` unless the record moves `old` to `new`. Taken as one file, they have its `edit`, and the change that `landed`.
    fn rename_of(
        &self,
        record: usize,
        (old, new): (&GitPath, &GitPath),
        edit: FileChange,
        landed: &FileChange,
    ) -> Option<Rename> {
        // As an edit, the new file has an old side from which its blob can be rebuilt.
        self.recover_all(old, &[(record, edit.clone())], landed);
        let renamed = self.apply(&self.records[record], &landed.before, &edit, std::slice::from_ref(&landed.after));
        let edits = self.edits_of(old, new, record);
        let of_base = FileChange { before: edit.before.clone(), after: landed.before.clone() };
        let is_moved = |renamed: &Version| {
            *renamed == landed.after
                || self.contains(&landed.after, &edit)
                || (of_base.before != of_base.after && self.contains(&landed.after, &of_base))
                || edits.iter().any(|(_, edit)| self.contains(&landed.after, edit))
        };
        let is_on_top = || {
            let later = self.steps(new, &Vec::from_iter(self.holders(new)));
            let later = later.into_iter().filter(|(_, change)| change.before.is_some());
            let steps = edits.iter().cloned().chain([(record, edit.clone())]).chain(later).collect();
            // Any deleted file and any added one make a chain. Only an edit of `old` in it shows that they are one file.
            let has_an_edit = |chain: Vec<usize>| edits.iter().any(|(other, _)| chain.contains(other));
            !edits.is_empty() && self.chain_of(new, landed, steps, Some(record)).is_some_and(has_an_edit)
        };
        let change = match renamed.filter(is_moved) {
            Some(after) => FileChange { before: None, after },
            None => is_on_top().then_some(edit)?,
        };
        Some(Rename { record, old: old.clone(), new: new.clone(), change, edits })
    }

    /// The other records' edits of `old` that the base lacks.
    fn edits_of(&self, old: &GitPath, new: &GitPath, record: usize) -> Vec<(usize, FileChange)> {
        let others = (0..self.records.len()).filter(|other| *other != record && self.change(*other, new).is_none());
        let edits = others.filter_map(|other| Some((other, self.change(other, old)?)));
        let is_new = |(_, edit): &(usize, FileChange)| {
            edit.before.is_some() && edit.after.is_some() && !self.contains(&self.sides(old).before, edit)
        };
        edits.filter(is_new).collect()
    }
}
