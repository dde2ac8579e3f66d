//! A piece of news, and the record of what was delivered before.

use std::collections::BTreeSet;

use cycle_core::{EventId, Name, zones::Email};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize)]
pub struct News {
    /// `docs/sync.md` lists the kinds.
    pub kind: &'static str,
    pub message: String,
    /// The command that deals with it.
    pub next: Option<String>,
    /// The same each time that this piece of news is given.
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Name>,
    /// Those who could answer a request.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Email>,
}

impl News {
    /// `event` is the one that it tells of.
    pub(super) fn new(kind: &'static str, event: EventId, message: String, next: Option<String>) -> Self {
        Self { kind, message, next, id: format!("{kind}-{event:.16}"), task: None, request: None, owners: Vec::new() }
    }
}

/// An answer, or a change of authority, is told once. What waits for someone is told until it is dealt with.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Delivered {
    pub(super) version: u64,
    pub(super) answers: BTreeSet<EventId>,
    #[serde(default)]
    pub(super) authority: BTreeSet<EventId>,
    #[serde(default)]
    pub(super) ahead: BTreeSet<EventId>,
}
