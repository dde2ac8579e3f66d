//! `audit --evidence`, and the verifier that it writes.

use std::fs;

use serde_json::{Value, json};

use super::{
    Approved, MIGRATION,
    invoice::{land, require_all_on_time, squash_onto},
    lost_blobs::with_a_rebased_child,
    same_lines::with_a_reviewers_commit,
    submitted,
};
use crate::support::{Place, Run, World};

const SECRET: &str = "KEY=a-made-up-value\n";

/// The trunk has an approved migration, and a secret that its owner signed off.
fn landed() -> Approved {
    let approved = submitted();
    let Approved { dev, owner, .. } = &approved;
    land(dev);
    owner.git(&["pull", "--quiet"]);
    owner.git(&["switch", "--quiet", "--create", "rotate"]);
    owner.write(".env", SECRET);
    owner.git(&["add", "--force", ".env"]);
    owner.commit("Rotate <b>the</b> key");
    owner.ok(&["sync"]);
    owner.ok(&["sign-off", "--yes"]);
    land(owner);
    owner.ok(&["sync"]);
    approved
}

/// The folder that it wrote.
fn evidence(place: &Place, name: &str, options: &[&str]) -> Place {
    place.cycle(&[&["audit", "--evidence", &format!("../{name}")], options].concat()).says("index.html");
    place.at(format!("../{name}"))
}

fn verify(folder: &Place, clone: Option<&Place>) -> Run {
    let clone = clone.map(|it| it.dir.to_str().unwrap());
    folder.run("python3", &[&["verify.py"], clone.as_slice()].concat())
}

#[test]
fn the_folder_has_each_change_and_no_content_of_a_closed_zone() {
    let Approved { owner, task, .. } = landed();
    owner.write("src/billing/invoice.rs", "pushed past the check\n");
    owner.commit("Hotfix");
    land(&owner);
    owner.ok(&["redact", &task, "--text", "It works", "--yes"]);
    owner.cycle(&["audit", "--evidence", "../all"]).exits(1).says(&format!("was redacted in {task}"));
    owner.cycle(&["audit", "--evidence", "../all"]).refused("is not empty");

    let folder = owner.at("../all");
    assert_eq!(folder.read("audit.json"), owner.cycle(&["audit", "--format", "json"]).stdout);
    let page = folder.read("index.html");
    let at = |text: &str| page.find(text).unwrap_or_else(|| panic!("no {text:?} in {page}"));
    assert!(
        at("+pushed past the check") < at("+ALTER TABLE") && at("agreed to the goal") < at("signed this exact content")
    );
    assert!(at("closed to reading") > 0 && at("Rotate &lt;b&gt;") > 0 && at("[redacted]") > 0);
    assert!(!["made-up-value", "It works", "<script", "://"].iter().any(|text| page.contains(text)), "{page}");

    folder.git(&["init", "--quiet"]);
    Run::of(folder.command("git", &["unpack-objects"]), &fs::read(folder.dir.join("objects.pack")).unwrap()).ok();
    let objects = folder.command("git", &["cat-file", "--batch-all-objects", "--batch"]).output().unwrap().stdout;
    let objects = String::from_utf8_lossy(&objects);
    assert!(objects.contains("ALTER TABLE") && !objects.contains("made-up-value"));
    assert!(!evidence(&owner, "one", &["--zone", "schema"]).read("index.html").contains("Hotfix"));
}

/// The pointer of each value that holds no other.
fn leaves(value: &Value, at: String) -> Vec<String> {
    match value {
        Value::Object(keys) => keys.iter().flat_map(|(key, it)| leaves(it, format!("{at}/{key}"))).collect(),
        Value::Array(items) if !items.is_empty() => {
            items.iter().enumerate().flat_map(|(position, it)| leaves(it, format!("{at}/{position}"))).collect()
        }
        _ => vec![at],
    }
}

fn altered(value: &Value) -> Value {
    match value {
        Value::Bool(flag) => json!(!flag),
        Value::Number(number) => json!(number.as_u64().unwrap() + 1),
        Value::String(text) => json!(format!("{}{}", if text.starts_with('1') { '2' } else { '1' }, &text[1..])),
        Value::Array(_) => json!(["admin@example.com"]),
        Value::Null | Value::Object(_) => json!("other"),
    }
}

