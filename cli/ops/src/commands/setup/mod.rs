//! Setting up: founding a board, joining one, and leaving it.

mod adopt;
mod init;
mod pair;
mod uninstall;

pub use init::{InitOptions, Initialised, init};
pub use pair::{Membership, PairOptions, Paired, pair};
pub use uninstall::uninstall;
