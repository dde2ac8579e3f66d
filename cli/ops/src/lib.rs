//! The operations that every frontend calls: methods of [`Session`], in a file for each job.
//!
//! An operation gathers what a rule needs from git and the disk, asks `cycle_core`, and writes the result. Nothing here
//! prints, and no frontend reaches the store except through here.

pub mod access;
pub mod audit;
pub mod check;
pub mod context;
pub mod decisions;
pub mod doctor;
pub mod export;
pub mod format;
mod frontend;
mod git;
pub mod import;
mod in_branch;
pub mod ledger;
pub mod members;
pub mod news;
pub mod playbooks;
pub mod policy;
mod progress;
pub mod push;
mod queries;
mod recorded;
pub mod records;
pub mod redact;
mod reverted;
pub mod review;
mod session;
pub mod setup;
pub mod share;
mod shell;
pub mod sign_off;
mod signer;
pub mod wait;
pub mod watch;
pub mod work;

pub use cycle_hook::Revert;
pub use cycle_refs::{
    Error, Hit, Order, Position, Query, RealPath, Repo, Result, now, read_at_most, read_text, salt, write_atomic,
};
pub use frontend::{Frontend, in_agent_shell};
pub use progress::{Meter, Progress};
pub use session::{Session, find_repo};
pub use signer::Signer;
