//! Cursor's payloads. Its events, and most of its tools, are named as Claude Code's.

use super::{Fields, Tool, claude, tools};

pub(super) fn sent(payload: &Fields) -> bool {
    payload.has("cursor_version") || payload.has("workspace_roots")
}

pub(super) fn tool(payload: &Fields) -> Tool {
    let (input, mut cwd) = (payload.object("tool_input"), payload.folder(&["cwd", "workspace_roots"]));
    let name = payload.text(&["tool_name"]).unwrap_or_default();
    let action = match (name.as_str(), name.strip_prefix("MCP:")) {
        (_, Some(tool)) => Ok(tools::mcp(None, tool, &input)),
        ("Delete" | "StrReplace" | "ApplyPatch" | "EditNotebook", _) => tools::write(&input),
        ("Shell", _) => {
            cwd.extend(input.text(&["working_directory", "cwd"]));
            tools::shell(&input, "command")
        }
        (name, _) => claude::action(name, &input),
    };
    Tool { action, cwd, input }
}
