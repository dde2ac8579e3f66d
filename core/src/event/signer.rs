//! The keys that sign events.

use ed25519_dalek::{Signer as _, SigningKey};

use super::{KeyKind, Proof};
use crate::{Failure, KeyId, Signature};

/// A key that can sign: one in memory, or one that an ssh-agent holds.
pub trait Sign {
    fn key(&self) -> KeyId;
    /// A plain Ed25519 signature. A key of another kind has none to give.
    fn sign(&self, message: &[u8]) -> Result<Signature, Failure>;

    fn kind(&self) -> KeyKind {
        KeyKind::Ed25519
    }

    fn prove(&self, message: &[u8]) -> Result<Proof, Failure> {
        self.sign(message).map(Proof::Ed25519)
    }
}

/// An Ed25519 key in memory.
#[derive(Clone)]
pub struct SecretKey(SigningKey);

impl SecretKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }
}

impl Sign for SecretKey {
    fn key(&self) -> KeyId {
        KeyId(self.0.verifying_key().to_bytes())
    }

    fn sign(&self, message: &[u8]) -> Result<Signature, Failure> {
        Ok(Signature(self.0.sign(message).to_bytes()))
    }
}
