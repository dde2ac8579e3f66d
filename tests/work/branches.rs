//! A trunk that `board.json` names, a renamed branch, and a detached HEAD.

use serde_json::{Value, json};

use super::closing::ask;
use crate::support::{ANSWERS, Place, World};

fn name_trunk(place: &Place, name: Value) {
    let mut anchor: Value = serde_json::from_str(&place.read(".zones/board.json")).unwrap();
    anchor["trunk"] = name;
    place.write(".zones/board.json", &format!("{anchor:#}\n"));
}

fn branch(place: &Place) -> String {
    place.git(&["branch", "--show-current"])
}

fn branches(place: &Place) -> String {
    place.git(&["for-each-ref", "--format=%(refname:short)", "refs/heads"])
}

/// As jj does it: the file is written, and the reflog has no entry.
fn detach_silently(place: &Place) {
    let file = place.git(&["rev-parse", "--git-path", "HEAD"]);
    place.write(&file, &format!("{}\n", place.git(&["rev-parse", "HEAD"])));
}

fn submitted_paths(place: &Place) -> Value {
    let files = place.json(&["submit"])["id"].take();
    place.json(&["verify", files.as_str().unwrap()])["audit"]["diff"]["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].clone())
        .collect()
}

#[test]
fn start_and_close_merged_follow_the_named_trunk_and_deploys_do_not() {
    let dev = World::new().board().with_env("CC_PRODUCTION_BRANCH", "main");
    name_trunk(&dev, json!("develop"));
    dev.commit("Name the trunk");
    dev.cycle(&[&["start", "Early"][..], &ANSWERS].concat()).refused("names develop as the trunk, and no such branch");
    dev.git(&["switch", "--quiet", "--create", "develop"]);
    dev.write("next.txt", "next");
    dev.commit("Next");
    dev.git(&["push", "--quiet", "origin", "main", "develop"]);
    dev.cycle(&["guard-deploy"]).exits(2);
    dev.git(&["switch", "--quiet", "main"]);
    dev.ok(&["guard-deploy"]);

    dev.ok(&[&["start", "Work"][..], &ANSWERS].concat()).says("develop, the trunk, and not main");
    assert!(dev.has("next.txt"));
    dev.edit("src/lib.rs", "new").ok();
    let id = dev.json(&["submit"])["id"].take();
    dev.commit("Work");
    dev.git(&["push", "--quiet", "origin", "HEAD:develop"]);
    assert_eq!(dev.json(&["sync", "--close-merged"])["closed"], json!([id]));

    dev.git(&["switch", "--quiet", "develop"]);
    assert_eq!(dev.json(&[&["start", "More"][..], &ANSWERS].concat())["from"], Value::Null);
}

#[test]
fn a_trunk_that_is_no_name_is_refused_and_uninstall_does_not_keep_it() {
    let dev = World::new().board();
    for bad in [json!(7), json!(""), json!("a\0b"), json!("--all"), json!("*")] {
        name_trunk(&dev, bad);
        dev.cycle(&[&["start", "Work"][..], &ANSWERS].concat()).refused("`trunk`");
    }
    name_trunk(&dev, json!("main"));
    dev.ok(&["init", "--yes"]);
    assert!(dev.read(".zones/board.json").contains(r#""trunk": "main""#));
    dev.ok(&["uninstall"]);
    assert!(!dev.has(".zones/board.json"));
}

#[test]
fn a_renamed_branch_keeps_its_task_and_its_approval() {
    let dev = World::new().governed();
    let owner = dev.world.member(&dev, "owner");
    dev.commit("Admit");
    let (id, old) = (dev.start("Column", &[]), branch(&dev));
    let request = ask(&dev, "schema");
    dev.ok(&["sync"]);
    for command in [&["sync"][..], &["approve", &request], &["sync"]] {
        owner.ok(command);
    }
    dev.ok(&["sync"]);
    dev.edit("migrations/0002.sql", "one").ok();
    dev.commit("One");
    dev.git(&["branch", "--move", "first"]);
    dev.git(&["branch", "--move", "column"]);
    dev.edit("migrations/0002.sql", "two").ok();
    for command in ["status", "renew", "show"] {
        dev.ok(&[command]).says(&id).says("column").never_says(&old);
    }
    dev.ok(&["context"]).says(&id).says("schema");
    dev.cycle(&[&["start", "Second", "--here"][..], &ANSWERS].concat()).refused("already runs on column");
    assert_eq!(submitted_paths(&dev), json!(["migrations/0002.sql"]));
    dev.commit("Two");
    dev.edit("migrations/0002.sql", "three").exits(2).says("is in review").never_says(&old);

    dev.git(&["switch", "--quiet", "main"]);
    dev.ok(&["start", &id, "--reason", "Review"]).never_says(&old);
    assert_eq!((branch(&dev), branches(&dev)), ("column".into(), "column\nmain".into()));
    dev.ok(&["pause", "--reason", "Lunch"]);
    dev.ok(&["start", &id, "--here"]);
    dev.edit("migrations/0002.sql", "three").ok();
    dev.commit("Three");

    dev.git(&["switch", "--quiet", "main"]);
    dev.cycle(&["start", &id]).refused("git switch column && cycle renew").never_says(&old);
    dev.git(&["switch", "--quiet", "column"]);
    assert_eq!(dev.json(&["verify", "--close"])["audit"]["branch"], old);
}

#[test]
fn a_former_name_counts_only_while_no_branch_has_it() {
    for options in [&[][..], &["--ref-format=reftable"]] {
        let world = World::new();
        world.board();
        let dev = world.user("admin");
        dev.git(&[&["clone", "--quiet"], options, &[&world.remote_url(), "second"]].concat());
        let dev = dev.at("second");
        dev.ok(&["pair"]);
        let (_, old) = (dev.start("Work", &[]), branch(&dev));
        dev.git(&["branch", "--move", "mine"]);
        dev.edit("a.rs", "a").ok();
        dev.git(&["branch", &old, "main"]);
        dev.edit("a.rs", "a").exits(2).says("no task is active on branch mine");
        dev.git(&["branch", "--quiet", "--delete", &old]);
        dev.edit("a.rs", "a").ok();
        dev.git(&["branch", "--copy", "copy"]);
        dev.git(&["switch", "--quiet", "copy"]);
        dev.edit("a.rs", "a").exits(2).says("no task is active on branch copy");
    }
}

#[test]
fn the_hint_for_a_deleted_branch_works() {
    let dev = World::new().board();
    let (id, old) = (dev.start("Work", &[]), branch(&dev));
    dev.git(&["switch", "--quiet", "main"]);
    dev.git(&["branch", "--quiet", "--delete", &old]);
    let refused = dev.cycle(&["start", &id, "--json"]).exits(1).json();
    let fix = refused["failures"][0]["fix"].as_str().unwrap();
    assert!(!fix.contains(&old), "{fix}");
    dev.run("sh", &["-c", fix]).ok();
    dev.edit("a.rs", "a").ok();
}

#[test]
fn a_detached_head_belongs_to_the_branch_that_it_was_last_on() {
    let by_git = |place: &Place| _ = place.git(&["switch", "--quiet", "--detach"]);
    for (detach, option) in
        [(by_git as fn(&Place), None), (detach_silently, None), (detach_silently, Some("--worktree"))]
    {
        let first = World::new().board();
        let id = first.start("Work", option.as_slice());
        let dev = if option.is_some() { first.at(format!("../admin-{id}")) } else { first };
        detach(&dev);
        dev.edit("a.rs", "a").ok();
        dev.commit("Ahead of the branch");
        dev.edit("b.rs", "b").ok();
        let status = dev.json(&["status"]);
        assert_eq!((&status["task"]["id"], &status["grant"]["ours"]), (&json!(id), &json!(true)));
        dev.ok(&["renew"]);
        assert_eq!(submitted_paths(&dev), json!(["a.rs", "b.rs"]));
        dev.commit("Submitted");
        dev.edit("c.rs", "c").exits(2).says("is in review");
        dev.ok(&["start", &id, "--reason", "Review"]);
        assert!(dev.has("a.rs") && branch(&dev).is_empty());
        dev.edit("c.rs", "c").ok();
        assert_eq!(dev.json(&["verify", "--close"])["audit"]["diff"]["count"], 3);
    }
}

#[test]
fn a_head_that_is_detached_from_another_branch_has_no_grant() {
    let dev = World::new().board();
    dev.start("Work", &[]);
    dev.git(&["switch", "--quiet", "--detach"]);
    dev.edit("a.rs", "a").ok();
    dev.git(&["switch", "--quiet", "main"]);
    dev.git(&["switch", "--quiet", "--detach"]);
    dev.edit("a.rs", "a").exits(2).says("no task is active on a detached HEAD");
}

#[test]
fn a_start_that_leaves_detached_commits_says_how_to_keep_them() {
    let dev = World::new().board();
    let (_, first) = (dev.start("First", &[]), branch(&dev));
    detach_silently(&dev);
    dev.commit("Ahead");
    let head = dev.git(&["rev-parse", "HEAD"]);
    dev.ok(&[&["start", "Second"][..], &ANSWERS].concat()).says(&format!("git branch --force {first} {head:.12}"));
}

#[test]
fn a_spike_is_discarded_from_a_renamed_branch_and_a_detached_head() {
    for is_detached in [false, true] {
        let dev = World::new().board();
        let id = dev.start("Try", &["--mode", "spike"]);
        dev.write("one.rs", "one");
        dev.commit("One");
        dev.git(&["branch", "--move", "try"]);
        if is_detached {
            detach_silently(&dev);
        }
        dev.write("two.rs", "two");
        dev.commit("Two");
        dev.ok(&["discard"]);
        let main = dev.git(&["rev-parse", "main"]);
        assert_eq!(dev.git(&["rev-parse", "HEAD", "try"]), format!("{main}\n{main}"));
        assert!(!dev.has("one.rs") && !dev.has("two.rs"));
        assert_eq!(dev.git(&["show", &format!("refs/cycle-backup/{id}:two.rs")]), "two");
    }
}

#[test]
fn a_team_is_told_to_submit_and_one_person_to_close() {
    let admin = World::new().board();
    let leads = |title: &str| {
        let hint = admin.ok(&[&["start", title][..], &ANSWERS].concat()).stdout;
        hint.find("cycle submit").unwrap() < hint.find("--close").unwrap()
    };
    assert!(!leads("Alone"));
    let agents = admin.read("AGENTS.md");
    let dev = admin.world.member(&admin, "dev");
    assert!(leads("Together"));
    assert_eq!(
        [&admin, &dev].map(|place| place.read("AGENTS.md") == agents),
        [true; 2],
        "an admission changes no file"
    );
}
