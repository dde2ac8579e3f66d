//! Signatures: plain Ed25519, and from format 2 OpenSSH's own, which hardware keys make.

use std::{cell::RefCell, collections::HashMap, fmt, str::FromStr};

use data_encoding::{BASE64, BASE64_NOPAD};
use ed25519_dalek::VerifyingKey;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};
use ssh_encoding::{Decode, Encode, Reader};
use ssh_key::{Algorithm, EcdsaCurve, HashAlg, PublicKey, SshSig, public::KeyData};
use strum::{IntoStaticStr, VariantArray};

use crate::{KeyId, Signature, limits, words::named};

/// What `ssh-keygen -Y verify -n` takes.
const NAMESPACE: &str = "cycle";
/// The flag by which a security key says that it was touched.
const USER_PRESENT: u8 = 1;

/// Named as by `ssh-keygen -t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum KeyKind {
    #[default]
    Ed25519,
    Ecdsa,
    Ed25519Sk,
    EcdsaSk,
}

named!(KeyKind, "a kind of key");

impl KeyKind {
    /// The kind and the id of an OpenSSH public key, if cycle takes that kind.
    pub fn of(key: &KeyData) -> Option<(Self, KeyId)> {
        let kind = match key.algorithm() {
            Algorithm::Ed25519 => return Some((Self::Ed25519, KeyId(key.ed25519()?.0))),
            Algorithm::Ecdsa { curve: EcdsaCurve::NistP256 } => Self::Ecdsa,
            Algorithm::SkEd25519 => Self::Ed25519Sk,
            Algorithm::SkEcdsaSha2NistP256 => Self::EcdsaSk,
            _ => return None,
        };
        let mut wire = Vec::new();
        key.encode(&mut wire).ok()?;
        Some((kind, KeyId(Sha256::digest(wire).into())))
    }

    /// Whether each of its signatures says that the key was touched.
    pub fn takes_a_touch(self) -> bool {
        matches!(self, Self::Ed25519Sk | Self::EcdsaSk)
    }

    /// The first format that can hold its signatures.
    pub fn format(self) -> u32 {
        if self.is_plain() { limits::FIRST_FORMAT } else { 2 }
    }

    pub fn is_plain(&self) -> bool {
        *self == Self::Ed25519
    }

    /// What `ssh-keygen -l` prints for the key of this kind that has this id.
    pub fn fingerprint(self, key: KeyId) -> String {
        if self.is_plain() { key.fingerprint() } else { format!("SHA256:{}", BASE64_NOPAD.encode(&key.0)) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    Ed25519(Signature),
    /// The bytes that `ssh-keygen -Y sign` wraps in armour.
    Ssh(Vec<u8>),
}

impl Serialize for Proof {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Proof {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        crate::ids::from_text(input)
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ed25519(signature) => signature.fmt(f),
            Self::Ssh(bytes) => BASE64.encode_display(bytes).fmt(f),
        }
    }
}

impl FromStr for Proof {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        // That is `SSHSIG` in base 64, and no hex begins so.
        match text.starts_with("U1NIU0lH") && text.len() <= limits::SSH_SIGNATURE_BYTES {
            true => BASE64.decode(text.as_bytes()).map(Self::Ssh).map_err(|why| why.to_string()),
            false => text.parse().map(Self::Ed25519),
        }
    }
}

impl Proof {
    /// What to ask ssh-agent to sign, for a proof of `message`.
    pub fn ssh_request(message: &[u8]) -> ssh_key::Result<Vec<u8>> {
        SshSig::signed_data(NAMESPACE, HashAlg::Sha512, message)
    }

    /// Wraps ssh-agent's answer to [`Proof::ssh_request`]. `SshSig` would write an `ecdsa-sk` signature wrongly.
    pub fn from_ssh_answer(key: &KeyData, signature: &[u8]) -> ssh_encoding::Result<Self> {
        let mut bytes = b"SSHSIG\0\0\0\x01".to_vec();
        key.encode_prefixed(&mut bytes)?;
        for part in [NAMESPACE.as_bytes(), b"", HashAlg::Sha512.as_str().as_bytes(), signature] {
            part.encode(&mut bytes)?;
        }
        Ok(Self::Ssh(bytes))
    }

    /// The kind of key that it claims to be from.
    pub fn kind(&self) -> KeyKind {
        let Self::Ssh(bytes) = self else { return KeyKind::Ed25519 };
        decode(bytes).and_then(|signed| KeyKind::of(signed.public_key())).map_or(KeyKind::Ecdsa, |(kind, _)| kind)
    }

    pub fn verifies(&self, key: KeyId, message: &[u8]) -> bool {
        match self {
            Self::Ed25519(signature) => verifies_plain(key, message, signature),
            Self::Ssh(bytes) => decode(bytes).is_some_and(|signed| verifies_ssh(key, message, &signed)),
        }
    }
}

fn decode(mut bytes: &[u8]) -> Option<SshSig> {
    let signed = SshSig::decode(&mut bytes).ok()?;
    bytes.finish(signed).ok()
}

fn verifies_ssh(key: KeyId, message: &[u8], signed: &SshSig) -> bool {
    let Some((kind, id)) = KeyKind::of(signed.public_key()) else { return false };
    // A security key's signature ends with its flags and four bytes of a counter.
    let is_touched = signed.signature_bytes().iter().nth_back(4).is_some_and(|flags| flags & USER_PRESENT != 0);
    id == key
        && !kind.is_plain()
        && signed.algorithm() == signed.public_key().algorithm()
        && (is_touched || !kind.takes_a_touch())
        && PublicKey::from(signed.public_key().clone()).verify(NAMESPACE, message, signed).is_ok()
}

fn verifies_plain(key: KeyId, message: &[u8], signature: &Signature) -> bool {
    thread_local! {
        // Decompressing a key is a tenth of a verification, and a board has few authors.
        static KEYS: RefCell<HashMap<KeyId, Option<VerifyingKey>>> = RefCell::default();
    }
    let key = KEYS.with_borrow_mut(|keys| {
        if keys.len() > 1024 {
            keys.clear();
        }
        *keys.entry(key).or_insert_with(|| VerifyingKey::from_bytes(&key.0).ok())
    });
    key.is_some_and(|key| key.verify_strict(message, &ed25519_dalek::Signature::from_bytes(&signature.0)).is_ok())
}
