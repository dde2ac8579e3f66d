//! The two promises to users of the release. A program written against it keeps working. What they stored with it
//! opens whole, and a board that was not upgraded works with both versions.

mod board;
mod commands;
mod compare;
mod format;
mod help;
mod hooks;
mod mcp;
mod team;
mod web;
