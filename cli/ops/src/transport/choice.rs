//! The way that this clone sends its events, and all that depends on it.

use std::path::Path;

use cycle_core::{paths, text};
use cycle_refs::{Reader, Repo, Store, SyncReport, sync::push_address};

use super::{files, peer::Peer};
use crate::{
    Frontend, Result,
    git::{Trunk, find_repo},
};

/// The git setting that `sync --in-branch` turns on.
const SETTING: &str = "cycle.inBranch";

/// It is chosen when a context is opened.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Transport {
    /// A sync pushes them: to refs, or to branches on a host that takes no other refs.
    Push,
    /// They are staged as files, for a clone that may push only its own branch.
    Files,
}

impl Transport {
    pub(crate) fn of(repo: &Repo) -> Self {
        if repo.local_config(SETTING).is_some_and(|value| value == "true") { Self::Files } else { Self::Push }
    }

    /// Makes this the clone's way from now on.
    pub(crate) fn save(self, repo: &Repo) -> Result<()> {
        match self {
            Self::Push => _ = repo.git(["config", "--local", "--unset-all", SETTING]).ok()?,
            Self::Files => _ = repo.git(["config", "--local", "--replace-all", SETTING, "true"]).run()?,
        }
        Ok(())
    }

    /// Whether a sync with a remote takes this clone's events there.
    pub(crate) fn sends_on_sync(self) -> bool {
        match self {
            Self::Push => true,
            Self::Files => false,
        }
    }

    /// A bundle's path is relative to `dir`.
    pub(crate) fn exchange(self, store: &mut Store, peer: Peer, dir: &Path) -> Result<SyncReport> {
        Ok(match (peer, peer.remote(store.repo())?, self) {
            (Peer::Bundle(file), ..) => store.sync_bundle(&dir.join(file))?,
            (_, None, _) => SyncReport { warnings: store.repair_locally()?, ..SyncReport::default() },
            (_, Some(remote), Self::Files) => store.pull(&remote)?,
            // A remote that the user named gets the events at each of its push URLs.
            (Peer::Remote(Some(_)), Some(remote), Self::Push) => store.sync(&remote)?,
            (_, Some(remote), Self::Push) => match push_address(store.repo(), &remote) {
                Ok(address) => store.sync_through(&remote, &address)?,
                Err(error) => {
                    let report = store.pull(&remote);
                    if store.unshared()? == 0 { report? } else { return Err(error.into()) }
                }
            },
        })
    }

    /// The end of a command that appended events. `work_tree` is where its work goes on, if that is not the store's.
    pub(crate) fn after_write(self, store: &Reader, work_tree: Option<&Path>) -> Result<()> {
        match (self, work_tree) {
            (Self::Push, _) => Ok(()),
            (Self::Files, None) => files::stage(store, store.repo()),
            (Self::Files, Some(path)) => files::stage(store, &find_repo(path)?),
        }
    }

    /// The end of a sync or a pull. Returns how many events are staged, if they travel as files.
    pub(crate) fn after_sync(self, store: &Reader, frontend: &dyn Frontend) -> Result<Option<usize>> {
        let repo = store.repo();
        match self {
            Self::Files => files::stage(store, repo).and_then(|()| files::count_staged(repo)).map(Some),
            Self::Push => {
                // Only the trunk is cleared of the files that merged branches brought.
                let has_files = repo.work_tree().is_some_and(|root| root.join(paths::EVENTS).exists());
                if has_files
                    && Trunk::find(repo)?.map(|trunk| trunk.name) == repo.branch()?
                    && let Err(error) = files::clear_shared(store, repo)
                {
                    frontend.warn(&format!("the files of events were not cleared away: {error}"));
                }
                Ok(None)
            }
        }
    }

    /// What takes this clone's events to the others.
    pub(crate) fn sharing_step(self) -> &'static str {
        match self {
            Self::Push => "`cycle sync` or `git push`",
            Self::Files => "a commit and a push of this branch",
        }
    }

    /// A warning, if the `git push` that is under way leaves events behind that it should carry.
    pub(crate) fn missing_from_push(self, repo: &Repo) -> Result<Option<String>> {
        let staged = match self {
            Self::Files if repo.work_tree().is_some() => files::count_staged(repo)?,
            Self::Push | Self::Files => 0,
        };
        let events = text::count(staged, "staged event");
        Ok((staged > 0).then(|| format!("this push lacks {events}: commit them, and push again")))
    }

    /// A warning, if this clone has events that CI lacks. `has_fetched` says that the remote's events are known.
    pub(crate) fn missing_from_ci(self, store: &Reader, has_fetched: bool) -> Result<Option<String>> {
        let unshared = if has_fetched { store.unshared()? } else { 0 };
        let (count, step) = match self {
            Self::Push => (unshared, "`git push` or `cycle sync`"),
            Self::Files if store.repo().work_tree().is_some() => (files::count_staged(store.repo())?, "`git commit`"),
            Self::Files => (unshared, "`git commit`"),
        };
        let events = text::count(count, "event");
        Ok((count > 0).then(|| format!("this clone has {events} that CI will not see until {step}")))
    }
}
