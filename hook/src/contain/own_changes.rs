//! What `cycle` did while a call was running, so that containment does not take it for the command's own work.

use std::{
    fs,
    path::{Path, PathBuf},
};

use cycle_core::{Digest, Time, access::Permit};
use cycle_refs::Repo;
use serde::{Deserialize, Serialize};

use super::{
    disk::{self, Stat},
    objects::{blob_id, hash_kind},
    window,
};
use crate::state::Seal;

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) enum OwnChange {
    /// The mode and blob id that it left at a path; `None` if it removed the file.
    Wrote(String, Option<(u32, String)>),
    /// A grant that ran for a while, though perhaps neither when the call began nor when it ended.
    Granted(Box<Permit>),
}

fn folder(repo: &Repo) -> PathBuf {
    disk::guard_folder(repo).join("own-changes")
}

/// It may fail, as in a sandbox that keeps the git directory read-only. The change is then put back, and kept.
fn note(repo: &Repo, change: impl FnOnce() -> OwnChange) {
    let Some(seal) = window::any_open(repo).then(|| Seal::read(repo)).flatten() else { return };
    let change = change();
    let name = Digest::of(seal.close(&change).as_bytes()).to_string();
    _ = disk::write_private(&folder(repo).join(name), seal.close(&(cycle_refs::now(), change)).as_bytes());
}

/// Says that `cycle` itself has just written, or removed, the file at `path` in the work tree at `root`.
pub fn note_own_write(root: &Path, path: &str) {
    let Ok(Some(repo)) = Repo::discover(root) else { return };
    let version = |stat: Stat| {
        let bytes = disk::read(&root.join(path), stat.mode).ok()?;
        Some((stat.mode, blob_id(hash_kind(&repo), &bytes)?))
    };
    note(&repo, || OwnChange::Wrote(path.into(), Stat::at(root, path).and_then(version)));
}

pub(crate) fn note_permit(repo: &Repo, permit: &Permit) {
    note(repo, || OwnChange::Granted(Box::new(permit.clone())));
}

pub(super) fn own_changes(repo: &Repo) -> Vec<(Time, OwnChange)> {
    let (seal, files) = (Seal::read(repo), fs::read_dir(folder(repo)).into_iter().flatten().flatten());
    files.filter_map(|file| seal.as_ref()?.open(&fs::read(file.path()).ok()?)).collect()
}

/// For when no call is running.
pub(super) fn forget(repo: &Repo) {
    _ = fs::remove_dir_all(folder(repo));
}
