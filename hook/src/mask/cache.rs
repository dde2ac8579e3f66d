//! What masking remembers between calls, in the git directory of a work tree. It holds paths and hashes, and no secret.
//! A file that is missing, damaged or cannot be written costs only time.

use std::{fs, path::PathBuf};

use serde::{Serialize, de::DeserializeOwned};

use super::Site;
use crate::contain::disk;

/// Change it with what a file holds, or with the rules that its content comes from.
const LAYOUT: &[u8; blake3::KEY_LEN] = b"cycle's masking cache, layout 2.";

fn file(site: &Site, name: &str) -> Option<PathBuf> {
    Some(disk::guard_folder(site.repo.as_ref()?).join(name))
}

pub(super) fn read<T: DeserializeOwned + Default>(site: &Site, name: &str) -> T {
    let read = || {
        let bytes = fs::read(file(site, name)?).ok()?;
        let (sum, content) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (blake3::keyed_hash(LAYOUT, content) == *sum).then(|| postcard::from_bytes(content).ok())?
    };
    read().unwrap_or_default()
}

pub(super) fn write(site: &Site, name: &str, value: &impl Serialize) {
    if let Some((file, content)) = file(site, name).zip(postcard::to_stdvec(value).ok()) {
        _ = disk::write_private(&file, &*[blake3::keyed_hash(LAYOUT, &content).as_bytes(), &*content].concat());
    }
}
