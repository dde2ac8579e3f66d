//! The files that a running task has changed so far, and the other running tasks that have changed them too.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use cycle_core::{Check, EventId, Failure, Time, limits, paths::is_record, setup::is_setup_file, task::Task, text};
use cycle_refs::Repo;

use crate::{Context, Result, git};

/// The usual names of a trunk. Its commits are not the task's, though a rebase or a merge has brought them.
const TRUNKS: [&str; 4] = ["main", "master", "origin/main", "origin/master"];

/// What is committed on the task's branch in `repo`, and what is not committed yet.
pub(crate) fn changed_so_far(cx: &Context, repo: &Repo, task: &Task) -> Result<BTreeSet<String>> {
    let base = task.grants.iter().find_map(|grant| grant.base.clone()).filter(|base| git::is_id(base));
    let named = cx.store.anchor().trunk()?.into_iter().flat_map(|name| [name.into(), format!("origin/{name}")]);
    let own = repo.work_branch()?.unwrap_or_default();
    let is_own = |name: &String| name.strip_prefix("origin/").unwrap_or(name) == own;
    let trunks = TRUNKS.map(String::from).into_iter().chain(named).filter(|name| !is_own(name));
    let excluded = base.iter().cloned().chain(trunks).map(|name| format!("^{name}"));
    let options = ["--first-parent", "--no-merges", "--no-renames", "--no-show-signature", "--ignore-missing"];
    let mut log =
        repo.git(["log", "--format=", "--name-only", "-z"]).args(options).arg("HEAD").args(excluded).arg("--");
    let (committed, dirty) = std::thread::scope(|scope| {
        let committed = scope.spawn(|| log.output());
        let dirty = git::uncommitted(repo);
        (committed.join(), dirty)
    });
    let committed = committed.ok().transpose()?.map(|output| output.stdout).unwrap_or_default();
    let all = git::split(&committed).chain(dirty?.into_iter().map(|(path, _)| path));
    Ok(all.filter(|path| !is_record(path) && !is_setup_file(path)).collect())
}

/// The paths of the other running tasks: from git for this clone's work trees, and from the board for the rest.
fn others_paths(cx: &Context, own: EventId) -> Result<BTreeMap<EventId, BTreeSet<String>>> {
    let mut paths: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (subject, path) in cx.store.working_paths(limits::WORKING_PATHS)? {
        paths.entry(subject).or_default().insert(path);
    }
    let trees = cycle_hook::work_trees(cx.repo())?;
    for root in trees.iter().filter(|root| Some(root.as_path()) != cx.repo().work_tree()) {
        let Some(repo) = Repo::discover(root)? else { continue };
        for task in repo.work_branch()?.map(|branch| cx.store.running_on(&branch)).transpose()?.unwrap_or_default() {
            paths.entry(task.subject).or_default().extend(changed_so_far(cx, &repo, &task)?);
        }
    }
    paths.remove(&own);
    Ok(paths)
}

/// A warning for each other running task that has touched a file that `task`, which runs here, has touched.
pub(crate) fn overlaps(cx: &Context, task: &Task) -> Result<Vec<Failure>> {
    overlaps_with(cx, task, None)
}

/// Without `changed`, git is asked only if one of the others' files has been written here since the start.
pub(crate) fn overlaps_with(cx: &Context, task: &Task, changed: Option<&BTreeSet<String>>) -> Result<Vec<Failure>> {
    let Some((root, first)) = cx.repo().work_tree().zip(task.grants.first()) else { return Ok(Vec::new()) };
    let (others, known) = (others_paths(cx, task.subject)?, task.written_so_far());
    let carried: BTreeSet<_> = task.grants.iter().flat_map(|grant| &grant.carried).collect();
    let may_be_ours = |path: &String| {
        known.contains(path.as_str()) || carried.contains(path) || is_newer(&root.join(path), first.issued)
    };
    let ours = match changed {
        Some(changed) => changed,
        None if others.values().flatten().any(may_be_ours) => &changed_so_far(cx, cx.repo(), task)?,
        None => return Ok(Vec::new()),
    };
    let mut warnings = Vec::new();
    for (subject, theirs) in &others {
        let both: Vec<_> = theirs.intersection(ours).map(|path| text::clipped(path, 200)).collect();
        if let Some(other) = both.first().map(|_| cx.store.summary(*subject)).transpose()?.flatten() {
            let (id, owner, files) = (other.id, text::line(&other.owner), text::some_of(&both));
            let message = format!("{id}, which {owner} is running, has also changed {files}");
            warnings.push(Failure::of(Check::Overlap, message).fix(format!("cycle show {id}")));
        }
    }
    Ok(warnings)
}

/// The clock that stamps files runs a little behind.
fn is_newer(file: &Path, time: Time) -> bool {
    let written = file.symlink_metadata().and_then(|file| file.modified());
    written.is_ok_and(|written| Time::from(written).seconds() + 1 >= time.seconds())
}
