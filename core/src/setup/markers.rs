//! The generated block in AGENTS.md. Every byte outside its two marker lines is the user's, in any encoding.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use super::{conflict, splice};
use crate::{Check, Failure, paths};

/// The comment above the line that imports AGENTS.md into another file.
pub(super) const IMPORT_HEADING: &str = "<!-- Added by cycle -->";
pub const BEGIN: &str = "<!-- cc:begin -->";
pub const END: &str = "<!-- cc:end -->";

/// How much of the file Codex reads, and how much of that a new block is given.
pub const READ_BYTES: usize = 32 << 10;
const ROOM: usize = 8 << 10;

/// The lines that an earlier release wrote above the block. Whatever rewrites the block takes them out.
pub(super) const EARLIER_NOTES: [&str; 2] = [
    "Several people share this `cycle` board, so finish a task with `cycle submit`, and add a lesson with \
     `cycle feed TOPIC '…'`. Done is final: close a task yourself only where no review follows.",
    "When you need a `cycle` zone's approval, add `--wait` to `cycle request-access` or `cycle start`. \
     It tells the owner, and returns once they answer. After a timeout, run `cycle wait`.",
];

/// The markers are missing a partner or repeated, so the block cannot be found and the file must not be changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}, line {line}: {problem}", paths::AGENTS)]
pub struct MarkerError {
    /// Counted from 1.
    pub line: usize,
    problem: &'static str,
}

impl From<MarkerError> for Failure {
    fn from(error: MarkerError) -> Self {
        Self::of(Check::AgentsMarkers, error.to_string())
            .fix(format!("leave one {BEGIN} line and one {END} line after it, or delete both"))
    }
}

/// The text between the markers, if there are any.
pub fn block(text: &[u8]) -> Result<Option<&[u8]>, MarkerError> {
    Ok(locate(text)?.map(|found| &text[found.inside()]))
}

/// Puts `body` between the markers, with the file's line endings. A file without markers gets the block at its end,
/// or at its start if agents would not read that far.
pub fn with_block(text: &[u8], body: &str) -> Result<Vec<u8>, MarkerError> {
    let body: String = body.lines().flat_map(|line| [line, "\n"]).collect();
    if let Some((text, found)) = repaired(text)? {
        return Ok(found.filled(&text, &body));
    }
    let section = format!("{BEGIN}\n{body}{END}\n");
    let appended = splice::append(text, &section);
    // A code fence that is never closed would swallow a block at the end.
    let fits = text.len() + ROOM <= READ_BYTES && matches!(locate(&appended), Ok(Some(_)));
    Ok(if fits { appended } else { splice::prepend(text, &section) })
}

/// Puts the blank lines around our comments that Prettier would.
pub fn spaced(text: &[u8]) -> Vec<u8> {
    let lines: Vec<_> = splice::lines(text).map(|line| &text[line]).collect();
    let is = |line: &[u8], ours: &[&str]| ours.iter().any(|it| it.as_bytes() == line.trim_ascii());
    let mut out = text[..splice::start(text)].to_vec();
    for (at, line) in lines.iter().enumerate() {
        out.extend(*line);
        let Some(next) = lines.get(at + 1).filter(|next| !is(line, &[""]) && !is(next, &[""])) else { continue };
        if is(line, &[BEGIN, IMPORT_HEADING]) || is(next, &[END]) {
            out.extend(splice::newline(line).as_bytes());
        }
    }
    out
}

/// Whether a formatter has been at the block, as [`spaced`] would.
pub fn is_spaced(text: &[u8]) -> bool {
    matches!(block(text), Ok(Some([b'\r' | b'\n', ..])))
}

/// Whether two versions of the file differ only in what a formatter changes.
pub fn say_the_same(one: &[u8], other: &[u8]) -> bool {
    one == other || crate::views::say_the_same(&String::from_utf8_lossy(one), &String::from_utf8_lossy(other))
}

/// Whether the block ends where agents still read.
pub fn is_read(text: &[u8]) -> bool {
    !matches!(locate(text), Ok(Some(found)) if found.end.start > READ_BYTES)
}

/// Removes the text between the markers. A file without them stays as it is.
pub fn emptied(text: &[u8]) -> Result<Vec<u8>, MarkerError> {
    Ok(repaired(text)?.map_or_else(|| text.to_vec(), |(text, found)| found.filled(&text, "")))
}

