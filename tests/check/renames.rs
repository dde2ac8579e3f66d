//! Work that meets a rename, its own or the trunk's.

use super::{
    check, findings,
    invoice::{
        BILL, INVOICE, edit, land, lines, merge, move_the_trunk, rebase, rename, require_all_on_time,
        require_lands_and_closes, resubmit, rewriting_stack, squash_onto, state_after_sync, submitted_on, with_invoice,
    },
};
use crate::support::{Place, World};

/// The trunk edits the file, and a task that renames it and then edits it is rebased and fast-forwarded.
fn renamed_then_edited(dev: &Place) -> String {
    submitted_on(dev, "origin/main", || dev.write(INVOICE, &lines(&[18])));
    squash_onto(dev, "main");
    let id = submitted_on(dev, "origin/main^", || {
        rename(dev);
        dev.commit("Rename");
        dev.write(BILL, &lines(&[2]));
    });
    dev.git(&["rebase", "--quiet", "origin/main"]);
    land(dev);
    id
}

#[test]
fn a_close_names_the_rename_and_the_edit_that_follows_it() {
    let dev = with_invoice(&World::new());
    let id = renamed_then_edited(&dev);
    assert_eq!(state_after_sync(&dev, &id), "done");
    let shown = dev.json(&["show", &id]).to_string();
    assert!(shown.contains(&dev.git(&["rev-parse", "HEAD"])), "{shown}");
    require_all_on_time(&dev);
}

#[test]
fn a_close_that_names_too_little_makes_nothing_late() {
    let dev = with_invoice(&World::new());
    let id = renamed_then_edited(&dev);
    dev.ok(&["verify", &id, "--close", "--commit", "HEAD^", "--override", "The first commit"]);
    require_all_on_time(&dev);
}

#[test]
fn a_task_closes_although_its_renamed_file_was_rewritten_since() {
    let dev = with_invoice(&World::new());
    submitted_on(&dev, "origin/main", || rename(&dev));
    squash_onto(&dev, "main");
    let id = submitted_on(&dev, "origin/main^", || dev.write(INVOICE, &lines(&[2])));
    squash_onto(&dev, "main");
    submitted_on(&dev, "origin/main", || dev.write(BILL, "Something else\n"));
    squash_onto(&dev, "main");
    assert_eq!(state_after_sync(&dev, &id), "done");
}

#[test]
fn a_task_stays_open_and_uncovered_if_its_edit_of_a_renamed_file_was_left_out() {
    let dev = with_invoice(&World::new());
    submitted_on(&dev, "origin/main", || rename(&dev));
    squash_onto(&dev, "main");
    let id = submitted_on(&dev, "origin/main^", || {
        dev.write(INVOICE, &lines(&[2]));
        dev.write("src/billing/rate.rs", "rates\n");
    });
    dev.write(INVOICE, &lines(&[]));
    dev.commit("Leave it out");
    squash_onto(&dev, "main");
    assert_eq!(state_after_sync(&dev, &id), "in_review");
    dev.git(&["switch", "--quiet", "--detach", "origin/main"]);
    dev.cycle(&["verify", &id, "--close", "--from-history"]).exits(1).says("differs");
    dev.cycle(&["audit"]).exits(1).says("rate.rs");
}

#[test]
fn a_squashed_stack_on_an_amended_rename_is_covered_with_all_its_blobs_gone() {
    let dev = with_invoice(&World::new());
    let parent = submitted_on(&dev, "origin/main", || {
        rename(&dev);
        dev.write(BILL, &lines(&[2]));
    });
    let first = dev.git(&["branch", "--show-current"]);
    submitted_on(&dev, "HEAD", || dev.write(BILL, &lines(&[2, 10])));
    let child = dev.git(&["branch", "--show-current"]);
    dev.git(&["switch", "--quiet", &first]);
    dev.ok(&["start", &parent, "--reason", "Review"]);
    dev.write(BILL, &lines(&[2, 18]));
    dev.ok(&["submit"]);
    dev.commit("Amend");
    dev.git(&["rebase", "--quiet", &first, &child]);
    squash_onto(&dev, "main");
    require_all_on_time(&dev);
}

