//! Why an operation failed.

use std::{
    io,
    path::{Path, PathBuf},
};

use cycle_core::{Failure, Refusal};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A rule or a check said no. Each failure names its `Check`.
    #[error("{}", .0.summary())]
    Refused(Refusal),
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    /// Git, the event refs or the index failed.
    #[error(transparent)]
    Repository(cycle_refs::Error),
}

impl Error {
    /// For `map_err`: names the file that an operation failed on.
    pub fn io(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.as_ref().into(), source }
    }

    /// The error as a frontend shows it, with a fix for each failure.
    pub fn refusal(self) -> Refusal {
        match self {
            Self::Refused(refusal) => refusal,
            Self::Io { path, source } => cycle_refs::Error::Io { path, source }.refusal(),
            Self::Repository(error) => error.refusal(),
        }
    }
}

impl From<cycle_refs::Error> for Error {
    fn from(error: cycle_refs::Error) -> Self {
        match error {
            cycle_refs::Error::Refused(refusal) => Self::Refused(refusal),
            cycle_refs::Error::Io { path, source } => Self::Io { path, source },
            other => Self::Repository(other),
        }
    }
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
