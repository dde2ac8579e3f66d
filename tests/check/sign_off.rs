//! `sign-off`: an owner signs content.

use serde_json::json;

use super::{
    Approved, MIGRATION, PASSES, approved, findings,
    invoice::{
        INVOICE, land, lines, merge, move_the_trunk, rebase, require_all_on_time, squash_onto, state_after_sync,
        submitted_on, with_invoice,
    },
    push,
};
use crate::support::{Place, World};

#[test]
fn one_command_covers_a_branch_with_no_task_and_nothing_later() {
    let world = World::new();
    let admin = world.governed();
    let (owner, bot) = (world.member(&admin, "owner"), world.clone_as("bot"));
    bot.write(MIGRATION, "CREATE INDEX due;\n");
    bot.write("src/lib.rs", "not in a zone\n");
    push(&bot, "bump");
    assert_eq!(findings(&bot, &[]), [format!("task {MIGRATION}")]);

    _ = [&admin, &owner].map(|place| place.git(&["fetch", "--quiet"]));
    admin.cycle(&["sign-off", "bump", "--yes"]).refused("you own none").says("owner@example.com");
    owner.agent().cycle(&["sign-off", "bump", "--yes"]).refused("person");
    owner.cycle(&["sign-off", "bump"]).refused("cycle sign-off bump --yes");
    assert_eq!(owner.json(&["list"]), json!([]));
    owner.ok(&["sign-off", "bump", "--yes"]).says("+CREATE INDEX due;").never_says("not in a zone");
    owner.ok(&["sync"]);
    assert_eq!(findings(&bot, &[]), PASSES);
    land(&bot);
    bot.write(MIGRATION, "DROP TABLE invoices;\n");
    bot.commit("More");
    assert_eq!(findings(&bot, &[]), [format!("task {MIGRATION}")]);

    let closed = owner.json(&["sync", "--close-merged"]);
    assert_eq!(closed["closed"].as_array().unwrap().len(), 1, "{closed}");
    owner.git(&["pull", "--quiet"]);
    owner.ok(&["why", MIGRATION]).says("owner@example.com signed off this content").never_says("agreed to the goal");
    assert_eq!(owner.json(&["audit"])["changes"][0]["signed_off_by"], json!(["owner@example.com"]));
}

#[test]
fn a_branch_is_signed_off_although_the_trunk_edits_its_file_before_and_afterwards() {
    for way in [merge, rebase, |bot: &Place| squash_onto(bot, "main")] {
        let dev = with_invoice(&World::new());
        let (owner, bot) = (dev.world.member(&dev, "owner"), dev.world.clone_as("bot"));
        bot.write(INVOICE, &lines(&[2]));
        push(&bot, "bump");
        move_the_trunk(&dev);
        dev.ok(&["sync"]);
        owner.git(&["fetch", "--quiet"]);
        owner.ok(&["sign-off", "bump", "--yes", "--sync"]).says("+line 2, edited").never_says("line 18");
        submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[10, 18])));
        squash_onto(&dev, "main");
        dev.ok(&["sync"]);
        assert_eq!(findings(&bot, &[]), PASSES);
        way(&bot);
        let filed = owner.json(&["list"]).as_array().unwrap().iter().find(|it| it["branch"] == "bump").unwrap().clone();
        assert_eq!(state_after_sync(&owner, filed["id"].as_str().unwrap()), "done");
        require_all_on_time(&owner);
    }
}

#[test]
fn a_reviewer_on_a_stale_checkout_signs_and_closes_the_latest_submission() {
    let Approved { dev, owner, task, .. } = approved();
    owner.git(&["fetch", "--quiet"]);
    owner.git(&["switch", "--quiet", "work"]);
    dev.write(MIGRATION, "ALTER TABLE invoices ADD paid date;\n");
    dev.ok(&["submit"]);
    push(&dev, "work");
    owner.git(&["fetch", "--quiet"]);
    owner.ok(&["sync"]);
    owner.write("src/billing/notes.txt", "the reviewer's own\n");

    owner.ok(&["sign-off", &task, "--yes"]).says("ADD paid date").never_says("notes.txt +");
    let closed = owner.json(&["verify", &task, "--close"]);
    let files = closed["audit"]["diff"]["files"].as_array().unwrap();
    let blob = dev.git(&["rev-parse", &format!("HEAD:{MIGRATION}")]);
    assert_eq!(files.iter().map(|it| [&it["path"], &it["blob"]]).collect::<Vec<_>>(), [[MIGRATION, &blob]]);
    owner.ok(&["why", MIGRATION]).says("signed off this content").says("agreed to the goal");
}

#[test]
fn what_landed_unlike_its_submission_closes_only_once_it_is_signed_off() {
    let Approved { dev, owner, task, .. } = approved();
    dev.ok(&["submit"]);
    dev.write(MIGRATION, "DROP TABLE invoices;\n");
    dev.git(&["reset", "--quiet", "--soft", "origin/main"]);
    push(&dev, "main");
    owner.ok(&["sync", "--close-merged"]);
    assert_eq!(owner.json(&["show", &task])["state"], "in_review");
    owner.cycle(&["audit"]).exits(1);
    owner.ok(&["sign-off", &dev.git(&["rev-parse", "HEAD"]), "--yes"]).says("+DROP TABLE").says(&task);
    owner.ok(&["audit"]).says("LATE");
    owner.ok(&["sync", "--close-merged"]);
    assert_eq!(owner.json(&["show", &task])["state"], "done");
}

