//! The locks of a writer and of a sync, and moving refs under the first.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read, Seek, Write},
    path::{Path, PathBuf},
    thread::sleep,
    time::{Duration, Instant},
};

use tempfile::TempPath;
use walkdir::{DirEntry, WalkDir};

use super::{Oid, Refs, TRACKING};
use crate::{Error, Repo, Result, files, read_text};

/// How long to wait for git to let go of a ref.
const PATIENCE: Duration = Duration::from_secs(3);
/// Longer than a live `git pack-refs` holds the lock of one ref.
const SETTLE: Duration = Duration::from_millis(50);

/// Waits for an exclusive lock on a file in the clone's own folder. The system releases it if the process dies.
fn lock_file(repo: &Repo, name: &str) -> Result<File> {
    let path = repo.local_dir().join(name);
    let open = || File::options().read(true).write(true).create(true).truncate(false).open(&path);
    let file = files::with_folder(&path, open).map_err(Error::writing(&path))?;
    file.lock().map_err(Error::io(&path))?;
    Ok(file)
}

/// Held through a sync.
pub(crate) struct SyncLock {
    _file: File,
}

impl SyncLock {
    pub(crate) fn take(repo: &Repo) -> Result<Self> {
        let lock = Self { _file: lock_file(repo, "sync")? };
        free_tracking_refs(repo).map(|()| lock)
    }
}

/// Removes the locks that a killed git left on tracking refs. Such a ref is only a copy of a remote's.
fn free_tracking_refs(repo: &Repo) -> Result<()> {
    let made = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let paths = WalkDir::new(repo.common_dir().join(TRACKING)).into_iter().flatten().map(DirEntry::into_path);
    let locks = paths.filter(|path| path.extension().is_some_and(|it| it == "lock"));
    let held: Vec<_> = locks.filter_map(|path| made(&path).map(|time| (path, time))).collect();
    for (path, time) in held {
        let (is_there, began) = (|| made(&path) == Some(time), Instant::now());
        while is_there() && time.elapsed().unwrap_or_else(|_| began.elapsed()) < PATIENCE {
            sleep(SETTLE);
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
            sleep(SETTLE);
            for (id, name) in String::from_utf8_lossy(&intent).lines().filter_map(|line| line.split_once(' ')) {
                let path = lock.guard_of(name);
                if read_text(&path)?.is_some_and(|text| id.starts_with(text.trim_end())) {
                    files::remove(&path)?;
                }
            }
            lock.announce(&[])?;
        }
        Ok(lock)
    }

    fn guard_of(&self, name: &str) -> PathBuf {
        self.repo.common_dir().join(format!("{name}.lock"))
    }

    fn announce(&self, moves: &[Move]) -> Result<()> {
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
            let patience = format!("reftable.lockTimeout={}", PATIENCE.as_millis());
            let git = self.repo.git(["-c", "core.fsync=reference", "-c", &patience, "update-ref", "--stdin"]);
            // Git does not say which file is in its way.
            let held = self.guard_of("reftable/tables.list");
            let moved = git.input(moves.iter().map(line).collect::<String>()).run();
            return moved.map(drop).map_err(|error| if held.exists() { Error::Locked(held) } else { error });
        }
        self.announce(moves)?;
        let moved = self.swap(moves);
        // A list that stays behind costs the next writer a short wait, and is no reason to disown a finished write.
        self.announce(&[]).ok();
        moved
    }

    /// Git's own protocol: whoever creates `<ref>.lock` may rename it over the ref. gix would not flush it.
    fn swap(&self, moves: &[Move]) -> Result<()> {
        let guards = moves.iter().map(|step| guard(&self.guard_of(&step.name), step.to)).collect::<Result<Vec<_>>>()?;
        let (now, _) = Refs::read_damaged(&self.repo)?;
        if let Some(step) = moves.iter().find(|step| now.get(&step.name) != step.from) {
            return Err(Error::Moved(step.name.clone()));
        }
        let paths: Vec<_> = moves.iter().map(|step| self.repo.common_dir().join(&step.name)).collect();
        for (guard, path) in guards.into_iter().zip(&paths) {
            guard.persist(path).map_err(|failed| Error::writing(path)(failed.error))?;
        }
        for (step, path) in moves.iter().zip(&paths) {
            files::flush_name(path)?;
            // The folder of a first ref may be new too.
            path.parent().filter(|_| step.from.is_none()).map(files::flush_name).transpose()?;
        }
        Ok(())
    }
}

/// Creates the lock file of a ref with its next value, flushed. It is removed again if dropped.
fn guard(path: &Path, value: Oid) -> Result<TempPath> {
    let began = Instant::now();
    let mut file = loop {
        match files::with_folder(path, || fs::File::create_new(path)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(Error::writing(path)(error)),
            Err(_) if began.elapsed() > PATIENCE => return Err(Error::Locked(path.into())),
            Err(_) => sleep(Duration::from_millis(2)),
            Ok(file) => break file,
        }
    };
    let guard = TempPath::try_from_path(path).map_err(Error::io(path))?;
    file.write_all(format!("{value}\n").as_bytes()).and_then(|()| file.sync_all()).map_err(Error::io(path))?;
    Ok(guard)
}
