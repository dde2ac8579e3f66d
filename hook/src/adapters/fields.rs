//! A JSON object whose values are parsed only when asked for: an MCP tool may use any name for anything.

use std::{
    collections::BTreeMap,
    fmt,
    io::{BufReader, Cursor, Read},
    path::PathBuf,
};

use cycle_core::Digest;
use serde::{
    Deserializer,
    de::{DeserializeOwned, MapAccess, Visitor},
};
use serde_json::value::RawValue;

#[derive(Default)]
pub(super) struct Fields(BTreeMap<String, Box<RawValue>>);

impl Fields {
    /// Reads one object and stops, so a harness need not close the pipe. What came before an error is kept.
    pub(crate) fn read(&mut self, input: impl Read, limit: u64) -> Result<(), String> {
        const BOM: &str = "\u{feff}";
        let mut input = input.take(limit);
        let mut start = [0; BOM.len()];
        input.read_exact(&mut start).map_err(|error| format!("no payload came on standard input: {error}"))?;
        let start = Cursor::new(start.strip_prefix(BOM.as_bytes()).unwrap_or(&start));
        let read = serde_json::Deserializer::from_reader(BufReader::new(start.chain(&mut input))).deserialize_map(self);
        read.map_err(|error| match input.limit() {
            0 if error.is_eof() => format!("the payload is over the limit of {} MiB", limit >> 20),
            _ => format!("the payload cannot be read: {error}"),
        })
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// `None` if it is missing or of another type.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    /// The first of `keys` that holds some text.
    pub(crate) fn text(&self, keys: &[&str]) -> Option<String> {
        keys.iter().filter_map(|key| self.get::<String>(key)).find(|text| !text.is_empty())
    }

    /// Every text under `keys`, each of which may hold one or a list.
    pub(crate) fn texts(&self, keys: &[&str]) -> Vec<String> {
        let under = |key: &&str| self.get(key).map(|text| vec![text]).or_else(|| self.get::<Vec<String>>(key));
        keys.iter().filter_map(under).flatten().filter(|text| !text.is_empty()).collect()
    }

    /// The first folder under `keys`, else the hook's own.
    pub(crate) fn folder(&self, keys: &[&str]) -> PathBuf {
        self.texts(keys).first().map_or(".", String::as_str).into()
    }

    /// The object under `key`, which may come as a string of JSON. Any other string becomes its field `input`.
    pub(crate) fn object(&self, key: &str) -> Self {
        let quoted = || serde_json::from_str(&self.get::<String>(key)?).ok();
        let bare = || self.0.get(key).map(|text| ("input".to_owned(), text.clone())).into_iter().collect();
        Self(self.get(key).or_else(quoted).unwrap_or_else(bare))
    }

    /// Names a call by its arguments, whatever their order, for a harness that gives it no id.
    pub(crate) fn digest(&self, session: &str) -> Digest {
        let pairs = self.0.iter().flat_map(|(key, value)| [key, value.get()]);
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
            // In first, because the name of a field that is cut off can still say which event this is.
            let slot = self.0.entry(key).or_default();
            *slot = map.next_value()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::repeat;

    use super::*;

    #[test]
    fn an_endless_payload_is_refused_at_the_limit() {
        let (mut fields, endless) = (Fields::default(), br#"{"event":"Stop","content":""#.chain(repeat(b'x')));
        assert_eq!(fields.read(endless, 1 << 20).unwrap_err(), "the payload is over the limit of 1 MiB");
        assert_eq!(fields.text(&["event"]).unwrap(), "Stop");
    }
}
