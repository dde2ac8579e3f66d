//! Rebuilding a record's blobs. A rebase and a forced push leave only their ids, once the host has pruned the old
//! commits. An id shows whether a rebuilt blob is the recorded one, so nothing here can cover what was not signed.

use std::{cell::LazyCell, collections::HashMap};

use super::{Replay, Version};
use crate::event::{Entry, FileChange, GitPath};

fn regular(version: &Version) -> Option<&Entry> {
    version.as_ref().filter(|it| it.mode.is_regular())
}

impl Replay<'_> {
    pub(in crate::cover) fn is_lost(&self, version: &Version) -> bool {
        regular(version).is_some_and(|it| !self.git.has_blob(&it.blob))
    }

    pub(in crate::cover) fn has_lost_side(&self, change: &FileChange) -> bool {
        self.is_lost(&change.before) || self.is_lost(&change.after)
    }

    /// Undoes a rebase: the change from `from` to one of `hints`, merged into the record's old side.
    pub(super) fn recover(&self, change: &FileChange, from: &Version, hints: &[Version]) {
        for to in hints.iter().filter(|to| *to != from) {
            if !self.is_lost(&change.after) {
                return;
            }
            self.merge(from, &change.before, to);
        }
    }

    /// Where a squash has brought several records to one file, the lost blob has some of its hunks.
    pub(in crate::cover) fn recover_from_parts(&self, change: &FileChange, landed: &FileChange) {
        if !self.is_lost(&change.after) {
            return;
        }
        let merged = |_| self.merge(&landed.before, &change.before, &landed.after).flatten();
        let whole = landed.before.as_ref().map_or_else(|| landed.after.clone(), merged);
        if let [Some(from), Some(to), Some(wanted)] = [&change.before, &whole, &change.after].map(regular) {
            self.git.seek_part(&from.blob, &to.blob, &wanted.blob);
        }
    }

    /// Seeks the blobs of `steps`, oldest first. A lost old side is the new side of the record that it was stacked on,
    /// which may have been replaced since. True if any was lost.
    pub(super) fn recover_all(&self, path: &GitPath, steps: &[(usize, FileChange)], landed: &FileChange) -> bool {
        let ending_at = LazyCell::new(|| {
            let mut changes = HashMap::<_, Vec<_>>::new();
            let all = self.holders(path).filter_map(|record| self.change(record, path));
            all.for_each(|change| changes.entry(change.after.clone()).or_default().push(change));
            changes
        });
        let mut was_lost = false;
        for (_, change) in steps.iter().filter(|(_, it)| self.has_lost_side(it)) {
            let mut stack = vec![change.clone()];
            while let Some(lost) = stack.last().map(|it| it.before.clone()).filter(|it| self.is_lost(it)) {
                let Some(below) = ending_at.get(&lost).into_iter().flatten().find(|it| !stack.contains(it)) else {
                    break;
                };
                stack.push(below.clone());
            }
            stack.iter().rev().for_each(|change| self.recover_from_parts(change, landed));
            was_lost = true;
        }
        was_lost
    }
}
