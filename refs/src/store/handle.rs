//! The handle that may change the board.

use std::ops::{Deref, DerefMut};

use cycle_core::Anchor;

use super::state::{Progress, Reader};
use crate::{Repo, Result};

/// The whole board, for reading and writing. Only this appends events and pushes them.
pub struct Store {
    pub(super) reader: Reader,
    pub(super) allows_secrets: bool,
}

impl Deref for Store {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl DerefMut for Store {
    fn deref_mut(&mut self) -> &mut Reader {
        &mut self.reader
    }
}

impl Store {
    /// Opens the board, joining and indexing whatever has arrived since the last command.
    pub fn open(repo: Repo, anchor: Anchor) -> Result<Self> {
        Self::open_with(repo, anchor, |_| {})
    }

    /// As [`Store::open`]. `progress` is called during any job that is long enough to show, now or later.
    pub fn open_with(repo: Repo, anchor: Anchor, progress: impl Fn(Progress) + Send + 'static) -> Result<Self> {
        let reader = Reader::opened(repo, anchor, Box::new(progress), Reader::lock_and_catch_up)?;
        Ok(Self { reader, allows_secrets: false })
    }

    /// Stores the anchor's founding event, and opens its board.
    pub fn found(repo: Repo, anchor: Anchor) -> Result<Self> {
        let founding = anchor.founding.clone();
        let mut store = Self::open(repo, anchor)?;
        if let Some((source, board)) = store.stamp.foreign.first_key_value() {
            return Err(crate::error::two_boards(source, *board).into());
        }
        if !store.stamp.founded {
            store.ingest([founding])?;
        }
        Ok(store)
    }

    /// Switches to another version of the anchor, such as one with a new floor or `upheld`.
    pub fn set_anchor(&mut self, anchor: Anchor) -> Result<()> {
        (self.reader.anchor, self.reader.authority_version) = (anchor, None);
        self.lock_and_catch_up()?;
        self.repo.remember_anchor(&self.anchor)
    }

    /// Gives up the right to write.
    pub fn into_reader(self) -> Reader {
        self.reader
    }
}
