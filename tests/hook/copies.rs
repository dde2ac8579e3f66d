//! The hook's own copies of files: none is readable as text, and each gives back every byte.

use std::{fs, path::Path};

use serde_json::json;

use super::containment::shell;
use crate::support::{Place, World};

/// What the revert that the release 4f1ae6f kept in `tests/format/2` had put in `.env`.
const REVERTED: &[u8] = b"TOKEN=made-up-reverted\r\n\xff";

fn holders(dev: &Place, text: &str) -> String {
    dev.run("grep", &["--recursive", "--files-with-matches", text, ".", dev.home.to_str().unwrap()]).stdout
}

fn copies(dev: &Place) -> usize {
    fs::read_dir(dev.dir.join(".git/cycle-guard/copies")).unwrap().count()
}

fn working() -> Place {
    let dev = World::new().governed();
    dev.write(".git/info/exclude", ".env\n");
    dev.write(".env", "TOKEN=made-up-first\n");
    dev.start("Reminders", &[]);
    dev
}

/// Puts that revert in each of `folders`, as a release left it.
fn leave_plain_revert(dev: &Place, folders: &[&str]) {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format/2");
    for folder in folders {
        fs::create_dir_all(dev.dir.join(folder)).unwrap();
        for file in fs::read_dir(stored.join("revert")).unwrap().flatten() {
            fs::copy(file.path(), dev.dir.join(folder).join(file.file_name())).unwrap();
        }
    }
    fs::copy(stored.join("seal"), dev.dir.join(".git/cycle/seal")).unwrap();
    fs::remove_dir_all(dev.dir.join(".zones/state/grants")).unwrap();
    fs::remove_file(dev.dir.join(".git/cycle/copies-encrypted")).unwrap();
}

#[test]
fn no_copy_of_a_secret_is_text_and_a_baseline_goes_when_its_file_changes() {
    let dev = working();
    shell(&dev, "printf 'TOKEN=made-up-%s' second > .env").says("cycle reverted what");
    assert_eq!((holders(&dev, "made-up-first"), holders(&dev, "made-up-second")), ("./.env\n".into(), "".into()));
    assert_eq!(copies(&dev), 1);

    dev.write(".env", "TOKEN=made-up-third\n");
    shell(&dev, "true");
    assert_eq!((copies(&dev), holders(&dev, "made-up-first")), (1, "".into()));
    dev.ok(&["reverted", "--restore", "1"]);
    assert_eq!((dev.read(".env"), holders(&dev, "made-up-third")), ("TOKEN=made-up-second".into(), "".into()));
}

#[test]
fn a_revert_by_a_hook_with_another_home_is_restored_and_a_lost_key_is_named() {
    let dev = working();
    let elsewhere = dev.world.path("hook-home");
    shell(&dev.with_env("CYCLE_HOME", &elsewhere), "echo new > migrations/2.sql").says("cycle reverted what");
    fs::rename(&elsewhere, dev.world.path("moved")).unwrap();
    dev.cycle(&["reverted", "--restore", "1"]).refused("hook-home/copies");
    fs::rename(dev.world.path("moved"), &elsewhere).unwrap();
    dev.ok(&["reverted", "--restore", "1"]);
    assert_eq!(dev.read("migrations/2.sql"), "new\n");
}

#[test]
fn the_plain_copies_of_earlier_releases_are_encrypted_by_the_first_hook_call_or_command() {
    let (kept, linked) = (".git/cycle-guard/kept/1", ".zones/state/guard/1");
    for (folders, by_hook) in [(&[kept, linked][..], true), (&[kept], false), (&[linked], true)] {
        let dev = working();
        leave_plain_revert(&dev, folders);
        dev.write(".git/cycle-guard/copies/0a1b", "TOKEN=made-up-earlier\n");
        match by_hook {
            true => dev.hook("Read", json!({"file_path": dev.dir.join("README.md")})).ok(),
            false => dev.ok(&["list"]),
        };
        assert_eq!(holders(&dev, "made-up-"), "./.env\n", "{folders:?}");
        assert!(!dev.has(".zones/state/guard"));
        assert_eq!(dev.json(&["reverted"]).as_array().unwrap().len(), 1);
        dev.ok(&["reverted", "--restore", "1"]);
        assert_eq!(
            (fs::read(dev.dir.join(".env")).unwrap(), dev.read("migrations/2.sql")),
            (REVERTED.into(), "two\n".into())
        );
    }
}

#[test]
fn a_revert_that_only_the_work_tree_has_gets_a_free_number() {
    let dev = working();
    leave_plain_revert(&dev, &[".zones/state/guard/1"]);
    dev.write(".git/cycle-guard/kept/1/files.jsonl", "another revert\n");
    dev.ok(&["reverted", "--restore", "2"]);
    assert_eq!(fs::read(dev.dir.join(".env")).unwrap(), REVERTED);
}
