//! Events that no command would write, put on the refs with plain git.

use cycle_core::{
    Anchor, Span,
    event::{Envelope, RawEvent},
    task::Fields,
    testing::{History, Key, ZONES, answered, user},
};
use cycle_refs::keys::Keys;

use super::{sync_all, titles};
use crate::support::{Place, Run, World};

const YEAR: Span = Span(365 * 24 * 3600);

/// The events that a clone has, to sign more on top of.
pub fn history(place: &Place) -> History {
    let log = place.git(&["log", "-z", "--format=%B", "--glob=refs/cycle/*"]);
    let raw: Vec<_> = log.split('\0').filter_map(|message| RawEvent::parse(message.as_bytes()).ok()).collect();
    let anchor = Anchor::parse(&place.read(".zones/board.json")).unwrap().unwrap();
    History {
        tips: None,
        anchor,
        events: raw.iter().map(|raw| raw.verify().unwrap()).collect(),
        raw,
        clock: cycle_refs::now(),
    }
}

/// Adds a commit with this message to the tasks' ref.
pub fn append(place: &Place, message: &str) {
    let tip = place.git(&["for-each-ref", "--format=%(objectname)", "refs/cycle/tasks"]);
    let parent = if tip.is_empty() { vec![] } else { vec!["-p", &tip] };
    let command = place.command("git", &[&["commit-tree", &place.git(&["mktree"])], &parent[..]].concat());
    place.git(&["update-ref", "refs/cycle/tasks", Run::of(command, message.as_bytes()).ok().stdout.trim()]);
}

/// Stores the events that `sign` adds to the clone's history.
pub fn craft<T>(place: &Place, sign: impl FnOnce(&mut History) -> T) -> T {
    let mut history = history(place);
    let known = history.raw.len();
    let value = sign(&mut history);
    history.raw[known..].iter().for_each(|raw| append(place, &raw.to_message("crafted")));
    value
}

/// A founder whose machine key the test can sign with.
pub fn founder(project: &Place) -> (Place, Key) {
    let place = project.with_env("CYCLE_HOME", project.world.path("keys"));
    place.set_up(&[]);
    let secret = Keys::machine_at(&project.world.path("keys/machine")).unwrap();
    (place, Key { secret, email: "admin@example.com".parse().unwrap() })
}

#[test]
fn a_fast_clock_wins_no_edit_and_lengthens_no_grant() {
    let world = World::new();
    let (a, key) = founder(&world.project());
    let b = world.member(&a, "b");
    let task = craft(&a, |history| {
        history.clock = history.clock.plus(YEAR);
        let task = history.file(&key, answered("Filed", &[]));
        history.scope(&key, task, Fields::titled("From the future"));
        history.start(&key, task, "main");
        task.to_string()
    });
    a.ok(&["sync"]);
    for command in [&["sync"][..], &["show", &task], &["fsck"], &["doctor"]] {
        b.cycle(command).says("ahead of this machine's clock");
    }
    b.ok(&["sync"]).never_says("clock");
    b.ok(&["scope", &task, "--title", "From today"]);
    sync_all(&[&b, &a]);
    assert_eq!(titles(&a), ["From today"]);
    a.edit("src/lib.rs", "late\n").exits(2).says("ahead of this machine's clock");
}

#[test]
fn unknown_forged_and_unauthorised_events_are_relayed_reported_and_idle() {
    let world = World::new();
    let a = world.board();
    let id = a.intake("Honest");
    let before = a.ok(&["export"]).stdout;
    let (guest, known) = (user("guest").machine, history(&a));
    let filing = known.events.iter().position(|event| event.envelope.kind == "task.filed").unwrap();
    let (task, envelope) = (known.events[filing].id, &known.events[filing].envelope);
    let about = Envelope { author: guest.id(), subject: Some(task), after: vec![task], ..envelope.clone() };

    craft(&a, |history| history.cancel(&guest, task));
    for envelope in [Envelope { kind: "task.teleported".into(), ..about.clone() }, Envelope { format: 99, ..about }] {
        append(&a, &History::forge(&guest, envelope, r#"{"data":{}}"#).to_message("unknown"));
    }
    append(&a, &known.raw[filing].to_message("forged").replace("Honest", "Forged"));
    append(&a, "No event at all\n");
    a.ok(&["sync"]);

    let b = world.clone_as("b");
    b.ok(&["pull"]);
    assert_eq!(b.ok(&["export"]).stdout, before);
    let report = b.ok(&["fsck"]).says("task.teleported").says("format 99").says("not the one that was signed");
    assert_eq!(report.says("5 without effect, no damage").stdout.lines().count(), 6);
    assert_eq!(b.json(&["fsck"])["problems"].as_array().unwrap().len(), 5);
    a.ok(&["note", &id, "Work goes on"]);
}

#[test]
fn fsck_fails_on_an_event_cut_out_of_the_log() {
    let a = World::new().board();
    for title in ["One", "Two", "Three"] {
        a.intake(title);
    }
    let last = a.git(&["log", "-1", "--format=%B", "refs/cycle/tasks"]);
    a.git(&["update-ref", "refs/cycle/tasks", "refs/cycle/tasks~2"]);
    append(&a, &format!("{last}\n"));
    a.cycle(&["fsck"]).refused("which is not in the log");
    assert_eq!(a.cycle(&["fsck", "--json"]).exits(1).json()["ok"], false);
}

#[test]
fn an_owner_hears_of_a_request_and_its_author_of_the_answer() {
    let world = World::new();
    let place = world.project();
    place.write(".zones/zones.yml", &ZONES.replace("owner@", "admin@"));
    let (a, key) = founder(&place);
    let (task, request) = craft(&a, |history| {
        let task = history.file(&key, answered("Migrate", &["schema"]));
        (task, history.ask(&key, task, "schema", "main"))
    });
    for place in [&a, &a] {
        place.ok(&["sync"]).says("asks to write schema").says("cycle approve REQ-");
    }

    let person = Key { secret: Keys::machine_at(&world.path("keys/person")).unwrap(), ..key };
    craft(&a, |history| history.deny(&person, task, request));
    a.ok(&["sync"]).says("admin@example.com denied REQ-").says("Not now").never_says("cycle approve");
    a.ok(&["sync"]).never_says("denied");
}
