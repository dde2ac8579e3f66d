//! What was found in a command, in the order that it would happen.

use std::{fmt, path::PathBuf};

use cycle_core::{text, zones::Access};

#[derive(Default)]
pub(crate) struct Found {
    pub findings: Vec<Finding>,
    /// It runs a program that is not known to only read.
    pub runs_anything: bool,
}

pub(crate) enum Finding {
    Use(Use),
    /// This program may change the task or the branch.
    Shift(&'static str),
    /// `dir` is where it runs, if that is known.
    Person {
        action: &'static str,
        dir: Option<PathBuf>,
    },
    EventRefs {
        dir: Option<PathBuf>,
    },
    Unsure(String),
}

pub(crate) struct Use {
    /// The program or the operator.
    pub by: String,
    pub path: PathBuf,
    pub access: Access,
    pub reach: Reach,
}

/// How much a program takes of a path that it is given.
#[derive(Clone)]
pub(crate) enum Reach {
    /// The file that the path leads to, which a write creates.
    File,
    /// The same, but a missing file stays missing.
    Existing,
    /// The name itself, even if it is a symlink.
    Name,
    /// The name, and under it whatever lies under this path: itself for `rm -r`, the source for `cp -r`.
    Like(PathBuf),
    /// A file, or a folder that is searched.
    Search,
}

impl Found {
    pub(crate) fn is_harmless(&self) -> bool {
        let harms = |finding: &Finding| match finding {
            Finding::Use(used) => used.access == Access::Write,
            Finding::Person { .. } | Finding::EventRefs { .. } => true,
            Finding::Shift(_) | Finding::Unsure(_) => false,
        };
        !self.runs_anything && !self.findings.iter().any(harms)
    }
}

impl Finding {
    pub(crate) fn unread(why: &str) -> Self {
        Self::Unsure(format!("the command was not parsed, as {}", text::clipped(why, 200)))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Use(Use { by, path, access, .. }) => write!(f, "`{by}` {access}s {}", path.display()),
            Self::Shift(by) => write!(f, "`{by}` may change the grant, so later writes are left to containment"),
            Self::Person { action, .. } => write!(f, "`cycle` would {action}"),
            Self::EventRefs { .. } => f.write_str("`git` would move an event ref"),
            Self::Unsure(why) => write!(f, "{why}: that is left to containment"),
        }
    }
}
