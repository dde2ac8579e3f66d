//! Records of merged work that could not be staged at the close. The next start or close on the trunk stages them.

use std::{fs, path::PathBuf};

use cycle_core::{paths, task::Task};
use cycle_refs::write_atomic;

use super::{checkout::CheckoutState, stage, view::View};
use crate::{Context, Error, Result, git};

/// An empty file for each task, so that two work trees never lose each other's.
fn owed_folder(cx: &Context) -> PathBuf {
    cx.repo().local_dir().join("owed")
}

pub(super) fn owes_records(cx: &Context) -> bool {
    fs::read_dir(owed_folder(cx)).is_ok_and(|mut entries| entries.next().is_some())
}

/// Keeps the task's records for later. False if the board keeps none in git.
pub(super) fn owe_records(cx: &Context, task: &Task) -> Result<bool> {
    if stage::keeps_task_files(cx) {
        write_atomic(owed_folder(cx).join(task.subject.to_string()), "")?;
    }
    Ok(stage::keeps_task_files(cx))
}

/// Stages the owed records whose task has reached this checkout of the trunk. Before that, a staged copy would stop the pull.
pub(super) fn stage_owed_records(cx: &Context, site: &CheckoutState) -> Result<Vec<String>> {
    let mut staged = Vec::new();
    for entry in fs::read_dir(owed_folder(cx)).into_iter().flatten().flatten() {
        let Ok(subject) = entry.file_name().to_string_lossy().parse() else { continue };
        let Some(task) = cx.store.task(subject)? else { continue };
        if git::text_at(cx.repo(), "HEAD", &paths::task(&task.id))?.is_none() {
            continue;
        }
        if git::text_at(cx.repo(), "HEAD", &paths::audit(&task.id))?.is_none() && !site.is_incoming(View::Audit(&task))
        {
            staged.extend(stage::write_and_stage(cx, [View::Audit(&task)])?);
            staged.extend(stage::write_lessons(cx, site, &task)?);
        }
        fs::remove_file(entry.path()).map_err(Error::io(&entry.path()))?;
    }
    Ok(staged)
}
