//! Secrets in what a tool returns, in what an agent writes, and in what it commits. `tests/clients` shows that the real
//! agents obey these answers.

use std::{fs, os::unix::fs::symlink, thread::sleep, time::Duration};

use serde_json::{Value, json};

use super::containment::shell;
use crate::support::{Place, Run, World, eventually};

const SECRET: &str = "made-up-secret-4821";
const MARKER: &str = "[masked by cycle: zone secrets]";

fn working() -> Place {
    let dev = World::new().governed();
    dev.write(".gitignore", ".env\nlocal/\n");
    dev.write("docs/settings.md", "The region is eu-central-1.\n");
    dev.commit("Settings");
    dev.write(".env", &format!("TOKEN={SECRET}\nREGION=eu-central-1\nPORT=8080\n"));
    dev.start("Reminders", &[]);
    dev
}

fn after(dev: &Place, harness: &str, mut payload: Value) -> Run {
    payload["cwd"] = json!(dev.dir);
    dev.cycle_with(&["hook", "--harness", harness], payload.to_string())
}

/// What Claude Code gives the model when a tool returns `text`.
fn seen_after(dev: &Place, tool: &str, input: Value, text: &str) -> String {
    let payload = json!({"hook_event_name": "PostToolUse", "tool_name": tool, "tool_input": input, "tool_response": {"stdout": text}});
    let answer: Value = serde_json::from_str(&after(dev, "claude-code", payload).ok().stdout).unwrap_or_default();
    answer["hookSpecificOutput"]["updatedToolOutput"]["stdout"].as_str().unwrap_or(text).into()
}

fn seen(dev: &Place, text: &str) -> String {
    seen_after(dev, "WebFetch", json!({}), text)
}

fn printed(dev: &Place, command: &str) -> String {
    seen_after(dev, "Bash", json!({"command": command}), &dev.run("sh", &["-c", command]).ok().stdout)
}

#[test]
fn a_secret_is_masked_and_short_or_public_values_are_not() {
    let dev = working();
    assert_eq!(printed(&dev, "cat \"$PWD/.env\""), format!("TOKEN={MARKER}\nREGION=eu-central-1\nPORT=8080\n"));
    assert!(printed(&dev, "grep --color=always made-up \"$PWD/.env\"").contains(&format!("TOKEN={MARKER}")));
    let key = fs::read_to_string(dev.home.join(".config/cycle/person")).unwrap();
    let masked = seen(&dev, &key);
    assert!(
        masked.lines().all(|line| line.starts_with("-----") || line == "[masked by cycle: private key]"),
        "{masked}"
    );

    let memory = World::new().board();
    memory.write(".env", &dev.read(".env"));
    assert_eq!(seen(&memory, SECRET), SECRET);
}

#[test]
fn a_secret_is_found_wherever_its_file_is_and_outlives_it() {
    let dev = working();
    assert_eq!(seen(&dev, "made-up-ignored"), "made-up-ignored");
    dev.write("local/deep/er/.env", "A=made-up-ignored\n");
    dev.write("node_modules/a/.env", "A=made-up-vendored\n");
    dev.write("../outside", "A=made-up-linked\n");
    symlink(dev.world.path("outside"), dev.dir.join("src/.env")).unwrap();
    dev.run("mkfifo", &["docs/.env"]).ok();
    assert_eq!(
        seen(&dev, "made-up-ignored made-up-linked made-up-vendored"),
        format!("{MARKER} {MARKER} made-up-vendored")
    );

    dev.write(".env", "TOKEN=made-up-rotated\n");
    assert_eq!(seen(&dev, &format!("{SECRET} made-up-rotated")), format!("{MARKER} {MARKER}"));
    dev.git(&["worktree", "add", "--quiet", "--detach", "../linked"]);
    assert_eq!(seen(&dev.at("../linked"), "made-up-ignored"), MARKER);
    assert_eq!(dev.run("grep", &["-r", "made-up-", ".git"]).stdout, "");
}

#[test]
fn the_versions_that_git_has_are_masked() {
    let dev = World::new().governed();
    for value in ["made-up-oldest", "made-up-committed"] {
        dev.write("app/.env", &format!("TOKEN={value}\n"));
        dev.commit("A secret");
    }
    dev.write("app/.env", "TOKEN=made-up-edited\n");
    let text = printed(&dev, "git diff; git log -p");
    assert!(text.contains(&format!("-TOKEN={MARKER}")) && !text.contains("made-up-"), "{text}");
}

#[test]
fn what_an_agent_copies_and_commits_stays_secret_and_what_a_person_publishes_does_not() {
    let dev = working();
    // A commit's date has whole seconds.
    sleep(Duration::from_secs(1));
    shell(&dev, "cat .env > test.log; git add --all; git commit --quiet -m Log");
    assert_eq!(seen(&dev, SECRET), MARKER);
    dev.ok(&["pause", "--reason", "Later", "--note", "Half done"]);
    assert_eq!(seen(&dev, SECRET), MARKER);
    // The clock that stamps files ticks every few milliseconds.
    sleep(Duration::from_millis(25));
    dev.write(".env.example", &dev.read(".env"));
    dev.commit("It is only a default");
    assert_eq!(seen(&dev, SECRET), SECRET);
}

