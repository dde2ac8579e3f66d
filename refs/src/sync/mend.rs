//! Mends emptied ref files and corrupt objects, from the index's stamp and from a remote.

use std::{collections::HashSet, fs};

use super::remote::{DEEPEN, Remote};
use crate::{
    Error, Repo, Result, files,
    index::Index,
    log::{self, LOCAL, Lock, Move, Objects, Refs, Walk, lock_file},
    read_text,
};

/// Exists from when a command meets a corrupt object until a sync has mended it. No sync could afford to look itself.
const MARKER: &str = "damaged";

pub(crate) fn note_damage(repo: &Repo, error: &Error) {
    if let Error::BrokenObject { id, .. } = error {
        // The error is what matters, and it is reported whether or not the repository can be written.
        files::write_atomic(repo.local_dir().join(MARKER), id).ok();
    }
}

/// Mends what [`Error::is_damage`] reports, and says what it did. With no remote it can still mend refs. A sync does
/// this by itself, but damage may keep the store from opening.
pub fn mend(repo: &Repo, remote: Option<&str>) -> Result<Vec<String>> {
    let _alone = lock_file(repo, "sync")?;
    remote.map_or_else(|| mend_refs(repo, false), |remote| from(&Remote::new(repo, remote)))
}

pub(super) fn from(remote: &Remote) -> Result<Vec<String>> {
    let mut done = mend_refs(remote.repo, true)?;
    let marker = remote.repo.local_dir().join(MARKER);
    if read_text(&marker)?.is_some() {
        done.extend(mend_objects(remote)?);
        files::remove(&marker)?;
    }
    Ok(done)
}

/// Puts each broken ref back where the index last saw it, which keeps events that no remote has.
fn mend_refs(repo: &Repo, will_fetch: bool) -> Result<Vec<String>> {
    if repo.reftable || Refs::read_damaged(repo)?.1.is_empty() {
        return Ok(Vec::new());
    }
    let lock = Lock::take(repo)?;
    let (refs, broken) = Refs::read_damaged(repo)?;
    let stamped = Index::open(repo).map(|(_, stamp)| stamp.refs).unwrap_or_default();
    let mut done = Vec::new();
    for name in broken {
        let path = repo.common_dir().join(&name);
        match stamped.get(&name) {
            Some(to) if Objects::of(repo).has(to)? => {
                done.push(format!("{name} was empty or corrupt, and is restored"));
                lock.move_refs(&[Move { from: refs.get(&name), name, to }])?;
            }
            _ if name.starts_with(LOCAL) && !will_fetch => return Err(Error::BrokenRef(path)),
            _ => {
                done.push(format!("{name} was empty or corrupt, and is taken from the remote; `git fsck --lost-found` finds any event that it lacks"));
                files::remove(&path)?;
            }
        }
    }
    Ok(done)
}

/// Each round finds the newest damaged commits. What is behind them is out of sight until they are whole again.
fn mend_objects(remote: &Remote) -> Result<Vec<String>> {
    let (repo, mut mended) = (remote.repo, HashSet::new());
    loop {
        let damaged = damaged_commits(repo)?;
        if damaged.is_empty() {
            return Ok(mended
                .iter()
                .map(|id| format!("the event commit {id} was damaged, and is restored from {remote}"))
                .collect());
        }
        for id in damaged {
            if !mended.insert(id) {
                let message = format!("the event commit {id} is damaged, and {remote} could not replace it");
                return Err(cycle_core::Failure::new("corrupt", message)
                    .fix("cycle sync REMOTE, with a remote or a clone that has it")
                    .into());
            }
            // Git never fetches over a file that it has. The bytes are kept, in case no other copy exists.
            let (path, aside) = (Objects::of(repo).loose_path(id), repo.local_dir().join(format!("damaged-{id}")));
            files::if_present(&path, fs::rename(&path, aside))?;
        }
        let deepen = (!log::shallow_commits(repo)?.is_empty()).then_some(DEEPEN);
        remote.fetch(&["--no-prune", "--refetch"].into_iter().chain(deepen).collect::<Vec<_>>())?;
    }
}

fn damaged_commits(repo: &Repo) -> Result<Vec<log::Oid>> {
    let (mut walk, mut visited) = (Walk::new(repo, Refs::read(repo)?.0.into_values())?, HashSet::new());
    let mut damaged = Vec::new();
    loop {
        match walk.next(|id| Ok(visited.insert(id))) {
            Ok(Some(commit)) => damaged.extend((!commit.is_intact()).then_some(commit.id)),
            Ok(None) => return Ok(damaged),
            Err(Error::BrokenObject { id, .. }) => damaged.extend(log::Oid::parse(id.as_bytes())),
            Err(error) => return Err(error),
        }
    }
}
