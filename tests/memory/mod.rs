//! What the board remembers, and how it is asked.

mod context;
mod decisions;
mod playbooks;
mod redaction;
mod search;
mod taking_back;
mod why;
