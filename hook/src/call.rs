//! A tool call, in the words of no harness.

use std::path::PathBuf;

use cycle_core::{Digest, zones::Access};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub phase: Phase,
    /// The same for each delivery of one call, where the harness lets us tell.
    pub id: Option<Digest>,
    /// What relative paths start from. It says nothing about which repository they are in.
    pub cwd: PathBuf,
    pub action: Action,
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
    /// A command line, run in the call's `cwd`.
    Shell(String),
    /// Reads the content of the files under `root`, or of those that `glob` picks.
    Search { root: PathBuf, glob: Option<String> },
    /// A tool that may write anything, such as an MCP server's. Only containment sees what it did.
    Opaque,
    /// Nothing that the hook judges.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Touch {
    /// As the harness gave it.
    pub path: PathBuf,
    pub access: Access,
}

impl Call {
    /// Whether a fault must stop it. Reads go on, so that the agent can find out what is wrong.
    pub fn may_write(&self) -> bool {
        let writes = match &self.action {
            Action::Files(touches) => touches.iter().any(|touch| touch.access == Access::Write),
            Action::Shell(_) | Action::Opaque => true,
            Action::Search { .. } | Action::Other => false,
        };
        writes && self.phase == Phase::Before
    }
}
