//! Changes that one landing makes and takes out again, and whether a record has landed by that.

use std::{ops::Range, rc::Rc};

use super::{
    arrival::{SPREAD, span_of},
    judge::Judge,
    line::Line,
    record::Record,
    replay::Replay,
    repository::Landing,
    steps::is_near,
};
use crate::{
    event::{ChangedFile, GitPath},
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
        let mut others = later.to_vec();
        others.retain(|it| {
            it.task.subject != record.task.subject
                && !it.by.is_stranger(self.authority.now())
                && Self::place(it, line) > Self::place(record, line)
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
                let tried = self.runs_of_steps(record, path, line, window).concat();
                let is_tried = |depth: usize| {
                    tried.iter().any(|it| it.0 == depth)
                        || self.temporary_until(other, path, line, depth, usize::MAX).is_some()
                };
                let steps = line.changes(path, window).filter(|(_, step)| has(&step.after) && !has(&step.before));
                steps.map(|it| it.0).find(|depth| !is_tried(*depth))
            };
            let depth = other.files.iter().filter(|(path, _)| !record.files.contains_key(path)).find_map(arrival);
            let depth = depth.filter(|depth| line.at(*depth).is_some_and(|it| !it.changes.contains_key(path)))?;
            (!line.was_seen(depth, record.stamp())).then_some(depth)
        })
    }

    /// The commit that brought a record below this one without the lines that this one takes out. After a squash, that is
    /// a revert's only trace.
    pub(super) fn reverted_at(
        &self,
        record: &Rc<Record>,
        paths: &[GitPath],
        line: &Line,
        window: usize,
    ) -> Option<usize> {
        let (path, nothing) = (paths.first()?, Landing::default());
        let (change, replay) = (record.files.get(path)?.change(), Replay::new(self.git, &nothing, &[]));
        let has_all = |count: usize| paths.iter().all(|path| self.has_change(record, path, line.before(count)));
        if Self::is_based_on(record, line) && !has_all(window) {
            return None;
        }
        let landing = |below: &Rc<Record>| {
            below.files.get(path).filter(|it| replay.takes_out(&change, &it.change()))?;
            let (arrivals, missing) =
                self.first_arrivals(below, &below.guarded_paths(), line, self.window(below, line));
            let (first, last) = span_of(&arrivals).filter(|_| missing.is_empty())?;
            (first < window && has_all(first + 1) && has_all(last) && !line.was_seen(last, record.stamp()))
                .then_some(last)
        };
        let nearest = self.with_the_nearest(record, path);
        nearest
            .iter()
            .skip(1)
            .filter(|it| it.replaced_by.is_empty() || it.closed_at().next().is_some())
            .find_map(landing)
    }

    fn has_change(&self, record: &Record, path: &GitPath, commit: Option<String>) -> bool {
        let (version, nothing) = (commit.and_then(|it| self.git.entry(&it, path)), Landing::default());
        let has = |(version, file): (_, &ChangedFile)| {
            Replay::new(self.git, &nothing, &[]).contains(&version, &file.change())
        };
        version.zip(record.files.get(path)).is_some_and(has)
    }

    /// The oldest merge among `depths` that brought the record without showing it: the record undoes work of the same
    /// branch, or is undone there.
    pub(super) fn merged_at(&self, record: &Rc<Record>, line: &Line, depths: Range<usize>) -> Option<usize> {
        let merges = depths.clone().rev().filter(|depth| line.at(*depth).is_some_and(|it| it.is_merge));
        let mut merges = merges.filter(|depth| !line.was_seen(*depth, record.stamp())).peekable();
        let (oldest, nothing) = (*merges.peek()?, Landing::default());
        let replay = Replay::new(self.git, &nothing, &[]);

        // Reading a merge's commits takes calls of git, so it is done only for a change that a merge could hide.
        let may_be_hidden = |path: &GitPath| {
            let later = self.naming_since(path, record.at);
            let takes_it_out = |other: &Rc<Record>| {
                let [own, its] = [record, other].map(|it| it.files.get(path).map(ChangedFile::change));
                own.zip(its).is_some_and(|(own, its)| {
                    (its.before == own.after || !Self::is_based_on(other, line)) && replay.takes_out(&its, &own)
                })
            };
            let others = later.iter().filter(|it| {
                it.task.subject != record.task.subject
                    && !record.at.is_ahead_of(it.at)
                    && self.window_beside(it, line) > depths.start
                    && !it.by.is_stranger(self.authority.now())
            });
            others.take(SPREAD).any(takes_it_out)
                || (!Self::is_based_on(record, line) && self.has_change(record, path, line.before(oldest + 1)))
        };
        if !record.guarded_paths().iter().take(SPREAD).any(may_be_hidden) {
            return None;
        }
        merges.take(limits::REBASED_COMMITS).find(|depth| self.is_behind(record, line, *depth))
    }

    /// Whether the commit at `depth` merges a branch on whose own commits the record has landed.
    pub(super) fn is_behind(&self, record: &Rc<Record>, line: &Line, depth: usize) -> bool {
        let Some(merge) = line.at(depth).filter(|it| it.is_merge) else { return false };
        let (commits, paths) =
            (self.git.commits(&merge.id, merge.parent.as_deref().as_slice()), record.guarded_paths());
        let ([.., tip, _], Some(parent)) = (&commits[..], &merge.parent) else { return false };
        if !commits.iter().any(|it| !it.is_merge && paths.iter().any(|path| it.changes.contains_key(path))) {
            return false;
        }
        let branch = Line::new(&line.name, Some(&tip.id), self.git).only(line.only.clone());
        // A merge drops a revert if the line has a squash of what it reverts.
        let is_dropped = |path: &GitPath| {
            self.has_change(record, path, Some(tip.id.clone()))
                && !self.has_change(record, path, Some(merge.id.clone()))
        };
        self.landed(record, &branch).zip(branch.after(parent)).is_some_and(|((_, last), own)| last < own)
            && !paths.iter().any(is_dropped)
    }

    /// Another task may try an edit in one commit, and undo it in a later one. If the commit at `depth` is among that
    /// task's commits to `path`, this gives the depth of their last. They do not land the record if they leave its
    /// lines as they were.
    pub(super) fn temporary_until(
        &self,
        record: &Record,
        path: &GitPath,
        line: &Line,
        depth: usize,
        tasks: usize,
    ) -> Option<usize> {
        let whole =
            record.files.get(path).filter(|_| line.at(depth).is_some_and(|it| it.changes.contains_key(path)))?;
        let (all, nothing) = (self.naming(path, tasks), Landing::default());
        let replay = Replay::new(self.git, &nothing, &[]);
        let own = || [whole].into_iter().chain(record.steps.iter().filter(|it| it.path == whole.path));
        let is_records = |step: &ChangedFile| {
            step.path == whole.path
                && own().any(|it| it.blob == step.blob || (it.edit.is_some() && it.edit == step.edit))
        };
        let until = |owner: &Rc<Record>| {
            let runs = self.runs_of_steps(owner, path, line, self.window(owner, line));
            let mut ends = runs.iter().filter_map(|run| run.first().zip(run.last()));
            let ((_, first), (end, last)) = ends.find(|((first, _), (last, _))| {
                let is_landing = |landed: (usize, usize)| match owner.files.contains_key(path) {
                    true => landed.0 >= *first && landed.1 <= *last,
                    false => is_near(landed, (*first, *last)),
                };
                (last..=first).contains(&&depth)
                    && !self.is_above(owner, record, line)
                    && self.landed(owner, line).is_some_and(is_landing)
            })?;
            let has = |version| replay.contains(version, &whole.change());
            let is_undone = || !has(&last.after) && replay.contains(&last.after, &whole.change().reversed());
            (has(&first.before) || is_undone()).then_some(*end)
        };
        // A sign-off, and the task that it files, name the commits of all the tasks on the branch.
        let others = all.iter().filter(|it| it.task.subject != record.task.subject && it.grant.is_some());
        let mut owners =
            others.filter(|it| it.steps.iter().any(is_records) && !it.by.is_stranger(self.authority.now()));
        owners.find_map(until).filter(|end| self.closed_at(record, line).is_none_or(|it| it < *end))
    }
}
