//! Records are found by their content. `tests/histories` generates many more such cases.

use super::{
    MIGRATION, PASSES, after, approved, check, findings,
    invoice::{
        INVOICE, closed, land, lines, replay, require_all_on_time, squash_onto, state_after_sync, submitted_on,
        with_invoice,
    },
    push, runner,
};
use crate::support::{Place, World};

/// Requires that a fresh clone's audit covers everything, on time.
#[track_caller]
/// `work` has a closed task that edits line 2, and the trunk has since gained one that edits line 18.
fn rebased_onto_another_task(author: &Place, id: &str) {
    author.git(&["switch", "--quiet", "work"]);
    author.git(&["rebase", "--quiet", "origin/main"]);
    push(author, "work");
    author.world.remote().git(&["gc", "--quiet", "--prune=now"]);
    check(&runner(&author.world, "ci", "work"), &[]).ok().says(id);

    author.write(INVOICE, &lines(&[2]));
    push(author, "work");
    assert_eq!(findings(&runner(&author.world, "again", "work"), &[]), [format!("content {INVOICE}")]);
}

#[test]
fn a_rebase_passes_with_its_recorded_blob_gone_and_fails_if_it_drops_the_trunks_change() {
    let author = with_invoice(&World::new());
    let id = closed(&author, "work", &[2]);
    closed(&author, "other", &[18]);
    land(&author);
    rebased_onto_another_task(&author, &id);
}

#[test]
fn a_record_of_the_first_release_covers_the_same() {
    rebased_onto_another_task(&World::new().frozen("1/two-tasks.bundle"), "CC-4DE703");
}

#[test]
fn a_merged_tasks_branch_name_covers_no_rollback_and_its_record_no_second_landing() {
    let dev = with_invoice(&World::new());
    closed(&dev, "work", &[2]);
    land(&dev);
    dev.write(INVOICE, &lines(&[]));
    dev.commit("Roll back");
    assert_eq!(findings(&dev, &[]), [format!("content {INVOICE}")]);
    land(&dev);
    dev.write(INVOICE, &lines(&[2]));
    dev.commit("Again");
    check(&dev, &[]).refused("has landed here before");
}

#[test]
fn an_edit_does_not_enter_a_zone_through_a_rename_on_the_trunk() {
    let dev = World::new().governed();
    dev.write("src/tax.rs", &lines(&[]));
    push(&dev, "main");
    assert_eq!(after(&dev, || dev.write("src/tax.rs", &lines(&[2]))), PASSES);
    dev.git(&["switch", "--quiet", "main"]);
    dev.git(&["mv", "src/tax.rs", "src/billing/tax.rs"]);
    push(&dev, "main");
    assert_eq!(findings(&dev, &["--head", "try"]), ["task src/billing/tax.rs"]);
}

#[test]
fn a_link_or_a_submodule_above_a_zone_is_in_it_and_a_guard_file_needs_a_reason() {
    let dev = World::new().governed();
    dev.git(&["rm", "-r", "--quiet", "src"]);
    push(&dev, "main");
    assert_eq!(after(&dev, || drop(dev.run("ln", &["-s", "elsewhere", "src"]).ok())), ["task src"]);
    let submodule = || {
        std::fs::create_dir(dev.dir.join("src")).unwrap();
        dev.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},src", "1".repeat(40))]);
    };
    assert_eq!(after(&dev, submodule), ["task src"]);
    assert_eq!(after(&dev, || dev.write(".claude/settings.json", "{}\n")), ["guard_change .claude/settings.json"]);
}

#[test]
fn a_grant_covers_nothing_and_a_submission_only_its_content() {
    let dev = approved().dev;
    let ci = |name, reference| runner(&dev.world, name, reference).with_env("GITHUB_HEAD_REF", "work");
    assert_eq!(findings(&ci("ci", "work"), &[]), [format!("unsubmitted {MIGRATION}")]);
    dev.write("notes.txt", "more\n");
    dev.commit("More");
    dev.run("git", &["push", "origin", "HEAD:refs/heads/work"]).ok().says("is not submitted, so its check fails");

    dev.ok(&["submit"]);
    dev.write(MIGRATION, "DROP TABLE invoices;\n");
    push(&dev, "work");
    assert_eq!(findings(&ci("later", "work"), &[]), [format!("content {MIGRATION}")]);
}

