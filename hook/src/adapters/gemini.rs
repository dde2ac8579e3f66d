//! Gemini CLI's payloads. Paths come as the model wrote them, and `cwd` is where the session began.

use std::path::{Path, PathBuf};

use cycle_core::zones::Access;

use super::{Fields, Tool, tools};
use crate::call::{Action, Phase, Search, Touch};

pub(super) fn phase(payload: &Fields) -> Option<Phase> {
    Some(match payload.text(&["hook_event_name"])?.as_str() {
        "BeforeTool" => Phase::Before,
        "AfterTool" => Phase::After,
        "SessionStart" => Phase::SessionStart,
        "AfterAgent" => Phase::TurnEnd,
        _ => Phase::Other,
    })
}

/// Gemini drops NUL bytes from a path, and a leading `@` unless a folder or file has that name.
fn cleaned(cwd: &Path, path: &str) -> PathBuf {
    let path = path.replace('\0', "");
    let is_named = |first: &str| first != "@" && cwd.join(first).exists();
    let bare = path.strip_prefix('@').filter(|_| !path.split('/').next().is_some_and(is_named));
    bare.map_or(path.as_str(), |bare| bare.trim_start_matches('/')).into()
}

pub(super) fn tool(payload: &Fields) -> Tool {
    let (input, mut cwd) = (payload.object("tool_input"), payload.folder(&["cwd"]));
    let [file, folder] = ["file_path", "dir_path"].map(|key| input.text(&[key]).map(|path| cleaned(&cwd, &path)));
    let named = |access| file.clone().map(|path| Touch { path, access }).ok_or("the payload of an edit names no file");
    let action = match payload.text(&["tool_name"]).unwrap_or_default().as_str() {
        // With no text to replace, it makes the file.
        "replace" if file.as_ref().is_some_and(|path| path.is_relative()) && input.text(&["old_string"]).is_some() => {
            named(Access::Write).map(Action::LooseEdit).map_err(Into::into)
        }
        "write_file" | "replace" => named(Access::Write).map(|touch| Action::Files(vec![touch])).map_err(Into::into),
        "read_file" => Ok(Action::Files(named(Access::Read).into_iter().collect())),
        "run_shell_command" => {
            cwd.extend(folder);
            tools::shell(&input, "command")
        }
        "grep_search" | "search_file_content" => Ok(Action::Search(Search {
            roots: folder.into_iter().collect(),
            globs: input.texts(&["include_pattern", "include"]),
            extensions: None,
            is_ripgrep: false,
            ignore_files: if input.get("no_ignore") == Some(true) { &[] } else { &[".gitignore", ".geminiignore"] },
        })),
        "glob" | "list_directory" | "write_todos" | "ask_user" | "google_web_search" | "web_fetch" | "invoke_agent"
        | "activate_skill" | "enter_plan_mode" | "exit_plan_mode" | "update_topic" | "complete_task" => {
            Ok(Action::Other)
        }
        "" => Err("the payload names no tool".into()),
        _ => {
            let context = payload.object("mcp_context");
            let [server, tool] = ["server_name", "tool_name"].map(|key| context.text(&[key]).unwrap_or_default());
            Ok(tools::mcp(Some(&server), &tool, &input))
        }
    };
    Tool { action, cwd, input }
}