#[test]
fn a_stack_that_rewrites_a_line_and_renames_the_file_lands_after_the_trunk_has_edited_it() {
    for way in [merge, rebase, |dev: &Place| squash_onto(dev, "main")] {
        let dev = with_invoice(&World::new());
        let (tasks, _) = rewriting_stack(&dev, &[2], rename);
        move_the_trunk(&dev);
        require_lands_and_closes(&dev, way, tasks);
    }
}

#[test]
fn a_child_that_rewrites_a_line_and_renames_the_file_lands_with_its_amended_parent() {
    let dev = with_invoice(&World::new());
    let (tasks, [parent, child]) = rewriting_stack(&dev, &[2], rename);
    dev.git(&["switch", "--quiet", &parent]);
    resubmit(&dev, &tasks[0], "line 10", "line 10, reviewed");
    dev.git(&["rebase", "--quiet", &parent, &child]);
    require_lands_and_closes(&dev, |dev| squash_onto(dev, "main"), tasks);
}

/// One task renames [`INVOICE`] and a file with this `text`, and also does `more`. Another edits both meanwhile.
fn require_edits_follow_two_renames(folder: &str, text: &str, more: fn(&Place)) {
    let (dev, old) = (with_invoice(&World::new()), format!("{folder}/a.txt"));
    submitted_on(&dev, "origin/main", || dev.write(&old, text));
    land(&dev);
    let renaming = submitted_on(&dev, "origin/main", || {
        more(&dev);
        rename(&dev);
        dev.git(&["mv", &old, &format!("{folder}/b.txt")]);
    });
    let branch = dev.git(&["branch", "--show-current"]);
    let editing = submitted_on(&dev, "origin/main", || {
        dev.write(INVOICE, &lines(&[2]));
        dev.write(&old, &text.replace(" 6\n", " 6, edited\n"));
    });
    dev.git(&["merge", "--quiet", "--no-edit", &branch]);
    require_lands_and_closes(&dev, merge, [renaming, editing]);
}

#[test]
fn an_edit_follows_its_own_file_if_a_task_renames_two() {
    require_edits_follow_two_renames("app", &lines(&[]).replace("line", "note"), |_| ());
}

#[test]
fn an_edit_follows_its_own_file_if_a_task_renames_two_that_are_alike() {
    for more in [|_: &Place| (), |dev: &Place| edit(dev, "line 10", "line 10, edited")] {
        require_edits_follow_two_renames("src/billing", &lines(&[15, 16, 17, 18]), more);
    }
}

#[test]
fn the_trunks_edit_goes_to_the_file_that_the_record_renames_and_to_no_near_copy() {
    let (dev, copy) = (with_invoice(&World::new()), "src/billing/a.rs");
    submitted_on(&dev, "origin/main", || {
        rename(&dev);
        dev.write(copy, &lines(&[2]));
    });
    move_the_trunk(&dev);
    check(&dev, &["--offline"]).ok();
    dev.git(&["rebase", "--quiet", "origin/main"]);
    check(&dev, &["--offline"]).ok();
    dev.write(BILL, &lines(&[]));
    dev.write(copy, &lines(&[2, 18]));
    dev.git(&["commit", "--quiet", "--all", "--amend", "--no-edit"]);
    check(&dev, &["--offline"]).refused(copy);
    land(&dev);
    dev.cycle(&["audit", "--offline"]).exits(1).says(copy);
}

#[test]
fn the_trunks_edit_of_a_file_that_the_record_deletes_goes_to_no_other() {
    let (dev, like) = (with_invoice(&World::new()), "src/billing/a.rs");
    submitted_on(&dev, "origin/main", || dev.write(like, &lines(&[2])));
    land(&dev);
    submitted_on(&dev, "origin/main", || {
        dev.git(&["rm", "--quiet", INVOICE]);
        dev.git(&["mv", like, BILL]);
    });
    move_the_trunk(&dev);
    dev.git(&["merge", "--quiet", "--no-edit", "--strategy=ours", "origin/main"]);
    dev.git(&["reset", "--quiet", "--soft", "origin/main"]);
    dev.git(&["checkout", "origin/main", "--", ".zones"]);
    dev.write(BILL, &lines(&[2, 18]));
    dev.commit("Work");
    check(&dev, &["--offline"]).refused(BILL);
}

