//! The content of a change, file by file. The first few files come with the page, and the rest load when opened.

use std::{collections::BTreeMap, time::Duration};

use cycle_core::{
    event::{ChangedFile, Diff, Entry, FileChange},
    text::{self, count},
};
use cycle_ops::{
    Context, Result,
    commands::review::{self, Blobs, Version},
};
use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

use super::{layout, parts};

/// How many files are listed, how many come with the page, and how much HTML those may be.
const LISTED: usize = 1000;
const INLINE: usize = 10;
const INLINE_BYTES: usize = 24 << 10;
const CONTEXT: usize = 3;
/// The most HTML of one file's diff.
const DIFF_BYTES: usize = 250 << 10;
/// After this long, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_millis(300);

fn hunks(old: &str, new: &str) -> Markup {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    let endings_differ = old.contains('\r') != new.contains('\r');
    html! {
        pre.diff tabindex="0" {
            @for hunk in diff.unified_diff().context_radius(CONTEXT).iter_hunks() {
                span.hunk { (hunk.header()) "\n" }
                @for change in hunk.iter_changes() {
                    @let line = change.value().trim_end_matches('\n');
                    @let line = if endings_differ { line.replace('\r', "␍") } else { line.trim_end_matches('\r').into() };
                    @let line = text::terminal(&line);
                    @match change.tag() {
                        ChangeTag::Equal => { " " (line) "\n" }
                        ChangeTag::Delete => del { "-" (line) "\n" },
                        ChangeTag::Insert => ins { "+" (line) "\n" },
                    }
                    @if change.missing_newline() { span.hunk { "No newline at the end of the file\n" } }
                }
            }
        }
    }
}

fn content(blobs: &Blobs, old: Option<&str>, new: Option<&str>) -> Result<Markup> {
    let named = match (blobs.version(old)?, blobs.version(new)?) {
        (Version::Text(old), Version::Text(new)) if old.is_empty() && new.is_empty() => "It is empty.".into(),
        (Version::Text(old), Version::Text(new)) if old == new => "Its text is the same.".into(),
        (Version::Text(old), Version::Text(new)) => match hunks(&old, &new) {
            shown if shown.0.len() <= DIFF_BYTES => return Ok(shown),
            _ => "The diff is too long to show. Read it with git.".into(),
        },
        (Version::Missing, _) | (_, Version::Missing) => {
            "Its content is not in this clone. It may be on a branch that is not fetched, not committed, or a submodule.".into()
        }
        (Version::Huge(bytes), _) | (_, Version::Huge(bytes)) => format!("At {} KiB, it is too large to show.", bytes >> 10),
        (Version::Binary, _) | (_, Version::Binary) => "It is a binary file.".into(),
    };
    Ok(html! { p.muted { (named) } })
}

/// One file's diff as a page of its own.
pub(crate) fn diff_page(cx: &Context, old: Option<&str>, new: Option<&str>) -> Result<Markup> {
    Ok(layout::document(
        "Diff",
        &html! { main { h1 { "Diff" } div #diff { (content(&review::blobs(cx), old, new)?) } } },
    ))
}

/// What differs between two rounds of one piece of work. A sign-off names only zoned files, so after one the rest are all new.
pub(super) fn since(earlier: &Diff, present: &Diff) -> Vec<ChangedFile> {
    let by_path = |diff: &Diff| diff.files.iter().map(|it| (it.path.clone(), it.clone())).collect::<BTreeMap<_, _>>();
    let (old, mut new) = (by_path(earlier), by_path(present));
    let mut files = Vec::new();
    for (path, then) in old {
        let now = new.remove(&path);
        let after = now.as_ref().map_or(then.change().before, |now| now.change().after);
        let (before, blob, mode) =
            (then.change().after, after.as_ref().map(|it| it.blob.clone()), after.as_ref().map(|it| it.mode));
        files.extend((before != after).then(|| ChangedFile { before, blob, mode, ..now.unwrap_or(then) }));
    }
    files.extend(new.into_values());
    files
}

/// Zoned files first.
pub(super) fn files(cx: &Context, id: &str, title: &str, files: &[ChangedFile]) -> Result<Markup> {
    let mut files: Vec<_> = files.iter().collect();
    files.sort_by_key(|file| file.zones.is_empty());
    let (blobs, mut room, mut rows) = (review::blobs(cx), INLINE_BYTES, Vec::new());
    for (at, file) in files.iter().take(LISTED).enumerate() {
        let FileChange { before, after } = file.change();
        let [old, new] = [&before, &after].map(|side| side.as_ref().map(|Entry { blob, .. }| format!("{blob:.16}")));
        let shown = (at < INLINE && room > 0).then(|| content(&blobs, old.as_deref(), new.as_deref())).transpose()?;
        let shown = shown.filter(|it| it.0.len() <= room);
        room -= shown.as_ref().map_or(0, |it| it.0.len());
        let sides = [("old", old), ("new", new)].into_iter().filter_map(|(name, id)| Some((name, id?)));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(sides).finish();
        rows.push(html! {
            details open[shown.is_some()] {
                summary {
                    (text::line(&file.path))
                    @if !file.zones.is_empty() { " " b { (text::list(&file.zones)) } }
                    @if file.change().has_link() { " " (parts::badge("warn", "a link or a submodule")) }
                    @if let Some((old, new)) = before.zip(after).filter(|(old, new)| old.mode != new.mode) {
                        " " (parts::badge("warn", format!("mode {} to {}", old.mode, new.mode)))
                    }
                }
                @if let Some(shown) = shown { (shown) } @else { a href={ "/diff?" (query) } { "Load" } }
            }
        });
    }
    Ok(html! {
        section.diffs id=(id) {
            h2 { (title) }
            div.stack {
                @if files.is_empty() { p { "No file differs." } }
                @for row in rows { (row) }
                @if files.len() > LISTED { p { "Read the other " (count(files.len() - LISTED, "file")) " with git." } }
            }
        }
    })
}
