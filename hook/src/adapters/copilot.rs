//! Copilot CLI's payloads: camel case for its own entries, and Claude Code's names for Claude Code's entries.

use super::{Fields, Tool, claude, tools};
use crate::call::{Action, Phase};

/// Claude Code sends no time.
pub(super) fn sent(payload: &Fields) -> bool {
    payload.has("timestamp") || payload.has("toolName")
}

/// In camel case a payload does not name its event, so its fields must tell.
pub(super) fn phase(payload: &Fields) -> Option<Phase> {
    let marks = [
        ("toolResult", Phase::After),
        ("error", Phase::After),
        ("toolName", Phase::Before),
        ("stopReason", Phase::TurnEnd),
        ("source", Phase::SessionStart),
        ("sessionId", Phase::Other),
    ];
    claude::phase(payload).or_else(|| marks.into_iter().find(|(key, _)| payload.has(key)).map(|(_, phase)| phase))
}

pub(super) fn tool(payload: &Fields) -> Tool {
    let input = payload.object(if payload.has("toolArgs") { "toolArgs" } else { "tool_input" });
    let action = match payload.text(&["toolName", "tool_name"]).unwrap_or_default().as_str() {
        "str_replace_editor" | "Edit" if input.text(&["command"]).is_some_and(|it| it == "view") => {
            Ok(tools::read(&input))
        }
        "create" | "edit" | "str_replace_editor" | "apply_patch" => tools::write(&input),
        "view" => Ok(tools::read(&input)),
        "bash" => tools::shell(&input, "command"),
        "grep" | "rg" => Ok(tools::grep(&input)),
        "glob" | "task" | "ask_user" | "update_todo" | "web_fetch" | "web_search" => Ok(Action::Other),
        name if name.contains('-') && !name.starts_with("mcp__") => tools::unlisted(name, "", "-", &input),
        name => claude::action(name, &input),
    };
    Tool { action, cwd: payload.folder(&["cwd"]), input }
}
