//! What an open store holds, and loading a subject's events from it.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
};

use cycle_core::{
    Anchor, EventId, EventRef, Failure,
    ahead::Ahead,
    authority::{Authority, Gap},
    event::{Event, RawEvent},
};

use crate::{
    Error, Repo, Result,
    index::{Index, Stamp},
    log::{Commit, Objects, Oid, Refs, Staged},
};

/// How far a long job has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// What is being done, for people: `verifying events`.
    pub stage: &'static str,
    pub done: usize,
    pub total: Option<usize>,
}

/// The board, for reading. It cannot append an event: [`Store`](crate::Store) can.
pub struct Reader {
    pub(crate) repo: Repo,
    pub(crate) anchor: Anchor,
    pub(crate) index: Index,
    pub(crate) stamp: Stamp,
    pub(super) objects: Objects,
    /// The events of the subject that was loaded last, by commit. A write loads its subject three times.
    pub(super) recent: RefCell<HashMap<Oid, (RawEvent, Event)>>,
    /// Commits of the write in progress.
    pub(super) staged: Staged,
    /// The events of the authority's history, accepted or not. A list of tasks never needs them folded.
    pub(super) authority_events: Vec<RawEvent>,
    /// The version at which `authority_events` was read from the index.
    pub(super) authority_version: Option<u64>,
    pub(super) authority: OnceCell<Authority>,
    pub(super) progress: Box<dyn Fn(Progress) + Send>,
}

/// Folds events that were verified when they were indexed.
pub(super) fn fold_authority(anchor: &Anchor, events: &[RawEvent]) -> Authority {
    let events: Vec<_> = events.iter().filter_map(|raw| raw.verified_before().ok()).collect();
    Authority::fold(anchor, &events)
}

/// Reads an event again from a commit that was verified when it was indexed.
pub(super) fn reread(commit: &Commit, id: EventId) -> Result<(RawEvent, Event)> {
    let read = commit.raw().and_then(|raw| raw.verified_before().map(|event| (raw, event)));
    let broken = || Error::BrokenObject { id: commit.id.to_string(), why: "it no longer holds its event".into() };
    read.ok().filter(|(_, event)| event.id == id).ok_or_else(broken)
}

impl Reader {
    pub(super) fn is_current(&self, refs: &Refs) -> Result<bool> {
        let Self { stamp, anchor, .. } = self;
        let is_built = stamp.revocations.is_some() && stamp.board == anchor.board && stamp.upheld == anchor.upheld;
        Ok(is_built && stamp.refs == *refs && !self.was_deepened()?)
    }

    pub(super) fn was_deepened(&self) -> Result<bool> {
        self.stamp.cut.iter().try_fold(false, |found, id| Ok(found || self.objects.has(*id)?))
    }

    pub(super) fn load_authority(&mut self) -> Result<()> {
        (self.authority_events, self.authority) = (self.index.authority()?, OnceCell::new());
        self.authority_version = Some(self.stamp.version);
        Ok(())
    }

    /// Records damage for the next sync, which may be able to repair it.
    pub(super) fn recording_damage<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| crate::log::record_damage(&self.repo, error))
    }

    pub(crate) fn commit(&self, id: Oid) -> Result<Commit> {
        self.staged.get(id).cloned().map_or_else(|| self.objects.commit(id), Ok)
    }

    /// Every verified event of a subject, accepted or not.
    pub(super) fn load(&self, subject: EventId) -> Result<(Vec<RawEvent>, Vec<Event>)> {
        let (mut earlier, mut recent) = (self.recent.take(), self.recent.borrow_mut());
        let events = self.index.events(subject)?.into_iter().map(|(id, commit)| {
            let event = earlier.remove(&commit).map_or_else(|| reread(&self.commit(commit)?, id), Ok)?;
            recent.insert(commit, event.clone());
            Ok(event)
        });
        self.recording_damage(events.collect())
    }

    pub(crate) fn head(&self, event_ref: EventRef) -> Option<Oid> {
        self.stamp.heads.get(&event_ref)?.first().copied()
    }

    pub fn repo(&self) -> &Repo {
        &self.repo
    }

    pub fn anchor(&self) -> &Anchor {
        &self.anchor
    }

    pub fn authority(&self) -> &Authority {
        self.authority.get_or_init(|| fold_authority(&self.anchor, &self.authority_events))
    }

    /// Why this clone's copy of the board may be incomplete, if it may.
    pub fn gap(&self) -> Option<Gap> {
        self.missing_history().or_else(|| self.authority().gap(&self.anchor))
    }

    /// The part of [`Reader::gap`] that is about fetching. It needs no fold.
    pub fn missing_history(&self) -> Option<Gap> {
        match (self.stamp.cut.is_empty(), self.stamp.founded) {
            (false, _) => Some(Gap::Shallow),
            (true, false) => Some(Gap::NotFetched),
            (true, true) => None,
        }
    }

    /// A failure for each remote that holds another board than this one.
    pub fn foreign_boards(&self) -> Vec<Failure> {
        self.stamp.foreign.iter().map(|(source, board)| crate::error::two_boards(source, *board)).collect()
    }

    /// For each author who has any, the event that is dated furthest ahead of the clock.
    pub fn ahead(&self) -> impl Iterator<Item = &Ahead> {
        self.stamp.ahead.iter().filter(|it| it.time.is_ahead_of(crate::now()))
    }

    /// How many events no remote is known to have.
    pub fn unshared(&self) -> Result<usize> {
        Ok(self.stamp.unshared)
    }

    /// A number that grows with every change to the board. It means nothing in another clone.
    pub fn version(&self) -> u64 {
        self.stamp.version
    }

    /// The subjects that were folded again after `version`. A rebuild of the index folds them all.
    pub fn changed_since(&self, version: u64) -> Result<Vec<EventId>> {
        self.index.changed_since(version)
    }
}
