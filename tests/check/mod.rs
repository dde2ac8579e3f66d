//! `check`: a change against the signed record.

mod audit;
mod bases;
mod evidence;
#[cfg(target_os = "linux")]
mod forge;
mod fresh;
mod hosts;
mod invoice;
mod jobs;
mod landings;
mod lost_blobs;
mod releases;
mod renames;
mod same_lines;
mod secrets;
mod sign_off;
mod stacks;
mod undone;

use cycle_core::testing::ZONES;

use crate::support::{Place, Run, World};

const MIGRATION: &str = "migrations/0002_due.sql";
const MAP: &str = ".zones/zones.yml";
const ANCHOR: &str = ".zones/board.json";

/// A task on the branch `work`, with the owner's approval and a migration, pushed.
struct Approved {
    dev: Place,
    owner: Place,
    task: String,
    request: String,
}

fn approved() -> Approved {
    let world = World::new();
    let dev = world.governed();
    let owner = world.member(&dev, "owner");
    dev.git(&["switch", "--quiet", "--create", "work"]);
    let task = dev.start("Due dates", &["--here"]);
    let asked = dev.json(&["request-access", "--zone", "schema", "--reason", "A column", "--alternative", "None"]);
    let request = asked["id"].as_str().unwrap().to_owned();
    dev.ok(&["sync"]);
    owner.ok(&["sync"]);
    owner.ok(&["approve", &request]);
    owner.ok(&["sync"]);
    dev.ok(&["sync"]);
    dev.write(MIGRATION, "ALTER TABLE invoices ADD due date;\n");
    push(&dev, "work");
    Approved { dev, owner, task, request }
}

/// [`approved`], and submitted.
fn submitted() -> Approved {
    let approved = approved();
    approved.dev.ok(&["submit"]);
    push(&approved.dev, "work");
    approved.dev.ok(&["sync"]);
    approved
}

fn push(place: &Place, branch: &str) {
    place.commit("Change");
    place.git(&["push", "--quiet", "--force", "origin", &format!("HEAD:refs/heads/{branch}")]);
}

/// What a runner has: one commit, detached, with no other ref, no key and no `user.email`.
fn runner(world: &World, name: &str, branch: &str) -> Place {
    let user = world.user(name);
    std::fs::remove_file(user.home.join(".gitconfig")).unwrap();
    user.git(&["init", "--quiet", name]);
    let runner = user.at(name);
    runner.git(&["remote", "add", "origin", &world.remote_url()]);
    runner.git(&["fetch", "--quiet", "--depth=1", "origin", branch]);
    runner.git(&["checkout", "--quiet", "--detach", "FETCH_HEAD"]);
    runner
}

fn check(place: &Place, options: &[&str]) -> Run {
    place.cycle(&[&["check", "--base", "origin/main"], options].concat())
}

/// Each finding as `check path`.
#[track_caller]
fn findings(place: &Place, options: &[&str]) -> Vec<String> {
    let run = check(place, &[&["--format", "json"], options].concat());
    let report = run.json();
    let found = report["findings"].as_array().unwrap_or_else(|| panic!("{report}"));
    run.exits(i32::from(!found.is_empty()));
    found.iter().map(|it| format!("{} {}", it["check"].as_str().unwrap(), it["path"].as_str().unwrap_or("-"))).collect()
}

/// The findings for one commit on a new branch from `main`.
#[track_caller]
fn after(place: &Place, change: impl FnOnce()) -> Vec<String> {
    place.git(&["switch", "--quiet", "--force-create", "try", "origin/main"]);
    change();
    place.commit("Try");
    findings(place, &[])
}

const PASSES: [&str; 0] = [];

