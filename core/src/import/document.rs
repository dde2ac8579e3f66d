//! A Markdown file with keys at its top, as people and other tools write one.
//!
//! The keys are read one at a time, because the block as a whole is often not YAML: `title: a: b`.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use crate::{Time, zones::yaml};

/// The longest value that is read as YAML, whose scanner can take quadratic time. It is above the longest title.
const YAML_BYTES: usize = 16 << 10;

pub(super) struct Document<'a> {
    /// Each key, and its value with the lines that continue it.
    keys: Vec<(&'a str, String)>,
    pub body: &'a str,
    pub heading: Option<&'a str>,
    sections: Vec<(&'a str, &'a str)>,
}

/// The keys and the body.
fn split(text: &str) -> Result<(&str, &str), String> {
    let is_rule = |line: &str| line.trim_end() == "---";
    let Some((_, rest)) = text.trim_start().split_once('\n').filter(|(first, _)| is_rule(first)) else {
        return Ok(("", text));
    };
    let mut end = 0;
    // A record has a later `---` above its history, which must not be taken for the missing one.
    for line in rest.split_inclusive('\n').take_while(|line| !line.starts_with("## ")) {
        if is_rule(line) {
            return Ok((&rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    Err("the `---` that opens its keys is never closed".into())
}

/// Each `#` or `##` heading outside code, quotes and lists: its level, its words and the text under it.
fn outline(body: &str) -> Vec<(HeadingLevel, &str, &str)> {
    let starts_line = |at: usize| body[at..].starts_with('#') && (at == 0 || body[..at].ends_with('\n'));
    let headings: Vec<_> = Parser::new(body)
        .into_offset_iter()
        .filter_map(|(event, range)| match event {
            Event::Start(Tag::Heading { level, .. }) if level <= HeadingLevel::H2 => Some((level, range)),
            _ => None,
        })
        .filter(|(_, range)| starts_line(range.start))
        .collect();
    let ends = headings.iter().skip(1).map(|(_, range)| range.start).chain([body.len()]);
    let parts = headings.iter().zip(ends).map(|((level, range), end)| {
        let text = body[range.end..end].trim();
        let text = text.strip_suffix("---").filter(|rest| rest.is_empty() || rest.ends_with('\n')).unwrap_or(text);
        (*level, body[range.clone()].trim_start_matches('#').trim(), text.trim_end())
    });
    parts.collect()
}

fn scalar(value: &str) -> Option<String> {
    let value = value.trim();
    let is_yaml = value.starts_with(['"', '\'', '>', '|']) && value.len() <= YAML_BYTES;
    let parsed = is_yaml.then(|| yaml::read(value).ok()).flatten();
    let text = parsed.as_ref().and_then(yaml::Node::text).unwrap_or(value);
    let text = text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    (!["", "null", "~", "—", "-"].contains(&text.as_str())).then_some(text)
}

impl<'a> Document<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, String> {
        let (top, body) = split(text)?;
        let mut keys: Vec<(&str, String)> = Vec::new();
        for line in top.lines().filter(|line| !line.starts_with('#')) {
            if line.starts_with("<<<<<<<") {
                return Err("its keys hold an unresolved merge conflict".into());
            }
            match (line.split_once(':').filter(|_| !line.starts_with([' ', '\t', '-'])), keys.last_mut()) {
                (Some((key, value)), _) => keys.push((key.trim(), value.into())),
                (None, Some((_, value))) => value.extend(["\n", line]),
                (None, None) => {}
            }
        }
        let outline = outline(body);
        let heading = outline.iter().find(|(level, ..)| *level == HeadingLevel::H1).map(|(_, words, _)| *words);
        let sections = outline.into_iter().map(|(_, words, text)| (words, text)).collect();
        Ok(Self { keys, body, heading, sections })
    }

    pub(crate) fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    fn raw(&self, key: &str) -> Option<&str> {
        self.keys.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value.as_str())
    }

    /// Free text, in which ` #` begins no comment.
    pub(crate) fn text(&self, key: &str) -> Option<String> {
        scalar(self.raw(key)?)
    }

    /// A short value, without a comment after it.
    pub(crate) fn word(&self, key: &str) -> Option<String> {
        scalar(self.raw(key)?.split(" #").next()?)
    }

    /// `[a, b]`, `a, b`, or one `- a` a line.
    pub(crate) fn list(&self, key: &str) -> Vec<String> {
        let lines = self.raw(key).unwrap_or_default().lines().filter_map(|line| line.split(" #").next());
        let items = lines.flat_map(|line| line.split([',', '[', ']']));
        items.filter_map(|item| scalar(item.trim_start().trim_start_matches("- "))).collect()
    }

    /// The text under a heading, whatever its case and dashes.
    pub(crate) fn section(&self, name: &str) -> Option<&'a str> {
        let letters = crate::words::letters;
        let found = self.sections.iter().find(|(words, _)| letters(words.trim_end_matches(':')).eq(letters(name)));
        found.map(|(_, text)| *text).filter(|text| !text.is_empty())
    }

    /// The heading as `ID · title`, where the id is a word with a digit in it. Any other heading is all title.
    pub(crate) fn id_and_title(&self) -> (Option<&'a str>, Option<&'a str>) {
        let parts =
            [" · ", " — ", " – ", " - ", ": ", ". "].into_iter().filter_map(|mark| self.heading?.split_once(mark));
        match parts.into_iter().find(|(id, _)| !id.contains(' ') && id.contains(|c: char| c.is_ascii_digit())) {
            Some((id, title)) => (Some(id), Some(title.trim())),
            None => (None, self.heading.filter(|heading| !heading.is_empty())),
        }
    }
}

