//! Landings that make a change and take it out again.

use super::{
    check,
    invoice::{
        INVOICE, edit, land, lines, merge, move_the_trunk, replay, require_all_on_time, squash_onto, stack,
        state_after_sync, submitted_on, with_invoice,
    },
};
use crate::support::{Place, World};

/// Which lines are marked after each of some commits or tasks.
type Versions<'a> = &'a [&'a [usize]];

fn commit_each(dev: &Place, versions: Versions) {
    for edited in versions {
        dev.write(INVOICE, &lines(edited));
        dev.commit("A step");
    }
}

#[test]
fn a_stack_that_makes_a_change_undoes_it_and_makes_it_again_lands_commit_by_commit() {
    let dev = with_invoice(&World::new());
    stack(&dev, "line 2");
    submitted_on(&dev, "HEAD", || edit(&dev, "line 2", "line 2, edited"));
    check(&dev, &["--offline"]).ok();
    land(&dev);
    require_all_on_time(&dev);
}

#[test]
fn a_tasks_commits_may_make_and_undo_the_same_edit_around_its_change() {
    let dev = with_invoice(&World::new());
    submitted_on(&dev, "origin/main", || {
        for edited in [&[10][..], &[2, 10], &[2], &[2, 10], &[2]] {
            dev.write(INVOICE, &lines(edited));
            dev.commit("A step");
        }
    });
    check(&dev, &["--offline"]).ok();
    land(&dev);
    require_all_on_time(&dev);
}

#[test]
fn a_stack_that_undoes_itself_does_not_land_with_other_work_on_its_file() {
    let dev = with_invoice(&World::new());
    let parent = submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    let child = submitted_on(&dev, "HEAD", || dev.write(INVOICE, &lines(&[])));
    move_the_trunk(&dev);
    assert_eq!([parent, child].map(|id| state_after_sync(&dev, &id)), ["in_review", "in_review"]);
}

#[test]
fn a_merge_spends_and_closes_each_task_of_a_stack_that_undoes_a_part_of_itself() {
    let cases: [(Versions, &[usize]); 5] = [
        (&[&[2], &[]], &[2]),
        (&[&[2], &[], &[10]], &[2, 10]),
        (&[&[2], &[2, 10], &[2]], &[2, 10]),
        (&[&[2], &[2, 10], &[10]], &[2, 10]),
        (&[&[2], &[], &[2, 10]], &[10]),
    ];
    for (versions, again) in cases {
        let dev = with_invoice(&World::new());
        let submit = |edited: &&[usize]| submitted_on(&dev, "HEAD", || dev.write(INVOICE, &lines(edited)));
        let tasks: Vec<_> = versions.iter().map(submit).collect();
        check(&dev, &["--offline"]).ok();
        merge(&dev);
        replay(&dev, again);
        check(&dev, &["--offline"]).exits(1).says("has landed here before");
        assert!(tasks.iter().all(|id| state_after_sync(&dev, id) == "done"), "{versions:?}");
        dev.ok(&["audit"]);
    }
}

#[test]
fn a_revert_stays_in_review_if_a_merge_drops_it() {
    let dev = with_invoice(&World::new());
    let ([_, revert], parent) = stack(&dev, "line 2");
    let child = dev.git(&["branch", "--show-current"]);
    dev.git(&["switch", "--quiet", &parent]);
    squash_onto(&dev, "main");
    dev.git(&["switch", "--quiet", &child]);
    merge(&dev);
    assert_eq!(state_after_sync(&dev, &revert), "in_review");
}

#[test]
fn commits_that_make_and_undo_an_edit_land_once() {
    let cases: [Versions; 3] = [&[&[10], &[], &[2]], &[&[10], &[2, 10], &[2]], &[&[2], &[2, 10], &[2]]];
    for versions in cases {
        let dev = with_invoice(&World::new());
        submitted_on(&dev, "origin/main", || commit_each(&dev, versions));
        check(&dev, &["--offline"]).ok();
        land(&dev);
        dev.git(&["switch", "--quiet", "--detach"]);
        commit_each(&dev, &[&[2, 10], &[2]]);
        check(&dev, &["--offline"]).exits(1).says(INVOICE);
        land(&dev);
        dev.cycle(&["audit"]).exits(1);
    }
}

#[test]
fn a_task_may_try_the_edit_of_another_which_still_lands_afterwards() {
    let cases: [Versions; 3] = [&[&[10], &[], &[2]], &[&[10], &[2, 10], &[2]], &[&[2], &[2, 10], &[2]]];
    for (versions, way) in cases.into_iter().flat_map(|it| [(it, land as fn(&Place)), (it, merge)]) {
        let dev = with_invoice(&World::new());
        let other = submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[10])));
        let branch = dev.git(&["branch", "--show-current"]);
        let task = submitted_on(&dev, "origin/main", || commit_each(&dev, versions));
        check(&dev, &["--offline"]).ok();
        way(&dev);
        assert_eq!([&task, &other].map(|id| state_after_sync(&dev, id)), ["done", "in_review"], "{versions:?}");

        dev.git(&["switch", "--quiet", &branch]);
        check(&dev, &["--offline"]).ok();
        squash_onto(&dev, "main");
        assert_eq!(state_after_sync(&dev, &other), "done");
        require_all_on_time(&dev);
    }
}

