//! Seals on state files. A signature is verified once, and a keyed hash then vouches for the result on every call.

use std::path::PathBuf;

use cycle_refs::{Error, Repo, Result};
use serde::{Serialize, de::DeserializeOwned};

use super::random_key;

const OPENING: &str = "{\"seal\":\"";
const MIDDLE: &str = "\",\"sealed\":";
const CLOSING: &str = "}\n";

/// The clone's own key, which no tool call may read.
pub(crate) struct Seal([u8; blake3::KEY_LEN]);

impl Seal {
    pub(crate) fn path(repo: &Repo) -> PathBuf {
        repo.local_dir().join("seal")
    }

    pub(crate) fn read(repo: &Repo) -> Option<Self> {
        random_key::read(&Self::path(repo)).map(Self)
    }

    pub(crate) fn read_or_create(repo: &Repo) -> Result<Self> {
        random_key::read_or_create(&Self::path(repo)).map(Self).map_err(Error::writing(Self::path(repo)))
    }

    /// JSON that holds `value` and its seal.
    pub(crate) fn close(&self, value: &impl Serialize) -> String {
        let json = serde_json::to_string(value).unwrap_or_default();
        format!("{OPENING}{}{MIDDLE}{json}{CLOSING}", blake3::keyed_hash(&self.0, json.as_bytes()))
    }

    /// The JSON of the value in `file`; `None` unless [`Seal::close`] wrote these very bytes, with this key.
    pub(crate) fn verify<'a>(&self, file: &'a [u8]) -> Option<&'a [u8]> {
        let (seal, rest) = file.strip_prefix(OPENING.as_bytes())?.split_at_checked(2 * blake3::OUT_LEN)?;
        let json = rest.strip_prefix(MIDDLE.as_bytes())?.strip_suffix(CLOSING.as_bytes())?;
        (blake3::Hash::from_hex(seal).ok()? == blake3::keyed_hash(&self.0, json)).then_some(json)
    }

    pub(crate) fn open<T: DeserializeOwned>(&self, file: &[u8]) -> Option<T> {
        serde_json::from_slice(self.verify(file)?).ok()
    }
}
