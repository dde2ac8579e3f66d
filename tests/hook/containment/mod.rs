//! What the hook does after a shell command: it puts closed zones back, and notes what else changed.

mod calls;
mod git;
mod reverts;

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::atomic::{AtomicUsize, Ordering},
    thread::sleep,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Place, Run, World};

const INIT: &str = "migrations/0001_init.sql";
const AS_COMMITTED: &str = "migrations/0001_init.sql\n";

/// One shell call of Claude Code. The script is in a file, so that the hook can tell nothing beforehand.
struct Call<'a> {
    place: &'a Place,
    payload: Value,
}

impl<'a> Call<'a> {
    fn new(place: &'a Place, script: &str) -> Self {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        let id = format!("call-{}", CALLS.fetch_add(1, Ordering::Relaxed));
        fs::write(place.home.join(&id), script).unwrap();
        let input = json!({"command": format!("sh {}", place.home.join(&id).display())});
        let payload = json!({"session_id": "s", "prompt_id": "1", "cwd": place.dir, "tool_name": "Bash", "tool_input": input, "tool_use_id": id});
        Self { place, payload }
    }

    fn send(&self, event: &str) -> Run {
        let mut payload = self.payload.clone();
        payload["hook_event_name"] = event.into();
        let harness = if event.ends_with("Tool") { "gemini" } else { "claude-code" };
        self.place.cycle_with(&["hook", "--harness", harness], payload.to_string())
    }

    fn run(&self) -> Run {
        self.place.agent().run("sh", &["-c", self.payload["tool_input"]["command"].as_str().unwrap()])
    }

    fn begin(self) -> Self {
        self.send("PreToolUse").ok();
        self.run();
        self
    }

    fn end(&self) -> Run {
        self.send("PostToolUse")
    }
}

trait Told {
    fn reverts(self) -> Self;
    fn quiet(self);
}

impl Told for Run {
    #[track_caller]
    fn reverts(self) -> Self {
        self.says("cycle reverted what").never_says("could not")
    }

    #[track_caller]
    fn quiet(self) {
        self.ok().never_says("cycle ");
    }
}

/// What the hook says after a script, which must succeed.
#[track_caller]
pub fn shell(place: &Place, script: &str) -> Run {
    let call = Call::new(place, &format!("set -e\n{script}"));
    call.send("PreToolUse").ok();
    call.run().ok();
    call.end()
}

fn end_turn(place: &Place) {
    Call::new(place, "").send("Stop").quiet();
}

/// A person's edit, in another tick of the file system's clock than any call.
fn by_hand(place: &Place, path: &str, text: &str) {
    sleep(Duration::from_millis(25));
    place.write(path, text);
    sleep(Duration::from_millis(25));
}

fn working() -> Place {
    let dev = World::new().governed();
    dev.start("Reminders", &["--zone", "billing:write"]);
    dev
}

fn mode(place: &Place, path: &str) -> u32 {
    place.dir.join(path).metadata().unwrap().permissions().mode() & 0o777
}

/// What the hook says after a command whose text it can read.
fn plain(place: &Place, command: &str) -> Run {
    let mut call = Call::new(place, "");
    call.payload["tool_input"]["command"] = command.into();
    call.send("PreToolUse").ok();
    call.run().ok();
    call.end()
}
