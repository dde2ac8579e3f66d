//! The judge along a sequence of commits: those of a branch for `audit`, and those that a rebase would make for `check`.
//!
//! Nothing in git says where the commits of one rebased branch begin or end. A landing is therefore one commit, or else
//! the shortest run of commits whose sum is covered.

use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
    rc::Rc,
};

use super::{
    arrival::SPREAD,
    case::Case,
    judge::{BaseMap, Judge, LIKELY},
    line::{Line, Point},
    record::Record,
    repository::{Commit, Landing},
    rules::unsigned_loosening,
    verdict::{Cover, Uncovered, Verdicts, shortfall},
};
use crate::{
    EventId,
    authority::Roster,
    event::{ChangedFile, FileChange, GitPath},
    limits, paths,
    zones::{ZoneId, ZoneMap},
};

/// One judged change.
pub struct Audited {
    pub depth: usize,
    /// The depths of the first and the last commit that changed the path in the landing that this is part of.
    pub span: (usize, usize),
    pub commit: Rc<Commit>,
    pub path: GitPath,
    pub zones: Vec<ZoneId>,
    pub verdict: Result<Cover, Uncovered>,
}

impl Audited {
    /// Why it is not covered, and what settles that.
    pub fn reason(&self) -> Option<String> {
        Some(match self.verdict.as_ref().err()? {
            why @ (Uncovered::NoRecord | Uncovered::Loosened(_)) => why.to_string(),
            why => format!("{why}; an owner settles it with `cycle sign-off {:.12}`", self.commit.id),
        })
    }
}

struct Walk<'a> {
    judge: &'a Judge<'a>,
    line: &'a Line<'a>,
    /// The newest of the line, oldest first.
    commits: &'a [Rc<Commit>],
    used: HashSet<EventId>,
    tasks: usize,
}

impl Judge<'_> {
    /// Judges the newest `count` commits of `line`, oldest first. `done` is called once for each.
    pub fn audit(&self, line: &Line, count: usize, done: impl FnMut()) -> Vec<Audited> {
        self.walk(line, count, usize::MAX, done)
    }

    fn walk(&self, line: &Line, count: usize, tasks: usize, done: impl FnMut()) -> Vec<Audited> {
        let commits: Vec<_> = (0..count).rev().filter_map(|depth| line.at(depth)).collect();
        Walk { judge: self, line, commits: &commits, used: HashSet::new(), tasks }.run(done)
    }

    /// The verdicts on a change that is about to land on the tip of `line`, whichever way the host merges it.
    pub fn check(&self, line: &Line, landing: &Landing) -> Verdicts {
        self.most_tasks.set(limits::CHECKED_TASKS);
        let likely = Some(self.check_with(line, landing, LIKELY)).filter(|verdicts| shortfall(verdicts) == (0, 0));
        likely.unwrap_or_else(|| self.check_with(line, landing, limits::CHECKED_TASKS))
    }

    /// With the records of each path's latest `tasks`.
    fn check_with(&self, line: &Line, landing: &Landing, tasks: usize) -> Verdicts {
        let (roster, map) = (self.authority.now(), self.map_in(landing.base.as_deref()));
        let maps = self.maps(roster, &map);
        let case = Case { judge: self, line, landing, span: None, maps: &maps, roster, is_used: &|_| false, tasks };
        let mut verdicts = case.verdicts();
        let Some((head, base)) = landing.head.as_deref().zip(landing.base.as_deref()) else { return verdicts };
        if verdicts.values().any(Result::is_err) {
            return verdicts;
        }
        // A rebase lands each commit, and drops the merges with whatever they undid. Of one commit it makes a squash.
        let commits = self.git.commits(head, &[base]);
        let added = commits.iter().flat_map(|commit| &commit.changes).filter(|(_, change)| change.before.is_none());
        let added: HashSet<_> = added.map(|(path, _)| path).collect();
        let matters = |commit: &Commit| {
            // The base may have moved a file into a zone.
            let is_gone = |path: &GitPath| !added.contains(path) && self.git.entry(base, path) == Some(None);
            let is_judged =
                |(path, it): (&GitPath, _)| path.text() == paths::ZONES || case.is_judged(path, it) || is_gone(path);
            commit.is_merge || commit.changes.iter().any(is_judged)
        };
        if (commits.len() < 2 && commits.iter().all(|it| !it.is_merge)) || !commits.iter().any(matters) {
            return verdicts;
        }
        let uncovered = |own: &dyn Fn(&str) -> bool| {
            let Some(tip) = self.git.rebase(head, base, own) else { return Vec::new() };
            let rebased = Line::new(&line.name, Some(&tip), self.git);
            let rows = self.walk(&rebased, rebased.after(base).unwrap_or_default(), tasks, || ());
            rows.into_iter().filter_map(|row| Some((row.path, row.verdict.err()?))).collect()
        };
        let mut paths = uncovered(&|_| true);
        if !paths.is_empty() && self.protected.iter().any(|other| other.name != line.name) {
            // The commits that come from a protected branch were judged there.
            let tips = self.protected.iter().filter_map(|other| other.tip.as_deref());
            let own = self.git.commits(head, &tips.chain([base]).collect::<Vec<_>>());
            let own: HashSet<_> = own.iter().map(|commit| commit.id.as_str()).collect();
            paths = uncovered(&|commit| own.contains(commit));
        }
        verdicts.extend(paths.into_iter().map(|(path, why)| (path, Err(Uncovered::Rebased(why.into())))));
        verdicts
    }
}

