//! What the name of a base stands for, and which `board.json` counts there.

use super::{
    ANCHOR, MIGRATION,
    invoice::{INVOICE, lines, require_all_on_time, squash_onto, submitted_on, with_invoice},
    push, runner,
};
use crate::support::World;

#[test]
fn a_tag_does_not_stand_for_the_branch_whose_name_it_has() {
    let dev = World::new().governed();
    dev.git(&["switch", "--quiet", "--create", "work"]);
    dev.write(MIGRATION, "DROP TABLE invoices;\n");
    push(&dev, "work");
    let names = ["main", "origin/main", "refs/heads/main", "refs/remotes/origin/main"];
    for (number, name) in names.into_iter().enumerate() {
        let ci = runner(&dev.world, &format!("ci{number}"), "work");
        for place in [&ci, &dev] {
            place.git(&["tag", name]);
            place.cycle(&["check", "--base", name]).refused(MIGRATION);
        }
        dev.cycle(&["check", "--base", &format!("{name}~0")]).refused(MIGRATION);
    }
    dev.git(&["tag", "work", "refs/remotes/origin/main"]);
    dev.cycle(&["check", "--base", "main", "--head", "work"]).refused(MIGRATION);

    dev.git(&["push", "--quiet", "origin", "HEAD:refs/heads/main"]);
    dev.cycle(&["audit", "--since", "main"]).exits(1).says(MIGRATION);
}

#[test]
fn a_tag_that_has_no_branchs_name_may_be_the_base() {
    let dev = World::new().governed();
    dev.git(&["tag", "--annotate", "--message", "A release", "v1"]);
    dev.write(MIGRATION, "DROP TABLE invoices;\n");
    dev.commit("Unsigned");
    for base in ["v1", "v1~0", "refs/tags/v1"] {
        dev.cycle(&["check", "--base", base]).refused(MIGRATION);
    }
}

#[test]
fn a_release_that_was_cut_before_it_was_listed_takes_what_another_covers() {
    let admin = with_invoice(&World::new());
    admin.git(&["push", "--quiet", "origin", "HEAD:refs/heads/release/0"]);
    let mut anchor: serde_json::Value = serde_json::from_str(&admin.read(ANCHOR)).unwrap();
    anchor["branches"] = serde_json::json!(["release/*"]);
    admin.write(ANCHOR, &format!("{anchor:#}\n"));
    push(&admin, "main");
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
fn a_base_with_no_board_does_not_pass_offline_for_want_of_the_trunk() {
    let dev = World::new().governed();
    let first = dev.git(&["rev-list", "--max-parents=0", "HEAD"]);
    dev.git(&["switch", "--quiet", "--detach", &first]);
    dev.git(&["push", "--quiet", "origin", "HEAD:refs/heads/old"]);
    dev.write(MIGRATION, "DROP TABLE invoices;\n");
    push(&dev, "work");
    let ci = runner(&dev.world, "ci", "work");
    ci.git(&["fetch", "--quiet", "--unshallow", "origin", "work", "old:refs/remotes/origin/old"]);
    ci.cycle(&["check", "--base", "origin/old", "--offline"]).refused("the trunk is not here");
    ci.cycle(&["check", "--base", "origin/old"]).refused(MIGRATION);
}
