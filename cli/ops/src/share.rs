//! `sync` and `pull`: exchanging events, then bringing this clone's files up to them.

use std::{path::Path, time::Duration};

use cycle_core::{
    Refusal,
    event::{Body, Observation, Observations},
};
use cycle_refs::{
    RealPath, SyncReport,
    sync::{board_remote, default_remote, push_address, repair},
};

use super::{
    Frontend, Result, Session, find_repo, in_branch,
    news::News,
    records::{Projected, Projection},
};

/// Whom to exchange events with.
#[derive(Clone, Copy, Debug)]
pub enum Peer<'a> {
    /// A name or a URL; with none, the board's remote, if there is any.
    Remote(Option<&'a str>),
    Bundle(&'a Path),
    Offline,
}

impl Peer<'_> {
    fn remote(self, repo: &cycle_refs::Repo) -> Result<Option<String>> {
        match self {
            Self::Remote(Some(named)) => Ok(Some(named.into())),
            Self::Remote(None) => Ok(board_remote(repo)?),
            Self::Bundle(_) | Self::Offline => Ok(None),
        }
    }
}

#[derive(Debug, Default)]
pub struct Shared {
    /// The remote's name or the bundle's path; `None` if there was nobody to exchange with.
    pub peer: Option<String>,
    pub received: usize,
    pub sent: usize,
    /// Events that no remote is known to have.
    pub unshared: usize,
    /// If this clone sends events in its branch: how many are staged.
    pub in_branch: Option<usize>,
    pub block_changed: bool,
    pub views: Projected,
    pub news: Vec<News>,
    /// Why the exchange failed. This clone's files were brought up to date all the same.
    pub failure: Refusal,
}

impl<'a> Session<'a> {
    /// As [`Session::open`], but damage that keeps the store from opening is first repaired from `peer`.
    pub fn open_repairing(dir: &Path, frontend: &'a dyn Frontend, peer: Peer) -> Result<Self> {
        match Self::open(dir, frontend) {
            Err(error) if error.is_damage() => {
                let repo = find_repo(dir)?;
                let source = match peer {
                    Peer::Bundle(file) => dir.join(file).real_path().ok().map(|file| file.display().to_string()),
                    _ => peer.remote(&repo)?,
                };
                repair(&repo, source.as_deref())?.iter().for_each(|step| frontend.warn(step));
                Self::open(dir, frontend)
            }
            opened => opened,
        }
    }

    pub fn sync(&mut self, peer: Peer) -> Result<Shared> {
        let mut shared = self.exchange(peer);
        if let Some(gap) = self.store.gap().filter(|_| shared.failure.failures.is_empty()) {
            self.frontend.warn(&cycle_core::Failure::from(gap).message);
        }
        if let Err(removed) = self.require_unremoved(self.keys.machine_id().ok().flatten()) {
            self.frontend.warn(&format!("{}; `cycle pair --new-keys` asks to be admitted again", removed.message));
        }
        shared.block_changed = self.or_warn(self.refresh_and_stage_block(), "the block in AGENTS.md was not refreshed");
        shared.views = self.or_warn(self.project(Projection::Sync), "the records were not written");
        shared.in_branch = self.tend_event_files()?;
        shared.news = self.or_warn(self.news(), "requests and answers were not read");
        shared.unshared = self.store.unshared()?;
        Ok(shared)
    }

    /// The part of a sync that touches no file of the user's, which is all that happens during their `git push`.
    pub fn exchange(&mut self, peer: Peer) -> Shared {
        let reported = self.report_observations();
        self.or_warn(reported, "what the hook saw was not recorded");
        let taken = self.take_in();
        let mut shared = match (peer, peer.remote(self.repo())) {
            (Peer::Bundle(file), _) => {
                let report = self.store.sync_bundle(&self.dir.join(file));
                self.after_exchange(Some(file.display().to_string()), report)
            }
            (_, Ok(Some(remote))) => {
                let report = self.exchange_with(&remote, matches!(peer, Peer::Remote(Some(_))));
                self.after_exchange(Some(self.shown(remote)), report)
            }
            (_, Err(error)) => self.after_exchange(None, Err(error)),
            (_, Ok(None)) => {
                let report =
                    self.store.repair_locally().map(|warnings| SyncReport { warnings, ..SyncReport::default() });
                self.after_exchange(None, report)
            }
        };
        shared.received += taken;
        if shared.failure.failures.is_empty() && matches!(peer, Peer::Remote(_)) && !in_branch::is_on(self.repo()) {
            self.or_warn(self.notify_owners(), "the owners were not notified");
        }
        shared
    }

