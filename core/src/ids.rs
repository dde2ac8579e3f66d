//! The names of things: hashes, keys, and the short ids that people type.

use std::{fmt, str::FromStr, sync::LazyLock};

use data_encoding::{BASE64_NOPAD, Encoding, HEXLOWER, Specification};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

/// Reads a value from a JSON string through its `FromStr`, without copying the string.
pub(crate) fn from_text<'de, D: Deserializer<'de>, T: FromStr<Err = String>>(input: D) -> Result<T, D::Error> {
    struct Text<T>(std::marker::PhantomData<T>);
    impl<T: FromStr<Err = String>> serde::de::Visitor<'_> for Text<T> {
        type Value = T;
        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a string")
        }
        fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }
    input.deserialize_str(Text(std::marker::PhantomData))
}

macro_rules! hex_bytes {
    ($($(#[$doc:meta])* $name:ident[$len:literal];)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; $len]);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(HEXLOWER.encode_mut_str(&self.0, &mut [0; $len * 2]))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{self:.12}")
            }
        }

        impl FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                let mut bytes = [0; $len];
                if text.len() != $len * 2 || HEXLOWER.decode_mut(text.as_bytes(), &mut bytes).is_err() {
                    return Err(format!("expected {} lower-case hex digits", $len * 2));
                }
                Ok(Self(bytes))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                from_text(input)
            }
        }
    )*};
}

hex_bytes! {
    /// The BLAKE3 of an event's envelope. A subject, and the board, are named by one too.
    EventId[32];
    /// An Ed25519 public key, or the SHA-256 of a key of another kind.
    KeyId[32];
    /// A BLAKE3 hash of anything but an envelope.
    Digest[32];
    /// Random bytes that keep a dropped body from being guessed from its hash.
    Salt[16];
    /// An Ed25519 signature.
    Signature[64];
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(*blake3::hash(bytes).as_bytes())
    }
}

/// The fewest characters of an id that are shown.
pub const SHORT: usize = 6;

static CROCKFORD: LazyLock<Option<Encoding>> = LazyLock::new(|| {
    let mut spec = Specification::new();
    spec.symbols.push_str("0123456789ABCDEFGHJKMNPQRSTVWXYZ");
    spec.encoding().ok()
});

impl EventId {
    /// A subject that every clone derives from a name, with no need to sync first. A topic's playbook has one.
    pub(crate) fn named(kind: &str, name: &str) -> Self {
        Self(Digest::of(format!("{kind}:{name}").as_bytes()).0)
    }

    /// The whole id in Crockford's base 32, of which people see a prefix.
    pub fn code(&self) -> String {
        CROCKFORD.as_ref().map(|base32| base32.encode(&self.0)).unwrap_or_default()
    }

    /// `prefix` and as much of the code as tells this id from each of `rivals`.
    pub fn short<'a>(&self, prefix: &str, rivals: impl IntoIterator<Item = &'a str>) -> Name {
        let code = self.code();
        let shared = |rival: &str| code.bytes().zip(rival.bytes()).take_while(|(a, b)| a == b).count();
        let length = rivals.into_iter().filter(|rival| *rival != code).map(|rival| shared(rival) + 1).max();
        self.with_length(prefix, length.unwrap_or(0).max(SHORT))
    }

    /// `prefix` and the first `length` characters of the code.
    pub fn with_length(&self, prefix: &str, length: usize) -> Name {
        Name(format!("{prefix}{:.length$}", self.code()))
    }
}

/// What someone typed for an id, as a prefix of a code: no `CC-`, upper case, and look-alike letters read as digits.
pub fn typed_code(prefix: &str, typed: &str) -> String {
    let typed = typed.trim().to_ascii_uppercase();
    typed.strip_prefix(prefix).unwrap_or(&typed).replace('O', "0").replace(['I', 'L'], "1")
}

impl KeyId {
    /// The fingerprint that `ssh-keygen -l` prints for an Ed25519 key. `KeyKind::fingerprint` takes any kind.
    pub fn fingerprint(&self) -> String {
        let wire = [b"\0\0\0\x0bssh-ed25519\0\0\0\x20".as_slice(), &self.0].concat();
        format!("SHA256:{}", BASE64_NOPAD.encode(&Sha256::digest(wire)))
    }
}

macro_rules! file_names {
    ($($(#[$doc:meta])* $name:ident: $what:literal, $normalise:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                let name: String = $normalise(text.trim());
                let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
                if !plain || !(1..=64).contains(&name.len()) {
                    return Err(format!("{text:.80?} is not {}: use 1 to 64 letters, digits and dashes", $what));
                }
                Ok(Self(name))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                from_text(input)
            }
        }
    )*};
}

file_names! {
    /// The id that people see for a task, a request or a decision. It is safe as a file name.
    Name: "an id", str::to_owned;
    /// The subject of a playbook. It is safe as a file name.
    Topic: "a topic", str::to_ascii_lowercase;
}

impl Topic {
    /// Where the lesson of a task with no topics goes. Every task is handed this playbook.
    pub fn general() -> Self {
        Self("general".into())
    }

    /// The name that the topic goes by once a redaction has hidden it. Both names lead to one playbook.
    pub fn redacted(&self) -> Self {
        if self.is_redacted() { self.clone() } else { Self(format!("{REDACTED_TOPIC}{:.8}", self.subject())) }
    }

    pub fn is_redacted(&self) -> bool {
        self.0.strip_prefix(REDACTED_TOPIC).is_some_and(|rest| rest.len() == 8 && u32::from_str_radix(rest, 16).is_ok())
    }
}

pub(crate) const REDACTED_TOPIC: &str = "redacted-";
pub const TASK_PREFIX: &str = "CC-";
pub const REQUEST_PREFIX: &str = "REQ-";
pub const DECISION_PREFIX: &str = "D-";