#[test]
fn approved_work_passes_once_it_is_submitted_and_until_the_approval_is_withdrawn() {
    let Approved { dev, owner, task, request } = approved();
    let ci = runner(&dev.world, "ci", "work");
    let on = |branch: &str| ci.with_env("GITHUB_HEAD_REF", branch);
    check(&on("work"), &[]).refused("is not submitted").says(&format!("cycle submit {task}"));
    dev.ok(&["submit"]);
    dev.ok(&["sync"]);
    check(&owner, &["--head", "origin/work"]).ok().says(&task);
    check(&on("work"), &[]).ok().says(&task).says("zone schema");
    for (ci, options) in [(on("other"), &[][..]), (on("other"), &["--task", &task]), (ci.clone(), &[])] {
        assert_eq!(findings(&ci, options), PASSES);
    }

    owner.ok(&["deny", &request]);
    owner.ok(&["sync"]);
    assert_eq!(findings(&on("work"), &["--offline"]), PASSES);
    check(&on("work"), &[]).refused("was denied").says(MIGRATION);
    assert_eq!(ci.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn another_key_that_starts_an_approved_task_gets_no_zone() {
    let Approved { dev, task, .. } = approved();
    let other = dev.world.member(&dev, "other");
    other.git(&["switch", "--quiet", "--create", "theirs"]);
    other.ok(&["start", &task, "--take", "--here"]);
    other.write(MIGRATION, "DROP TABLE invoices;\n");
    other.commit("Drop");
    assert_eq!(findings(&other, &[]), [format!("zone {MIGRATION}")]);
}

#[test]
fn after_a_close_the_content_and_the_audit_record_are_fixed() {
    let Approved { dev, task, .. } = approved();
    dev.ok(&["verify", "--close"]);
    dev.commit("Close");
    check(&dev, &[]).ok().says("CI will not see");
    dev.ok(&["sync"]);
    let (audit, closed) = (format!(".zones/audit/{task}.md"), dev.git(&["rev-parse", "HEAD"]));
    let record = dev.read(&audit);
    let with = |path: &str, text: &str| {
        dev.git(&["reset", "--quiet", "--hard", &closed]);
        dev.write(path, text);
        dev.git(&["add", "--force", path]);
        dev.commit("Edit");
        findings(&dev, &[])
    };
    assert_eq!(with(&audit, &format!("\u{feff}{}", record.replace('\n', "\r\n"))), PASSES);
    assert_eq!(with(MIGRATION, "DROP TABLE invoices;\n"), [format!("content {MIGRATION}")]);
    assert_eq!(with(&audit, &record.replace("It works", "Anything")), [format!("audit {audit}")]);
    assert_eq!(with(".zones/Audit/CC-ZZZZZZ.md", &record), ["audit .zones/Audit/CC-ZZZZZZ.md"]);
    assert_eq!(findings(&dev, &["--head", &closed, "--branch", "other"]), PASSES);
}

#[test]
fn with_no_task_only_paths_outside_zones_pass() {
    let dev = World::new().governed();
    assert_eq!(after(&dev, || dev.write("src/lib.rs", "bot\n")), PASSES);
    assert_eq!(after(&dev, || dev.write("MIGRATIONS/a é.sql", "")), ["task MIGRATIONS/a é.sql"]);
    let moved = || drop(dev.git(&["mv", "migrations/0001_init.sql", "src/init.sql"]));
    assert_eq!(after(&dev, moved), ["task migrations/0001_init.sql"]);

    after(&dev, || dev.write("migrations/a,b:100%\n::notice::x", ""));
    let run = check(&dev, &["--format", "github"]).exits(1);
    let lines: Vec<_> = run.stdout.lines().chain(run.stderr.lines()).collect();
    let start =
        "::error file=migrations/a%2Cb%3A100%25%0A%3A%3Anotice%3A%3Ax,title=cycle check (task)::migrations/a,b:100%25 ";
    assert!(lines.len() == 2 && lines[1].starts_with(start) && lines[1].contains("%0Ahint: cycle start"), "{lines:?}");
}

#[test]
fn a_change_cannot_bring_its_own_anchor_or_map() {
    let dev = World::new().governed();
    let foreign = World::new().board().read(ANCHOR);
    let with_migration = |path: &str, text: &str| {
        after(&dev, || {
            dev.write(path, text);
            dev.write(MIGRATION, "");
        })
    };
    let (loose, unopened) = (ZONES.replace("migrations/**", "nothing/**"), format!("task {MIGRATION}"));
    assert_eq!(with_migration(ANCHOR, &foreign), [format!("anchor {ANCHOR}"), unopened.clone()]);
    assert_eq!(with_migration(MAP, &loose), [format!("map {MAP}"), unopened]);
    assert_eq!(after(&dev, || dev.write(".zones/Board.json", &foreign)), ["anchor .zones/Board.json"]);
    let removed = after(&dev, || drop(dev.git(&["rm", "--quiet", ANCHOR, MAP])));
    assert_eq!(removed, [format!("anchor {ANCHOR}"), format!("map {MAP}")]);
    assert_eq!(after(&dev, || dev.write(MAP, "zones: [")), [format!("zone_map {MAP}")]);
    assert_eq!(after(&dev, || dev.write(MAP, &ZONES.replace("medium", "high"))), PASSES);
    let published = || {
        dev.write(MAP, &loose);
        dev.ok(&["zones", "publish"]);
    };
    assert_eq!(after(&dev, published), PASSES);
}

#[test]
fn the_set_up_passes_and_an_authority_rewound_to_memory_mode_fails() {
    let world = World::new();
    let dev = world.project();
    dev.write(MAP, ZONES);
    dev.ok(&["init", "--yes", "--mode", "memory"]);
    dev.commit("Set up cycle");
    check(&dev, &[]).ok().says("no board");
    dev.git(&["push", "--quiet", "--no-verify"]);
    check(&runner(&world, "early", "main"), &[]).refused("the remote lacks them");
    dev.ok(&["sync"]);
    assert_eq!(after(&dev, || dev.write(MIGRATION, "")), PASSES);

    let before = world.remote().git(&["rev-parse", "refs/cycle/authority"]);
    dev.git(&["switch", "--quiet", "main"]);
    dev.ok(&["mode", "governance"]);
    push(&dev, "main");
    dev.ok(&["sync"]);
    dev.write(MIGRATION, "");
    push(&dev, "work");
    world.remote().git(&["update-ref", "refs/cycle/authority", &before]);
    assert_eq!(findings(&runner(&world, "ci", "work"), &[]), ["floor -".into(), format!("task {MIGRATION}")]);
}

#[test]
fn an_owners_event_that_waits_for_a_lost_one_fails() {
    let world = World::new();
    let dev = world.governed();
    let before = world.remote().git(&["rev-parse", "refs/cycle/authority"]);
    world.member(&dev, "owner");
    dev.start("Due dates", &["--here"]);
    let asked = dev.json(&["request-access", "--zone", "schema", "--reason", "A column", "--alternative", "None"]);
    dev.ok(&["approve", asked["id"].as_str().unwrap(), "--break-glass", "The owner is away"]);
    dev.ok(&["sync"]);
    world.remote().git(&["update-ref", "refs/cycle/authority", &before]);
    assert_eq!(findings(&runner(&world, "ci", "main"), &[]), ["waiting -"]);
}

#[test]
fn with_two_merge_bases_the_verdict_is_on_what_git_would_merge() {
    let dev = World::new().governed();
    after(&dev, || dev.write(MIGRATION, ""));
    let with_file = dev.git(&["rev-parse", "HEAD"]);
    after(&dev, || dev.write("src/lib.rs", "other\n"));
    let without = dev.git(&["rev-parse", "HEAD"]);
    let merge = |tree: &str, first: &str, second: &str| {
        dev.git(&["commit-tree", &format!("{tree}^{{tree}}"), "-p", first, "-p", second, "-m", "Merge"])
    };
    for (first, second) in [(&with_file, &without), (&without, &with_file)] {
        let (base, head) = (merge(&without, first, second), merge(&with_file, second, first));
        for (base, head) in [(&base, &head), (&head, &base)] {
            dev.git(&["switch", "--quiet", "--detach", base]);
            dev.git(&["merge", "--quiet", "--no-edit", head]);
            let lands = dev.git(&["diff", "--name-only", base, "HEAD"]).contains(MIGRATION);
            dev.cycle(&["check", "--base", base, "--head", head]).exits(lands.into());
        }
    }
}

#[test]
fn a_shallow_checkout_is_deepened_or_told_what_to_fetch() {
    let world = World::new();
    let dev = world.governed();
    after(&dev, || dev.write("src/lib.rs", "first\n"));
    push(&dev, "work");
    dev.git(&["switch", "--quiet", "main"]);
    dev.write(MIGRATION, "the trunk's, and not the change's\n");
    push(&dev, "main");

    let ci = runner(&world, "ci", "work");
    check(&ci, &["--offline"]).refused("git fetch").says("+refs/heads/main:refs/remotes/origin/main");
    ci.git(&["fetch", "--quiet", "--depth=1", "origin", "main"]);
    check(&ci, &["--offline"]).refused("git fetch --unshallow origin");
    let report = ci.json(&["check", "--base", "main"]);
    assert_eq!((report["ok"].as_bool(), report["files"].as_u64()), (Some(true), Some(1)));
    for base in ["nowhere", "--output=x", "", "a\nb", &"0".repeat(40)] {
        let run = ci.cycle(&["check", &format!("--base={base}"), "--format", "json"]).exits(1);
        assert_eq!(run.json()["failures"][0]["check"], "revision");
    }
    ci.git(&["remote", "set-url", "origin", world.path("gone.git").to_str().unwrap()]);
    check(&ci, &["--format", "github"]).refused("::error title=cycle check (remote)::").says("--offline");
}
