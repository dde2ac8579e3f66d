//! YAML as a tree of bounded size whose nodes know where they were written.

use std::{cell::Cell, fmt};

use serde::de::{self, DeserializeSeed};

use crate::{Check, Failure, limits, paths};

/// The largest size of a document once its aliases are expanded, counting a byte for each node as well as its text.
const EXPANDED_BYTES: usize = 2 * limits::ZONE_MAP_BYTES;
/// The YAML scanner takes time quadratic in the depth of brackets, before any limit of its own applies.
const BRACKET_DEPTH: usize = 100;

/// Why a `zones.yml` cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct MapError {
    /// From 1. Only a file that is too large has none.
    pub line: Option<usize>,
    pub message: String,
}

impl MapError {
    pub(super) fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        Self { line: Some(line_at(text, offset)), message: message.into() }
    }
}

impl fmt::Display for MapError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", paths::ZONES, self.message)
    }
}

impl std::error::Error for MapError {}

impl From<MapError> for Failure {
    fn from(error: MapError) -> Self {
        Self::of(Check::ZoneMap, error.to_string()).fix(format!("correct {}, then run `cycle zones`", paths::ZONES))
    }
}

pub(crate) struct Node {
    /// The offset of a scalar's text. Where that is not known, the offset of the nearest text before it.
    pub at: usize,
    pub value: Value,
}

pub(crate) enum Value {
    Null,
    Text(String),
    /// Its spelling is lost: `1.10` arrives as `1.1`.
    Decimal(f64),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

impl Node {
    pub(crate) fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// The items of a list. A lone value is a list of one, and null a list of none.
    pub(crate) fn items(&self) -> &[Node] {
        match &self.value {
            Value::Null => &[],
            Value::List(items) => items,
            Value::Text(_) | Value::Decimal(_) | Value::Map(_) => std::slice::from_ref(self),
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Node> {
        self.entry(name).map(|(_, value)| value)
    }

    /// The items of the entry called `name`; none if there is no such entry.
    pub(crate) fn list(&self, name: &str) -> &[Node] {
        self.get(name).map_or(&[], Node::items)
    }

    /// The key and the value of the entry called `name`, if this is a mapping that has one.
    pub(crate) fn entry(&self, name: &str) -> Option<&(Node, Node)> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|(key, _)| key.text().is_some_and(|key| key_name(key) == name))
    }
}

/// Keys are read in any case, with `-` or `_` between words.
pub(super) fn key_name(key: &str) -> String {
    key.to_ascii_lowercase().replace('-', "_")
}

pub(super) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

pub(crate) fn read(text: &str) -> Result<Node, MapError> {
    read_as(text, false)
}

/// As [`read`], for a CI file. A tagged value, such as GitLab's `!reference`, is null, and the header that GitLab allows
/// before the jobs is passed over.
pub(crate) fn read_extended(text: &str) -> Result<Node, MapError> {
    read_as(text, true)
}

fn read_as(text: &str, is_extended: bool) -> Result<Node, MapError> {
    let mut depth = 0_usize;
    for (at, c) in text.char_indices() {
        match c {
            '[' | '{' if depth == BRACKET_DEPTH => return Err(MapError::at(text, at, "brackets nest too deep")),
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            '\t' | '\n' | '\r' => {}
            // The scanner would give a byte offset for these, and no line.
            _ if c.is_control() => return Err(MapError::at(text, at, format!("a control character, {c:?}"))),
            _ => {}
        }
    }
    let reader = Reader { text, is_extended, at: Cell::new(0), spent: Cell::new(0) };
    let mut documents = serde_yaml::Deserializer::from_str(text);
    let mut root = Node { at: 0, value: Value::Null };
    // Bounded, because after a syntax error the iterator never ends.
    for document in documents.by_ref().take(2) {
        let node = reader.deserialize(document).map_err(|error| explain(text, &error, reader.at.get()))?;
        match (&root.value, &node.value) {
            (_, Value::Null) => {}
            (Value::Null, _) => root = node,
            _ if is_extended && root.entry("spec").is_some() => root = node,
            _ => return Err(MapError::at(text, node.at, "a second YAML document: remove the `---` above this line")),
        }
    }
    match documents.next() {
        Some(_) => Err(MapError::at(text, text.rfind("---").unwrap_or(0), "a second YAML document: remove this `---`")),
        None => Ok(root),
    }
}

fn explain(text: &str, error: &serde_yaml::Error, reached: usize) -> MapError {
    if let Some(at) = text.lines().position(|line| line.starts_with("<<<<<<< ")) {
        return MapError { line: Some(at + 1), message: "a merge conflict is not resolved".into() };
    }
    let line = error.location().map_or_else(|| line_at(text, reached), |location| location.line());
    // The scanner notices a key without its colon only at the next key.
    let mut lines: Vec<_> = text.lines().take(line).collect();
    let source = lines.pop().unwrap_or_default();
    let previous = lines.into_iter().rfind(|line| !without_comment(line).is_empty()).unwrap_or_default();
    let hint = likely_mistake(source).or_else(|| likely_mistake(previous));
    let hint = hint.unwrap_or("check the indentation, the brackets and the quotes");
    MapError { line: Some(line), message: format!("{}; {hint}", crate::text::clipped(&error.to_string(), 200)) }
}

fn without_comment(line: &str) -> &str {
    let line = line.trim();
    if line.starts_with('#') { "" } else { line.split(" #").next().unwrap_or_default() }
}

/// Advice for a line at which the YAML is broken. serde_yaml's errors have no kinds, so this goes by the line itself.
fn likely_mistake(line: &str) -> Option<&'static str> {
    let code = without_comment(line);
    let unquoted = code.split(['"', '\'']).step_by(2).collect::<String>();
    let begins_a_value =
        |mark: char| ["- ", ": ", ", ", "["].iter().any(|it| unquoted.contains(&format!("{it}{mark}")));
    let colons = format!("{unquoted} ").matches(": ").count();
    Some(match () {
        _ if begins_a_value('*') => "put quotes around a pattern that starts with `*`",
        _ if line.trim_start_matches(' ').starts_with('\t') => "indent with spaces, not tabs",
        _ if begins_a_value('@') => "an owner is an email, not an `@handle`",
        _ if code.contains(['{', '}', '[', ']']) || code.starts_with("---") => return None,
        _ if colons == 0 && code.starts_with(char::is_alphabetic) => "a key needs a colon and then a plain space",
        _ if colons > 1 => "put quotes around text that holds a colon",
        _ => return None,
    })
}

