//! Codex's payloads. Its events are Claude Code's, and `cwd` is already the folder of this call.

use super::{Fields, Tool, tools};
use crate::call::Action;

pub(super) fn tool(payload: &Fields) -> Tool {
    let input = payload.object("tool_input");
    let action = match payload.text(&["tool_name"]).unwrap_or_default().as_str() {
        "apply_patch" => tools::write(&input),
        "view_image" => Ok(tools::read(&input)),
        "Bash" => tools::shell(&input, "command"),
        "update_plan" | "request_user_input" | "spawn_agent" => Ok(Action::Other),
        name => tools::unlisted(name, "mcp__", "__", &input),
    };
    Tool { action, cwd: payload.folder(&["cwd"]), input }
}
