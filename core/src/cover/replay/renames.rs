//! Moves the records' changes along with renamed files, as a merge does.

use super::Replay;
use crate::{
    FileStatus,
    event::{ChangedFile, FileChange, GitPath},
};

/// A record, a path, and the change that it is to have there. `None` takes the path away.
type Amendment = (usize, GitPath, Option<FileChange>);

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
        for (record, path, change) in moves {
            self.amended[record].insert(path, change);
            has_moved = true;
        }
        has_moved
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

    fn renamed_by_record(&self, record: usize, may_carry: impl Fn(&GitPath, &GitPath) -> bool) -> Vec<Amendment> {
        let both = |path| Some((path, self.change(record, path)?, self.landing.changes.get(path)?));
        let changes: Vec<_> = self.paths(record).filter_map(both).collect();
        let is_added =
            |recorded: &FileChange, landed: &FileChange| recorded.before.is_none() && landed.before.is_none();
        let added: Vec<_> =
            changes.iter().filter(|(_, recorded, landed)| is_added(recorded, landed) && recorded != *landed).collect();
        let mut moved = Vec::new();
        for (old, deleted, gone) in
            changes.iter().filter(|(_, recorded, landed)| recorded.after.is_none() && landed.after.is_none())
        {
            let carry = |(new, recorded, landed): &&(&GitPath, FileChange, &FileChange)| {
                let edit = FileChange { before: deleted.before.clone(), after: recorded.after.clone() };
                let as_one_file = FileChange { before: gone.before.clone(), after: landed.after.clone() };
                // As an edit, the new file has an old side from which its blob can be rebuilt.
                self.recover_all(old, &[(record, edit.clone())], &as_one_file);
                let renamed =
                    self.apply(&self.records[record], &gone.before, &edit, std::slice::from_ref(&landed.after))?;
                let edits = self.edits_of(old, new, record);
                let of_base = FileChange { before: deleted.before.clone(), after: gone.before.clone() };
                let has_bases = of_base.before != of_base.after && self.contains(&landed.after, &of_base);
                let has_others = || edits.iter().any(|(_, edit)| self.contains(&landed.after, edit));
                (renamed == landed.after || self.contains(&landed.after, &edit) || has_bases || has_others()).then(
                    || {
                        let own = [(*old, (*gone).clone()), (*new, FileChange { before: None, after: renamed })];
                        let others = edits.into_iter().flat_map(|(other, edit)| {
                            [(other, (*old).clone(), None), (other, (*new).clone(), Some(edit))]
                        });
                        own.into_iter()
                            .map(|(path, change)| (record, path.clone(), Some(change)))
                            .chain(others)
                            .collect::<Vec<_>>()
                    },
                )
            };
            moved.extend(added.iter().filter(|(new, ..)| may_carry(old, new)).find_map(carry).into_iter().flatten());
        }
        moved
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
