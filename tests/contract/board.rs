//! A board with some of everything, made by a script that uses only the commands and flags of the manual.

use serde_json::{Value, json};

use crate::support::{ANSWERS, Place, World};

const ZONES: &str = "version: 1
zones:
  - {id: schema, risk: high, owner: admin@example.com, paths: [migrations/**], default_policy: read-only}
  - {id: billing, risk: medium, owner: admin@example.com, paths: [src/billing/**], default_policy: read-only}
  - {id: secrets, risk: high, owner: admin@example.com, paths: ['**/.env'], secrets: true}
";
pub const MIGRATION: &str = "migrations/0001_init.sql";
const ASK_FOR_SCHEMA: [&str; 7] =
    ["request-access", "--zone", "schema", "--reason", "It needs a column", "--alternative", "A file"];

pub fn text(value: &Value, key: &str) -> String {
    value[key].as_str().unwrap_or_else(|| panic!("no text under {key} in {value}")).into()
}

/// An agent's command changes a closed zone in a way that the hook cannot foresee.
fn hidden_write(dev: &Place) {
    let report = |event: &str| {
        let input = json!({"command": "./migrate"});
        let call = json!({"session_id": "s", "cwd": dev.dir, "hook_event_name": event, "tool_name": "Bash", "tool_input": input, "tool_use_id": "hidden"});
        dev.cycle_with(&["hook", "--harness", "claude-code"], call.to_string()).ok()
    };
    let content = dev.read(MIGRATION);
    report("PreToolUse");
    dev.write(MIGRATION, "hidden\n");
    report("PostToolUse").says(MIGRATION);
    assert_eq!(dev.read(MIGRATION), content);
}

/// Each command of the script, by its first word, with the JSON that it printed.
#[derive(Default)]
pub struct Transcript(pub Vec<(String, Value)>);

impl Transcript {
    #[track_caller]
    pub fn run(&mut self, place: &Place, args: &[&str]) -> Value {
        let output = place.json(args);
        self.0.push((args[0].into(), output.clone()));
        output
    }

    #[track_caller]
    fn id(&mut self, place: &Place, args: &[&str]) -> String {
        text(&self.run(place, args), "id")
    }

    #[track_caller]
    fn start(&mut self, place: &Place, args: &[&str]) -> String {
        self.id(place, &[&["start"], args, &ANSWERS[..]].concat())
    }
}

/// It has tasks in every state, answered and open requests and decisions, playbooks, imported records, an undone
/// write, and a removed and a waiting member. Both clones are in sync.
pub struct RichBoard {
    /// On `main`.
    pub admin: Place,
    /// On the branch of `running`, which has changed `billing` and waits for `schema`.
    pub dev: Place,
    pub running: String,
    pub done: String,
    pub transcript: Transcript,
}

impl RichBoard {
    pub fn new(world: &World) -> Self {
        let mut script = Transcript::default();
        let admin = world.project();
        admin.write(".zones/zones.yml", ZONES);
        admin.write("Cargo.toml", "[package]\nname = \"shop\"\nversion = \"1.0.0\"\n");
        script.run(&admin, &["init", "--yes", "--mode", "governance", "--harness", "all", "--ci", "github"]);
        policy_and_memory(&mut script, &admin);
        admin.commit("Set up cycle");
        admin.git(&["push", "--quiet"]);
        script.run(&admin, &["sync"]);
        let dev = members(&mut script, world, &admin);
        let done = closed_task(&mut script, &admin, &dev);
        let running = open_tasks(&mut script, &admin, &dev);
        Self { admin, dev, running, done, transcript: script }
    }
}

fn policy_and_memory(script: &mut Transcript, admin: &Place) {
    script.run(admin, &["mode", "governance", "--max-ttl", "2d"]);
    script.run(admin, &["protect", "deploy/**", "--zone", "deploy", "--risk", "low"]);
    script.run(admin, &["dismiss", "docs/**"]);
    script.run(admin, &["zones", "publish", "--yes"]);
    script.run(admin, &["import", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/import/sample")]);
    script.run(admin, &["seed", "--topics", "build", "--yes"]);
    script.run(admin, &["feed", "billing", "Amounts are whole cents", "--cite", "src/billing/invoice.rs", "--always"]);
    for (title, verb) in [("Keep money in cents", "accept"), ("Drop the review", "reject")] {
        let id = script.id(admin, &["challenge", "propose", title, "--suggestion", "Do it", "--evidence", "A bug"]);
        script.run(admin, &["challenge", verb, &id, "--reason", "We agreed"]);
    }
    script.run(admin, &["challenge", "propose", "Use one queue", "--consequence", "Less code", "--source", "A talk"]);
}

/// Returns `dev`'s clone.
fn members(script: &mut Transcript, world: &World, admin: &Place) -> Place {
    let [dev, gone, waiting] = ["dev", "gone", "waiting"].map(|name| world.clone_as(name));
    let keys = [&dev, &gone, &waiting].map(|place| text(&script.run(place, &["pair"]), "fingerprint"));
    admin.ok(&["sync"]);
    script.run(admin, &["members", "add", "dev@example.com", "--key", &keys[0], "--yes"]);
    script.run(admin, &["members", "add", "gone@example.com", "--key", &keys[1], "--admin", "--yes"]);
    script.run(admin, &["members", "remove", "gone@example.com", "--yes"]);
    admin.commit("Change the members");
    admin.git(&["push", "--quiet"]);
    admin.ok(&["sync"]);
    dev.git(&["pull", "--quiet"]);
    script.run(&dev, &["pull"]);
    dev
}

/// `dev` asks for `schema`. Returns the request's id, once `admin` has it.
fn request(script: &mut Transcript, admin: &Place, dev: &Place) -> String {
    let id = script.id(&dev.agent(), &ASK_FOR_SCHEMA);
    dev.ok(&["sync"]);
    script.run(admin, &["sync"]);
    id
}

fn closed_task(script: &mut Transcript, admin: &Place, dev: &Place) -> String {
    let id = script.start(dev, &["Remind café owners of invoices", "--zone", "billing", "--topics", "billing"]);
    let denied = request(script, admin, dev);
    script.run(admin, &["deny", &denied, "--reason", "Not today"]);
    admin.ok(&["sync"]);
    dev.ok(&["sync"]);
    let approved = request(script, admin, dev);
    script.run(admin, &["approve", &approved, "--hours", "4"]);
    admin.ok(&["sync"]);
    dev.ok(&["sync"]);
    for path in [MIGRATION, "src/billing/invoice.rs"] {
        dev.agent().edit(path, "reminders\n").ok();
    }
    script.run(dev, &["submit", "--evidence", "https://example.com/run/1"]);
    dev.commit("Send reminders");
    script.run(dev, &["verify"]);
    script.run(dev, &["verify", "--close", "--learned", "A paid invoice gets no reminder"]);
    dev.commit("Close the task");
    dev.git(&["push", "--quiet", "origin", "HEAD:main"]);
    dev.git(&["switch", "--quiet", "main"]);
    for place in [dev, admin] {
        place.git(&["pull", "--quiet"]);
        place.ok(&["sync"]);
    }
    id
}

/// Returns the id of the task in progress.
fn open_tasks(script: &mut Transcript, admin: &Place, dev: &Place) -> String {
    let triage = script.id(admin, &["intake", "A <b>vague</b> wish", "--note", "From a call"]);
    let todo = script.id(admin, &["intake", "Export invoices", "--priority", "high", "--gate", "regression suite"]);
    script.run(admin, &[&["scope", &todo, "--zone", "billing:read", "--after", &triage], &ANSWERS[..]].concat());
    script.run(admin, &["note", &todo, "Two lines,\nand \"quotes\""]);
    let canceled = script.id(admin, &["intake", "Late fees"]);
    script.run(admin, &["cancel", &canceled, "--reason", "Nobody wants them"]);

    script.start(dev, &["Try a queue", "--mode", "spike"]);
    dev.agent().edit("src/queue.rs", "queue\n").ok();
    script.run(dev, &["discard"]);
    dev.commit("Discard the spike");
    script.start(dev, &["Tidy up"]);
    script.run(dev, &["pause", "--reason", "Later"]);
    dev.commit("Pause");
    script.start(dev, &["Reword the README"]);
    dev.agent().edit("README.md", "Reworded\n").ok();
    script.run(dev, &["submit"]);
    dev.commit("Reword");
    dev.git(&["push", "--quiet", "origin", "HEAD"]);

    let running = script.start(dev, &["Round invoices", "--zone", "billing", "--topics", "billing", "--ttl", "1h"]);
    script.run(dev, &["renew", "--ttl", "4h"]);
    dev.agent().edit("src/billing/invoice.rs", "rounded\n").ok();
    dev.commit("Round");
    hidden_write(dev);
    request(script, admin, dev);
    dev.ok(&["sync"]);
    running
}
