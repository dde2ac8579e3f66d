//! The operations that every door calls: methods of [`Session`], in a file for each job.

mod door;
pub mod members;
pub mod policy;
pub mod setup;
mod git;
pub mod export;
pub mod news;
pub mod records;
pub mod share;
mod session;
mod signer;
pub mod work;

pub use cycle_refs::{Error, Result};
pub use door::{Door, Progress, in_agent_shell};
pub use session::{Session, find_repo, now};
pub use signer::Signer;
