//! A fast-forward or a rebase lands a branch as several commits, and nothing in git says where the branch begins or ends.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use cycle_core::{
    cover::Repository,
    event::{FileChange, GitPath},
    limits, paths,
    task::Task,
};
use cycle_refs::sync::default_remote;

use super::coverage;
use crate::{
    Context, Result,
    board::zone_map,
    git::{Missing, Objects, RawCommit, is_id},
};

/// Some commits of `log`, by position.
type Chosen = BTreeSet<usize>;

fn change_of(commit: &RawCommit, path: &GitPath) -> Option<FileChange> {
    let change = commit.changes.iter().find(|change| change.path == *path)?;
    Some(FileChange { before: change.before.first().cloned().flatten(), after: change.after.clone() })
}

fn net(log: &[RawCommit], chosen: &Chosen) -> BTreeMap<GitPath, FileChange> {
    let mut net = BTreeMap::<_, FileChange>::new();
    for change in chosen.iter().flat_map(|at| &log[*at].changes) {
        let before = change.before.first().cloned().flatten();
        net.entry(change.path.clone()).or_insert(FileChange { before, after: None }).after.clone_from(&change.after);
    }
    net.retain(|_, change| change.before != change.after);
    net
}

/// The commits around the chosen ones that bring `path` back to what it was, as with a file that came and went.
fn undoing(log: &[RawCommit], chosen: &Chosen, path: &GitPath) -> Option<Vec<usize>> {
    let steps: Vec<_> =
        log.iter().enumerate().filter_map(|(at, commit)| Some((at, change_of(commit, path)?))).collect();
    let (first, last) =
        (steps.iter().position(|it| chosen.contains(&it.0))?, steps.iter().rposition(|it| chosen.contains(&it.0))?);
    let mut spans = (0..=first).rev().flat_map(|from| (last..steps.len()).map(move |to| (from, to)));
    let (from, to) = spans.find(|(from, to)| steps[*from].1.before == steps[*to].1.after)?;
    Some(steps[from..=to].iter().map(|(at, _)| *at).collect())
}

/// Adds to the commits that brought a submission the others of its branch that bear on what landed.
pub(super) fn whole_landing(cx: &Context, task: &Task, commits: Vec<String>, tip: &str) -> Result<Vec<String>> {
    let objects = Objects::new(cx.repo(), Missing::Ignore);
    let base = task.submissions.last().and_then(|it| it.submission.diff.base.as_ref()).filter(|base| is_id(base));
    let base = base.map(|base| objects.commit(base)).transpose()?.flatten().map(|base| format!("^{base}"));
    let line = objects.git().args(["rev-list", "--first-parent", "--reverse", tip]).args(base).arg("--").text()?;
    let line: Vec<_> = line.lines().collect();
    let position = |commit: Option<&String>| line.iter().position(|it| Some(*it) == commit.map(String::as_str));
    let Some((first, last)) = position(commits.first()).zip(position(commits.last())) else { return Ok(commits) };
    let around =
        &line[first.saturating_sub(limits::REBASED_COMMITS)..line.len().min(last + 1 + limits::REBASED_COMMITS)];
    let (Some(oldest), Some(newest)) = (around.first(), around.last()) else { return Ok(commits) };
    let range = ["--no-renames", "--first-parent", "--diff-merges=off", newest, "--not", &format!("{oldest}^@")];
    let log = objects.log(&range, &[])?;

    let mut chosen: Chosen = (0..log.len()).filter(|at| commits.contains(&log[*at].id)).collect();
    let submitted: HashSet<_> =
        task.submissions.last().iter().flat_map(|it| &it.submission.diff.files).map(|it| it.git_path()).collect();
    let is_extra = |path: &&GitPath| !submitted.contains(*path) && paths::view_name(&path.text()).is_none();
    while let Some(more) = net(&log, &chosen)
        .keys()
        .filter(is_extra)
        .filter_map(|path| undoing(&log, &chosen, path))
        .find(|it| !it.iter().all(|at| chosen.contains(at)))
    {
        chosen.extend(more);
    }
    chosen.extend(rewrites(cx, &objects, task, &log, &chosen)?);
    Ok(chosen.into_iter().map(|at| log[at].id.clone()).collect())
}

/// The commits that came in right behind the chosen ones, and that change a zone with no record.
fn rewrites(cx: &Context, objects: &Objects, task: &Task, log: &[RawCommit], chosen: &Chosen) -> Result<Vec<usize>> {
    let Some(last) = chosen.last().copied().filter(|last| log[*last].parents.len() == 1) else {
        return Ok(Vec::new());
    };
    let is_others = |path: &GitPath| {
        paths::view_name(&path.text()).is_some_and(|(folder, name)| folder == paths::TASKS && name != task.id.as_str())
    };
    let is_own = |at: &usize| {
        let commit = &log[*at];
        commit.parents.len() == 1
            && commit.author == log[last].author
            && !commit.changes.iter().any(|it| is_others(&it.path))
    };
    let (own, local) = ((last + 1..log.len()).take_while(is_own).collect::<Chosen>(), zone_map::local(cx));
    let (maps, mut later) = (zone_map::maps(cx, &local), net(log, &own));
    later.retain(|path, _| !maps.zones_of(&path.text()).is_empty());
    let Some(end) = own.last().filter(|_| !later.is_empty()) else { return Ok(Vec::new()) };

    // Where the branch is still to be had, it says what was the task's. A revert of the landing never is.
    let (branch, remote) = (task.branch().unwrap_or_default(), default_remote(cx.repo()).unwrap_or_default());
    let tips =
        [format!("refs/heads/{branch}"), format!("refs/remotes/{remote}/{branch}")].map(|name| objects.commit(&name));
    let (tips, landed) =
        (tips.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()?, net(log, chosen));
    let mut paths = Vec::new();
    for path in later.keys() {
        let versions: Vec<_> = own.iter().filter_map(|at| Some(change_of(&log[*at], path)?.after)).collect();
        let in_branch =
            objects.judging(|git| tips.iter().filter_map(|tip| git.entry(tip, path)).collect::<Vec<_>>())?;
        let is_revert = landed.get(path).is_some_and(|change| versions.first() == Some(&change.before));
        let is_tasks = if tips.is_empty() { !is_revert } else { in_branch.iter().any(|it| versions.contains(it)) };
        paths.extend(is_tasks.then(|| path.to_string()));
    }
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let rows = coverage::history_of(cx, objects, &log[*end].id, &paths, own.len())?;
    Ok(own.into_iter().filter(|at| rows.iter().any(|row| row.commit == log[*at].id && !row.covered)).collect())
}
