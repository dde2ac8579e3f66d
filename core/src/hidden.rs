//! The branch names and paths that hold redacted text. Rules need the true names, so the state keeps them, and they are
//! replaced in what is shown.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::Value;

/// Each true name, with what is shown in its place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HiddenNames(BTreeMap<String, String>);

impl FromIterator<(String, String)> for HiddenNames {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(names: I) -> Self {
        Self(names.into_iter().filter(|(name, shown)| !name.is_empty() && name != shown).collect())
    }
}

impl HiddenNames {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &String)> {
        self.0.iter()
    }

    /// For text that has been through `escape`.
    pub fn escaped(&self, escape: impl Fn(&str) -> String) -> Self {
        self.iter().map(|(name, shown)| (escape(name), escape(shown))).collect()
    }

    /// `text` with each of the names replaced. A name that is a plain word is left alone inside a longer word.
    pub fn hide<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut found = Vec::new();
        for (name, shown) in self.iter() {
            let is_word = name.chars().all(char::is_alphabetic);
            let matches = text.match_indices(name.as_str()).map(|(start, _)| (start, start + name.len()));
            let matches = matches.filter(|&(start, end)| !is_word || stands_alone(text, start, end));
            found.extend(matches.map(|(start, end)| (start, std::cmp::Reverse(end), shown)));
        }
        if found.is_empty() {
            return text.into();
        }
        found.sort_unstable();
        let (mut out, mut done) = (String::new(), 0);
        for (start, std::cmp::Reverse(end), shown) in found {
            if end > done {
                out.extend([&text[done..start.max(done)], shown]);
                done = end;
            }
        }
        (out + &text[done..]).into()
    }

    /// Hides the names in every string of a document, and leaves its keys.
    pub fn hide_json(&self, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::String(text) => *text = self.hide(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_json(item)),
            Value::Object(entries) => entries.values_mut().for_each(|item| self.hide_json(item)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

/// Whether no letter or digit touches these bytes of `text`.
pub(crate) fn stands_alone(text: &str, start: usize, end: usize) -> bool {
    !text[..start].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_name_wins_and_a_word_is_not_cut_out_of_another() {
        let names = [("a/acme", "a/X"), ("a/acme/acme.rs", "a/X/X.rs"), ("acme", "X")];
        let names: HiddenNames = names.into_iter().map(|(name, shown)| (name.into(), shown.into())).collect();
        assert_eq!(names.hide("é a/acme/acme.rs, origin/acme, acmes"), "é a/X/X.rs, origin/X, acmes");
    }
}
