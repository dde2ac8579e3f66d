//! The closed vocabularies. Each is read in any case, with `-`, `_` or a space between words.

use strum::{IntoStaticStr, VariantArray};

pub(crate) fn letters(text: &str) -> impl Iterator<Item = u8> + '_ {
    text.bytes().filter(|byte| !matches!(byte, b' ' | b'-' | b'_')).map(|byte| byte.to_ascii_lowercase())
}

/// Shows and stores a type as its `as_str`, and reads it back through its `FromStr`.
macro_rules! stored_as_text {
    ($($name:ident),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                crate::ids::from_text(input)
            }
        }
    )*};
}

pub(crate) use stored_as_text;

/// Shows, stores and reads an enum by the names that strum derives for it. `what` goes into the error for any other
/// text, and further spellings may follow.
macro_rules! named {
    ($name:ident, $what:literal $(, $alias:literal => $variant:ident)*) => {
        impl $name {
            pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                let mut names = Self::ALL.iter().map(|it| (it.as_str(), *it)).chain([$(($alias, Self::$variant)),*]);
                let found = names.find(|(name, _)| crate::words::letters(name).eq(crate::words::letters(text)));
                let unknown = || format!("{text:.80?} is not {}: use one of {}", $what, crate::text::list(Self::ALL));
                found.map(|(_, it)| it).ok_or_else(unknown)
            }
        }

        crate::words::stored_as_text!($name);
    };
}

pub(crate) use named;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum State {
    #[default]
    Triage,
    Todo,
    InProgress,
    InReview,
    Done,
    Canceled,
}

named!(State, "a state", "cancelled" => Canceled);

/// Ordered most urgent first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    Urgent,
    High,
    Medium,
    Low,
    #[default]
    None,
}

named!(Priority, "a priority");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum QualityGate {
    #[default]
    None,
    #[strum(serialize = "visual review")]
    VisualReview,
    #[strum(serialize = "API contract check")]
    ApiContractCheck,
    #[strum(serialize = "regression suite")]
    RegressionSuite,
    #[strum(serialize = "QA sign-off")]
    QaSignOff,
}

named!(QualityGate, "a quality gate");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum TaskMode {
    #[default]
    Standard,
    Spike,
}

named!(TaskMode, "a task mode");

/// Ordered by strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    Memory,
    Governance,
}

named!(Mode, "a mode");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Person,
    Machine,
}

named!(Role, "a key's role");

/// Whether task and audit records are written into the work tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Records {
    #[default]
    Repo,
    Board,
}

named!(Records, "a place for records");

/// Where the file list of a close came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    WorkTree,
    Submission,
    History,
    Reported,
}

named!(Source, "a source of changes");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
pub enum FileStatus {
    #[strum(serialize = "A")]
    Added,
    #[strum(serialize = "M")]
    Modified,
    #[strum(serialize = "D")]
    Deleted,
}

named!(FileStatus, "a file's status");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum DecisionStatus {
    Proposed,
    Accepted,
    Rejected,
}

named!(DecisionStatus, "a decision's status");

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum RequestStatus {
    Pending,
    Approved,
    Denied,
    Lapsed,
    Void,
}

named!(RequestStatus, "a request's status");

/// The five refs under `refs/cycle/`. Which one carries an event means nothing to the fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum EventRef {
    Authority,
    Tasks,
    Audit,
    Decisions,
    Playbooks,
}

named!(EventRef, "an event ref");

impl FileStatus {
    pub fn is_deleted(self) -> bool {
        self == Self::Deleted
    }
}

impl State {
    /// As people read it: `In Progress`.
    pub fn label(self) -> &'static str {
        match self {
            Self::Triage => "Triage",
            Self::Todo => "Todo",
            Self::InProgress => "In Progress",
            Self::InReview => "In Review",
            Self::Done => "Done",
            Self::Canceled => "Canceled",
        }
    }

    pub fn is_open(self) -> bool {
        !matches!(self, Self::Done | Self::Canceled)
    }
}
