//! Which files a close takes to be the task's.

use serde_json::{Value, json};

use crate::support::{Place, World};

fn touched(place: &Place, options: &[&str]) -> Value {
    let files = place.json(&[&["verify"], options].concat())["audit"]["diff"]["files"].take();
    files
        .as_array()
        .unwrap()
        .iter()
        .map(|file| format!("{} {}", file["status"].as_str().unwrap(), file["path"].as_str().unwrap()))
        .collect()
}

/// Somebody else's commit, on the remote's trunk.
fn move_the_trunk(place: &Place) {
    let other = place.world.clone_as("other");
    other.write("theirs.txt", "theirs");
    other.commit("Theirs");
    other.git(&["push", "--quiet"]);
    place.git(&["fetch", "--quiet"]);
}

#[test]
fn committed_uncommitted_untracked_and_renamed_files_all_count() {
    let dev = World::new().board();
    dev.start("Everything", &[]);
    dev.git(&["mv", "src/billing/invoice.rs", "src/reçu final.rs"]);
    dev.commit("Rename");
    dev.write("README.md", "edited");
    dev.write("new/file.txt", "");
    dev.write("CLAUDE.local.md", "ignored");
    let objects = dev.git(&["count-objects"]);
    assert_eq!(
        touched(&dev, &[]),
        json!(["M README.md", "A new/file.txt", "D src/billing/invoice.rs", "A src/reçu final.rs"])
    );
    assert_eq!(dev.git(&["count-objects"]), objects);
    dev.ok(&["verify", "--close"]).says("Hand edits and a switched-off hook look the same");
}

#[test]
fn what_came_in_from_the_trunk_is_left_out() {
    for (place, catch_up) in [(&[][..], "merge"), (&[], "rebase"), (&["--here"], "merge"), (&["--here"], "rebase")] {
        let dev = World::new().board();
        dev.start("Ours", place);
        dev.write("ours.txt", "ours");
        dev.commit("Ours");
        move_the_trunk(&dev);
        dev.git(&[catch_up, "--quiet", "origin/main"]);
        assert_eq!(touched(&dev, &[]), json!(["A ours.txt"]), "{place:?} {catch_up}");
        dev.git(&["push", "--quiet", "origin", "HEAD:main"]);
        assert_eq!(touched(&dev, &[]), json!(["A ours.txt"]), "{place:?} {catch_up}, pushed");
    }
}

#[test]
fn a_task_is_closed_from_the_trunk_after_a_plain_merge() {
    let dev = World::new().board();
    let id = dev.start("Merged", &[]);
    dev.write("ours.txt", "ours");
    dev.commit("Ours");
    dev.git(&["switch", "--quiet", "main"]);
    dev.git(&["merge", "--quiet", "--no-ff", "-"]);
    assert_eq!(touched(&dev, &[&id]), json!(["A ours.txt"]));
}

#[test]
fn squashed_work_is_found_with_the_branch_gone() {
    for submit in [true, false] {
        let dev = World::new().board();
        let id = dev.start("Squashed", &[]);
        let branch = dev.git(&["branch", "--show-current"]);
        dev.edit("ours.txt", "ours").ok();
        if submit {
            dev.ok(&["submit"]);
        }
        dev.commit("Ours");
        move_the_trunk(&dev);
        dev.git(&["switch", "--quiet", "main"]);
        dev.git(&["pull", "--quiet"]);
        dev.git(&["merge", "--quiet", "--squash", &branch]);
        dev.commit("A message that names nothing");
        dev.write("ours.txt", "changed by later work");
        dev.write("later.txt", "later");
        dev.commit("Later");
        dev.git(&["branch", "--quiet", "-D", &branch]);
        assert_eq!(touched(&dev, &[&id, "--commit", "HEAD^"]), json!(["A ours.txt"]));
        if !submit {
            dev.cycle(&["verify", &id, "--from-history"]).refused("--commit");
            continue;
        }
        assert_eq!(touched(&dev, &[&id]), json!(["A ours.txt"]));
        assert_eq!(touched(&dev, &[&id, "--from-history"]), json!(["A ours.txt"]));
        let closed = dev.json(&["verify", &id, "--from-history", "--close"]);
        assert_eq!(closed["audit"]["diff"]["files"][0]["observed"], true);
    }
}
