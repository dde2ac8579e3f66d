//! One adapter for each harness. An adapter translates, and decides nothing.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod fields;
mod gemini;
mod patch;
mod speak;
mod tools;
mod windsurf;

use std::{io::Read, path::PathBuf};

use cycle_core::{Digest, Span, guard::contain::Turn, limits, setup::Harness};
use fields::Fields;
pub(crate) use speak::speak;

use crate::call::{Action, Call, Phase};

/// What the form of the answer depends on.
#[derive(Clone, Debug)]
pub(crate) struct Event {
    /// The sender. Cursor and Copilot run Claude Code's entries too.
    pub harness: Harness,
    pub phase: Phase,
    name: Option<String>,
    tool_failed: bool,
}

/// The part of a payload that is about the tool.
struct Tool {
    action: Result<Action, String>,
    cwd: PathBuf,
    input: Fields,
}

impl Event {
    /// What to assume of a payload that does not say: that a tool is about to run.
    pub(crate) fn unknown(harness: Harness) -> Self {
        Self { harness, phase: Phase::Before, name: None, tool_failed: false }
    }
}

/// The event of a payload, as far as it can be told, and its call or why there is none.
pub(crate) fn read(entry: Harness, input: impl Read) -> (Event, Result<Call, String>) {
    let mut payload = Fields::default();
    let read = payload.read(input, limits::PAYLOAD_BYTES);
    let harness = match entry {
        Harness::ClaudeCode if cursor::sent(&payload) => Harness::Cursor,
        Harness::ClaudeCode if copilot::sent(&payload) => Harness::Copilot,
        entry => entry,
    };
    let phase = match harness {
        Harness::ClaudeCode | Harness::Codex | Harness::Cursor => claude::phase(&payload),
        Harness::Gemini => gemini::phase(&payload),
        Harness::Windsurf => windsurf::phase(&payload),
        // Cut off before its tool's name, a call would look like an event of the session.
        Harness::Copilot => copilot::phase(&payload).filter(|phase| read.is_ok() || *phase != Phase::Other),
    };
    let Some(phase) = phase else {
        return (Event::unknown(harness), read.and(Err(format!("the payload names no event of {harness}"))));
    };
    let event = Event { harness, phase, name: payload.text(&["hook_event_name"]), tool_failed: payload.has("error") };
    (event, read.and_then(|()| call(harness, phase, &payload)))
}

fn bounded(action: Action) -> Result<Action, String> {
    if action.touches().iter().any(|touch| touch.path.as_os_str().len() > limits::HOOK_PATH_BYTES) {
        return Err(format!("a path is over the limit of {} KiB", limits::HOOK_PATH_BYTES >> 10));
    }
    Ok(action)
}

fn call(harness: Harness, phase: Phase, payload: &Fields) -> Result<Call, String> {
    let Tool { action, cwd, input } = match harness {
        Harness::ClaudeCode => claude::tool(payload),
        Harness::Codex => codex::tool(payload),
        Harness::Gemini => gemini::tool(payload),
        Harness::Cursor => cursor::tool(payload),
        Harness::Windsurf => windsurf::tool(payload),
        Harness::Copilot => copilot::tool(payload),
    };
    let session = payload.text(&["session_id", "sessionId", "conversation_id", "trajectory_id"]).unwrap_or_default();
    let prompt = payload.text(&["prompt_id", "turn_id", "generation_id"]).map(|id| Digest::of(id.as_bytes()));
    let turn = Turn { session: Digest::of(session.as_bytes()), prompt };
    let took = payload.get::<u64>("duration_ms").map(|millis| Span(millis.div_ceil(1000)));
    let action = match phase {
        Phase::Before => bounded(action?)?,
        Phase::After => action.unwrap_or(Action::Opaque(Vec::new())),
        _ => return Ok(Call { phase, id: None, cwd, action: Action::Other, turn, took }),
    };
    let given = payload.text(&["tool_use_id"]).map(|call| Digest::of(format!("{session}\n{call}").as_bytes()));
    // The same edit twice is one edit. The same command twice is two, and each needs its own look at the zones.
    let same_edit = || matches!(action, Action::Files(_) | Action::LooseEdit(_)).then(|| input.digest(&session));
    Ok(Call { phase, id: given.or_else(same_edit), cwd, action, turn, took })
}
