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
    judge::{BaseMap, Judge, LIKELY},
    line::{Line, Point},
    record::Record,
    repository::{Commit, Landing},
    rules::unsigned_loosening,
    verdict::{Case, Cover, Uncovered, Verdicts, shortfall},
};
use crate::{
    EventId,
    authority::Roster,
    event::{FileChange, GitPath},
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
            let (last, verdicts) = self.with_the_rest(first..=last, &verdicts, case).unwrap_or((last, verdicts));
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

    /// The first commits of a record may look like all of it with a revert of the rest. If the rest follows, this gives the
    /// last commit of the whole, and the verdicts on that.
    fn with_the_rest(&self, run: RangeInclusive<usize>, verdicts: &Verdicts, case: Case) -> Option<(usize, Verdicts)> {
        let lacks_a_file =
            |it: &Record| it.files.iter().any(|(path, it)| !it.zones.is_empty() && !verdicts.contains_key(path));
        let stacked = verdicts
            .values()
            .flatten()
            .flat_map(|cover| cover.records.iter().filter(|it| cover.records.len() > 1 || lacks_a_file(it)));
        let stacked: HashMap<_, _> = stacked.map(|record| (record.event, record)).collect();
        let unfinished = stacked.into_values().filter(|it| !self.judge.is_spent(it, self.line, self.depth(*run.end())));
        let ends = unfinished.filter_map(|it| Some(self.depth(self.judge.landed(it, self.line)?.1)));
        let last = ends.filter(|last| (run.end() + 1..=run.start() + limits::REBASED_COMMITS).contains(last)).max()?;
        let whole = self.judge_run(*run.start()..=last, case);
        (shortfall(&whole) == (0, 0)).then_some((last, whole))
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
        let (first, last) = (self.depth(*run.start()), self.depth(*run.end()));
        let case = Case { landing: &landing, span: Some((first, last)), ..before };
        let mut verdicts = case.verdicts();
        for (path, verdict) in &mut verdicts {
            let is_temporary = |record: &Rc<Record>| {
                (last..=first).any(|it| self.judge.temporary_until(record, path, self.line, it, self.tasks).is_some())
            };
            if verdict.as_ref().is_ok_and(|cover| cover.records.iter().any(is_temporary)) {
                *verdict = Err(Uncovered::NoRecord);
            }
        }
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
