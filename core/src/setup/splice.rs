//! Adds a section to a text file and cuts it out again, leaving the other bytes as they were.

use std::ops::Range;

use crate::text::without_bom;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// Where the text begins, after any byte order mark.
pub(super) fn start(text: &[u8]) -> usize {
    if text.starts_with(BOM) { BOM.len() } else { 0 }
}

/// The ending of the first line.
pub(super) fn newline(text: &[u8]) -> &'static str {
    match &text[..lines(text).next().map_or(0, |first| first.end)] {
        [.., b'\r', b'\n'] => "\r\n",
        [.., b'\r'] => "\r",
        _ => "\n",
    }
}

/// The byte range of each line, including its ending: LF, CRLF, or CR in a file with no LF.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let ending = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    text[start(text)..].split_inclusive(move |byte| *byte == ending).scan(start(text), |next, line| {
        let range = *next..*next + line.len();
        *next = range.end;
        Some(range)
    })
}

/// Appends a blank line and `section`, whose lines end in LF. A file with no final newline still has none afterwards,
/// so that [`cut`] can restore it exactly.
pub(super) fn append(text: &[u8], section: &str) -> Vec<u8> {
    let newline = newline(text);
    let section = section.replace('\n', newline);
    let added = match &text[start(text)..] {
        [] => section,
        [.., last] if newline.as_bytes().ends_with(&[*last]) => format!("{newline}{section}"),
        _ => format!("{newline}{newline}{}", section.trim_end()),
    };
    [text, added.as_bytes()].concat()
}

/// Inserts `section` and a blank line before the text.
pub(super) fn prepend(text: &[u8], section: &str) -> Vec<u8> {
    let (bom, rest) = text.split_at(start(text));
    [bom, format!("{section}\n").replace('\n', newline(text)).as_bytes(), rest].concat()
}

/// Removes the whole lines in `section`, and the blank line that separated them from the rest.
pub(super) fn cut(text: &[u8], section: Range<usize>) -> Vec<u8> {
    let (mut before, mut after) = (&text[..section.start], &text[section.end..]);
    let ending = newline(&text[section.clone()]).as_bytes();
    let last = &ending[ending.len() - 1..];
    if section.start == start(text) {
        after = after.strip_prefix(ending).unwrap_or(after);
    } else if after.is_empty() || after.starts_with(ending) {
        before = before.strip_suffix(ending).filter(|rest| rest.ends_with(last)).unwrap_or(before);
    }
    if !text[section].ends_with(last) {
        before = before.strip_suffix(ending).unwrap_or(before);
    }
    [before, after].concat()
}

/// Whether two texts are equal, ignoring what an editor or a checkout changes: line endings and a byte order mark.
pub(super) fn same_lines(one: &str, other: &str) -> bool {
    without_bom(one).lines().eq(without_bom(other).lines())
}
