//! One landing before the judge: which of its files need a record, and which records may count for it.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    rc::Rc,
};

use super::{
    judge::{Judge, LIKELY},
    line::{Line, Point},
    record::{Record, RecordKind},
    replay::Replay,
    repository::Landing,
    rules::{Entitlement, Need, Rules},
    trial::{Incomplete, Trial},
    verdict::{Uncovered, Verdicts, shortfall},
};
use crate::{
    EventId, Failure,
    access::Maps,
    authority::Roster,
    event::{FileChange, GitPath},
    paths,
};

/// One landing on one line, with the members and the zones of that point.
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub judge: &'a Judge<'a>,
    pub line: &'a Line<'a>,
    pub landing: &'a Landing,
    /// The depths of its first and its last commit. `None` if it has yet to land.
    pub span: Option<(usize, usize)>,
    pub maps: &'a Maps<'a>,
    pub roster: &'a Roster,
    /// The records that count as spent without a search, such as those that covered earlier landings of the same walk.
    pub is_used: &'a dyn Fn(&Rc<Record>) -> bool,
    /// How many of each path's latest tasks may cover it.
    pub tasks: usize,
}

impl<'a> Case<'a> {
    pub(super) fn need(&self, path: &GitPath, change: &FileChange) -> Need {
        self.judge.need(self.maps, self.roster, path, change)
    }

    /// Whether the line knows only some paths. Each then needs a record, and a record's other files are unknown.
    pub(super) fn is_excerpt(&self) -> bool {
        !self.line.only.is_empty()
    }

    fn is_asked_about(&self, path: &GitPath) -> bool {
        self.is_excerpt() && !paths::is_within(&path.text(), ".zones")
    }

    /// Whether the change needs a record.
    pub(super) fn is_judged(&self, path: &GitPath, change: &FileChange) -> bool {
        self.is_asked_about(path) || !self.need(path, change).is_empty()
    }

    /// How many of the line's commits are this landing or later.
    pub(super) fn depth(&self) -> usize {
        self.span.map_or(0, |(first, _)| first + 1)
    }

