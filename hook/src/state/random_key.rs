//! A file of 32 random bytes that only this user can read.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

pub(crate) type Key = [u8; 32];

pub(crate) fn read(file: &Path) -> Option<Key> {
    fs::read(file).ok()?.try_into().ok()
}

pub(crate) fn read_or_create(path: &Path) -> io::Result<Key> {
    if let Some(key) = read(path) {
        return Ok(key);
    }
    // A key that cannot be read just now must not be replaced.
    if let Err(error) = fs::read(path)
        && error.kind() != io::ErrorKind::NotFound
    {
        return Err(error);
    }
    let (mut key, folder) = (Key::default(), path.parent().unwrap_or(path));
    getrandom::fill(&mut key).map_err(io::Error::other)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&key)?;
    file.as_file().sync_all()?;
    // Another process may get there first. A file that holds no key is replaced.
    let Err(taken) = file.persist_noclobber(path) else { return Ok(key) };
    read(path).map_or_else(|| taken.file.persist(path).map(|_| key), Ok).map_err(Into::into)
}
