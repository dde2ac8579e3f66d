//! The clone's writer lock and sync lock, and moving refs while the writer lock is held.
//!
//! Each ref is locked with gix-lock, in the way that git does. The two clone-wide locks are the operating system's,
//! because a gix-lock file outlives a killed process.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Seek, Write},
    path::{Path, PathBuf},
    thread::sleep,
    time::{Duration, Instant},
};

use gix::lock;
use walkdir::{DirEntry, WalkDir};

use super::{Oid, Refs, TRACKING};
use crate::{Error, Repo, Result, files, read_text};

/// How long to wait for git to unlock a ref.
const TIMEOUT: Duration = Duration::from_secs(3);
/// Longer than a live `git pack-refs` holds the lock of one ref.
const PACK_REFS_WAIT: Duration = Duration::from_millis(50);

/// Waits for an exclusive lock on a file in the clone's own folder. The system releases it if the process dies.
fn lock_file(repo: &Repo, name: &str) -> Result<File> {
    let path = repo.local_dir().join(name);
    let open = || File::options().read(true).write(true).create(true).truncate(false).open(&path);
    let file = files::with_folder(&path, open).map_err(Error::writing(&path))?;
    file.lock().map_err(Error::io(&path))?;
    Ok(file)
}

/// Held for the whole of a sync.
pub(crate) struct SyncLock {
    _file: File,
}

impl SyncLock {
    pub(crate) fn take(repo: &Repo) -> Result<Self> {
        let lock = Self { _file: lock_file(repo, "sync")? };
        unlock_tracking_refs(repo).map(|()| lock)
    }
}

/// Removes the locks that a killed git left on tracking refs. Such a ref is only a copy of a remote's.
fn unlock_tracking_refs(repo: &Repo) -> Result<()> {
    let made = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let paths = WalkDir::new(repo.common_dir().join(TRACKING)).into_iter().flatten().map(DirEntry::into_path);
    let locks = paths.filter(|path| path.extension().is_some_and(|it| it == "lock"));
    let held: Vec<_> = locks.filter_map(|path| made(&path).map(|time| (path, time))).collect();
    for (path, time) in held {
        let (is_there, began) = (|| made(&path) == Some(time), Instant::now());
        while is_there() && time.elapsed().unwrap_or_else(|_| began.elapsed()) < TIMEOUT {
            sleep(PACK_REFS_WAIT);
        }
        if is_there() {
            files::remove(&path)?;
        }
    }
    Ok(())
}

/// Held by whoever moves the event refs or writes the index. While refs move, its file lists them, so that the next
/// holder can tell a `.lock` left by a killed cycle from one that git holds.
pub(crate) struct Lock {
    file: File,
    repo: Repo,
}

pub(crate) struct Move {
    pub name: String,
    pub from: Option<Oid>,
    pub to: Oid,
}

impl Lock {
    pub(crate) fn take(repo: &Repo) -> Result<Self> {
        let lock = Self { file: lock_file(repo, "writer")?, repo: repo.clone() };
        let mut intent = Vec::new();
        (&lock.file).read_to_end(&mut intent).map_err(Error::io(repo.local_dir()))?;
        if !intent.is_empty() {
            sleep(PACK_REFS_WAIT);
            for (id, name) in String::from_utf8_lossy(&intent).lines().filter_map(|line| line.split_once(' ')) {
                let path = lock.lock_path(name);
                if read_text(&path)?.is_some_and(|text| id.starts_with(text.trim_end())) {
                    files::remove(&path)?;
                }
            }
            lock.record_moves(&[])?;
        }
        Ok(lock)
    }

    fn lock_path(&self, name: &str) -> PathBuf {
        self.repo.common_dir().join(format!("{name}.lock"))
    }

    /// Lists in the writer's lock file the refs that are about to move.
    fn record_moves(&self, moves: &[Move]) -> Result<()> {
        let intent: String = moves.iter().map(|step| format!("{} {}\n", step.to, step.name)).collect();
        let mut file = &self.file;
        let written = file.rewind().and_then(|()| file.write_all(intent.as_bytes()));
        written.and_then(|()| file.set_len(intent.len() as u64)).map_err(Error::io(self.repo.local_dir()))
    }

    /// Moves each ref, durably, if every one of them is still where the caller saw it.
    pub(crate) fn move_refs(&self, moves: &[Move]) -> Result<()> {
        if moves.is_empty() {
            return Ok(());
        }
        if self.repo.reftable {
            let line = |step: &Move| {
                format!("update {} {} {}\n", step.name, step.to, step.from.unwrap_or(Oid(self.repo.hash.null())))
            };
            let timeout = format!("reftable.lockTimeout={}", TIMEOUT.as_millis());
            let git = self.repo.git(["-c", "core.fsync=reference", "-c", &timeout, "update-ref", "--stdin"]);
            // Git does not say which file is in its way.
            let held = self.lock_path("reftable/tables.list");
            let moved = git.input(moves.iter().map(line).collect::<String>()).run();
            return moved.map(drop).map_err(|error| if held.exists() { Error::Locked(held) } else { error });
        }
        self.record_moves(moves)?;
        let moved = self.swap(moves);
        // A list that stays behind only costs the next writer a short wait, so the write has still succeeded.
        self.record_moves(&[]).ok();
        moved
    }

    /// Compare-and-swap: locks every ref, checks its value, then renames each `<ref>.lock` over its ref.
    fn swap(&self, moves: &[Move]) -> Result<()> {
        let paths: Vec<_> = moves.iter().map(|step| self.repo.common_dir().join(&step.name)).collect();
        let locks = moves.iter().zip(&paths).map(|(step, path)| lock_ref(path, step.to)).collect::<Result<Vec<_>>>()?;
        let (now, _) = Refs::read_damaged(&self.repo)?;
        if let Some(step) = moves.iter().find(|step| now.get(&step.name) != step.from) {
            return Err(Error::Moved(step.name.clone()));
        }
        for (lock, path) in locks.into_iter().zip(&paths) {
            lock.commit().map_err(|failed| Error::writing(path)(failed.error))?;
        }
        for (step, path) in moves.iter().zip(&paths) {
            files::flush_name(path)?;
            // The folder of a first ref may be new too.
            path.parent().filter(|_| step.from.is_none()).map(files::flush_name).transpose()?;
        }
        Ok(())
    }
}

/// Takes git's lock on the ref file at `path`, and writes the ref's next value into it. Dropping it releases the lock.
fn lock_ref(path: &Path, value: Oid) -> Result<lock::File> {
    let acquire = || {
        let wait = lock::acquire::Fail::AfterDurationWithBackoff(TIMEOUT);
        lock::File::acquire_to_update_resource(path, wait, None, Default::default()).map_err(|error| {
            let cause = error.downcast_any_ref::<io::Error>();
            cause.map_or_else(|| io::Error::other(error.to_string()), |it| io::Error::new(it.kind(), it.to_string()))
        })
    };
    let lock_path = path.with_added_extension("lock");
    let mut lock = files::with_folder(path, acquire).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Error::Locked(lock_path.clone()),
        _ => Error::writing(&lock_path)(error),
    })?;
    // gix-lock flushes nothing, and a power cut after the rename would leave an empty ref.
    let write = |file: &mut File| file.write_all(format!("{value}\n").as_bytes()).and_then(|()| file.sync_all());
    lock.with_mut(write).map_err(Error::io(&lock_path))?;
    Ok(lock)
}