#[test]
fn a_withdrawn_sign_off_covers_nothing_in_a_zone_that_needs_no_approval() {
    let world = World::new();
    let owner = world.member(&world.governed(), "owner");
    owner.git(&["switch", "--quiet", "--create", "own"]);
    owner.write(INVOICE, "the owner's own edit\n");
    owner.commit("Edit");
    let signed = owner.json(&["sign-off", "--yes"]);
    assert_eq!(findings(&owner, &[]), PASSES);
    let shown = owner.json(&["show", signed["id"].as_str().unwrap()]);
    owner.ok(&["deny", shown["requests"][0]["id"].as_str().unwrap()]);
    assert_eq!(findings(&owner, &[]), [format!("zone {INVOICE}")]);
    land(&owner);
    owner.ok(&["sync"]).says("the audit does not cover");
    assert_eq!(owner.json(&["show", signed["id"].as_str().unwrap()])["state"], "in_review");
}

#[test]
fn a_colleagues_close_of_unsubmitted_work_says_that_it_needs_a_sign_off() {
    let Approved { dev, owner, task, .. } = approved();
    land(&dev);
    let other = dev.world.member(&dev, "other");
    other.ok(&["verify", &task, "--close", "--commit", "origin/main"]).says(&format!("cycle sign-off {task}"));
    other.ok(&["sync"]);
    other.cycle(&["audit"]).refused("did not submit");
    owner.git(&["pull", "--quiet"]);
    owner.ok(&["sync"]);
    owner.ok(&["sign-off", &task, "--yes"]).says("+ALTER TABLE");
    owner.ok(&["audit"]);
}

#[test]
fn a_submission_that_landed_altered_cannot_land_after_a_revert() {
    let dev = with_invoice(&World::new());
    let owner = dev.world.member(&dev, "owner");
    dev.start("Edit", &["--zone", "billing"]);
    dev.write(INVOICE, &lines(&[2]));
    dev.ok(&["submit"]);
    dev.write(INVOICE, &lines(&[2, 3]));
    push(&dev, "main");
    owner.ok(&["sync", "--close-merged"]);
    owner.ok(&["sign-off", &dev.git(&["rev-parse", "HEAD"]), "--yes"]);
    owner.ok(&["sync", "--close-merged"]).says("Closed");
    dev.write(INVOICE, &lines(&[]));
    push(&dev, "main");
    dev.write(INVOICE, &lines(&[2]));
    dev.commit("Again");
    assert_eq!(findings(&dev, &[]), [format!("content {INVOICE}")]);
}

#[test]
fn a_sign_off_shows_the_versions_between_the_commits() {
    let world = World::new();
    let owner = world.member(&world.governed(), "owner");
    owner.git(&["switch", "--quiet", "--create", "own"]);
    for text in ["DROP TABLE invoices;\n", "ALTER TABLE invoices ADD due date;\n"] {
        owner.write(MIGRATION, text);
        owner.commit("Change");
    }
    owner.ok(&["sign-off", "--yes"]).says("+ALTER TABLE").says("+DROP TABLE");
    assert_eq!(findings(&owner, &[]), PASSES);
}

/// The owner, and a member whose task has drafted in a zone that asks for a sign-off. The trunk says so, and no policy.
fn drafted_under_a_merged_map() -> (Place, Place) {
    let world = World::new();
    let admin = world.governed();
    let (owner, dev) = (world.member(&admin, "owner"), world.member(&admin, "dev"));
    let zone = "zones:\n  - {id: mail, risk: medium, sign_off: true, owner: owner@example.com, paths: [mail/**]}\n";
    admin.write(".zones/zones.yml", &admin.read(".zones/zones.yml").replacen("zones:\n", zone, 1));
    push(&admin, "main");
    dev.git(&["pull", "--quiet"]);
    dev.start("Mail", &["--zone", "mail"]);
    _ = ["mail/auth.rs", "mail/send.rs"].map(|path| dev.write(path, "new\n"));
    dev.ok(&["submit"]).says("The merge waits for the sign-off");
    push(&dev, "work");
    owner.git(&["fetch", "--quiet"]);
    (owner, dev)
}

#[test]
fn an_owner_hears_of_each_sign_off_that_check_asks_for() {
    let (owner, dev) = drafted_under_a_merged_map();
    let task = dev.json(&["show"])["id"].as_str().unwrap().to_owned();
    let is_asked = || {
        owner.ok(&["sync"]);
        owner.ok(&["requests"]).stdout.contains(&task)
    };
    for dropped in ["mail/auth.rs", ""] {
        assert!(is_asked() && findings(&dev, &[]) != PASSES);
        owner.ok(&["sign-off", &task, "--yes", "--sync"]);
        assert!(!is_asked() && findings(&dev, &[]) == PASSES);
        if !dropped.is_empty() {
            dev.git(&["rm", "--quiet", dropped]);
            dev.git(&["commit", "--quiet", "--amend", "--no-edit"]);
            dev.ok(&["submit"]);
            dev.git(&["commit", "--quiet", "--amend", "--no-edit", "--all"]);
            dev.git(&["push", "--quiet", "--force", "origin", "HEAD:work"]);
            owner.git(&["fetch", "--quiet"]);
        }
    }
}
