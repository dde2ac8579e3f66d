//! Hiding text. A redaction points at the text and does not repeat it. Events are judged as they were signed, and then
//! applied with the text replaced. A topic that holds it gets another name. Branches and paths keep theirs, and are
//! listed in [`HiddenNames`].

use std::ops::Range;

use crate::{
    Check, Failure, HiddenNames, REDACTED_TOPIC, Topic,
    event::{Body, Event, Redaction, TextKind},
    hidden::stands_alone,
    signatory::Signed,
    text::SLUG_CHARS,
};

pub const MARK: &str = "[redacted]";
/// A shorter text is hidden in a name only where it is a whole word.
const SHORTEST_PART: usize = 4;
/// A shorter line of a text that was found whole is not hidden on its own too. It may be a lone bracket.
const SHORTEST_LINE: usize = 8;

/// How many redactions a rendered file shows. One that shows fewer than a fresh render still has hidden text.
pub fn marks(file: &str) -> usize {
    let is_topic = |(at, _): &(usize, &str)| {
        let word = file[*at..].split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next();
        word.and_then(|word| word.parse::<Topic>().ok()).is_some_and(|topic| topic.is_redacted())
    };
    let topics = file.match_indices(REDACTED_TOPIC).filter(is_topic).count();
    file.matches("redacted]").count() + file.matches("redacted\\]").count() + topics
}

pub(super) fn judge(signed: &Signed) -> Result<(), Failure> {
    signed.require_person("redact text").map(drop)
}

/// What the redactions of one subject hide.
pub(super) struct Hidden {
    texts: Vec<String>,
    pub names: HiddenNames,
}

impl Hidden {
    pub(super) fn of(accepted: &[&Event]) -> Self {
        let text = |Redaction { event, field, offset, length }: &Redaction| {
            let body = &accepted.iter().find(|it| it.id == *event)?.body;
            let (_, text) = body.prose().into_iter().chain(names_in(body)).find(|(pointer, _)| pointer == field)?;
            text.get(*offset..offset.checked_add(*length)?).filter(|it| !it.trim().is_empty()).map(str::to_owned)
        };
        let pointed = accepted.iter().filter_map(|it| if let Body::Redacted(it) = &it.body { text(it) } else { None });
        let texts: Vec<_> = pointed.collect();
        let names = accepted.iter().flat_map(|event| event.body.texts(TextKind::Name));
        Self { names: names.map(|(_, name)| (name.clone(), hide_in_name(&name, &texts))).collect(), texts }
    }

    pub(super) fn prose(&self, text: &str) -> String {
        hide(&self.names.hide(text), &self.texts)
    }

    pub(super) fn topic(&self, topic: &Topic) -> Topic {
        let is_hidden = *topic != Topic::general() && hide_in_name(topic.as_str(), &self.texts) != topic.as_str();
        if is_hidden { topic.redacted() } else { topic.clone() }
    }

    pub(super) fn body(&self, body: &Body) -> Body {
        let topic = |name: &str| name.parse().map_or_else(|_| name.into(), |topic| self.topic(&topic).to_string());
        body.clone()
            .with_texts(TextKind::Prose, |text| self.prose(text))
            .with_texts(TextKind::Citation, |path| hide_in_name(path, &self.texts))
            .with_texts(TextKind::Topic, topic)
    }
}

fn names_in(body: &Body) -> impl Iterator<Item = (String, String)> {
    let topics = body.texts(TextKind::Topic).into_iter().filter(|(_, topic)| topic != Topic::general().as_str());
    topics.chain(body.texts(TextKind::Name))
}

fn exactly(within: &str, text: &str) -> impl Iterator<Item = Range<usize>> {
    within.match_indices(text).map(|(at, it)| at..at + it.len())
}

/// Where `within` has `text`. If that has several lines, the white space may differ: a browser ends lines in CR LF, and
/// a terminal shows them indented.
fn in_prose(within: &str, text: &str) -> Vec<Range<usize>> {
    let mut words = text.split_whitespace();
    let Some(first) = words.next().filter(|_| text.contains('\n')) else { return exactly(within, text).collect() };
    let whole = |found: Range<usize>| {
        let rest = words.clone().try_fold(&within[found.end..], |rest, word| rest.trim_start().strip_prefix(word))?;
        Some(found.start..within.len() - rest.len())
    };
    exactly(within, first).filter_map(whole).collect()
}

