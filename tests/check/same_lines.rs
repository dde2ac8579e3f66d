//! Work that edits the lines of an earlier commit or task, so that a merge shows no trace of the earlier edit.

use super::{
    check,
    invoice::{
        INVOICE, edit, land, lines, merge, move_the_trunk, rebase, replay, require_all_on_time,
        require_lands_and_closes, resubmit, rewriting_stack, squash_onto, stack, state_after_sync, submitted_on,
        with_invoice,
    },
};
use crate::support::{Place, World};

/// A task that edits line 2 and is then rebased, and a task on top of it that gives the line this text.
fn stack_on_a_rebased_parent(dev: &Place, text: &str) -> [String; 2] {
    let parent = submitted_on(dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    move_the_trunk(dev);
    dev.git(&["rebase", "--quiet", "origin/main"]);
    let child = submitted_on(dev, "HEAD", || {
        edit(dev, "line 2, edited", text);
        edit(dev, "line 10", "line 10, edited");
    });
    check(dev, &["--offline"]).ok();
    squash_onto(dev, "main");
    [parent, child]
}

#[test]
fn a_rebased_parent_closes_with_its_child_and_stays_covered_once_its_commits_are_pruned() {
    let dev = with_invoice(&World::new());
    let tasks = stack_on_a_rebased_parent(&dev, "line 2, rewritten");
    assert_eq!(tasks.map(|id| state_after_sync(&dev, &id)), ["done", "done"]);
    require_all_on_time(&dev);
}

#[test]
fn a_rebased_parent_is_spent_although_its_child_took_its_line_out() {
    let dev = with_invoice(&World::new());
    stack_on_a_rebased_parent(&dev, "line 2");
    dev.ok(&["sync"]);
    check(&replay(&dev, &[2, 10, 18]), &[]).exits(1).says("has landed here before");
}

#[test]
fn a_child_that_merged_the_trunk_can_be_submitted_again() {
    let dev = with_invoice(&World::new());
    let parent = submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    let child = submitted_on(&dev, "HEAD", || edit(&dev, "line 2, edited", "line 2, rewritten"));
    move_the_trunk(&dev);
    dev.git(&["merge", "--quiet", "--no-edit", "origin/main"]);
    resubmit(&dev, &child, "line 2, rewritten", "line 2, reviewed");
    check(&dev, &["--offline"]).ok();
    squash_onto(&dev, "main");
    assert_eq!([parent, child].map(|id| state_after_sync(&dev, &id)), ["done", "done"]);
    require_all_on_time(&dev);
}

/// The trunk gets a submission's commit, and a reviewer's on the same line, which the owner has signed off.
pub fn with_a_reviewers_commit() -> Place {
    let dev = with_invoice(&World::new());
    let owner = dev.world.member(&dev, "owner");
    submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    edit(&dev, "line 2, edited", "line 2, reviewed");
    dev.commit("A suggestion");
    dev.git(&["push", "--quiet", "origin", "HEAD:refs/heads/reviewed"]);
    dev.ok(&["sync"]);
    check(&dev, &["--offline"]).exits(1);

    owner.git(&["fetch", "--quiet"]);
    owner.ok(&["sync"]);
    owner.ok(&["sign-off", "reviewed", "--yes", "--sync"]);
    check(&dev, &[]).ok();
    dev.git(&["push", "--quiet", "origin", "HEAD:main"]);
    dev
}

#[test]
fn a_sign_off_covers_a_reviewers_commit_on_top_of_a_submission() {
    require_all_on_time(&with_a_reviewers_commit());
}

#[test]
fn a_task_goes_on_in_a_clone_that_has_not_fetched_its_merge() {
    let dev = with_invoice(&World::new());
    let id = submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    dev.git(&["push", "--quiet", "--no-verify", &dev.world.remote_url(), "HEAD:main"]);
    resubmit(&dev, &id, "line 2, edited", "line 2, reviewed");
    check(&dev, &[]).ok();
    squash_onto(&dev, "main");
    assert_eq!(state_after_sync(&dev, &id), "done");
    require_all_on_time(&dev);
}

#[test]
fn a_revert_in_review_does_not_land_with_other_work_on_its_file() {
    for others_base in ["origin/main", "origin/main^"] {
        let dev = with_invoice(&World::new());
        submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
        squash_onto(&dev, "main");
        let revert = submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[])));
        let head = dev.git(&["rev-parse", "HEAD"]);
        submitted_on(&dev, others_base, || edit(&dev, "line 18", "line 18, edited"));
        squash_onto(&dev, "main");
        assert_eq!(state_after_sync(&dev, &revert), "in_review");
        check(&dev, &["--head", &head]).ok();
    }
}

#[test]
fn a_revert_in_review_does_not_land_with_the_revert_of_a_later_change() {
    let dev = with_invoice(&World::new());
    for edited in [&[2][..], &[2, 18]] {
        submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(edited)));
        squash_onto(&dev, "main");
    }
    let revert = submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[18])));
    submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    squash_onto(&dev, "main");
    assert_eq!(state_after_sync(&dev, &revert), "in_review");
}

#[test]
fn a_squashed_stack_is_covered_although_the_trunk_has_repeated_the_line_beside_its_edit() {
    let dev = with_invoice(&World::new());
    stack(&dev, "line 2, rewritten");
    let child = dev.git(&["branch", "--show-current"]);
    submitted_on(&dev, "origin/main", || edit(&dev, "line 18", "line 3"));
    squash_onto(&dev, "main");
    dev.git(&["switch", "--quiet", &child]);
    squash_onto(&dev, "main");
    require_all_on_time(&dev);
}