struct Reader<'a> {
    text: &'a str,
    is_extended: bool,
    at: Cell<usize>,
    spent: Cell<usize>,
}

impl Reader<'_> {
    fn node<E: de::Error>(&self, at: Option<usize>, value: Value) -> Result<Node, E> {
        self.spent.set(self.spent.get() + 1 + if let Value::Text(text) = &value { text.len() } else { 0 });
        if self.spent.get() > EXPANDED_BYTES {
            return Err(E::custom("its aliases expand too far"));
        }
        Ok(Node { at: at.unwrap_or(self.at.get()), value })
    }
}

impl<'de> DeserializeSeed<'de> for &Reader<'de> {
    type Value = Node;
    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<Node, D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! visit_as_text {
    ($($visit:ident($kind:ty)),*) => {$(
        fn $visit<E: de::Error>(self, value: $kind) -> Result<Node, E> {
            self.node(None, Value::Text(value.to_string()))
        }
    )*};
}

impl<'de> de::Visitor<'de> for &Reader<'de> {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("plain YAML, with quotes around text that starts with `!`")
    }

    visit_as_text!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_str(&str));

    /// serde_yaml reports no positions, but it borrows a scalar straight from the input wherever it can.
    fn visit_borrowed_str<E: de::Error>(self, text: &'de str) -> Result<Node, E> {
        let offset = text.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        if offset <= self.text.len() {
            self.at.set(offset);
        }
        self.visit_str(text)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        self.node(None, Value::Decimal(value))
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        self.node(None, Value::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        self.visit_unit()
    }

    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<Node, A::Error> {
        if !self.is_extended {
            return Err(de::Error::invalid_type(de::Unexpected::Enum, &self));
        }
        let (de::IgnoredAny, value) = tagged.variant()?;
        de::VariantAccess::newtype_variant_seed(value, self)?;
        self.visit_unit()
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| list.next_element_seed(self).transpose()).collect::<Result<Vec<_>, _>>()?;
        self.node(items.first().map(|first| first.at), Value::List(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry_seed(self, self).transpose());
        let entries = entries.collect::<Result<Vec<_>, _>>()?;
        self.node(entries.first().map(|(key, _)| key.at), Value::Map(entries))
    }
}
