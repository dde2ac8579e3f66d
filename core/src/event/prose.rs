//! The text in a body that a person or an agent chose: free text, topics, and the names of branches and paths.

use serde_json::Value;

use super::Body;

/// The keys that hold free text.
const KEYS: &[&str] = &[
    "acceptance_criteria",
    "alternative",
    "audit",
    "break_glass",
    "consequence",
    "evidence",
    "goal",
    "grounds",
    "guard_change",
    "location",
    "non_goals",
    "note",
    "override",
    "reason",
    "record",
    "source",
    "suggestion",
    "text",
    "title",
];
/// Long lists that hold none. A diff has a `source` too, which is one of a few words.
const SKIPPED: &[&str] = &["diff", "content", "observed"];

/// One kind of text: the keys that hold it, or a list of it, at any depth, and the keys not to look under.
#[derive(Clone, Copy)]
pub(crate) struct TextKind {
    keys: &'static [&'static str],
    skipped: &'static [&'static str],
}

impl TextKind {
    pub(crate) const PROSE: Self = Self { keys: KEYS, skipped: SKIPPED };
    pub(crate) const TOPIC: Self = Self { keys: &["topic", "topics"], skipped: SKIPPED };
    /// A path that a lesson cites.
    pub(crate) const CITATION: Self = Self { keys: &["path"], skipped: SKIPPED };
    /// A branch, or any path.
    pub(crate) const NAME: Self =
        Self { keys: &["branch", "carried", "path", "paths", "resolved", "reverted", "touched"], skipped: &[] };

    fn visit(self, value: &mut Value, pointer: &str, is_wanted: bool, each: &mut impl FnMut(&str, &mut String)) {
        match value {
            Value::String(text) if is_wanted => each(pointer, text),
            Value::Array(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    self.visit(item, &format!("{pointer}/{at}"), is_wanted, each);
                }
            }
            Value::Object(entries) => {
                for (key, item) in entries.iter_mut().filter(|(key, _)| !self.skipped.contains(&key.as_str())) {
                    self.visit(item, &format!("{pointer}/{key}"), self.keys.contains(&key.as_str()), each);
                }
            }
            Value::String(_) | Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

impl Body {
    /// Each free text, after its JSON pointer.
    pub fn prose(&self) -> Vec<(String, String)> {
        self.texts(TextKind::PROSE)
    }

    /// Each text of one kind, after its JSON pointer.
    pub(crate) fn texts(&self, kind: TextKind) -> Vec<(String, String)> {
        let (mut data, mut found) = (serde_json::to_value(self).unwrap_or_default(), Vec::new());
        kind.visit(&mut data, "", false, &mut |pointer, text| found.push((pointer.into(), std::mem::take(text))));
        found
    }

    /// The same body, with each text of one kind put through `change`.
    pub(crate) fn with_texts(&self, kind: TextKind, change: impl Fn(&str) -> String) -> Self {
        let mut data = serde_json::to_value(self).unwrap_or_default();
        kind.visit(&mut data, "", false, &mut |_, text| *text = change(text));
        Self::parse(self.kind(), &data.to_string())
    }
}
