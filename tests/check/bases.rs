//! What the name of a base stands for, and which `board.json` counts there.

use super::{
    ANCHOR, MIGRATION,
    invoice::{INVOICE, lines, require_all_on_time, squash_onto, state_after_sync, submitted_on, with_invoice},
    push, runner,
};
use crate::support::{Place, World};

const AMBIGUOUS: &str = "may mean any of";

/// The branch `work` has a migration that nobody signed, and is pushed.
fn with_unsigned_work() -> Place {
    let dev = World::new().governed();
    dev.git(&["switch", "--quiet", "--create", "work"]);
    dev.write(MIGRATION, "DROP TABLE invoices;\n");
    push(&dev, "work");
    dev
}

/// Protects `release/*` on the trunk.
fn list_releases(admin: &Place) {
    let mut anchor: serde_json::Value = serde_json::from_str(&admin.read(ANCHOR)).unwrap();
    anchor["branches"] = serde_json::json!(["release/*"]);
    admin.write(ANCHOR, &format!("{anchor:#}\n"));
    push(admin, "main");
}

#[test]
fn no_ref_with_a_like_name_stands_for_the_base() {
    let dev = with_unsigned_work();
    let names =
        ["main", "heads/main", "refs/heads/main", "origin/main", "remotes/origin/main", "refs/remotes/origin/main"];
    for (number, name) in names.into_iter().enumerate() {
        let ci = runner(&dev.world, &format!("ci{number}"), "work");
        for place in [&ci, &dev] {
            place.git(&["tag", name]);
            if name != "main" {
                place.git(&["branch", name]);
            }
            let why = if name == "main" { AMBIGUOUS } else { MIGRATION };
            place.cycle(&["check", "--base", &format!("{name}~0")]).refused(why);
            place.cycle(&["check", "--base", name]).refused(why);
        }
    }
    dev.git(&["tag", "--delete", "origin/main"]);
    dev.git(&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main"]);
    for (name, why) in [("origin", MIGRATION), (&dev.git(&["rev-parse", "--short", "refs/heads/main"]), AMBIGUOUS)] {
        dev.git(&["tag", name]);
        dev.cycle(&["check", "--base", name]).refused(why);
    }
    dev.git(&["tag", "work", "refs/remotes/origin/main"]);
    dev.cycle(&["check", "--base", "origin/main", "--head", "work"]).refused(AMBIGUOUS);
}

#[test]
fn a_tag_does_not_move_the_start_of_an_audit() {
    let dev = with_unsigned_work();
    dev.git(&["push", "--quiet", "origin", "main:refs/heads/before", "HEAD:refs/heads/main"]);
    dev.git(&["push", "--quiet", "origin", "HEAD:refs/tags/before", "HEAD:refs/tags/origin/before"]);
    for (number, (name, why)) in [("before", AMBIGUOUS), ("origin/before", MIGRATION)].into_iter().enumerate() {
        let job = runner(&dev.world, &format!("job{number}"), "main");
        job.git(&["tag", name]);
        for place in [job, dev.world.clone_as(&format!("auditor{number}"))] {
            place.cycle(&["audit", "--since", name]).exits(1).says(why);
        }
    }
}

#[test]
fn a_tag_that_has_no_branchs_name_may_be_the_base_and_is_fetched() {
    let dev = with_unsigned_work();
    dev.git(&["tag", "--annotate", "--message", "A release", "v1", "main"]);
    dev.git(&["push", "--quiet", "origin", "v1"]);
    for (number, base) in ["v1", "v1~0", "tags/v1", "refs/tags/v1"].into_iter().enumerate() {
        let ci = runner(&dev.world, &format!("ci{number}"), "work");
        ci.git(&["branch", "refs/tags/v1"]);
        for place in [&ci, &dev] {
            place.cycle(&["check", "--base", base]).refused(MIGRATION);
        }
    }
}

#[test]
fn a_tag_does_not_stand_for_a_commit_or_a_branch_that_the_clone_lacks() {
    let dev = with_unsigned_work();
    for (number, name) in ["main", &dev.git(&["rev-parse", "--short", "refs/heads/main"])].into_iter().enumerate() {
        let ci = runner(&dev.world, &format!("ci{number}"), "work");
        ci.git(&["tag", name]);
        ci.cycle(&["check", "--base", name, "--offline"]).refused(&format!("write refs/tags/{name}"));
        ci.cycle(&["check", "--base", name]).refused(AMBIGUOUS);
    }
}

#[test]
fn a_branch_does_not_stand_for_a_tag_or_a_commit() {
    let dev = with_unsigned_work();
    dev.git(&["push", "--quiet", "origin", "main:refs/tags/v1"]);
    for (number, name) in ["v1", &dev.git(&["rev-parse", "--short", "main"])].into_iter().enumerate() {
        runner(&dev.world, &format!("before{number}"), "work").cycle(&["check", "--base", name]).refused(MIGRATION);
        dev.git(&["push", "--quiet", "origin", &format!("HEAD:refs/heads/{name}")]);
        let ci = runner(&dev.world, &format!("ci{number}"), "work");
        ci.cycle(&["check", "--base", name]).refused(AMBIGUOUS);
        ci.cycle(&["audit", "--since", name]).refused(AMBIGUOUS);
    }
}

#[test]
fn a_local_branch_that_is_behind_does_not_end_an_audit_early() {
    let dev = with_unsigned_work();
    dev.git(&["push", "--quiet", "origin", "HEAD:refs/heads/main"]);
    dev.cycle(&["audit", "--until", "main"]).exits(1).says(MIGRATION);
}

#[test]
fn the_base_may_have_any_name_that_can_mean_only_one_commit() {
    let dev = with_unsigned_work();
    dev.git(&["update-ref", "refs/pull/1/head", "main"]);
    dev.git(&["tag", "20260101", "main"]);
    for base in ["pull/1/head", "20260101", &dev.git(&["describe", "--tags", "--long", "main"])] {
        dev.cycle(&["check", "--base", base]).refused(MIGRATION);
        dev.cycle(&["check", "--base", base, "--offline"]).refused(MIGRATION);
    }
}

#[test]
fn a_tag_does_not_choose_where_a_task_starts_or_what_is_signed_off() {
    let dev = with_unsigned_work();
    dev.git(&["tag", "origin/main"]);
    dev.cycle(&["sign-off", "work", "--base", "origin/main", "--yes"]).refused("the zones that this changes: schema");
    dev.start("Other work", &["--base", "origin/main"]);
    assert_eq!(dev.git(&["rev-parse", "HEAD"]), dev.git(&["rev-parse", "refs/remotes/origin/main"]));
}

#[test]
fn a_release_that_was_cut_before_it_was_listed_takes_what_another_covers() {
    let admin = with_invoice(&World::new());
    admin.git(&["push", "--quiet", "origin", "HEAD:refs/heads/release/0"]);
    list_releases(&admin);
    admin.git(&["push", "--quiet", "origin", "HEAD:refs/heads/release/1"]);
    let leaver = admin.world.member(&admin, "leaver");
    submitted_on(&leaver, "origin/release/1", || leaver.write(INVOICE, &lines(&[2])));
    squash_onto(&leaver, "release/1");
    admin.ok(&["sync"]);
    admin.ok(&["members", "remove", "leaver@example.com", "--yes"]);
    push(&admin, "main");
    admin.ok(&["sync"]);

    admin.git(&["switch", "--quiet", "--detach", "origin/release/0"]);
    admin.write(INVOICE, &lines(&[2]));
    push(&admin, "backport");
    runner(&admin.world, "ci", "backport").ok(&["check", "--base", "origin/release/0"]);
    squash_onto(&admin, "release/0");
    let report = runner(&admin.world, "job", "release/0").json(&["audit"]);
    assert!(report["changes"].as_array().unwrap().iter().any(|row| row["branch"] == "release/0"), "{report}");
    require_all_on_time(&admin);
}

#[test]
fn work_in_a_release_that_was_cut_before_it_was_listed_closes_there() {
    let admin = with_invoice(&World::new());
    admin.git(&["push", "--quiet", "origin", "HEAD:refs/heads/release/0"]);
    list_releases(&admin);
    let id = submitted_on(&admin, "origin/release/0", || admin.write(INVOICE, &lines(&[2])));
    squash_onto(&admin, "release/0");
    assert_eq!(state_after_sync(&admin, &id), "done");
    require_all_on_time(&admin);
}

#[test]
fn a_base_with_no_board_does_not_pass_offline_for_want_of_the_trunk() {
    let dev = World::new().governed();
    let first = dev.git(&["rev-list", "--max-parents=0", "HEAD"]);
    dev.git(&["switch", "--quiet", "--detach", &first]);
    dev.git(&["push", "--quiet", "origin", "HEAD:refs/heads/old"]);
    dev.write(MIGRATION, "DROP TABLE invoices;\n");
    push(&dev, "work");
    let ci = runner(&dev.world, "ci", "work");
    ci.git(&["fetch", "--quiet", "--unshallow", "origin", "work", "old:refs/remotes/origin/old"]);
    ci.git(&["switch", "--quiet", "--create", "main"]);
    ci.cycle(&["check", "--base", "origin/old", "--offline"]).refused("the trunk is not here");
    ci.cycle(&["check", "--base", "origin/old"]).refused(MIGRATION);
}
