//! A whole task in each odd kind of repository, and reading one that cannot be written.

use std::{fs, os::unix::process::CommandExt};

use serde_json::json;

use super::titles;
use crate::support::{CYCLE, Place, Run, World};

const CLOSED: &str = "migrations/0001_init.sql";

/// What the hook says after a script, of which it can tell nothing beforehand.
fn after_script(place: &Place, script: &str) -> Run {
    let file = place.home.join("script");
    fs::write(&file, script).unwrap();
    let command = format!("sh {}", file.display());
    let send = |event: &str| {
        let payload = json!({"session_id": "s", "cwd": place.dir, "hook_event_name": event, "tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "script"});
        place.cycle_with(&["hook", "--harness", "claude-code"], payload.to_string())
    };
    send("PreToolUse").ok();
    place.run("sh", &["-c", &command]).ok();
    send("PostToolUse")
}

/// `dev` joins the admin's board, and takes one task from its start to the admin's clone.
fn whole_task(admin: &Place, dev: &Place) {
    let key = dev.json(&["pair"])["fingerprint"].take();
    admin.ok(&["sync"]);
    admin.ok(&["members", "add", "dev@example.com", "--key", key.as_str().unwrap(), "--yes"]);
    admin.ok(&["sync"]);
    dev.ok(&["sync"]);
    dev.edit("src/billing/invoice.rs", "early\n").exits(2);
    let id = dev.start("Odd", &["--zone", "billing:write"]);
    dev.edit("src/billing/invoice.rs", "edited\n").ok();
    dev.edit(CLOSED, "bad\n").exits(2).says("schema");
    after_script(dev, &format!("echo bad > {CLOSED}; echo new > src/new.rs; git add -A; git commit -qm Work"))
        .says("cycle reverted what")
        .never_says("could not");
    assert_eq!((dev.read(CLOSED), dev.read("src/new.rs")), (format!("{CLOSED}\n"), "new\n".into()));
    dev.commit("Put back");

    // What plain git fetches, the hook and the index must notice.
    admin.ok(&["sync"]);
    admin.intake("Meanwhile");
    admin.ok(&["sync"]);
    dev.git(&["fetch", "--quiet"]);
    dev.edit("src/lib.rs", "edited\n").ok();
    dev.git(&["gc", "--quiet"]);
    assert_eq!(
        dev.json(&["verify", "--close"])["touched"],
        json!(["src/billing/invoice.rs", "src/lib.rs", "src/new.rs"])
    );
    dev.commit("Close");
    dev.git(&["push", "--quiet", "origin", "HEAD"]);
    dev.ok(&["sync"]).never_says("warning");
    dev.ok(&["doctor"]);
    dev.ok(&["why", "src/new.rs"]).says(&id);
    admin.ok(&["sync"]);
    assert_eq!(admin.ok(&["export", "--audits"]).says("src/new.rs").stdout, dev.ok(&["export", "--audits"]).stdout);
    assert_eq!(titles(&dev.world.remote()), ["Meanwhile", "Odd"]);
}

#[test]
fn sha256() {
    let world = World::with_git_init(&["--object-format=sha256"]);
    // Git before 2.41 does not learn the format from an empty remote.
    let seed = world.user("seed");
    seed.git(&["init", "--quiet", "--object-format=sha256", "seed"]);
    seed.at("seed").commit("Empty");
    seed.at("seed").git(&["push", "--quiet", &world.remote_url(), "main"]);
    let (admin, dev) = (world.governed(), world.clone_as("dev"));
    assert_eq!(admin.git(&["rev-parse", "refs/cycle/authority"]).len(), 64);
    whole_task(&admin, &dev);
}

#[test]
#[ignore = "needs git 2.45"]
fn reftable() {
    let world = World::with_git_init(&["--ref-format=reftable"]);
    let (admin, dev) = (world.governed(), world.clone_with("dev", &["--ref-format=reftable"]));
    assert!(dev.has(".git/reftable"));
    whole_task(&admin, &dev);
}

#[test]
fn a_shallow_clone() {
    let world = World::new();
    let (admin, dev) = (world.governed(), world.clone_with("dev", &["--depth=1"]));
    whole_task(&admin, &dev);
    assert_eq!(dev.git(&["rev-list", "--count", "main"]), "1");
}

#[test]
fn a_blobless_or_treeless_clone() {
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let world = World::new();
        world.remote().git(&["config", "uploadpack.allowFilter", "true"]);
        let (admin, dev) = (world.governed(), world.clone_with("dev", &[filter]));
        assert_eq!(dev.git(&["config", "remote.origin.promisor"]), "true");
        whole_task(&admin, &dev);
    }
}

#[test]
fn a_bare_clone_with_worktrees() {
    let world = World::new();
    let (admin, bare) = (world.governed(), world.clone_with("dev", &["--bare"]));
    bare.git(&["worktree", "add", "--quiet", "../tree", "main"]);
    whole_task(&admin, &bare.at("../tree"));
    assert_eq!(titles(&bare), ["Meanwhile", "Odd"]);
}

/// Runs `cycle` with no right to write under `.git`. Root, who always has it, becomes nobody.
fn read_only(place: &Place, args: &[&str]) -> Run {
    let binary = place.world.path("cycle");
    if !binary.exists() {
        // Nobody may be unable to reach the build folder. Not `fs::copy`: another test's fork could hold the file open.
        place.run("cp", &[CYCLE, binary.to_str().unwrap()]).ok();
    }
    let root = place.world.path("");
    let mut command = place.command(binary.to_str().unwrap(), args);
    if place.run("id", &["-u"]).stdout.trim() == "0" {
        place.run("chown", &["-R", "65534:65534", root.to_str().unwrap()]).ok();
        command.uid(65534).gid(65534);
    }
    place.run("chmod", &["-R", "a-w", ".git"]).ok();
    let run = Run::of(command, b"");
    place.run("chmod", &["-R", "u+w", ".git"]).ok();
    place.run("chown", &["-R", place.run("id", &["-u"]).stdout.trim(), root.to_str().unwrap()]).ok();
    run
}

#[test]
fn a_read_only_git_folder_is_read_with_any_index_and_a_write_names_its_tool() {
    let world = World::new();
    let a = world.board();
    a.intake("Indexed");
    read_only(&a, &["list"]).ok().says("Indexed");
    read_only(&a, &["intake", "Later"]).refused("read-only").says("cc_intake");
    read_only(&a, &["sync"]).refused("read-only");

    a.at("../remote.git").intake("Fetched");
    a.git(&["fetch", "--quiet"]);
    read_only(&a, &["list"]).ok().says("Indexed").says("Fetched");
    fs::remove_dir_all(a.dir.join(".git/cycle")).unwrap();
    for read in [&["list"][..], &["search", "fetched"], &["export"]] {
        read_only(&a, read).ok().says("Fetched");
    }
    read_only(&a, &["fsck"]).ok();
    assert_eq!(titles(&a), ["Fetched", "Indexed"]);
}
