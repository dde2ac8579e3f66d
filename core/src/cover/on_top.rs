//! The records that were made on top of another. One commit may bring them all, and show none of the lower one's lines.

use std::{collections::HashSet, rc::Rc};

use super::{
    arrival::SPREAD,
    judge::Judge,
    line::Line,
    record::{Record, RecordKind},
    replay::{Replay, Version},
    repository::Landing,
};
use crate::event::{ChangedFile, Entry, FileChange, GitPath};

impl Judge<'_> {
    /// Whether the record's base is a commit of another task's branch.
    fn is_stacked(&self, record: &Record, line: &Line) -> bool {
        !Self::is_based_on(record, line) && !self.protected.iter().any(|line| Self::is_based_on(record, line))
    }

    /// For each of a stacked record's first few files, the nearest record below it whose lines it rewrites or takes out.
    fn rewritten_by(&self, record: &Rc<Record>, line: &Line) -> Vec<Rc<Record>> {
        if !self.is_stacked(record, line) {
            return Vec::new();
        }
        let nothing = Landing::default();
        let below = |path: &GitPath| {
            let (change, nearest) = (record.files.get(path)?.change(), self.with_the_nearest(record, path));
            let of = |it: &Record| it.files.get(path).map(ChangedFile::change);
            // A revert of the record also ends where the record begins. Its base is newer, or else no other record can have
            // given it the lines that it takes out.
            let is_revert = |it: &Record| {
                let is_twin = |twin: &Rc<Record>| {
                    twin.task.subject != it.task.subject && of(twin).is_some_and(|it| it.after == change.after)
                };
                self.window(it, line) < self.window(record, line)
                    || (!Self::is_based_on(it, line)
                        && of(it) == Some(change.reversed())
                        && !nearest.iter().skip(1).any(is_twin))
            };
            let below = nearest.iter().filter(|it| {
                it.kind != RecordKind::SignOff
                    && Self::place(it, line) < Self::place(record, line)
                    && of(it).is_some_and(|it| it.after == change.before)
                    && !is_revert(it)
            });
            let below = below.max_by_key(|it| (Self::place(it, line), it.event))?.clone();
            let its = below.files.get(path)?.change();
            Replay::new(self.git, &nothing, &[]).takes_out(&change, &its).then_some(below)
        };
        record.guarded_paths().iter().take(SPREAD).filter_map(below).collect()
    }

    /// How many of the newest commits of `line` may hold the record, since it cannot land before what it rewrites.
    pub(super) fn window_in_stack(&self, record: &Rc<Record>, line: &Line) -> usize {
        let below = self.rewritten_by(record, line);
        below.iter().filter_map(|it| Some(self.landed(it, line)?.1 + 1)).min().unwrap_or(usize::MAX)
    }

    /// Whether `top` rewrites the work of the record's task, or that of a task that does.
    pub(super) fn is_above(&self, top: &Rc<Record>, record: &Record, line: &Line) -> bool {
        let stack = std::iter::successors(Some(top.clone()), |it| self.rewritten_by(it, line).pop());
        stack.take(SPREAD).any(|it| it.task.subject == record.task.subject)
    }

    /// Whether `other` can have the record's change to `path` only from the record. After a revert, both the reverted work
    /// and work from before it have that change too.
    fn may_be_on_top(&self, other: &Rc<Record>, record: &Rc<Record>, path: &GitPath, line: &Line) -> bool {
        let (nothing, change) = (Landing::default(), record.files.get(path).map(ChangedFile::change));
        let start = line.before(self.window(other, line)).and_then(|commit| self.git.entry(&commit, path));
        let is_older = start
            .zip(change)
            .is_some_and(|(start, change)| Replay::new(self.git, &nothing, &[]).contains(&start, &change));
        // The line does not say what a task in the middle of a stack began with.
        (!is_older || (other.at > record.at && self.is_stacked(other, line) && self.is_stacked(record, line)))
            && !self.is_above(record, other, line)
            && !self.is_spent(other, line, self.window(record, line))
    }

    /// How many of the newest commits of `line` may have brought the record along with another: those that its base
    /// lacks and its start had not seen.
    pub(super) fn window_beside(&self, record: &Record, line: &Line) -> usize {
        let unseen = record.grant.and_then(|grant| line.unseen_by(record.stamp_of(grant)));
        self.window(record, line).min(unseen.unwrap_or(usize::MAX))
    }

    /// The first record, and those of the others that the commit at `depth` may have brought.
    pub(super) fn able_to_land(&self, records: &[Rc<Record>], line: &Line, depth: usize) -> Vec<Rc<Record>> {
        let able =
            records.iter().enumerate().filter(|(position, it)| *position == 0 || self.window_beside(it, line) > depth);
        able.map(|(_, record)| record.clone()).collect()
    }

    /// The record, and the members' records of other tasks that name `path` and were signed at about the same time.
    pub(super) fn with_the_nearest(&self, record: &Rc<Record>, path: &GitPath) -> Vec<Rc<Record>> {
        let all = self.naming(path, usize::MAX);
        let near = all.iter().skip(all.partition_point(|it| it.at < record.at).saturating_sub(SPREAD)).take(2 * SPREAD);
        let mut others: Vec<_> = near
            .filter(|it| it.task.subject != record.task.subject && !it.by.is_stranger(self.authority.now()))
            .collect();
        others.sort_by_key(|it| it.at.seconds().abs_diff(record.at.seconds()));
        [record].into_iter().chain(others).cloned().collect()
    }

    /// The record first. If members' records go on from its task's content at `paths`, those follow, with the others that
    /// were signed meanwhile: one squash may have brought them all, and hidden the record's own lines.
    pub(super) fn with_those_on_top(&self, record: &Rc<Record>, paths: &[GitPath], line: &Line) -> Vec<Rc<Record>> {
        let mut found = vec![record.clone()];
        for path in paths {
            let all = self.naming(path, usize::MAX);
            let is_own = |it: &&Rc<Record>| it.task.subject == record.task.subject;
            let ends: Vec<_> = all
                .iter()
                .filter(is_own)
                .filter_map(|it| Some((it.files.get(path)?.change().after, &it.head)))
                .collect();
            let others = all.iter().filter(|it| !is_own(it) && !it.by.is_stranger(self.authority.now()));
            let is_on_top = |it: &&Rc<Record>| {
                let before = it.files.get(path).map(|file| &file.before);
                ends.iter().any(|(after, head)| {
                    (Some(after) == before && (after.is_some() || !Self::is_based_on(it, line)))
                        || (head.is_some() && **head == it.base)
                }) && self.may_be_on_top(it, record, path, line)
            };
            // If its old side is gone, only the sum with the records below it can be merged.
            let (mut bottom, is_lost) =
                (Some(record), |it: &&Entry| it.mode.is_regular() && !self.git.has_blob(&it.blob));
            while let Some(lost) = bottom.and_then(|it| it.files.get(path)?.before.as_ref()).filter(is_lost) {
                let ends_there =
                    |it: &Record| it.files.get(path).is_some_and(|it| it.blob.as_ref() == Some(&lost.blob));
                bottom = others.clone().find(|it| ends_there(it) && found.iter().all(|known| known.event != it.event));
                found.extend(bottom.cloned());
            }
            let Some(first) = others.clone().find(is_on_top) else { continue };
            let position = others.clone().position(|it| it.event == first.event).unwrap_or_default();
            let near = others.clone().skip(position.saturating_sub(SPREAD / 4)).take(SPREAD);
            for other in others.filter(is_on_top).take(SPREAD).chain(near) {
                if found.iter().all(|known| known.event != other.event) {
                    found.push(other.clone());
                }
            }
        }
        found
    }

    /// The next few records of other tasks that had `change` on their branch, rebased or not, and then edited its lines.
    /// Each comes with the sum of both, which is all that a merge of that branch shows of the replay's one record.
    pub(super) fn built_on(
        &self,
        replay: &Replay,
        path: &GitPath,
        change: &FileChange,
        line: &Line,
    ) -> Vec<(Rc<Record>, FileChange)> {
        let (record, all) = (&replay.records[0], self.naming(path, usize::MAX));
        let near = all.iter().skip(all.partition_point(|it| it.at < record.at).saturating_sub(SPREAD / 4));
        let others =
            near.filter(|it| it.task.subject != record.task.subject && !it.by.is_stranger(self.authority.now()));
        let landed: HashSet<_> =
            line.changes(path, self.window(record, line)).flat_map(|(_, it)| [it.before, it.after]).collect();
        let sum = |other: &Rc<Record>| {
            let whole = other.files.get(path)?.change();
            let has_it = |version: &Version| {
                replay
                    .recover_from_parts(change, &FileChange { before: change.before.clone(), after: version.clone() });
                replay.contains(version, change)
            };
            // It had the change from its start, or one of its commits made it and a later one did more than undo it.
            let start = FileChange { before: change.before.clone(), after: whole.before.clone() };
            let is_tried = |_: &FileChange| replay.contains(&whole.after, &change.reversed());
            let steps = [start]
                .into_iter()
                .chain(other.steps_of(path).take_while(|it| !is_tried(it)))
                .filter(|it| !landed.contains(&it.after));
            let mut steps = steps.take(SPREAD).peekable();
            let is_built_on = steps.peek().is_some()
                && self.may_be_on_top(other, record, path, line)
                && steps.any(|it| has_it(&it.after) && !replay.contains(&it.before, change));
            (is_built_on && !replay.contains(&whole.after, change))
                .then(|| (other.clone(), FileChange { before: change.before.clone(), after: whole.after }))
        };
        others.take(SPREAD).filter_map(sum).collect()
    }
}