#[test]
fn a_later_task_on_an_older_base_may_make_the_edit_that_another_had_undone() {
    let dev = with_invoice(&World::new());
    let old = dev.git(&["rev-parse", "origin/main"]);
    submitted_on(&dev, "origin/main", || commit_each(&dev, &[&[10], &[], &[2]]));
    land(&dev);
    let later = submitted_on(&dev, &old, || dev.write(INVOICE, &lines(&[10])));
    assert_eq!(state_after_sync(&dev, &later), "in_review");
    check(&dev, &["--offline"]).ok();
    squash_onto(&dev, "main");
    require_all_on_time(&dev);
}

#[test]
fn a_task_may_try_an_edit_and_its_revert_while_both_wait_in_review() {
    for way in [land, merge] {
        let dev = with_invoice(&World::new());
        let ([change, revert], branch) = stack(&dev, "line 2");
        let task = submitted_on(&dev, "origin/main", || commit_each(&dev, &[&[2], &[], &[10]]));
        check(&dev, &["--offline"]).ok();
        way(&dev);
        assert_eq!([change, revert, task].map(|id| state_after_sync(&dev, &id)), ["in_review", "in_review", "done"]);
        check(&dev, &["--offline", "--head", &branch]).ok();
    }
}

/// A task that edits [`INVOICE`] and adds a file, in a commit each, and a task on top that `undoes` some of that.
fn two_files_and_a_revert(dev: &Place, undoes: impl FnOnce()) -> [String; 2] {
    let parent = submitted_on(dev, "origin/main", || {
        dev.write("src/billing/tax.rs", "A rate\n");
        dev.commit("A rate");
        dev.write(INVOICE, &lines(&[2]));
    });
    [parent, submitted_on(dev, "HEAD", undoes)]
}

#[test]
fn a_squash_closes_a_revert_of_one_file_and_stays_on_time() {
    let dev = with_invoice(&World::new());
    let tasks = two_files_and_a_revert(&dev, || dev.write(INVOICE, &lines(&[])));
    squash_onto(&dev, "main");
    assert_eq!(tasks.map(|id| state_after_sync(&dev, &id)), ["done", "done"]);
    require_all_on_time(&dev);
}

#[test]
fn a_waiting_revert_lets_a_record_land_commit_by_commit_and_not_by_half() {
    let dev = with_invoice(&World::new());
    let tasks = two_files_and_a_revert(&dev, || {
        dev.write(INVOICE, &lines(&[]));
        dev.git(&["rm", "--quiet", "src/billing/tax.rs"]);
    });
    check(&dev, &["--offline", "--head", "HEAD^^"]).exits(1).says("does not land with it");
    dev.git(&["switch", "--quiet", "--detach", "HEAD^"]);
    check(&dev, &["--offline"]).ok();
    land(&dev);
    assert_eq!(tasks.map(|id| state_after_sync(&dev, &id)), ["done", "in_review"]);
    require_all_on_time(&dev);
}
