//! Opening a store, and keeping an open one up to date.

use std::cell::{OnceCell, RefCell};

use cycle_core::Anchor;

use super::state::{Progress, Reader};
use crate::{
    Error, Repo, Result,
    index::{Index, Stamp},
    log::{Lock, Objects, Refs, Staged},
};

impl Reader {
    /// Opens the board to read, with no lock and no write: a stale index is caught up in a private copy.
    pub fn open(repo: Repo, anchor: Anchor) -> Result<Self> {
        Self::opened(repo, anchor, Box::new(|_| {}), |store| store.catch_up(None))
    }

    pub(super) fn opened(
        repo: Repo,
        anchor: Anchor,
        progress: Box<dyn Fn(Progress) + Send>,
        catch_up: fn(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let (index, stamp) = match Index::open(&repo) {
            Some(found) => found,
            None => (Index::create(None)?, Stamp::empty(&anchor)),
        };
        let mut store = Self {
            objects: Objects::of(&repo),
            recent: RefCell::default(),
            staged: Staged::default(),
            authority_events: Vec::new(),
            authority_version: None,
            authority: OnceCell::new(),
            progress,
            repo,
            anchor,
            index,
            stamp,
        };
        if store.is_current(&Refs::read(&store.repo)?)? {
            store.load_authority()?;
        } else {
            catch_up(&mut store)?;
        }
        Ok(store)
    }

    /// Catches up with other processes and with `git fetch`. It is cheap when nothing has changed.
    pub(crate) fn refresh(&mut self) -> Result<()> {
        self.objects = Objects::of(&self.repo);
        self.recent.take();
        if self.is_current(&Refs::read(&self.repo)?)? { Ok(()) } else { self.lock_and_catch_up() }
    }

    pub(super) fn lock_and_catch_up(&mut self) -> Result<()> {
        match Lock::take(&self.repo) {
            Ok(lock) => self.catch_up(Some(&lock)),
            Err(Error::ReadOnly(_)) => self.catch_up(None),
            Err(error) => Err(error),
        }
    }

    /// Records something about this clone that no event says.
    pub(crate) fn update_stamp(&mut self, change: impl FnOnce(&mut Stamp)) -> Result<()> {
        let lock = Lock::take(&self.repo)?;
        self.catch_up(Some(&lock))?;
        self.transaction(|store| {
            change(&mut store.stamp);
            Ok(Some(()))
        })
        .map(drop)
    }
}
