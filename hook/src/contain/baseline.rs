//! The watched files as of the last permitted snapshot, and where their bytes are: in git's objects, or else in an
//! encrypted copy.
//!
//! It lives in the git directory, so that `git clean -x` cannot take it along with the files that it protects.

use std::{
    collections::HashSet,
    fs,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
    time::{Duration, Instant, SystemTime},
};

use cycle_core::{limits, zones::Pattern};
use cycle_refs::{Error, Repo, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{
    cipher::{Cipher, ENCRYPTED},
    disk::{self, Stat},
    objects::{Objects, blob_id, hash_kind},
    scan::Scan,
};

pub(super) const COPIES: &str = "copies";

/// Reading stops here, well inside the hook's deadline. The next call takes up the rest.
const READING: Duration = Duration::from_secs(2);

/// All that a call needs to read if nothing has changed.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Head {
    pub patterns: Vec<Pattern>,
    pub skipped: Vec<String>,
    /// Of the files' stamps.
    pub sum: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    pub path: String,
    /// Zero if the file must be read again, whatever its stamp.
    pub stamp: u64,
    pub mode: u32,
    /// The id that git would give these very bytes. `None` if they were not read.
    pub id: Option<String>,
    /// The size of the copy, if there is one.
    pub copy: Option<u64>,
}

pub(super) struct Baseline<'a> {
    repo: &'a Repo,
    root: &'a Path,
}

impl Head {
    pub(crate) fn is_true_of(&self, scan: &Scan) -> bool {
        self.skipped == scan.skipped && self.sum == sum(scan.files.iter().map(|(_, stat)| stat.stamp))
    }
}

impl Entry {
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.id.is_some() && (self.mode, &self.id) == (other.mode, &other.id)
    }
}

/// The ids of the entries that have a copy.
pub(super) fn copied(entries: &[Entry]) -> HashSet<String> {
    entries.iter().filter(|entry| entry.copy.is_some()).filter_map(|entry| entry.id.clone()).collect()
}

/// An entry with no stamp counts too, so that it matches no scan.
fn sum(stamps: impl Iterator<Item = u64>) -> u64 {
    stamps.fold(0, |sum, stamp| sum.wrapping_add(stamp).wrapping_add(1))
}

impl<'a> Baseline<'a> {
    pub(crate) fn of(repo: &'a Repo, root: &'a Path) -> Self {
        Self { repo, root }
    }

    fn file(&self) -> PathBuf {
        disk::guard_folder(self.repo).join("baseline")
    }

    fn copies(&self) -> PathBuf {
        disk::guard_folder(self.repo).join(COPIES)
    }

    fn copy(&self, id: &str) -> PathBuf {
        self.copies().join(id).with_extension(ENCRYPTED)
    }

    /// The head, and a way to read the entries that go with it, sorted by path. `None` for a missing or damaged file.
    pub(crate) fn open(&self) -> Option<(Head, impl FnOnce() -> Option<Vec<Entry>> + use<>)> {
        let (mut file, mut line) = (BufReader::new(fs::File::open(self.file()).ok()?), String::new());
        file.read_line(&mut line).ok()?;
        let entries = move || {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).ok()?;
            postcard::from_bytes(&bytes).ok()
        };
        Some((serde_json::from_str(&line).ok()?, entries))
    }

    /// Of the copies that the entries do not need, it removes at once those that were `needed` before.
    pub(crate) fn save(
        &self,
        patterns: Vec<Pattern>,
        skipped: Vec<String>,
        mut entries: Vec<Entry>,
        needed: &HashSet<String>,
    ) -> Result<()> {
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        let head = Head { patterns, skipped, sum: sum(entries.iter().map(|entry| entry.stamp)) };
        let write = || {
            let head = (serde_json::to_string(&head)? + "\n").into_bytes();
            let bytes = postcard::to_extend(&entries, head).map_err(io::Error::other)?;
            disk::write_private(&self.file(), &*bytes)
        };
        write().map_err(Error::io(self.file()))?;

        let used = copied(&entries);
        for copy in fs::read_dir(self.copies()).into_iter().flatten().flatten().map(|entry| entry.path()) {
            let id = copy.file_stem().unwrap_or_default().to_string_lossy();
            if !used.contains(&*id) && (needed.contains(&*id) || disk::is_settled(&copy)) {
                _ = fs::remove_file(&copy);
            }
        }
        Ok(())
    }

    /// Reads these files, as far as there is time.
    pub(crate) fn hash(&self, files: Vec<(String, Stat)>, began: SystemTime) -> Vec<Entry> {
        let (kind, deadline) = (hash_kind(self.repo), Instant::now() + READING);
        let hash = |(path, stat): (String, Stat)| {
            let is_late = Instant::now() > deadline;
            let is_read = !is_late && stat.size <= limits::CONTAINED_FILE_BYTES;
            let bytes = is_read.then(|| disk::read(&self.root.join(&path), stat.mode).ok()).flatten();
            let id = bytes.and_then(|bytes| blob_id(kind, &bytes));
            let stamp = if is_late || (id.is_some() && stat.is_racy(began)) { 0 } else { stat.stamp };
            Entry { path, stamp, mode: stat.mode, id, copy: None }
        };
        files.into_par_iter().map(hash).collect()
    }

    /// The file at `path` as it is now.
    pub(crate) fn read(&self, path: &str) -> Option<Entry> {
        self.hash(vec![(path.into(), Stat::at(self.root, path)?)], SystemTime::now()).pop()
    }

    /// Copies those of these files that HEAD does not have as they are. `held` is the size of the copies so far.
    pub(crate) fn preserve(&self, entries: &mut [Entry], held: u64) -> Result<()> {
        let paths: Vec<_> =
            entries.iter().filter(|it| it.copy.is_none() && it.id.is_some()).map(|it| it.path.as_str()).collect();
        if paths.is_empty() {
            return Ok(());
        }
        let (committed, held) = (Objects::of(self.repo)?.committed(self.repo, &paths), AtomicU64::new(held));
        let (kind, copies, deadline) = (hash_kind(self.repo), self.copies(), Instant::now() + READING);
        let needs_copy = |it: &Entry| it.copy.is_none() && it.id.is_some() && committed.get(&it.path) != it.id.as_ref();
        let Some(cipher) = entries.iter().any(needs_copy).then(|| Cipher::of(self.repo)).transpose()? else {
            return Ok(());
        };
        let copy = |entry: &mut Entry| {
            let Some(id) = entry.id.clone().filter(|_| needs_copy(entry)) else { return Ok(()) };
            if Instant::now() > deadline {
                (entry.stamp, entry.id) = (0, None);
                return Ok(());
            }
            let bytes = disk::read(&self.root.join(&entry.path), entry.mode).ok();
            let Some(bytes) = bytes.filter(|bytes| blob_id(kind, bytes).as_ref() == Some(&id)) else { return Ok(()) };
            let fits = |held: u64| Some(held + bytes.len() as u64).filter(|held| *held <= limits::CONTAINED_COPY_BYTES);
            if held.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fits).is_ok() {
                cipher.write(&self.copy(&id), &*bytes)?;
                entry.copy = Some(bytes.len() as u64);
            }
            Ok(())
        };
        entries.par_iter_mut().try_for_each(copy).map_err(Error::io(&copies))
    }

    pub(crate) fn copy_of(&self, entry: &Entry, kind: gix::hash::Kind) -> Option<Vec<u8>> {
        Cipher::read(self.repo, &self.copy(entry.id.as_ref()?)).ok().filter(|bytes| blob_id(kind, bytes) == entry.id)
    }
}
