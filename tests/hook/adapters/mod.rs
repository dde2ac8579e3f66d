//! Each harness's payloads and answers, and the entries that `init` writes for it.

mod entries;
mod search;
mod tools;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Place, Run, World};

const MIGRATION: &str = "migrations/0002.sql";
const PAYLOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/payloads");

/// A payload that a real client sent, moved to this place. `name` is such as `codex/edit`.
fn captured(place: &Place, name: &str) -> String {
    let text = fs::read_to_string(format!("{PAYLOADS}/{name}.json")).unwrap();
    text.replace("{ROOT}", place.dir.to_str().unwrap())
}

fn ask(place: &Place, harness: &str, payload: impl ToString) -> Run {
    place.cycle_with(&["hook", "--harness", harness], payload.to_string())
}

fn gemini(place: &Place, tool: &str, input: Value) -> Run {
    ask(
        place,
        "gemini",
        json!({"hook_event_name": "BeforeTool", "cwd": place.dir, "tool_name": tool, "tool_input": input}),
    )
}

fn cursor(place: &Place, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": "preToolUse", "workspace_roots": [place.dir], "cwd": "", "tool_name": tool, "tool_input": input})
}

fn copilot(place: &Place, tool: &str, input: Value) -> Value {
    json!({"sessionId": "s", "timestamp": 1, "cwd": place.dir, "toolName": tool, "toolArgs": input})
}

/// What Copilot sends to Claude Code's entry.
fn copilot_as_claude(place: &Place, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": "PreToolUse", "session_id": "s", "timestamp": "2026-01-01T00:00:00Z", "cwd": place.dir, "tool_name": tool, "tool_input": input})
}

fn windsurf(event: &str, info: Value) -> Value {
    json!({"agent_action_name": event, "trajectory_id": "t", "tool_info": info})
}

fn patch(path: &str) -> String {
    format!("*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n")
}

#[track_caller]
fn silent(run: Run) {
    let run = run.ok();
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("", ""));
}

/// In governance, with a task that opens `billing`.
fn working() -> Place {
    let dev = World::new().governed();
    dev.start("Work", &["--zone", "billing"]);
    dev
}

#[test]
fn every_captured_payload_passes_under_a_task() {
    let dev = working();
    ["src/a.txt", "b.txt"].iter().for_each(|path| dev.write(path, "hello\n"));
    for harness in ["claude", "codex", "gemini"] {
        let files = fs::read_dir(format!("{PAYLOADS}/{harness}")).unwrap().map(|file| file.unwrap().path());
        let names: Vec<_> = files.map(|file| file.file_stem().unwrap().to_str().unwrap().to_owned()).collect();
        assert!(names.len() > 20);
        for name in names {
            let run = ask(&dev, harness, captured(&dev, &format!("{harness}/{name}")));
            assert_eq!((run.code, &*run.stderr), (Some(0), ""), "{harness}/{name}");
            assert_eq!(run.stdout.is_empty(), name != "session_start", "{harness}/{name}: only a start gets context");
        }
    }
}

#[test]
fn every_captured_edit_needs_a_task_however_it_is_saved() {
    let dev = World::new().board();
    let edits = [
        ("claude/notebook_edit", ".ipynb"),
        ("claude/write_dotdot", "writing "),
        ("codex/write_new", "src/new.txt"),
        ("codex/edit", "src/a.txt"),
        ("codex/patch_absolute", "writing abs.txt"),
        ("codex/patch_padded_header", "writing padded.txt:"),
        ("codex/patch_via_shell_cd.nested", "writing src/viashell2.txt"),
        ("codex/code_mode_patch", "cm.txt"),
        ("gemini/write_new", "src/new.txt"),
        ("gemini/write_absolute", "writing abs.txt"),
        ("gemini/edit", "src/a.txt"),
    ];
    for (name, path) in edits {
        let (harness, payload) = (name.split('/').next().unwrap(), captured(&dev, name));
        let plain = ask(&dev, harness, &payload).exits(2).says("no task is active").says(path);
        let saved = ask(&dev, harness, format!("\u{feff}{}", payload.replace('\n', "\r\n"))).exits(2);
        assert_eq!(plain.stdout.is_empty(), harness != "claude");
        assert_eq!((plain.stdout, plain.stderr), (saved.stdout, saved.stderr));
    }
}

