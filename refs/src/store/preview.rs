//! The board as `check` and `audit` read it: with the events that a branch brings.

use std::ops::Deref;

use cycle_core::event::{Event, RawEvent};

use super::{handle::Store, refold::Dirty, state::Reader};
use crate::Result;

/// A board that may differ from the one on the refs, so nothing can be appended to it.
pub struct Preview(pub(crate) Reader);

impl Deref for Preview {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.0
    }
}

impl From<Store> for Preview {
    fn from(store: Store) -> Self {
        Self(store.reader)
    }
}

impl Preview {
    /// Reads the board as it would be with these verified events too. The repository is not changed.
    pub fn add_events(&mut self, events: &[(RawEvent, Event)]) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        if !self.0.index.is_private() {
            self.0.index = self.0.index.private_copy()?;
        }
        self.0.transaction(|store| {
            let mut dirty = Dirty::default();
            for (raw, event) in events.iter().filter(|(_, event)| event.board() == store.anchor.board) {
                let commit = store.staged.add(&store.repo, &[], event.envelope.time, &raw.to_message("event"))?;
                store.index.add_event(event, commit)?;
                dirty.add(event);
            }
            store.refold(dirty).map(Some)
        })?;
        Ok(())
    }
}
