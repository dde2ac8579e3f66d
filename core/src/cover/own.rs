//! A task's own work, told from other tasks' work at a submission or a close.

use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use super::{
    case::Case,
    judge::Judge,
    line::{Line, Point},
    record::{Record, RecordKind},
    replay::{Replay, Version},
    repository::Landing,
    rules::Need,
};
use crate::{
    Source, State,
    access::Maps,
    event::{ChangedFile, Diff, FileChange, GitPath},
    task::{Task, covers},
    zones::Access,
};

/// For how many of the changed files other tasks are looked up, and how many for each.
const FILES: usize = 200;
const TASKS_OF_FILE: usize = 16;

/// What the records say of a diff that is about to be recorded.
#[derive(Clone, Debug, Default)]
pub struct OwnWork {
    /// The zoned paths in which it differs from the task's submission, where no owner signed that off.
    pub differs: Vec<String>,
    /// The paths whose content an owner signed off.
    pub signed_off: BTreeSet<String>,
}

impl Judge<'_> {
    /// The task's records, and those of other tasks that may be in `landing`: they have not landed on its base.
    fn records_near(&self, task: &Task, landing: &Landing, maps: &Maps, base: &Line) -> Vec<Rc<Record>> {
        let (mut records, mut paths) =
            (Record::all_of(&Rc::new(task.clone())), landing.changes.keys().collect::<Vec<_>>());
        paths.sort_by_cached_key(|path| maps.zones_of(&path.text()).is_empty());
        let mut seen: HashSet<_> = records.iter().map(|record| record.event).collect();
        let rules = self.rules(maps, self.authority.now(), Point { line: base, span: None, is_elsewhere: false });
        // A zoned file that the task's own records do not name may be another's, under another name.
        let is_others = |path: &&&GitPath| {
            task.state == State::InReview
                && records.iter().all(|it| !it.files.contains_key(path))
                && !maps.zones_of(&path.text()).is_empty()
        };
        let renamed: Vec<_> =
            paths.iter().take(FILES).filter(is_others).flat_map(|it| self.other_names(it, base)).collect();
        for path in paths.into_iter().take(FILES).chain(&renamed) {
            let others = self.naming(path, TASKS_OF_FILE);
            let others = others.iter().filter(|it| seen.insert(it.event) && rules.require_standing(it).is_ok());
            records.extend(others.filter(|it| !self.is_spent(it, base, 0)).cloned());
        }
        records.retain(|record| rules.require_standing(record).is_ok());
        records
    }

    /// Takes out of `diff` what other tasks' records cover, such as a stacked parent's work, and compares the rest with
    /// the task's own submission and sign-offs. `observed` holds the paths that the hook saw this task write.
    pub fn own_work(&self, task: &Task, diff: &mut Diff, observed: &HashSet<&str>, maps: &Maps) -> OwnWork {
        let landing = Landing::new(diff.base.as_deref(), diff.head.as_deref().or(Some("HEAD")), &diff.files);
        let trunk = self.protected.first().map_or("", |trunk| &trunk.name);
        let (line, roster) = (Line::new(trunk, diff.base.as_deref(), self.git), self.authority.now());
        let records = self.records_near(task, &landing, maps, &line);
        if records.is_empty() {
            return OwnWork::default();
        }
        let case = Case {
            judge: self,
            line: &line,
            landing: &landing,
            span: None,
            maps,
            roster,
            is_used: &|_| false,
            tasks: usize::MAX,
        };
        let zones = |path: &GitPath, change: &FileChange| Need { guard_change: false, ..case.need(path, change) };
        let mut replay = Replay::new(self.git, &landing, &records);
        let zoned: Vec<_> = landing.changes.iter().filter(|(path, it)| !zones(path, it).zones.is_empty()).collect();
        replay.name_the_unnamed(&zoned.iter().map(|(path, _)| *path).collect::<Vec<_>>());
        let is_in_review = task.state == State::InReview;
        if is_in_review {
            replay.follow_renames(|_, _| true, |path| self.other_names(path, &line));
        }
        let is_own = |record: &usize| records[*record].task.subject == task.subject;
        let is_submission =
            |record: &usize| is_in_review && is_own(record) && records[*record].kind == RecordKind::Submission;
        let submission = (0..records.len()).rfind(is_submission);
        let carried: HashSet<_> = task.grants.iter().flat_map(|grant| &grant.carried).collect();

        // The zoned paths of a record that neither this diff nor its base has.
        let left_out = |record: usize| {
            let (replay, landing) = (&replay, &landing);
            replay.paths(record).filter(move |path| {
                let change = replay.change(record, path).filter(|_| !landing.changes.contains_key(path));
                change.is_some_and(|it| {
                    !zones(path, &it).zones.is_empty() && !replay.contains(&replay.sides(path).before, &it)
                })
            })
        };
        let wholes = vec![OnceCell::new(); records.len()];
        let is_whole = |record: &usize| *wholes[*record].get_or_init(|| left_out(*record).next().is_none());

        let mut work = OwnWork::default();
        let is_submitted = diff.source == Source::Submission;
        let is_declared =
            |need: &Need| need.zones.iter().all(|zone| covers(&task.scope.affected_zones, zone, Access::Write));
        let whole = (!is_in_review).then(|| diff.files.clone());
        diff.files.retain_mut(|file| {
            let (path, change) = (file.git_path(), file.change());
            let need = zones(&path, &change);
            let has_authority = |record: &usize| {
                !records[*record].by.is_stranger(roster)
                    && case.rules(&path).entitlement(&records[*record], &path, &need).is_ok()
            };
            let (own, mut others): (Vec<_>, Vec<_>) = replay.holders(&path).filter(has_authority).partition(is_own);
            let is_enough = |record: &usize| {
                records[*record].kind == RecordKind::SignOff
                    && is_whole(record)
                    && case.has_enough_sign_offs(&replay, *record, &path, &need)
            };
            let sign_offs: Vec<_> = own.into_iter().filter(is_enough).collect();
            let gives =
                |wanted: &FileChange, usable: &[usize], through| replay.chain(&path, wanted, usable, through).is_some();
            let has_same_result = |record: &usize| {
                is_submitted && replay.change(*record, &path).is_some_and(|it| it.after == change.after)
            };
            if !need.zones.is_empty() && (sign_offs.iter().any(has_same_result) || gives(&change, &sign_offs, None)) {
                work.signed_off.insert(file.path.clone());
                return true;
            }
            if is_submitted || gives(&change, submission.as_slice(), None) {
                return true;
            }
            let mut replace = |change| {
                *file = ChangedFile {
                    zones: file.zones.clone(),
                    observed: file.observed,
                    ..ChangedFile::new(&path, change)
                }
            };
            if let Some((record, submitted)) =
                submission.and_then(|record| Some((record, replay.change(record, &path)?)))
                && gives(&change, &[&others[..], &[record]].concat(), Some(record))
            {
                replace(submitted);
                return true;
            }
            let text = path.text().into_owned();
            if (is_in_review || !observed.contains(text.as_str())) && gives(&change, &others, None) {
                // A task that declared the zone may repeat one part of another's work, to land it sooner.
                if is_in_review || need.zones.is_empty() || !is_declared(&need) {
                    // Others' records may happen to give a file, but that does not make it what was submitted.
                    let submitted = submission.and_then(|record| replay.change(record, &path));
                    let chain = replay.chain(&path, &change, &others, None).unwrap_or_default();
                    let is_lacking = submitted.is_some_and(|it| !replay.contains(&change.before, &it))
                        && !submission.is_some_and(|record| replay.went_through(&chain, record, &path));
                    work.differs.extend((is_lacking && !need.zones.is_empty()).then_some(text));
                    return false;
                }
                others.retain(is_whole);
                return !gives(&change, &others, None);
            }
            if !others.is_empty() {
                // The others' work ends at a commit of the branch, or in edits that the start found in the work tree.
                let left = others.iter().filter(|_| carried.contains(&text)).filter_map(|it| replay.change(*it, &path));
                let mut ends = left.map(|it| it.after).chain(replay.incoming(&path).into_iter().rev());
                let is_theirs = |end: &Version| {
                    let theirs = FileChange { before: change.before.clone(), after: end.clone() };
                    // An edit that the task tried and undid is not work that it builds on.
                    *end != change.after
                        && gives(&theirs, &others, None)
                        && !replay.contains(&change.after, &theirs.reversed())
                };
                if let Some(before) = ends.find(is_theirs) {
                    replace(FileChange { before, after: change.after });
                }
            }
            work.differs.extend((submission.is_some() && !need.zones.is_empty()).then_some(text));
            true
        });
        // A backport has no other work, and needs a file by which to be found once it has landed.
        if let Some(mut files) = whole.filter(|_| diff.files.is_empty()) {
            files.retain(|file| is_declared(&zones(&file.git_path(), &file.change())));
            diff.files = files;
        }
        let is_signed_off_since = |submission: usize| {
            records.iter().any(|it| it.kind == RecordKind::SignOff && it.follows(records[submission].event))
        };
        if let Some(record) = submission.filter(|record| !is_submitted && !is_signed_off_since(*record)) {
            work.differs.extend(left_out(record).map(GitPath::to_string));
        }
        work
    }
}
