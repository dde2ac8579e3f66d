//! Changes to files of the work tree, worked out in full before the first is written.

use std::{
    collections::BTreeMap,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use cycle_core::{Check, Failure};
use cycle_refs::{RealPath, Repo, read_text, write_atomic};

use crate::{Error, Result};

/// As many links as Linux follows.
const LINKS: usize = 40;

const EMPTY_FILES: &str = "empty-files";

pub struct Edits {
    root: PathBuf,
    /// Before and after, by where the bytes really are: two names for one file share an entry.
    files: BTreeMap<PathBuf, (Content, Content)>,
}

/// `None` for no file.
type Content = Option<Vec<u8>>;

/// `path` without symlinks, though it or a link's target may not exist yet.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..LINKS {
        let (Ok(target), Some(folder)) = (path.read_link(), path.parent()) else { break };
        path = folder.join(target);
    }
    path.real_as_far_as_it_exists()
}

impl Edits {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), files: BTreeMap::new() }
    }

    /// Whether `path` is, or leads to, a file of the work tree. A cloned link must not aim a write anywhere else.
    pub fn is_inside(&self, path: &str) -> bool {
        let real = resolved(&self.root.join(path));
        real.strip_prefix(&self.root).is_ok_and(|rest| rest.iter().all(|part| part != ".git" && part != ".."))
    }

    /// `change` gets the bytes as earlier changes left them, or `None` for a missing file.
    pub fn bytes(&mut self, path: &str, change: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>, Failure>) -> Result<()> {
        self.edit(path, |bytes| change(bytes).map(Some))
    }

    /// Takes something out of a file, or deletes it if `change` leaves nothing. A missing file, or one outside the
    /// work tree, was never added to.
    pub fn reduce(&mut self, path: &str, change: impl FnOnce(&[u8]) -> Result<Content, Failure>) -> Result<()> {
        if !self.is_inside(path) || !self.root.join(path).is_file() {
            return Ok(());
        }
        self.edit(path, |bytes| bytes.map_or(Ok(None), change))
    }

    fn edit(&mut self, path: &str, change: impl FnOnce(Option<&[u8]>) -> Result<Content, Failure>) -> Result<()> {
        if !self.is_inside(path) {
            let message = format!("{path} is a link to a place outside the work tree");
            return Err(Failure::of(Check::SetupFile, message).fix("replace the link with a file").into());
        }
        let real = resolved(&self.root.join(path));
        if let Some((_, after)) = self.files.get_mut(&real) {
            *after = change(after.as_deref())?;
            return Ok(());
        }
        let before = match fs::read(&real) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            read => Some(read.map_err(Error::io(path))?),
        };
        let after = change(before.as_deref())?;
        self.files.insert(real, (before, after));
        Ok(())
    }

    pub fn text(&mut self, path: &str, change: impl FnOnce(Option<&str>) -> Result<String, Failure>) -> Result<()> {
        let unreadable =
            |why| Failure::of(Check::SetupFile, format!("cannot edit {path}: {why}")).fix("save it as UTF-8");
        self.bytes(path, |bytes| Ok(change(bytes.map(str::from_utf8).transpose().map_err(unreadable)?)?.into()))
    }

    /// Remembers in this clone which files were there but empty, since nothing in them will tell.
    pub(crate) fn note_empty_files(&self, repo: &Repo) -> Result<()> {
        let empty = self.files.iter().filter(|(_, (before, _))| before.as_ref().is_some_and(Vec::is_empty));
        let paths: String = empty.map(|(path, _)| format!("{}\n", path.display())).collect();
        if paths.is_empty() { Ok(()) } else { Ok(write_atomic(repo.local_dir().join(EMPTY_FILES), paths)?) }
    }

    /// Empties, rather than deletes, each file that was there before `init`: by this clone's note, or by history.
    pub(crate) fn keep_empty_files(&mut self, repo: &Repo) -> Result<()> {
        let noted = read_text(&repo.local_dir().join(EMPTY_FILES))?.unwrap_or_default();
        for (path, (_, after)) in self.files.iter_mut().filter(|(_, (_, after))| after.is_none()) {
            let log = repo.git([
                "--literal-pathspecs",
                "log",
                "--diff-filter=A",
                "--max-count=1",
                "--numstat",
                "--format=",
                "--",
            ]);
            let was_empty =
                log.arg(path).ok().ok().flatten().is_some_and(|added| added.trim_start().starts_with("0\t0\t"));
            *after = (was_empty || noted.lines().any(|line| Path::new(line) == path)).then(Vec::new);
        }
        Ok(())
    }

    /// Writes the files that differ, and returns their paths from the root.
    pub fn write(self) -> Result<Vec<String>> {
        let changed = self.files.into_iter().filter(|(_, (before, after))| before != after);
        let write = |(path, (_, after)): (PathBuf, (_, Content))| {
            after.map_or_else(|| Self::delete(&self.root, &path), |bytes| Ok(write_atomic(&path, bytes)?))?;
            let path = path.strip_prefix(&self.root).map_or_else(|_| path.display().to_string(), cycle_refs::slashed);
            cycle_hook::note_own_write(&self.root, &path);
            Ok(path)
        };
        changed.map(write).collect()
    }

    /// Deletes a file, and the folders under `root` that it was alone in.
    pub(crate) fn delete(root: &Path, file: &Path) -> Result<()> {
        fs::remove_file(file).map_err(Error::io(file))?;
        _ = file.ancestors().skip(1).take_while(|folder| *folder != root).try_for_each(fs::remove_dir);
        Ok(())
    }
}
