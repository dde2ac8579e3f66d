//! Claude Code's payloads. Cursor runs the same hook entries, so its spellings are read too.

use std::path::PathBuf;

use cycle_core::{Digest, zones::Access};
use serde::Deserialize;
use serde_json::Value;

use crate::call::{Action, Call, Phase, Touch};

#[derive(Deserialize)]
pub(super) struct Payload {
    hook_event_name: String,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    #[serde(default)]
    workspace_roots: Vec<PathBuf>,
    tool_name: Option<String>,
    tool_input: Option<Input>,
    tool_use_id: Option<String>,
}

/// Untyped, because an MCP tool may use the same names for anything.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    file_path: Value,
    notebook_path: Value,
    path: Value,
    command: Value,
}

impl Payload {
    pub fn into_call(self) -> Result<Call, String> {
        let phase = match self.hook_event_name.to_ascii_lowercase().as_str() {
            "pretooluse" => Phase::Before,
            "posttooluse" | "posttoolusefailure" => Phase::After,
            "sessionstart" => Phase::SessionStart,
            "stop" => Phase::TurnEnd,
            _ => Phase::Other,
        };
        let (tool, input) = (self.tool_name.unwrap_or_default(), self.tool_input.unwrap_or_default());
        let file = |access: Access| {
            let path = [&input.notebook_path, &input.file_path, &input.path].into_iter().filter_map(Value::as_str);
            let touches: Vec<_> =
                path.filter(|path| !path.is_empty()).map(|path| Touch { path: path.into(), access }).collect();
            match touches.is_empty() && (phase, access) == (Phase::Before, Access::Write) {
                true => Err(format!("the payload of {tool} names no file")),
                false => Ok(Action::Files(touches)),
            }
        };
        let action = match tool.as_str() {
            "Write" | "Edit" | "MultiEdit" | "NotebookEdit" | "Delete" => file(Access::Write)?,
            "Bash" => Action::Shell(input.command.as_str().unwrap_or_default().into()),
            "Read" => file(Access::Read)?,
            "" if phase == Phase::Before => return Err("the payload names no tool".into()),
            _ => Action::Other,
        };
        let session = self.session_id.unwrap_or_default();
        let cwd = self.cwd.into_iter().chain(self.workspace_roots).find(|folder| !folder.as_os_str().is_empty());
        Ok(Call {
            phase,
            id: self.tool_use_id.map(|call| Digest::of(format!("{session}\n{call}").as_bytes())),
            cwd: cwd.unwrap_or_else(|| ".".into()),
            action,
        })
    }
}