    /// As of the commits that changed `path`.
    pub(super) fn rules(&self, path: &GitPath) -> Rules<'a> {
        let span = self.span.map(|(first, last)| {
            let is_changed =
                |depth: &usize| self.line.at(*depth).is_some_and(|commit| commit.changes.contains_key(path));
            ((last..=first).rfind(is_changed).unwrap_or(first), (last..=first).find(is_changed).unwrap_or(last))
        });
        self.judge.rules(self.maps, self.roster, Point { line: self.line, span, is_elsewhere: false })
    }

    /// What is covered on one protected branch may go on to another, whatever was taken away since.
    pub(super) fn entitlement(&self, record: &Rc<Record>, path: &GitPath, need: &Need) -> Result<Entitlement, Failure> {
        let here = self.rules(path);
        here.entitlement(record, path, need).or_else(|refusal| {
            let others =
                self.judge.protected.iter().filter(|line| line.name != self.line.name && line.tip != self.line.tip);
            let there = |line: &Line| {
                let (first, last) = self.judge.landed(record, line)?;
                let point = Point { line, span: Some((first, last)), is_elsewhere: true };
                let (roster, map) = (self.judge.roster(point), self.judge.map_in(line.at(first)?.parent.as_deref()));
                let maps = self.judge.maps(&roster, &map);
                let found = self.judge.rules(&maps, &roster, point).entitlement(record, path, need).ok()?;
                // A zone that did not exist there was not agreed to there.
                need.zones.iter().all(|zone| !maps.named(zone).is_empty()).then_some(found)
            };
            // Deleting a branch must not uncover what has gone on from it. A check does not take a signer's word for a tip.
            let deleted =
                || self.span.and_then(|_| self.judge.deleted_branches(record, self.line).iter().find_map(there));
            let found = others.into_iter().find_map(there).or_else(deleted).ok_or(refusal.clone())?;
            let is_late = |event: &EventId| here.point.is_late(record.stamp_of(*event));
            match found.events.iter().filter(|event| **event != record.event).any(is_late) {
                true => Err(refusal),
                false => Ok(Entitlement { is_late: is_late(&record.event), ..found }),
            }
        })
    }

    /// A record covers nothing that its base already has. That may have the first commits of a stack which lands with it.
    pub(super) fn is_after_base(&self, record: &Record) -> bool {
        let is_in_stack = |first| self.line.unseen_by(record.stamp()).is_some_and(|unseen| unseen > first);
        self.span.is_none_or(|(first, last)| {
            let lacking = record.base.as_deref().and_then(|base| self.line.after(base));
            lacking.is_none_or(|it| it > first || (it > last && is_in_stack(first)))
        })
    }

    pub(super) fn is_spent(&self, record: &Rc<Record>) -> bool {
        (self.is_used)(record) || self.judge.is_spent(record, self.line, self.depth())
    }

    /// Whether a sign-off of `path`, with the others of the same change, is all that its zones need.
    pub(super) fn has_enough_sign_offs(&self, replay: &Replay, record: usize, path: &GitPath, need: &Need) -> bool {
        Trial { case: self, replay, needs: &BTreeMap::new() }.agreement(record, path, need, &Incomplete::new()).is_ok()
    }

    /// A verdict for each change that needs authority.
    pub(super) fn verdicts(&self) -> Verdicts {
        let needs = self.landing.changes.iter().map(|(path, change)| (path, self.need(path, change)));
        let needs: BTreeMap<_, _> =
            needs.filter(|(path, need)| self.is_asked_about(path) || !need.is_empty()).collect();
        let mut paths: BTreeSet<_> = needs.keys().map(|path| (*path).clone()).collect();
        loop {
            let verdicts = self.with_records_of(&paths, &needs);
            if self.tasks == LIKELY {
                return verdicts;
            }
            // Other records may know a file by another name, or take out what is missing of a partial one.
            let count = paths.len();
            for (path, verdict) in verdicts.iter().filter(|(_, it)| !it.as_ref().is_ok_and(|cover| !cover.is_late)) {
                let missing = if let Err(Uncovered::Partial(_, missing)) = verdict { missing.as_ref() } else { None };
                paths.extend(missing.cloned());
                // A late close lacks the files of its submission that a record on top took out.
                for late in verdict.iter().flat_map(|cover| &cover.records) {
                    let own = self.judge.naming(path, self.tasks);
                    let own = own.iter().filter(|it| it.task.subject == late.task.subject);
                    paths.extend(own.flat_map(|it| it.guarded_paths()));
                }
                for path in [path].into_iter().chain(missing) {
                    if self.landing.changes.get(path).is_none_or(|change| change.before.is_some()) {
                        paths.extend(self.judge.other_names(path, self.line));
                    }
                }
            }
            if paths.len() == count {
                return verdicts;
            }
        }
    }

    fn with_records_of(&self, paths: &BTreeSet<GitPath>, needs: &BTreeMap<&GitPath, Need>) -> Verdicts {
        let (mut seen, mut records) = (HashSet::new(), Vec::new());
        for path in paths {
            let all = self.judge.naming(path, self.tasks);
            let may_count = all.iter().filter(|it| self.is_after_base(it) && seen.insert(it.event));
            records.extend(may_count.cloned());
        }
        // A sign-off says more than an approval of the goal, so it is tried first. A stack lands from its bottom.
        records.sort_by_cached_key(|it| {
            let stacked = (self.span.is_some() && !Judge::is_based_on(it, self.line)).then_some(it.at);
            (it.kind != RecordKind::SignOff, stacked, std::cmp::Reverse((it.at, it.event)))
        });
        let mut replay = Replay::new(self.judge.git, self.landing, &records);
        let zoned = needs.iter().filter(|(_, need)| !need.zones.is_empty()).map(|(path, _)| *path);
        replay.name_the_unnamed(&zoned.collect::<Vec<_>>());

        let verdicts = Trial { case: self, replay: &replay, needs }.verdicts();
        // Anyone may edit a file outside the zones, so a rename must not carry such edits into one.
        let zones = |path: &GitPath| needs.get(path).map_or(&[][..], |need| &need.zones);
        let may_carry = |old: &GitPath, new: &GitPath| zones(new).iter().all(|zone| zones(old).contains(zone));
        if self.tasks == LIKELY
            || shortfall(&verdicts) == (0, 0)
            || !replay.follow_renames(may_carry, |path| self.judge.other_names(path, self.line))
        {
            return verdicts;
        }
        std::cmp::min_by_key(Trial { case: self, replay: &replay, needs }.verdicts(), verdicts, shortfall)
    }
}
