//! Which signed record covers each change in a range of commits.

use std::collections::BTreeSet;

use cycle_core::{
    Name, Time,
    cover::{Audited, Ground, Line, RecordKind},
    paths,
    zones::{Email, ZoneId},
};
use serde::Serialize;

use super::judging::ask_judge;
use crate::{
    Context, Result,
    git::{Objects, Protected},
};

#[derive(Clone, Serialize)]
pub struct CoverageRow {
    pub branch: String,
    pub commit: String,
    pub path: String,
    /// `None` for a guard file, and in `why` for a path in no zone.
    pub zone: Option<ZoneId>,
    pub covered: bool,
    /// Whether it was signed only after it had landed.
    pub late: bool,
    /// The last of `tasks`.
    pub task: Option<Name>,
    /// Those who agreed to the goal, and those in `signed_off_by`.
    pub approved_by: BTreeSet<Email>,
    pub signed_off_by: BTreeSet<Email>,
    /// Every task whose record is part of the change, in order.
    pub tasks: Vec<Name>,
    pub record: Option<RecordKind>,
    /// The events that it rests on.
    pub events: BTreeSet<Ground>,
    /// Why it is not covered.
    pub reason: Option<String>,
    pub date: Time,
    pub author: String,
    pub subject: String,
}

/// One for each zone of the change.
pub(crate) fn rows(line: &Line, audited: &Audited) -> Vec<CoverageRow> {
    let (Audited { depth, commit, path, zones, verdict }, reason) = (audited, audited.reason());
    let cover = verdict.clone().unwrap_or_default();
    let row = |zone: Option<&ZoneId>| {
        let by = |only_content: bool| {
            let agreed = cover.agreed.iter().filter(|it| Some(&it.zone) == zone && (it.content || !only_content));
            agreed.map(|it| it.by.clone()).collect()
        };
        CoverageRow {
            branch: line.name.clone(),
            commit: commit.id.clone(),
            path: path.to_string(),
            zone: zone.cloned(),
            covered: verdict.is_ok(),
            late: cover.is_late,
            task: cover.records.last().map(|record| record.task.id.clone()),
            approved_by: by(false),
            signed_off_by: by(true),
            tasks: cover.records.iter().map(|record| record.task.id.clone()).collect(),
            record: cover.records.last().map(|record| record.kind),
            events: cover.grounds.clone(),
            reason: reason.clone(),
            date: line.date(*depth),
            author: commit.author.clone(),
            subject: commit.subject.clone(),
        }
    };
    if zones.is_empty() { vec![row(None)] } else { zones.iter().map(Some).map(row).collect() }
}

/// The first-parent commit of `tip` that brought the board.
pub(crate) fn first_with_board(objects: &Objects, tip: &str) -> Result<Option<String>> {
    let anchored = objects.git().args(["rev-list", "--first-parent", tip, "--", paths::ANCHOR]).text()?;
    Ok(anchored.lines().last().map(String::from))
}

/// The changes of the latest `limit` commits of HEAD to these files or folders, covered or not, oldest first.
pub(crate) fn history_of(cx: &Context, objects: &Objects, paths: &[String], limit: usize) -> Result<Vec<CoverageRow>> {
    let Some(head) = objects.commit("HEAD")? else { return Ok(Vec::new()) };
    let Some(first) = first_with_board(objects, &head)? else { return Ok(Vec::new()) };
    let (protected, here) =
        (Protected::here(cx.repo(), cx.anchor())?.branches, cx.repo().branch()?.unwrap_or_default());
    // A branch that is not protected goes on from the trunk.
    let name = protected.iter().find(|it| it.name == here).or(protected.first()).map_or(&here, |it| &it.name);
    let is_asked = |path: &str| {
        !paths::is_within(path, ".zones") && paths.iter().any(|it| it.is_empty() || paths::is_within(path, it))
    };
    let only = paths.iter().map(|path| if path.is_empty() { "." } else { path }).chain([paths::ZONES]);
    ask_judge(&cx.store, objects, &protected, |judge, git| {
        let line = Line::new(name, Some(&head), git).only(only.map(Into::into).collect());
        let count = line.after(&first).unwrap_or_default();
        let touches =
            |depth: &usize| line.at(*depth).is_some_and(|it| it.changes.keys().any(|path| is_asked(&path.text())));
        let audited = judge.audit(&line, (0..count).filter(touches).nth(limit).unwrap_or(count), || ());
        audited.iter().filter(|it| is_asked(&it.path.text())).flat_map(|it| rows(&line, it)).collect()
    })
}
