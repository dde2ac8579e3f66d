//! The index: a disposable SQLite file that says where each subject's events are, and what they folded to.

mod entry;
mod events;
mod list;
mod lookup;
mod names;
mod search;
mod stamp;
mod words;

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

pub(crate) use entry::{Entry, Tag};
pub use list::{Order, Query};
pub(crate) use lookup::LAST;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, config::DbConfig, types::Type};
pub(crate) use search::Found;
pub use search::{Hit, HitKind};
use serde::{Serialize, de::DeserializeOwned};
pub(crate) use stamp::Stamp;

use crate::{Error, Repo, Result, files};

/// Every process that opens the index first reads the whole write-ahead log, so the log is kept short.
/// This holds about three writes, of which only the last flushes it.
const WAL_BYTES: u64 = 384 << 10;

pub(crate) struct Index {
    db: Connection,
    /// `None` for a private one, which goes with the process.
    path: Option<PathBuf>,
}

fn location(repo: &Repo) -> PathBuf {
    repo.local_dir().join("index.sqlite")
}

fn discard(path: &Path) -> Result<()> {
    ["sqlite", "sqlite-wal", "sqlite-shm"].iter().try_for_each(|ending| files::remove(&path.with_extension(ending)))
}

fn size(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| file.len())
}

impl Index {
    fn connect(path: Option<PathBuf>, flags: OpenFlags) -> Result<Self> {
        let db = Connection::open_with_flags(
            path.as_deref().unwrap_or(Path::new("")),
            flags | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        db.set_prepared_statement_cache_capacity(64);
        // A checkpoint flushes twice, and the files that it would remove are what lets a read-only process in.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        Ok(Self { db, path })
    }

    /// The clone's index and its stamp, if it has a usable one. It is opened read-only where it cannot be written.
    pub(crate) fn open(repo: &Repo) -> Option<(Self, Stamp)> {
        Self::connect(Some(location(repo)), OpenFlags::SQLITE_OPEN_READ_WRITE).ok()?.stamped()
    }

    /// As [`Index::open`], never writing, and all but never waiting. Every read sees the same moment.
    pub(crate) fn snapshot(repo: &Repo) -> Option<(Self, Stamp)> {
        let index = Self::connect(Some(location(repo)), OpenFlags::SQLITE_OPEN_READ_ONLY).ok()?;
        // SQLite is busy for a moment while the first process to open the file reads its log.
        index.db.busy_timeout(Duration::from_millis(50)).ok()?;
        index.batch("BEGIN").ok()?;
        index.stamped()
    }

    fn stamped(self) -> Option<(Self, Stamp)> {
        // A short process reads most pages once, and reusing a buffer is cheaper than touching new memory.
        self.batch("PRAGMA cache_size = 32").ok()?;
        let stamp = self.stamp()?;
        Some((self, stamp))
    }

    /// An empty index: beside the clone's until [`Index::install`], or private. The caller holds the writer's lock.
    pub(crate) fn create(beside: Option<&Repo>) -> Result<Self> {
        let path = beside.map(|repo| repo.local_dir().join("building.sqlite"));
        path.as_deref().map(discard).transpose()?;
        let index = Self::connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        index.batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; BEGIN")?;
        index.batch(include_str!("schema.sql"))?;
        index.batch("COMMIT")?;
        Ok(index)
    }

    /// Puts a finished index in the place of the clone's.
    pub(crate) fn install(self, repo: &Repo) -> Result<Self> {
        let Some(built) = self.path.clone() else { return Ok(self) };
        self.batch("PRAGMA journal_mode = WAL")?;
        drop(self);
        let path = location(repo);
        fs::File::options().write(true).open(&built).and_then(|file| file.sync_all()).map_err(Error::io(&built))?;
        discard(&path)?;
        fs::rename(&built, &path).map_err(Error::io(&path))?;
        discard(&built)?;
        let index = Self::connect(Some(path), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // The first read makes the log files, which a read-only process needs and cannot make.
        index.stamp();
        Ok(index)
    }

    /// Has the next command build the index again.
    pub(crate) fn discard(repo: &Repo) -> Result<()> {
        discard(&location(repo))
    }

    /// A copy that may be written though the repository may not.
    pub(crate) fn private_copy(&self) -> Result<Self> {
        let mut copy = Self::connect(None, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        rusqlite::backup::Backup::new(&self.db, &mut copy.db)?.run_to_completion(
            i32::MAX,
            Duration::from_millis(5),
            None,
        )?;
        Ok(copy)
    }

    pub(crate) fn is_private(&self) -> bool {
        self.path.is_none()
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.db.is_readonly(rusqlite::MAIN_DB).unwrap_or(true)
    }

    pub(crate) fn begin(&self) -> Result<()> {
        self.batch(
            "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA cache_size = -131072; BEGIN IMMEDIATE",
        )
    }

    pub(crate) fn commit(&self) -> Result<()> {
        self.batch("COMMIT")?;
        // SQLite's own checkpoint leaves the log in place, and the next process would read all of it again.
        if self.path.as_ref().is_some_and(|path| size(&path.with_extension("sqlite-wal")) > WAL_BYTES) {
            // A reader may be in the way. The next writer tries again.
            self.db.execute_batch("PRAGMA busy_timeout = 20; PRAGMA wal_checkpoint(TRUNCATE)").ok();
            // Beginning a log flushes it, and in a new process its folder too. Here that is one flush, not two.
            self.db.execute_batch("PRAGMA user_version = 0").ok();
            self.batch("PRAGMA busy_timeout = 5000")?;
        }
        Ok(())
    }

    /// SQLite has already done this after some errors, such as a full disk.
    pub(crate) fn roll_back(&self) {
        self.db.execute_batch("ROLLBACK").ok();
    }

    /// Runs many reads under one lock of the file. Each would otherwise take and release its own.
    pub(crate) fn at_once<T>(&self, reads: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return reads();
        }
        self.batch("BEGIN")?;
        let result = reads();
        self.roll_back();
        result
    }

    /// Sets a damaged file aside as the damage shows, so that it fails one command and not every one.
    fn checked<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        if let (Err(error), Some(path)) = (&result, &self.path)
            && matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            && !self.is_read_only()
        {
            discard(path).ok();
        }
        Ok(result?)
    }

    fn batch(&self, sql: &str) -> Result<()> {
        self.checked(self.db.execute_batch(sql))
    }

    /// Whether the statement changed a row.
    fn run(&self, sql: &str, params: impl Params) -> Result<bool> {
        self.checked(self.db.prepare_cached(sql).and_then(|mut statement| statement.execute(params)))
            .map(|rows| rows > 0)
    }

    fn rows<T>(&self, sql: &str, params: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        self.checked(self.db.prepare_cached(sql).and_then(|mut statement| statement.query_map(params, read)?.collect()))
    }

    fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.rows(sql, params, read).map(|mut rows| rows.pop())
    }
}

/// Nothing that the index stores has a map with keys other than strings, so this cannot fail.
fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

fn event_id(row: &Row) -> rusqlite::Result<cycle_core::EventId> {
    row.get(0).map(cycle_core::EventId)
}
