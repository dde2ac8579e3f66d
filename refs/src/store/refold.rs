//! Folds again only the subjects that new events can have changed.

use std::{
    cell::OnceCell,
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use cycle_core::{
    EventId, Time,
    event::Event,
    fold::{self, Folded},
};

use super::{
    pipeline,
    state::{Progress, Reader, fold_authority, reread},
};
use crate::{
    Result,
    index::Entry,
    log::{Oid, Readers},
};

/// How many subjects are read before the packs are unmapped, which bounds the memory of a long job.
const REMAP_EVERY: usize = 2048;
/// While results that were made from more bytes of commits than this wait to be taken, subjects are folded one by one.
const WAITING_BYTES: usize = 64 << 20;

/// New events are kept for the fold until their commits add up to this. The rest are read a second time.
const KEPT_BYTES: usize = 64 << 20;

/// Subjects with new events.
#[derive(Default)]
pub(super) struct Dirty {
    /// The time of each one's earliest.
    subjects: HashMap<EventId, Time>,
    kept: HashMap<EventId, Box<Event>>,
    bytes: usize,
}

impl Dirty {
    pub(crate) fn of(event: &Event) -> Self {
        let mut dirty = Self::default();
        dirty.add(event);
        dirty
    }

    pub(crate) fn add(&mut self, event: &Event) {
        let earliest = self.subjects.entry(event.subject()).or_insert(event.envelope.time);
        *earliest = event.envelope.time.min(*earliest);
    }

    /// As [`Dirty::add`], for an event that was just verified, from a commit of this size.
    pub(crate) fn keep(&mut self, event: Box<Event>, bytes: usize) {
        self.add(&event);
        self.bytes += bytes;
        if self.bytes <= KEPT_BYTES {
            self.kept.insert(event.id, event);
        }
    }

    /// Oldest first. That is close to the order of the packs, and search assumes that later rows are newer.
    pub(crate) fn in_order(self) -> Vec<EventId> {
        let mut subjects: Vec<_> = self.subjects.into_iter().map(|(subject, time)| (time, subject)).collect();
        subjects.sort_unstable();
        subjects.into_iter().map(|(_, subject)| subject).collect()
    }
}

/// Where the fold gets an event from.
pub(super) enum Source {
    Commit(EventId, Oid),
    Kept(Box<Event>),
}

impl From<(EventId, Oid)> for Source {
    fn from((id, commit): (EventId, Oid)) -> Self {
        Self::Commit(id, commit)
    }
}

struct History {
    subject: EventId,
    events: Vec<Source>,
    readers: Arc<Readers>,
}

impl pipeline::Item for History {
    fn bytes(&self) -> usize {
        size_of_val(self.events.as_slice())
    }
}

impl Reader {
    pub(super) fn refold(&mut self, mut dirty: Dirty) -> Result<()> {
        let board = self.anchor.board;
        if dirty.subjects.contains_key(&board)
            || self.stamp.revocations.is_none()
            || self.stamp.upheld != self.anchor.upheld
        {
            self.refold_authority()?;
            let revocations = Some(self.authority().revocations(&self.anchor));
            let stale =
                if revocations == self.stamp.revocations { self.index.waiting()? } else { self.index.subjects()? };
            for subject in stale {
                dirty.subjects.entry(subject).or_default();
            }
            (self.stamp.revocations, self.stamp.upheld) = (revocations, self.anchor.upheld.clone());
        }
        dirty.subjects.remove(&board);
        let mut kept = std::mem::take(&mut dirty.kept);
        let mut source = |(id, commit)| kept.remove(&id).map_or(Source::Commit(id, commit), Source::Kept);
        let mut stamp = self.stamp.clone();
        let put = |entry| self.index.put(&mut stamp, &entry);
        self.fold_each(
            "indexing",
            &dirty.in_order(),
            |id| Ok(self.index.events(id)?.into_iter().map(&mut source).collect()),
            |id, folded| Entry::new(id, &folded),
            put,
        )?;
        self.stamp = stamp;
        Ok(())
    }

    fn refold_authority(&mut self) -> Result<()> {
        self.anchor.founding_event()?;
        let (mut events, _) = self.load(self.anchor.board)?;
        events.retain(|raw| raw.id() != self.anchor.board);
        events.push(self.anchor.founding.clone());
        let authority = fold_authority(&self.anchor, &events);
        // Every command reads this list, so events from non-members are left out of it.
        events.retain(|raw| authority.knows(raw.id()));
        self.index.set_authority(&events)?;
        (self.authority_events, self.authority) = (events, OnceCell::from(authority));
        Ok(())
    }

    /// Folds many subjects on all cores, and hands each result over in order.
    pub(super) fn fold_each<S: Into<Source>, T: Send>(
        &self,
        stage: &'static str,
        subjects: &[EventId],
        mut events_of: impl FnMut(EventId) -> Result<Vec<S>>,
        digest: impl Fn(EventId, Folded) -> T + Send + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        if subjects.is_empty() {
            return Ok(());
        }
        let (authority, staged, waiting) = (self.authority(), &self.staged, AtomicUsize::new(0));
        let (mut readers, mut queue) = (Arc::new(Readers::of(&self.repo)), subjects.iter().zip(1_usize..));
        let read = || {
            let Some((&subject, done)) = queue.next() else { return Ok(None) };
            if done.is_multiple_of(REMAP_EVERY) {
                readers = Arc::new(Readers::of(&self.repo));
            }
            if done.is_multiple_of(256) || (done > 256 && done == subjects.len()) {
                (self.progress)(Progress { stage, done, total: Some(subjects.len()) });
            }
            let events = events_of(subject)?.into_iter().map(S::into).collect();
            Ok(Some(History { subject, events, readers: readers.clone() }))
        };
        let fold = |History { subject, events, readers }| {
            let mut bytes = 0;
            let events = readers.with(|objects| {
                let event = |source| match source {
                    Source::Kept(event) => Ok(*event),
                    Source::Commit(id, oid) => {
                        let commit = staged.get(oid).cloned().map_or_else(|| objects.commit(oid), Ok)?;
                        bytes += commit.data.len();
                        Ok(reread(&commit, id)?.1)
                    }
                };
                events.into_iter().map(event).collect::<Result<Vec<_>>>()
            })?;
            waiting.fetch_add(bytes, Relaxed);
            Result::<_>::Ok((bytes, digest(subject, fold::subject(authority, subject, &events))))
        };
        let work = |history| if waiting.load(Relaxed) < WAITING_BYTES { Ok(fold(history)) } else { Err(history) };
        self.recording_damage(pipeline::run(read, work, |outcome| {
            let (bytes, result) = outcome.unwrap_or_else(fold)?;
            waiting.fetch_sub(bytes, Relaxed);
            take(result)
        }))
    }
}
