//! Giving up this clone's board for the remote's, after two were founded apart. Nothing of ours is deleted.

use std::path::PathBuf;

use cycle_core::{Check, Failure, paths, views};
use cycle_refs::{Repo, Store, sync, write_atomic};
use serde::Serialize;

use crate::{
    Error, Result,
    install::{self, Edits},
};

#[derive(Serialize)]
pub struct Adopted {
    /// The prefix of the refs that now hold the old board.
    pub archive: Option<String>,
    /// Its open tasks, as a file for `intake --from`.
    pub tasks: Option<PathBuf>,
}

/// `None` if this clone is on the remote's board already.
pub(super) fn adopt(repo: &Repo) -> Result<Option<Adopted>> {
    let theirs = install::remote_board(repo)?;
    let missing = || Failure::of(Check::Board, "no remote is known to have a board to adopt").fix("cycle sync");
    let theirs = install::anchor_of(repo, theirs.ok_or_else(missing)?)?;
    // The refs say which board is ours: a pull may have replaced the anchor already.
    let ours =
        sync::local_board(repo)?.map(cycle_core::Anchor::new).map_or_else(|| repo.anchor(), |it| Ok(Some(it)))?;
    let Some(ours) = ours.filter(|ours| ours.board != theirs.board) else { return Ok(None) };

    let file = repo.local_dir().join(format!("tasks-{:.12}.jsonl", ours.board));
    let mut lines = String::new();
    Store::open(repo.clone(), ours)?.each_task(|task| {
        lines.extend(task.state.is_open().then(|| format!("{}\n", views::json::task(&task))));
        Ok::<_, Error>(())
    })?;
    let tasks = (!lines.is_empty()).then(|| write_atomic(&file, lines).map(|()| file)).transpose()?;
    let mut edits = repo.work_tree().map(Edits::new);
    edits.iter_mut().try_for_each(|edits| edits.text(paths::ANCHOR, |_| Ok(theirs.to_text())))?;
    let archive = sync::archive_local_refs(repo)?;
    edits.map(Edits::write).transpose()?;
    Ok(Some(Adopted { archive, tasks }))
}
