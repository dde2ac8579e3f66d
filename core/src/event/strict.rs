//! JSON that every parser reads alike: no duplicate keys, no floats, and one spelling for each value.

use std::{borrow::Cow, collections::BTreeSet, fmt};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;

pub(super) fn check(json: &str) -> Result<(), serde_json::Error> {
    serde_json::from_str(json).map(|Strict| ())
}

/// Whether `json` spells `read` as we would. Our types also read what people type, such as `High`, and serde takes an
/// array for an object. Another implementation would not, and the two would fold one event differently.
pub(super) fn spells(json: &str, read: &impl Serialize) -> bool {
    let Ok(ours) = serde_json::to_string(read) else { return false };
    ours == json
        || matches!((serde_json::from_str(json), serde_json::from_str(&ours)), (Ok(given), Ok(ours)) if agree(&given, &ours))
}

/// For leaving out a key that holds its default.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A key that only one side has is unknown, or holds its default.
fn agree(given: &Value, ours: &Value) -> bool {
    match (given, ours) {
        (Value::Object(given), Value::Object(ours)) => {
            given.iter().all(|(key, given)| ours.get(key).is_none_or(|ours| agree(given, ours)))
        }
        (Value::Array(given), Value::Array(ours)) => {
            given.len() == ours.len() && given.iter().zip(ours).all(|(given, ours)| agree(given, ours))
        }
        _ => given == ours,
    }
}

struct Strict;

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Strict)
    }
}

impl<'de> Visitor<'de> for Strict {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON without floats")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Strict>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut keys = BTreeSet::new();
        while let Some((key, Strict)) = entries.next_entry::<Key, Strict>()? {
            if !keys.insert(key) {
                return Err(A::Error::custom("duplicate key"));
            }
        }
        Ok(self)
    }
}
