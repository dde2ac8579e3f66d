//! One landing before the judge: which of its files need a record, and whether a record may count there.

use std::rc::Rc;

use super::{
    judge::Judge,
    line::{Line, Point},
    record::Record,
    repository::Landing,
    rules::{Entitlement, Need, Rules},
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

    pub(super) fn is_asked_about(&self, path: &GitPath) -> bool {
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
}
