//! The hook, given each harness's payloads.

mod adapters;
mod containment;
mod files;
mod shell;
