//! The operations that every door calls: methods of [`Session`], in a file for each job.

pub mod access;
pub mod check;
pub mod context;
pub mod decisions;
pub mod doctor;
mod door;
pub mod export;
mod git;
pub mod import;
pub mod ledger;
pub mod members;
pub mod news;
pub mod playbooks;
pub mod policy;
pub mod records;
mod reverted;
mod search;
mod session;
pub mod setup;
pub mod share;
mod signer;
pub mod work;

pub use cycle_refs::{Error, Result, now};
pub use door::{Door, Progress, in_agent_shell};
pub use session::{Session, find_repo};
pub use signer::Signer;