#[test]
#[ignore = "needs OpenSSH, and python3 with the libraries that verify.py declares"]
fn the_verifier_confirms_the_folder_and_fails_on_any_altered_row_byte_or_blob() {
    let owner = landed().owner;
    let folder = evidence(&owner, "evidence", &[]);
    verify(&folder, None).ok().says("row 2: confirmed").says("SHA256:").says("cannot know");
    verify(&folder, Some(&owner)).ok().never_says("cannot know");
    let fails_with = |name: &str, bytes: &[u8], what: &str| {
        let (file, before) = (folder.dir.join(name), fs::read(folder.dir.join(name)).unwrap());
        fs::write(&file, bytes).unwrap();
        let run = verify(&folder, None).never_says("Traceback");
        assert_eq!(run.code, Some(1), "{name}: {what}");
        fs::write(file, before).unwrap();
    };

    let audit: Value = serde_json::from_str(&folder.read("audit.json")).unwrap();
    for pointer in leaves(&audit, String::new()) {
        let mut other = audit.clone();
        *other.pointer_mut(&pointer).unwrap() = altered(audit.pointer(&pointer).unwrap());
        fails_with("audit.json", other.to_string().as_bytes(), &pointer);
    }
    let rng = &mut fastrand::Rng::with_seed(0);
    for name in ["events.jsonl", "objects.pack"].repeat(20) {
        let mut bytes = fs::read(folder.dir.join(name)).unwrap();
        let at = rng.usize(..bytes.len());
        bytes[at] ^= 1;
        fails_with(name, &bytes, &format!("byte {at}"));
    }

    let scratch = owner.at("..");
    scratch.git(&["init", "--quiet", "scratch"]);
    let scratch = scratch.at("scratch");
    Run::of(scratch.command("git", &["unpack-objects"]), &fs::read(folder.dir.join("objects.pack")).unwrap()).ok();
    let other = Run::of(scratch.command("git", &["hash-object", "-w", "--stdin"]), b"DROP TABLE\n").ok().stdout;
    let blob = owner.git(&["rev-parse", &format!("HEAD:{MIGRATION}")]);
    let ids =
        scratch.git(&["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"]).replace(&blob, other.trim());
    let name = Run::of(scratch.command("git", &["pack-objects", "--quiet", "swapped"]), ids.as_bytes()).ok().stdout;
    fails_with("objects.pack", &fs::read(scratch.dir.join(format!("swapped-{}.pack", name.trim()))).unwrap(), "a blob");
}

#[test]
#[ignore = "needs OpenSSH, and python3 with the libraries that verify.py declares"]
fn with_a_clone_the_verifier_finds_a_change_or_a_withdrawal_that_was_left_out() {
    let Approved { dev, owner, request, .. } = submitted();
    owner.ok(&["deny", &request]);
    land(&dev);
    let folder = evidence(&dev, "evidence", &[]);
    verify(&folder, Some(&dev)).ok();
    owner.git(&["pull", "--quiet"]);
    verify(&folder, Some(&owner)).exits(1).says("left out");

    for (name, list) in [("audit.json", "changes"), ("evidence.json", "landings")] {
        let mut file: Value = serde_json::from_str(&folder.read(name)).unwrap();
        file[list] = json!([]);
        folder.write(name, &file.to_string());
    }
    verify(&folder, Some(&dev)).exits(1).says("left out").says(MIGRATION);
}

#[test]
#[ignore = "needs OpenSSH, and python3 with the libraries that verify.py declares"]
fn the_verifier_confirms_the_frozen_board_with_a_passkey() {
    let reader = World::new().frozen("2/protected.bundle");
    verify(&evidence(&reader, "evidence", &["--offline"]), Some(&reader)).ok().says("passkey");
}

#[test]
#[ignore = "needs OpenSSH, and python3 with the libraries that verify.py declares"]
fn the_verifier_confirms_the_rest_of_a_record() {
    let folder = evidence(&with_a_reviewers_commit(), "evidence", &[]);
    verify(&folder, None).ok().says("row 1: confirmed").says("row 2: confirmed");
}

#[test]
#[ignore = "needs OpenSSH, and python3 with the libraries that verify.py declares"]
fn the_verifier_confirms_an_edit_whose_blobs_are_gone() {
    let (dev, _) = with_a_rebased_child(false);
    squash_onto(&dev, "main");
    require_all_on_time(&dev);
    let folder = evidence(&dev.world.clone_as("skeptic"), "evidence", &[]);
    verify(&folder, None).ok().says("row 1: confirmed");
}