#[test]
fn an_approval_to_read_ends_the_masking() {
    let dev = working();
    let asked =
        dev.json(&["request-access", "--zone", "secrets", "--mode", "read", "--reason", "r", "--alternative", "a"]);
    assert_eq!(seen(&dev, SECRET), MARKER);
    dev.ok(&["approve", asked["id"].as_str().unwrap(), "--break-glass", "The owner is away"]);
    assert_eq!(seen(&dev, SECRET), SECRET);
}

#[test]
fn a_result_that_cannot_be_replaced_is_told_to_the_user_and_recorded() {
    let dev = working();
    let failed = json!({"hook_event_name": "PostToolUseFailure", "tool_name": "mcp__db__query", "error": SECRET});
    let told = after(&dev, "claude-code", failed).ok().never_says(SECRET).json();
    assert!(told["systemMessage"].as_str().unwrap().contains("shown a secret from .env"), "{told}");
    let closed = dev.json(&["verify", "--close"]).to_string();
    assert!(closed.contains("secret_shown") && !closed.contains(SECRET), "{closed}");
}

#[test]
fn cycle_mask_keeps_the_status_and_does_not_wait_for_a_background_job() {
    let dev = working();
    dev.run("mkfifo", &["../go"]).ok();
    let script = "(cat ../go; cat .env) & head -c 100000 /dev/zero | tr '\\0' x; \
                  printf made-up-; sleep 0.1; printf secret-4821 >&2; exit 3";
    dev.run("sh", &["-c", "cycle mask -- sh -c \"$0\" > ../log", script]).exits(3);
    assert!(dev.read("../log") == "x".repeat(100_000) + MARKER);
    dev.write("../go", "\n");
    let later = format!("TOKEN={MARKER}\nREGION=eu-central-1\nPORT=8080\n");
    eventually(|| later.clone(), || dev.read("../log").ends_with(&later).then_some(()));
}

#[test]
fn a_marker_goes_into_no_file_but_can_be_taken_out_of_one() {
    let dev = working();
    let command = |command: &str| dev.hook("Bash", json!({"command": command}));
    dev.edit("src/config.rs", &format!("let token = \"{MARKER}\";")).exits(2).says("marker");
    command(&format!("cat > src/config.rs <<'END'\n{MARKER}\nEND")).exits(2).says("marker");
    command(&format!("grep -F '{MARKER}' README.md")).ok();
    dev.write("src/config.rs", MARKER);
    dev.hook("Edit", json!({"file_path": dev.dir.join("src/config.rs"), "old_string": MARKER, "new_string": ""})).ok();
}

#[test]
fn an_agent_commits_no_closed_secret_and_the_hint_leaves_it_out() {
    let dev = World::new().governed();
    dev.start("Reminders", &[]);
    let command = |command: &str| dev.hook("Bash", json!({"command": command}));
    let follow = |denial: Run| {
        let denial = denial.exits(2).says("committing app one/.env");
        let hint = denial.stderr.lines().find_map(|line| line.strip_prefix("hint: ")).unwrap();
        command(hint).ok();
        dev.run("sh", &["-c", hint]).ok();
        command("git commit -m Work").ok();
        assert_eq!(dev.git(&["diff", "--cached", "--name-only", "--", ":!.zones"]), "src/lib.rs");
    };
    dev.write("app one/.env", "TOKEN=made-up\n");
    dev.write("src/lib.rs", "work\n");
    ["git add src", "git add -u", "git commit -am Work", "git add -n ."]
        .into_iter()
        .for_each(|it| _ = command(it).ok());
    [
        "git add .",
        "cd app* && git add $FILES",
        "git -C src add ..",
        "cd $PWD && git add -A",
        "git ls-files -o | xargs git add",
        "git add -f 'app one'",
    ]
    .into_iter()
    .for_each(|it| _ = command(it).exits(2));
    follow(command("git add -A && git commit -m Work"));
    dev.git(&["add", "--all"]);
    follow(command("git commit -m Work"));
    dev.commit("A person's");
    dev.write("app one/.env", "TOKEN=edited\n");
    dev.write("src/lib.rs", "more\n");
    follow(command("git commit -am Work"));
}

#[test]
fn at_a_fault_secrets_stay_closed_and_other_files_can_be_read() {
    let broken = |dev: &Place, files: &[&str]| files.iter().for_each(|file| dev.write(file, "[{"));
    let faults: [&dyn Fn(&Place); 3] = [
        &|dev| broken(dev, &[".zones/board.json", ".zones/zones.yml", ".zones/state/hook.json"]),
        &|dev| broken(dev, &[".zones/zones.yml", ".git/config"]),
        // Opening this file never returns.
        &|dev| _ = dev.run("sh", &["-c", "rm .zones/state/hook.json && mkfifo .zones/state/hook.json"]).ok(),
    ];
    for fault in faults {
        let dev = working();
        fault(&dev);
        std::thread::scope(|calls| {
            calls.spawn(|| dev.hook("Read", json!({"file_path": dev.dir.join(".env")})).exits(2));
            calls.spawn(|| dev.hook("Bash", json!({"command": "cat .env"})).exits(2));
            calls.spawn(|| dev.hook("Bash", json!({"command": "grep -r TOKEN ."})).exits(2));
            calls.spawn(|| dev.hook("Read", json!({"file_path": dev.dir.join("README.md")})).ok());
            assert_eq!(seen(&dev, SECRET), MARKER);
        });
    }
}
