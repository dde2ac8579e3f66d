//! Changes that one landing makes and takes out again, and whether a record has landed by that.

use std::{ops::Range, rc::Rc};

use super::{
    arrival::SPREAD,
    judge::Judge,
    line::Line,
    record::Record,
    replay::Replay,
    repository::{Commit, Landing},
    steps::is_near,
};
use crate::{
    event::{ChangedFile, FileChange, GitPath},
    limits,
};

impl Judge<'_> {
    /// The commit that brought later records which take all of the record's changes to `paths` out again. After a squash,
    /// their other files are its only trace.
    pub(super) fn undone_at(
        &self,
        record: &Rc<Record>,
        paths: &[GitPath],
        line: &Line,
        window: usize,
    ) -> Option<usize> {
        let change = |it: &Record, path: &GitPath| it.files.get(path).map(ChangedFile::change);
        let path = paths.first()?;
        let (later, old) =
            (self.naming_since(path, record.at), record.files.get(path)?.before.as_ref().map(|it| &it.blob));
        let undoes = |other: &&Rc<Record>| {
            other.files.get(path).is_some_and(|it| it.blob.as_ref() == old)
                && paths.iter().all(|it| change(other, it).map(|it| it.after) == change(record, it).map(|it| it.before))
        };
        later.iter().find(undoes)?;
        // The lowest record of a stack is the one whose base is on the line. Only between the others do clocks decide.
        let place = |it: &Record| (!Self::is_based_on(it, line), it.at);
        let mut others = later.to_vec();
        others.retain(|it| {
            it.task.subject != record.task.subject
                && !it.by.is_stranger(self.authority.now())
                && place(it) > place(record)
        });
        let (mut stack, mut next) = (vec![record.clone()], 0);
        while let Some(below) = stack.get(next).map(|it| change(it, path).map(|it| it.after)) {
            stack.extend(others.extract_if(.., |it| below.is_some() && change(it, path).map(|it| it.before) == below));
            next += 1;
        }
        stack.iter().skip(1).filter(undoes).find_map(|other| {
            let (window, nothing) = (self.window_beside(other, line).min(window), Landing::default());
            let replay = Replay::new(self.git, &nothing, &[]);
            let arrival = |(path, file): (&GitPath, &ChangedFile)| {
                let has = |version: &_| replay.contains(version, &file.change());
                line.changes(path, window).find(|(_, step)| has(&step.after) && !has(&step.before)).map(|it| it.0)
            };
            let depth = other.files.iter().filter(|(path, _)| !record.files.contains_key(path)).find_map(arrival);
            let depth = depth.filter(|depth| line.at(*depth).is_some_and(|it| !it.changes.contains_key(path)))?;
            (!line.was_seen(depth, record.stamp())).then_some(depth)
        })
    }

    /// The oldest merge among `depths` whose branch has the record's commits, although the merge need not show them: the
    /// record undoes work of the same branch, or is undone there.
    pub(super) fn merged_at(
        &self,
        record: &Record,
        paths: &[GitPath],
        line: &Line,
        depths: Range<usize>,
    ) -> Option<usize> {
        let merges = depths.clone().rev().filter_map(|depth| Some((depth, line.at(depth).filter(|it| it.is_merge)?)));
        let mut merges = merges.filter(|(depth, _)| !line.was_seen(*depth, record.stamp())).peekable();
        let (newest, nothing) = (depths.start, Landing::default());
        let (start, replay) = (merges.peek()?.1.parent.clone()?, Replay::new(self.git, &nothing, &[]));
        let changes = || paths.iter().filter_map(|path| Some((path, record.files.get(path)?.change())));

        // Reading a merge's commits takes a call of git, so it is done only for a change that a merge could hide.
        let may_be_hidden = |(path, change): (&GitPath, FileChange)| {
            let later = self.naming_since(path, record.at);
            let takes_it_out = |other: &Rc<Record>| {
                other.files.get(path).map(ChangedFile::change).is_some_and(|its| {
                    (its.before == change.after || !Self::is_based_on(other, line)) && replay.takes_out(&its, &change)
                })
            };
            let others = later.iter().filter(|it| {
                it.task.subject != record.task.subject
                    && !record.at.is_ahead_of(it.at)
                    && self.window_beside(it, line) > newest
                    && !it.by.is_stranger(self.authority.now())
            });
            let is_there = || self.git.entry(&start, path).is_some_and(|it| replay.contains(&it, &change));
            others.take(SPREAD).any(takes_it_out) || (!Self::is_based_on(record, line) && is_there())
        };
        if !changes().take(SPREAD).any(may_be_hidden) {
            return None;
        }
        let brings = |(_, merge): &(usize, Rc<Commit>)| {
            let commits = self.git.commits(&merge.id, merge.parent.as_deref().as_slice());
            changes().all(|(path, change)| {
                let steps = || commits.iter().filter(|it| !it.is_merge).filter_map(|it| it.changes.get(path));
                let makes_it = |step: &FileChange| {
                    replay.gives(record, &step.before, &change, &step.after)
                        || (replay.contains(&step.after, &change) && !replay.contains(&step.before, &change))
                };
                // A merge drops a revert if the line has a squash of what it reverts.
                let is_dropped = || {
                    steps().next_back().is_some_and(|last| replay.contains(&last.after, &change))
                        && self.git.entry(&merge.id, path).is_some_and(|it| !replay.contains(&it, &change))
                };
                steps().take(limits::REBASED_COMMITS).any(makes_it) && !is_dropped()
            })
        };
        merges.take(limits::REBASED_COMMITS).find(brings).map(|(depth, _)| depth)
    }

    /// Another task may make the record's change to `path` in one commit, and undo it in a later one. If the commit at
    /// `depth` is the first, this gives the depth of the second. Neither lands the record.
    pub(super) fn temporary_until(
        &self,
        record: &Record,
        path: &GitPath,
        line: &Line,
        depth: usize,
        tasks: usize,
    ) -> Option<usize> {
        let (whole, made) = (record.files.get(path)?, line.at(depth)?.changes.get(path)?.clone());
        let (all, nothing) = (self.naming(path, tasks), Landing::default());
        let own = || [whole].into_iter().chain(record.steps.iter().filter(|it| it.path == whole.path));
        let is_records = |step: &ChangedFile| {
            step.path == whole.path
                && own().any(|it| it.blob == step.blob || (it.edit.is_some() && it.edit == step.edit))
        };
        let is_member = |it: &&Rc<Record>| !it.by.is_stranger(self.authority.now());
        let others = all.iter().filter(|it| it.task.subject != record.task.subject);
        let mut owners = others.clone().filter(|it| it.steps.iter().any(is_records)).filter(is_member).peekable();
        owners.peek()?;

        let replay = Replay::new(self.git, &nothing, &[]);
        let (end, undoing) = line.changes(path, depth).take(SPREAD).find(|(_, it)| replay.takes_out(it, &made))?;
        let names_both = |owner: &Rc<Record>| {
            let is_step = |step: FileChange, it: &FileChange| replay.gives(owner, &it.before, &step, &it.after);
            let mut steps = owner.steps_of(path);
            self.window(owner, line) > depth
                && steps.any(|step| is_step(step, &made))
                && steps.any(|step| is_step(step, &undoing))
                && self.landed(owner, line).is_some_and(|landed| is_near(landed, (depth, end)))
        };
        // If a record has the second commit as its work, the first is a landing like any other.
        let is_revert = |other: &Rc<Record>| {
            self.window_beside(other, line) > end
                && other.files.get(path).is_some_and(|it| replay.takes_out(&it.change(), &made))
        };
        let is_temporary = replay.contains(&undoing.after, &made.reversed())
            && !replay.contains(&undoing.after, &whole.change())
            && owners.any(names_both)
            && !others.filter(is_member).any(is_revert);
        is_temporary.then_some(end)
    }
}