impl Walk<'_> {
    fn depth(&self, position: usize) -> usize {
        self.commits.len() - 1 - position
    }

    fn run(mut self, mut done: impl FnMut()) -> Vec<Audited> {
        let (zones_file, mut rows, mut first) = (GitPath::from(paths::ZONES), Vec::new(), 0);
        let mut map = self.judge.map_in(self.commits.first().and_then(|commit| commit.parent.as_deref()));
        let nothing = Landing::default();
        while first < self.commits.len() {
            let span = Some((self.depth(first), self.depth(first)));
            let roster = self.judge.roster(Point { line: self.line, span, is_elsewhere: false });
            let maps = self.judge.maps(&roster, &map);
            let case = Case {
                judge: self.judge,
                line: self.line,
                landing: &nothing,
                span,
                maps: &maps,
                roster: &roster,
                is_used: &|record| self.used.contains(&record.event),
                tasks: self.tasks,
            };
            let (last, verdicts) = self.landing_from(first, case);
            let (last, verdicts) = self.in_place(first..=last, &verdicts, case).unwrap_or((last, verdicts));
            for position in first..=last {
                let (commit, depth) = (&self.commits[position], self.depth(position));
                for (path, change) in commit.changes.iter().filter(|(path, _)| verdicts.contains_key(path)) {
                    let (zones, verdict) = (case.need(path, change).zones, verdicts[path].clone());
                    let mut changing = (first..=last).filter(|it| self.commits[*it].changes.contains_key(path));
                    let [first, last] = [changing.next(), changing.next_back()].map(|it| it.map(|it| self.depth(it)));
                    let span = (first.unwrap_or(depth), last.unwrap_or(depth));
                    rows.push(Audited { depth, span, commit: commit.clone(), path: path.clone(), zones, verdict });
                }
                done();
            }
            let commits = &self.commits[first..=last];
            let net = Landing::of(commits.iter().map(Rc::as_ref));
            let covers = verdicts.iter().filter(|(path, _)| net.changes.contains_key(path)).flat_map(|(_, it)| it);
            self.used.extend(covers.flat_map(|cover| &cover.records).map(|record| record.event).collect::<Vec<_>>());
            if let Some(change) = net.changes.get(&zones_file) {
                let next = self.judge.map_of(change.after.as_ref());
                let (commit, depth) = (self.commits[last].clone(), self.depth(last));
                let verdict = self.loosening(&map, &next, &roster);
                rows.extend(verdict.map(|verdict| Audited {
                    depth,
                    span: (depth, depth),
                    commit,
                    path: zones_file.clone(),
                    zones: Vec::new(),
                    verdict,
                }));
                map = next;
            }
            first = last + 1;
        }
        rows
    }

    /// The verdict on a change of the zone map that no admin had published when it landed.
    fn loosening(&self, old: &BaseMap, new: &BaseMap, roster: &Roster) -> Option<Result<Cover, Uncovered>> {
        let (old, none) = ((**old).as_ref().ok()?.as_ref()?, ZoneMap::default());
        let new = (**new).as_ref().ok().and_then(Option::as_ref).unwrap_or(&none);
        let failure = unsigned_loosening(old, new, roster)?;
        Some(match unsigned_loosening(old, new, self.judge.authority.now()) {
            Some(_) => Err(Uncovered::Loosened(failure)),
            None => Ok(Cover { is_late: true, ..Cover::default() }),
        })
    }

    /// The last commit of the landing that begins with `first`, and the verdicts on it.
    fn landing_from(&self, first: usize, case: Case) -> (usize, Verdicts) {
        let is_judged = |(path, change): (&GitPath, &FileChange)| case.is_judged(path, change);
        if !self.commits[first].changes.iter().any(is_judged) {
            return (first, Verdicts::new());
        }
        let alone = self.judge_run(first..=first, case);
        let failed: Vec<_> = alone.iter().filter(|(_, verdict)| verdict.is_err()).map(|(path, _)| path).collect();
        // A late record of this commit alone, such as a close that names too little, must not hide one that was on time.
        let is_late_step = |(path, verdict): (&GitPath, &Result<Cover, _>)| {
            let names_step = |it: &Rc<Record>| it.has_step(path) && case.is_after_base(it) && !case.is_spent(it);
            verdict.as_ref().is_ok_and(|it| it.is_late) && self.judge.naming(path, case.tasks).iter().any(names_step)
        };
        let goes_on = match failed.is_empty() {
            true => alone.iter().any(is_late_step),
            false => failed.iter().all(|path| self.may_yet_be_covered(path, first, case)),
        };
        if !goes_on {
            return (first, alone);
        }
        let later = (first + 1..self.commits.len()).take(limits::REBASED_COMMITS);
        let runs = later.filter(|last| self.commits[*last].changes.iter().any(is_judged));
        let mut runs = runs.map(|last| (last, self.judge_run(first..=last, case)));
        let is_better = |(uncovered, late)| uncovered == 0 && (late == 0 || !failed.is_empty());
        runs.find(|(_, verdicts)| is_better(shortfall(verdicts))).unwrap_or((first, alone))
    }

    /// Some commits of one task may look like another's record, or like a stack. If a record of `verdicts` has its own
    /// commits elsewhere, this gives the landing that begins with the same commit and is covered with no such record.
    fn in_place(&self, run: RangeInclusive<usize>, verdicts: &Verdicts, case: Case) -> Option<(usize, Verdicts)> {
        let (judge, line, first) = (self.judge, self.line, *run.start());
        let is_temporary = |record: &Record, last: usize| {
            let changed = (first..=last).flat_map(|at| self.commits[at].changes.keys().map(move |path| (at, path)));
            let mut own = changed.filter(|(_, path)| record.files.contains_key(path)).take(SPREAD);
            own.any(|(at, path)| judge.temporary_until(record, path, line, self.depth(at), self.tasks).is_some())
        };
        let is_unfinished = |record: &Rc<Record>, last: usize| {
            let end = self.depth(last);
            !judge.is_spent(record, line, end)
                && (judge.landed(record, line).is_some() || judge.window_in_stack(record, line) <= end)
        };
        // A record of one commit on this branch, which covers its files alone, needs no search.
        let is_plain = |record: &Record| {
            let is_here = |(path, file): (_, &ChangedFile)| {
                file.zones.is_empty()
                    || verdicts.get(path).is_some_and(|it| it.as_ref().is_ok_and(|it| it.records.len() == 1))
            };
            Judge::is_based_on(record, line) && record.steps.is_empty() && record.files.iter().all(is_here)
        };
        let used: HashMap<_, _> =
            verdicts.values().flatten().flat_map(|it| &it.records).map(|it| (it.event, it)).collect();
        let is_doubtful =
            |it: &&Rc<Record>| is_temporary(it, *run.end()) || (!is_plain(it) && is_unfinished(it, *run.end()));
        if !used.values().any(is_doubtful) {
            return None;
        }
        let is_judged = |last: &usize| self.commits[*last].changes.iter().any(|(path, it)| case.is_judged(path, it));
        (first..self.commits.len()).take(limits::REBASED_COMMITS).filter(is_judged).find_map(|last| {
            let is_used = &|it: &Rc<Record>| (case.is_used)(it) || is_temporary(it, last) || is_unfinished(it, last);
            let whole = self.judge_run(first..=last, Case { is_used, ..case });
            let (uncovered, late) = shortfall(&whole);
            (uncovered == 0 && (late == 0 || shortfall(verdicts).1 > 0)).then_some((last, whole))
        })
    }

    /// Whether any record could explain a longer run. A change that none names stays uncovered, whatever follows.
    fn may_yet_be_covered(&self, path: &GitPath, first: usize, case: Case) -> bool {
        let is_live =
            |record: &Rc<Record>| case.is_after_base(record) && (record.has_step(path) || !case.is_spent(record));
        let names = [path.clone()].into_iter().chain(self.judge.other_names(path, self.line));
        // A record that names no tips lists no steps, and its branch may have added a file and deleted it.
        let is_undone =
            || self.commits[first + 1..].iter().take(limits::REBASED_COMMITS).any(|it| it.changes.contains_key(path));
        names.into_iter().any(|name| self.judge.naming(&name, case.tasks).iter().any(is_live)) || is_undone()
    }

    fn judge_run(&self, run: RangeInclusive<usize>, before: Case) -> Verdicts {
        let commits = &self.commits[run.clone()];
        let landing = Landing::of(commits.iter().map(Rc::as_ref));
        let span = Some((self.depth(*run.start()), self.depth(*run.end())));
        let case = Case { landing: &landing, span, ..before };
        let mut verdicts = case.verdicts();
        if verdicts.values().any(Result::is_err) {
            return verdicts;
        }
        let mut used: Vec<_> = verdicts.values().flatten().flat_map(|cover| cover.records.clone()).collect();
        used.sort_by_key(|record| record.event);
        used.dedup_by_key(|record| record.event);
        // From the last commit backwards. The sum covers the version that stays.
        let mut replaced = HashSet::new();
        for (path, change) in commits.iter().rev().flat_map(|commit| &commit.changes) {
            if replaced.insert(path) || !case.is_judged(path, change) {
                continue;
            }
            let Some(cover) = case.step_cover(path, change, &used) else {
                return [(path.clone(), Err(Uncovered::NoRecord))].into();
            };
            let is_late = cover.is_late;
            if let Ok(whole) = verdicts.entry(path.clone()).or_insert(Ok(cover)) {
                whole.is_late |= is_late;
            }
        }
        verdicts
    }
}
