//! The gates: what a start, a close and a change in CI must pass.

pub mod ask;
pub mod check;
pub mod close;
pub mod discard;
mod policy;
pub mod start;

pub use crate::cover::diff;
