//! An event once it is read: the envelope that was signed, and its body.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Body, BranchTips};
use crate::{Digest, EventId, KeyId, Time, zones::Email};

/// What is signed. Its shape is the same in every format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Envelope {
    pub format: u32,
    /// `None` in the event that founds a board.
    pub board: Option<EventId>,
    pub author: KeyId,
    pub time: Time,
    pub kind: String,
    /// `None` in an event that begins its subject, which is then named by this event's id.
    pub subject: Option<EventId>,
    pub after: Vec<EventId>,
    pub authority: Vec<EventId>,
    pub seen: Vec<EventId>,
    pub body: Digest,
}

/// An event whose signature was checked. Only [`super::RawEvent`] makes one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    pub id: EventId,
    pub envelope: Envelope,
    /// The address that the author gave. It is shown for a guest, and gives nobody anything.
    pub by: Option<Email>,
    /// Written from an agent's shell or over MCP, by the author's own account.
    pub agent: bool,
    /// What its signer had seen of the protected branches, if it gives authority or takes it away.
    pub tips: Option<Arc<BranchTips>>,
    pub body: Body,
}

impl Event {
    pub fn subject(&self) -> EventId {
        self.envelope.subject.unwrap_or(self.id)
    }

    pub fn board(&self) -> EventId {
        self.envelope.board.unwrap_or(self.id)
    }
}
