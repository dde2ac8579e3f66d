//! This user's keys: OpenSSH files under `CYCLE_HOME`, never in a repository.

mod agent;

use std::{
    env, fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use cycle_core::{
    Check, Digest, Failure, KeyId,
    event::{KeyKind, SecretKey, Sign},
    text,
};
use etcetera::BaseStrategy;
use ssh_key::{Algorithm, LineEnding, PrivateKey, PublicKey, rand_core::OsRng};

use self::agent::Agent;
use crate::{Error, RealPath, Result};

const MACHINE_KEY: &str = "CYCLE_MACHINE_KEY";
/// The file that names a person key which is kept elsewhere.
const PERSON_PATH: &str = "person.path";
/// How the folders of replaced keys begin.
const RETIRED: &str = "retired-";

#[derive(Clone, Debug)]
pub struct Keys {
    home: PathBuf,
}

/// The id of a key, and a hash of the text that it was worked out from.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct KnownKey {
    digest: Digest,
    pub id: KeyId,
}

/// A person key, found and not yet unlocked.
pub struct PersonKey {
    pub path: PathBuf,
    pub id: KeyId,
    pub kind: KeyKind,
    public: PublicKey,
    /// `None` where only the public half is on disk.
    private: Option<PrivateKey>,
}

fn unusable(source: impl AsRef<Path>, why: impl std::fmt::Display) -> Error {
    let message = format!("{} is not a usable OpenSSH key: {why}", source.as_ref().display());
    Failure::of(Check::Key, message).fix("name another key, or make one with ssh-keygen -t ed25519").into()
}

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(|key| Some(text::without_bom(&key).trim().to_owned())).map_err(Error::io(path)),
    }
}

fn secret(private: &PrivateKey, source: &Path) -> Result<SecretKey> {
    let pair =
        private.key_data().ed25519().ok_or_else(|| unusable(source, "it has a passphrase, or is of another type"))?;
    Ok(SecretKey::from_seed(pair.private.as_ref()))
}

/// Writes a new key to `path`, readable by its owner alone. If another process got there first, its key stays.
fn create(path: &Path, comment: &str, passphrase: Option<&str>) -> Result<()> {
    let mut key = PrivateKey::random(&mut OsRng, Algorithm::Ed25519).map_err(|why| unusable(path, why))?;
    key.set_comment(comment);
    if let Some(passphrase) = passphrase {
        key = key.encrypt(&mut OsRng, passphrase).map_err(|why| unusable(path, why))?;
    }
    let text = key.to_openssh(LineEnding::LF).map_err(|why| unusable(path, why))?;
    let folder = path.parent().unwrap_or(Path::new("."));
    let written = fs::create_dir_all(folder).and_then(|()| {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map(drop).map_err(|error| error.error)
    });
    written.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(Error::io(path)(error)) })
}

fn given_machine() -> Option<String> {
    env::var(MACHINE_KEY).ok().filter(|given| !given.trim().is_empty())
}

fn machine_from(text: &str, source: &Path) -> Result<SecretKey> {
    thread_local! {
        // Parsing a key costs two curve multiplications, and a command asks for it several times.
        static LAST: std::cell::RefCell<Option<(String, SecretKey)>> = const { std::cell::RefCell::new(None) };
    }
    LAST.with_borrow_mut(|last| match last {
        Some((known, key)) if known == text => Ok(key.clone()),
        _ => secret(&PrivateKey::from_openssh(text).map_err(|why| unusable(source, why))?, source)
            .inspect(|key| *last = Some((text.into(), key.clone()))),
    })
}

impl Keys {
    /// `CYCLE_HOME`, or `cycle` in the platform's folder for configuration. Nothing is read yet.
    pub fn locate() -> Self {
        let default = || {
            etcetera::choose_base_strategy()
                .map(|base| base.config_dir())
                .unwrap_or_else(|_| env::temp_dir())
                .join("cycle")
        };
        let home = env::var_os("CYCLE_HOME").filter(|home| !home.is_empty()).map_or_else(default, PathBuf::from);
        Self { home: std::path::absolute(&home).unwrap_or(home) }
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Whether a file is among this user's keys. `real` has no symlink in it, and `aliases` are names that lead to it.
    pub fn includes<'a>(&self, real: &Path, mut aliases: impl Iterator<Item = &'a Path>) -> bool {
        let home = self.home.real_path().ok();
        // Not every file under the folder counts, since `CYCLE_HOME` may hold repositories too.
        let is_in_home = |path: &Path| {
            let inside = home.as_ref().and_then(|home| path.strip_prefix(home).ok());
            inside.is_some_and(|inside| inside.iter().count() <= 1 || inside.to_string_lossy().starts_with(RETIRED))
        };
        let chosen = fs::read_to_string(self.home.join(PERSON_PATH)).ok().map(|path| PathBuf::from(path.trim()));
        let mut elsewhere = chosen.into_iter().chain(env::var_os(MACHINE_KEY).map(PathBuf::from));
        is_in_home(real)
            || aliases.any(is_in_home)
            || elsewhere.any(|path| path.real_path().is_ok_and(|path| path == real))
    }

