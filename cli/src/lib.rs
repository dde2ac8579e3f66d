//! The `cycle` program: one layer of operations, and thin doors onto it.
//!
//! `ops` gathers what a rule needs from git and the disk, asks `cycle_core`, and writes the result. A door only
//! translates: it holds no rule, and `ops` never prints.

mod mcp;
mod ops;
mod terminal;
mod web;

pub use terminal::main;
