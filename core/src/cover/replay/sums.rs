//! Comparing changes by the digests of their edits. That takes none of a record's blobs, and no version between two
//! records, which a squash leaves nowhere.

use super::Replay;
use crate::{
    cover::{edit::Edit, record::Record},
    event::{FileChange, GitPath},
    limits,
};

impl Replay<'_> {
    /// As the record signed it. Without that, from the blobs.
    fn edit_of(&self, record: &Record, change: &FileChange) -> Option<Edit> {
        let signed = |change: &FileChange| Edit::from_digest(*record.edits.get(change)?);
        let renamed = || {
            let deleted = signed(&FileChange { before: change.before.clone(), after: None })?;
            Some(deleted + signed(&FileChange { before: None, after: change.after.clone() })?)
        };
        signed(change).or_else(renamed).or_else(|| self.git.edit(change))
    }

    /// Whether `other` makes the same edit as the record's `change`, whose old side is gone. While that is here, git's
    /// merge decides, since only that notices if the base has moved the edited lines.
    pub(in crate::cover) fn is_same_edit(&self, record: &Record, change: &FileChange, other: &FileChange) -> bool {
        self.is_lost(&change.before)
            && self.edit_of(record, change).is_some_and(|edit| self.git.edit(other) == Some(edit))
    }

    /// The fewest of the first few `steps` whose edits add up to `wanted`, the oldest first.
    pub(super) fn summed(
        &self,
        wanted: &FileChange,
        steps: &[(usize, FileChange)],
        through: Option<usize>,
    ) -> Option<Vec<usize>> {
        let (first, others): (Vec<_>, Vec<_>) = steps.iter().partition(|step| Some(step.0) == through);
        let with_edit = |(record, change): &(usize, _)| Some((*record, self.edit_of(&self.records[*record], change)?));
        let edits: Vec<_> =
            first.into_iter().chain(others).take(limits::SUMMED_RECORDS).filter_map(with_edit).collect();
        if edits.is_empty() || through.is_some_and(|through| edits[0].0 != through) {
            return None;
        }
        // The bits of a sum's position say which edits it has.
        let (wanted, mut sums) = (self.git.edit(wanted)?, vec![Edit::default()]);
        for (_, edit) in &edits {
            sums.extend(sums.clone().into_iter().map(|sum| sum + *edit));
        }
        let matches = (1..sums.len()).filter(|bits| (through.is_none() || bits & 1 == 1) && sums[*bits] == wanted);
        let bits = matches.min_by_key(|bits| bits.count_ones())?;
        let mut chain: Vec<_> = (0..edits.len()).filter(|bit| bits >> bit & 1 == 1).map(|bit| edits[bit].0).collect();
        chain.sort_by_key(|record| self.records[*record].at);
        Some(chain)
    }

    /// Where git has all the blobs of a `sum`, its merges must give `wanted` too.
    pub(super) fn is_confirmed(&self, wanted: &FileChange, steps: &[(usize, FileChange)], sum: &[usize]) -> bool {
        let steps: Vec<_> = sum.iter().filter_map(|record| steps.iter().find(|it| it.0 == *record)).cloned().collect();
        let last = std::slice::from_ref(&wanted.after);
        self.search(wanted, &steps, None, Some(last)).is_some() || steps.iter().any(|it| self.has_lost_side(&it.1))
    }

    /// Whether the edits of the records add up to `wanted` with the first among them, and not without it.
    pub(in crate::cover) fn sum_needs_first(&self, path: &GitPath, wanted: &FileChange) -> bool {
        let steps = self.steps(path, &(0..self.records.len()).collect::<Vec<_>>());
        self.summed(wanted, &steps, Some(0)).is_some() && self.summed(wanted, &steps[1..], None).is_none()
    }
}
