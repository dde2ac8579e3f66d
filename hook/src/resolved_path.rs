//! Where a path leads, through symlinks and `..`, whether or not the file exists.

use std::{
    ffi::OsStr,
    fs, io,
    path::{Component, Path, PathBuf},
};

use cycle_core::paths::lexical;
use cycle_refs::RealPath;

/// As many as Linux follows.
const LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ResolvedPath {
    /// The file that is read or written. No part of it is a symlink.
    pub real: PathBuf,
    /// The names that lead to it. A zone that covers one of them covers the file, as when `.env` is a link.
    pub aliases: Vec<Alias>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Alias {
    /// The folder of the link, in which to look for a repository.
    pub folder: PathBuf,
    pub path: PathBuf,
}

/// Git Bash calls the drive `C:` `/c`. Its other paths from the root, such as `/tmp`, depend on how it is mounted.
pub(crate) fn from_git_bash(word: &str) -> Option<String> {
    let Some(rest) = word.strip_prefix('/') else { return Some(word.into()) };
    let (drive, rest) = rest.split_once('/').unwrap_or((rest, ""));
    (drive.len() == 1 && drive.starts_with(char::is_alphabetic)).then(|| format!("{drive}:/{rest}"))
}

/// `path` as the file system spells the part of it that exists, which is how the root of a work tree is spelled. macOS
/// and Windows ignore case, and Windows also takes short names such as `MIGRAT~1`, and paths that begin with `\\?\`.
fn as_stored(path: &Path) -> PathBuf {
    // After a colon comes the name of one of the file's streams, and `a::$DATA` is `a` itself.
    let without_stream = |part| match part {
        Component::Normal(name) if cfg!(windows) => {
            name.to_str().and_then(|it| it.split(':').next()).map_or(name, OsStr::new)
        }
        _ => part.as_os_str(),
    };
    path.components().map(without_stream).collect::<PathBuf>().real_as_far_as_it_exists()
}

impl ResolvedPath {
    /// Each file that `path` can mean. After a symlink, `..` means one folder to the kernel and another to a harness
    /// that tidies the path first.
    pub(crate) fn all(path: &Path) -> io::Result<Vec<Self>> {
        let path = std::path::absolute(path)?;
        let mut targets = vec![Self::follow(&path)?];
        if path.components().any(|part| part == Component::ParentDir) {
            targets.push(Self::follow(&lexical(&path))?);
            targets.dedup();
        }
        Ok(targets)
    }

    /// The last name of an absolute path, in the folder that the rest leads to.
    pub(crate) fn of_name(path: &Path) -> Option<Self> {
        let real = Self::follow(path.parent()?).ok()?.real.join(path.file_name()?);
        Some(Self { real, aliases: Vec::new() })
    }

    /// Not `canonicalize`, which fails on a missing file, and on a dangling link that a write would follow.
    fn follow(path: &Path) -> io::Result<Self> {
        let mut target = Self { real: PathBuf::new(), aliases: Vec::new() };
        let mut rest = path.to_owned();
        for _ in 0..=LINKS {
            match target.walk_to_link(&rest) {
                Some(next) => rest = next,
                // Linux has one spelling for each path, and the hook has no time to spare.
                None if cfg!(target_os = "linux") => return Ok(target),
                None => return Ok(Self { real: as_stored(&target.real), ..target }),
            }
        }
        Err(io::Error::other("its symlinks form a loop"))
    }

    /// Walks `path` up to its first symlink, and returns what is left to walk from there.
    fn walk_to_link(&mut self, path: &Path) -> Option<PathBuf> {
        let mut parts = path.components();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => _ = self.real.pop(),
                Component::Prefix(_) | Component::RootDir => self.real.push(part),
                Component::Normal(name) => {
                    self.real.push(name);
                    let Ok(link) = fs::read_link(&self.real) else { continue };
                    self.real.pop();
                    if parts.clone().all(|part| part != Component::ParentDir) {
                        let path = self.real.components().chain([part]).chain(parts.clone()).collect();
                        self.aliases.push(Alias { folder: self.real.clone(), path });
                    }
                    return Some(link.components().chain(parts).collect());
                }
            }
        }
        None
    }
}
