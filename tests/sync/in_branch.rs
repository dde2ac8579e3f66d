//! Hosts that refuse event refs: events that travel as files in a branch, and commits by the user's identity.

use std::collections::BTreeSet;

use super::titles;
use crate::support::{Place, World};

const MIGRATION: &str = "migrations/0002_column.sql";

/// The host runs `test` for each ref that is pushed, and refuses the push if it succeeds.
fn refuse(world: &World, test: &str, reason: &str) {
    let script =
        format!("#!/bin/sh\nwhile read -r old new ref; do\n  if {test}; then echo '{reason}'; exit 1; fi\ndone\n");
    world.remote().write("hooks/pre-receive", &script);
    world.remote().run("chmod", &["+x", "hooks/pre-receive"]).ok();
}

/// A guest's clone, which may push only branches.
fn sandbox(world: &World, name: &str) -> Place {
    let place = world.clone_as(name).with_env("SANDBOX", "1");
    refuse(world, r#"[ -n "$SANDBOX" ] && [ "${ref#refs/heads/task/}" = "$ref" ]"#, "only your own branch");
    place.ok(&["pull"]);
    place
}

fn push(place: &Place) {
    place.commit("Work");
    place.git(&["push", "--quiet", "origin", "HEAD"]);
}

fn fetch_and_sync(place: &Place) -> String {
    place.git(&["fetch", "--quiet"]);
    place.ok(&["sync"]).stdout
}

fn files(place: &Place) -> BTreeSet<String> {
    place.git(&["ls-files", ".zones/events"]).lines().map(Into::into).collect()
}

#[test]
fn a_sandbox_asks_through_its_branch_and_a_denial_on_the_refs_still_counts() {
    let world = World::new();
    let owner = world.member(&world.governed(), "owner");
    let cloud = sandbox(&world, "cloud");
    let task = cloud.start("Add a column", &[]);
    cloud.cycle(&["sync"]).exits(1).says("only your own branch").says("cycle sync --in-branch");
    cloud.ok(&["sync", "--in-branch"]).says("staged in .zones/events");
    let before = files(&cloud);
    let asked = cloud.json(&["request-access", "--zone", "schema", "--reason", "A column", "--alternative", "None"]);
    let request = asked["id"].as_str().unwrap();
    assert_eq!(files(&cloud).len(), before.len() + 1);
    cloud.write(MIGRATION, "column\n");
    push(&cloud);
    let (ci, head) = (world.clone_as("ci"), cloud.git(&["rev-parse", "HEAD"]));
    let check = |head: &str| ci.cycle(&["check", "--base", "origin/main", "--head", head]);
    check(&head).refused(MIGRATION);

    assert!(fetch_and_sync(&owner).contains(request));
    owner.ok(&["approve", request, "--sync"]);
    assert_eq!(cloud.json(&["sync"])["unshared"], 0);
    assert_eq!(files(&cloud), BTreeSet::new());
    let submitted = cloud.json(&["submit"]).to_string();
    assert!(!submitted.contains(".zones/events"), "{submitted}");
    push(&cloud);
    let head = cloud.git(&["rev-parse", "HEAD"]);
    check(&head).ok().says(&task).never_says("not submitted");
    ci.ok(&["show", &task]).never_says("In Review");

    owner.ok(&["deny", request, "--reason", "Frozen", "--sync"]);
    check(&head).refused(MIGRATION);
}

#[test]
fn branches_never_conflict_and_the_trunk_is_cleared_once_the_refs_have_their_events() {
    let world = World::new();
    let admin = world.governed();
    let mut branches = Vec::new();
    for name in ["one", "two"] {
        let cloud = sandbox(&world, name);
        cloud.ok(&["sync", "--in-branch"]);
        cloud.start(name, &[]);
        (0..4).for_each(|_| _ = cloud.ok(&["note", &"The same long note. ".repeat(200)]));
        push(&cloud);
        branches.push(format!("origin/{}", cloud.git(&["branch", "--show-current"])));
    }
    admin.git(&["fetch", "--quiet"]);
    // Git's hashes of two lines collide now and then, which makes short files a few percent alike. A merge asks for 50.
    let changes =
        admin.git(&["diff", "--find-renames=25%", "--name-status", &branches[0], &branches[1], "--", ".zones/events"]);
    assert!(changes.lines().count() >= 12 && !changes.contains("\nR") && !changes.starts_with('R'), "{changes}");
    for branch in &branches {
        admin.git(&["merge", "--quiet", "--no-edit", branch]);
    }
    admin.ok(&["sync"]);
    assert_eq!((titles(&admin), files(&admin)), (vec!["one".to_owned(), "two".into()], BTreeSet::new()));
    admin.ok(&["fsck"]);
    assert_eq!(admin.json(&["sync"])["received"], 0);
}

#[test]
fn a_file_that_is_not_its_event_fails_the_check_and_so_do_too_many() {
    let world = World::new();
    let admin = world.governed();
    let cloud = sandbox(&world, "cloud");
    cloud.ok(&["sync", "--in-branch"]);
    cloud.start("Honest", &[]);
    let check = || {
        cloud.commit("Work");
        world.user("ci").at("cloud").cycle(&["check", "--base", "origin/main"])
    };
    check().ok();
    let file = files(&cloud).pop_first().unwrap();
    cloud.write(&file, &cloud.read(&file).replace("task.", "tasc."));
    check().refused(&file);
    (0..=1000).for_each(|n| cloud.write(&format!(".zones/events/{n:064x}.event"), "junk\n"));
    check().refused("at most 1000");
    cloud.git(&["push", "--quiet", "origin", "HEAD"]);
    admin.git(&["fetch", "--quiet"]);
    admin.ok(&["sync"]).says("were left there");
    assert_eq!(titles(&admin), Vec::<String>::new());
}

#[test]
fn a_host_that_checks_committers_gets_the_users_identity() {
    let world = World::new();
    let admin = world.board();
    let dev = world.member(&admin, "dev");
    refuse(&world, r#"git log --format=%ce "$new" --not --all | grep -qv @example.com"#, "unknown committer");
    for round in ["first", "second"] {
        admin.intake(&format!("admin's {round}"));
        dev.intake(&format!("dev's {round}"));
        [&admin, &dev, &admin].iter().for_each(|place| assert_eq!(place.json(&["sync"])["unshared"], 0));
    }
    assert_eq!((titles(&admin).len(), titles(&admin)), (4, titles(&dev)));
    assert_eq!(super::event_refs(&admin), super::event_refs(&world.remote()));
    dev.ok(&["fsck"]);

    refuse(&world, "true", "this repository is archived");
    dev.intake("Late");
    dev.cycle(&["sync"]).exits(1).says("hint: the host says \"this repository is archived\"");
    assert_eq!(titles(&dev).len(), 5);
}

#[test]
fn files_go_to_the_tasks_work_tree_and_stay_until_the_boards_own_remote_has_them() {
    let world = World::new();
    let admin = world.governed();
    let cloud = sandbox(&world, "cloud");
    cloud.ok(&["sync", "--in-branch"]);
    let tree = cloud.at(format!("../cloud-{}", cloud.start("Elsewhere", &["--worktree"])));
    let carried = files(&tree);
    assert!(!carried.is_empty() && files(&cloud).is_empty());
    push(&tree);
    admin.git(&["pull", "--quiet", "origin", &tree.git(&["branch", "--show-current"])]);
    admin.ok(&["sync", "--bundle", "../events.bundle"]);
    tree.ok(&["sync", "--bundle", "../events.bundle"]);
    assert_eq!((files(&admin), files(&tree)), (carried.clone(), carried.clone()));
    for place in [&admin, &tree] {
        place.ok(&["sync"]);
        assert_eq!(files(place), BTreeSet::new());
    }
    world.remote().git(&["update-ref", "-d", "refs/cycle/tasks"]);
    tree.ok(&["sync"]);
    assert_eq!(files(&tree), carried);
}
