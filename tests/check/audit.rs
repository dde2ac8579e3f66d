//! `audit`, and the commits that `why` names.

use serde_json::{Value, json};

use super::{
    Approved, MIGRATION, approved,
    invoice::{INVOICE, closed, land, lines, with_invoice},
    push, runner,
};
use crate::support::{Place, World};

/// The keys that scripts may rely on, for each change.
#[track_caller]
fn changes(place: &Place, options: &[&str]) -> Vec<Value> {
    let run = place.cycle(&[&["audit", "--format", "json"], options].concat());
    let report = run.json();
    let changes = report["changes"].as_array().unwrap_or_else(|| panic!("{report}"));
    let uncovered = changes.iter().filter(|it| it["covered"] == false).count();
    assert_eq!(report["uncovered"], uncovered);
    run.exits(i32::from(uncovered > 0));
    let row = |it: &Value| json!([it["commit"], it["path"], it["zone"], it["covered"], it["task"], it["approved_by"]]);
    changes.iter().map(row).collect()
}

#[test]
fn a_clone_with_no_key_lists_every_zoned_change_covered_or_not() {
    let Approved { dev, task, .. } = approved();
    dev.ok(&["submit"]);
    dev.commit("Submit");
    dev.git(&["switch", "--quiet", "main"]);
    dev.git(&["merge", "--quiet", "--no-ff", "--no-edit", "work"]);
    let merge = dev.git(&["rev-parse", "HEAD"]);
    dev.write(INVOICE, "pushed past the check\n");
    dev.write("src/lib.rs", "in no zone\n");
    dev.commit("=HYPERLINK(\"x\"), a subject");
    land(&dev);

    let covered = json!([merge, MIGRATION, "schema", true, task, ["owner@example.com"]]);
    let uncovered = json!([dev.git(&["rev-parse", "HEAD"]), INVOICE, "billing", false, null, []]);
    let (auditor, both) = (runner(&dev.world, "auditor", "main"), [covered, uncovered]);
    assert_eq!(changes(&auditor, &[]), both);
    assert_eq!(changes(&auditor, &["--zone", "schema"]), both[..1]);
    assert_eq!(changes(&auditor, &["--until", &merge]), both[..1]);
    assert_eq!(changes(&auditor, &["--since", &merge]), both[1..]);
    assert_eq!(changes(&auditor, &["--since", "2001-01-01", "--until", "2999-01-01"]), both);
    assert_eq!(changes(&auditor, &["--until", "2001-01-01"]), both[..0]);
    auditor.cycle(&["audit"]).exits(1).says("owner@example.com agreed to the goal").says("1 of 2");
    auditor.cycle(&["audit", "--format", "csv"]).exits(1).says(",\"'=HYPERLINK(\"\"x\"\"), a subject\",");
    auditor.cycle(&["audit", "--zone", "biling"]).refused("biling");
    auditor.cycle(&["audit", "--since", "last quarter"]).refused("neither a date nor a commit");
}

#[test]
fn work_that_only_a_grant_let_in_is_not_covered() {
    let dev = approved().dev;
    land(&dev);
    let commit = dev.git(&["rev-parse", "HEAD"]);
    assert_eq!(changes(&dev, &[]), [json!([commit, MIGRATION, "schema", false, null, []])]);
}

#[test]
fn commits_from_before_a_zone_existed_are_left_out() {
    let dev = World::new().governed();
    dev.write("src/mail.rs", "before\n");
    push(&dev, "main");
    dev.ok(&["protect", "src/mail.rs", "--zone", "mail", "--risk", "low"]);
    push(&dev, "main");
    dev.write("src/mail.rs", "after\n");
    push(&dev, "main");
    assert_eq!(changes(&dev, &[]), [json!([dev.git(&["rev-parse", "HEAD"]), "src/mail.rs", "mail", false, null, []])]);
}

#[test]
fn why_follows_a_rename_and_names_the_commit_that_no_task_covers() {
    let dev = with_invoice(&World::new());
    let id = closed(&dev, "work", &[2]);
    dev.git(&["mv", INVOICE, "src/billing/bill.rs"]);
    dev.write("src/billing/bill.rs", &lines(&[2, 9]));
    dev.commit("Rename with no task");
    let why = dev.json(&["why", "src/billing/bill.rs"]);
    assert_eq!([&why["changes"][0]["id"], &why["former_paths"][0]], [&id, INVOICE]);
    let commits: Vec<_> = why["uncovered"].as_array().unwrap().iter().map(|it| &it["commit"]).collect();
    assert_eq!(commits, [&dev.git(&["rev-parse", "HEAD"]); 2]);
    dev.ok(&["why", "src/billing/bill.rs"]).says("Rename with no task");
}

