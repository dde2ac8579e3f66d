//! Finding what the board knows.

use cycle_core::Failure;
use cycle_refs::Hit;

use super::{Result, Session};

impl Session<'_> {
    /// The best `limit` matches of all the words. Where the events are not fetched, a warning says so.
    pub fn search(&self, text: &str, limit: usize) -> Result<Vec<Hit>> {
        if text.trim().is_empty() {
            return Err(Failure::new("query", "there is nothing to search for").fix("cycle search WORDS").into());
        }
        let hits = self.store.search(text, limit)?;
        match self.require_fetched() {
            Err(error) if hits.is_empty() => return Err(error),
            fetched => self.or_warn(fetched, "this search is partial"),
        }
        Ok(hits)
    }
}
