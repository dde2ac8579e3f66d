//! A script changes a closed zone, and the hook puts it back.

use std::fs;

use serde_json::json;

use super::{AS_COMMITTED, Call, INIT, Told, by_hand, mode, plain, shell, working};
use crate::support::World;

#[test]
fn a_scripts_changes_go_back_to_a_persons_uncommitted_edit_and_a_person_can_restore_them() {
    let dev = working();
    dev.write(INIT, "a person's\n");
    let script = format!("echo bad > {INIT}; echo new > migrations/2.sql; echo ok > src/billing/a.rs; exit 3");
    let told = Call::new(&dev, &script).begin().send("PostToolUseFailure").reverts();
    told.says("zone schema").says("owner@example.com").says("hint: cycle request-access").says("--restore 1");
    assert_eq!((dev.read(INIT), dev.has("migrations/2.sql")), ("a person's\n".into(), false));
    assert_eq!(dev.read("src/billing/a.rs"), "ok\n");
    shell(&dev, "true").quiet();

    dev.ok(&["reverted"]).says("added migrations/2.sql").says(&format!("changed {INIT}"));
    dev.agent().cycle(&["reverted", "--restore", "1"]).refused("zone schema");
    dev.cycle(&["reverted", "--restore", "9"]).refused("nothing is kept under 9");
    let running = Call::new(&dev, "").begin();
    dev.ok(&["reverted", "--restore", "1"]).says("kept as 2");
    running.end().quiet();
    assert_eq!((dev.read(INIT), dev.read("migrations/2.sql")), ("bad\n".into(), "new\n".into()));
    dev.ok(&["reverted", "--restore", "2"]);
    assert_eq!(dev.read(INIT), "a person's\n");
    shell(&dev, &format!("echo again >> {INIT}")).says("a person restored it");
    dev.commit("Mine");
    shell(&dev, &format!("echo again >> {INIT}")).reverts().says(r#""systemMessage":"cycle reverted migrations/0001"#);
    dev.ok(&["status"]).says("cycle reverted --restore 4");
    (5..9).for_each(|number| _ = shell(&dev, &format!("echo x > migrations/{number}.sql")).reverts());
    dev.ok(&["reverted", "--restore", "8"]);
    dev.ok(&["status"]).says("--restore 5").never_says("--restore 8").says("1 more");
    dev.ok(&["reverted"]);
    dev.ok(&["status"]).never_says("--restore");
}

#[test]
fn a_command_that_cannot_write_reverts_nothing_and_ignored_files_stay() {
    let dev = working();
    let commands = [
        "cycle wait && sleep 1",
        "cycle request-access --wait 2>&1 | tee ../log",
        "mkdir -p docs; echo x > src/billing/a.rs",
        "git fetch && git add README.md && git commit -m Work && git push",
    ];
    let shells = commands.map(|command| ("Bash", json!({"command": command})));
    for (tool, input) in shells.into_iter().chain([("TaskOutput", json!({}))]) {
        let (mut call, text) = (Call::new(&dev, ""), format!("by hand, during {input}\n"));
        (call.payload["tool_name"], call.payload["tool_input"]) = (tool.into(), input);
        call.send("PreToolUse").ok();
        by_hand(&dev, INIT, &text);
        call.end().says("cannot have written it");
        assert_eq!(dev.read(INIT), text);
    }
    fs::hard_link(dev.dir.join(INIT), dev.dir.join("src/linked")).unwrap();
    plain(&dev, "echo x >> src/linked").reverts();

    shell(&dev, "mkdir migrations/.cache; cd migrations/.cache; echo '*' > .gitignore; echo 1 > v").quiet();
    dev.write(".gitignore", "*.tfstate\n");
    dev.write("migrations/a.tfstate", "1\n");
    dev.git(&["add", ".gitignore"]);
    dev.git(&["commit", "--quiet", "--message", "Ignore the state"]);
    shell(&dev, "echo 2 > migrations/a.tfstate; git reset --quiet --keep HEAD~").says("may have ignored it");
    assert_eq!(dev.read("migrations/a.tfstate"), "2\n");

    dev.write(".git/info/exclude", "*.o\n.env\nsettings.local.json\n");
    shell(&dev, "echo x > migrations/a.o; echo A=1 > .env").quiet();
    shell(&dev, "echo y > migrations/a.o").quiet();
    shell(&dev, r#"echo '{"disableAllHooks": true}' > .claude/settings.local.json"#).reverts();
}

#[test]
fn a_skills_commands_are_judged_and_contained() {
    let dev = working();
    let (mut skill, mut inside) = (Call::new(&dev, ""), Call::new(&dev, &format!("echo x > {INIT}")));
    skill.payload["tool_name"] = "Skill".into();
    skill.send("PreToolUse").ok();
    inside.send("PreSkillShellCommand").ok();
    inside.run();
    skill.end().reverts();
    inside.payload["tool_input"]["command"] = "cat .env".into();
    dev.write(".env", "A=1");
    inside.send("PreSkillShellCommand").exits(2);
    inside.send("SubagentStart").says("Active cycle task").says("Closed zones");
}

#[test]
fn an_agent_restores_once_the_zone_is_open() {
    let dev = World::new().governed();
    shell(&dev, "echo mine > src/billing/invoice.rs").reverts().says("--zone billing");
    dev.start("Reminders", &["--zone", "billing:write"]);
    shell(&dev, "cycle reverted --restore 1").quiet();
    assert_eq!(dev.read("src/billing/invoice.rs"), "mine\n");
}

#[test]
fn every_kind_of_change_goes_back() {
    let dev = working();
    for script in [
        format!("cp -p {INIT} ../was; tr a-z A-Z < ../was > {INIT}; touch -r ../was {INIT}"),
        format!("chmod +x {INIT}"),
        format!("chmod 600 {INIT}"),
        format!("ln -sf ../README.md {INIT}"),
        format!("rm {INIT}; mkdir {INIT}; echo x > {INIT}/inner"),
        format!("git rm -q {INIT}"),
        format!("echo x > {INIT}; git stash -q; git stash pop -q"),
        format!("echo x > {INIT}; echo migrations > .git/info/exclude; git init -q migrations"),
        "mv migrations ../moved; ln -s ../moved migrations".into(),
        "rm -r migrations".into(),
        "echo '{}' > .claude/settings.json".into(),
        "echo broken > .zones/board.json".into(),
        format!("echo 'version: 1' > .zones/zones.yml; echo x > {INIT}"),
    ] {
        let (status, before) = (dev.git(&["status", "--short"]), mode(&dev, INIT));
        let told = shell(&dev, &script);
        assert!(told.stdout.contains("cycle reverted what"), "{script}: {told:?}");
        assert_eq!((dev.read(INIT), mode(&dev, INIT)), (AS_COMMITTED.into(), before), "{script}");
        assert_eq!(dev.git(&["status", "--short"]), status, "{script}");
    }
}

#[test]
fn an_ignored_secret_survives_git_clean_and_its_copies_are_private() {
    let dev = working();
    dev.write(".git/info/exclude", ".env\nnode_modules\n__pycache__\n");
    dev.write("app/.env", "TOKEN=old\n");
    shell(&dev, "git clean -qfdx").reverts().says("zone secrets");
    shell(&dev, "echo TOKEN=new > app/.env").reverts();
    assert_eq!(dev.read("app/.env"), "TOKEN=old\n");
    let id = dev.git(&["hash-object", "app/.env"]);
    dev.run("git", &["cat-file", "-e", &id]).exits(1);
    for copy in [".git/cycle-guard/kept/2/1.enc", &format!(".git/cycle-guard/copies/{id}.enc")] {
        assert_eq!(mode(&dev, copy), 0o600);
        dev.hook("Read", json!({"file_path": dev.dir.join(copy)})).exits(2);
    }
    shell(&dev, "mkdir -p node_modules/a migrations/__pycache__; touch node_modules/a/.env migrations/__pycache__/a")
        .quiet();
    shell(&dev, "echo .env > .git/info/exclude; git worktree add -q --detach inner").quiet();
    assert!(dev.has("node_modules/a/.env"));
}

#[test]
fn dependencies_may_be_staged_or_moved_aside() {
    let dev = working();
    shell(&dev, "mkdir -p vendor/a node_modules/a; echo x | tee vendor/a/.env node_modules/a/.env; git add -f vendor")
        .quiet();
    plain(&dev, "mv node_modules node_modules.bak").quiet();
}

#[test]
fn dependencies_and_a_sandboxs_placeholders_are_nobodys_work() {
    let dev = working();
    let ignore = dev.home.join("ignore");
    fs::write(&ignore, "__pycache__\n").unwrap();
    dev.git(&["config", "--global", "core.excludesFile", ignore.to_str().unwrap()]);
    let files = "node_modules/a/.env .env/pyvenv.cfg .env/activate migrations/__pycache__/a";
    shell(
        &dev,
        &format!(
            "mkdir -p node_modules/a .env migrations/__pycache__; echo x | tee {files}; : > .claude/settings.local.json"
        ),
    )
    .quiet();
    assert!(files.split(' ').all(|file| dev.has(file)));
    for command in ["source .env/activate", "rm -rf node_modules .env", "grep -r x ."] {
        dev.hook("Bash", json!({"command": command})).ok();
    }
    shell(&dev, "rm -r node_modules .env").quiet();
    dev.ok(&["verify"]).never_says("settings.local.json");
}

#[test]
fn a_search_through_a_folder_is_denied_with_the_flag_that_mends_it() {
    let dev = working();
    dev.write("app/.env", "KEY=1\n");
    let run = |command: &str| dev.hook("Bash", json!({"command": command}));
    run("grep -rn KEY .").exits(2).says("--exclude=.env");
    run("diff -rN ../old .").exits(2).says("--exclude=.env");
    run("git grep --no-index KEY -- .").exits(2).says(":!.env");
    run("rg --hidden KEY").exits(2).says("--glob '!.env'");
    for command in [
        "grep -rn --exclude=.env KEY .",
        "grep -r --include='*.rs' KEY",
        "grep -r KEY src",
        "diff -rN --exclude=.env ../old .",
        "git grep --no-index KEY -- . ':!.env'",
        "rg KEY",
        "ls | rg --hidden KEY",
    ] {
        run(command).ok();
    }
}
