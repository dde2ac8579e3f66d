//! A record whose old side is gone for good: its parent added the file, changed it after a review, and forced the push.

use super::{
    check, findings,
    landings::{land, lines, require_all_on_time, squash_onto, submitted_on, with_invoice},
    push, runner,
};
use crate::support::{Place, World};

const NEW: &str = "src/billing/refund.rs";

/// The parent has landed with line 18 edited. The child edits lines 2 and 6 in two commits, and is rebased and checked
/// out as `child`. The host has neither's first commits.
pub fn with_a_rebased_child() -> (Place, String) {
    let dev = with_invoice(&World::new());
    let parent = submitted_on(&dev, "origin/main", || dev.write(NEW, &lines(&[])));
    let (branch, first) = (dev.git(&["branch", "--show-current"]), dev.git(&["rev-parse", "HEAD"]));
    let child = submitted_on(&dev, "HEAD", || {
        dev.write(NEW, &lines(&[2]));
        dev.commit("One line");
        dev.write(NEW, &lines(&[2, 6]));
        dev.commit("Another");
    });
    dev.git(&["branch", "child"]);
    dev.git(&["switch", "--quiet", &branch]);
    dev.ok(&["start", &parent, "--reason", "A review"]);
    dev.write(NEW, &lines(&[18]));
    dev.ok(&["submit"]);
    dev.commit("After the review");
    squash_onto(&dev, "main");
    dev.git(&["rebase", "--quiet", "--onto", "origin/main", &first, "child"]);
    (dev, child)
}

/// A fresh checkout of `HEAD`, as the branch `name`.
fn in_ci(dev: &Place, name: &str) -> Place {
    dev.git(&["push", "--quiet", "origin", &format!("HEAD:refs/heads/{name}")]);
    dev.ok(&["sync"]);
    dev.world.remote().git(&["gc", "--quiet", "--prune=now"]);
    runner(&dev.world, name, name)
}

#[test]
fn its_edit_passes_and_is_on_time_by_a_squash_or_commit_by_commit() {
    for merge in [land, |dev: &Place| squash_onto(dev, "main")] {
        let (dev, child) = with_a_rebased_child();
        check(&in_ci(&dev, "honest"), &[]).ok().says(&child);
        merge(&dev);
        require_all_on_time(&dev);
    }
}

#[test]
fn no_other_edit_passes() {
    let (dev, _) = with_a_rebased_child();
    let head = dev.git(&["rev-parse", "HEAD"]);
    for (name, edited) in [("more", &[2, 6, 10, 18][..]), ("less", &[2, 18]), ("undoes", &[2, 6])] {
        dev.git(&["switch", "--quiet", "--create", name, &head]);
        dev.write(NEW, &lines(edited));
        dev.commit("Change it");
        assert_eq!(findings(&in_ci(&dev, name), &[]), [format!("content {NEW}")], "{name}");
    }
    dev.git(&["switch", "--quiet", "--create", "mode", &head]);
    dev.git(&["update-index", "--chmod=+x", NEW]);
    dev.git(&["commit", "--quiet", "--message", "Make it a program"]);
    assert_eq!(findings(&in_ci(&dev, "mode"), &[]), [format!("content {NEW}")]);
}

#[test]
fn its_edit_lands_once_although_no_close_names_the_landing() {
    let (dev, _) = with_a_rebased_child();
    dev.ok(&["sync"]);
    squash_onto(&dev, "main");
    dev.git(&["switch", "--quiet", "--create", "again", "origin/main"]);
    dev.write(NEW, &lines(&[18]));
    dev.commit("Revert");
    dev.git(&["push", "--quiet", "--no-verify", "origin", "HEAD:main"]);
    dev.write(NEW, &lines(&[2, 6, 18]));
    push(&dev, "again");
    dev.world.remote().git(&["gc", "--quiet", "--prune=now"]);
    check(&runner(&dev.world, "ci", "again"), &[]).refused("has landed here before");
}
