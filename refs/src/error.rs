//! What can go wrong with a repository, and what to tell the person about it.

use std::{
    io,
    path::{Path, PathBuf},
};

use cycle_core::{Check, EventId, Failure, Refusal};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", .0.summary())]
    Refused(Refusal),
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("the repository is read-only here: {} cannot be written", .0.display())]
    ReadOnly(PathBuf),
    #[error("git could not be run: {0}")]
    NoGit(io::Error),
    #[error("`git {command}` failed: {stderr}")]
    Git { command: String, stderr: String },
    #[error("{} is still held by another process", .0.display())]
    Locked(PathBuf),
    #[error("{0} was moved by another program during the write, so nothing was recorded")]
    Moved(String),
    #[error("the event ref {} is empty or corrupt", .0.display())]
    BrokenRef(PathBuf),
    #[error("the event commit {id} is missing or corrupt: {why}")]
    BrokenObject { id: String, why: String },
    #[error("the index could not be used: {0}")]
    Index(#[from] rusqlite::Error),
}

/// The cause of an [`Error::Io`] for a file that should be text.
#[derive(Debug, thiserror::Error)]
#[error("it is not valid UTF-8")]
pub(crate) struct NotUtf8;

impl Error {
    /// For `map_err`: names the file that an operation failed on.
    pub fn io(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.as_ref().into(), source }
    }

    /// As [`Error::io`], for a write under the git directory, which a sandbox may forbid.
    pub fn writing(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |source| match source.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly(path.as_ref().into()),
            _ => Self::io(path)(source),
        }
    }

    /// Whether a ref or an object is damaged, which a remote may be able to repair.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::BrokenRef(_) | Self::BrokenObject { .. })
    }

    pub fn refusal(self) -> Refusal {
        let sandboxed = || (Check::ReadOnly, "use cycle's MCP tools, or run this outside the sandbox".into());
        let (check, fix) = match &self {
            Self::Refused(refusal) => return refusal.clone(),
            // A sandbox also keeps a first key from being made in the home folder.
            Self::Io { source, .. } if source.kind() == io::ErrorKind::ReadOnlyFilesystem => sandboxed(),
            Self::Io { source, .. } if source.get_ref().is_some_and(|cause| cause.is::<NotUtf8>()) => {
                (Check::Io, "save it as UTF-8".into())
            }
            Self::Io { .. } => {
                (Check::Io, "check that path, its permissions and the free space, then try again".into())
            }
            Self::ReadOnly(_) => sandboxed(),
            Self::NoGit(_) => (Check::Git, "install git and put it on PATH".into()),
            Self::Git { .. } => (Check::Git, "deal with what git reports, then try again".into()),
            Self::Locked(path) => (
                Check::Locked,
                format!("if no git is running: rm {}", cycle_core::text::shell(&path.to_string_lossy())),
            ),
            Self::Moved(_) => (Check::Moved, "run the command again".into()),
            Self::BrokenRef(_) | Self::BrokenObject { .. } => (Check::Corrupt, "cycle sync".into()),
            Self::Index(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DiskFull) => {
                (Check::Index, "free some disk space, then try again".into())
            }
            Self::Index(_) => (Check::Index, "run the command again: a damaged index is rebuilt".into()),
        };
        Failure::of(check, self.to_string()).fix(fix).into()
    }
}

pub(crate) fn two_boards(source: &str, board: EventId) -> Failure {
    let name = source.split('@').next().filter(|name| !name.is_empty()).unwrap_or("the other side");
    Failure::of(
        Check::TwoBoards,
        format!("{name} holds another board ({board:.12}), founded apart from this one; neither was changed"),
    )
    .fix("cycle pair --adopt, to archive this clone's board and take the remote's")
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Refused(failure.into())
    }
}
