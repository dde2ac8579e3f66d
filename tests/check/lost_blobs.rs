//! A record whose old side is gone for good: its parent added the file, changed it after a review, and forced the push.

use super::{
    check, findings,
    invoice::{INVOICE, land, lines, move_the_trunk, require_all_on_time, squash_onto, submitted_on, with_invoice},
    runner,
};
use crate::support::{Place, World};

const NEW: &str = "src/billing/refund.rs";

/// The parent edits line 18 after its review. The child edits line 2 in a commit and line 6 before it commits again, and
/// is rebased and checked out as `child`. The host has neither's first commits.
pub fn with_a_rebased_child(parent_lands: bool) -> (Place, String) {
    let dev = with_invoice(&World::new());
    let parent = submitted_on(&dev, "origin/main", || dev.write(NEW, &lines(&[])));
    let (branch, first) = (dev.git(&["branch", "--show-current"]), dev.git(&["rev-parse", "HEAD"]));
    let child = submitted_on(&dev, "HEAD", || {
        dev.write(NEW, &lines(&[2]));
        dev.commit("One line");
        dev.write(NEW, &lines(&[2, 6]));
    });
    dev.git(&["branch", "child"]);
    dev.git(&["switch", "--quiet", &branch]);
    dev.ok(&["start", &parent, "--reason", "A review"]);
    dev.write(NEW, &lines(&[18]));
    dev.ok(&["submit"]);
    dev.commit("After the review");
    let squashed = dev.git(&["commit-tree", "HEAD^{tree}", "-p", "origin/main", "-m", "The parent"]);
    if parent_lands {
        dev.git(&["push", "--quiet", "origin", &format!("{squashed}:main")]);
    }
    dev.git(&["rebase", "--quiet", "--onto", &squashed, &first, "child"]);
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
fn its_edit_is_on_time_with_its_parent_or_after_it_and_squashed_or_not() {
    let squash: fn(&Place) = |dev| squash_onto(dev, "main");
    for (parent_lands, merge) in [(true, squash), (true, land), (false, squash), (false, land)] {
        let (dev, child) = with_a_rebased_child(parent_lands);
        check(&in_ci(&dev, "honest"), &[]).ok().says(&child);
        merge(&dev);
        require_all_on_time(&dev);
    }
}

#[test]
fn no_other_edit_passes() {
    let (dev, _) = with_a_rebased_child(true);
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
    for parent_lands in [true, false] {
        let (dev, _) = with_a_rebased_child(parent_lands);
        dev.ok(&["sync"]);
        let [before, landed] = ["origin/main", "HEAD"].map(|it| dev.git(&["rev-parse", &format!("{it}^{{tree}}")]));
        let commit = |tree: &str, parent: &str| dev.git(&["commit-tree", tree, "-p", parent, "-m", "Change"]);
        let revert = commit(&before, &commit(&landed, "origin/main"));
        let refs = [format!("{revert}:main"), format!("{}:refs/heads/again", commit(&landed, &revert))];
        dev.git(&["push", "--quiet", "--no-verify", "origin", &refs[0], &refs[1]]);
        dev.world.remote().git(&["gc", "--quiet", "--prune=now"]);
        let run = check(&runner(&dev.world, "ci", "again"), &[]).exits(1);
        run.says(if parent_lands { "has landed here before" } else { NEW });
    }
}

#[test]
fn an_edit_does_not_follow_lines_that_the_base_has_moved() {
    let dev = with_invoice(&World::new());
    let moved = |edited: &[usize]| {
        let text = lines(edited);
        let (top, rest) = text.split_at(text.find("line 6").unwrap());
        format!("{rest}{top}")
    };
    submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[3])));
    submitted_on(&dev, "origin/main", || dev.write(INVOICE, &moved(&[])));
    land(&dev);
    dev.write(INVOICE, &moved(&[3]));
    dev.commit("Resolve the conflict");
    check(&dev, &["--offline"]).exits(1).says(INVOICE);
    check(&in_ci(&dev, "resolved"), &[]).exits(1).says(INVOICE);
}

#[test]
fn a_close_does_not_take_a_clean_rebase_for_other_work() {
    let dev = with_invoice(&World::new());
    let id = submitted_on(&dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    move_the_trunk(&dev);
    dev.git(&["rebase", "--quiet", "origin/main"]);
    dev.ok(&["verify", &id]).never_says("differs from its submission");
    dev.write(INVOICE, &lines(&[2, 6, 18]));
    dev.commit("More");
    dev.cycle(&["verify", &id]).says("differs from its submission");
}
