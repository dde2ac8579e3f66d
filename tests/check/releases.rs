//! Work that goes from one protected branch to another.

use super::{
    ANCHOR, check,
    invoice::{
        BILL, INVOICE, lines, rename, require_all_on_time, squash_onto, state_after_sync, submitted_on, with_invoice,
    },
    push,
};
use crate::support::{Place, World};

const RELEASE: &str = "release/1";

fn with_release() -> Place {
    let dev = with_invoice(&World::new());
    let mut anchor: serde_json::Value = serde_json::from_str(&dev.read(ANCHOR)).unwrap();
    anchor["branches"] = serde_json::json!(["release/*"]);
    dev.write(ANCHOR, &format!("{anchor:#}\n"));
    push(&dev, "main");
    dev.git(&["push", "--quiet", "origin", &format!("HEAD:refs/heads/{RELEASE}")]);
    dev
}

/// A task that leaves these lines edited, and is squashed onto `branch`.
fn lands_on(dev: &Place, branch: &str, edited: &[usize]) {
    let id = submitted_on(dev, &format!("origin/{branch}"), || dev.write(INVOICE, &lines(edited)));
    assert_eq!(state_after_sync(dev, &id), "in_review");
    squash_onto(dev, branch);
    assert_eq!(state_after_sync(dev, &id), "done");
}

#[test]
fn a_backport_with_a_task_of_its_own_closes_when_it_lands_and_no_sooner() {
    let dev = with_release();
    lands_on(&dev, "main", &[2]);
    lands_on(&dev, RELEASE, &[2]);
    require_all_on_time(&dev);
}

#[test]
fn a_fix_and_its_backport_that_are_in_review_together_close_apart() {
    for order in [["main", RELEASE], [RELEASE, "main"]] {
        let dev = with_release();
        dev.write("README.md", "The trunk goes on\n");
        push(&dev, "main");
        let tasks = order.map(|branch| {
            let id = submitted_on(&dev, &format!("origin/{branch}"), || dev.write(INVOICE, &lines(&[2])));
            (branch, id, dev.git(&["rev-parse", "HEAD"]))
        });
        for (branch, id, head) in tasks {
            assert_eq!(state_after_sync(&dev, &id), "in_review");
            dev.git(&["switch", "--quiet", "--detach", &head]);
            squash_onto(&dev, branch);
            assert_eq!(state_after_sync(&dev, &id), "done");
        }
    }
}

#[test]
fn a_change_that_lands_again_is_not_taken_for_its_earlier_backport() {
    let dev = with_release();
    lands_on(&dev, "main", &[2]);
    squash_onto(&dev, RELEASE);
    lands_on(&dev, "main", &[]);
    lands_on(&dev, "main", &[2]);
    require_all_on_time(&dev);
}

/// A change lands twice on the trunk and is reverted twice, `branch` takes all that, and the change is made again.
fn require_a_third_landing_refused(dev: &Place, branch: &str) {
    for edited in [&[2][..], &[], &[2], &[]] {
        lands_on(dev, "main", edited);
    }
    let base = format!("origin/{branch}");
    dev.git(&["switch", "--quiet", "--detach", &base]);
    dev.git(&["cherry-pick", "-x", "..origin/main"]);
    dev.git(&["push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
    require_all_on_time(dev);
    dev.write(INVOICE, &lines(&[2]));
    dev.commit("A third time");
    for base in [dev.git(&["rev-parse", &base]), base] {
        dev.cycle(&["check", "--base", &base]).exits(1).says("has landed here before");
    }
}

#[test]
fn two_records_of_one_change_land_twice_on_a_release_and_no_more() {
    require_a_third_landing_refused(&with_release(), RELEASE);
}

#[test]
fn two_records_of_one_change_land_no_more_than_twice_on_an_unprotected_branch() {
    let dev = with_invoice(&World::new());
    dev.git(&["push", "--quiet", "origin", "HEAD:refs/heads/staging"]);
    require_a_third_landing_refused(&dev, "staging");
}

#[test]
fn a_release_takes_an_edit_a_rename_and_another_edit_of_that_line() {
    let dev = with_release();
    lands_on(&dev, RELEASE, &[18]);
    let draft = lines(&[2]).replace("edited", "a draft");
    let works: [&dyn Fn(); 3] = [&|| dev.write(INVOICE, &draft), &|| rename(&dev), &|| dev.write(BILL, &lines(&[2]))];
    for work in works {
        submitted_on(&dev, "origin/main", work);
        check(&dev, &[]).ok();
        squash_onto(&dev, "main");
    }
    dev.ok(&["check", "--base", &format!("origin/{RELEASE}"), "--head", "origin/main"]);
}

#[test]
fn two_tasks_that_nothing_tells_apart_close_once_both_branches_have_the_change() {
    let dev = with_release();
    let ids = [(); 2].map(|()| submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2]))));
    for (branch, state) in [(RELEASE, "in_review"), ("main", "done")] {
        squash_onto(&dev, branch);
        assert_eq!(ids.each_ref().map(|id| state_after_sync(&dev, id)), [state; 2]);
    }
}

#[test]
fn a_fix_that_came_from_a_release_stays_covered_once_that_branch_is_deleted() {
    let admin = with_release();
    let leaver = admin.world.member(&admin, "leaver");
    lands_on(&leaver, RELEASE, &[2]);
    admin.ok(&["sync"]);
    admin.ok(&["members", "remove", "leaver@example.com", "--yes"]);
    push(&admin, "main");
    admin.git(&["fetch", "--quiet"]);
    admin.git(&["merge", "--quiet", "--no-edit", &format!("origin/{RELEASE}")]);
    admin.git(&["push", "--quiet", "origin", "HEAD:main", &format!(":{RELEASE}")]);
    require_all_on_time(&admin);
}
