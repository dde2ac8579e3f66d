//! The versions that a file has between the commits of a branch. A rebase or a fast-forward lands each of them, so a
//! record names them too.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use super::{
    case::Case,
    judge::Judge,
    line::Line,
    record::{Record, RecordKind},
    replay::{Replay, Version},
    repository::Landing,
    verdict::Cover,
};
use crate::{
    access::Maps,
    event::{ChangedFile, Diff, FileChange, GitPath},
    limits,
    zones::ZoneId,
};

/// How many commits before or after its zoned changes a rebased branch may still change a file and change it back.
const TRAILING: usize = 8;

/// Whether the commits of `span` may be of the branch whose record `landed` there. Each has its first and its last depth.
pub(super) fn is_near(landed: (usize, usize), span: (usize, usize)) -> bool {
    landed.1 <= span.0 + TRAILING && landed.0 + TRAILING >= span.1
}

impl Judge<'_> {
    /// The depths of the commits that change `path` as the record's own do, with other work between them.
    pub(super) fn scattered_steps(
        &self,
        record: &Record,
        path: &GitPath,
        line: &Line,
        window: usize,
    ) -> Option<Vec<usize>> {
        let (steps, nothing) = (Some(record.own_steps(path)).filter(|it| it.len() > 1)?, Landing::default());
        let (replay, mut commits) =
            (Replay::new(self.git, &nothing, &[]), line.changes(path, window).take(limits::REBASED_COMMITS));
        let next = |step| Some(commits.find(|(_, it)| replay.gives(record, &it.before, step, &it.after))?.0);
        steps.iter().map(next).collect()
    }

    /// Where the newest `window` commits of `line` change `path` as the record's own commits do, one by one, if those are
    /// several. Each run has the depth and the change of each commit.
    pub(super) fn runs_of_steps(
        &self,
        record: &Record,
        path: &GitPath,
        line: &Line,
        window: usize,
    ) -> Vec<Vec<(usize, FileChange)>> {
        let (steps, nothing) = (record.own_steps(path), Landing::default());
        if steps.len() < 2 {
            return Vec::new();
        }
        let replay = Replay::new(self.git, &nothing, &[]);
        let commits: Vec<_> = line.changes(path, window).take(limits::REBASED_COMMITS).collect();
        let is_own = |run: &&[(usize, FileChange)]| {
            run.iter().zip(&steps).all(|((_, it), step)| replay.gives(record, &it.before, step, &it.after))
        };
        commits.windows(steps.len()).filter(is_own).map(<[_]>::to_vec).collect()
    }

    /// What each commit of `diff` does to a zoned file or a guard file, unless one commit makes the whole change.
    pub fn steps(&self, diff: &Diff, maps: &Maps) -> Vec<ChangedFile> {
        let commits = self.git.commits(diff.head.as_deref().unwrap_or("HEAD"), diff.base.as_deref().as_slice());
        let mut steps = BTreeMap::<&GitPath, Vec<&FileChange>>::new();
        for commit in commits.iter() {
            for (path, change) in &commit.changes {
                // A merge brings other people's work, which matters only where the branch has some of its own.
                let is_own = !commit.is_merge || steps.contains_key(path);
                if is_own && !self.need(maps, self.authority.now(), path, change).is_empty() {
                    steps.entry(path).or_default().push(change);
                }
            }
        }
        let whole: HashMap<_, _> = diff.files.iter().map(|file| (file.git_path(), file.change())).collect();
        steps.retain(|path, steps| !matches!(steps[..], [only] if whole.get(path) == Some(only)));
        steps.into_iter().flat_map(|(path, all)| all.into_iter().map(|it| ChangedFile::new(path, it.clone()))).collect()
    }
}

impl Replay<'_> {
    /// Whether a record of `chain` had the change of the `record` to `path` among its own commits, and was signed with what
    /// became of it.
    pub(super) fn went_through(&self, chain: &[usize], record: usize, path: &GitPath) -> bool {
        let Some(change) = self.change(record, path) else { return false };
        let makes_it = |step: FileChange| {
            step.after == change.after || self.gives(&self.records[record], &step.before, &change, &step.after)
        };
        chain.iter().any(|other| self.records[*other].own_steps(path).into_iter().any(makes_it))
    }

    /// Whether the old side of `wanted` has the first few of the record's commits, and the rest give its new side. That
    /// counts only if the `whole` change conflicts there, as it does when the later commits edit the same lines.
    pub(super) fn completes(&self, record: usize, path: &GitPath, whole: &FileChange, wanted: &FileChange) -> bool {
        let record = &self.records[record];
        let mut steps = record.steps_of(path).peekable();
        let Some(start) = steps.peek().map(|first| first.before.clone()) else { return false };
        let gives_rest = steps.filter(|step| step.after != whole.after && step.after != start).any(|step| {
            self.contains(&wanted.before, &FileChange { before: start.clone(), after: step.after.clone() })
                && self.gives(
                    record,
                    &wanted.before,
                    &FileChange { before: step.after, after: whole.after.clone() },
                    &wanted.after,
                )
        });
        gives_rest && self.apply(record, &wanted.before, whole, &[]).is_none()
    }

    /// Whether `change` leads to a version between the record's commits, as they are or after a clean rebase. `whole` is
    /// what the landing does to the file. Unless the record `lands_here`, going back to one of its versions is no step.
    pub(super) fn is_step_of(
        &self,
        record: &Record,
        path: &GitPath,
        change: &FileChange,
        whole: &FileChange,
        lands_here: bool,
    ) -> bool {
        let steps: Vec<_> = record.steps_of(path).collect();
        let Some(first) = steps.first().map(|it| &it.before) else { return false };
        let last = record.files.get(path).map(|it| it.change().after);
        let leads_there = |step: &FileChange| {
            let from = |before: &Version| FileChange { before: before.clone(), after: step.after.clone() };
            self.gives(record, &change.before, step, &change.after)
                || self.gives(record, &whole.before, &from(first), &change.after)
                || last.as_ref().is_some_and(|last| {
                    (lands_here || !self.contains(last, &from(first)))
                        && self.gives(record, &whole.after, &from(last), &change.after)
                })
        };
        let is_exact = |step: &FileChange| step.after == change.after && (lands_here || step.before == change.before);
        steps.iter().any(is_exact) || steps.iter().any(leads_there)
    }
}

