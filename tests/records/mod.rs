//! The files that are rendered from events.

mod export;
mod merge;
mod views;
