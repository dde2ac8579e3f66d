//! `audit`: every zoned change on the trunk, and the record that covers it. It needs no key.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    rc::Rc,
};

use cycle_core::{
    Check, Failure, Span, Time,
    access::Maps,
    limits, text,
    zones::{Case, ZoneId, ZoneMap},
};
use cycle_refs::{
    Preview, Store,
    sync::{board_remote, default_remote},
};
use serde::Serialize;

use crate::{
    Context, Frontend, Result,
    context::{anchor_or_founding, preview},
    git::{self, Missing, Objects, Trunk, find_repo},
    history::{self, CoverageRow, commits_since_board},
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
    /// The newest commit that was read.
    pub head: String,
    /// Oldest first.
    pub changes: Vec<CoverageRow>,
    pub uncovered: usize,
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
fn bound(objects: &Objects, given: &str, is_end: bool) -> Result<Bound> {
    if let Ok(day) = format!("{given}T00:00:00Z").parse::<Time>() {
        return Ok(Bound::Time(if is_end { day.plus(Span(Span::days(1).0 - 1)) } else { day }));
    }
    let unknown = || {
        Failure::of(Check::Revision, format!("{:?} is neither a date nor a commit here", text::clipped(given, 80)))
            .fix("write a date as 2026-10-01 or 2026-10-01T09:00:00Z, or name a commit or a tag")
    };
    match given.parse() {
        Ok(time) => Ok(Bound::Time(time)),
        Err(_) => Ok(Bound::Commit(objects.commit(given)?.ok_or_else(unknown)?)),
    }
}

/// The first-parent commits of `tip` that `since` lacks, oldest first.
fn first_parents(objects: &Objects, tip: &str, since: &str) -> Result<Vec<String>> {
    let listed = objects.git().args(["rev-list", "--first-parent", "--reverse", tip, "--not", since, "--"]).text()?;
    Ok(listed.lines().map(str::to_owned).collect())
}

pub fn audit(dir: &Path, frontend: &dyn Frontend, asked: &AuditOptions) -> Result<Report> {
    let repo = find_repo(dir)?;
    let anchor = anchor_or_founding(&repo)?;
    let cx = &mut preview(dir, frontend, |bar| Store::open_with(repo.clone(), anchor, bar).map(Preview::from))?;
    let remote = default_remote(&repo).filter(|_| !asked.offline);
    let objects = Objects::new(&repo, remote.as_deref().map_or(Missing::Refuse, Missing::Fetch));
    if let Some(remote) = &remote {
        let board = board_remote(&repo).ok().flatten();
        let pulled =
            cx.store.pull(board.as_ref().unwrap_or(remote)).map(drop).and_then(|()| match Trunk::find(&repo)? {
                Some(trunk) => objects.fetch(
                    "the trunk may have moved",
                    None,
                    Some(&format!("+refs/heads/{0}:refs/remotes/{remote}/{0}", trunk.name)),
                ),
                None => objects.fetch(
                    "this clone has no trunk",
                    None,
                    Some(&format!("+refs/heads/*:refs/remotes/{remote}/*")),
                ),
            });
        cx.or_warn(pulled, "the audit goes by what this clone has");
    }
    cx.require_whole()?;
    report(cx, &objects, asked)
}

/// The trunk's commit on the remote, unless the local one is ahead of that.
fn trunk_tip(cx: &Context) -> Result<String> {
    let missing = || {
        Failure::of(Check::Branch, "this clone has no trunk")
            .fix("name it as \"trunk\" in .zones/board.json, or pass --until REV")
    };
    let mut tips = Trunk::find(cx.repo())?.map(|trunk| trunk.tips).unwrap_or_default();
    if let [local, remote] = &tips[..]
        && git::is_ancestor(cx.repo(), remote, local)?
    {
        tips.pop();
    }
    Ok(tips.pop().ok_or_else(missing)?)
}

fn report(cx: &Context, objects: &Objects, asked: &AuditOptions) -> Result<Report> {
    let why = "the history here is too shallow to audit";
    if let Ok(tip) = trunk_tip(cx) {
        objects.unshallow(&tip, why)?;
    }
    let [since, until] = [(&asked.since, false), (&asked.until, true)]
        .map(|(given, is_end)| given.as_deref().map(|it| bound(objects, it, is_end)));
    let (since, until) = (since.transpose()?, until.transpose()?);
    let head = match &until {
        Some(Bound::Commit(commit)) => objects.unshallow(commit, why).map(|()| commit.clone())?,
        Some(Bound::Time(_)) | None => trunk_tip(cx)?,
    };
    // The period may end in the middle of a landing, which is judged whole.
    let beyond = match (&until, trunk_tip(cx)) {
        (Some(Bound::Commit(_)), Ok(tip)) => first_parents(objects, &tip, &format!("{head}^@"))?,
        _ => Vec::new(),
    };
    let beyond = beyond.strip_prefix(std::slice::from_ref(&head)).unwrap_or_default();
    let beyond = &beyond[..beyond.len().min(limits::REBASED_COMMITS)];
    let mut commits = commits_since_board(objects, beyond.last().unwrap_or(&head), &[])?;

    let policies = cx.store.authority().policies_by_time();
    let mut every: Vec<&ZoneMap> = policies.iter().map(|(_, policy)| &policy.zones).collect();
    let mut files: Vec<_> = commits.iter().filter_map(|commit| commit.map.clone()).collect();
    files.dedup_by(|one, other| Rc::ptr_eq(one, other));
    every.extend(files.iter().map(|map| &**map));
    let maps = Maps { published: every, local: Ok(None), earlier: None, gap: None, case: Case::Insensitive };
    asked.zone.iter().try_for_each(|zone| maps.require_known(zone))?;
    // Most paths change many times, and each is matched once.
    let mut known = HashMap::new();
    for commit in &mut commits {
        commit.changes.retain(|path, change| {
            let is_zoned = || !maps.zones_written(&path.text(), change).is_empty();
            *known.entry((path.clone(), change.has_link())).or_insert_with(is_zoned)
        });
    }
    let zoned = known.iter().filter(|(_, is_zoned)| **is_zoned).map(|((path, _), _)| path);
    let mut changes = history::judge_history(cx, objects, &commits, zoned, usize::MAX, false)?;

    let before: HashSet<String> = match &since {
        Some(Bound::Commit(commit)) => {
            let after: HashSet<_> = first_parents(objects, &head, commit)?.into_iter().collect();
            commits.iter().map(|it| it.id.clone()).filter(|id| !after.contains(id.as_str())).collect()
        }
        Some(Bound::Time(_)) | None => HashSet::new(),
    };
    changes.retain(|row| {
        let is_early = before.contains(&row.commit) || matches!(since, Some(Bound::Time(since)) if row.date < since);
        let is_late = beyond.contains(&row.commit) || matches!(until, Some(Bound::Time(until)) if row.date > until);
        !is_early && !is_late && (asked.zone.is_none() || row.zone == asked.zone)
    });
    Ok(Report { head, uncovered: changes.iter().filter(|row| !row.covered).count(), changes })
}
