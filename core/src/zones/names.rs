//! The words and names of a zone map.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize};
use strum::{IntoStaticStr, VariantArray};

use crate::{
    text::clipped,
    words::{named, stored_as_text},
};

/// Ordered least first. A high-risk zone opens only with its owner's approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Risk {
    Low,
    Medium,
    High,
}

named!(Risk, "a risk");

/// Whether a zone may be read without a grant. Writing always takes one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum ReadPolicy {
    #[default]
    Deny,
    ReadOnly,
    Open,
}

named!(ReadPolicy, "a default policy");

/// Ordered least first: writing includes reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Access {
    Read,
    #[default]
    Write,
}

named!(Access, "a kind of access");

/// The name of a zone, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ZoneId(pub(super) String);

/// A member's address, in lower case. It comes from git's `user.email`, so it need not hold an `@`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Email(String);

stored_as_text!(ZoneId, Email);

impl ZoneId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Email {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ZoneId {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse_as("a zone id", text)
    }
}

impl ZoneId {
    /// `what` goes into the error: a group's name has the same form.
    pub(super) fn parse_as(what: &str, text: &str) -> Result<Self, String> {
        let id = text.trim().to_ascii_lowercase();
        let plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
        if !plain || !(1..=64).contains(&id.len()) {
            return Err(format!(
                "{:?} is not {what}: use 1 to 64 letters, digits, dashes and underscores",
                clipped(text, 80)
            ));
        }
        Ok(Self(id))
    }
}

impl FromStr for Email {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let address = text.trim().to_lowercase();
        let plain = !address.contains(char::is_whitespace) && crate::text::terminal(&address) == address;
        if !plain || !(1..=254).contains(&address.len()) {
            return Err(format!(
                "{:?} is not an email: use 1 to 254 bytes, with no spaces or control characters",
                clipped(text, 80)
            ));
        }
        Ok(Self(address))
    }
}

/// A zone that a task declares or asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ZoneClaim {
    pub id: ZoneId,
    pub mode: Access,
}

impl FromStr for ZoneClaim {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let (id, mode) = text.split_once(':').unwrap_or((text, Access::Write.as_str()));
        Ok(Self { id: id.parse()?, mode: mode.parse()? })
    }
}

impl fmt::Display for ZoneClaim {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{}:{}", self.id, self.mode))
    }
}

impl<'de> Deserialize<'de> for ZoneClaim {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Fields {
            id: ZoneId,
            mode: Option<Access>,
        }
        // Not an untagged enum, which would hide why an id or a mode was refused.
        struct Either;
        impl<'de> serde::de::Visitor<'de> for Either {
            type Value = ZoneClaim;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a zone, as `ID[:read|write]` or `{id, mode}`")
            }
            fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<ZoneClaim, E> {
                text.parse().map_err(E::custom)
            }
            fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<ZoneClaim, A::Error> {
                let Fields { id, mode } = Fields::deserialize(serde::de::value::MapAccessDeserializer::new(map))?;
                Ok(ZoneClaim { id, mode: mode.unwrap_or_default() })
            }
        }
        input.deserialize_any(Either)
    }
}
