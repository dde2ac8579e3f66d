//! The other side of an exchange.

use std::path::Path;

use cycle_refs::{
    RealPath, Repo,
    sync::{board_remote, repair},
};

use crate::Result;

/// Whom to exchange events with.
#[derive(Clone, Copy, Debug)]
pub enum Peer<'a> {
    /// A name or a URL; with none, the board's remote, if there is any.
    Remote(Option<&'a str>),
    Bundle(&'a Path),
    Offline,
}

impl Peer<'_> {
    pub(crate) fn remote(self, repo: &Repo) -> Result<Option<String>> {
        match self {
            Self::Remote(Some(named)) => Ok(Some(named.into())),
            Self::Remote(None) => Ok(board_remote(repo)?),
            Self::Bundle(_) | Self::Offline => Ok(None),
        }
    }

    /// What to call it. A URL may hold a password.
    pub(crate) fn name(self, repo: &Repo) -> Option<String> {
        if let Self::Bundle(file) = self {
            return Some(file.display().to_string());
        }
        let remote = self.remote(repo).ok()??;
        Some(if repo.remotes().contains(&remote) { remote } else { "the remote".into() })
    }

    /// Repairs the clone's events from it, and returns a line for each repair. A bundle's path is relative to `dir`.
    pub(crate) fn repair(self, repo: &Repo, dir: &Path) -> Result<Vec<String>> {
        let source = match self {
            Self::Bundle(file) => dir.join(file).real_path().ok().map(|file| file.display().to_string()),
            Self::Remote(_) | Self::Offline => self.remote(repo)?,
        };
        Ok(repair(repo, source.as_deref())?)
    }
}