/// Where a branch, a path or a topic has `text`: as it is, or as a name that is made from a title spells it.
fn in_name(name: &str, text: &str) -> Vec<Range<usize>> {
    let plain = |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte.to_ascii_lowercase()) } else { '-' };
    let (plain, slug) = (name.bytes().map(plain).collect::<String>(), slug::slugify(text));
    let mut found: Vec<_> = exactly(name, text).chain(exactly(&plain, &slug).filter(|_| !slug.is_empty())).collect();
    found.retain(|it| it.len() >= SHORTEST_PART || stands_alone(name, it.start, it.end));
    // A task's branch has only the start of a long title, which may end in the start of the text.
    let title = name.strip_prefix("task/").and_then(|rest| rest.splitn(3, '-').nth(2)).unwrap_or_default();
    if title.len() + 1 >= SLUG_CHARS {
        let kept = (2..slug.len()).rev().find(|length| plain.ends_with(&slug[..*length]));
        found.extend(kept.map(|length| name.len() - length..name.len()));
    }
    found
}

/// `text` with a mark in place of each of the `hidden` texts.
pub fn hide(text: &str, hidden: &[String]) -> String {
    marked(text, hidden.iter().flat_map(|it| in_prose(text, it)).collect())
}

fn hide_in_name(name: &str, hidden: &[String]) -> String {
    marked(name, hidden.iter().flat_map(|it| in_name(name, it)).collect())
}

/// `text` with one mark for each run of bytes in `spans`, so that no part of one that overlaps another is left.
fn marked(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_unstable_by_key(|span| span.start);
    let (mut shown, mut done) = (String::new(), 0);
    for Range { start, end } in spans {
        if start > done || shown.is_empty() {
            shown.extend([&text[done..start], MARK]);
        }
        done = done.max(end);
    }
    shown + &text[done..]
}

/// What hides `text`, and its lines where they stand alone. Empty if all of it is hidden already, and `None` if the
/// `accepted` events never had it.
pub(super) fn find(accepted: &[&Event], text: &str) -> Option<Vec<Redaction>> {
    type Search = fn(&str, &str) -> Vec<Range<usize>>;
    type Hide = fn(&str, &[String]) -> String;
    let prose = accepted.iter().flat_map(|event| event.body.prose().into_iter().map(|it| (event.id, it)));
    let names = accepted.iter().flat_map(|event| names_in(&event.body).map(|it| (event.id, it)));
    let kinds: [(Vec<_>, Search, Hide); 2] =
        [(prose.collect(), in_prose, hide), (names.collect(), in_name, hide_in_name)];
    let (mut hidden, mut redactions) = (Hidden::of(accepted).texts, Vec::new());
    let mut redact = |text: &str| {
        let mut was_found = false;
        for (fields, search, hide) in &kinds {
            for (event, (field, within)) in fields {
                for span in search(within, text) {
                    was_found = true;
                    let before = hide(within, &hidden);
                    hidden.push(within[span.clone()].into());
                    if hide(within, &hidden) == before {
                        hidden.pop();
                        continue;
                    }
                    let (event, field) = (*event, field.clone());
                    redactions.push(Redaction { event, field, offset: span.start, length: span.len() });
                }
            }
        }
        was_found
    };
    let is_whole = redact(text);
    let shortest = if is_whole { SHORTEST_LINE } else { 1 };
    let lines = text.lines().map(str::trim).filter(|line| *line != text && line.len() >= shortest);
    (lines.filter(|line| redact(line)).count() > 0 || is_whole).then_some(redactions)
}

/// Fails for text that would hide nothing.
pub fn check(text: &str) -> Result<(), Failure> {
    crate::refusal::require(!text.trim().is_empty(), Check::Input, "the text to redact is empty")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_texts_leave_nothing_of_either() {
        let hidden = ["abcd", "cdef", "é"].map(String::from);
        assert_eq!(hide("abcdef, é, cdef abc", &hidden), "[redacted], [redacted], [redacted] abc");
    }

    #[test]
    fn a_name_loses_the_text_however_it_spells_it() {
        for (name, text, shown) in [
            ("task/CC-7K2M9Q-log-in-with-s3cr-t-pw", "S3cr!t_PW", "task/CC-7K2M9Q-log-in-with-[redacted]"),
            (
                "task/CC-7K2M9Q-rotate-the-staging-password-hunter2hunte",
                "Hunter2Hunter2",
                "task/CC-7K2M9Q-rotate-the-staging-password-[redacted]",
            ),
            ("docs/Acme_Corp/é.md", "Acme Corp", "docs/[redacted]/é.md"),
            ("main", "main-password", "main"),
            ("ai/main.rs", "AI", "[redacted]/main.rs"),
            ("é.md", "!!", "é.md"),
        ] {
            assert_eq!(hide_in_name(name, &[text.into()]), shown);
        }
    }

    #[test]
    fn several_lines_are_found_whatever_ends_or_indents_them() {
        assert_eq!(hide("key: one\n  two\nend, one", &["one\r\ntwo".into()]), "key: [redacted]\nend, one");
    }
}
