//! What a tool that no agent's module lists plainly does, going by its name and arguments. Containment finds the rest.

use std::path::Path;

use super::{arguments, call::Action, fields::Fields};
use crate::zones::Access;

const COMMAND: [&str; 4] = ["command", "cmd", "command_line", "commandLine"];
const CONTENT: [&str; 10] = [
    "content",
    "contents",
    "file_text",
    "new_string",
    "newString",
    "new_str",
    "new_text",
    "new_source",
    "code_edit",
    "edits",
];
const WRITING_VERBS: [&str; 7] = ["write", "edit", "delete", "remove", "append", "replace", "insert"];
/// With one of these arguments, a tool acts on another machine or repository.
const ELSEWHERE: [&str; 9] =
    ["host", "hostname", "container", "container_id", "pod", "url", "repo", "repository", "bucket"];

/// For a tool of the agent's own, whose relative paths start from the call's folder.
pub(super) fn of_tool(name: &str, input: &Fields) -> Action {
    guess(name, input, |_| true)
}

/// A server may take a relative path from anywhere, such as a folder of notes, so only an absolute one counts.
pub(super) fn of_mcp_tool(name: &str, input: &Fields) -> Action {
    guess(name, input, |path| Path::new(path).is_absolute())
}

fn guess(name: &str, input: &Fields, counts: fn(&str) -> bool) -> Action {
    if ELSEWHERE.iter().any(|key| input.has(key)) {
        return Action::Opaque(Vec::new());
    }
    let writes = CONTENT.iter().any(|key| input.has(key)) || has_writing_verb(name);
    let mut paths = if writes { input.texts(&arguments::PATH) } else { Vec::new() };
    paths.extend(input.texts(&arguments::PATCH).iter().flat_map(|text| arguments::patch_paths(text)));
    paths.retain(|path| counts(path));
    match command(input) {
        Some(command) if paths.is_empty() => Action::Shell(command),
        _ => Action::Opaque(arguments::touches(paths, Access::Write)),
    }
}

/// A command line, or a program and its arguments.
fn command(input: &Fields) -> Option<String> {
    let words = [input.texts(&COMMAND), input.texts(&["args", "argv"])].concat();
    match (input.text(&COMMAND), words.len()) {
        (Some(line), 1) => Some(line),
        _ if input.texts(&COMMAND).is_empty() => None,
        _ => shlex::try_join(words.iter().map(String::as_str)).ok(),
    }
}

/// Whether the first word of `name` is one, as in `delete_file` and `WriteFile` but not in `editor_open`.
fn has_writing_verb(name: &str) -> bool {
    let rest = name.char_indices().skip(1).find(|(_, letter)| !letter.is_ascii_lowercase());
    let first = &name[..rest.map_or(name.len(), |(at, _)| at)];
    WRITING_VERBS.iter().any(|verb| verb.eq_ignore_ascii_case(first))
}
