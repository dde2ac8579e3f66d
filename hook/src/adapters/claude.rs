//! Claude Code's payloads. A subagent's calls look like any other.

use super::{Fields, Tool, tools};
use crate::call::{Action, Phase};

pub(super) fn phase(payload: &Fields) -> Option<Phase> {
    // In any case, because Cursor has the same events with a small first letter.
    Some(match payload.text(&["hook_event_name"])?.to_ascii_lowercase().as_str() {
        "pretooluse" => Phase::Before,
        "posttooluse" | "posttoolusefailure" => Phase::After,
        "sessionstart" => Phase::SessionStart,
        "stop" => Phase::TurnEnd,
        _ => Phase::Other,
    })
}

pub(super) fn tool(payload: &Fields) -> Tool {
    let input = payload.object("tool_input");
    let action = action(&payload.text(&["tool_name"]).unwrap_or_default(), &input);
    Tool { action, cwd: payload.folder(&["cwd"]), input }
}

/// Cursor and Copilot use these names too.
pub(super) fn action(name: &str, input: &Fields) -> Result<Action, String> {
    match name {
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => tools::write(input),
        "Read" | "NotebookRead" => Ok(tools::read(input)),
        "Bash" => tools::shell(input, "command"),
        "Grep" => Ok(tools::grep(input)),
        "Glob" | "LS" | "Agent" | "Task" | "Skill" | "ToolSearch" | "WebFetch" | "WebSearch" | "AskUserQuestion"
        | "TodoWrite" | "TaskCreate" | "TaskUpdate" | "TaskGet" | "TaskList" | "EnterPlanMode" | "ExitPlanMode" => {
            Ok(Action::Other)
        }
        _ => tools::unlisted(name, "mcp__", "__", input),
    }
}
