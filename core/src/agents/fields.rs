//! A JSON object whose values are parsed only when asked for: an MCP tool may use any name for anything.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::Digest;

/// To fill it, pass `&mut Fields` to a deserializer as the visitor. After an error it keeps the fields read so far.
#[derive(Default)]
pub struct Fields {
    values: BTreeMap<String, Box<RawValue>>,
    /// Whether the object was read to its end.
    pub(super) is_complete: bool,
}

impl Fields {
    pub(super) fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    /// `None` if it is missing or of another type.
    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.values.get(key)?.get()).ok()
    }

    /// The first of `keys` that is there, not parsed.
    pub(super) fn raw(&self, keys: &[&str]) -> Option<&RawValue> {
        keys.iter().find_map(|key| self.values.get(*key)).map(Box::as_ref)
    }

    pub(super) fn to_json(&self) -> serde_json::Map<String, serde_json::Value> {
        self.values.keys().filter_map(|key| Some((key.clone(), self.get(key)?))).collect()
    }

    /// Whether the JSON of some value passes `test`.
    pub(super) fn any(&self, test: fn(&str) -> bool) -> bool {
        self.values.values().any(|value| test(value.get()))
    }

    /// The first of `keys` that holds some text.
    pub fn text(&self, keys: &[&str]) -> Option<String> {
        keys.iter().filter_map(|key| self.get::<String>(key)).find(|text| !text.is_empty())
    }

    /// Every text under `keys`, each of which may hold one or a list.
    pub(super) fn texts(&self, keys: &[&str]) -> Vec<String> {
        let under = |key: &&str| self.get(key).map(|text| vec![text]).or_else(|| self.get::<Vec<String>>(key));
        keys.iter().filter_map(under).flatten().filter(|text| !text.is_empty()).collect()
    }

    /// The first folder under `keys`, else the hook's working folder.
    pub(super) fn folder(&self, keys: &[&str]) -> PathBuf {
        self.texts(keys).first().map_or(".", String::as_str).into()
    }

    /// The object under `key`, which may come as a string of JSON. Any other string becomes its field `input`.
    pub(super) fn object(&self, key: &str) -> Self {
        let quoted = || serde_json::from_str(&self.get::<String>(key)?).ok();
        let bare = || self.values.get(key).map(|text| ("input".to_owned(), text.clone())).into_iter().collect();
        Self { values: self.get(key).or_else(quoted).unwrap_or_else(bare), is_complete: true }
    }

    /// Each object in the list under `key`.
    pub(super) fn objects(&self, key: &str) -> Vec<Self> {
        let listed: Vec<_> = self.get(key).unwrap_or_default();
        listed.into_iter().map(|values| Self { values, is_complete: true }).collect()
    }

    /// Identifies a call by its arguments, in any order, for an agent that gives it no id.
    pub(super) fn digest(&self, session: &str) -> Digest {
        let pairs = self.values.iter().flat_map(|(key, value)| [key, value.get()]);
        Digest::of([session].into_iter().chain(pairs).collect::<Vec<_>>().join("\n").as_bytes())
    }
}

impl<'de> Visitor<'de> for &mut Fields {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key()? {
            // The key goes in first: even if its value is cut off, it can tell which event this is.
            let slot = self.values.entry(key).or_default();
            *slot = map.next_value()?;
        }
        self.is_complete = true;
        Ok(())
    }
}
