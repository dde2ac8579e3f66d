//! Git's objects, read through gix, which unlike git never fetches one that a partial clone lacks.

use std::{collections::HashMap, io};

use cycle_refs::{Error, Repo, Result};
use gix::{
    ObjectId,
    objs::{Exists, FindExt, Kind},
};

use super::git;

pub(super) fn hash_kind(repo: &Repo) -> gix::hash::Kind {
    let is_sha256 = repo.local_config("extensions.objectFormat").is_some_and(|it| it.eq_ignore_ascii_case("sha256"));
    if is_sha256 { gix::hash::Kind::Sha256 } else { gix::hash::Kind::Sha1 }
}

pub(super) fn blob_id(kind: gix::hash::Kind, bytes: &[u8]) -> Option<String> {
    Some(gix::objs::compute_hash(kind, Kind::Blob, bytes).ok()?.to_string())
}

pub(crate) struct Objects(gix::odb::Handle);

fn parse(id: &str) -> Option<ObjectId> {
    ObjectId::from_hex(id.as_bytes()).ok()
}

impl Objects {
    pub(crate) fn of(repo: &Repo) -> Result<Self> {
        let folder = repo.common_dir().join("objects");
        let opened = gix::odb::at(&folder, hash_kind(repo));
        let mut objects = opened.map_err(|error| Error::io(&folder)(io::Error::other(error.to_string())))?;
        objects.refresh_never();
        Ok(Self(objects))
    }

    pub(crate) fn blob(&self, id: &str) -> Option<Vec<u8>> {
        Some(self.0.find_blob(&parse(id)?, &mut Vec::new()).ok()?.data.to_vec())
    }

    /// The blobs that HEAD has at these paths, as far as they are here. `git gc` may remove any other blob.
    pub(super) fn committed(&self, repo: &Repo, paths: &[&str]) -> HashMap<String, String> {
        let listed = git::tree(repo, "HEAD", paths).unwrap_or_default().into_iter();
        listed
            .filter(|(_, entry)| parse(&entry.blob).is_some_and(|id| self.0.exists(&id)))
            .map(|(path, entry)| (path, entry.blob))
            .collect()
    }
}
