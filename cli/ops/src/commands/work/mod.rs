//! The life of a task, from intake to its audit record.

mod close;
mod departure;
mod destination;
mod discard;
mod intake;
mod scope;
mod start;
mod start_options;
mod status;
mod transitions;
mod why;

pub(crate) use close::close_task;
pub use close::{Completion, Verified, close, submit, verify};
pub use discard::{Discarded, discard};
pub use intake::{intake, intake_lines};
pub use scope::{Edit, loop_of, note, scope};
pub use start::{Started, start};
pub use start_options::{StartOptions, Where};
pub(crate) use status::WAITING;
pub use status::{list, status};
pub use transitions::{cancel, pause, renew};
pub use why::why;
