//! `import`, on a made-up `.zones/` in CommitCycle's formats.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::{Place, World};

const RECORDS: [&str; 6] = [
    "tasks/CC-2.md",
    "tasks/CC-3.md",
    "audit/CC-2.md",
    "audit/CC-1.md",
    "playbooks/db.md",
    "decisions/0001-keep-one-database.md",
];

fn sample(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/import/sample").join(path)).unwrap()
}

/// The sample, committed, with a board founded over it and nothing imported.
fn moved_in() -> Place {
    let admin = World::new().project();
    for path in RECORDS.into_iter().chain(["board.json", "zones.yml"]) {
        admin.write(&format!(".zones/{path}"), &sample(path));
    }
    admin.write(".zones/research/notes.md", "Ours.\n");
    admin.write(".zones/tasks/README.md", "About this folder.\n");
    admin.commit("Records");
    admin.ok(&["init"]).says("cycle import");
    admin.set_up(&[]);
    admin
}

fn refs(place: &Place) -> String {
    place.git(&["for-each-ref", "refs/cycle/"])
}

fn added(done: &Value) -> [u64; 4] {
    ["tasks", "audits", "playbooks", "decisions"].map(|key| done[key].as_u64().unwrap())
}

#[test]
fn a_fresh_clone_exports_every_record_whole_and_marked() {
    let admin = moved_in();
    admin.ok(&["pull", "--write-missing"]);
    assert_eq!(added(&admin.json(&["import"])), [3, 2, 1, 1]);
    assert_eq!(admin.git(&["status", "--porcelain"]), "");
    for path in RECORDS.into_iter().chain(["zones.yml"]) {
        assert_eq!(admin.read(&format!(".zones/{path}")), sample(path));
    }
    assert!(admin.read(".zones/board.json").contains("https://board.example.com"));
    admin.git(&["rm", "-rq", ".zones/tasks", ".zones/audit", ".zones/playbooks", ".zones/decisions"]);
    admin.commit("Drop the files");
    admin.git(&["push", "--quiet"]);
    admin.ok(&["sync"]);

    let fresh = admin.world.clone_as("reader");
    fresh.ok(&["pull"]);
    let (markdown, data) = (fresh.ok(&["export", "--audits"]), fresh.ok(&["export", "--audits", "--format", "json"]));
    for text in RECORDS.map(sample) {
        assert!(markdown.stdout.contains(&text) && data.stdout.contains(&json!(text).to_string()), "{text}");
    }
    assert_eq!(markdown.stdout.matches("Imported, and not verified. ").count(), RECORDS.len());

    let task = fresh.json(&["show", "CC-2"]);
    assert_eq!(task["title"], "Send reminders: one a week, for overdue invoices");
    assert_eq!(task["affected_zones"], json!([{"id": "schema", "mode": "write"}, {"id": "billing", "mode": "write"}]));
    assert_eq!((&task["state"], &task["topics"]), (&json!("done"), &json!(["backend", "db"])));
    fresh.ok(&["log", "CC-2"]).says("2026-11-11").says("Gate passed").says("2026-11-12");
    fresh.ok(&["show", "CC-1"]).says("Done (imported, not verified)").says("Totals round half up.");
    fresh.ok(&["why", "src/billing/reminders.ts"]).says("CC-2").says("not verified");
    assert_eq!(fresh.ok(&["list", "--all"]).stdout.matches("[imported, not verified]").count(), 3);
    for word in ["phones", "nullable", "replica"] {
        fresh.ok(&["search", word]).says("not verified");
    }
}

#[test]
fn a_second_run_adds_nothing_in_any_clone() {
    let admin = moved_in();
    let dev = admin.world.member(&admin, "dev");
    for path in RECORDS {
        dev.write(&format!("../old/.zones/{path}"), &format!("\u{feff}{}", sample(path).replace('\n', "\r\n")));
    }
    admin.ok(&["import"]);
    assert_eq!(added(&dev.json(&["import", "../old"])), [3, 2, 1, 1]);
    for place in [&admin, &dev, &admin] {
        place.ok(&["sync"]).never_says("warning");
    }
    admin.ok(&["fsck"]);
    let export = admin.ok(&["export", "--audits"]).stdout;
    assert_eq!(export, dev.ok(&["export", "--audits"]).stdout);
    assert_eq!(export.matches("Imported, and not verified. ").count(), RECORDS.len());

    admin.start("Our own", &[]);
    admin.ok(&["verify", "--close", "--learned", "A lesson"]);
    let before = refs(&admin);
    for source in [".", "../old/.zones"] {
        let done = admin.json(&["import", source]);
        assert_eq!((added(&done), &done["changed"]), ([0; 4], &json!([])));
        admin.ok(&["pull", "--offline", "--write-missing"]).never_says("warning");
    }
    assert!(RECORDS.iter().all(|path| admin.read(&format!(".zones/{path}")).contains("not verified")));
    admin.ok(&["import"]).says("Nothing new").never_says("warning");
    admin.ok(&["init", "--offline"]).never_says("cycle import");
    assert_eq!((refs(&admin), admin.read(".zones/research/notes.md").as_str()), (before, "Ours.\n"));

    // Another board has none of these events, and still takes no view for a record.
    let other = World::new().board();
    assert_eq!(added(&other.json(&["import", admin.dir.to_str().unwrap()])), [0; 4]);
}

