//! `.zones/state/grants/<ID>.json`: a running grant, with the signed events that it relies on.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use cycle_core::{KeyId, Name, access::Permit, event::RawEvent, guard::Standing, paths};
use cycle_refs::{
    Error, Repo, Result, Store,
    keys::{Keys, KnownKey},
    read_text, write_atomic,
};
use serde::{Deserialize, Serialize};

use super::{Seal, outlook::Sources};

#[derive(Serialize, Deserialize)]
pub(super) struct GrantFile {
    pub permit: Permit,
    /// The authority's and the task's. With them the grant outlives a lost index.
    pub events: Vec<RawEvent>,
}

fn folder(root: &Path) -> PathBuf {
    root.join(paths::STATE).join("grants")
}

pub(super) fn path(root: &Path, task: &Name) -> PathBuf {
    folder(root).join(format!("{task}.json"))
}

fn holder_path(repo: &Repo) -> PathBuf {
    repo.local_dir().join("holder")
}

fn recorded_holder(repo: &Repo) -> Result<Option<KeyId>> {
    Ok(read_text(&holder_path(repo))?.and_then(|text| text.parse().ok()))
}

/// This user's machine key, else the last one to work in this clone: a harness may run its hooks with another `HOME`.
pub(super) fn holder(repo: &Repo, keys: &Keys, known: Option<KnownKey>) -> Result<Option<KeyId>> {
    keys.known_machine(known)?.map_or_else(|| recorded_holder(repo), |key| Ok(Some(key.id)))
}

/// Makes the grant files of the store's work tree match the board, and records `holder` for the clone. The grant of
/// the branch that is checked out is written here; that of another, by the first hook call on it.
pub fn refresh(store: &Store, holder: Option<KeyId>) -> Result<()> {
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

fn update(store: &Store, root: &Path, given: Option<KeyId>) -> Result<()> {
    let repo = store.repo();
    if let Some(key) = given
        && recorded_holder(repo)? != given
    {
        write_atomic(holder_path(repo), key.to_string())?;
    }
    let holder = given.map_or_else(|| holder(repo, &Keys::locate(), None), |key| Ok(Some(key)))?;
    let branch = repo.branch()?.unwrap_or_default();
    let tasks = store.running_on(&branch)?;
    let standing = (!tasks.is_empty()).then(|| Standing::of(&tasks, &branch, holder, store.authority().now()));
    let mut missing = if let Some(Standing::Running(permit)) = standing { Some(*permit) } else { None };
    missing.iter().for_each(|permit| crate::contain::vouch::note_permit(repo, permit));
    let current = missing.as_ref().map(|permit| path(root, &permit.task));

    let seal = Seal::read(repo);
    let files = fs::read_dir(folder(root)).into_iter().flatten().flatten().map(|entry| entry.path());
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "json")) {
        let found = seal.as_ref().and_then(|seal| seal.open::<GrantFile>(&fs::read(&file).ok()?)).map(|it| it.permit);
        if Some(&file) == current.as_ref() {
            missing.take_if(|permit| found.as_ref() == Some(permit));
            continue;
        }
        let elsewhere = found.filter(|permit| permit.branch != branch && Some(permit.holder) == holder);
        let summary = elsewhere.map(|permit| store.summary(permit.subject)).transpose()?.flatten();
        if !summary.is_some_and(|task| task.running) {
            // Another process may have removed it, and a file that stays opens nothing.
            _ = fs::remove_file(&file);
        }
    }
    missing.map_or(Ok(()), |_| Sources::read(repo, root).renew(store.anchor(), holder))
}
