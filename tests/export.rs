//! `export` is a function of the events alone.

use std::process::Stdio;

use crate::support::{CYCLE, Place, World};

/// A board with a task in Triage and a closed one, whose id is returned.
fn board(world: &World) -> (Place, String) {
    let a = world.board();
    a.intake("Unanswered");
    let id = a.start("Finished", &["--topics", "parsing"]);
    a.edit("src/lib.rs", "new\n").ok();
    a.ok(&["verify", "--close", "--learned", "Parse once"]);
    a.ok(&["sync"]);
    (a, id)
}

#[test]
fn every_clone_prints_the_same_bytes() {
    let world = World::new();
    let (a, id) = board(&world);
    let b = world.clone_as("b").with_env("TZ", "Pacific/Auckland");
    b.ok(&["pull"]);
    a.write(&format!(".zones/tasks/{id}.md"), "A file is never the truth\n");
    let unanchored = world.user("c");
    unanchored.git(&["clone", "--mirror", &world.remote_url(), "mirror.git"]);
    let mirror = unanchored.at("mirror.git");
    mirror.git(&["symbolic-ref", "HEAD", "refs/heads/unborn"]);
    for command in [&["export"][..], &["export", "--audits"], &["export", &id], &["export", "--format", "json"]] {
        let expected = a.ok(command).says("Finished").says("src/lib.rs").stdout;
        for place in [&b, &world.remote(), &mirror] {
            assert_eq!(place.ok(command).stdout, expected, "{command:?} in {}", place.dir.display());
        }
    }
}

#[test]
fn audit_records_come_in_full_for_one_task_or_when_asked_for() {
    let (a, id) = board(&World::new());
    a.ok(&["export"]).says("Unanswered").says("Parse once").never_says("declaration_matches");
    a.ok(&["export", "--audits"]).says("declaration_matches");
    a.ok(&["export", &id.to_lowercase()]).says("declaration_matches").never_says("Unanswered");

    let document = a.json(&["export"]);
    assert_eq!(document, a.ok(&["export", "--format", "json"]).json());
    assert_eq!([&document["tasks"][0]["title"], &document["tasks"][1]["title"]], ["Unanswered", "Finished"]);
    assert_eq!(document["playbooks"][0]["topic"], "parsing");
    assert_eq!(a.json(&["export", &id])["state"], "done");
}

#[test]
fn an_empty_board_exports_but_an_unfetched_one_does_not() {
    let world = World::new();
    assert_eq!(world.board().json(&["export"]), serde_json::json!({"tasks": [], "decisions": [], "playbooks": []}));
    let b = world.clone_as("b");
    assert_eq!(b.cycle(&["export"]).refused("not fetched").stdout, "");
    assert_eq!(b.cycle(&["export", "--json"]).exits(1).json()["failures"][0]["check"], "not_fetched");
}

#[test]
fn a_file_is_replaced_only_by_an_export() {
    let a = World::new().board();
    a.intake("Filed");
    a.ok(&["export", "--out", "board.md"]);
    a.cycle(&["export", "CC-NONE", "--out", "board.md"]).refused("no task");
    assert_eq!(a.read("board.md"), a.ok(&["export"]).stdout);
    a.cycle(&["export", "--out", "no/such/folder.md"]).refused("no/such/folder.md");
}

#[test]
fn a_reader_may_stop_early() {
    let a = World::new().board();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = a.command(CYCLE, &["export"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