    /// The files that hold this user's private keys as text, the retired ones too.
    pub fn private_files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.home).into_iter().flatten().flatten();
        let retired = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(RETIRED));
        let folders = retired.map(|entry| entry.path()).chain([self.home.clone()]);
        let chosen = read(&self.home.join(PERSON_PATH)).ok().flatten();
        let chosen = chosen.map(|path| path.strip_suffix(".pub").unwrap_or(&path).to_owned());
        let elsewhere = chosen.into_iter().chain(given_machine()).map(PathBuf::from);
        let own = folders.flat_map(|folder| ["machine", "person"].map(|name| folder.join(name)));
        own.chain(elsewhere).filter(|file| file.is_file()).collect()
    }

    /// The machine key itself, if the environment holds it and not its path.
    pub fn given_machine_text(&self) -> Option<String> {
        given_machine().filter(|key| key.contains("PRIVATE KEY"))
    }

    /// Whether the machine key comes from the environment, as in a sandbox.
    pub fn is_machine_given(&self) -> bool {
        given_machine().is_some()
    }

    /// The key for everyday work, if there is one: `CYCLE_MACHINE_KEY` (a path, or the key itself), else the file.
    pub(crate) fn machine(&self) -> Result<Option<SecretKey>> {
        self.machine_text()?.map(|(text, source)| machine_from(&text, &source)).transpose()
    }

    /// The machine key as it is written, and where.
    fn machine_text(&self) -> Result<Option<(String, PathBuf)>> {
        match given_machine() {
            Some(key) if key.contains("PRIVATE KEY") => Ok(Some((key.trim().into(), MACHINE_KEY.into()))),
            Some(path) => {
                let key = read(Path::new(&path))?
                    .ok_or_else(|| unusable(MACHINE_KEY, "it names no file and holds no key"))?;
                Ok(Some((key, path.into())))
            }
            None => {
                let path = self.home.join("machine");
                Ok(read(&path)?.map(|key| (key, path)))
            }
        }
    }

    /// As [`Keys::machine_id`], with no curve multiplication while the key is the one that `known` was made from.
    pub fn known_machine(&self, known: Option<KnownKey>) -> Result<Option<KnownKey>> {
        let Some((text, source)) = self.machine_text()? else { return Ok(None) };
        let digest = Digest::of(text.as_bytes());
        match known {
            Some(known) if known.digest == digest => Ok(Some(known)),
            _ => Ok(Some(KnownKey { digest, id: machine_from(&text, &source)?.key() })),
        }
    }

    pub fn machine_id(&self) -> Result<Option<KeyId>> {
        Ok(self.machine()?.map(|key| key.key()))
    }

    /// [`Keys::machine`], made first if need be, so that a missing key never blocks a user.
    pub fn ensure_machine(&self) -> Result<SecretKey> {
        self.machine()?.map_or_else(|| Self::machine_at(&self.home.join("machine")), Ok)
    }

    /// The machine key in `path`, made first if need be.
    pub fn machine_at(path: &Path) -> Result<SecretKey> {
        if !path.exists() {
            create(path, "cycle machine key", None)?;
        }
        machine_from(&read(path)?.unwrap_or_default(), path)
    }

    /// The user's own SSH key, if they chose one, else the one that cycle made.
    pub fn person(&self) -> Result<Option<PersonKey>> {
        match read(&self.home.join(PERSON_PATH))? {
            Some(path) => PersonKey::require(Path::new(&path)).map(Some),
            None => PersonKey::read(&self.home.join("person")),
        }
    }

    pub fn create_person(&self, passphrase: Option<&str>) -> Result<PersonKey> {
        let path = self.home.join("person");
        create(&path, "cycle person key", passphrase)?;
        PersonKey::require(&path)
    }

    /// Makes the key in `path` the person key. A public key will do if ssh-agent holds the private one.
    pub fn choose_person(&self, path: &Path) -> Result<PersonKey> {
        let key = PersonKey::require(&std::path::absolute(path).map_err(Error::io(path))?)?;
        fs::create_dir_all(&self.home).map_err(Error::io(&self.home))?;
        crate::write_atomic(self.home.join(PERSON_PATH), key.path.to_string_lossy().as_bytes())?;
        Ok(key)
    }

    /// Moves the machine key, and the person key if asked, into a folder beside them, so that new ones are made.
    /// Returns that folder.
    pub fn retire(&self, person_too: bool) -> Result<PathBuf> {
        let names: &[&str] = if person_too { &["person", PERSON_PATH, "machine"] } else { &["machine"] };
        let folder = self.home.join(format!("{RETIRED}{}", crate::now().micros()));
        fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        for name in names.iter().filter(|name| self.home.join(name).exists()) {
            fs::rename(self.home.join(name), folder.join(name)).map_err(Error::io(&folder))?;
        }
        Ok(folder)
    }
}

