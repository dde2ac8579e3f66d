//! A store that verifies and folds only some subjects, for one question in a clone that has no index.
//!
//! It reads every commit, but at first only for the subject that its envelope claims. A subject is then taken whole or
//! not at all, so no task is ever seen without one of its denials. The authority is always taken. A false claim gains
//! nothing: an event is signed together with its subject.

use cycle_core::EventId;

use super::{pipeline, refold::Dirty, skim::Partial, state::Reader};
use crate::{Repo, Result, index::Index, log::Objects};

impl Reader {
    /// Whether this clone has an index that [`Store::open`](crate::Store::open) can start from.
    pub fn is_indexed(repo: &Repo) -> bool {
        Index::open(repo).is_some()
    }

    pub(super) fn include_subjects(&mut self, subjects: impl IntoIterator<Item = EventId>) -> Result<()> {
        let Some(partial) = &mut self.partial else { return Ok(()) };
        partial.wanted.extend(subjects);
        self.transaction(|store| store.take_wanted().map(Some)).map(drop)
    }

    /// Verifies and folds what has been skimmed of the wanted subjects.
    pub(super) fn take_wanted(&mut self) -> Result<()> {
        self.take(|_, partial| partial.wanted.iter().copied().collect())?;
        // An event that names an unknown part of the authority shows that a removal may have been withheld.
        self.take(|store, partial| {
            let unknown = partial.citing.iter().filter(|(id, _)| !store.authority().knows(**id));
            unknown.flat_map(|(_, subjects)| subjects).copied().collect()
        })
    }

    fn take(&mut self, chosen: impl Fn(&Self, &Partial) -> Vec<EventId>) -> Result<()> {
        let subjects = self.partial.as_ref().map(|partial| chosen(self, partial)).unwrap_or_default();
        let Self { partial: Some(partial), repo, index, stamp, .. } = self else { return Ok(()) };
        partial.wanted.extend(&subjects);
        let commits = subjects.iter().chain([&stamp.board]).filter_map(|subject| partial.unread.remove(subject));
        let (mut commits, objects) = (commits.flatten().collect::<Vec<_>>().into_iter(), Objects::of(repo));
        let mut dirty = Dirty::default();
        pipeline::run(
            || commits.next().map(|id| objects.commit(id)).transpose(),
            |commit| (commit.id, commit.verify().ok().map(Box::new)),
            |(commit, event)| {
                if let Some(event) = event.filter(|event| event.board() == stamp.board)
                    && index.add_event(&event, commit)?
                {
                    stamp.founded |= event.id == stamp.board;
                    dirty.add(&event);
                }
                Ok(())
            },
        )?;
        self.refold(dirty)
    }
}
