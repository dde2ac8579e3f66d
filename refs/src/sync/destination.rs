//! Which remote has the board, and where events may go when nobody has named a place for them.

use cycle_core::{Check, Failure, text};

use super::remote::{BRANCHES, is_set_up, sources_of};
use crate::{
    Repo, Result,
    log::{LOCAL, Refs, TRACKING},
};

const REMOTE: &str = "cycle.remote";
/// The git setting that lists the remotes, by name or URL, to which git itself may push the events.
pub const BACKUP: &str = "cycle.backup";

/// The remote to read code from: the one that `cycle.remote` names, else this branch's, else `origin`, else the first.
/// It may be a public mirror, so events never go by it.
pub fn default_remote(repo: &Repo) -> Option<String> {
    let remotes = repo.remotes();
    let upstream = || repo.local_config(&format!("branch.{}.remote", repo.branch().ok()??));
    let preferred = [repo.local_config(REMOTE), upstream(), Some("origin".into())];
    preferred.into_iter().flatten().find(|name| remotes.contains(name)).or_else(|| remotes.first().cloned())
}

/// The remote that the board is kept on, whichever branch is checked out. `None` if the repository has no remote, and
/// a failure if nothing says which it is.
pub fn board_remote(repo: &Repo) -> Result<Option<String>, Failure> {
    let mut remotes = repo.remotes();
    let unknown = |why: String| {
        Failure::of(Check::Remote, why).fix(format!("name the board's remote with `git config {REMOTE} NAME`"))
    };
    match repo.local_config(REMOTE) {
        _ if remotes.is_empty() => return Ok(None),
        Some(named) if remotes.contains(&named) => return Ok(Some(named)),
        Some(_) => return Err(unknown(format!("{REMOTE} names none of the remotes, {}", text::list(&remotes)))),
        None if remotes.len() == 1 => return Ok(remotes.pop()),
        None => remotes.sort_by_key(|name| name != "origin"),
    }
    let has_events = |name: &&String| {
        Refs::read(repo).is_ok_and(|refs| sources_of(repo, name).iter().any(|it| refs.sources().contains(it.as_str())))
    };
    let found = (remotes.iter().find(|name| is_set_up(repo, name)))
        .or_else(|| remotes.iter().find(has_events))
        .or_else(|| remotes.iter().find(|name| *name == "origin"));
    found.cloned().map(Some).ok_or_else(|| unknown(format!("the board could be on any of {}", text::list(&remotes))))
}

/// The name or URL by which a push reaches the board's remote, and no other repository.
pub fn push_address(repo: &Repo, board: &str) -> Result<String> {
    // A push by name goes to every one of these, and a second one is the usual way to keep a mirror.
    let listed = repo.git(["remote", "get-url", "--push", "--all", "--", board]).ok()?.unwrap_or_default();
    let (push_urls, fetched): (Vec<_>, _) = (listed.lines().collect(), repository_of(repo, board)?);
    match (&push_urls[..], push_urls.iter().find(|url| Some(repository(url)) == fetched)) {
        ([_], found) if found.is_some() || repo.local_config(REMOTE).is_some() => Ok(board.into()),
        (_, Some(url)) => Ok((*url).into()),
        (_, None) => {
            let message = format!("{board} pushes to a different repository than it fetches from");
            let fix = format!("if both are the board's, run `git config {REMOTE} {}`", text::shell(board));
            Err(Failure::of(Check::Remote, message).fix(fix).into())
        }
    }
}

/// Whether two names or URLs stand for one repository. A name stands for the one that it fetches from.
pub fn is_same_repository(repo: &Repo, one: &str, other: &str) -> Result<bool> {
    Ok(one == other || repository_of(repo, one)?.is_some_and(|it| repository_of(repo, other).ok() == Some(Some(it))))
}

/// Whether git itself may push events to `url`, which is the one push URL of `remote` that it is about to use.
pub fn may_receive_events(repo: &Repo, remote: &str, url: &str) -> Result<bool> {
    if let Ok(Some(board)) = board_remote(repo)
        && (is_same_repository(repo, &board, url)?
            || remote == board && push_address(repo, &board).is_ok_and(|address| address == board))
    {
        return Ok(true);
    }
    let backups = repo.git(["config", "--local", "--get-all", BACKUP]).ok()?.unwrap_or_default();
    Ok(backups.lines().any(|backup| backup == remote || is_same_repository(repo, backup, url).unwrap_or(false)))
}

/// Whether a ref of this name holds events: this clone's own, an archived board's, or a fetched copy.
pub fn holds_events(name: &str) -> bool {
    let is_fetched_branch = name.starts_with("refs/remotes/") && name.contains("/cycle-events/");
    is_fetched_branch || [LOCAL, TRACKING, BRANCHES, "refs/cycle-archive/"].iter().any(|it| name.starts_with(it))
}

/// It reaches no remote.
fn repository_of(repo: &Repo, remote: &str) -> Result<Option<(String, String)>> {
    Ok(repo.git(["ls-remote", "--get-url", "--", remote]).ok()?.map(|url| repository(&url)))
}

/// The host and the path of a URL, which are the same over SSH and HTTPS. A local path has no host.
fn repository(url: &str) -> (String, String) {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        None => url.split_once(':').filter(|(host, _)| !host.contains('/')).unwrap_or(("", url)),
    };
    let host = authority.rsplit_once('@').map_or(authority, |(_user, host)| host);
    let host = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(host, _)| host);
    let path = path.trim_end_matches('/');
    let path = if host.is_empty() { path } else { path.strip_suffix(".git").unwrap_or(path).trim_start_matches('/') };
    (host.to_lowercase(), path.into())
}
