//! The same change may be signed twice, as when it lands again after a revert. Each of the records lands once. Where their
//! bases do not order them, as on a branch that they go on to or in a rebased stack, both would be spent by the first landing.

use std::{collections::BTreeSet, rc::Rc};

use super::{
    case::Case,
    judge::Judge,
    line::{Line, Point},
    record::{Record, RecordKind},
    replay::Replay,
    repository::Landing,
    verdict::shortfall,
};
use crate::event::ChangedFile;

impl Judge<'_> {
    /// Whether the commits of `span`, which make the change of a record whose base is not on `line`, are covered by records
    /// that come before it.
    pub(super) fn is_others_landing(&self, record: &Rc<Record>, line: &Line, span: (usize, usize)) -> bool {
        let Some(base) = record.base.as_deref().filter(|_| !Self::is_based_on(record, line)) else { return false };
        let mut homes = self.protected.iter().filter(|it| it.name != line.name);
        let Some((home, depth)) = homes.find_map(|it| Some((it, it.depth_of(base)?))) else {
            return self.is_landing_below(record, line, span);
        };
        // It comes from another protected branch, and follows what was made for this one or had landed in its base.
        let comes_before = |other: &Rc<Record>| {
            Self::is_based_on(other, line)
                || (other.base.as_deref().and_then(|it| home.after(it)).is_some_and(|it| it > depth)
                    && self.is_spent(other, home, depth))
        };
        let landing = part_of(record, line, span);
        let alone = Replay::new(self.git, &landing, std::slice::from_ref(record));
        landing.changes.iter().all(|(path, change)| alone.simple_chain(path, change, &[0]).is_some())
            && self.is_covered_by(&comes_before, record, line, span)
    }

    /// For a record that is stacked on another. It follows the records below it, unless they include it, as a sign-off
    /// of the whole stack does.
    fn is_landing_below(&self, record: &Rc<Record>, line: &Line, (first, last): (usize, usize)) -> bool {
        let is_records =
            |step: &ChangedFile| record.files.get(&step.git_path()).is_some_and(|it| it.change() == step.change());
        let comes_before = |other: &Rc<Record>| {
            other.kind != RecordKind::SignOff
                && Self::place(other, line) < Self::place(record, line)
                && !other.steps.iter().any(is_records)
        };
        let nearest =
            record.guarded_paths().first().map(|path| self.with_the_nearest(record, path)).unwrap_or_default();
        let others = self.able_to_land(&nearest, line, first);
        let spans = others.iter().skip(1).filter(|it| comes_before(it)).filter_map(|it| self.landed(it, line));
        let spans: BTreeSet<_> = spans.filter(|span| span.0 >= first && span.1 <= last).collect();
        spans.into_iter().any(|span| self.is_covered_by(&comes_before, record, line, span))
    }

    /// Whether `usable` records of other tasks cover what the commits of `span` do to the record's files, and on time.
    fn is_covered_by(
        &self,
        usable: &dyn Fn(&Rc<Record>) -> bool,
        record: &Record,
        line: &Line,
        span: (usize, usize),
    ) -> bool {
        let (landing, span) = (line.sum((span.1..=span.0).rev()), Some(span));
        let (roster, map) =
            (self.roster(Point { line, span, is_elsewhere: false }), self.map_in(landing.base.as_deref()));
        let is_used = &|other: &Rc<Record>| other.task.subject == record.task.subject || !usable(other);
        let maps = &self.maps(&roster, &map);
        let case =
            Case { judge: self, line, landing: &landing, span, maps, roster: &roster, is_used, tasks: usize::MAX };
        let (mut verdicts, paths) = (case.verdicts(), record.guarded_paths());
        verdicts.retain(|path, _| paths.contains(path));
        !verdicts.is_empty() && shortfall(&verdicts) == (0, 0)
    }
}

/// What some commits do to the files by which the record lands.
fn part_of(record: &Record, line: &Line, (first, last): (usize, usize)) -> Landing {
    let (mut landing, paths) = (line.sum((last..=first).rev()), record.guarded_paths());
    landing.changes.retain(|path, _| paths.contains(path));
    landing
}
