//! `audit`: every zoned change on the trunk, and the record that covers it. It needs no key.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
    rc::Rc,
};

use cycle_core::{
    Check, Failure, Name, Span, Time,
    access::Maps,
    cover::{self, Audited, Commit, RecordKind},
    event::{Entry, GitPath},
    limits, paths, text,
    zones::{Case, Email, ZoneId, ZoneMap},
};
use cycle_refs::sync::{board_remote, default_remote};
use serde::Serialize;

use crate::{
    Frontend, Result, Session,
    git::{self, Missing, Objects, Trunk},
    recorded::Tasks,
    session::parse_map,
};

#[derive(Default)]
pub struct Auditing {
    pub zone: Option<ZoneId>,
    /// Each a date or a revision.
    pub since: Option<String>,
    pub until: Option<String>,
    pub offline: bool,
}

#[derive(Clone, Serialize)]
pub struct Row {
    pub commit: String,
    pub path: String,
    /// `None` only in `why`, for a path in no zone.
    pub zone: Option<ZoneId>,
    pub covered: bool,
    /// The last of `tasks`.
    pub task: Option<Name>,
    /// Those who agreed to the goal, and those in `signed_off_by`.
    pub approved_by: BTreeSet<Email>,
    pub signed_off_by: BTreeSet<Email>,
    /// Every task whose record is part of the change, in order.
    pub tasks: Vec<Name>,
    pub record: Option<RecordKind>,
    /// Why it is not covered.
    pub reason: Option<String>,
    pub date: Time,
    pub author: String,
    pub subject: String,
}

