//! Encrypts containment's copies, since any of them may be of a file that is closed to reading, now or later.
//!
//! A copy is a random nonce, and then XChaCha20-Poly1305 in the STREAM construction. The key is among the user's keys,
//! outside the repository.

use std::{
    fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use chacha20poly1305::{
    Key, XChaCha20Poly1305,
    aead::stream::{DecryptorBE32, EncryptorBE32},
};
use cycle_refs::{Error, Repo, Result, keys::Keys};

use super::disk;
use crate::state::random_key;

/// The extension of a copy.
pub(super) const ENCRYPTED: &str = "enc";
const KEY_FILE: &str = "copies";
const NONCE_BYTES: usize = 19;
const CHUNK_BYTES: usize = 1 << 20;
const TAG_BYTES: usize = 16;

pub(super) struct Cipher(Key);

/// Lists where the keys of this clone's copies are: an agent may run its hooks with another `HOME` than its user has.
fn key_list(repo: &Repo) -> PathBuf {
    disk::kept_folder(repo).join("keys")
}

fn listed_keys(repo: &Repo) -> Vec<PathBuf> {
    fs::read_to_string(key_list(repo)).unwrap_or_default().lines().map(PathBuf::from).collect()
}

fn own_key() -> PathBuf {
    Keys::locate().home().join(KEY_FILE)
}

impl Cipher {
    /// With this user's key, which is made if need be.
    pub(super) fn of(repo: &Repo) -> Result<Self> {
        let file = own_key();
        let key = random_key::read_or_create(&file).map_err(Error::io(&file))?;
        if !listed_keys(repo).contains(&file) {
            let add = || {
                disk::create_private_folder(&disk::kept_folder(repo))?;
                let mut list = fs::File::options().append(true).create(true).open(key_list(repo))?;
                list.write_all(format!("{}\n", file.display()).as_bytes())
            };
            add().map_err(Error::writing(key_list(repo)))?;
        }
        Ok(Self(key.into()))
    }

    /// Writes `content`, encrypted, to a file that only this user can read, in one step.
    pub(super) fn write(&self, path: &Path, mut content: impl Read) -> io::Result<()> {
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).map_err(io::Error::other)?;
        let mut stream = EncryptorBE32::<XChaCha20Poly1305>::new(&self.0, &nonce.into());
        let too_long = |_| io::Error::from(io::ErrorKind::FileTooLarge);
        disk::write_private_with(path, |file| {
            file.write_all(&nonce)?;
            loop {
                let mut chunk = Vec::new();
                if content.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)? < CHUNK_BYTES {
                    return file.write_all(&stream.encrypt_last(&*chunk).map_err(too_long)?);
                }
                file.write_all(&stream.encrypt_next(&*chunk).map_err(too_long)?)?;
            }
        })
    }

    fn decrypt(&self, copy: &[u8]) -> Option<Vec<u8>> {
        let (nonce, mut rest) = copy.split_first_chunk::<NONCE_BYTES>()?;
        let (mut stream, mut bytes) = (DecryptorBE32::<XChaCha20Poly1305>::new(&self.0, nonce.into()), Vec::new());
        while let Some((chunk, after)) = rest.split_at_checked(CHUNK_BYTES + TAG_BYTES) {
            bytes.extend(stream.decrypt_next(chunk).ok()?);
            rest = after;
        }
        bytes.extend(stream.decrypt_last(rest).ok()?);
        Some(bytes)
    }

    /// What was written to `path`, with any of the clone's keys.
    pub(super) fn read(repo: &Repo, path: &Path) -> io::Result<Vec<u8>> {
        let copy = fs::read(path)?;
        let open = |key: &PathBuf| Self(random_key::read(key)?.into()).decrypt(&copy);
        open(&own_key()).or_else(|| listed_keys(repo).iter().find_map(open)).ok_or_else(|| {
            let keys = cycle_core::text::list(listed_keys(repo).iter().map(|key| key.display()));
            io::Error::other(format!("it is damaged, or the key that encrypted it is gone from {keys}"))
        })
    }
}

#[test]
fn a_copy_of_any_length_comes_back_whole_or_not_at_all() {
    let (folder, cipher) = (tempfile::tempdir().unwrap(), Cipher([7; 32].into()));
    for length in [0, 1, CHUNK_BYTES, CHUNK_BYTES + 1] {
        let (file, content) = (folder.path().join("copy"), vec![b'a'; length]);
        cipher.write(&file, &*content).unwrap();
        let copy = fs::read(file).unwrap();
        assert!(cipher.decrypt(&copy) == Some(content), "{length}");
        assert!(cipher.decrypt(&copy[..copy.len() - TAG_BYTES]).is_none(), "{length}");
    }
}
