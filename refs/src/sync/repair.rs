//! Repairs emptied ref files and corrupt objects, from the index's stamp and from a remote.

use std::{collections::HashSet, ffi::OsString, fs, ops::Deref};

use cycle_core::{Check, EventRef, Failure};

use super::{
    packs,
    remote::{BRANCHES, Remote},
    salvage::{Reachable, salvage},
};
use crate::{
    Error, Reader, Repo, Result, Store, files,
    index::Index,
    log::{LOCAL, Lock, Move, Objects, Oid, Refs, SyncLock, damage_marker, record_damage},
    read_text,
};

/// Repairs what [`Error::is_damage`] reports, and says what it did. A sync does this by itself, but damage may keep the
/// store from opening.
pub fn repair(repo: &Repo, remote: Option<&str>) -> Result<Vec<String>> {
    let _lock = SyncLock::take(repo)?;
    remote.map_or_else(|| locally(repo), |remote| from_remote(&Remote::new(repo, remote)))
}

pub(super) fn from_remote(remote: &Remote) -> Result<Vec<String>> {
    let mut done = repair_refs(remote.repo, true)?;
    let marker = damage_marker(remote.repo);
    if read_text(&marker)?.is_some() {
        done.extend(repair_objects(remote)?);
        files::remove(&marker)?;
    }
    Ok(done)
}

/// Repairs refs. An object is given up only if there is no remote that a later sync could ask for it.
pub(super) fn locally(repo: &Repo) -> Result<Vec<String>> {
    let (mut done, marker) = (repair_refs(repo, false)?, damage_marker(repo));
    if marker.exists() && repo.remotes().is_empty() {
        done.extend(packs::reindex(repo)?);
        done.extend(clear_damage(repo, &HashSet::new(), "this clone")?);
        files::remove(&marker)?;
    }
    Ok(done)
}

impl Store {
    /// Repairs recorded damage as far as is possible without a remote. Returns a line for each repair.
    pub fn repair_locally(&mut self) -> Result<Vec<String>> {
        if !damage_marker(&self.repo).exists() {
            return Ok(Vec::new());
        }
        let done = repair(&self.repo, None)?;
        self.refresh().map(|()| done)
    }
}

/// Runs an exchange that begins by repairing, and runs it again if it found damage that was not yet recorded.
pub(super) fn repairing<S: Deref<Target = Reader>, T>(
    store: &mut S,
    exchange: impl Fn(&mut S) -> Result<T>,
) -> Result<T> {
    let was_known = damage_marker(&store.repo).exists();
    match exchange(store) {
        Err(error) if !was_known => {
            let damage = store.damage_causing(&error);
            if damage.is_none() && !error.is_damage() {
                return Err(error);
            }
            record_damage(&store.repo, &damage.unwrap_or(error));
            exchange(store)
        }
        outcome => outcome,
    }
}

impl Reader {
    /// Git names an object that it cannot read, by its id or its file, in every language. But it pushes a packed object
    /// without reading it, so a refused push may mean damage too.
    fn damage_causing(&self, error: &Error) -> Option<Error> {
        let (objects, text) = (Objects::of(&self.repo), error.to_string().replace('/', ""));
        let is_refused = matches!(error, Error::Refused(it) if it.has(Check::PushRefused));
        let sent =
            EventRef::ALL.iter().filter(|_| is_refused).flat_map(|event_ref| self.index.unshared(*event_ref)).flatten();
        let ids = text.split(|it: char| !it.is_ascii_hexdigit()).filter_map(|word| Oid::parse(word.as_bytes()));
        let is_ours =
            |id: &Oid| EventRef::ALL.iter().any(|event_ref| self.index.has_commit(*event_ref, *id).unwrap_or(false));
        let id =
            ids.filter(is_ours).chain(sent).find(|id| !objects.commit(*id).is_ok_and(|commit| commit.is_intact()))?;
        Some(objects.broken(id, "git cannot read it"))
    }
}

/// Puts each broken ref back where the index last saw it, which keeps events that no remote has.
fn repair_refs(repo: &Repo, will_fetch: bool) -> Result<Vec<String>> {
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

/// Fetches intact copies of all the remote's events, then removes the damaged copies.
fn repair_objects(remote: &Remote) -> Result<Vec<String>> {
    let repo = remote.repo;
    let mut done = packs::reindex(repo)?;
    let damaged = Reachable::of(repo)?.damaged;
    if damaged.is_empty() {
        return Ok(done);
    }
    let copies = fetch_copies(remote)?;
    let restored = damaged.iter().filter(|id| copies.contains(id));
    done.extend(restored.map(|id| format!("the event commit {id} was damaged, and is restored from {remote}")));
    let objects = Objects::of(repo);
    copies.iter().try_for_each(|id| files::remove(&objects.loose_path(*id)))?;
    done.extend(clear_damage(repo, &copies, &remote.to_string())?);
    Ok(done)
}

/// Replaces the damaged packs, and gives up the unshared commits that are not among `copies`.
fn clear_damage(repo: &Repo, copies: &HashSet<Oid>, source: &str) -> Result<Vec<String>> {
    // A damaged commit hides its ancestors until it is repaired, so the walk is repeated after each pack. A pack that
    // holds no event is left alone.
    let (mut broken, mut done) = (packs::damaged(repo)?, Vec::new());
    while !broken.is_empty() {
        let reached = Reachable::of(repo)?.reached;
        let Some(at) = broken.iter().position(|(_, ids)| ids.iter().any(|id| reached.contains(id))) else { break };
        let (pack, ids) = broken.swap_remove(at);
        done.push(packs::replace(repo, &pack, &ids, copies)?);
    }
    done.extend(salvage(repo)?);
    match Reachable::of(repo)?.damaged.first() {
        None => Ok(done),
        Some(id) => {
            let message = format!("the event commit {id} is damaged, and {source} has no other copy");
            Err(Failure::of(Check::Corrupt, message)
                .fix("cycle sync REMOTE, with a remote or a clone that has it; or cycle sync --bundle FILE")
                .into())
        }
    }
}

/// Fetches into an empty repository that has this one's settings, because git compares what it fetches with the copy
/// that it has, and dies on a damaged one.
fn fetch_copies(remote: &Remote) -> Result<HashSet<Oid>> {
    let (repo, scratch) = (remote.repo, remote.repo.local_dir().join("spares.git"));
    let clear = || files::if_present(&scratch, fs::remove_dir_all(&scratch));
    clear()?;
    let git = || repo.git(["--git-dir"]).arg(&scratch);
    git().args(["init", "--quiet", "--bare", "--template=", &format!("--object-format={}", repo.hash)]).run()?;
    let mut settings = OsString::from("include.path=");
    settings.push(repo.common_dir().join("config"));
    let fetch =
        git().arg("-c").arg(settings).args(["-c", "fetch.unpackLimit=1", "-c", "core.fsync=pack,pack-metadata"]);
    let fetch = fetch.args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--refmap="]);
    let refspecs = [LOCAL, BRANCHES].map(|prefix| format!("+{prefix}*:refs/spares/{prefix}*"));
    let output = fetch.args(["--", &remote.address]).args(refspecs).output()?;
    let copies = match output.status.success() {
        true => packs::take_from(repo, &scratch),
        false => Err(remote.unreachable("fetch events from", &output.stderr)),
    };
    clear().and(copies)
}
