//! What a command does for the hook after a write, so that the next tool call has no work to catch up on.

use std::{fs, io::ErrorKind, path::Path};

use cycle_core::{KeyId, guard::GrantState, limits};
use cycle_refs::{Error, Reader, Result, keys::Keys, write_atomic};

use crate::{
    contain::own_changes,
    state::{
        Seal, Sources,
        grants::{GrantFile, folder, holder, holder_path, path, recorded_holder},
    },
};

/// Makes the grant files of the store's work tree match the board, and records `holder` for the clone. The grant of
/// the branch that is checked out is written here; that of another, by the first hook call on it.
pub fn refresh(store: &Reader, holder: Option<KeyId>) -> Result<()> {
    let Some(root) = store.repo().work_tree() else { return Ok(()) };
    match update(store, root, holder) {
        Err(Error::ReadOnly(_)) => Ok(()),
        Err(Error::Io { source, .. })
            if matches!(source.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) =>
        {
            Ok(())
        }
        done => done,
    }
}

fn update(store: &Reader, root: &Path, given: Option<KeyId>) -> Result<()> {
    let repo = store.repo();
    if let Some(key) = given
        && recorded_holder(repo)? != given
    {
        write_atomic(holder_path(repo), key.to_string())?;
    }
    let holder = given.map_or_else(|| holder(repo, &Keys::locate(), None), |key| Ok(Some(key)))?;
    let (names, mut missing, mut is_long) = (repo.branch_names()?, None, false);
    for name in names.iter().rev() {
        let tasks = store.running_on(name)?;
        is_long |= tasks.iter().any(|task| task.history.len() > limits::LONG_HISTORY);
        if let GrantState::Running(permit) = GrantState::of(&tasks, name, holder, store.authority().now()) {
            missing = Some(*permit);
        }
    }
    missing.iter().for_each(|permit| own_changes::note_permit(repo, permit));
    let current = missing.as_ref().map(|permit| path(root, &permit.task));

    let seal = Seal::read(repo);
    let files = fs::read_dir(folder(root)).into_iter().flatten().flatten().map(|entry| entry.path());
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "json")) {
        let found = seal.as_ref().and_then(|seal| seal.open::<GrantFile>(&fs::read(&file).ok()?)).map(|it| it.permit);
        if Some(&file) == current.as_ref() {
            missing.take_if(|permit| !is_long && found.as_ref() == Some(permit));
            continue;
        }
        let elsewhere = found.filter(|permit| !names.contains(&permit.branch) && Some(permit.holder) == holder);
        let summary = elsewhere.map(|permit| store.summary(permit.subject)).transpose()?.flatten();
        if !summary.is_some_and(|task| task.running) {
            // Another process may have removed it, and a file that stays opens nothing.
            _ = fs::remove_file(&file);
        }
    }
    missing.map_or(Ok(()), |_| Sources::read(repo, root).renew(store.anchor(), holder))
}