#[test]
fn one_file_of_an_unmerged_task_can_land_sooner_in_a_task_of_its_own() {
    let dev = with_invoice(&World::new());
    let submitted = |branch: &str, files: &[&str]| {
        dev.git(&["switch", "--quiet", "--create", branch, "origin/main"]);
        let id = dev.start(branch, &["--here", "--zone", "billing"]);
        files.iter().for_each(|file| dev.write(file, &lines(&[2])));
        dev.commit("Change");
        dev.ok(&["submit"]).says(&format!("changed    {} file", files.len()));
        push(&dev, branch);
        id
    };
    submitted("large", &[INVOICE, "src/billing/tax.rs"]);
    let small = submitted("small", &[INVOICE]);
    check(&dev, &[]).ok().says(&small);
}

#[test]
fn a_pull_and_a_push_of_the_trunk_hide_nothing_that_had_landed() {
    let dev = with_invoice(&World::new());
    let colleague = dev.world.clone_as("colleague");
    colleague.write("README.md", "More\n");
    colleague.commit("Say more");
    for (branch, edited) in [("work", &[2][..]), ("undo", &[])] {
        closed(&dev, branch, edited);
        land(&dev);
    }
    let before = dev.json(&["audit", "--format", "json"])["changes"].clone();
    colleague.write("src/billing/rate.rs", "unsigned\n");
    colleague.commit("A rate");
    colleague.git(&["pull", "--quiet", "--no-edit"]);
    land(&colleague);

    let mut rows = dev.cycle(&["audit", "--format", "json"]).exits(1).json()["changes"].as_array().unwrap().clone();
    let merge = rows.pop().unwrap();
    assert_eq!((serde_json::Value::from(rows), merge["path"].as_str()), (before, Some("src/billing/rate.rs")));
    let owner = dev.world.member(&dev, "owner");
    owner.ok(&["sign-off", merge["commit"].as_str().unwrap(), "--yes", "--sync"]).says("rate.rs").never_says(INVOICE);
    dev.ok(&["audit"]);
    check(&replay(&dev, &[2]), &[]).exits(1).says("has landed here before");
}

#[test]
fn an_undone_change_is_spent_behind_a_merge_although_nobody_signed_a_tip_after_it() {
    let dev = with_invoice(&World::new());
    let colleague = dev.world.clone_as("colleague");
    colleague.write("README.md", "More\n");
    colleague.commit("Say more");
    let first = submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    submitted_on(&dev, "HEAD", || dev.write(INVOICE, &lines(&[])));
    dev.ok(&["sync"]);
    dev.git(&["push", "--quiet", "--no-verify", "origin", "HEAD:main"]);
    colleague.git(&["pull", "--quiet", "--no-edit"]);
    land(&colleague);
    dev.git(&["fetch", "--quiet"]);

    check(&replay(&dev, &[2]), &[]).exits(1).says("has landed here before");
    dev.cycle(&["audit", "--until", "origin/replay"]).exits(1).says("has landed here before");
    assert_eq!(state_after_sync(&dev, &first), "done");
}

#[test]
fn a_squashed_stack_spends_a_record_of_which_nothing_is_left() {
    squashed_with_its_undoing(Place::clone);
}

#[test]
#[ignore = "needs faketime"]
fn it_is_spent_although_it_is_dated_after_the_record_on_top() {
    squashed_with_its_undoing(|dev| dev.with_clock("+10m"));
}

