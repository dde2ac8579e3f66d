//! `audit`: every zoned change on the protected branches, and the record that covers it. It needs no key.

use std::{collections::HashSet, path::Path};

use cycle_core::{
    Check, Failure, Span, Time,
    access::Maps,
    cover::{Judge, Line},
    text,
    zones::{Case, ZoneId},
};
use cycle_refs::{
    Preview, Store,
    sync::{board_remote, default_remote},
};
use serde::Serialize;

use crate::{
    Context, Frontend, Result,
    board::zone_map,
    context::{anchor_or_founding, preview},
    git::{Branch, Lines, Missing, Objects, Protected, Revisions, find_repo},
    history::{self, CoverageRow},
    transport::CarriedEvents,
};

#[derive(Default)]
pub struct AuditOptions {
    pub zone: Option<ZoneId>,
    /// Each a date or a revision.
    pub since: Option<String>,
    pub until: Option<String>,
    pub offline: bool,
}

#[derive(Serialize)]
pub struct Report {
    /// The newest commit that was read of the trunk.
    pub head: String,
    /// By branch, the trunk first, and then oldest first.
    pub changes: Vec<CoverageRow>,
    pub uncovered: usize,
    #[serde(skip)]
    pub branches: Vec<Stretch>,
}

/// The part of a branch that was audited.
#[derive(Serialize)]
pub struct Stretch {
    pub name: String,
    pub tip: String,
    /// The oldest and the newest commit of the period. `None` if it has none.
    pub period: Option<[String; 2]>,
    /// The line's commits from the tip back to the last that a verdict or a date goes by.
    #[serde(skip)]
    pub(crate) commits: Vec<String>,
}

impl Report {
    pub fn csv(&self) -> String {
        let header = [
            "commit",
            "path",
            "zone",
            "covered",
            "task",
            "approved_by",
            "signed_off_by",
            "date",
            "author",
            "subject",
            "reason",
            "branch",
            "late",
            "plain_keys",
        ];
        let cells = |row: &CoverageRow| {
            [
                row.commit.clone(),
                row.path.clone(),
                row.zone.as_ref().map(ZoneId::to_string).unwrap_or_default(),
                row.covered.to_string(),
                text::list(&row.tasks),
                text::list(&row.approved_by),
                text::list(&row.signed_off_by),
                row.date.minute(),
                row.author.clone(),
                row.subject.clone(),
                row.reason.clone().unwrap_or_default(),
                row.branch.clone(),
                row.late.to_string(),
                text::list(&row.plain_keys),
            ]
        };
        text::csv(header, self.changes.iter().map(cells))
    }
}

/// One end of a period.
enum Bound {
    Time(Time),
    Commit(String),
}

/// A day alone means its start, or with `is_end` its last second, in UTC.
fn bound(revisions: &Revisions, protected: &[Branch], given: &str, is_end: bool) -> Result<Bound> {
    if let Ok(day) = format!("{given}T00:00:00Z").parse::<Time>() {
        return Ok(Bound::Time(if is_end { day.plus(Span(Span::days(1).0 - 1)) } else { day }));
    }
    let unknown = || {
        Failure::of(Check::Revision, format!("{:?} is neither a date nor a commit here", text::clipped(given, 80)))
            .fix("write a date as 2026-10-01 or 2026-10-01T09:00:00Z, or name a commit or a tag")
    };
    match given.parse() {
        Ok(time) => Ok(Bound::Time(time)),
        Err(_) => {
            let commit = revisions.find(given)?.ok_or_else(unknown)?;
            // A local branch that has fallen behind must not end the period early.
            let latest = protected.iter().find(|it| is_end && it.name == given);
            Ok(Bound::Commit(latest.map_or(commit, |it| it.tip.clone())))
        }
    }
}

/// The line of each branch, newest first.
fn lines_of(lines: &Lines, branches: &[Branch]) -> Result<Vec<Vec<String>>> {
    let ids = |it: &Branch| Ok(lines.outline(&it.name, &it.tip, None)?.into_iter().map(|it| it.id).collect());
    branches.iter().map(ids).collect()
}

pub fn audit(dir: &Path, frontend: &dyn Frontend, asked: &AuditOptions) -> Result<Report> {
    audit_then(dir, frontend, asked, |_, _, report| Ok(report))
}

