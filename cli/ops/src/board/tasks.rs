//! Finding the task that a caller means, and its branch.

use cycle_core::{Check, EventId, Failure, KeyId, event::ChangedFile, paths, task::Task, text};
use cycle_refs::Reader;

use crate::{Context, Result};

/// The task that `id` names; with none, the task of this branch.
pub fn find(cx: &Context, id: Option<&str>) -> Result<Task> {
    if let Some(id) = id {
        return Ok(cx.store.find_task(id)?);
    }
    let place = cx
        .repo()
        .work_branch()?
        .map_or_else(|| "HEAD is detached".into(), |branch| format!("{} has no task", text::line(&branch)));
    let none = || {
        Failure::of(Check::Task, format!("no task was named, and {place}"))
            .fix("name one of `cycle list`, or cycle start ID")
            .into()
    };
    of_branch(cx)?.ok_or_else(none)
}

/// The task of this branch: ours before others', running before open before finished, then the newest.
pub(crate) fn of_branch(cx: &Context) -> Result<Option<Task>> {
    Ok(best_task(cx, &cx.repo().branch_names()?)?.map(|(task, _)| task))
}

/// The name that grants know this checkout by. After `git branch -m` it is the name that the branch's task was
/// started under, and on a detached HEAD that of the branch that the work tree was last on.
pub(crate) fn granted_branch(cx: &Context) -> Result<Option<String>> {
    let names = cx.repo().branch_names()?;
    let known = if names.len() > 1 { best_task(cx, &names)?.map(|(_, name)| name) } else { None };
    Ok(known.or(names.first()).cloned())
}

/// The task of a branch that has had these names, and the name that it knows.
fn best_task<'n>(cx: &Context, names: &'n [String]) -> Result<Option<(Task, &'n String)>> {
    let key = cx.keys.machine_id()?;
    let rank = |task: &Task, branch: &str| {
        let ours = task.grants.iter().any(|grant| Some(grant.holder.key) == key && grant.branch == branch);
        let running = task.running().any(|grant| grant.branch == branch);
        std::cmp::Reverse((ours && task.state.is_open(), task.state.is_open(), running, ours))
    };
    let mut found = Vec::new();
    for name in names {
        let mut tasks = cx.store.running_on(name)?;
        // Nothing outranks our own running task, and each other one costs a fold.
        if !tasks.iter().any(|task| rank(task, name).0 == (true, true, true, true)) {
            tasks.extend(cx.store.latest_on_branch(name, 4)?);
        }
        found.extend(tasks.into_iter().map(|task| (task, name)));
    }
    Ok(found.into_iter().min_by_key(|(task, name)| rank(task, name)))
}

pub(crate) fn load(store: &Reader, subject: EventId) -> Result<Task> {
    store
        .task(subject)?
        .ok_or_else(|| Failure::of(Check::Task, format!("no task has the subject {subject}")).fix("cycle fsck").into())
}

/// The branch of the task's work so far, or of what `holder` asked access for, or else a new name.
pub(crate) fn planned_branch(task: &Task, holder: KeyId) -> String {
    let own = task.grants.iter().rfind(|grant| grant.holder.key == holder);
    let granted = own.or_else(|| task.grants.iter().rfind(|grant| !grant.holder.guest)).or(task.grants.last());
    let asked =
        || task.requests.iter().rfind(|request| request.by.key == holder).map(|request| request.ask.branch.clone());
    let name = || format!("task/{}-{}", task.id, text::slug(&task.scope.title)).trim_end_matches('-').to_owned();
    granted.map(|grant| grant.branch.clone()).or_else(asked).unwrap_or_else(name)
}

/// What a grant's branch is called in this clone, or its signed name if it is not here.
pub fn present_name(cx: &Context, branch: &str) -> String {
    cx.repo().current_name(branch).ok().flatten().unwrap_or_else(|| branch.into())
}

/// The first few tasks whose files under `.zones/tasks/` are among `files`. Anyone can write those, so they prove nothing.
pub(crate) fn of_files(cx: &Context, files: &[ChangedFile]) -> Vec<Task> {
    let views = files.iter().filter(|file| file.blob.is_some()).filter_map(|file| paths::view_name(&file.path));
    let names = views.filter(|(folder, _)| *folder == paths::TASKS).take(4);
    names.filter_map(|(_, name)| cx.store.find_task(name).ok()).collect()
}