#[derive(Serialize)]
pub struct Report {
    /// The newest commit that was read.
    pub head: String,
    /// Oldest first.
    pub changes: Vec<Row>,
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
        let cells = |row: &Row| {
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

fn rows(Audited { commit, path, zones, records, agreed, why }: Audited) -> Vec<Row> {
    let row = |zone: Option<ZoneId>| {
        let by = |only_content: bool| {
            let agreed = agreed.iter().filter(|it| Some(&it.zone) == zone.as_ref() && (it.content || !only_content));
            agreed.map(|it| it.by.clone()).collect()
        };
        Row {
            commit: commit.id.clone(),
            path: path.to_string(),
            covered: why.is_none(),
            task: records.last().map(|record| record.task.id.clone()),
            approved_by: by(false),
            signed_off_by: by(true),
            tasks: records.iter().map(|record| record.task.id.clone()).collect(),
            record: records.last().map(|record| record.kind),
            reason: why.clone(),
            date: commit.at,
            author: commit.author.clone(),
            subject: commit.subject.clone(),
            zone,
        }
    };
    if zones.is_empty() { vec![row(None)] } else { zones.into_iter().map(Some).map(row).collect() }
}

/// The first-parent commits of `tip` that `since` lacks, oldest first.
fn first_parents(objects: &Objects, tip: &str, since: &str) -> Result<Vec<String>> {
    let listed = objects.git().args(["rev-list", "--first-parent", "--reverse", tip, "--not", since, "--"]).text()?;
    Ok(listed.lines().map(str::to_owned).collect())
}

/// The first-parent commits of `tip` after the one that brought the board, with their changes under `paths`, or all.
fn commits(objects: &Objects, tip: &str, paths: &[GitPath]) -> Result<Vec<Commit>> {
    let anchored = objects.git().args(["rev-list", "--first-parent", tip, "--", paths::ANCHOR]).text()?;
    let Some(first) = anchored.lines().last() else { return Ok(Vec::new()) };
    // A map that is broken or too large leaves the published one.
    let read = |name: &str| parse_map(objects.text(name, paths::ZONES).ok()?.as_deref()).ok()?.map(Rc::<ZoneMap>::new);
    let (mut map, map_path) = (read(&format!("{first}:{}", paths::ZONES)), GitPath::from(paths::ZONES));
    let paths: Vec<_> = paths.iter().cloned().chain((!paths.is_empty()).then(|| map_path.clone())).collect();
    let options =
        ["--no-renames", "--first-parent", "--diff-merges=first-parent", "--sparse", tip, &format!("^{first}")];
    let mut commits = Vec::new();
    for raw in objects.log(&options, &paths)? {
        let commit = Commit {
            is_merge: raw.parents.len() > 1,
            parent: raw.parents.into_iter().next(),
            map: map.clone(),
            changes: raw.changes.into_iter().map(|change| change.into_change()).collect(),
            id: raw.id,
            at: raw.at,
            author: raw.author,
            subject: raw.subject,
        };
        if let Some(change) = commit.changes.get(&map_path) {
            map = change.after.as_ref().and_then(|Entry { blob, .. }| read(blob));
        }
        commits.push(commit);
    }
    Ok(commits)
}

pub fn audit(dir: &Path, frontend: &dyn Frontend, asked: &Auditing) -> Result<Report> {
    let mut session = Session::open_refs(dir, frontend)?;
    let repo = session.repo().clone();
    let remote = default_remote(&repo).filter(|_| !asked.offline);
    let objects = Objects::new(&repo, remote.as_deref().map_or(Missing::Refuse, Missing::Fetch));
    if let Some(remote) = &remote {
        let board = board_remote(&repo).ok().flatten();
        let pulled =
            session.store.pull(board.as_ref().unwrap_or(remote)).map(drop).and_then(|()| match Trunk::find(&repo)? {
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
        session.or_warn(pulled, "the audit goes by what this clone has");
    }
    session.require_whole()?;
    session.audit(&objects, asked)
}

impl Session<'_> {
    /// The trunk's commit on the remote, unless the local one is ahead of that.
    fn trunk_tip(&self) -> Result<String> {
        let missing = || {
            Failure::of(Check::Branch, "this clone has no trunk")
                .fix("name it as \"trunk\" in .zones/board.json, or pass --until REV")
        };
        let mut tips = Trunk::find(self.repo())?.map(|trunk| trunk.tips).unwrap_or_default();
        if let [local, remote] = &tips[..]
            && git::is_ancestor(self.repo(), remote, local)?
        {
            tips.pop();
        }
        Ok(tips.pop().ok_or_else(missing)?)
    }

    fn audit(&self, objects: &Objects, asked: &Auditing) -> Result<Report> {
        let why = "the history here is too shallow to audit";
        if let Ok(tip) = self.trunk_tip() {
            objects.unshallow(&tip, why)?;
        }
        let [since, until] = [(&asked.since, false), (&asked.until, true)]
            .map(|(given, is_end)| given.as_deref().map(|it| bound(objects, it, is_end)));
        let (since, until) = (since.transpose()?, until.transpose()?);
        let head = match &until {
            Some(Bound::Commit(commit)) => objects.unshallow(commit, why).map(|()| commit.clone())?,
            Some(Bound::Time(_)) | None => self.trunk_tip()?,
        };
        // The period may end in the middle of a landing, which is judged whole.
        let beyond = match (&until, self.trunk_tip()) {
            (Some(Bound::Commit(_)), Ok(tip)) => first_parents(objects, &tip, &format!("{head}^@"))?,
            _ => Vec::new(),
        };
        let beyond = beyond.strip_prefix(std::slice::from_ref(&head)).unwrap_or_default();
        let beyond = &beyond[..beyond.len().min(limits::REBASED_COMMITS)];
        let mut commits = commits(objects, beyond.last().unwrap_or(&head), &[])?;

        let policies = self.store.authority().policies_by_time();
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
        let mut changes = self.judge_history(objects, &commits, zoned, usize::MAX, false)?;

        let before: HashSet<String> = match &since {
            Some(Bound::Commit(commit)) => {
                let after: HashSet<_> = first_parents(objects, &head, commit)?.into_iter().collect();
                commits.iter().map(|it| it.id.clone()).filter(|id| !after.contains(id.as_str())).collect()
            }
            Some(Bound::Time(_)) | None => HashSet::new(),
        };
        changes.retain(|row| {
            let is_early =
                before.contains(&row.commit) || matches!(since, Some(Bound::Time(since)) if row.date < since);
            let is_late = beyond.contains(&row.commit) || matches!(until, Some(Bound::Time(until)) if row.date > until);
            !is_early && !is_late && (asked.zone.is_none() || row.zone == asked.zone)
        });
        Ok(Report { head, uncovered: changes.iter().filter(|row| !row.covered).count(), changes })
    }

    /// The changes of the latest `limit` commits of `tip` to these files or folders, covered or not, oldest first.
    pub(crate) fn history_of(&self, objects: &Objects, tip: &str, paths: &[String], limit: usize) -> Result<Vec<Row>> {
        let Some(head) = objects.commit(tip)? else { return Ok(Vec::new()) };
        let is_asked = |path: &GitPath| {
            let path = path.text();
            !paths::is_within(&path, ".zones") && paths.iter().any(|it| it.is_empty() || paths::is_within(&path, it))
        };
        let specs: Vec<_> = paths.iter().filter(|path| !path.is_empty()).map(|path| path.as_str().into()).collect();
        let mut commits = commits(objects, &head, &specs)?;
        commits.iter_mut().for_each(|commit| commit.changes.retain(|path, _| is_asked(path)));
        let mut touching = commits.iter().enumerate().rev().filter(|(_, commit)| !commit.changes.is_empty());
        let commits = &commits[touching.nth(limit).map_or(0, |(at, _)| at + 1)..];
        let touched: HashSet<_> = commits.iter().flat_map(|commit| commit.changes.keys()).collect();
        self.judge_history(objects, commits, touched.into_iter(), limit.max(limits::TASKS_OF_PATH), true)
    }

    fn judge_history<'p>(
        &self,
        objects: &Objects,
        commits: &[Commit],
        paths: impl Iterator<Item = &'p GitPath>,
        tasks_of_path: usize,
        is_excerpt: bool,
    ) -> Result<Vec<Row>> {
        let progress = self.frontend.progress("auditing", commits.len());
        let (mut tasks, paths) = (Tasks::new(&self.store), paths.map(GitPath::text).collect::<Vec<_>>());
        tasks.add_touching(paths.iter().map(|path| &**path), tasks_of_path)?;
        let (records, authority) = (tasks.records(), self.store.authority());
        let audited = objects
            .judging(|git| cover::audit(commits, &records, authority, is_excerpt, git, || progress.advance(1)))?;
        Ok(audited.into_iter().flat_map(rows).collect())
    }
}
