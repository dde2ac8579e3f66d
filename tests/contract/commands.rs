//! The JSON and the exit codes of the commands.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::board::{MIGRATION, RichBoard, text};
use crate::support::World;

/// Commands that succeed in any member's clone and change no event.
const READS: [&str; 23] = [
    "status",
    "list",
    "list --all",
    "list --ready",
    "list --mine",
    "list --state todo --state in-progress",
    "list --all --topic billing --zone billing",
    "requests",
    "reverted",
    "members",
    "members log",
    "mode",
    "zones",
    "zones migrations/0001_init.sql src/billing README.md docs/a.md .env",
    "why migrations/0001_init.sql",
    "why src --limit 5",
    "search invoices",
    "search src/billing --limit 5",
    "context",
    "challenge --all",
    "export",
    "export --audits --format json",
    "fsck",
];

fn words(command: &str) -> Vec<&str> {
    command.split(' ').collect()
}

/// Each key as `.path type`. Ids and times differ from run to run, so only the values that programs branch on are kept.
fn keys(at: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(map) => map.iter().flat_map(|(key, value)| keys(&format!("{at}.{key}"), value)).collect(),
        Value::Array(list) => list.iter().flat_map(|item| keys(&format!("{at}[]"), item)).collect(),
        Value::String(word) if at.ends_with(".check") || at.ends_with(".state") => vec![format!("{at} = {word}")],
        Value::String(_) => vec![format!("{at} string")],
        Value::Number(_) => vec![format!("{at} number")],
        Value::Bool(_) => vec![format!("{at} boolean")],
        Value::Null => vec![format!("{at} null")],
    }
}

/// Runs every command, and returns what each printed.
fn outputs() -> Vec<(String, Value)> {
    let RichBoard { admin, dev, done, running, mut transcript } = RichBoard::new(&World::new());
    for command in READS {
        _ = [&admin, &dev].map(|place| transcript.run(place, &words(command)));
    }
    for command in ["show", "log", "verify"] {
        transcript.run(&dev, &words(command));
    }
    _ = ["show", "log", "export"].map(|verb| transcript.run(&admin, &[verb, &done]));
    transcript.run(&admin, &["guard-deploy"]);

    let (agent, outside) = (admin.agent(), admin.at(".."));
    let request = text(&admin.json(&["requests"])[0], "id");
    dev.write(MIGRATION, "by hand\n");
    dev.commit("Change a closed zone");
    let refusals = [
        (&outside, "list".to_owned(), 1),
        (&admin, "show CC-ZZZZZZ".into(), 1),
        (&admin, "submit".into(), 1),
        (&admin, "start Unanswered".into(), 1),
        (&admin, format!("start {running}"), 1),
        (&admin, format!("cancel {done} --reason Late"), 1),
        (&admin, "feed billing Claim --cite nowhere.rs".into(), 1),
        (&admin, "check --base nowhere --offline".into(), 1),
        (&admin, "sync nowhere".into(), 1),
        (&agent, format!("approve {request}"), 1),
        (&agent, "mode memory".into(), 1),
        (&dev, format!("approve {request}"), 1),
        (&dev, "members remove admin@example.com --yes".into(), 1),
        (&dev, "renew --ttl 30d".into(), 1),
        (&dev, "discard".into(), 1),
        (&dev, "verify --close".into(), 1),
        (&dev, "check --base origin/main".into(), 1),
        (&dev, "guard-deploy".into(), 2),
        (&admin, "no-such-command".into(), 2),
        (&admin, "list --no-such-flag".into(), 2),
        (&admin, "list --state soon".into(), 2),
        (&admin, "pause".into(), 2),
    ];
    for (place, command, code) in refusals {
        let args = words(&command);
        let run = place.cycle(&[&["--json"], &args[..]].concat()).exits(code);
        transcript.0.push((format!("{}, refused", args[0]), run.json()));
    }

    dev.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    let last = [
        (&dev, "submit"),
        (&dev, "check --base origin/main"),
        (&dev, "reverted --restore 1"),
        (&admin, "doctor --fix"),
        (&admin, "challenge"),
        (&admin, "sync --bundle ../board.bundle"),
        (&admin, "sync --close-merged"),
        (&admin, "pull --write-missing"),
        (&admin, "export --format html --out ../board.html"),
        (&admin, "man ../man"),
        (&admin, "completions bash"),
        (&admin, "members recover --yes"),
        (&dev, "uninstall --local"),
        (&admin, "uninstall"),
    ];
    for (place, command) in last {
        transcript.run(place, &words(command));
    }
    transcript.0
}

#[test]
fn every_command_runs_and_prints_the_keys_that_it_did() {
    let mut printed = BTreeMap::<String, BTreeSet<String>>::new();
    for (command, output) in outputs() {
        printed.entry(command).or_default().extend(keys("", &output));
    }
    let promised: BTreeMap<String, BTreeSet<String>> = serde_json::from_str(include_str!("keys.json")).unwrap();
    assert!(promised.len() > 50);
    let lost = promised
        .iter()
        .flat_map(|(command, keys)| keys.difference(&printed[command]).map(move |key| format!("{command}: {key}")));
    assert_eq!(lost.collect::<Vec<_>>(), [""; 0]);
}
