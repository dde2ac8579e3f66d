//! The board as people and scripts read it: the files under `.zones/`, the AGENTS.md block, JSON and exports.
//!
//! A view is a function of events alone, so it has the same bytes on every clone and in every time zone. The board's
//! state never comes from one. Their files are read to spot a hand edit, to merge them, to check an audit file against
//! its event, and to find which task a commit belongs to.

mod audit;
mod block;
mod budget;
pub mod context;
mod earlier;
pub mod export;
pub mod json;
mod meaning;
mod memory;
mod page;
pub mod review;
mod task;
#[cfg(test)]
mod tests;
pub mod why;

pub use audit::audit;
pub use block::block;
pub use earlier::{is_audit_of, is_decision_of, is_playbook_of, is_rendered, is_task_of};
pub use meaning::say_the_same;
pub use memory::{decision, decision_path, playbook};
pub use page::stamp_of;
pub use task::task;
