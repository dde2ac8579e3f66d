//! A board with one zoned file, and the steps by which tests change that file and land the change.

use super::{check, push, runner};
use crate::support::{Place, World};

pub const INVOICE: &str = "src/billing/invoice.rs";
pub const BILL: &str = "src/billing/bill.rs";

/// Twenty numbered lines, of which those in `edited` are marked.
pub fn lines(edited: &[usize]) -> String {
    (1..=20).map(|line| format!("line {line}{}\n", if edited.contains(&line) { ", edited" } else { "" })).collect()
}

/// A board whose trunk has [`lines`] in [`INVOICE`].
pub fn with_invoice(world: &World) -> Place {
    let dev = world.project();
    dev.write(INVOICE, &lines(&[]));
    dev.write(".zones/zones.yml", cycle_core::testing::ZONES);
    dev.set_up(&["--mode", "governance"]);
    dev
}

pub fn edit(dev: &Place, old: &str, new: &str) {
    dev.write(INVOICE, &dev.read(INVOICE).replace(&format!("{old}\n"), &format!("{new}\n")));
}

pub fn rename(dev: &Place) {
    dev.git(&["mv", INVOICE, BILL]);
}

/// A task on a new branch from the remote's trunk, which edits [`INVOICE`] and is closed and pushed.
pub fn closed(dev: &Place, branch: &str, edited: &[usize]) -> String {
    dev.git(&["switch", "--quiet", "--create", branch, "origin/main"]);
    let id = dev.start(branch, &["--here", "--zone", "billing"]);
    dev.write(INVOICE, &lines(edited));
    dev.ok(&["verify", "--close"]);
    push(dev, branch);
    dev.ok(&["sync"]);
    id
}

/// A task on a new branch from `base` whose `work` is submitted and committed.
pub fn submitted_on(dev: &Place, base: &str, work: impl FnOnce()) -> String {
    let title = format!("Work {}", dev.git(&["branch"]).lines().count());
    let id = dev.start(&title, &["--zone", "billing", "--base", base]);
    work();
    dev.ok(&["submit"]);
    dev.commit("Work");
    id
}

pub fn resubmit(dev: &Place, id: &str, old: &str, new: &str) {
    dev.ok(&["start", id, "--reason", "A review"]);
    edit(dev, old, new);
    dev.ok(&["submit"]);
    dev.commit("After the review");
}

/// A task that edits line 2, and one on top of it that gives the line this text. Also gives the parent's branch.
pub fn stack(dev: &Place, text: &str) -> ([String; 2], String) {
    let parent = submitted_on(dev, "origin/main", || dev.write(INVOICE, &lines(&[2])));
    let branch = dev.git(&["branch", "--show-current"]);
    ([parent, submitted_on(dev, "HEAD", || edit(dev, "line 2, edited", text))], branch)
}

/// A task that edits these lines, and one on top that rewrites line 2 and does `more`. Also gives their branches.
pub fn rewriting_stack(dev: &Place, edited: &[usize], more: fn(&Place)) -> ([String; 2], [String; 2]) {
    let branch = || dev.git(&["branch", "--show-current"]);
    let (parent, below) = (submitted_on(dev, "origin/main", || dev.write(INVOICE, &lines(edited))), branch());
    let child = submitted_on(dev, "HEAD", || {
        edit(dev, "line 2, edited", "line 2, rewritten");
        more(dev);
    });
    ([parent, child], [below, branch()])
}

pub fn land(dev: &Place) {
    dev.git(&["push", "--quiet", "origin", "HEAD:main"]);
}

pub fn merge(dev: &Place) {
    let tree = dev.git(&["merge-tree", "--write-tree", "origin/main", "HEAD"]);
    let merge = dev.git(&["commit-tree", &tree, "-p", "origin/main", "-p", "HEAD", "-m", "Merge"]);
    dev.git(&["push", "--quiet", "origin", &format!("{merge}:main")]);
}

/// Lands `HEAD` as a host's rebase does, which drops merge commits. It keeps the commits that need no new parent.
pub fn rebase(dev: &Place) {
    dev.git(&["rebase", "--quiet", "origin/main"]);
    dev.git(&["push", "--quiet", "origin", "HEAD:main"]);
}

/// Squashes `HEAD` onto a branch of the remote.
pub fn squash_onto(dev: &Place, branch: &str) {
    let base = format!("origin/{branch}");
    let tree = dev.git(&["merge-tree", "--write-tree", &base, "HEAD"]);
    let squash = dev.git(&["commit-tree", &tree, "-p", &base, "-m", "Squash"]);
    dev.git(&["push", "--quiet", "origin", &format!("{squash}:refs/heads/{branch}")]);
}

/// Lands a task that edits line 18, and returns to the branch that was checked out.
pub fn move_the_trunk(dev: &Place) {
    let branch = dev.git(&["branch", "--show-current"]);
    submitted_on(dev, "origin/main", || dev.write(INVOICE, &lines(&[18])));
    squash_onto(dev, "main");
    dev.git(&["switch", "--quiet", &branch]);
}

/// A stranger's commit that marks these lines of the remote's trunk again.
pub fn replay(dev: &Place, edited: &[usize]) -> Place {
    dev.git(&["switch", "--quiet", "--detach", "origin/main"]);
    dev.write(INVOICE, &lines(edited));
    dev.commit("Again");
    dev.git(&["push", "--quiet", "origin", "HEAD:refs/heads/replay"]);
    runner(&dev.world, "ci", "replay")
}

/// The task's state after a sync.
pub fn state_after_sync(dev: &Place, id: &str) -> serde_json::Value {
    dev.ok(&["sync"]);
    dev.json(&["show", id])["state"].take()
}

pub fn require_all_on_time(dev: &Place) {
    dev.ok(&["sync"]);
    dev.world.remote().git(&["gc", "--quiet", "--prune=now"]);
    let report = dev.world.clone_as("auditor").json(&["audit"]);
    let rows = report["changes"].as_array().unwrap();
    assert!(!rows.is_empty() && rows.iter().all(|row| row["late"] == false), "{report}");
}

pub fn require_lands_and_closes(dev: &Place, way: fn(&Place), tasks: [String; 2]) {
    check(dev, &["--offline"]).ok();
    way(dev);
    assert_eq!(tasks.map(|id| state_after_sync(dev, &id)), ["done", "done"]);
    require_all_on_time(dev);
}
