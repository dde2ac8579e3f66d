//! What `doctor` examines.

use cycle_core::Refusal;
use cycle_refs::Repo;

use crate::{Context, Result};

pub(super) struct Subject<'a> {
    pub repo: Repo,
    /// The board, or why it does not open.
    pub opened: Result<Box<Context<'a>>, Refusal>,
}

impl<'a> Subject<'a> {
    /// The board, if all of it is here: what a part of it says would be a false alarm.
    pub fn board(&self) -> Option<&Context<'a>> {
        self.opened.as_deref().ok().filter(|cx| cx.store.gap().is_none())
    }
}
