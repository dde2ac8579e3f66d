//! Spikes: their box, their closed schema, and `discard`.

use cycle_core::{
    TaskMode, Time,
    task::Fields,
    testing::{ZONES, answered},
};
use serde_json::json;

use crate::{
    support::{ANSWERS, Place, World},
    sync::crafted::{craft, founder},
};

const SPIKE: [&str; 2] = ["--mode", "spike"];

fn map(cleanup: &str, verify: &str) -> String {
    format!("{ZONES}config:\n  spike_env: staging\n  spike_cleanup: '{cleanup}'\n  spike_verify: '{verify}'\n")
}

fn with_commands(cleanup: &str, verify: &str) -> Place {
    let dev = World::new().project();
    dev.write(".zones/zones.yml", &map(cleanup, verify));
    dev.set_up(&[]);
    dev
}

#[test]
fn discard_keeps_all_the_work_and_resets_the_branch() {
    let dev = with_commands("rm scratch.txt; echo $CYCLE_TASK $CYCLE_SPIKE_ENV > ../cleaned", "test ! -e scratch.txt");
    let base = dev.git(&["rev-parse", "HEAD"]);
    let id = dev.start("Try it", &SPIKE);
    dev.write("src/committed.rs", "committed");
    dev.git(&["rm", "--quiet", "--cached", "src/lib.rs"]);
    dev.write("src/.gitignore", "lib.rs");
    dev.commit("Try");
    dev.write("README.md", "staged");
    dev.git(&["add", "README.md"]);
    let work = [
        ("README.md", "edited"),
        ("src/lib.rs", "ignored by the spike"),
        ("scratch.txt", "deleted by the clean-up"),
        ("new dir/*é.txt", "untracked"),
        (".zones/zones.yml", &map("touch ../unpublished", "true")),
    ];
    work.iter().for_each(|(path, text)| dev.write(path, text));
    dev.write("CLAUDE.local.md", "ignored");

    let run = dev.agent().ok(&["discard", "--json"]).says("only published commands run");
    let (task, backup) = (run.json(), format!("refs/cycle-backup/{id}"));
    assert_eq!((&task["state"], &task["discarded"]["backup"]), (&json!("canceled"), &json!(backup)));
    assert_eq!((dev.read("../cleaned"), dev.has("../unpublished")), (format!("{id} staging\n"), false));
    assert_eq!((dev.git(&["rev-parse", "HEAD"]), dev.git(&["status", "--porcelain"])), (base, String::new()));
    assert!(dev.has("CLAUDE.local.md") && !dev.has("new dir"));
    dev.edit("src/more.rs", "").exits(2);
    dev.ok(&["sync"]);
    assert!(!dev.world.remote().git(&["for-each-ref"]).contains("backup"));

    dev.run("sh", &["-c", task["restore"].as_str().unwrap()]).ok();
    for (path, text) in work.into_iter().chain([("src/committed.rs", "committed")]) {
        assert_eq!(dev.read(path), text);
    }
    assert_eq!(dev.git(&["show", &format!("{backup}^:README.md")]), "staged");
}

#[test]
fn what_is_left_is_reported_and_a_failed_check_still_ends_the_spike() {
    let dev = with_commands("true", "echo table tmp_1 is still there; exit 3");
    let earlier = dev.start("Earlier", &["--here"]);
    dev.ok(&["verify", "--close"]);
    dev.write("notes.txt", "from before the spike");
    let id = dev.start("Try it", &SPIKE);
    dev.write("src/try.rs", "try");
    dev.commit("Try");
    dev.git(&["push", "--quiet", "origin", "HEAD"]);
    let run = dev.cycle(&["discard"]).refused("may be left in staging").says("table tmp_1 is still there");
    run.says("left       notes.txt").says(&format!("still on   origin/task/{id}-try-it")).says("git switch --create");
    let status = format!("A  .zones/audit/{earlier}.md\nA  .zones/tasks/{earlier}.md\n?? notes.txt");
    assert_eq!(dev.git(&["status", "--porcelain"]), status);
    dev.ok(&["log", &id]).says("Canceled").says("spike_verify failed");
}

#[test]
fn a_spike_on_the_trunk_leaves_what_others_pushed() {
    let dev = World::new().board();
    dev.start("Try it", &["--mode", "spike", "--here"]);
    dev.write("ours.txt", "ours");
    dev.commit("Ours");
    let other = dev.world.clone_as("other");
    other.write("theirs.txt", "theirs");
    other.commit("Theirs");
    other.git(&["push", "--quiet"]);
    dev.git(&["pull", "--quiet"]);
    let discarded = dev.json(&["discard"])["discarded"].take();
    assert_eq!((&discarded["undone"], &discarded["on_trunk"]), (&json!(["ours.txt"]), &json!(1)));
    assert_eq!(dev.git(&["rev-parse", "HEAD"]), other.git(&["rev-parse", "HEAD"]));
}