impl Case<'_> {
    /// The cover of `change`, whose result a later commit of the same landing replaces. `used` cover the landing's sum.
    /// Those that name no tips name no steps either, and cover any.
    pub(super) fn step_cover(&self, path: &GitPath, change: &FileChange, used: &[Rc<Record>]) -> Option<Cover> {
        let replay = Replay::new(self.judge.git, self.landing, &[]);
        let whole = replay.sides(path);
        let is_used = |record: &Record| used.iter().any(|it| it.event == record.event);
        let names_it = |record: &&Rc<Record>| {
            let is_whole = |file: &ChangedFile| replay.gives(record, &change.before, &file.change(), &change.after);
            let is_last = || record.stamp().tips.is_none() || record.files.get(path).is_some_and(is_whole);
            let is_step = |name: &GitPath| replay.is_step_of(record, name, change, &whole, is_used(record));
            // The line may have renamed the file since.
            let is_renamed =
                |name: GitPath| is_step(&name) && self.judge.names_on(record, &name, self.line).contains(path);
            let mut names = record.steps.chunk_by(|one, other| one.path == other.path).map(|it| it[0].git_path());
            is_step(path)
                || (!record.has_step(path) && !record.files.contains_key(path) && names.any(is_renamed))
                || (is_used(record) && is_last())
        };
        // A record that covers nothing of the sum must land whole, just after this or before it. If before, the file must
        // still have its change, or a reverted change could come back for a while.
        let is_kept = |record: &Record, last: usize| {
            let left = || self.judge.git.entry(&self.line.at(last)?.id, path);
            last < self.depth()
                || left().as_ref() == Some(&whole.before)
                || record.files.get(path).is_some_and(|file| replay.contains(&whole.before, &file.change()))
        };
        let is_beside = |record: &Rc<Record>| match self.judge.landed(record, self.line) {
            Some(landed) => self.span.is_some_and(|span| is_near(landed, span)) && is_kept(record, landed.1),
            None => record.files.values().all(|file| file.zones.is_empty()),
        };
        // Such a record is not spent by a step, so each of its steps counts as often as it names it.
        let naming = self.judge.naming(path, self.tasks);
        let is_left = |record: &Record| {
            let is_same = |it: &FileChange| replay.gives(record, &it.before, change, &it.after);
            let is_others = |depth: usize| {
                let others = naming.iter().filter(|it| it.task.subject != record.task.subject);
                let mut others =
                    others.filter(|it| it.files.contains_key(path) && self.judge.window(it, self.line) > depth);
                others.any(|it| {
                    self.judge.landed(it, self.line).is_some_and(|(first, last)| (last..=first).contains(&depth))
                })
            };
            let earlier = self.line.changes(path, self.judge.window(record, self.line));
            let landed = earlier.filter(|(depth, it)| *depth >= self.depth() && is_same(it) && !is_others(*depth));
            landed.count() < record.own_steps(path).into_iter().filter(is_same).count().max(1)
        };
        let others = naming
            .iter()
            .filter(|it| it.has_step(path) && !is_used(it) && self.is_after_base(it) && is_beside(it))
            .filter(|it| is_left(it));

        let (need, rules) = (self.need(path, change), self.rules(path));
        let entitled = |record: &Rc<Record>| Some((record.clone(), self.entitlement(record, path, &need).ok()?));
        let mut found: Vec<_> = used.iter().chain(others).filter(names_it).filter_map(entitled).collect();
        found.sort_by_key(|(_, entitlement)| entitlement.is_late);
        let mut sign_offs = Cover::default();
        for (record, entitlement) in found {
            let alters_base = record.files.get(path).map_or(need.is_in_base, ChangedFile::is_in_base);
            if record.kind == RecordKind::SignOff {
                sign_offs.records.push(record.clone());
                sign_offs.add(&record, entitlement);
                let given = |zone: &ZoneId| {
                    sign_offs
                        .agreed
                        .iter()
                        .filter(|it| it.zone == *zone)
                        .map(|it| &it.by)
                        .collect::<BTreeSet<_>>()
                        .len()
                };
                if need.zones.iter().all(|zone| given(zone) >= self.maps.quorum(zone).approvals) {
                    return Some(sign_offs);
                }
            } else if !need.zones.iter().any(|zone| rules.needs_sign_off(zone, alters_base)) {
                let mut cover = Cover { records: vec![record.clone()], ..Cover::default() };
                cover.add(&record, entitlement);
                return Some(cover);
            }
        }
        None
    }
}
