//! Mends emptied ref files and corrupt objects, from the index's stamp and from a remote.

use std::{collections::HashSet, ffi::OsString, fs};

use cycle_core::{Failure, Lane};

use super::{
    packs,
    remote::{BRANCHES, Remote},
};
use crate::{
    Error, Repo, Result, files,
    index::Index,
    log::{self, LOCAL, Lock, Move, Objects, Oid, Refs, Staged, SyncLock, Walk, local_ref},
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
    let _alone = SyncLock::take(repo)?;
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

/// No remote can replace a commit that was never shared, and git can neither fetch nor push past it. So the unshared
/// events that are still whole get new commits, without it.
fn salvage(repo: &Repo) -> Result<Vec<String>> {
    let lock = Lock::take(repo)?;
    let Some((index, stamp)) = Index::open(repo) else { return Ok(Vec::new()) };
    let (objects, mut staged, mut moves, mut done) = (Objects::of(repo), Staged::default(), Vec::new(), Vec::new());
    for lane in Lane::ALL.iter().copied() {
        let unshared: HashSet<_> = index.unshared(lane)?.into_iter().collect();
        let read = |id: &Oid| objects.commit(*id).ok().filter(log::Commit::is_intact);
        let lost: Vec<_> = unshared.iter().filter(|id| read(id).is_none()).collect();
        if lost.is_empty() {
            continue;
        }
        let whole: Vec<_> = unshared.iter().filter_map(read).collect();
        let parents = whole.iter().flat_map(log::Commit::parents).filter(|parent| !unshared.contains(parent));
        let parents: Vec<_> = parents.collect::<HashSet<_>>().into_iter().collect();
        let mut tip = staged.add(repo, &parents, crate::now(), log::JOIN)?;
        for message in whole.iter().filter(|commit| commit.raw().is_ok()).filter_map(log::Commit::message) {
            tip = staged.add(repo, &[tip], crate::now(), &String::from_utf8_lossy(message))?;
        }
        moves.push(Move { name: local_ref(lane), from: stamp.refs.local(lane), to: tip });
        done.extend(
            lost.iter().map(|id| format!("the event commit {id} was damaged before it was shared, and is lost")),
        );
        lost.into_iter().try_for_each(|id| set_aside(repo, *id))?;
    }
    staged.flush(repo)?;
    lock.move_refs(&moves)?;
    if !moves.is_empty() {
        Index::discard(repo)?;
    }
    Ok(done)
}

/// The bytes are kept, since no other copy exists.
fn set_aside(repo: &Repo, id: Oid) -> Result<()> {
    let path = Objects::of(repo).loose_path(id);
    files::if_present(&path, fs::rename(&path, repo.local_dir().join(format!("damaged-{id}")))).map(drop)
}

/// Fetches sound copies of all the remote's events, then clears the damaged ones out of their way.
fn mend_objects(remote: &Remote) -> Result<Vec<String>> {
    let repo = remote.repo;
    let mut done = packs::reindex(repo)?;
    let damaged = Survey::of(repo)?.damaged;
    if damaged.is_empty() {
        return Ok(done);
    }
    let spares = fetch_spares(remote)?;
    let restored = damaged.iter().filter(|id| spares.contains(id));
    done.extend(restored.map(|id| format!("the event commit {id} was damaged, and is restored from {remote}")));
    let objects = Objects::of(repo);
    spares.iter().try_for_each(|id| files::remove(&objects.loose_path(*id)))?;

    // What is behind a damaged commit is out of sight until that is whole again. A pack with no event is not ours.
    let mut broken = packs::damaged(repo)?;
    while !broken.is_empty() {
        let reached = Survey::of(repo)?.reached;
        let Some(at) = broken.iter().position(|(_, ids)| ids.iter().any(|id| reached.contains(id))) else { break };
        let (pack, ids) = broken.swap_remove(at);
        done.push(packs::replace(repo, &pack, &ids, &spares)?);
    }
    done.extend(salvage(repo)?);
    match Survey::of(repo)?.damaged.first() {
        None => Ok(done),
        Some(id) => {
            let message = format!("the event commit {id} is damaged, and {remote} could not replace it");
            Err(Failure::new("corrupt", message).fix("cycle sync REMOTE, with a remote or a clone that has it").into())
        }
    }
}

/// Through an empty repository with this one's settings: git compares what it fetches with the copy that it has, and
/// dies on a damaged one.
fn fetch_spares(remote: &Remote) -> Result<HashSet<Oid>> {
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
    let spares = match output.status.success() {
        true => packs::take_from(repo, &scratch),
        false => Err(remote.unreachable("fetch events from", &output.stderr)),
    };
    clear().and(spares)
}

/// The commits that the event refs lead to.
struct Survey {
    reached: HashSet<Oid>,
    damaged: Vec<Oid>,
}

impl Survey {
    fn of(repo: &Repo) -> Result<Self> {
        let mut walk = Walk::new(repo, Refs::read(repo)?.0.into_values())?;
        let (mut reached, mut damaged) = (HashSet::new(), Vec::new());
        loop {
            match walk.next(|id| Ok(reached.insert(id))) {
                Ok(Some(commit)) => damaged.extend((!commit.is_intact()).then_some(commit.id)),
                Ok(None) => return Ok(Self { reached, damaged }),
                Err(Error::BrokenObject { id, .. }) => damaged.extend(Oid::parse(id.as_bytes())),
                Err(error) => return Err(error),
            }
        }
    }
}
