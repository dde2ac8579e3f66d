//! Builds a Markdown page from blocks, and stamps it with a checksum.
//!
//! Arguments named `markdown` are already escaped; all other text is escaped here.

use std::fmt::Display;

use crate::{
    Digest, EventId,
    text::{self, without_bom},
};

/// The text of a cell or a key that has no value.
pub(super) const NONE: &str = "—";

#[derive(Default)]
pub(super) struct Page {
    text: String,
    /// How many headings are above this page's title, when it is part of an export.
    depth: usize,
}

/// YAML, one key a line.
#[derive(Default)]
pub(super) struct Keys(String);

impl Keys {
    pub(crate) fn text(&mut self, key: &str, value: impl Display) -> &mut Self {
        self.yaml(key, text::yaml(&value.to_string()))
    }

    pub(crate) fn optional(&mut self, key: &str, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.text(key, value),
            None => self.yaml(key, "null"),
        }
    }

    pub(crate) fn list(&mut self, key: &str, items: &[impl Display]) -> &mut Self {
        self.yaml(key, format!("[{}]", text::list(items.iter().map(|item| text::yaml(&item.to_string())))))
    }

    /// A value that is YAML already, such as a number or a date.
    pub(crate) fn yaml(&mut self, key: &str, yaml: impl Display) -> &mut Self {
        self.0 += format!("{key}: {yaml}").trim_end();
        self.0.push('\n');
        self
    }
}

impl Page {
    /// A page under one of an export's headings.
    pub(crate) fn nested() -> Self {
        Self { text: String::new(), depth: 1 }
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }

    /// The title, with the keys as front matter at the top of a file and as a code block anywhere else.
    pub(crate) fn title(&mut self, markdown: &str, keys: &Keys) {
        let is_top = self.text.is_empty() && self.depth == 0;
        if is_top {
            self.text = format!("---\n{}---\n", keys.0);
        }
        self.heading(1, markdown);
        if !is_top {
            self.fenced("yaml", &keys.0);
        }
    }

    pub(crate) fn heading(&mut self, level: usize, markdown: &str) {
        self.markdown(&format!("{} {markdown}", "#".repeat(level + self.depth)));
    }

    pub(crate) fn markdown(&mut self, markdown: &str) {
        if !self.text.is_empty() {
            self.text.push('\n');
        }
        self.text += markdown;
        self.text.push('\n');
    }

    /// A section of free text.
    pub(crate) fn section(&mut self, heading: &str, body: &str) {
        self.heading(2, heading);
        self.markdown(&if body.trim().is_empty() { "Not given.".into() } else { text::paragraphs(body) });
    }

    /// One bullet for each item, or "None."
    pub(crate) fn bullets(&mut self, markdown: impl IntoIterator<Item = String>) {
        let list = markdown.into_iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n");
        self.markdown(if list.is_empty() { "None." } else { &list });
    }

    pub(crate) fn table<const N: usize>(&mut self, header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        self.markdown(&format!("| {} |\n|{}", header.join(" | "), "---|".repeat(N)));
        for row in rows {
            self.text += &format!("| {} |\n", row.map(|cell| text::inline(&cell)).join(" | "));
        }
    }

    /// Another tool's file, whole, in a fence that nothing in it can close.
    pub(crate) fn imported(&mut self, record: &str) {
        self.heading(2, "Original record");
        self.markdown("Imported, and not verified. No signed event stands behind what it says.");
        self.fenced("markdown", &text::terminal(text::without_bom(record)));
    }

    fn fenced(&mut self, language: &str, code: &str) {
        let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        self.markdown(&format!("{fence}{language}\n{}\n{fence}", code.strip_suffix('\n').unwrap_or(code)));
    }
}

/// How the stamp begins.
const OPENING: &str = "\n<!-- cycle:view ";

/// Adds the stamp, the last line of a task or audit file. It tells an old render, which may be replaced, from a hand
/// edit, which must be saved first. Anyone can recompute it, so it is no proof of who wrote the file.
pub(super) fn stamped(body: &str, subject: EventId) -> String {
    let checksum = Digest::of(format!("{subject}{body}").as_bytes());
    format!("{body}{OPENING}{subject} {checksum:.16} -->\n")
}

/// The text as it was rendered, without any change that a checkout or an editor made to its BOM or line endings.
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
