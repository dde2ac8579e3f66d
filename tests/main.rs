//! End-to-end tests: the real binary and real git, in scratch repositories with a sealed environment.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod adapters;
mod authority;
mod board;
mod changes;
mod check;
mod closing;
mod containment;
mod context;
mod decisions;
mod doctor;
mod export;
mod faults;
mod fuzz;
mod hook;
mod import;
mod keys;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
mod mcp;
mod members;
mod merge;
mod playbooks;
mod search;
mod setup;
mod shell;
mod spikes;
mod support;
mod sync;
mod uninstall;
mod views;
mod why;
mod work;
mod zones;