#[test]
fn any_one_path_stops_a_patch_of_many() {
    let dev = working();
    let payload = captured(&dev, "codex/patch_multi");
    for path in ["docs/added.md", "src/b.txt", "src/c.txt", "src/d.txt", "moved/d.txt"] {
        ask(&dev, "codex", payload.replace(path, MIGRATION))
            .exits(2)
            .says(&format!("writing {MIGRATION}: zone schema"));
    }
}

#[test]
fn gemini_is_judged_by_the_file_that_it_would_edit() {
    let dev = working();
    let replace = |path: &str, old: &str| gemini(&dev, "replace", json!({"file_path": path, "old_string": old}));
    replace("0001_init.sql", "migrations").exits(2).says("no such file").says("hint: give the path from");
    silent(replace("src/lib.rs", "src"));
    silent(replace("new.txt", ""));
    for path in ["@migrations/a.sql", "@/migrations/a.sql", "migra\0tions/a.sql"] {
        gemini(&dev, "write_file", json!({"file_path": path})).exits(2).says("zone schema");
    }
    dev.write("@migrations/kept", "");
    silent(gemini(&dev, "write_file", json!({"file_path": "@migrations/a.sql"})));
    gemini(&dev, "read_file", json!({"file_path": ".env"})).exits(2).says("zone secrets");
}

#[test]
fn a_shell_command_runs_in_the_folder_that_its_harness_names() {
    let (dev, command) = (working(), "echo x > a.sql");
    let folder = dev.dir.join("migrations");
    gemini(&dev, "run_shell_command", json!({"command": command, "dir_path": "migrations"}))
        .exits(2)
        .says("zone schema");
    let calls = [
        ("cursor", cursor(&dev, "Shell", json!({"command": command, "working_directory": folder}))),
        ("copilot", copilot(&dev.at("migrations"), "bash", json!({"command": command}))),
        ("windsurf", windsurf("pre_run_command", json!({"command_line": command, "cwd": folder}))),
    ];
    for (harness, payload) in calls {
        ask(&dev, harness, payload).exits(2).says("writing migrations/a.sql");
    }
}

#[test]
fn cursor_gets_json_from_either_entry() {
    let dev = working();
    for entry in ["cursor", "claude-code"] {
        let passed = ask(&dev, entry, cursor(&dev, "Write", json!({"file_path": "src/a.rs"}))).ok();
        assert_eq!(passed.json(), json!({"permission": "allow"}));
        for (tool, path) in [("Write", MIGRATION), ("Delete", MIGRATION), ("Read", ".env")] {
            let denied = ask(&dev, entry, cursor(&dev, tool, json!({"file_path": path}))).exits(2).json();
            assert_eq!(denied["permission"], "deny");
            assert!(denied["agent_message"].as_str().unwrap().contains(path));
        }
    }
    assert!(dev.has(".git/cycle/fired-cursor") && !dev.has(".git/cycle/fired-claude-code"));
    let elsewhere = dev.at("..");
    assert_eq!(ask(&elsewhere, "cursor", "").ok().json(), json!({"permission": "allow"}));
}

#[test]
fn copilots_arguments_come_in_three_forms_and_two_spellings() {
    let dev = working();
    for (path, code) in [(MIGRATION, 2), ("src/a.rs", 0)] {
        let named = json!({"path": path, "file_text": "x"});
        let calls = [
            ("copilot", copilot(&dev, "create", named.clone())),
            ("copilot", copilot(&dev, "edit", named.to_string().into())),
            ("copilot", copilot(&dev, "apply_patch", patch(path).into())),
            ("claude-code", copilot_as_claude(&dev, "Write", named)),
            ("claude-code", copilot_as_claude(&dev, "Edit", patch(path).into())),
        ];
        for (entry, payload) in calls {
            let run = ask(&dev, entry, payload).exits(code);
            if code == 0 {
                silent(run);
            } else {
                let reason = run.stderr.trim_end();
                assert_eq!(run.json(), json!({"permissionDecision": "deny", "permissionDecisionReason": reason}));
            }
        }
    }
    let mut after = copilot(&dev, "create", json!({"path": MIGRATION}));
    after["toolResult"] = json!({"resultType": "success"});
    silent(ask(&dev, "copilot", after));
    silent(ask(&dev, "copilot", copilot(&dev, "str_replace_editor", json!({"command": "view", "path": MIGRATION}))));
}

