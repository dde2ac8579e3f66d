//! The one search for where a record landed on a branch. It goes by content alone, whatever authority the record had.

use std::{
    collections::{BTreeMap, HashSet},
    rc::Rc,
};

use super::{
    judge::{Judge, RENAMES},
    line::Line,
    record::Record,
    replay::Replay,
    repository::Landing,
};
use crate::{
    Time,
    event::{ChangedFile, FileChange, GitPath},
};

/// Over how many earlier commits to one file a rebase may have spread a record's change.
pub(super) const SPREAD: usize = 16;
/// From how many commits to one file a blob that the host has pruned is rebuilt. Each try is a merge.
const PRUNED: usize = 24;

/// For each path whose change has arrived, the depths of the commits that brought it, the oldest first.
type Arrivals = BTreeMap<GitPath, Vec<usize>>;

impl Judge<'_> {
    /// How many of the newest commits of `line` may hold the record: those after its base.
    pub(super) fn window(&self, record: &Record, line: &Line) -> usize {
        let started =
            || line.unseen_by(record.stamp_of(record.grant.unwrap_or(record.event))).filter(|it| *it < usize::MAX);
        record.base.as_deref().and_then(|base| line.after(base)).or_else(started).unwrap_or_else(|| line.length())
    }

    /// The depths of the first and the last commit that brought the record's zoned changes, if all have arrived.
    pub(super) fn landed(&self, record: &Rc<Record>, line: &Line) -> Option<(usize, usize)> {
        self.landed.get((record.event, line.tip.clone()), || {
            let mut paths = record.guarded_paths();
            paths.retain(|path| line.only.is_empty() || line.changes(path, usize::MAX).next().is_some());
            let (arrivals, missing) = self.search(record, &paths, line, self.window(record, line));
            let found = span_of(&arrivals).filter(|_| missing.is_empty());
            found.or_else(|| self.closed_at(record, line).map(|depth| (depth, depth)))
        })
    }

    /// A close says where the work landed, also if it was altered on the way or its blobs are gone.
    pub(super) fn closed_at(&self, record: &Record, line: &Line) -> Option<usize> {
        record.closed_at().filter_map(|(_, head)| line.depth_of(head)).find(|it| *it < self.window(record, line))
    }

    /// Whether the record had landed before the newest `count` commits of `line`.
    pub(super) fn is_spent(&self, record: &Rc<Record>, line: &Line, count: usize) -> bool {
        let is_closed = || self.closed_at(record, line).is_some_and(|depth| depth >= count);
        self.window(record, line) > count
            && (is_closed() || self.landed(record, line).is_some_and(|(_, last)| last >= count))
    }

    /// Whether the record's base is one of the line's own commits.
    pub(super) fn is_based_on(record: &Record, line: &Line) -> bool {
        record.base.as_deref().is_some_and(|base| line.depth_of(base).is_some())
    }

    /// Orders the records of a stack. The lowest has its base on the line, and only between the others do clocks decide.
    pub(super) fn place(record: &Record, line: &Line) -> (bool, Time) {
        (!Self::is_based_on(record, line), record.at)
    }

    /// Which of `paths` the record's change has reached in the newest `window` commits, and which it has not.
    pub(super) fn search(
        &self,
        record: &Rc<Record>,
        paths: &[GitPath],
        line: &Line,
        window: usize,
    ) -> (Arrivals, Vec<GitPath>) {
        let window = window.min(self.window_in_stack(record, line));
        let (arrivals, missing) = self.first_arrivals(record, paths, line, window);
        let span = span_of(&arrivals);
        let earlier = span.map_or(0, |(first, _)| first + 1)..window;
        if !earlier.is_empty() {
            let squashed = self.undone_at(record, paths, line, window).filter(|it| earlier.contains(it));
            let hidden = squashed.max(self.merged_at(record, line, earlier));
            let reverted = || self.reverted_at(record, paths, line, window);
            if let Some(depth) = hidden.or_else(|| span.is_none().then(reverted)?) {
                return (paths.iter().map(|path| (path.clone(), vec![depth])).collect(), Vec::new());
            }
        }
        // Trying an edit and undoing it takes one more commit than the edit does.
        let temporary = |(path, depths): (&GitPath, &Vec<usize>)| {
            line.changes(path, self.window(record, line)).nth(depths.len())?;
            self.temporary_until(record, path, line, *depths.last()?, usize::MAX)
        };
        if let Some(end) = arrivals.iter().take(SPREAD).find_map(temporary) {
            return self.search(record, paths, line, end);
        }
        match span.filter(|span| missing.is_empty() && self.is_others_landing(record, line, *span)) {
            Some((_, last)) if !self.is_behind(record, line, last) => self.search(record, paths, line, last),
            _ => (arrivals, missing),
        }
    }

    pub(super) fn first_arrivals(
        &self,
        record: &Rc<Record>,
        paths: &[GitPath],
        line: &Line,
        window: usize,
    ) -> (Arrivals, Vec<GitPath>) {
        let at_tip = Landing::new(line.tip.as_deref(), None, &[]);
        let alone = Replay::new(self.git, &at_tip, std::slice::from_ref(record));
        let (mut arrivals, mut missing) = (Arrivals::new(), Vec::new());
        for path in paths {
            match self.arrival_by_any_name(&alone, path, line, window) {
                Some((name, depths)) => arrivals.extend([(path.clone(), depths.clone()), (name, depths)]),
                None => missing.push(path.clone()),
            }
        }
        let Some((first, last)) = span_of(&arrivals).filter(|_| !missing.is_empty()) else {
            return (arrivals, missing);
        };

        // The rest may have been there already, or moved with a rename, or been taken out by a record on top.
        let (landing, mut records) = (line.sum((last..=first).rev()), self.with_those_on_top(record, &missing, line));
        // One record may have renamed a file that another edits.
        for path in record.files.keys().filter(|path| landing.changes.get(path).is_some_and(|it| it.after.is_none())) {
            for other in self.naming(path, SPREAD).iter().filter(|it| !it.by.is_stranger(self.authority.now())) {
                if other.task.subject != record.task.subject && records.iter().all(|it| it.event != other.event) {
                    records.push(other.clone());
                }
            }
        }
        let records = self.able_to_land(&records, line, last);
        let mut replay = Replay::new(self.git, &landing, &records);
        let (all, mut has_moved) = ((0..records.len()).collect::<Vec<_>>(), false);
        loop {
            missing.retain(|path| {
                let Some(change) = replay.change(0, path) else { return false };
                let sides = replay.sides(path);
                !replay.contains(&sides.before, &change) && replay.chain(path, &sides, &all, Some(0)).is_none()
            });
            if missing.is_empty()
                || has_moved
                || !replay.follow_renames(|_, _| true, |path| self.other_names(path, line))
            {
                return (arrivals, missing);
            }
            missing.extend(
                replay
                    .paths(0)
                    .filter(|path| !record.files.contains_key(path) && !arrivals.contains_key(path))
                    .cloned(),
            );
            has_moved = true;
        }
    }

    /// The name that the line had for `path` when the change of the replay's one record arrived, and the commits that
    /// brought it.
    fn arrival_by_any_name(
        &self,
        replay: &Replay,
        path: &GitPath,
        line: &Line,
        window: usize,
    ) -> Option<(GitPath, Vec<usize>)> {
        let change = replay.change(0, path).filter(|_| window > 0)?;
        if let Some(depths) = self.arrival(replay, path, &change, line, line.changes(path, window)) {
            // The record's first commits may give its change, or look like a squash of it with a revert of the rest.
            let own = self.runs_of_steps(&replay.records[0], path, line, window).into_iter();
            let mut own = own.map(|run| run.iter().map(|it| it.0).collect::<Vec<_>>());
            let whole = own.find(|run| depths.iter().all(|it| run.contains(it)));
            return Some((path.clone(), whole.unwrap_or(depths)));
        }
        if let Some(depths) = self.scattered_steps(&replay.records[0], path, line, window) {
            return Some((path.clone(), depths));
        }
        if change.before.is_some() {
            let seek = |name: GitPath| {
                let depths = self.arrival(replay, path, &change, line, line.edits(&name, window))?;
                Some((name, depths))
            };
            change.after.as_ref()?;
            return self.names_on(&replay.records[0], path, line).into_iter().find_map(seek);
        }
        // A file that the record renames takes the line's own edits along.
        line.moves(path, window).into_iter().find_map(|moved| {
            let before = replay.change(0, &moved.old).filter(|it| it.after.is_none())?.before;
            let (edit, mut depths) = (FileChange { before, after: change.after.clone() }, vec![moved.depth]);
            if edit.before != edit.after {
                depths.extend(self.arrival(replay, path, &edit, line, line.edits(path, moved.depth + 1))?);
            }
            Some((path.clone(), depths))
        })
    }

    /// The other names that the record's file `path` has had on `line` since its base.
    pub(super) fn names_on(&self, record: &Record, path: &GitPath, line: &Line) -> Vec<GitPath> {
        let (mut names, window) = (vec![path.clone()], self.window(record, line));
        // A base on another branch may have a name that the line never had, and a move may take two commits.
        let is_deleted = line.changes(path, window).any(|(_, change)| change.after.is_none());
        if let Some(base) = record.base.as_deref().filter(|it| is_deleted || line.depth_of(it).is_none()) {
            let ends = [line.at(window.saturating_sub(1)).and_then(|it| it.parent.clone()), line.tip.clone()];
            for end in ends.iter().flatten().filter(|end| self.git.entry(end, path) == Some(None)) {
                let renamed = || self.git.renames(base, end).into_iter().filter(|it| it.0 == *path).map(|it| it.1);
                let is_pruned = self.git.entry(base, path).is_none();
                names.extend(if is_pruned { self.other_names(path, line) } else { renamed().collect() });
            }
        }
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        for next in 0..RENAMES {
            let moves = names.get(next).map(|name| line.moves(name, window)).unwrap_or_default();
            names.extend(moves.into_iter().map(|it| it.new).filter(|name| seen.insert(name.clone())));
        }
        names.split_off(1)
    }

    /// The commits among `history` that brought `change`, which the replay's one record makes to `path`.
    fn arrival(
        &self,
        replay: &Replay,
        path: &GitPath,
        change: &FileChange,
        line: &Line,
        history: impl Iterator<Item = (usize, FileChange)>,
    ) -> Option<Vec<usize>> {
        let (record, mut steps) = (&replay.records[0], Vec::<(usize, FileChange)>::new());
        let on_top = std::cell::LazyCell::new(|| self.with_those_on_top(record, std::slice::from_ref(path), line));
        let nearest = std::cell::LazyCell::new(|| self.with_the_nearest(record, path));
        let built_on = std::cell::LazyCell::new(|| self.built_on(replay, path, change, line));
        for (depth, step) in history {
            if step == *change {
                return Some(vec![depth]);
            }
            steps.push((depth, step.clone()));
            if steps.len() == 1 && replay.is_lost(&change.before) {
                self.recover_old_side(record, change, line);
            }
            // An earlier commit is somebody else's, unless the record names it as a step.
            let is_own = |start: &usize| {
                let (earlier, before) = (&steps[*start].1, steps[*start].1.before.clone());
                *start + 1 == steps.len()
                    || record.stamp().tips.is_none()
                    || replay.is_step_of(record, path, earlier, &FileChange { before, after: step.after.clone() }, true)
            };
            let starts = (steps.len().saturating_sub(SPREAD + 1)..steps.len()).rev().take_while(is_own);
            let since = |start: usize| FileChange { before: steps[start].1.before.clone(), after: step.after.clone() };
            let is_same_edit = starts.clone().any(|start| replay.is_same_edit(record, change, &since(start)));
            if !is_same_edit && replay.is_lost(&change.after) && steps.len() > PRUNED {
                record.edits.get(change).filter(|_| replay.is_lost(&change.before))?;
                continue;
            }
            let gives = |start: &usize| {
                let before = &steps[*start].1.before;
                *before != step.after && replay.gives(record, before, change, &step.after)
            };
            if replay.is_lost(&change.after) && !starts.clone().any(|start| gives(&start)) {
                replay.recover_from_parts(change, &step);
            }
            if is_same_edit || (replay.contains(&step.after, change) && !replay.contains(&step.before, change)) {
                // The earliest of the record's own steps. One that names none begins where its old side is, or as late as it can.
                let giving: Vec<_> = starts.filter(gives).collect();
                let exact = giving.iter().find(|start| steps[**start].1.before == change.before);
                let other = if record.stamp().tips.is_some() { giving.last() } else { giving.first() };
                let start = exact.or(other).map_or(steps.len() - 1, |start| *start);
                return Some(steps[start..].iter().map(|(depth, _)| *depth).collect());
            }
            let beside = std::cell::LazyCell::new(|| self.able_to_land(&nearest, line, depth));
            // A task that is not built on this record may have made the same change as a stack that is.
            let is_rivals = |top: &Record| {
                beside.iter().skip(1).filter(|it| it.task.subject != top.task.subject).any(|rival| {
                    rival.files.get(path).map(ChangedFile::change).is_some_and(|its| {
                        !replay.contains(&its.before, change) && replay.gives(rival, &step.before, &its, &step.after)
                    })
                })
            };
            let brings = |(other, sum): &(Rc<Record>, FileChange)| {
                let is_new = |change: &FileChange| !replay.contains(&step.before, change);
                self.window_beside(other, line) > depth
                    && replay.contains(&step.after, sum)
                    && is_new(sum)
                    && other.files.get(path).is_some_and(|file| is_new(&file.change()))
                    && !is_rivals(other)
            };
            // A record that began to land earlier is no part of this commit. Asking that takes a search, so it comes last.
            let needs_it = |records: &[Rc<Record>], needs_first: &dyn Fn(Replay) -> bool| {
                let (landing, mut rest) = (line.sum([depth]), records.to_vec());
                needs_first(Replay::new(self.git, &landing, records)) && {
                    rest.retain(|it| {
                        it.event == record.event || self.landed(it, line).is_none_or(|(first, _)| first <= depth)
                    });
                    rest.len() == records.len() || needs_first(Replay::new(self.git, &landing, &rest))
                }
            };
            let is_needed =
                |it: Replay| it.needs_first(path, &step) || (step.after.is_none() && it.needs_first_renamed());
            let is_in_stack = || needs_it(&self.able_to_land(&on_top, line, depth), &is_needed);
            let is_in_sum = || needs_it(&beside, &|it| it.sum_needs_first(path, &step));
            if !replay.contains(&step.before, change)
                && ((on_top.len() > 1 && is_in_stack())
                    || built_on.iter().any(brings)
                    || (replay.has_lost_side(change) && is_in_sum()))
            {
                return Some(vec![depth]);
            }
        }
        None
    }

    /// A stacked record begins where an earlier one ends, and the search for that one rebuilds its blobs.
    fn recover_old_side(&self, record: &Record, change: &FileChange, line: &Line) {
        for (path, _) in record.files.iter().filter(|(_, file)| file.change() == *change) {
            let ends_there = |it: &Record| it.files.get(path).is_some_and(|file| file.change().after == change.before);
            for below in self.naming(path, usize::MAX).iter().filter(|it| ends_there(it)) {
                self.landed(below, line);
            }
        }
    }
}

pub(super) fn span_of(arrivals: &Arrivals) -> Option<(usize, usize)> {
    let depths = || arrivals.values().flatten().copied();
    depths().max().zip(depths().min())
}
