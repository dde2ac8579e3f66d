//! A checkout with no index misses nothing that bears on a change.

use super::{Approved, MIGRATION, PASSES, findings, runner, submitted};
use crate::support::Place;

fn fresh(dev: &Place, name: &str) -> Place {
    runner(&dev.world, name, "work").with_env("GITHUB_HEAD_REF", "work")
}

#[test]
fn a_denial_is_not_missed() {
    let Approved { dev, owner, task, request } = submitted();
    let (by_branch, by_id) = (fresh(&dev, "branch"), runner(&dev.world, "id", "work"));
    assert_eq!(findings(&by_branch, &[]), PASSES);
    assert_eq!(findings(&by_id, &["--task", &task[..7].to_lowercase()]), PASSES);

    owner.ok(&["deny", &request]);
    owner.ok(&["sync"]);
    for ci in [by_branch, fresh(&dev, "later")] {
        assert_eq!(findings(&ci, &[]), [format!("zone {MIGRATION}")]);
    }
}

#[test]
fn a_removal_is_not_missed_even_if_the_remote_withholds_it() {
    let Approved { dev, .. } = submitted();
    dev.git(&["switch", "--quiet", "--create", "other", "origin/main"]);
    let (remote, other) = (dev.world.remote(), dev.start("Nothing to do with the change", &["--here"]));
    let asked = dev.json(&["request-access", &other, "--zone", "schema", "--reason", "A", "--alternative", "B"]);
    dev.ok(&["sync"]);
    let before = remote.git(&["rev-parse", "refs/cycle/authority"]);
    dev.ok(&["members", "remove", "owner@example.com", "--yes"]);
    dev.ok(&["approve", asked["id"].as_str().unwrap(), "--break-glass", "The owner has left"]);
    dev.ok(&["sync"]);
    assert_eq!(findings(&fresh(&dev, "told"), &[]), [format!("zone {MIGRATION}")]);

    remote.git(&["update-ref", "refs/cycle/authority", &before]);
    assert_eq!(findings(&fresh(&dev, "withheld"), &[]), ["waiting -"]);
}
