//! The store: the log and its index, kept in step, behind one handle.

mod catch_up;
mod fsck;
mod in_branch;
mod open;
mod partial;
mod peek;
mod pipeline;
mod playbooks;
mod reads;
mod refold;
mod state;
mod writer;

pub use fsck::{BadCommit, CutOut, Report};
pub use peek::{Peek, Peeked, peek};
pub use state::{Progress, Store};
pub use writer::{Author, Writer, salt};
