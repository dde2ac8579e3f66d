//! The file changes that a submission, a close or a sign-off records.

use std::{borrow::Cow, fmt};

use data_encoding::HEXLOWER;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::strict::is_default;
use crate::{Digest, FileStatus, Source, words::named, zones::ZoneId};

/// What a path holds, as a git tree spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
pub enum FileMode {
    #[strum(serialize = "100644")]
    File,
    #[strum(serialize = "100755")]
    Executable,
    #[strum(serialize = "120000")]
    Symlink,
    #[strum(serialize = "160000")]
    Submodule,
}

named!(FileMode, "a file's mode");

impl FileMode {
    pub fn is_regular(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

/// A path from the root of the repository. Git's paths are bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GitPath(pub Vec<u8>);

impl GitPath {
    /// For matching and showing. Bytes that are not UTF-8 become U+FFFD.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

impl From<&str> for GitPath {
    fn from(path: &str) -> Self {
        Self(path.into())
    }
}

impl fmt::Display for GitPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text())
    }
}

/// One version of a path.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub mode: FileMode,
    /// The git object id.
    pub blob: String,
}

/// Both sides of a change to one path. `None` is no file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileChange {
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl FileChange {
    /// The change that undoes this one.
    pub(crate) fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone() }
    }

    /// Whether either side is a symlink or a submodule, which stands in for everything under its path.
    pub fn has_link(&self) -> bool {
        self.before.iter().chain(&self.after).any(|entry| !entry.mode.is_regular())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub status: FileStatus,
    /// The git object id of the new content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub blob: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub zones: Vec<ZoneId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub observed: bool,
    /// The mode of the new content.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Option<FileMode>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub before: Option<Entry>,
    /// The bytes of a path that is not UTF-8, in hex.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path_hex: Option<String>,
    /// The [digest of the edit](crate::cover::Edit), which a rebase leaves the same.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edit: Option<Digest>,
}

/// The files of a change that was too large to name in full.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unlisted {
    pub files: usize,
    pub zones: Vec<ZoneId>,
    /// Over the path and content of each zoned file among them.
    pub digest: Digest,
    /// Over the path and both sides of each zoned file among them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    pub source: Source,
    pub base: Option<String>,
    pub head: Option<String>,
    pub files: Vec<ChangedFile>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unlisted: Option<Unlisted>,
    /// What each of its commits does to a zoned file that it changes in several steps. A rebase lands them one by one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub steps: Vec<ChangedFile>,
}

impl ChangedFile {
    pub fn new(path: &GitPath, FileChange { before, after }: FileChange) -> Self {
        let status = match (&before, &after) {
            (_, None) => FileStatus::Deleted,
            (None, Some(_)) => FileStatus::Added,
            (Some(_), Some(_)) => FileStatus::Modified,
        };
        let (mode, blob) = after.map(|entry| (entry.mode, entry.blob)).unzip();
        let path_hex = str::from_utf8(&path.0).is_err().then(|| HEXLOWER.encode(&path.0));
        let path = path.text().into();
        Self { path, status, blob, zones: Vec::new(), observed: false, mode, before, path_hex, edit: None }
    }

    pub fn git_path(&self) -> GitPath {
        let bytes = self.path_hex.as_ref().and_then(|hex| HEXLOWER.decode(hex.as_bytes()).ok());
        // A reader that knows only `path` must be told of the same file.
        let bytes = bytes.map(GitPath).filter(|bytes| bytes.text() == self.path);
        bytes.unwrap_or_else(|| self.path.as_str().into())
    }

    /// Whether it is changed or deleted, and not new.
    pub fn is_in_base(&self) -> bool {
        self.status != FileStatus::Added
    }

    /// Whether it has both sides. A record may hold only the new blob, and leave the rest to its base commit.
    pub fn has_both_sides(&self) -> bool {
        self.mode.is_some() || self.before.is_some()
    }

    pub fn is_submodule(&self) -> bool {
        self.mode.or(self.before.as_ref().map(|entry| entry.mode)) == Some(FileMode::Submodule)
    }

    /// The change as far as it is recorded.
    pub fn change(&self) -> FileChange {
        let after = self.blob.clone().map(|blob| Entry { mode: self.mode.unwrap_or(FileMode::File), blob });
        FileChange { before: self.before.clone(), after }
    }
}

impl Diff {
    pub fn new(source: Source, base: Option<String>, head: Option<String>, files: Vec<ChangedFile>) -> Self {
        Self { source, base, head, files, unlisted: None, steps: Vec::new() }
    }

    pub fn file_count(&self) -> usize {
        self.files.len().saturating_add(self.unlisted.as_ref().map_or(0, |unlisted| unlisted.files))
    }

    /// The zones of every file, in order and once each.
    pub fn zones(&self) -> Vec<ZoneId> {
        let unlisted = self.unlisted.iter().flat_map(|unlisted| &unlisted.zones);
        let zones: std::collections::BTreeSet<_> =
            self.files.iter().flat_map(|file| &file.zones).chain(unlisted).collect();
        zones.into_iter().cloned().collect()
    }
}