#[test]
fn a_changed_task_is_named_and_a_changed_playbook_is_added() {
    let admin = moved_in();
    admin.write(".mcp.json", r#"{"mcpServers": {"commitcycle": {"url": "https://board.example.com"}}}"#);
    admin.ok(&["import"]).says("from .mcp.json").says("tasks/README.md");
    for path in ["tasks/CC-2.md", "playbooks/db.md"] {
        admin.write(&format!(".zones/{path}"), &(sample(path) + "An afterthought.\n"));
    }
    let done = admin.json(&["import"]);
    assert_eq!((added(&done), &done["changed"]), ([0, 0, 1, 0], &json!([".zones/tasks/CC-2.md"])));
    admin.ok(&["pull", "--offline"]).says(".zones/state/edits/tasks-CC-2");
}

#[test]
fn an_open_task_goes_on_and_an_old_approval_opens_nothing() {
    let admin = moved_in();
    admin.write(".zones/tasks/CC-2.md", &sample("tasks/CC-2.md").replace("state: Done", "state: In Progress"));
    admin.commit("Reopen");
    admin.ok(&["import"]).says("CC-2 stays In Progress");
    admin.edit("src/billing/invoice.rs", "x").exits(2);
    admin.cycle(&["start", "CC-2"]).says("schema");
    assert_eq!(admin.json(&["requests"]).as_array().unwrap().len(), 1);
    admin.edit("migrations/0004_reminders.sql", "x").exits(2);

    admin.ok(&["start", "CC-3"]);
    admin.edit("docs/dark.md", "x").ok();
    admin.ok(&["verify", "--close", "--evidence", "https://ci.example.com/runs/1"]);
    let task = admin.json(&["show", "CC-3"]);
    assert_eq!((&task["state"], &task["original"]["record"]), (&json!("done"), &json!(sample("tasks/CC-3.md"))));
}

#[test]
fn every_unreadable_record_is_named_and_nothing_is_imported() {
    let admin = moved_in();
    let bad = [
        ("tasks/CC-4.md", "---\nid: ../../outside\n---\n"),
        ("tasks/CC-5.md", "---\nid: CC-5\n\n## Goal\n\n---\n"),
        ("tasks/CC-6.md", "---\ntopics: [../../outside]\n---\n"),
        ("tasks/copy.md", "---\nid: cc-3\n---\n"),
        ("audit/CC-7.md", "---\ntask: ../outside\n---\n"),
        ("playbooks/up.md", "---\ntopic: ../../outside\n---\n"),
        ("playbooks/large.md", &"x".repeat(3 << 20)),
        ("decisions/0002-empty.md", "\n"),
        ("decisions/0003-binary.md", "#\0"),
    ];
    bad.iter().for_each(|(path, text)| admin.write(&format!(".zones/{path}"), text));
    let before = refs(&admin);
    let run = admin.cycle(&["import"]).exits(1);
    bad.iter().fold(run, |run, (path, _)| run.says(&format!(".zones/{path} cannot be imported")));
    assert!(refs(&admin) == before && !admin.has("outside.md"));
    admin.cycle(&["import", "src"]).refused("none of the folders");
    admin.cycle(&["import", "nowhere"]).refused("nowhere");

    let guest = admin.world.clone_as("guest");
    guest.ok(&["pair"]);
    guest.cycle(&["import"]).refused("member");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../../README.md", guest.dir.join(".zones/playbooks/link.md")).unwrap();
        guest.cycle(&["import"]).refused("link.md cannot be imported: it is a symbolic link");
    }
}

#[test]
fn many_records_make_one_pack_and_a_second_run_heals_a_split_write() {
    let admin = moved_in();
    (10..130).for_each(|n| admin.write(&format!(".zones/tasks/CC-{n}.md"), &format!("# CC-{n} · Task {n}\n")));
    let packs = || fs::read_dir(admin.dir.join(".git/objects/pack")).unwrap().flatten();
    let count = || packs().filter(|file| file.path().extension().is_some_and(|it| it == "pack")).count();
    let before = count();
    assert_eq!((added(&admin.json(&["import"])), count()), ([123, 2, 1, 1], before + 1));

    // As a crash leaves it: one ref moved, the others and the index not.
    admin.git(&["update-ref", "-d", "refs/cycle/decisions"]);
    admin.git(&["update-ref", "-d", "refs/cycle/playbooks"]);
    fs::remove_dir_all(admin.dir.join(".git/cycle")).unwrap();
    assert_eq!(added(&admin.json(&["import"])), [0, 0, 1, 1]);
    admin.ok(&["fsck"]);
}
