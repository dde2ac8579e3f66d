//! What reading a shell command tells containment about it.

use std::path::PathBuf;

use cycle_core::guard::origin::GitUse;

/// What the text of a command shows.
#[derive(Clone, Default)]
pub(crate) struct CommandFacts {
    pub git: GitUse,
    /// The folders that parts of it run in.
    pub folders: Vec<PathBuf>,
    /// How the path of each work tree that it removes ends.
    pub removed: Vec<PathBuf>,
    /// Whether it applies a stash.
    pub unstashes: bool,
}
