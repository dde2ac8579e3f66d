//! The calls that have begun in a work tree and not ended: one sealed file each, so that they may overlap with no lock.

use std::{
    fs,
    path::{Path, PathBuf},
};

use cycle_core::{
    Digest, Time,
    agents::Harness,
    agents::Turn,
    guard::{contain, origin::GitUse},
};
use cycle_refs::{Error, Repo, Result};
use serde::{Deserialize, Serialize};

use super::{command_facts::CommandFacts, disk, marks::Marks};
use crate::{
    call::{Action, Call},
    state::{Seal, Snapshot},
};

#[derive(Serialize, Deserialize)]
pub(crate) struct Window {
    #[serde(skip)]
    file: PathBuf,
    /// The file's own time: the clock that stamps files lags behind the system's.
    #[serde(skip)]
    pub start: Time,
    pub(super) turn: Turn,
    /// The board as the call found it.
    pub snapshot: Snapshot,
    /// `None` where nothing is put back.
    pub(super) marks: Option<Marks>,
    pub(super) shown: GitUse,
    /// Its command is known to write no file.
    pub(super) is_read_only: bool,
    /// Its command can change no closed file.
    pub(super) is_confined: bool,
    /// The agent that made the call.
    harness: String,
    /// What it began goes on after its end is reported.
    pub(super) is_background: bool,
    /// Every work tree that the call is watched in, if there are several.
    pub(super) roots: Vec<PathBuf>,
    /// When the call ended, if some of its changes are still to be dealt with.
    #[serde(skip)]
    pub(super) ended: Option<Time>,
}

/// The extension of such a window's file.
const UNFINISHED: &str = "unfinished";
/// This file's time is when a call that may write last ended.
const LAST_WRITER: &str = "last-writer";

fn folder(repo: &Repo) -> PathBuf {
    disk::guard_folder(repo).join("calls")
}

/// What pairs the two events of a call. With no id, calls of the same command stand in for each other.
fn key(call: &Call) -> String {
    let command = if let Action::Shell(command) = &call.action { command.as_str() } else { "" };
    call.id.unwrap_or_else(|| Digest::of(command.as_bytes())).to_string()
}

/// Leaves out what is still being written.
fn files(repo: &Repo) -> impl Iterator<Item = PathBuf> + use<> {
    let files = fs::read_dir(folder(repo)).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.extension().is_some())
}

fn is_of(file: &Path, key: &str) -> bool {
    file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(key))
}

/// Whether the hook has seen a command begin in this work tree, and not end.
pub(super) fn any_open(repo: &Repo) -> bool {
    files(repo).next().is_some()
}

/// The same for a command of this agent, and of this session if its id is known.
pub fn has_running_call(repo: &Repo, harness: Harness, session: Option<&str>) -> bool {
    let is_its_session = |window: &Window| session.is_none_or(|id| Digest::of(id.as_bytes()) == window.turn.session);
    Window::all(repo).iter().any(|window| window.harness == harness.as_str() && is_its_session(window))
}

/// An empty file, which even a full disk may take.
fn unwatched(repo: &Repo, call: &Call) -> PathBuf {
    folder(repo).join(format!("{}-unwatched", key(call)))
}

pub(super) fn mark_unwatched(repo: &Repo, call: &Call) {
    _ = fs::create_dir_all(folder(repo)).and_then(|()| fs::File::create(unwatched(repo, call)));
}

/// Whether the start of this call could not be recorded. It answers once.
pub(super) fn was_unwatched(repo: &Repo, call: &Call) -> bool {
    fs::remove_file(unwatched(repo, call)).is_ok()
}

impl Window {
    /// Each delivery has its own, so a hook that is registered twice opens two and closes two.
    pub(super) fn open(
        repo: &Repo,
        call: &Call,
        snapshot: Snapshot,
        marks: Option<Marks>,
        facts: &CommandFacts,
        roots: &[PathBuf],
    ) -> Result<()> {
        let name = format!("{}-{}-{}.open", key(call), cycle_refs::now().micros(), std::process::id());
        let (file, roots) =
            (folder(repo).join(name), roots.iter().filter(|it| it.to_str().is_some()).cloned().collect());
        let (start, turn, shown, is_read_only) = (Time::default(), call.turn, facts.git, facts.is_read_only);
        let is_background = !is_read_only && (call.is_background || facts.has_background_job);
        let (is_confined, harness, ended) = (facts.is_confined, call.harness.to_string(), None);
        let window = Self {
            file,
            start,
            turn,
            snapshot,
            marks,
            shown,
            is_read_only,
            is_confined,
            harness,
            is_background,
            roots,
            ended,
        };
        let sealed = Seal::read_or_create(repo)?.close(&window);
        disk::write_private(&window.file, sealed.as_bytes()).map_err(Error::io(&window.file))
    }

    /// The oldest first. One that is being closed still counts, or a call that begins meanwhile would accept its changes.
    pub(crate) fn all(repo: &Repo) -> Vec<Self> {
        let seal = Seal::read(repo);
        let read = |file: PathBuf| {
            let (found, bytes) = (file.metadata().ok()?, fs::read(&file).ok()?);
            let ended = file.extension().is_some_and(|it| it == UNFINISHED).then(|| disk::changed(&found).into());
            let window = seal.as_ref()?.open::<Self>(&bytes);
            if window.is_none() {
                _ = fs::remove_file(&file);
            }
            Some(Self { file, start: found.modified().ok()?.into(), ended, ..window? })
        };
        let mut windows: Vec<_> = files(repo).filter_map(read).collect();
        windows.sort_by_key(|window| window.start);
        windows
    }

    /// Takes the window of `call`, the newest if several fit. No two hooks get the same.
    pub(super) fn claim(repo: &Repo, call: &Call) -> Option<PathBuf> {
        let key = key(call);
        let is_free = |file: &PathBuf| is_of(file, &key) && file.extension().is_some_and(|it| it == "open");
        let mut free: Vec<_> = files(repo).filter(is_free).collect();
        free.sort();
        free.iter().rev().find_map(|file| {
            let taken = file.with_extension("closing");
            fs::rename(file, &taken).ok().map(|()| taken)
        })
    }

    pub(super) fn is(&self, claimed: Option<&Path>) -> bool {
        claimed == Some(&self.file)
    }

    /// Whether another call that may write has run at any time during this one.
    pub(super) fn has_overlapped(&self, open: &[Self]) -> bool {
        let ended = self.file.with_file_name(LAST_WRITER).metadata().and_then(|it| it.modified());
        open.iter().any(|other| other.file != self.file && !other.is_read_only && !other.is_repeat_of(self))
            || ended.is_ok_and(|ended| Time::from(ended) > self.start)
    }

    /// A hook that is registered twice opens two windows for one call.
    fn is_repeat_of(&self, other: &Self) -> bool {
        let key = |it: &Self| Some(it.file.file_name()?.to_str()?.split('-').next()?.to_owned());
        key(self) == key(other)
    }

    /// When it ended, if nobody says.
    pub(crate) fn presumed_end(&self, now: Time) -> Time {
        self.ended.unwrap_or_else(|| contain::presumed_end(self.start, now))
    }

    /// Leaves the rest of its changes to the next call.
    pub(super) fn postpone(&self) {
        if self.ended.is_none() {
            _ = fs::rename(&self.file, self.file.with_extension(UNFINISHED));
        }
    }

    /// Whether this process is the one that closed it.
    pub(super) fn close(&self) -> bool {
        if !self.is_read_only {
            _ = fs::write(self.file.with_file_name(LAST_WRITER), ".");
        }
        fs::remove_file(&self.file).is_ok()
    }
}
