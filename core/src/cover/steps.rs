//! The versions that a file has between the commits of a branch. A rebase or a fast-forward lands each of them, so a
//! record names them too.

use std::{
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use super::{
    judge::Judge,
    record::{Record, RecordKind},
    replay::{Replay, Version},
    verdict::{Case, Cover},
};
use crate::{
    access::Maps,
    event::{ChangedFile, Diff, FileChange, GitPath},
    zones::ZoneId,
};

/// How many commits after its zoned changes a rebased branch may still change a file and change it back.
const TRAILING: usize = 8;

impl Judge<'_> {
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
    /// Whether `change` leads to a version between the record's commits, as they are or after a clean rebase. `whole` is
    /// what the landing does to the file.
    pub(super) fn is_step_of(&self, record: &Record, path: &GitPath, change: &FileChange, whole: &FileChange) -> bool {
        // The record may have the file under another name, if it was renamed since.
        let is_named = record.has_step(path) || record.files.contains_key(path);
        let mut files = record
            .steps
            .chunk_by(|one, other| one.path == other.path)
            .filter(|it| !is_named || it[0].git_path() == *path);
        files.any(|steps| {
            let (first, last) =
                (steps[0].change().before, record.files.get(&steps[0].git_path()).map(|it| it.change().after));
            let leads_there = |step: FileChange| {
                let from = |before: &Version| FileChange { before: before.clone(), after: step.after.clone() };
                self.gives(&change.before, &step, &change.after)
                    || self.gives(&whole.before, &from(&first), &change.after)
                    || last.as_ref().is_some_and(|last| self.gives(&whole.after, &from(last), &change.after))
            };
            steps.iter().any(|step| step.change().after == change.after)
                || steps.iter().map(ChangedFile::change).any(leads_there)
        })
    }
}

impl Case<'_> {
    /// The cover of `change`, whose result a later commit of the same landing replaces. `used` cover the landing's sum.
    /// Those that name no tips name no steps either, and cover any.
    pub(super) fn step_cover(&self, path: &GitPath, change: &FileChange, used: &[Rc<Record>]) -> Option<Cover> {
        let replay = Replay::new(self.judge.git, self.landing, &[]);
        let is_used = |record: &Record| used.iter().any(|it| it.event == record.event);
        let names_it = |record: &&Rc<Record>| {
            let is_whole = |file: &ChangedFile| replay.gives(&change.before, &file.change(), &change.after);
            let is_last = || record.stamp().tips.is_none() || record.files.get(path).is_some_and(is_whole);
            replay.is_step_of(record, path, change, &replay.sides(path)) || (is_used(record) && is_last())
        };
        let is_recent = |record: &Rc<Record>| !self.judge.is_spent(record, self.line, self.depth() + TRAILING);
        let naming = self.judge.naming(path, usize::MAX);
        let others =
            naming.iter().filter(|it| it.has_step(path) && !is_used(it) && self.is_after_base(it) && is_recent(it));

        let (need, rules) = (self.need(path, change), self.rules(path));
        let cover = |record: &Rc<Record>| {
            let entitlement = self.entitlement(record, path, &need).ok()?;
            let is_signed_off = |zone: &ZoneId| entitlement.agreed.iter().any(|it| it.zone == *zone && it.content);
            let is_enough = match record.kind {
                RecordKind::SignOff => need.zones.iter().all(is_signed_off),
                RecordKind::Submission | RecordKind::Close => !need.zones.iter().any(|zone| rules.needs_sign_off(zone)),
            };
            let mut cover = Cover { records: vec![record.clone()], ..Cover::default() };
            cover.add(record, entitlement);
            is_enough.then_some(cover)
        };
        used.iter().chain(others).filter(names_it).filter_map(cover).min_by_key(|cover| cover.is_late)
    }
}