/// A line without its bullet or number, if it has one.
pub(super) fn bullet(line: &str) -> Option<&str> {
    let (mark, rest) = line.trim_start().split_once([' ', '\t'])?;
    let is_number = mark.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u16>().is_ok());
    (is_number || ["-", "*", "+"].contains(&mark)).then(|| rest.trim())
}

/// The bullets and paragraphs of a section, each on one line and without its check box.
pub(super) fn items(section: &str) -> Vec<String> {
    let (mut items, mut is_open) = (Vec::<String>::new(), false);
    for line in section.lines().map(str::trim) {
        match (bullet(line), items.last_mut()) {
            (None, Some(last)) if is_open && !line.is_empty() => last.extend([" ", line]),
            (item, _) => {
                let item = item.unwrap_or(line);
                let unboxed = ["[ ]", "[x]", "[X]"].iter().find_map(|mark| item.strip_prefix(mark));
                items.push(unboxed.unwrap_or(item).trim().into());
            }
        }
        is_open = !line.is_empty();
    }
    items.retain(|item| !item.is_empty());
    items
}

/// The cells of each row of a table, below its header.
pub(super) fn rows(section: &str) -> impl Iterator<Item = Vec<String>> {
    let is_rule = |line: &&str| line.chars().all(|c| matches!(c, '|' | '-' | ':' | ' '));
    let lines = section.lines().map(str::trim).filter(|line| line.starts_with('|'));
    lines.skip_while(move |line| !is_rule(line)).filter(move |line| !is_rule(line)).map(|line| {
        // No record holds a NUL, so one can stand in for an escaped bar.
        let line = line[1..].replace("\\|", "\0");
        line.split_terminator('|').map(|cell| cell.trim().replace('\0', "|")).collect()
    })
}

/// A day, with or without a time of day, in UTC whether or not it says so.
pub(super) fn date(text: &str) -> Option<Time> {
    let text = text.trim().trim_end_matches("UTC").trim_end().trim_end_matches('Z').replacen(' ', "T", 1);
    ["Z", ":00Z", "T00:00:00Z"].iter().find_map(|rest| format!("{text}{rest}").parse().ok())
}