#[test]
fn a_spike_is_discarded_from_elsewhere_and_the_set_up_survives_uncommitted() {
    let dev = World::new().project();
    dev.ok(&["init", "--yes"]);
    let task = dev.json(&[&["start", "Beside", "--worktree"], &SPIKE[..], &ANSWERS[..]].concat());
    let beside = dev.at(task["worktree"].as_str().unwrap());
    beside.write("try.txt", "try");
    dev.write("mine.txt", "mine");
    dev.ok(&["discard", task["id"].as_str().unwrap()]);
    assert!(dev.has("mine.txt") && !beside.has("try.txt") && beside.has(".zones/board.json"));

    dev.commit("Set up");
    let id = dev.start("Left behind", &SPIKE);
    dev.write("try.txt", "try");
    dev.commit("Try");
    dev.git(&["switch", "--quiet", "main"]);
    dev.write("try.txt", "not the spike's");
    dev.ok(&["discard", &id]);
    assert_eq!(dev.read("try.txt"), "not the spike's");
    assert_eq!(dev.git(&["rev-parse", "@{-1}"]), dev.git(&["rev-parse", "main"]));
    assert_eq!(dev.git(&["show", &format!("refs/cycle-backup/{id}:try.txt")]), "try");
}

#[test]
#[cfg(unix)]
fn files_that_became_folders_and_folders_that_became_links_are_read_and_undone() {
    let dev = World::new().board();
    dev.start("Reshape", &SPIKE);
    dev.run("sh", &["-c", "rm README.md && mv migrations ../outside && ln -s ../outside migrations"]).ok();
    dev.write("README.md/inside.txt", "inside");
    dev.git(&["init", "--quiet", "nested"]);
    dev.ok(&["verify"]).says("D README.md").says("A README.md/inside.txt").says("D migrations/0001_init.sql");
    assert_eq!(dev.json(&["discard"])["discarded"]["left"], json!(["nested/"]));
    assert_eq!(dev.git(&["status", "--porcelain"]), "?? nested/");
    assert!(dev.has("../outside/0001_init.sql"));
}

#[test]
fn a_spike_may_hold_the_first_commit() {
    let solo = World::new().user("solo");
    solo.git(&["init", "--quiet", "fresh"]);
    let solo = solo.at("fresh");
    solo.ok(&["init", "--yes"]);
    let id = solo.start("Begin", &SPIKE);
    solo.write("main.py", "print()");
    solo.commit("Begin");
    solo.ok(&["discard", "--note", "A queue is too slow"]);
    solo.ok(&["log", &id]).says("A queue is too slow");
    assert!(!solo.has("main.py") && solo.has(".zones/board.json"));
    assert_eq!(solo.git(&["show", &format!("refs/cycle-backup/{id}:main.py")]), "print()");
}

#[test]
fn a_refused_discard_runs_and_changes_nothing() {
    let dev = with_commands("touch ../cleaned", "true");
    let colleague = dev.world.member(&dev, "colleague");
    let spike = dev.start("Try it", &["--mode", "spike", "--here"]);
    dev.ok(&["sync"]);
    colleague.ok(&["sync"]);
    colleague.cycle(&["discard", &spike]).refused("is held by admin@example.com");

    dev.git(&["branch", "side"]);
    dev.git(&["switch", "--quiet", "side"]);
    dev.git(&["commit", "--quiet", "--allow-empty", "--message", "Side"]);
    dev.git(&["switch", "--quiet", "main"]);
    dev.git(&["merge", "--quiet", "--no-ff", "--no-commit", "side"]);
    dev.cycle(&["discard"]).refused("in the middle of a merge");
    dev.git(&["merge", "--abort"]);

    dev.ok(&["pause", "--reason", "A hotfix"]);
    let hotfix = dev.start("Hotfix", &["--here"]);
    dev.write("fix.txt", "fix");
    dev.cycle(&["discard"]).refused("is not a spike").says("cycle cancel");
    dev.cycle(&["discard", &spike]).refused(&format!("{hotfix} has run on main since"));
    assert!(dev.has("fix.txt") && !dev.has("../cleaned"));
    assert_eq!(dev.git(&["for-each-ref", "refs/cycle-backup"]), "");
}

#[test]
fn nothing_opens_the_schema_to_a_spike() {
    let dev = World::new().governed();
    dev.cycle(&[&["start", "Try", "--zone", "schema"], &SPIKE[..], &ANSWERS[..]].concat())
        .refused("a spike never opens");
    dev.start("Try", &SPIKE);
    let ask = ["request-access", "--zone", "schema", "--reason", "A column", "--alternative", "None"];
    dev.cycle(&ask).refused("spike");
    dev.ok(&["scope", "--mode", "standard"]);
    dev.edit("migrations/0002.sql", "").exits(2).says("a spike never opens");
    dev.write("migrations/0002.sql", "");
    dev.cycle(&["verify", "--close"]).refused("a spike never opens");
}

#[test]
fn after_seven_days_a_spike_can_only_end() {
    let (dev, key) = founder(&World::new().project());
    let base = dev.git(&["rev-parse", "HEAD"]);
    craft(&dev, |history| {
        history.clock = Time::from(std::time::SystemTime::now() - std::time::Duration::from_secs(8 * 24 * 3600));
        let task = history.file(&key, Fields { mode: Some(TaskMode::Spike), ..answered("Old", &[]) });
        let start = cycle_core::event::Start { base: Some(base), ..history.starting(task, "main") };
        history.sign(&key, Some(task), cycle_core::event::Body::Started(Box::new(start)));
    });
    let id = dev.json(&["show"])["id"].as_str().unwrap().to_owned();
    dev.cycle(&["renew"]).refused(&format!("cycle discard {id}"));
    dev.edit("late.txt", "").exits(2);
    dev.ok(&["pause", "--reason", "A fresh start"]);
    dev.cycle(&["start", &id]).refused("ran out of its 7 days");
    assert_eq!(dev.json(&["discard"])["state"], "canceled");
}
