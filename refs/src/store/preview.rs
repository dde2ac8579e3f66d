//! The board as `check` reads it: perhaps only some subjects, and with the events that a change would bring.

use std::{collections::HashSet, ops::Deref};

use cycle_core::{
    Anchor, EventId, SHORT, TASK_PREFIX,
    event::{Event, RawEvent},
    typed_code,
};

use super::{
    handle::Store,
    refold::Dirty,
    skim::Partial,
    state::{Progress, Reader},
};
use crate::{Repo, Result};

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
    /// Opens the authority and the tasks of `branch`, in a private index. Any other task is unknown to it until
    /// [`Preview::include`]. It moves no ref of the board.
    pub fn open_partial(
        repo: Repo,
        anchor: Anchor,
        branch: Option<&str>,
        progress: impl Fn(Progress) + Send + 'static,
    ) -> Result<Self> {
        let partial = Partial { branch: branch.map(str::to_owned), ..Partial::default() };
        Reader::opened(repo, anchor, Box::new(progress), Some(partial), |store| store.catch_up(None)).map(Self)
    }

    /// Has a partial store take every task that one of `names` could mean. A whole store has them already.
    pub fn include<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let Some(partial) = &self.partial else { return Ok(()) };
        let (mut subjects, mut starts) = (Vec::new(), HashSet::new());
        for name in names {
            subjects.extend(name.parse::<EventId>());
            starts.insert(typed_code(TASK_PREFIX, name).chars().take(SHORT).collect::<String>());
        }
        let is_named = |code: String| (1..=SHORT).any(|length| starts.contains(&code[..length]));
        subjects.extend(partial.unread.keys().filter(|subject| !starts.is_empty() && is_named(subject.code())));
        self.0.include_subjects(subjects)
    }

    /// Reads the board as it would be with these verified events too. The repository is not changed.
    pub fn add_events(&mut self, events: &[(RawEvent, Event)]) -> Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        self.0.include_subjects(events.iter().map(|(_, event)| event.subject()))?;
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
