//! Looks everywhere that a board may already be, so that a second one is never founded by mistake.

use cycle_core::{Anchor, event::RawEvent, paths};
use cycle_refs::{Repo, read_text, sync};
use serde_json::{Map, Value};

use crate::{Frontend, Result};

/// Fetches the events of the board's remote, and returns its name if that worked. Being out of reach is only a warning.
pub(crate) fn fetch(repo: &Repo, offline: bool, frontend: &dyn Frontend) -> Option<String> {
    let fetch = |remote: &String| sync::fetch(repo, remote).inspect_err(|it| frontend.warn(&it.to_string())).is_ok();
    let board = || sync::board_remote(repo).ok().flatten();
    if offline {
        return None;
    }
    // In a fork, the board may be where the branch comes from. A remote that turns out to have it becomes the board's.
    let mut asked: Vec<_> = board().into_iter().chain(sync::default_remote(repo)).collect();
    asked.dedup();
    let mut reached = Vec::new();
    for remote in asked.into_iter().filter(fetch) {
        let has_board = sync::remote_board(repo, &remote).is_ok_and(|founding| founding.is_some());
        reached.push(remote);
        if has_board {
            break;
        }
    }
    let board = sync::board_remote(repo).inspect_err(|failure| frontend.warn(&failure.message)).ok()?;
    board.filter(|remote| reached.contains(remote))
}

/// The founding event that was last fetched from the board's remote.
pub(crate) fn remote_board(repo: &Repo) -> Result<Option<RawEvent>> {
    sync::board_remote(repo).ok().flatten().map_or(Ok(None), |remote| Ok(sync::remote_board(repo, &remote)?))
}

/// The anchor on the remote's trunk, as last fetched.
pub(crate) fn upstream_anchor(repo: &Repo) -> Option<Anchor> {
    let remote = sync::default_remote(repo)?;
    let at = |branch| repo.anchor_at(&format!("refs/remotes/{remote}/{branch}")).ok().flatten();
    ["HEAD", "main", "master"].into_iter().find_map(at)
}

/// The last anchor that a commit of this branch took away, as that of an uninstall does.
pub(crate) fn removed_anchor(repo: &Repo) -> Option<Anchor> {
    let commit = repo.git(["rev-list", "--max-count=1", "HEAD", "--", paths::ANCHOR]).ok().ok()??;
    let is_gone = !commit.is_empty() && repo.anchor_at(&commit).ok()?.is_none();
    is_gone.then(|| repo.anchor_at(&format!("{commit}^")).ok()?)?
}

/// The anchor of the board that this clone or its remote has, if either has one.
pub(crate) fn board(repo: &Repo) -> Result<Option<Anchor>> {
    if let Some(anchor) = repo.anchor()? {
        return Ok(Some(anchor));
    }
    match sync::local_board(repo)?.map_or_else(|| remote_board(repo), |founding| Ok(Some(founding)))? {
        Some(founding) => anchor_of(repo, founding).map(Some),
        None => Ok(upstream_anchor(repo)),
    }
}

/// The trunk's anchor, or the one from before an uninstall, if it is this board's. Else a new one, which keeps what
/// another tool left in `board.json`.
pub(crate) fn anchor_of(repo: &Repo, founding: RawEvent) -> Result<Anchor> {
    let is_ours = |anchor: &Anchor| anchor.board == founding.id();
    if let Some(anchor) = upstream_anchor(repo).filter(is_ours).or_else(|| removed_anchor(repo).filter(is_ours)) {
        return Ok(anchor);
    }
    let text = repo.work_tree().map(|root| read_text(&root.join(paths::ANCHOR))).transpose()?.flatten();
    let mut other: Map<String, Value> = text.as_deref().map(Anchor::keys).transpose()?.unwrap_or_default();
    let mut take = |key| other.shift_remove(key).and_then(|value| value.as_str().map(str::to_owned));
    let (tenant, name) = names(repo);
    let (tenant, name) = (take("tenant").unwrap_or(tenant), take("repo").unwrap_or(name));
    let records = take("records").and_then(|records| records.parse().ok());
    other.retain(|key, _| !["board", "founding", "floor", "upheld"].contains(&key.as_str()));
    let anchor = Anchor { tenant, repo: name, records, other, ..Anchor::new(founding) };
    anchor.founding_event()?;
    Ok(anchor)
}

/// The last two parts of the remote's address, else of the folder's. The part with a host, and so any password, is
/// never one of them.
fn names(repo: &Repo) -> (String, String) {
    let url = sync::default_remote(repo).and_then(|remote| repo.local_config(&format!("remote.{remote}.url")));
    let hosted = url.as_deref().filter(|url| !url.starts_with("file:")).and_then(|url| match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/'),
        None => url.split_once(':'),
    });
    let folder = repo.work_tree().unwrap_or(repo.git_dir()).file_name().unwrap_or_default().to_string_lossy();
    let path = hosted.map(|(_, path)| path).or_else(|| url.as_deref()?.rsplit('/').find(|part| !part.is_empty()));
    let mut parts = path.unwrap_or(&folder).rsplit('/').filter(|part| !part.is_empty());
    let name = parts.next().unwrap_or_default().trim_end_matches(".git").to_owned();
    (parts.next().unwrap_or("local").into(), name)
}