/// `finish` gets the board with the events that branches carry, and the objects with those that the judge has rebuilt.
pub(super) fn audit_then<T>(
    dir: &Path,
    frontend: &dyn Frontend,
    asked: &AuditOptions,
    finish: impl FnOnce(&Context, &Objects, Report) -> Result<T>,
) -> Result<T> {
    let repo = find_repo(dir)?;
    let anchor = anchor_or_founding(&repo)?;
    let cx = &mut preview(dir, frontend, |bar| Store::open_with(repo.clone(), anchor, bar).map(Preview::from))?;
    let remote = default_remote(&repo).filter(|_| !asked.offline);
    let objects = Objects::new(&repo, remote.as_deref().map_or(Missing::Refuse, Missing::Fetch));
    let pulled = remote.as_ref().map(|remote| {
        cx.store.pull(board_remote(&repo).ok().flatten().as_ref().unwrap_or(remote))?;
        Protected::fetch(&objects, Some(cx.anchor()))
    });
    let fetched = cx.or_warn(pulled.transpose(), "the audit goes by what this clone has");
    let offline = Objects::new(&repo, Missing::Refuse);
    let reachable = if fetched.is_some() { &objects } else { &offline };
    let mut branches =
        fetched.map_or_else(|| Protected::fetch(&offline, Some(cx.anchor())), Ok)?.with_local(&repo)?.branches;
    let revisions = Revisions::new(reachable);
    let [since, until] = [(&asked.since, false), (&asked.until, true)]
        .map(|(given, is_end)| given.as_deref().map(|it| bound(&revisions, &branches, it, is_end)));
    let period = Period { since: since.transpose()?, until: until.transpose()? };

    let (why, mut carried) = ("the history here is too shallow to audit", CarriedEvents::default());
    for branch in &branches {
        objects.unshallow(&branch.tip, why)?;
        cx.or_warn(carried.add(&cx.store, &objects, &branch.tip), "the events in a branch were not read");
    }
    cx.store.add_events(&carried.events)?;
    cx.require_whole()?;
    let before = if let Some(Bound::Commit(commit)) = &period.since { Some(commit.as_str()) } else { None };
    let reader = Lines::new(&objects, &cx.store).through(before);
    let mut lines = lines_of(&reader, &branches)?;
    // A period that ends off the protected branches is audited as if the trunk had gone that way.
    if let Some(Bound::Commit(tip)) = &period.until
        && !lines.iter().flatten().any(|commit| commit == tip)
    {
        objects.unshallow(tip, why)?;
        let name = branches.first().map_or("HEAD".into(), |trunk| trunk.name.clone());
        branches = vec![Branch { name, tip: tip.clone() }];
        lines = lines_of(&reader, &branches)?;
    }
    let trunk = branches.first().ok_or_else(|| {
        Failure::of(Check::Branch, "this clone has no trunk")
            .fix("name it as \"trunk\" in .zones/board.json, or pass --until REV")
    })?;
    let head = if let Some(Bound::Commit(commit)) = &period.until { commit.clone() } else { trunk.tip.clone() };
    let (mut changes, branches) = changes(cx, &reader, &branches, &lines, &period)?;
    if let Some(zone) = &asked.zone {
        changes.retain(|row| row.zone.as_ref() == Some(zone));
        let local = zone_map::at_commit(cx, Some(&head))?;
        let maps = Maps { case: Case::Insensitive, ..zone_map::maps(cx, &local) };
        changes.first().map_or_else(|| maps.require_known(zone), |_| Ok(()))?;
    }
    finish(
        cx,
        &objects,
        Report { head, uncovered: changes.iter().filter(|row| !row.covered).count(), changes, branches },
    )
}

struct Period {
    since: Option<Bound>,
    until: Option<Bound>,
}

impl Period {
    /// Whether the commit at `depth` is in it. A landing that it cuts in two is still judged whole.
    fn has(&self, line: &Line, depth: usize) -> bool {
        let is_in = |bound: &Option<Bound>, is_end: bool| match bound {
            None => true,
            Some(Bound::Time(time)) if is_end => line.date(depth) <= *time,
            Some(Bound::Time(time)) => line.date(depth) >= *time,
            Some(Bound::Commit(commit)) => is_end == line.after(commit).is_some_and(|newer| depth >= newer),
        };
        is_in(&self.since, false) && is_in(&self.until, true)
    }
}

/// `lines` has the commits of each branch. One that several share is reported for the first.
fn changes(
    cx: &Context,
    reader: &Lines,
    branches: &[Branch],
    lines: &[Vec<String>],
    period: &Period,
) -> Result<(Vec<CoverageRow>, Vec<Stretch>)> {
    let (mut seen, mut spans) = (HashSet::new(), Vec::new());
    for commits in lines {
        let first = history::first_with_board(reader.objects, commits)?;
        let count =
            commits.iter().take_while(|commit| !seen.contains(commit) && Some(*commit) != first.as_ref()).count();
        // A branch from before the board has no `board.json`, and counts from the day that the board was founded.
        spans.push((if first.is_none() && spans.is_empty() { 0 } else { count }, commits.get(count), first.is_none()));
        seen.extend(commits);
    }
    let founded = cx.anchor().founding_event()?.envelope.time.seconds();
    let progress = cx.frontend.progress("auditing", spans.iter().map(|(count, ..)| count).sum());
    history::ask_judge_on(&cx.store, reader, branches, |judge: &Judge, _| {
        let (mut rows, mut stretches) = (Vec::new(), Vec::new());
        for ((line, commits), (count, before, is_older)) in judge.protected.iter().zip(lines).zip(spans) {
            line.read_to(before.map(String::as_str));
            let earlier = judge.protected.iter().zip(lines).take(stretches.len());
            let forks =
                earlier.filter_map(|(other, its)| Some(other.date(its.iter().position(|it| Some(it) == before)?)));
            line.forks_at(count, forks.max().unwrap_or_default());
            let count = (0..count).take_while(|depth| !is_older || line.date(*depth).seconds() >= founded).count();
            let mut audited = judge.audit(line, count, || progress.advance(1));
            audited.retain(|it| period.has(line, it.depth));
            rows.extend(audited.iter().flat_map(|it| history::rows(line, it)));
            let depths: Vec<_> = (0..count).filter(|depth| period.has(line, *depth)).collect();
            let oldest = audited.iter().map(|it| it.span.0).chain(depths.last().copied()).max().unwrap_or(0);
            let dated = (oldest..).find(|depth| line.at(*depth).is_none_or(|it| it.at >= line.date(*depth)));
            let id = |depth: Option<&usize>| commits.get(*depth?).cloned();
            stretches.push(Stretch {
                name: line.name.clone(),
                tip: line.tip.clone().unwrap_or_default(),
                period: id(depths.last()).zip(id(depths.first())).map(Into::into),
                commits: commits.iter().take(dated.unwrap_or(oldest) + 2).cloned().collect(),
            });
        }
        (rows, stretches)
    })
}
