//! `export` is a function of the events alone.

use std::process::Stdio;

use crate::support::{ANSWERS, CYCLE, Place, World};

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
    a.write(".zones/zones.yml", cycle_core::testing::ZONES);
    let unanchored = world.user("c");
    unanchored.git(&["clone", "--mirror", &world.remote_url(), "mirror.git"]);
    let mirror = unanchored.at("mirror.git");
    mirror.git(&["symbolic-ref", "HEAD", "refs/heads/unborn"]);
    let (json, html) = (["export", "--format", "json"], ["export", "--format", "html"]);
    let one_page = ["export", &id, "--format", "html"];
    for command in [&["export"][..], &["export", "--audits"], &["export", &id], &json, &html, &one_page] {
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

#[test]
fn html_is_one_file_whose_links_all_land() {
    let (a, done) = board(&World::new());
    let submitted = a.start("<script>alert(1)</script>", &[]);
    a.edit("src/new.rs", "new\n").ok();
    a.ok(&["submit", "--evidence", "javascript://%0Aalert(1)"]);
    let whole = a.ok(&["export", "--format", "html"]).says("Unanswered").says("Parse once").says("src/new.rs");
    let whole = whole.says(&format!("href=\"#{done}-audit\"")).says(&format!("href=\"#{submitted}-review\""));
    let one = a.ok(&["export", &done, "--format", "html"]).says("SHA256:").never_says("Unanswered");
    for page in [whole, one] {
        let page = page.says("default-src 'none'").never_says("<script").never_says("<form").never_says(" src=").stdout;
        for link in page.split(" href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
            let anchor = link.strip_prefix('#').unwrap_or_else(|| panic!("{link} leaves the file"));
            assert_eq!(page.matches(&format!(" id=\"{anchor}\"")).count(), 1, "{link}");
        }
    }
}

#[test]
fn an_html_record_tells_of_broken_glass_and_of_files_that_it_leaves_out() {
    let a = World::new().governed();
    let start = [&["start", "Add a table", "--zone", "schema"], &ANSWERS[..]].concat();
    a.cycle(&start).refused("cycle approve");
    a.ok(&["sync"]);
    let html = ["export", "--format", "html"];
    assert_eq!(a.ok(&html).says("pending").stdout, a.world.remote().ok(&html).stdout);

    a.ok(&["approve", a.json(&["requests"])[0]["id"].as_str().unwrap(), "--break-glass", "The owner is away"]);
    a.ok(&start);
    (0..520).for_each(|n| a.write(&format!("a/{n}.txt"), "x"));
    a.write("migrations/0002.sql", "x");
    a.ok(&["verify", "--close"]);
    let page = a.ok(&html).says("An admin broke the glass.").says("The owner is away").says("No hook saw the work");
    page.says("<td><code>migrations/0002.sql").says("Not shown: 21 files, with 0 in a zone and 21 not observed");
}

#[test]
fn html_reaches_canceled_and_imported_tasks() {
    let a = World::new().board();
    let canceled = a.intake("Dropped");
    a.ok(&["cancel", &canceled, "--reason", "Not needed"]);
    a.write(".zones/tasks/CC-2.md", include_str!("../import/sample/tasks/CC-2.md"));
    a.write(".zones/audit/CC-2.md", include_str!("../import/sample/audit/CC-2.md"));
    a.ok(&["import"]);
    let page = a.ok(&["export", "--format", "html"]).says(&format!("href=\"#{canceled}\""));
    page.says("href=\"#CC-2-audit\"").says("Imported, and not verified").never_says("Check it yourself");
}
