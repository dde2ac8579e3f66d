//! Calls that overlap, come twice or have no end, and what the audit record says of them.

use std::{fs, thread::sleep, time::Duration};

use super::{AS_COMMITTED, Call, INIT, Told, by_hand, end_turn, plain, shell, working};
use crate::support::{ANSWERS, Run, World};

#[test]
fn what_the_hook_saw_survives_git_clean_and_takes_in_a_background_job() {
    let dev = working();
    dev.edit("src/billing/a.rs", "a\n").ok();
    dev.commit("A");
    plain(&dev, "git clean -qfdx");
    let mut job = Call::new(&dev, "");
    job.payload["tool_input"]["run_in_background"] = true.into();
    job.begin().end().quiet();
    end_turn(&dev);
    by_hand(&dev, "src/billing/made.rs", "by the job\n");
    dev.ok(&["verify"]).never_says("exception");
}

#[test]
fn a_call_whose_start_could_not_be_saved_is_reported_and_nothing_is_reverted() {
    let dev = working();
    shell(&dev, "true").quiet();
    by_hand(&dev, INIT, "a person's\n");
    let mut call = Call::new(&dev, "");
    call.payload["hook_event_name"] = "PreToolUse".into();
    let full = ["-c", "trap '' XFSZ; ulimit -f 0; exec cycle hook --harness claude-code"];
    Run::of(dev.command("sh", &full), call.payload.to_string().as_bytes()).ok().says("could not check");
    call.end().says("reverted nothing");
    assert_eq!(dev.read(INIT), "a person's\n");
}

#[test]
fn calls_that_overlap_or_come_twice_are_contained() {
    let dev = working();
    let first = Call::new(&dev, &format!("echo first > {INIT}")).begin();
    let second = Call::new(&dev, &format!("echo second >> {INIT}")).begin();
    dev.edit("src/billing/a.rs", "granted\n").ok();
    first.end().reverts();
    second.end().quiet();
    assert_eq!((dev.read(INIT), dev.read("src/billing/a.rs")), (AS_COMMITTED.into(), "granted\n".into()));

    let mut gemini = Call::new(&dev, &format!("echo x >> {INIT}"));
    gemini.payload["tool_name"] = "run_shell_command".into();
    gemini.payload.as_object_mut().unwrap().remove("tool_use_id");
    gemini.send("BeforeTool").ok();
    gemini.send("BeforeTool").ok();
    for _ in 0..2 {
        gemini.run();
        gemini.send("AfterTool").says("cycle reverted");
    }
    by_hand(&dev, INIT, "a person's\n");
    gemini.send("AfterTool").quiet();
    assert_eq!(dev.read(INIT), "a person's\n");
}

#[test]
fn a_change_during_a_call_with_no_end_is_reported_and_stays() {
    let dev = working();
    Call::new(&dev, "").begin();
    by_hand(&dev, INIT, "after a refused prompt\n");
    shell(&dev, "true").quiet();
    end_turn(&dev);
    shell(&dev, "true").says("whose end was not reported").never_says("reverted");
    assert_eq!(dev.read(INIT), "after a refused prompt\n");

    // An interrupted turn has no end, and its call no post event.
    Call::new(&dev, "").begin();
    by_hand(&dev, INIT, "after an interruption\n");
    let mut next = Call::new(&dev, "");
    next.payload["prompt_id"] = "2".into();
    let next = next.begin();
    next.end().quiet();
    next.send("Stop").quiet();
    assert_eq!(dev.read(INIT), "after an interruption\n");
}

#[test]
fn what_cycle_writes_stands_and_a_grant_counts_from_mid_command() {
    let dev = World::new().governed();
    let start = format!("cycle start Reminders --zone billing:write '{}'", ANSWERS.join("' '"));
    shell(&dev, &format!("{start}\necho ok > src/billing/invoice.rs\ncycle verify --close")).quiet();
    assert_eq!(dev.read("src/billing/invoice.rs"), "ok\n");
    let running = Call::new(&dev, "").begin();
    dev.ok(&["protect", "src/lib.rs", "--zone", "billing"]);
    running.end().quiet();
    assert!(dev.read(".zones/zones.yml").contains("src/lib.rs"));
}

#[test]
fn shell_work_closes_with_no_override_but_a_hand_edit_is_unobserved() {
    let dev = working();
    shell(&dev, "echo a > src/billing/a.rs; git add -A; git commit -qm a").quiet();
    end_turn(&dev);
    by_hand(&dev, "src/billing/hand.rs", "hand\n");
    shell(&dev, "echo b > src/b.rs; rm src/lib.rs README.md").quiet();
    sleep(Duration::from_millis(25));
    dev.edit("src/tool.rs", "tool\n").ok();
    dev.cycle(&["verify", "--close"]).refused("1 file changed in a zone without it: src/billing/hand.rs");
    fs::remove_file(dev.dir.join("src/billing/hand.rs")).unwrap();
    end_turn(&dev);
    shell(&dev, "touch src/x; rm src/x").quiet();
    dev.ok(&["verify", "--close"]).never_says("without the hook");
}

#[test]
fn in_memory_nothing_goes_back_and_a_token_in_a_command_is_in_no_pushed_object() {
    let dev = World::new().project();
    dev.write(".zones/zones.yml", cycle_core::testing::ZONES);
    dev.set_up(&["--mode", "memory"]);
    dev.start("Reminders", &[]);
    let mut call = Call::new(&dev, "");
    call.payload["tool_input"]["command"] = format!("TOKEN=hunter2 sh -c 'echo x > {INIT}'").into();
    call.begin().end().quiet();
    assert_eq!(dev.read(INIT), "x\n");
    dev.ok(&["verify", "--close"]).never_says("No hook observed");
    dev.commit("Done");
    dev.git(&["push", "--quiet", "origin", "HEAD"]);
    dev.ok(&["sync"]);
    dev.world
        .remote()
        .run("git", &["cat-file", "--batch-all-objects", "--batch"])
        .says("mutations")
        .never_says("hunter2");
}
