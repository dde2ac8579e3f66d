//! The files that no tool call writes, in either mode and under any grant.

use std::fmt;

use crate::{Check, Failure, paths, zones::Access};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reserved {
    State,
    Anchor,
    View,
    Git,
    /// A private key. Reading it is denied too.
    Key,
    /// One of containment's copies. Reading it is denied too, since the original may be closed to reading.
    Copy,
}

impl Reserved {
    /// For a path from the root of a work tree, in any letter case. Only the caller knows where the keys are.
    pub fn of(path: &str) -> Option<Self> {
        if path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
            Some(Self::Git)
        } else if paths::is_within(path, paths::STATE) {
            Some(Self::State)
        } else if paths::is_within(path, paths::ANCHOR) {
            Some(Self::Anchor)
        } else {
            (paths::is_view(path) || paths::event_of(path).is_some()).then_some(Self::View)
        }
    }

    pub fn allows(self, access: Access) -> Result<(), Failure> {
        let (rule, fix) = match self {
            Self::Key => ("which no tool call reads or writes", "cycle members"),
            Self::Copy => ("which no tool call reads or writes", "cycle reverted"),
            _ if access == Access::Read => return Ok(()),
            Self::State | Self::Anchor => ("which only cycle writes", "cycle status"),
            Self::View => ("so an edit would be lost: change the board instead", "cycle help"),
            Self::Git => ("which changes only through git commands", "git status"),
        };
        Err(Failure::of(Check::Reserved, format!("it is {self}, {rule}")).fix(fix))
    }
}

impl fmt::Display for Reserved {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::State => "cycle's local state",
            Self::Anchor => "the board's anchor",
            Self::View => "rendered from the board's events",
            Self::Git => "git's own data",
            Self::Copy => "containment's copy of a guarded file",
            Self::Key => "key material of cycle",
        })
    }
}
