//! The rules of cycle: events and their signatures, the fold, the gates, zone matching and rendering.
//!
//! Nothing here reads a file, a clock or a variable. State is a function of the anchor and a set of events, and bad
//! input gives a value with diagnostics, never a panic.
#![warn(unreachable_pub)]

pub mod access;
mod actor;
pub mod agents;
pub mod ahead;
mod anchor;
pub mod authority;
pub mod backlog;
pub mod challenge;
pub mod cover;
pub mod credentials;
pub mod decision;
mod error_codes;
pub mod event;
pub mod fold;
pub mod gate;
mod graph;
pub mod guard;
mod hidden;
mod ids;
pub mod import;
pub mod limits;
pub mod paths;
pub mod playbook;
mod problem;
mod refusal;
mod scope;
pub mod secrets;
pub mod seed;
pub mod setup;
mod signatory;
pub mod staging;
pub mod task;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
pub mod text;
mod time;
pub mod views;
mod words;
pub mod zones;

pub use actor::Actor;
pub use anchor::Anchor;
pub use error_codes::Check;
pub use hidden::HiddenNames;
pub use ids::*;
pub use refusal::{Failure, Refusal};
pub use time::{Span, Time};
pub use words::*;