/// Removes the block and its markers, which undoes the first [`with_block`].
pub fn without_block(text: &[u8]) -> Result<Vec<u8>, MarkerError> {
    let cut = |(text, found): (Vec<u8>, Found)| splice::cut(&text, found.begin.start..found.end.end);
    Ok(repaired(text)?.map_or_else(|| text.to_vec(), cut))
}

/// The two marker lines.
struct Found {
    begin: Range<usize>,
    end: Range<usize>,
}

impl Found {
    fn inside(&self) -> Range<usize> {
        self.begin.end..self.end.start
    }

    fn filled(&self, text: &[u8], body: &str) -> Vec<u8> {
        let body = body.replace('\n', splice::newline(&text[self.begin.clone()]));
        [&text[..self.begin.end], body.as_bytes(), &text[self.end.start..]].concat()
    }
}

/// The file and its markers, after merging any markers that a merge conflict duplicated, and without [`EARLIER_NOTES`].
fn repaired(text: &[u8]) -> Result<Option<(Vec<u8>, Found)>, MarkerError> {
    let found = match locate(text) {
        Ok(found) => found.map(|found| (text.to_vec(), found)),
        Err(error) => {
            let text = conflict::split_at_markers(text, [BEGIN, END]);
            // If that did not help, return the first error, whose line number refers to the user's file.
            Some(locate(&text).ok().flatten().map(|found| (text, found)).ok_or(error)?)
        }
    };
    Ok(found.map(|(text, found)| without_earlier_notes(&text, found)))
}

/// A copy in a code block, or below the markers, is the user's.
fn without_earlier_notes(text: &[u8], Found { begin, end }: Found) -> (Vec<u8>, Found) {
    let code = code_blocks(text);
    let is_note = |line: &Range<usize>| {
        EARLIER_NOTES.map(str::as_bytes).contains(&text[line.clone()].trim_ascii())
            && !code.iter().any(|block| block.start < line.end && line.start < block.end)
    };
    let above: Vec<_> = splice::lines(text).take_while(|line| line.end <= begin.start).collect();
    // A formatter puts blank lines between the notes and the block, and those go too.
    let prose = above.iter().rposition(|line| !is_note(line) && !text[line.clone()].trim_ascii().is_empty());
    let last_run = (prose.map_or(0, |at| at + 1)..above.len()).find(|at| is_note(&above[*at]));
    let kept = above.iter().take(last_run.unwrap_or(above.len())).filter(|line| !is_note(line));
    let mut out = text[..splice::start(text)].to_vec();
    out.extend(kept.flat_map(|line| &text[line.clone()]));
    let removed = begin.start - out.len();
    out.extend(&text[begin.start..]);
    let moved = |line: Range<usize>| line.start - removed..line.end - removed;
    (out, Found { begin: moved(begin), end: moved(end) })
}

fn locate(text: &[u8]) -> Result<Option<Found>, MarkerError> {
    let code = code_blocks(text);
    let mut open: Option<(usize, Range<usize>)> = None;
    let mut found = None;
    for (line, range) in (1..).zip(splice::lines(text)) {
        let content = text[range.clone()].trim_ascii();
        let begins = content == BEGIN.as_bytes();
        let is_quoted = || {
            let next = code.partition_point(|block| block.end < range.start + content.len());
            code.get(next).is_some_and(|block| block.start < range.end)
        };
        if !(begins || content == END.as_bytes()) || is_quoted() {
            continue;
        }
        let problem = match (begins, open.take()) {
            (true, None) if found.is_none() => {
                open = Some((line, range));
                continue;
            }
            (false, Some((_, begin))) if conflict::is_balanced(&text[begin.end..range.start]) => {
                found = Some(Found { begin, end: range });
                continue;
            }
            (true, _) => "a second cc:begin marker",
            (false, None) => "a cc:end marker that ends no block",
            (false, Some(_)) => "a merge conflict runs across the edge of the block that ends here",
        };
        return Err(MarkerError { line, problem });
    }
    open.map_or(Ok(found), |(line, _)| Err(MarkerError { line, problem: "a cc:begin marker with no cc:end after it" }))
}

fn code_blocks(text: &[u8]) -> Vec<Range<usize>> {
    // Markdown's syntax is all ASCII, so replacing each other byte with a letter keeps the structure and the offsets.
    let start = splice::start(text);
    let ascii: String =
        text[start..].iter().map(|byte| if byte.is_ascii() { char::from(*byte) } else { 'x' }).collect();
    Parser::new(&ascii)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_))))
        .map(|(_, range)| range.start + start..range.end + start)
        .collect()
}