    /// A remote that the user named gets the events at each of its push URLs.
    fn exchange_with(&mut self, remote: &str, is_named: bool) -> Result<SyncReport> {
        if in_branch::is_on(self.repo()) {
            return self.store.pull(remote);
        }
        match if is_named { Ok(remote.into()) } else { push_address(self.repo(), remote) } {
            Ok(address) => self.store.sync_through(remote, &address),
            Err(error) => {
                let report = self.store.pull(remote);
                if self.store.unshared()? == 0 { report } else { Err(error) }
            }
        }
    }

    /// Exchanges events with the board's remote if either side has any for the other. `None` if neither has.
    pub(crate) fn poll(&mut self, patience: Duration) -> Result<Option<Shared>> {
        self.store.set_patience(patience);
        self.take_in();
        let Some(remote) = board_remote(self.repo())? else { return Ok(None) };
        if self.store.is_in_step(&remote)? {
            return Ok(None);
        }
        let shared = self.exchange(Peer::Remote(None));
        shared.failure.clone().into_result()?;
        Ok(Some(shared))
    }

    /// Brings the branches too, for a command that reads a teammate's work.
    pub fn fetch_branches(&self) -> Result<()> {
        let fetch =
            |remote: String| self.repo().git(["fetch", "--quiet", "--no-recurse-submodules", "--", &remote]).run();
        default_remote(self.repo()).map(fetch).transpose().map(drop)
    }

    /// Fetches, pushes nothing, and catches the views up.
    pub fn pull(&mut self, peer: Peer, write_missing: bool) -> Result<Shared> {
        let remote = peer.remote(self.repo())?;
        let report = remote.as_ref().map(|remote| self.store.pull(remote)).transpose();
        let taken = self.take_in();
        let mut shared =
            self.after_exchange(remote.map(|remote| self.shown(remote)), report.map(Option::unwrap_or_default));
        shared.received += taken;
        if let Some(gap) = self.store.missing_history() {
            let is_remote_behind = shared.peer.is_some() && shared.failure.failures.is_empty();
            let failure = cycle_core::Failure::from(gap);
            let advice = "the remote lacks them too: run `cycle sync` in a clone that has them";
            shared.failure.push(if is_remote_behind { failure.fix(advice) } else { failure });
        }
        shared.block_changed = self.or_warn(self.refresh_and_stage_block(), "the block in AGENTS.md was not refreshed");
        shared.views = self.project(Projection::Pull { write_missing })?;
        shared.in_branch = self.tend_event_files()?;
        shared.news = self.or_warn(self.news(), "requests and answers were not read");
        shared.unshared = self.store.unshared()?;
        Ok(shared)
    }

    fn take_in(&mut self) -> usize {
        let taken = self.take_in_events();
        self.or_warn(taken, "the events in branches were not read")
    }

    /// Stages this clone's events if it sends them in its branch. Otherwise only the trunk has files to clear away.
    fn tend_event_files(&self) -> Result<Option<usize>> {
        if in_branch::is_on(self.repo()) {
            return self.update_event_files().and_then(|()| self.staged_events()).map(Some);
        }
        let has_files = self.repo().work_tree().is_some_and(|root| root.join(cycle_core::paths::EVENTS).exists());
        if has_files && crate::git::Trunk::find(self.repo())?.map(|trunk| trunk.name) == self.repo().branch()? {
            self.or_warn(self.update_event_files(), "the files of events were not cleared away");
        }
        Ok(None)
    }

    /// A push that failed may follow a fetch that brought a withdrawal, so the hook's files are refreshed either way.
    fn after_exchange(&self, peer: Option<String>, report: Result<SyncReport>) -> Shared {
        self.frontend.hide(self.hidden_names());
        self.refresh_hook_state();
        match report {
            Ok(SyncReport { received, sent, warnings }) => {
                warnings.iter().for_each(|warning| self.frontend.warn(warning));
                Shared { peer, received, sent, ..Shared::default() }
            }
            Err(error) => Shared { peer, failure: error.refusal(), ..Shared::default() },
        }
    }

    /// A URL may hold a password.
    fn shown(&self, remote: String) -> String {
        if self.repo().remotes().contains(&remote) { remote } else { "the remote".into() }
    }

    /// Puts on the record what the hook has seen of this machine's running grants since the last report.
    fn report_observations(&mut self) -> Result<()> {
        let Some(key) = self.keys.machine_id()? else { return Ok(()) };
        for task in &self.store.held_by(key)? {
            let seen = cycle_hook::observed(self.repo(), task)?.into_iter().map(Observation::bounded);
            let observed: Vec<_> = seen.filter(|seen| task.observed.get(&(key, seen.stream)) != Some(seen)).collect();
            if !observed.is_empty() {
                self.append(&self.machine()?, Some(task.subject), Body::Observed(Observations { observed }))?;
            }
        }
        Ok(())
    }
}
