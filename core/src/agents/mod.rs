//! The coding agents that cycle supports. Each has one module, which describes its settings files, reads its payloads
//! and words its responses. `registry` lists them, and `docs/agents.md` says how to add one.
//!
//! These modules translate and decide nothing. They ask the caller's [`Host`] about the disk and the environment.

mod agent;
mod arguments;
mod call;
mod fields;
mod payload;
mod powershell;
mod registry;
mod results;
mod tools;
mod unknown;

mod antigravity;
mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;
mod qwen;
mod windsurf;

pub(crate) use agent::{Entries, EntryFormat, FailClosed, Grouping, JsonEntry, Mcp, McpFormat, SHARED_MCP};
pub use agent::{Report, UserSettings};
pub use call::{Action, Event, Host, Phase, Search, Touch, Turn};
pub(crate) use claude::NEWER_EVENTS;
pub use fields::Fields;
pub use payload::ToolCall;
pub use registry::Harness;
pub use tools::ripgrep_extensions;