#[test]
fn among_files_with_the_same_content_an_edit_follows_the_name() {
    for (edited, other) in [("a", "b"), ("b", "a")] {
        let (dev, path) = (with_invoice(&World::new()), |top, name| format!("src/billing/{top}/{name}/main.tf"));
        submitted_on(&dev, "origin/main", || {
            ["a", "b"].into_iter().for_each(|it| dev.write(&path("old", it), &lines(&[])))
        });
        land(&dev);
        submitted_on(&dev, "origin/main", || {
            dev.git(&["mv", "src/billing/old", "src/billing/new"]);
            dev.write(&path("new", "a"), &lines(&[2]));
        });
        let branch = dev.git(&["branch", "--show-current"]);
        submitted_on(&dev, "origin/main", || dev.write(&path("old", edited), &lines(&[18])));
        land(&dev);
        for (with_edit, code) in [(edited, 0), (other, 1)] {
            dev.git(&["switch", "--quiet", "--detach", "origin/main"]);
            dev.git(&["rm", "--quiet", "-r", "src/billing/old"]);
            dev.git(&["checkout", &branch, "--", "src/billing/new"]);
            dev.write(&path("new", with_edit), &lines(if with_edit == "a" { &[2, 18] } else { &[18] }));
            dev.commit("Work");
            check(&dev, &["--offline"]).exits(code);
        }
    }
}

#[test]
fn a_rebased_stack_may_rename_a_file_and_put_another_in_its_place() {
    for way in [land, merge, |dev: &Place| squash_onto(dev, "main")] {
        let dev = with_invoice(&World::new());
        let parent = submitted_on(&dev, "origin/main", || rename(&dev));
        let child = submitted_on(&dev, "HEAD", || dev.write(INVOICE, "pub use crate::billing::bill::*;\n"));
        move_the_trunk(&dev);
        dev.git(&["rebase", "--quiet", "origin/main"]);
        require_lands_and_closes(&dev, way, [parent, child]);
    }
}

#[test]
fn a_rename_does_not_bring_in_a_canceled_parent() {
    let dev = with_invoice(&World::new());
    let ([parent, _], _) = rewriting_stack(&dev, &[2], rename);
    move_the_trunk(&dev);
    check(&dev, &["--offline"]).ok();
    dev.ok(&["cancel", &parent, "--reason", "Not wanted"]);
    assert_eq!(findings(&dev, &["--offline"]), [format!("content {BILL}")]);
}

#[test]
fn a_records_steps_hold_for_a_file_that_the_trunk_has_renamed() {
    let dev = with_invoice(&World::new());
    submitted_on(&dev, "origin/main", || rename(&dev));
    squash_onto(&dev, "main");
    submitted_on(&dev, "origin/main^", || {
        dev.write(INVOICE, &lines(&[10]));
        dev.commit("A trial");
        dev.write(INVOICE, &lines(&[2]));
    });
    check(&dev, &["--offline"]).ok();
    rebase(&dev);
    require_all_on_time(&dev);
}

#[test]
fn a_records_steps_hold_for_no_other_file() {
    let (dev, trial) = (with_invoice(&World::new()), "src/billing/trial.rs");
    submitted_on(&dev, "origin/main", || {
        dev.write(trial, "A trial\n");
        dev.commit("A trial");
        dev.git(&["mv", trial, "src/billing/tax.rs"]);
        dev.commit("Keep it");
    });
    check(&dev, &["--offline"]).ok();
    let (work, text) = (dev.git(&["branch", "--show-current"]), dev.read(INVOICE));
    dev.git(&["switch", "--quiet", "--create", "below", "origin/main"]);
    dev.git(&["rm", "--quiet", INVOICE]);
    dev.commit("Delete");
    dev.write(INVOICE, &text);
    dev.commit("Restore");
    dev.git(&["rebase", "--quiet", "below", &work]);
    check(&dev, &["--offline"]).exits(1).says(INVOICE).says("a rebase");
}
