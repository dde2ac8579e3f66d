//! Writing events as files in a branch.

use std::{collections::BTreeSet, fs};

use cycle_core::{Check, Failure, event::RawEvent, paths};
use cycle_refs::{Reader, Repo, sync::board_remote, write_atomic};

use super::carried::within_limits;
use crate::{Error, Result, git, install::Edits};

/// How many files of events are staged, and wait for a commit.
pub(super) fn count_staged(repo: &Repo) -> Result<usize> {
    let list = ["diff", "--cached", "--name-only", "-z", "--no-renames", "--diff-filter=A", "--", paths::EVENTS];
    Ok(git::split(&repo.git(list).run()?).count())
}

/// Stages a file for each event that the board's remote lacks, and the removal of each file whose event it has.
pub(super) fn stage(store: &Reader, repo: &Repo) -> Result<()> {
    update(store, repo, true)
}

/// Stages the removal of each file whose event the board's remote has.
pub(super) fn clear_shared(store: &Reader, repo: &Repo) -> Result<()> {
    update(store, repo, false)
}

fn update(store: &Reader, repo: &Repo, sends: bool) -> Result<()> {
    let Some(root) = repo.work_tree() else { return Ok(()) };
    let (folder, edits) = (root.join(paths::EVENTS), Edits::new(root));

    if !sends && !folder.exists() {
        return Ok(());
    }
    if !edits.is_inside(paths::EVENTS) || folder.is_symlink() {
        return Err(Failure::of(Check::Symlink, format!("{} is a link", paths::EVENTS)).into());
    }
    let unshared = store.events_missing_from(board_remote(repo).ok().flatten().as_deref())?;
    let wanted: BTreeSet<_> = unshared.iter().map(|raw| paths::event(raw.id())).collect();
    let tracked: BTreeSet<_> = git::split(&repo.git(["ls-files", "-z", "--", paths::EVENTS]).run()?).collect();
    let mut changed = Vec::new();
    for path in tracked.iter().filter(|path| paths::event_of(path).is_some() && !wanted.contains(*path)) {
        let file = root.join(path);
        let event = fs::read_to_string(&file).ok().and_then(|text| RawEvent::from_file(&text).ok());
        if event.map_or(Ok(false), |(_, event)| store.has_event(&event))? {
            fs::remove_file(&file).map_err(Error::io(&file))?;
            changed.push(path.clone());
        }
    }
    let files: Vec<_> = unshared.iter().filter(|_| sends).map(|raw| (paths::event(raw.id()), raw.to_file())).collect();
    let within = within_limits(files.len(), files.iter().map(|(_, text)| text.len()).sum());
    for (path, text) in files.into_iter().filter(|_| within.is_ok()) {
        if !tracked.contains(&path) || fs::read(root.join(&path)).ok().as_deref() != Some(text.as_bytes()) {
            write_atomic(root.join(&path), text)?;
            changed.push(path);
        }
    }
    if !changed.is_empty() {
        let stage = repo.git(["update-index", "--add", "--remove", "-z", "--stdin"]);
        stage.input(changed.join("\0") + "\0").run()?;
        _ = fs::remove_dir(folder);
    }
    Ok(within?)
}