impl PersonKey {
    fn read(path: &Path) -> Result<Option<Self>> {
        let Some(text) = read(path)? else { return Ok(None) };
        let private = text
            .starts_with("-----")
            .then(|| PrivateKey::from_openssh(&text))
            .transpose()
            .map_err(|why| unusable(path, why))?;
        let public = match &private {
            Some(private) => private.public_key().clone(),
            None => PublicKey::from_openssh(&text).map_err(|why| unusable(path, why))?,
        };
        let other = || format!("it is {}, and not Ed25519, ECDSA P-256 or a security key", public.algorithm());
        let (kind, id) = KeyKind::of(public.key_data()).ok_or_else(|| unusable(path, other()))?;
        Ok(Some(Self { path: path.into(), id, kind, public, private }))
    }

    pub fn require(path: &Path) -> Result<Self> {
        Self::read(path)?.ok_or_else(|| unusable(path, "there is no such file"))
    }

    /// Whether any process of this user could sign with it.
    pub fn is_unprotected(&self) -> bool {
        !self.kind.takes_a_touch() && self.private.as_ref().is_some_and(|private| !private.is_encrypted())
    }

    pub fn fingerprint(&self) -> String {
        self.kind.fingerprint(self.id)
    }

    /// A signer: the file if it has no passphrase, else ssh-agent, else the file with what `passphrase` gives. A key
    /// other than Ed25519 signs only through ssh-agent.
    pub fn unlock(self, passphrase: impl FnOnce(&Path) -> Option<String>) -> Result<Box<dyn Sign>> {
        if let Some(private) = self.private.as_ref().filter(|private| self.kind.is_plain() && !private.is_encrypted()) {
            return Ok(Box::new(secret(private, &self.path)?));
        }
        match Agent::holding(&self.public, self.id, self.kind) {
            Some(agent) => Ok(Box::new(agent)),
            None if self.kind.is_plain() => Ok(Box::new(self.decrypt(passphrase)?)),
            None => {
                let message = format!("ssh-agent does not hold the {} key {}", self.kind, self.path.display());
                Err(Failure::of(Check::Key, message).fix(format!("ssh-add {}", self.private_path())).into())
            }
        }
    }

    /// As a word of a shell command.
    fn private_path(&self) -> String {
        let file = self.path.to_string_lossy();
        text::shell(file.strip_suffix(".pub").unwrap_or(&file))
    }

    fn decrypt(&self, passphrase: impl FnOnce(&Path) -> Option<String>) -> Result<SecretKey> {
        let file = self.path.to_string_lossy();
        let add = format!("ssh-add -c {}", self.private_path());
        let Some((private, passphrase)) =
            self.private.as_ref().and_then(|private| Some((private, passphrase(&self.path)?)))
        else {
            let message = format!(
                "the person key {file} is locked: ssh-agent does not hold it, and no passphrase could be asked for"
            );
            return Err(Failure::of(Check::Key, message).fix(add).into());
        };
        let unlocked = private
            .decrypt(passphrase)
            .map_err(|_| Failure::of(Check::Key, format!("that is not the passphrase of {file}")))?;
        secret(&unlocked, &self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passphrase_locks_the_person_key() {
        let home = tempfile::tempdir().unwrap();
        let keys = Keys { home: home.path().into() };
        let id = keys.create_person(Some("right")).unwrap().id;
        let unlock = |answer: Option<&str>| {
            let key = keys.person().unwrap().unwrap();
            assert!(!key.is_unprotected());
            key.decrypt(|_| answer.map(str::to_owned)).map(|key| key.key()).map_err(|error| error.to_string())
        };
        assert!(unlock(None).unwrap_err().contains("is locked"));
        assert!(unlock(Some("wrong")).unwrap_err().contains("not the passphrase"));
        assert_eq!(unlock(Some("right")), Ok(id));
    }
}
