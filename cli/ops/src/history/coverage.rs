//! Which signed record covers each change in a range of commits.

use std::{
    collections::{BTreeSet, HashSet},
    rc::Rc,
};

use cycle_core::{
    Name, Time,
    cover::{self, Audited, Commit, RecordKind},
    event::{Entry, GitPath},
    limits, paths,
    zones::{Email, ZoneId, ZoneMap},
};
use serde::Serialize;

use super::candidates::Candidates;
use crate::{Context, Result, board::zone_map::parse, git::Objects};

#[derive(Clone, Serialize)]
pub struct CoverageRow {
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

fn rows(Audited { commit, path, zones, records, agreed, why }: Audited) -> Vec<CoverageRow> {
    let row = |zone: Option<ZoneId>| {
        let by = |only_content: bool| {
            let agreed = agreed.iter().filter(|it| Some(&it.zone) == zone.as_ref() && (it.content || !only_content));
            agreed.map(|it| it.by.clone()).collect()
        };
        CoverageRow {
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

/// The first-parent commits of `tip` after the one that brought the board, with their changes under `paths`, or all.
pub(crate) fn commits_since_board(objects: &Objects, tip: &str, paths: &[GitPath]) -> Result<Vec<Commit>> {
    let anchored = objects.git().args(["rev-list", "--first-parent", tip, "--", paths::ANCHOR]).text()?;
    let Some(first) = anchored.lines().last() else { return Ok(Vec::new()) };
    // A map that is broken or too large leaves the published one.
    let read = |name: &str| parse(objects.text(name, paths::ZONES).ok()?.as_deref()).ok()?.map(Rc::<ZoneMap>::new);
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

/// The changes of the latest `limit` commits of `tip` to these files or folders, covered or not, oldest first.
pub(crate) fn history_of(
    cx: &Context,
    objects: &Objects,
    tip: &str,
    paths: &[String],
    limit: usize,
) -> Result<Vec<CoverageRow>> {
    let Some(head) = objects.commit(tip)? else { return Ok(Vec::new()) };
    let is_asked = |path: &GitPath| {
        let path = path.text();
        !paths::is_within(&path, ".zones") && paths.iter().any(|it| it.is_empty() || paths::is_within(&path, it))
    };
    let specs: Vec<_> = paths.iter().filter(|path| !path.is_empty()).map(|path| path.as_str().into()).collect();
    let mut commits = commits_since_board(objects, &head, &specs)?;
    commits.iter_mut().for_each(|commit| commit.changes.retain(|path, _| is_asked(path)));
    let mut touching = commits.iter().enumerate().rev().filter(|(_, commit)| !commit.changes.is_empty());
    let commits = &commits[touching.nth(limit).map_or(0, |(at, _)| at + 1)..];
    let touched: HashSet<_> = commits.iter().flat_map(|commit| commit.changes.keys()).collect();
    judge_history(cx, objects, commits, touched.into_iter(), limit.max(limits::TASKS_OF_PATH), true)
}

pub(crate) fn judge_history<'p>(
    cx: &Context,
    objects: &Objects,
    commits: &[Commit],
    paths: impl Iterator<Item = &'p GitPath>,
    tasks_of_path: usize,
    is_excerpt: bool,
) -> Result<Vec<CoverageRow>> {
    let progress = cx.frontend.progress("auditing", commits.len());
    let (mut tasks, paths) = (Candidates::new(&cx.store), paths.map(GitPath::text).collect::<Vec<_>>());
    tasks.add_touching(paths.iter().map(|path| &**path), tasks_of_path)?;
    let (records, authority) = (tasks.records(), cx.store.authority());
    let audited =
        objects.judging(|git| cover::audit(commits, &records, authority, is_excerpt, git, || progress.advance(1)))?;
    Ok(audited.into_iter().flat_map(rows).collect())
}
