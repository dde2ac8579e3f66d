//! What git brings in stays, and an edit that git would discard is kept.

use serde_json::json;

use super::{AS_COMMITTED, Call, INIT, Told, by_hand, plain, shell, working};

#[test]
fn an_edit_committed_in_the_same_command_goes_back_and_is_on_the_record() {
    let dev = working();
    shell(&dev, &format!("echo bad > {INIT}; echo ok > src/a.rs; git add -A; git commit -qm x"))
        .reverts()
        .says("A commit");
    assert_eq!(dev.read(INIT), AS_COMMITTED);
    shell(&dev, "git commit -qm undo").quiet();
    dev.ok(&["verify", "--close"]).says(&format!("Containment put back 1 file: {INIT}"));
}

#[test]
fn what_git_brings_in_stays() {
    let dev = working();
    let other = dev.world.clone_as("other");
    let publish = |path: &str, text: &str| {
        other.write(path, text);
        other.commit("Upstream");
        other.git(&["push", "--quiet"]);
    };
    dev.write("src/a.rs", "a\n");
    dev.commit("Work");
    publish(INIT, "1\n2\n3\n4\n5\n6\n7\n");
    shell(&dev, "git pull -q --rebase origin main").quiet();
    publish("migrations/2.sql", "two\n");
    shell(&dev, "git pull -q --no-edit origin main").quiet();
    for script in ["git switch -q main", "git switch -q -", "git reset -q --hard HEAD^", "git cherry-pick origin/main"]
    {
        shell(&dev, script).quiet();
    }

    dev.write(INIT, "one\n2\n3\n4\n5\n6\n7\n");
    dev.write("migrations/3.sql", "untracked\n");
    shell(&dev, "git stash -qu").quiet();
    shell(&dev, "git stash pop -q").quiet();
    publish(INIT, "1\n2\n3\n4\n5\n6\nseven\n");
    shell(&dev, "git stash -q; git pull -q --no-edit origin main; git stash pop -q").quiet();
    assert_eq!((dev.read(INIT), dev.has("migrations/3.sql")), ("one\n2\n3\n4\n5\n6\nseven\n".into(), true));
    assert_eq!(dev.json(&["reverted"]), json!([]));
}

#[test]
fn content_that_a_command_chooses_through_git_is_a_write() {
    let dev = working();
    dev.write(INIT, "second\n");
    dev.commit("Second");
    for script in [
        format!("git checkout -q main -- {INIT}"),
        format!("git show -R -- {INIT} | git apply --index"),
        "git revert -n HEAD".into(),
    ] {
        shell(&dev, &script).reverts();
        assert_eq!(
            (dev.read(INIT), dev.git(&["status", "--short", "migrations"])),
            ("second\n".into(), String::new()),
            "{script}"
        );
    }
}

#[test]
fn a_discarded_edit_is_kept_where_git_does_not_reach() {
    let dev = working();
    by_hand(&dev, INIT, "an hour of work\n");
    dev.git(&["add", INIT]);
    shell(&dev, "git reset -q --hard; git gc -q --prune=now").says("cycle kept").says("--restore 1");
    assert_eq!(dev.read(INIT), AS_COMMITTED);
    dev.git(&["clean", "-qfdx"]);
    dev.ok(&["reverted"]).says(&format!("discarded {INIT}"));
    dev.ok(&["reverted", "--restore", "1"]);
    assert_eq!(dev.read(INIT), "an hour of work\n");
}

#[test]
fn another_work_tree_is_watched_when_a_command_enters_it_or_removes_it() {
    let dev = working();
    dev.git(&["worktree", "add", "--quiet", "-b", "side", "../side"]);
    let (side, mut call) = (dev.at("../side"), Call::new(&dev, &format!("echo bad > {INIT}")));
    let script = call.payload["tool_input"]["command"].as_str().unwrap().to_owned();
    call.payload["tool_input"]["command"] = format!("cd ../side && {script}").into();
    call.begin().end().reverts();
    assert_eq!(side.read(INIT), AS_COMMITTED);

    by_hand(&side, INIT, "a person's\n");
    let mut call = Call::new(&dev, "");
    call.payload["tool_input"]["command"] = "git worktree remove --force ../side".into();
    call.begin().end().says("--restore 2");
    dev.ok(&["reverted", "--restore", "2"]);
    assert_eq!(dev.read(INIT), "a person's\n");
}

#[test]
fn an_edit_is_kept_however_its_work_tree_is_named() {
    let dev = working();
    for (name, command) in
        [("a", "git worktree remove -f a"), ("b", "for w in ../b; do git worktree remove -f $w; done")]
    {
        dev.git(&["worktree", "add", "--quiet", &format!("../{name}")]);
        by_hand(&dev.at(format!("../{name}")), INIT, name);
        plain(&dev, command).says("--restore");
    }
    dev.ok(&["reverted", "--restore", "2"]);
    assert_eq!(dev.read(INIT), "b");
}

#[test]
fn an_edit_that_only_the_index_had_is_kept() {
    let dev = working();
    by_hand(&dev, INIT, "staged\n");
    dev.git(&["add", INIT]);
    by_hand(&dev, INIT, "on disk\n");
    plain(&dev, "git reset --hard").says("--restore 2");
    for (number, text) in [("1", "on disk\n"), ("2", "staged\n")] {
        dev.ok(&["reverted", "--restore", number]);
        assert_eq!(dev.read(INIT), text);
    }
}

#[test]
fn a_stash_that_took_the_hooks_own_files_still_applies() {
    let dev = working();
    dev.edit("src/before.rs", "new\n").ok();
    plain(&dev, "git stash --all");
    dev.edit("src/between.rs", "new\n").ok();
    plain(&dev, "git stash pop");
    assert_eq!(dev.git(&["stash", "list"]), "");
    let files = dev.json(&["verify"])["audit"]["diff"]["files"].take();
    assert_eq!(files.as_array().unwrap().iter().filter(|file| file["observed"] == true).count(), 2, "{files}");
}

#[test]
fn a_large_fetch_leaves_the_tasks_zone_open() {
    let dev = working();
    let other = dev.world.member(&dev, "other");
    let tasks: String = (0..250).map(|number| format!("{{\"title\": \"Task {number}\"}}\n")).collect();
    other.cycle_with(&["intake", "--from", "-"], tasks).ok();
    other.ok(&["sync"]);
    dev.git(&["fetch", "--quiet"]);
    dev.edit("src/billing/a.rs", "granted\n").ok();
    shell(&dev, &format!("echo more >> src/billing/a.rs; echo bad > {INIT}")).reverts().never_says("src/billing");
}

#[test]
fn a_conflict_in_a_closed_zone_may_be_resolved_on_the_record() {
    let dev = working();
    let other = dev.world.clone_as("other");
    for (place, text) in [(&dev, "ours\n"), (&other, "theirs\n")] {
        place.write(INIT, text);
        place.write("migrations/2.sql", text);
        place.commit("Change");
    }
    other.git(&["push", "--quiet"]);
    shell(&dev, "git pull -q origin main || true").quiet();
    dev.edit(INIT, "theirs\n").ok();
    dev.edit("migrations/3.sql", "not in conflict\n").exits(2);
    shell(&dev, "echo theirs > migrations/2.sql; git add -A; git commit -qm Merge").quiet();
    dev.edit(INIT, "again\n").exits(2);
    dev.ok(&["verify", "--close"]).says(&format!("resolved in a closed zone: {INIT}, migrations/2.sql"));
}