#[test]
fn a_squashed_stack_with_an_amended_parent_is_covered_with_its_blobs_and_without() {
    let dev = with_invoice(&World::new());
    let (tasks, parent) = stack(&dev, "line 2, rewritten");
    let child = dev.git(&["branch", "--show-current"]);
    dev.git(&["switch", "--quiet", &parent]);
    resubmit(&dev, &tasks[0], "line 10", "line 10, reviewed");
    dev.git(&["rebase", "--quiet", &parent, &child]);
    squash_onto(&dev, "main");
    dev.ok(&["audit"]);
    assert_eq!(tasks.map(|id| state_after_sync(&dev, &id)), ["done", "done"]);
    require_all_on_time(&dev);
}

#[test]
fn a_stack_stays_in_review_when_another_task_lands_the_same_result() {
    let dev = with_invoice(&World::new());
    let ([parent, child], _) = stack(&dev, "line 2, rewritten");
    let rival = submitted_on(&dev, "origin/main", || edit(&dev, "line 2", "line 2, rewritten"));
    squash_onto(&dev, "main");
    assert_eq!([parent, child, rival].map(|id| state_after_sync(&dev, &id)), ["in_review", "in_review", "done"]);
}

#[test]
fn a_stack_with_an_amended_parent_may_return_to_an_earlier_line() {
    for last in ["line 2", "line 2, edited"] {
        let dev = with_invoice(&World::new());
        let (tasks, parent) = stack(&dev, "line 2, rewritten");
        submitted_on(&dev, "HEAD", || edit(&dev, "line 2, rewritten", last));
        let top = dev.git(&["branch", "--show-current"]);
        dev.git(&["switch", "--quiet", &parent]);
        resubmit(&dev, &tasks[0], "line 10", "line 10, reviewed");
        dev.git(&["rebase", "--quiet", &parent, &top]);
        check(&dev, &["--offline"]).ok();
        land(&dev);
        dev.ok(&["audit"]);
        require_all_on_time(&dev);
    }
}

fn add_a_file(dev: &Place) {
    dev.write("src/billing/tax.rs", "A rate\n");
}

const WAYS: [fn(&Place); 4] = [
    merge,
    |dev| squash_onto(dev, "main"),
    rebase,
    |dev| {
        move_the_trunk(dev);
        rebase(dev)
    },
];

#[test]
fn a_parent_can_be_submitted_again_after_its_child_was_merged_into_it() {
    for way in WAYS {
        let dev = with_invoice(&World::new());
        let (tasks, [parent, child]) = rewriting_stack(&dev, &[2, 10], add_a_file);
        dev.git(&["switch", "--quiet", &parent]);
        dev.git(&["merge", "--quiet", "--no-ff", "--no-edit", &child]);
        resubmit(&dev, &tasks[0], "line 2, rewritten", "line 2, reviewed");
        require_lands_and_closes(&dev, way, tasks);
    }
}

#[test]
fn an_amended_parent_closes_although_its_childs_commit_lands_between_its_own() {
    for way in WAYS {
        let dev = with_invoice(&World::new());
        let (tasks, [parent, child]) = rewriting_stack(&dev, &[2, 10], add_a_file);
        dev.git(&["switch", "--quiet", &parent]);
        resubmit(&dev, &tasks[0], "line 10, edited", "line 10, reviewed");
        dev.git(&["switch", "--quiet", &child]);
        dev.git(&["merge", "--quiet", "--no-edit", &parent]);
        require_lands_and_closes(&dev, way, tasks);
    }
}

#[test]
fn a_stack_closes_with_a_signed_off_branch_that_rewrites_its_line() {
    for way in WAYS {
        let dev = with_invoice(&World::new());
        let owner = dev.world.member(&dev, "owner");
        let (tasks, _) = rewriting_stack(&dev, &[2, 10], add_a_file);
        edit(&dev, "line 2, rewritten", "line 2, reviewed");
        dev.commit("A suggestion");
        dev.git(&["push", "--quiet", "origin", "HEAD:refs/heads/reviewed"]);
        dev.ok(&["sync"]);
        owner.git(&["fetch", "--quiet"]);
        owner.ok(&["sync"]);
        owner.ok(&["sign-off", "reviewed", "--yes", "--sync"]);
        dev.ok(&["sync"]);
        require_lands_and_closes(&dev, way, tasks);
    }
}

#[test]
fn a_childs_record_does_not_stand_for_the_half_of_its_parent_that_it_was_built_on() {
    let dev = with_invoice(&World::new());
    submitted_on(&dev, "origin/main", || {
        dev.write(INVOICE, &lines(&[2]));
        dev.write("src/billing/tax.rs", "A rate\n");
    });
    dev.start("On top", &["--zone", "billing", "--here"]);
    for edited in [&[2, 10][..], &[2, 10, 18]] {
        dev.write(INVOICE, &lines(edited));
        dev.commit("A step");
    }
    dev.ok(&["submit"]);
    dev.commit("Work");
    dev.git(&["switch", "--quiet", "--detach", "origin/main"]);
    dev.write(INVOICE, &lines(&[10, 18]));
    dev.write("src/billing/tax.rs", "A rate\n");
    dev.commit("Half");
    check(&dev, &["--offline"]).exits(1).says("does not land with it");
}
