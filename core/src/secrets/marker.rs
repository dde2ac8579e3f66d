//! The text that stands in place of a secret.

use std::{fmt, ops::Range};

use crate::{Check, Failure, zones::ZoneId};

const OPENING: &str = "[masked by cycle: ";

/// What a secret belongs to. It displays as the marker.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Zone(ZoneId),
    /// One of this user's own keys.
    Key,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Zone(zone) => write!(f, "{OPENING}zone {zone}]"),
            Self::Key => write!(f, "{OPENING}private key]"),
        }
    }
}

/// `text` with a marker for each of `secrets`, which are in the order that they begin. Those that overlap share one.
pub fn masked<'a>(text: &[u8], secrets: impl IntoIterator<Item = (Range<usize>, &'a Origin)>) -> Vec<u8> {
    let (mut result, mut done) = (Vec::with_capacity(text.len()), 0);
    for (at, origin) in secrets {
        if let Some(before) = text.get(done..at.start) {
            result.extend(before);
            result.extend(origin.to_string().into_bytes());
        }
        done = done.max(at.end);
    }
    result.extend(text.get(done..).unwrap_or_default());
    result
}

pub fn has_marker(text: &str) -> bool {
    text.contains(OPENING)
}

/// Why a marker may not go into a file: it would take the place of the value that the agent did not see.
pub fn refusal_of_marker() -> Failure {
    let why = "the text holds a marker that stands in for a masked secret, and the file would get the marker and not \
               the secret";
    Failure::of(Check::Masked, why).fix("edit only the lines around it, or have a script read the value from its file")
}

#[test]
fn values_that_overlap_become_one_marker() {
    let (zone, key) = (Origin::Zone("vault".parse().unwrap()), Origin::Key);
    let text = masked(b"0123456789", [(1..4, &zone), (2..3, &key), (3..6, &key), (6..8, &key)]);
    assert_eq!(String::from_utf8(text).unwrap(), "0[masked by cycle: zone vault][masked by cycle: private key]89");
}
