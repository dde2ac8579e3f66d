//! The index: a disposable SQLite file that says where each subject's events are, and what they folded to.

mod db;
mod entry;
mod events;
mod list;
mod lookup;
mod names;
mod search;
mod stamp;
mod tags;
mod words;

pub(crate) use db::Index;
pub(crate) use entry::Entry;
pub use list::{Matches, Order, Position, Query};
pub(crate) use lookup::LAST;
pub(crate) use search::UncheckedHit;
pub use search::{Hit, HitKind};
pub(crate) use stamp::Stamp;
pub(crate) use tags::Tag;