#[test]
fn windsurfs_event_names_the_tool() {
    let dev = working();
    let file =
        |event: &str, path: &str| ask(&dev, "windsurf", windsurf(event, json!({"file_path": dev.dir.join(path)})));
    file("pre_write_code", MIGRATION).exits(2).says("zone schema");
    file("pre_read_code", ".env").exits(2).says("zone secrets");
    silent(file("pre_read_code", "migrations"));
    silent(file("pre_write_code", "src/billing/a.rs"));
    silent(file("post_write_code", MIGRATION));
}

/// One MCP call, as each harness sends it.
fn mcp(dev: &Place, server: &str, tool: &str, input: Value) -> [Run; 6] {
    let like_claude = json!({"hook_event_name": "PreToolUse", "cwd": dev.dir, "tool_name": format!("mcp__{server}__{tool}"), "tool_input": input});
    let gemini = json!({"hook_event_name": "BeforeTool", "cwd": dev.dir, "tool_name": format!("mcp_{server}_{tool}"), "tool_input": input, "mcp_context": {"server_name": server, "tool_name": tool}});
    let info = json!({"mcp_server_name": server, "mcp_tool_name": tool, "mcp_tool_arguments": input});
    [
        ask(dev, "claude-code", &like_claude),
        ask(dev, "codex", like_claude),
        ask(dev, "gemini", gemini),
        ask(dev, "windsurf", windsurf("pre_mcp_tool_use", info)),
        ask(dev, "cursor", cursor(dev, &format!("MCP:{tool}"), input.clone())),
        ask(dev, "copilot", copilot(dev, &format!("{server}-{tool}"), input)),
    ]
}

#[test]
fn mcp_file_tools_are_judged_and_our_own_tools_never_are() {
    let dev = working();
    let calls = [
        ("write_file", json!({"path": MIGRATION}), 2),
        ("move_file", json!({"source": "migrations/0001_init.sql", "destination": "a.sql"}), 2),
        ("read_multiple_files", json!({"paths": ["README.md", ".env"]}), 2),
        ("read_text_file", json!({"path": MIGRATION}), 0),
        ("query", json!({"path": MIGRATION, "command": [1], "file_path": {}}), 0),
    ];
    for (tool, input, code) in calls {
        mcp(&dev, "files", tool, input).into_iter().for_each(|run| _ = run.exits(code));
    }
    dev.write(".zones/board.json", "{");
    mcp(&dev, "cycle", "cc_status", json!({"path": MIGRATION})).into_iter().for_each(|run| _ = run.ok());
}

#[test]
fn a_call_with_no_id_counts_once_when_two_entries_report_it() {
    let dev = World::new().board();
    let id = dev.start("Work", &[]);
    ask(&dev, "copilot", copilot(&dev, "create", r#"{"path": "a.rs", "file_text": "x"}"#.into())).ok();
    ask(&dev, "claude-code", copilot_as_claude(&dev, "Write", json!({"file_text": "x", "path": "a.rs"}))).ok();
    dev.ok(&["pause", "--reason", "Later"]);
    assert_eq!(super::files::reported(&dev, &id), [(1, 0, vec!["a.rs".into()])]);
}

#[test]
fn a_later_event_that_is_cut_off_warns_and_stops_nothing() {
    let dev = World::new().board();
    for harness in ["claude", "codex", "gemini"] {
        let cut = |name: &str| {
            let payload = captured(&dev, &format!("{harness}/{name}"));
            ask(&dev, harness, payload.trim_end().strip_suffix('}').unwrap())
        };
        cut("shell").exits(2).says("fault");
        for name in ["shell.post", "session_start"] {
            let context = &cut(name).ok().json()["hookSpecificOutput"]["additionalContext"];
            assert!(context.as_str().unwrap().contains("cycle doctor"));
        }
        assert!(cut("stop").ok().json()["systemMessage"].as_str().unwrap().contains("cycle doctor"));
    }
}
