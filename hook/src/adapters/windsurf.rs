//! Windsurf's payloads, where the event names the tool.

use super::{Fields, Tool, tools};
use crate::call::{Action, Phase};

const EVENT: [&str; 1] = ["agent_action_name"];

pub(super) fn phase(payload: &Fields) -> Option<Phase> {
    Some(match payload.text(&EVENT)?.as_str() {
        "pre_read_code" | "pre_write_code" | "pre_run_command" | "pre_mcp_tool_use" => Phase::Before,
        "post_read_code" | "post_write_code" | "post_run_command" | "post_mcp_tool_use" => Phase::After,
        "post_cascade_response" => Phase::TurnEnd,
        _ => Phase::Other,
    })
}

pub(super) fn tool(payload: &Fields) -> Tool {
    let (mut input, event) = (payload.object("tool_info"), payload.text(&EVENT).unwrap_or_default());
    let cwd = input.folder(&["cwd"]);
    let action = match event.split_once('_').unwrap_or_default().1 {
        "read_code" => Ok(tools::read(&input)),
        "write_code" => tools::write(&input),
        "run_command" => tools::shell(&input, "command_line"),
        "mcp_tool_use" => {
            let (server, tool) = (input.text(&["mcp_server_name"]), input.text(&["mcp_tool_name"]));
            input = input.object("mcp_tool_arguments");
            Ok(tools::mcp(server.as_deref(), &tool.unwrap_or_default(), &input))
        }
        _ => Ok(Action::Other),
    };
    Tool { action, cwd, input }
}