#[test]
fn a_fast_forward_is_one_landing_with_its_intermediate_files_and_no_other_version() {
    let dev = with_invoice(&World::new());
    dev.start("Rates", &["--zone", "billing"]);
    dev.write("src/billing/draft.rs", "rates\n");
    dev.write(INVOICE, &lines(&[5]));
    dev.commit("Draft");
    let first = dev.git(&["rev-parse", "HEAD"]);
    dev.git(&["mv", "src/billing/draft.rs", "src/billing/rates.rs"]);
    dev.write(INVOICE, &lines(&[2]));
    dev.ok(&["submit"]);
    dev.commit("Rates");
    let covered = |options: &[&str]| changes(&dev, options).iter().map(|it| it[3] == true).collect::<Vec<_>>();
    let commit = |place: &Place, like: &str, parent: &str| {
        place.git(&["commit-tree", &format!("{like}^{{tree}}"), "-p", parent, "-m", "Copy"])
    };
    dev.write(INVOICE, &lines(&[7]));
    dev.commit("A version that no record names");
    let strangers = commit(&dev, "HEAD", "main");
    dev.git(&["reset", "--quiet", "--hard", "HEAD~"]);
    assert_eq!(covered(&["--until", &commit(&dev, "HEAD", &strangers)]), [false; 3]);

    land(&dev);
    assert_eq!(covered(&[]), [true; 5]);
    assert_eq!(covered(&["--until", &first]), [true; 2]);
    dev.ok(&["sync", "--close-merged"]).says("Closed");
}

#[test]
fn a_task_whose_file_the_trunk_renamed_is_covered_and_closed() {
    let dev = with_invoice(&World::new());
    dev.start("Edit", &["--zone", "billing"]);
    let branch = dev.git(&["branch", "--show-current"]);
    dev.write(INVOICE, &lines(&[2]));
    dev.ok(&["submit"]);
    dev.commit("Edit");
    dev.git(&["switch", "--quiet", "main"]);
    dev.git(&["mv", INVOICE, "src/billing/bill.rs"]);
    dev.commit("Rename");
    dev.git(&["merge", "--quiet", "--squash", &branch]);
    push(&dev, "main");
    assert_eq!(changes(&dev, &["--since", "HEAD~"])[0][3], true);
    dev.ok(&["sync", "--close-merged"]).says("Closed");
}

#[test]
fn work_in_several_commits_on_a_trunk_with_no_remote_is_on_time_before_and_after_its_close() {
    let dev = with_invoice(&World::new());
    dev.git(&["remote", "remove", "origin"]);
    dev.start("Rates", &["--here", "--zone", "billing"]);
    dev.write(INVOICE, &lines(&[2]));
    dev.commit("First");
    dev.write(INVOICE, &lines(&[2, 9]));
    dev.ok(&["submit"]);
    dev.commit("Second");
    let verdicts = || {
        let report = dev.json(&["audit"]);
        report["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["covered"] == true && it["late"] == false)
            .collect::<Vec<_>>()
    };
    assert_eq!(verdicts(), [true; 2]);
    dev.ok(&["sync", "--close-merged"]).says("Closed");
    assert_eq!(verdicts(), [true; 2]);
}

#[test]
fn a_release_branch_cannot_be_dated_before_its_fork() {
    let admin = World::new().governed();
    admin.write(
        ".zones/board.json",
        &admin.read(".zones/board.json").replacen('{', r#"{"branches": ["release/*"],"#, 1),
    );
    admin.commit("Protect the releases");
    land(&admin);
    admin.write(INVOICE, "backdated\n");
    admin.with_env("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z").commit("Backdated");
    admin.git(&["push", "--quiet", "origin", "HEAD:refs/heads/release/1"]);
    admin.git(&["reset", "--quiet", "--hard", "HEAD^"]);
    admin.cycle(&["audit", "--since", "2020-01-01"]).exits(1).says("release/1");
}
