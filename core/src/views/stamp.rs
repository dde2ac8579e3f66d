//! The last line of a task or audit file. It tells an old render, which may be replaced, from a hand edit, which must
//! be saved first. Anyone can recompute it, so it proves nothing.

use crate::{Digest, EventId, text::without_bom};

const OPENING: &str = "\n<!-- cycle:view ";

pub(super) fn stamped(body: &str, subject: EventId) -> String {
    let checksum = Digest::of(format!("{subject}{body}").as_bytes());
    format!("{body}{OPENING}{subject} {checksum:.16} -->\n")
}

/// As it was rendered, whatever a checkout or an editor did to its ends of line.
pub(super) fn normalised(text: &str) -> String {
    without_bom(text).trim_end().replace("\r\n", "\n") + "\n"
}

/// The task that a file was rendered from, and whether it is still as rendered. `None` if cycle did not write it.
pub fn stamp_of(text: &str) -> Option<(EventId, bool)> {
    let text = normalised(text);
    let (body, stamp) = text.rsplit_once(OPENING)?;
    let subject = stamp.split(' ').next()?.parse().ok()?;
    Some((subject, stamped(body, subject) == text))
}
