//! Events: an envelope, its signature and a body. `docs/format.md` is the specification.

mod authority;
mod body;
mod diff;
mod envelope;
mod file;
mod memory;
mod proof;
mod raw;
mod signer;
mod strict;
mod task;
mod texts;
mod tips;

pub use authority::*;
pub use body::Body;
pub(crate) use body::kinds_of;
pub use diff::*;
pub use envelope::{Envelope, Event};
pub use memory::*;
pub use proof::{KeyKind, Proof};
pub use raw::{Draft, Invalid, RawEvent, needs_upgrade};
pub use signer::{SecretKey, Sign};
pub use task::*;
pub(crate) use texts::TextKind;
pub use tips::{BranchTips, is_protected};
