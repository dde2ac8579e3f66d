//! Encrypts the plain copies that earlier releases left in a clone. A copy is removed only once its encrypted form is
//! on the disk, so a run that is cut short loses nothing, and the next one goes on.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Instant,
};

use cycle_core::paths;
use cycle_refs::{Error, Repo, Result};

use super::{
    baseline,
    cipher::{Cipher, ENCRYPTED},
    disk,
    kept::{self, LIST, Undone},
};
use crate::state::{Seal, journal::work_trees};

/// A file that exists once every copy in the clone is encrypted.
fn mark(repo: &Repo) -> PathBuf {
    repo.local_dir().join("copies-encrypted")
}

/// Does nothing in a clone where it has finished once. It stops at `deadline`, if there is one.
pub fn encrypt_plain_copies(repo: &Repo, deadline: Option<Instant>) -> Result<()> {
    if mark(repo).exists() {
        return Ok(());
    }
    let upgrade = Upgrade { repo, deadline };
    for root in work_trees(repo)? {
        let own = root.join(paths::STATE).join("guard");
        // A repository can commit a symlink here. Following it would delete files elsewhere.
        if cycle_refs::RealPath::real_path(&*own).is_ok_and(|real| real == own) {
            kept::numbered(&own).try_for_each(|(number, folder)| upgrade.adopt(&root, number, &folder))?;
            _ = fs::remove_dir(own);
        }
    }
    kept::numbered(&disk::kept_folder(repo)).try_for_each(|(_, folder)| upgrade.encrypt(&folder, &folder))?;
    let linked = fs::read_dir(repo.common_dir().join("worktrees")).into_iter().flatten().flatten().map(|it| it.path());
    for git_dir in linked.chain([repo.common_dir().to_owned()]) {
        let copies = git_dir.join(disk::GUARD_FOLDER).join(baseline::COPIES);
        upgrade.encrypt(&copies, &copies)?;
    }
    // In a read-only repository there was nothing to encrypt, or that would have failed.
    _ = fs::create_dir_all(repo.local_dir()).and_then(|()| fs::File::create(mark(repo)));
    Ok(())
}

struct Upgrade<'a> {
    repo: &'a Repo,
    deadline: Option<Instant>,
}

impl Upgrade<'_> {
    /// Replaces each plain copy in `from` with an encrypted one in `to`.
    fn encrypt(&self, from: &Path, to: &Path) -> Result<()> {
        let entries = fs::read_dir(from).into_iter().flatten().flatten();
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())).map(|it| it.path());
        let is_plain = |file: &PathBuf| !file.ends_with(LIST) && file.extension().is_none_or(|it| it != ENCRYPTED);
        let plain: Vec<_> = files.filter(is_plain).collect();
        let Some(cipher) = plain.first().map(|_| Cipher::of(self.repo)).transpose()? else { return Ok(()) };
        for file in plain {
            let copy = to.join(file.file_name().unwrap_or_default()).with_added_extension(ENCRYPTED);
            let replace = || {
                if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                    return Err(io::ErrorKind::TimedOut.into());
                }
                cipher.write(&copy, fs::File::open(&file)?)?;
                fs::File::options().write(true).open(&copy)?.sync_all()?;
                fs::remove_file(&file)
            };
            // Another process may be doing the same.
            replace().or_else(|error| if file.exists() { Err(Error::io(&file)(error)) } else { Ok(()) })?;
        }
        Ok(())
    }

    /// Takes a revert out of the work tree at `root`. It is a link to one that is kept already, or the only copy.
    fn adopt(&self, root: &Path, number: u32, folder: &Path) -> Result<()> {
        let list = fs::read(folder.join(LIST)).unwrap_or_default();
        let is_at = |number: u32, list: &[u8]| {
            fs::read(disk::kept_folder(self.repo).join(number.to_string()).join(LIST)).is_ok_and(|known| known == list)
        };
        let list = if is_at(number, &list) { list } else { self.with_work_tree(root, &list) };
        let mut number = number;
        loop {
            let to = disk::kept_folder(self.repo).join(number.to_string());
            if !to.exists() {
                disk::write_private(&to.join(LIST), &*list).map_err(Error::io(&to))?;
            }
            if is_at(number, &list) {
                self.encrypt(folder, &to)?;
                return fs::remove_dir_all(folder).or_else(|error| match folder.exists() {
                    true => Err(Error::io(folder)(error)),
                    false => Ok(()),
                });
            }
            number = number.wrapping_add(1);
        }
    }

    /// The list of a revert, with each line saying which work tree it is from.
    fn with_work_tree(&self, root: &Path, list: &[u8]) -> Vec<u8> {
        let seal = Seal::read(self.repo);
        let renewed = |line: &[u8]| {
            let (seal, work_tree) = (seal.as_ref()?, Some(root.to_str()?.into()));
            Some(seal.close(&Undone { work_tree, ..seal.open(line)? }).into_bytes())
        };
        list.split_inclusive(|byte| *byte == b'\n')
            .flat_map(|line| renewed(line).unwrap_or_else(|| line.into()))
            .collect()
    }
}
