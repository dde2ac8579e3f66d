//! The same change may be signed twice, as when it lands again after a revert. Each of the records lands once, and by
//! content alone both would be spent by the first landing on a branch that they go on to.

use std::rc::Rc;

use super::{
    judge::Judge,
    line::{Line, Point},
    record::Record,
    replay::Replay,
    verdict::{Case, shortfall},
};

impl Judge<'_> {
    /// Whether the commits of `span`, which make the change of a record from another protected branch, are covered by
    /// records that come before it: those made for this branch, and those that had landed in its base.
    pub(super) fn is_others_landing(&self, record: &Rc<Record>, line: &Line, (first, last): (usize, usize)) -> bool {
        let Some(base) = record.base.as_deref().filter(|_| !Self::is_based_on(record, line)) else { return false };
        let mut homes = self.protected.iter().filter(|it| it.name != line.name);
        let Some((home, depth)) = homes.find_map(|it| Some((it, it.depth_of(base)?))) else { return false };

        let (mut landing, paths) = (line.sum((last..=first).rev()), record.guarded_paths());
        landing.changes.retain(|path, _| paths.contains(path));
        let alone = Replay::new(self.git, &landing, std::slice::from_ref(record));
        if !landing.changes.iter().all(|(path, change)| alone.simple_chain(path, change, &[0]).is_some()) {
            return false;
        }
        let comes_before = |other: &Rc<Record>| {
            other.task.subject != record.task.subject
                && (Self::is_based_on(other, line)
                    || (other.base.as_deref().and_then(|it| home.after(it)).is_some_and(|it| it > depth)
                        && self.is_spent(other, home, depth)))
        };
        let span = Some((first, last));
        let (roster, map) =
            (self.roster(Point { line, span, is_elsewhere: false }), self.map_in(landing.base.as_deref()));
        let (maps, is_used) = (&self.maps(&roster, &map), &|other: &Rc<Record>| !comes_before(other));
        let case =
            Case { judge: self, line, landing: &landing, span, maps, roster: &roster, is_used, tasks: usize::MAX };
        let verdicts = case.verdicts();
        !verdicts.is_empty() && shortfall(&verdicts) == (0, 0)
    }
}
