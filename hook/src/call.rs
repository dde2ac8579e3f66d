//! A tool call, in the words of no harness.

use std::path::PathBuf;

use cycle_core::{Digest, Span, guard::contain::Turn, zones::Access};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub phase: Phase,
    /// The same for each delivery of one call, before and after, where the harness lets us tell.
    pub id: Option<Digest>,
    /// What relative paths start from. It says nothing about which repository they are in.
    pub cwd: PathBuf,
    pub action: Action,
    pub turn: Turn,
    /// Afterwards, how long the tool ran, without the wait for a person's permission.
    pub took: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// The only one in which a call can be stopped.
    Before,
    /// The tool has run, or failed.
    After,
    SessionStart,
    /// The agent has finished its turn. A denial here would make it go on.
    TurnEnd,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// All of them pass, or the call does not.
    Files(Vec<Touch>),
    /// An edit by a tool that, if the file is missing, looks for one of the same name elsewhere.
    LooseEdit(Touch),
    /// A command line, run in the call's `cwd`.
    Shell(String),
    Search(Search),
    /// A tool that may write anything, such as an MCP server's. Only containment sees what it did, beyond the files
    /// that it is known to name.
    Opaque(Vec<Touch>),
    /// Nothing that the hook judges.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Touch {
    /// As the harness gave it.
    pub path: PathBuf,
    pub access: Access,
}

/// Reads the content of many files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Search {
    /// Files or folders. None means the call's `cwd`.
    pub roots: Vec<PathBuf>,
    /// As ripgrep takes them.
    pub globs: Vec<String>,
    /// Those of the file type that was asked for, with spaces between.
    pub extensions: Option<&'static str>,
    /// The names of the files whose patterns the tool skips, weakest first.
    pub ignore_files: &'static [&'static str],
    /// Whether the tool shows all that ripgrep finds, which includes some ignored files.
    pub is_ripgrep: bool,
}

impl Action {
    /// The files that it plainly names.
    pub(crate) fn touches(&self) -> &[Touch] {
        match self {
            Self::Files(touches) | Self::Opaque(touches) => touches,
            Self::LooseEdit(touch) => std::slice::from_ref(touch),
            Self::Shell(_) | Self::Search(_) | Self::Other => &[],
        }
    }
}
