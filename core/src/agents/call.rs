//! Events and tool calls, in a form that is the same for every agent.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Digest, zones::Access};

/// An agent's session, and the prompt that it is working on if the harness says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Turn {
    pub session: Digest,
    pub prompt: Option<Digest>,
}

impl Turn {
    /// Whether a person has sent a prompt since `earlier`. No event marks the end of a turn that was interrupted.
    pub fn follows(&self, earlier: &Self) -> bool {
        self.session == earlier.session && self.prompt.zip(earlier.prompt).is_some_and(|(now, then)| now != then)
    }
}

/// The caller's answers about the machine, for the paths that an agent resolves against the disk or the environment.
pub struct Host {
    pub exists: fn(&Path) -> bool,
    pub home: fn() -> Option<PathBuf>,
    pub is_windows: bool,
}

/// Why an agent ran the hook. The form of the response depends on it.
#[derive(Clone, Debug)]
pub struct Event {
    pub phase: Phase,
    /// The agent's own name for the event.
    pub(super) name: Option<String>,
    pub(super) tool_failed: bool,
}

impl Event {
    /// What to assume if a payload names no event: that a tool is about to run.
    pub const UNKNOWN: Self = Self { phase: Phase::Before, name: None, tool_failed: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The only phase in which a call can be stopped.
    Before,
    /// The tool has run, or failed.
    After,
    SessionStart,
    /// The agent has finished its turn. A denial here would make it continue.
    TurnEnd,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Reads or writes these files. The call is denied if any one of them is.
    Files(Vec<Touch>),
    /// An edit by a tool that, if the file is missing, looks for one of the same name elsewhere.
    LooseEdit(Touch),
    /// A command line, run in the call's `cwd`.
    Shell(String),
    Search(Search),
    /// A tool that may write anything, such as an MCP server's. The files that it is known to name are checked
    /// beforehand, and containment finds its other changes.
    Opaque(Vec<Touch>),
    /// Nothing that the hook judges.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    /// As the agent gave it.
    pub path: PathBuf,
    pub access: Access,
}

/// Reads the content of many files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Search {
    /// Files or folders. An empty list means the call's `cwd`.
    pub roots: Vec<PathBuf>,
    /// As ripgrep takes them.
    pub globs: Vec<String>,
    /// The extensions of the requested file type, separated by spaces.
    pub extensions: Option<&'static str>,
    /// The names of the ignore files that the tool obeys, lowest precedence first.
    pub ignore_files: &'static [&'static str],
    /// Whether the tool shows all that ripgrep finds, which includes some ignored files.
    pub is_ripgrep: bool,
}

impl Action {
    /// The files that the call names explicitly.
    pub fn touches(&self) -> &[Touch] {
        match self {
            Self::Files(touches) | Self::Opaque(touches) => touches,
            Self::LooseEdit(touch) => std::slice::from_ref(touch),
            Self::Shell(_) | Self::Search(_) | Self::Other => &[],
        }
    }
}
