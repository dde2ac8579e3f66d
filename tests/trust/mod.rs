//! Keys, members, and whose signature counts.

mod authority;
mod keys;
mod members;
