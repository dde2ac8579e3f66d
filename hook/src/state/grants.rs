//! `.zones/state/grants/<ID>.json`: a running grant, with the signed events that it relies on.

use std::path::{Path, PathBuf};

use cycle_core::{KeyId, Name, access::Permit, event::RawEvent, paths};
use cycle_refs::{
    Repo, Result,
    keys::{Keys, KnownKey},
    read_text,
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct GrantFile {
    pub permit: Permit,
    /// The authority's and the task's. With them the grant outlives a lost index.
    pub events: Vec<RawEvent>,
}

pub(crate) fn folder(root: &Path) -> PathBuf {
    root.join(paths::STATE).join("grants")
}

pub(crate) fn path(root: &Path, task: &Name) -> PathBuf {
    folder(root).join(format!("{task}.json"))
}

pub(crate) fn holder_path(repo: &Repo) -> PathBuf {
    repo.local_dir().join("holder")
}

pub(crate) fn recorded_holder(repo: &Repo) -> Result<Option<KeyId>> {
    Ok(read_text(&holder_path(repo))?.and_then(|text| text.parse().ok()))
}

/// This user's machine key, else the last one to work in this clone: a harness may run its hooks with another `HOME`.
pub(crate) fn holder(repo: &Repo, keys: &Keys, known: Option<KnownKey>) -> Result<Option<KeyId>> {
    keys.known_machine(known)?.map_or_else(|| recorded_holder(repo), |key| Ok(Some(key.id)))
}
