//! How events travel between clones: on refs or branches of a remote, in a bundle, or as files in a branch.

mod carried;
mod choice;
mod files;
mod peer;

pub(crate) use carried::{CarriedEvents, read_event, take_in};
pub(crate) use choice::Transport;
pub use peer::Peer;
