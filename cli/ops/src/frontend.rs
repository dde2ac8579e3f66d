//! What an operation needs from whoever called it.

use std::path::Path;

use cycle_core::{HiddenNames, agents::Harness};

use crate::{Advice, Progress};

/// The defaults are those of a non-interactive caller.
pub trait Frontend {
    /// Whether an agent is calling. Then only the machine key is used.
    fn is_agent(&self) -> bool;

    /// Says at once that a step went wrong, or may. The work goes on, and may yet ask a question or fail.
    fn warn(&self, message: &str);

    /// Takes a warning or a next step that belongs with the result.
    fn advise(&self, advice: Advice);

    /// Gives the names to replace in all that the frontend shows from now on.
    fn hide(&self, _names: HiddenNames) {}

    /// Whether the caller says that text in the shape of a credential is a false alarm.
    fn allows_secret(&self) -> bool {
        false
    }

    /// The passphrase of a key file; `None` if nobody can be asked.
    fn passphrase(&self, _key: &Path) -> Option<String> {
        None
    }

    /// A passphrase for a key that is about to be made; `None` for none.
    fn new_passphrase(&self) -> Option<String> {
        None
    }

    /// Says at once what the command is waiting for.
    fn prompt(&self, _message: &str) {}

    /// A person's answer; `None` if nobody can be asked.
    fn confirm(&self, _question: &str) -> Option<bool> {
        None
    }

    /// Shows long work, until the result is dropped.
    fn progress(&self, _what: &str, _total: usize) -> Progress {
        Progress::hidden()
    }
}

/// Whether this process was started from a coding agent's shell.
pub fn in_agent_shell() -> bool {
    !agent_variables().is_empty()
}

/// The variables that mark this process as an agent's.
pub(crate) fn agent_variables() -> Vec<&'static str> {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    Harness::shell_variables(std::io::IsTerminal::is_terminal(&std::io::stdin())).filter(is_set).collect()
}
