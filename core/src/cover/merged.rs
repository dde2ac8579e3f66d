//! Which commits a task's close names, once its work is merged.

use std::{collections::BTreeSet, rc::Rc};

use super::{
    arrival::span_of,
    judge::Judge,
    line::{Line, Stamp},
    record::{Record, RecordKind},
    replay::Replay,
    repository::Landing,
};
use crate::{
    Source, State,
    event::{ChangedFile, Diff, FileChange, GitPath},
    task::Task,
};

/// Among how many of a file's latest tasks the same change is sought.
const TWINS: usize = 16;

/// Where a task's work is on a branch.
pub struct TaskLanding {
    /// What its commits changed.
    pub diff: Diff,
    /// False if only a part has arrived, or only what an earlier submission had.
    pub is_whole: bool,
}

fn first_start(record: &Record) -> Stamp<'_> {
    record.stamp_of(record.task.grants.first().map_or(record.event, |grant| grant.id))
}

impl Judge<'_> {
    /// Where the task's latest submission is on a protected branch, or else a sign-off of its work: all of it before a
    /// part, and the branch that it was made for before another. `None` if no part has arrived.
    pub fn landing_of(&self, task: &Task) -> Option<TaskLanding> {
        let (latest, records) = (task.all_submissions().last()?.event, Record::all_of(&Rc::new(task.clone())));
        let is_current =
            |it: &&Rc<Record>| it.event == latest || (it.kind == RecordKind::SignOff && it.follows(latest));
        let mut found = Vec::new();
        for record in records.iter().filter(is_current) {
            for line in self.protected {
                // What another branch had at the start is what the task ports, and not its work.
                let is_other = !self.is_made_for(record, line);
                let unseen = line.unseen_by(first_start(record)).filter(|_| is_other).unwrap_or(usize::MAX);
                let landing = self.commits_of(record, &records, line, self.window(record, line).min(unseen));
                // Two branches may have had the same tip, and then only the second landing shows that both tasks are done.
                let is_awaited = |it: &Line| self.is_made_for(record, it) && self.landed(record, it).is_none();
                let may_be_others =
                    || is_other || self.protected.iter().any(|it| it.name != line.name && is_awaited(it));
                let landing = landing.filter(|it| !(may_be_others() && self.is_another_tasks(record, line, &it.diff)));
                found.extend(landing.map(|landing| (landing, is_other)));
            }
        }
        found.into_iter().min_by_key(|(landing, is_other)| (!landing.is_whole, *is_other)).map(|(landing, _)| landing)
    }

    /// Whether the record's base is on `line`, and was no nearer to another protected branch's tip at the start. A
    /// sign-off may name any old commit.
    fn is_made_for(&self, record: &Record, line: &Line) -> bool {
        let behind = |line: &Line| {
            let depth = line.depth_of(record.base.as_deref()?)?;
            Some(depth.saturating_sub(line.unseen_by(first_start(record)).unwrap_or(0)))
        };
        let is_signed_off = record.task.requests.iter().any(|it| it.signed_off().is_some());
        behind(line).is_some_and(|here| is_signed_off || self.protected.iter().filter_map(behind).all(|it| it >= here))
    }

    /// Whether another task, which was made for `line`, gives all that `landed` does to the record's files. That does not
    /// count if the record is hidden behind the same merge, or among the commits that the other task went on from.
    fn is_another_tasks(&self, record: &Rc<Record>, line: &Line, landed: &Diff) -> bool {
        let mut landing = Landing::new(landed.base.as_deref(), landed.head.as_deref(), &landed.files);
        landing.changes.retain(|path, _| record.files.contains_key(path));
        let (Some(path), Some(depth)) =
            (landing.changes.keys().next(), landed.head.as_deref().and_then(|it| line.depth_of(it)))
        else {
            return false;
        };
        let is_hidden = match Self::is_based_on(record, line) {
            true => self.merged_at(record, line, depth..depth + 1).is_some(),
            false => self.is_behind(record, line, depth),
        };
        if is_hidden {
            return false;
        }
        self.naming(path, TWINS).iter().filter(|it| it.task.subject != record.task.subject).any(|other| {
            let both = [other.clone(), record.clone()];
            let replay = Replay::new(self.git, &landing, &both);
            let goes_on_from_it = |(path, landed): (&GitPath, &FileChange)| {
                replay.change(1, path).is_some_and(|it| !replay.contains(&landed.after, &it))
                    && replay.went_through(&[0], 1, path)
            };
            other.task.state != State::Canceled
                && self.is_made_for(other, line)
                && self.landed(other, line).is_some_and(|(_, last)| last == depth)
                && landing.changes.iter().all(|(path, change)| replay.simple_chain(path, change, &[0]).is_some())
                && !landing.changes.iter().any(goes_on_from_it)
        })
    }

    fn commits_of(
        &self,
        record: &Rc<Record>,
        of_task: &[Rc<Record>],
        line: &Line,
        window: usize,
    ) -> Option<TaskLanding> {
        let (arrivals, missing) = self.search(record, &record.files.keys().cloned().collect::<Vec<_>>(), line, window);
        let (first, _) = span_of(&arrivals)?;
        let mut depths: BTreeSet<_> = arrivals.values().flatten().copied().collect();
        // A file may land altered, after a conflict or a review: best in a commit that brought the others.
        let (mut is_altered_elsewhere, mut is_whole) = (false, true);
        for path in &missing {
            let changed: Vec<_> = line.changes(path, window).map(|(depth, _)| depth).collect();
            if !changed.iter().any(|depth| depths.contains(depth)) {
                let nearest = changed.iter().min_by_key(|depth| depth.abs_diff(first));
                (is_altered_elsewhere, is_whole) = (true, is_whole && nearest.is_some());
                depths.extend(nearest);
            }
        }
        let earlier = of_task.iter().filter(|it| it.kind == RecordKind::Submission && it.event != record.event);
        let is_new = |path: &GitPath| {
            let blob = |it: &Record| it.files.get(path).map(|file| file.blob.clone());
            record.kind == RecordKind::SignOff || earlier.clone().all(|it| blob(it) != blob(record))
        };
        let is_this_round = arrivals.keys().any(is_new) || !missing.iter().any(is_new);
        let is_guarded_elsewhere =
            is_altered_elsewhere && missing.iter().any(|it| record.files.get(it).is_none_or(|it| !it.zones.is_empty()));

        let Landing { base, head, changes } = line.sum(depths.into_iter().rev());
        let changes = changes.into_iter().filter(|(path, _)| record.files.contains_key(path) || !record.has_step(path));
        let files = changes.map(|(path, change)| ChangedFile::new(&path, change)).collect();
        let diff = Diff::new(Source::History, base, head, files);
        Some(TaskLanding { diff, is_whole: is_whole && is_this_round && !is_guarded_elsewhere })
    }
}