fn squashed_with_its_undoing(as_submitter: impl Fn(&Place) -> Place) {
    let dev = with_invoice(&World::new());
    let parent = dev.start("Try", &["--zone", "billing"]);
    dev.write(INVOICE, &lines(&[2]));
    as_submitter(&dev).ok(&["submit"]);
    dev.commit("Try");
    dev.start("Undo", &["--zone", "billing", "--base", "HEAD"]);
    dev.write(INVOICE, &lines(&[]));
    dev.write("README.md", "It did not work\n");
    dev.ok(&["submit"]);
    dev.commit("Undo");
    let squash = dev.git(&["commit-tree", "HEAD^{tree}", "-p", "origin/main", "-m", "Both"]);
    dev.git(&["push", "--quiet", "origin", &format!("{squash}:main")]);
    check(&replay(&dev, &[2]), &[]).exits(1).says("has landed here before");
    dev.ok(&["sync"]).says(&parent);
    dev.cycle(&["audit", "--until", "origin/replay"]).exits(1).says("has landed here before");

    // The same edit is new work once its signer has seen the squash, although it starts from the commit before.
    dev.start("Try again", &["--zone", "billing", "--base", &format!("{squash}^")]);
    dev.write(INVOICE, &lines(&[2]));
    dev.ok(&["submit"]);
    dev.commit("Try again");
    check(&dev, &["--offline"]).ok();
}

#[test]
fn an_undone_edit_is_refused_if_a_rebase_would_follow_its_file_into_a_zone() {
    let dev = with_invoice(&World::new());
    dev.git(&["switch", "--quiet", "--create", "work"]);
    let text = dev.read("src/lib.rs");
    for content in ["a trial\n", &text] {
        dev.write("src/lib.rs", content);
        push(&dev, "work");
    }
    dev.start("Move", &["--zone", "billing", "--base", "origin/main"]);
    dev.git(&["mv", "src/lib.rs", "src/billing/lib.rs"]);
    dev.ok(&["submit"]);
    dev.commit("Move");
    land(&dev);
    check(&runner(&dev.world, "ci", "work"), &[]).exits(1).says("src/billing/lib.rs").says("a rebase");
}

#[test]
fn a_squashed_stack_that_edits_one_line_twice_needs_no_version_between() {
    let dev = with_invoice(&World::new());
    let colleague = dev.world.member(&dev, "colleague");
    submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[18])));
    squash_onto(&dev, "main");
    submitted_on(&dev, "origin/main^", || dev.write(INVOICE, &lines(&[2]).replace("edited", "a draft")));
    let child = submitted_on(&dev, "HEAD", || dev.write(INVOICE, &lines(&[2])));
    dev.ok(&["sync"]);
    let tree = dev.git(&["merge-tree", "--write-tree", "origin/main", "HEAD"]);
    let squash = dev.git(&["commit-tree", &tree, "-p", "origin/main", "-m", "Both"]);
    dev.git(&["push", "--quiet", "--no-verify", "origin", &format!("{squash}:main")]);
    assert_eq!(state_after_sync(&colleague, &child), "done");
    // This record ends where the stack begins, and never lands.
    submitted_on(&dev, "HEAD", || dev.write(INVOICE, &lines(&[])));
    require_all_on_time(&dev);
}

#[test]
fn the_audit_of_a_push_sees_a_landed_change_that_a_merge_discards() {
    let dev = with_invoice(&World::new());
    let colleague = dev.world.clone_as("colleague");
    submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    land(&dev);
    colleague.write("README.md", "More\n");
    colleague.commit("Say more");
    colleague.git(&["pull", "--quiet", "--no-edit", "--strategy=ours"]);
    land(&colleague);
    colleague.cycle(&["audit", "--since", "HEAD^2"]).exits(1).says(INVOICE);
}

#[test]
#[ignore = "needs faketime"]
fn no_close_covers_work_that_is_dated_ahead() {
    let dev = with_invoice(&World::new());
    let fast = dev.with_clock("+400d");
    let id = submitted_on(&fast, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    land(&fast);
    assert_eq!(state_after_sync(&dev, &id), "in_review");
    dev.cycle(&["audit"]).exits(1).says("has yet to come");
}
