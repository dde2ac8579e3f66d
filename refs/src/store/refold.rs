//! Folds again only the subjects that new events can have changed.

use std::{cell::OnceCell, collections::HashMap};

use cycle_core::{
    EventId, Time,
    event::Event,
    fold::{self, Folded},
};

use super::{Progress, Store, fold_authority, pipeline, reread};
use crate::{
    Result,
    index::Entry,
    log::{Commit, Objects},
};

/// How many subjects are read before the packs are unmapped, which bounds the memory of a long job.
const REMAP: usize = 4096;

/// Subjects with new events, and the time of the earliest.
#[derive(Default)]
pub(super) struct Dirty(HashMap<EventId, Time>);

impl Dirty {
    pub fn of(event: &Event) -> Self {
        Self(HashMap::from([(event.subject(), event.envelope.time)]))
    }

    pub fn add(&mut self, event: &Event) {
        let earliest = self.0.entry(event.subject()).or_insert(event.envelope.time);
        *earliest = event.envelope.time.min(*earliest);
    }

    /// Oldest first: near the order of the packs, and search takes the last rows for the newest.
    pub fn in_order(self) -> Vec<EventId> {
        let mut subjects: Vec<_> = self.0.into_iter().map(|(subject, time)| (time, subject)).collect();
        subjects.sort_unstable();
        subjects.into_iter().map(|(_, subject)| subject).collect()
    }
}

/// A subject, and each of its events with a commit that holds it.
struct History(EventId, Vec<(EventId, Commit)>);

impl pipeline::Item for History {
    fn bytes(&self) -> usize {
        self.1.iter().map(|(_, commit)| commit.bytes()).sum()
    }
}

impl Store {
    pub(super) fn refold(&mut self, mut dirty: Dirty) -> Result<()> {
        let board = self.anchor.board;
        if dirty.0.contains_key(&board) || self.stamp.revocations.is_none() || self.stamp.upheld != self.anchor.upheld {
            self.refold_authority()?;
            let revocations = Some(self.authority().revocations(&self.anchor));
            let stale =
                if revocations == self.stamp.revocations { self.index.waiting()? } else { self.index.subjects()? };
            for subject in stale {
                dirty.0.entry(subject).or_default();
            }
            (self.stamp.revocations, self.stamp.upheld) = (revocations, self.anchor.upheld.clone());
        }
        dirty.0.remove(&board);
        let mut stamp = self.stamp.clone();
        let put = |entry| self.index.put(&mut stamp, &entry);
        self.fold_each(
            "indexing",
            &dirty.in_order(),
            |id| self.index.events(id),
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
        // What strangers push, however much, is left out of what every command reads.
        events.retain(|raw| authority.knows(raw.id()));
        self.index.set_authority(&events)?;
        (self.placed, self.authority) = (events, OnceCell::from(authority));
        Ok(())
    }

    /// Folds many subjects on all cores, and hands each result over in order.
    pub(super) fn fold_each<T: Send>(
        &self,
        stage: &'static str,
        subjects: &[EventId],
        events_of: impl Fn(EventId) -> Result<Vec<(EventId, crate::log::Oid)>>,
        digest: impl Fn(EventId, Folded) -> T + Send + Sync,
        mut take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        if subjects.is_empty() {
            return Ok(());
        }
        let (authority, mut objects, mut queue) =
            (self.authority(), Objects::of(&self.repo), subjects.iter().zip(1_usize..));
        let read = || {
            let Some((subject, done)) = queue.next() else { return Ok(None) };
            if done.is_multiple_of(REMAP) {
                objects = Objects::of(&self.repo);
            }
            if done.is_multiple_of(256) || (done > 256 && done == subjects.len()) {
                (self.progress)(Progress { stage, done, total: Some(subjects.len()) });
            }
            let commit = |(id, oid)| Ok((id, self.staged.get(oid).cloned().map_or_else(|| objects.commit(oid), Ok)?));
            Ok(Some(History(*subject, events_of(*subject)?.into_iter().map(commit).collect::<Result<_>>()?)))
        };
        let work = |History(subject, commits)| {
            let events = commits.iter().map(|(id, commit)| reread(commit, *id).map(|(_, event)| event));
            Ok(digest(subject, fold::subject(authority, subject, &events.collect::<Result<Vec<_>>>()?)))
        };
        self.noting_damage(pipeline::run(read, work, |result: Result<T>| take(result?)))
    }
}
