//! Whatever a guest, a removed key or a thief signs, only the board's own authority opens a zone.

use cycle_core::{
    Digest, EventId, Salt, Signature,
    event::{Body, Envelope, Note, RawEvent},
    testing::{History, user},
};
use serde_json::{Value, json};

use crate::{
    support::{ANSWERS, Place, Run, World},
    sync::crafted::{append, craft, history},
};

const MIGRATION: &str = "migrations/0002.sql";

fn word(value: &Value) -> String {
    value.as_str().unwrap().into()
}

fn sync(places: &[&Place]) {
    places.iter().for_each(|place| _ = place.ok(&["sync"]));
}

fn fingerprint(place: &Place) -> String {
    word(&place.json(&["pair"])["fingerprint"])
}

/// Another machine, with keys of its own, that claims `name`'s address.
fn claiming(world: &World, machine: &str, name: &str) -> Place {
    let place = world.clone_as(machine);
    place.git(&["config", "user.email", &format!("{name}@example.com")]);
    place
}

/// The first event of this kind.
fn first(place: &Place, kind: &str) -> EventId {
    history(place).events.iter().find(|event| event.envelope.kind == kind).unwrap().id
}

/// An admin's running task, whose request for `schema` has reached its owner.
struct Asked {
    admin: Place,
    owner: Place,
    task: String,
    request: String,
}

fn asked() -> Asked {
    let admin = World::new().governed();
    let owner = admin.world.member(&admin, "owner");
    let task = admin.start("Add a column", &[]);
    let request = admin.json(&["request-access", "--zone", "schema", "--reason", "A column", "--alternative", "None"]);
    sync(&[&admin, &owner]);
    Asked { admin, owner, task, request: word(&request["id"]) }
}

fn approved() -> Asked {
    let asked = asked();
    asked.owner.ok(&["approve", &asked.request]);
    sync(&[&asked.owner, &asked.admin]);
    asked.admin.edit(MIGRATION, "approved").ok();
    asked
}

/// `FLOOD` sets how many. At 50,000 only an optimised hook answers within its deadline.
#[test]
fn a_guests_invented_ids_and_flood_stop_nobody() {
    let Asked { admin, task, .. } = approved();
    let (guest, key) = (admin.world.clone_as("guest"), user("guest").machine);
    guest.ok(&["pull"]);
    let (subject, invented) = (first(&guest, "task.filed"), vec![EventId(Digest::of(b"invented").0)]);
    let mut known = history(&guest);
    let draft = known.draft(&key, Some(subject), Body::Noted(Note { text: "Noise".into() }));
    let mut stream = String::new();
    for n in 0..std::env::var("FLOOD").map_or(2000_u128, |events| events.parse().unwrap()) {
        let mut draft = draft.clone();
        draft.salt = Salt(n.to_le_bytes());
        match n % 5 {
            0 => draft.after = invented.clone(),
            1 => draft.authority = invented.clone(),
            2 => draft.seen = invented.clone(),
            3 => draft.subject = Some(known.anchor.board),
            _ => {}
        }
        let message = draft.sign(&key.secret).unwrap().to_message("flood");
        let from = if n == 0 { "from refs/cycle/tasks^0\n" } else { "" };
        stream +=
            &format!("commit refs/cycle/tasks\ncommitter g <g> 1 +0000\ndata {}\n{message}{from}\n", message.len());
    }
    Run::of(guest.command("git", &["fast-import", "--quiet"]), stream.as_bytes()).ok();
    guest.git(&["push", "--quiet", "origin", "refs/cycle/tasks"]);

    admin.ok(&["sync"]);
    admin.edit(MIGRATION, "still open").ok();
    assert!(!admin.read(&format!(".zones/state/grants/{task}.json")).contains("Noise"));
    admin.ok(&["verify", "--close"]);
    assert_eq!(admin.json(&["show", &task])["state"], "done");
    admin.ok(&["mode", "--max-ttl", "1d"]);
}

#[test]
fn a_denial_counts_though_a_broken_copy_of_it_was_read_first() {
    let Asked { admin, owner, request, .. } = approved();
    owner.ok(&["deny", &request, "--reason", "Frozen"]);
    let denial = first(&owner, "access.denied");
    let mut copy = json!(history(&owner).raw.iter().find(|raw| raw.id() == denial));
    copy["signature"] = json!(Signature([1; 64]));
    append(&admin, &serde_json::from_value::<RawEvent>(copy).unwrap().to_message("copy"));
    admin.ok(&["sync"]);
    admin.edit(MIGRATION, "not yet denied").ok();

    sync(&[&owner, &admin]);
    admin.edit(MIGRATION, "denied").exits(2).says("was denied");
}

#[test]
fn taking_a_task_ends_its_holders_grant_and_brings_no_approval_along() {
    let Asked { admin, owner, task, request } = approved();
    let dev = admin.world.member(&admin, "dev");
    dev.cycle(&["start", &task]).refused("admin@example.com").says("--take");
    dev.ok(&["start", &task, "--take"]).says("the work of admin@example.com is not here");
    assert_eq!(dev.git(&["branch", "--show-current"]), admin.git(&["branch", "--show-current"]));
    dev.edit("src/lib.rs", "taken").ok();
    dev.edit(MIGRATION, "taken").exits(2).says("cycle request-access");
    sync(&[&dev, &admin]);
    admin.edit("src/lib.rs", "no longer mine").exits(2);

    let own = dev.json(&["request-access", "--zone", "schema", "--reason", "A column", "--alternative", "None"]);
    assert_ne!(word(&own["id"]), request);
    sync(&[&dev, &owner]);
    owner.ok(&["approve", &word(&own["id"])]);
    sync(&[&owner, &dev]);
    dev.edit(MIGRATION, "approved anew").ok();
}

#[test]
fn an_approval_opens_nothing_on_another_branch_or_for_another_key() {
    let Asked { admin, task, .. } = approved();
    let branch = admin.git(&["branch", "--show-current"]);
    admin.git(&["switch", "--quiet", "--create", "elsewhere"]);
    admin.edit(MIGRATION, "elsewhere").exits(2);
    admin.git(&["switch", "--quiet", &branch]);
    admin.edit(MIGRATION, "back").ok();

    let other = admin.with_env("CYCLE_HOME", admin.world.path("other-keys"));
    other.ok(&["pair", "--offline"]);
    other.edit(MIGRATION, "same branch, another key").exits(2);

    admin.ok(&["pause", "--reason", "Moving"]);
    admin.git(&["switch", "--quiet", "elsewhere"]);
    admin.ok(&["start", &task, "--here"]);
    admin.edit(MIGRATION, "same key, another branch").exits(2).says("cycle request-access");
}

#[test]
fn an_approved_zone_closes_with_its_grant_and_a_renewal_widens_nothing() {
    let Asked { admin, .. } = approved();
    admin.ok(&["renew", "--ttl", "1s"]);
    std::thread::sleep(std::time::Duration::from_millis(1100));
    admin.edit(MIGRATION, "late").exits(2).says("cycle renew");
    admin.cycle(&["renew", "--ttl", "8d"]).exits(1);
    admin.ok(&["scope", "--zone", "billing"]);
    admin.ok(&["renew"]);
    admin.edit(MIGRATION, "renewed").ok();
    admin.edit("src/billing/invoice.rs", "not in the grant").exits(2);
}

#[test]
fn a_guest_with_an_owners_address_approves_cancels_and_closes_nothing() {
    let Asked { admin, task, request, .. } = asked();
    let guest = claiming(&admin.world, "guest", "owner");
    guest.ok(&["pair"]);
    guest.cycle(&["approve", &request]).exits(1);
    guest.cycle(&[&["start", "Mine", "--zone", "billing"], &ANSWERS[..]].concat()).refused("waits for approval");

    let before = admin.json(&["show", &task]);
    let subject = first(&admin, "task.filed");
    let (asking, mut key) = (first(&admin, "access.requested"), user("guest").person);
    key.email = "owner@example.com".parse().unwrap();
    craft(&guest, |history| {
        history.approve(&key, subject, asking);
        history.cancel(&key, subject);
        history.close(&key, subject, &[MIGRATION]);
    });
    sync(&[&guest, &admin]);
    assert_eq!(admin.json(&["show", &task]), before);
    admin.edit(MIGRATION, "x").exits(2).says(&request);
    admin.edit("src/lib.rs", "x").ok();
    admin.ok(&["fsck"]).says("3 without effect");
}

#[test]
fn a_removed_owners_approval_on_old_authority_opens_nothing() {
    let Asked { admin, owner, request, .. } = asked();
    admin.ok(&["members", "remove", "owner@example.com", "--yes"]);
    owner.ok(&["approve", &request]);
    sync(&[&owner, &admin]);
    admin.edit(MIGRATION, "x").exits(2);
    admin.edit("src/lib.rs", "x").ok();
}

#[test]
fn work_built_on_a_key_before_hearing_of_its_removal_stands() {
    let admin = World::new().governed();
    let (gone, dev) = (admin.world.member(&admin, "gone"), admin.world.member(&admin, "dev"));
    let task = dev.intake("Vague");
    sync(&[&dev, &gone]);
    admin.ok(&["members", "remove", "gone@example.com", "--yes"]);
    gone.ok(&[&["scope", &task], &ANSWERS[..]].concat());
    sync(&[&gone, &dev]);
    dev.ok(&["start", &task]);
    dev.edit("src/lib.rs", "done").ok();
    dev.ok(&["verify", "--close"]);

    sync(&[&dev, &admin, &dev]);
    for place in [&admin, &dev] {
        let task_now = place.json(&["show", &task]);
        assert_eq!((&task_now["state"], &task_now["goal"]), (&json!("done"), &json!("It works")));
        place.ok(&["export", &task]).says("src/lib.rs");
    }
}

#[test]
fn a_topic_that_holds_a_path_is_refused_and_writes_no_file() {
    let admin = World::new().board();
    admin.cycle(&[&["start", "Escape", "--topics", "../../out"], &ANSWERS[..]].concat()).exits(2).says("../../out");
    let (key, mut known) = (user("guest").machine, history(&admin));
    known.feed(&key, "out", "A claim", 0);
    let envelope: Envelope = known.events.pop().unwrap().envelope;
    let body = json!({"data": {"topic": "../../out", "claims": [{"text": "A claim", "cites": [], "position": 0}]}});
    append(&admin, &History::forge(&key, envelope, &body.to_string()).to_message("escape"));
    admin.ok(&["pull", "--write-missing"]);
    admin.ok(&["fsck"]).says("1 without effect");
    assert_eq!(admin.git(&["status", "--porcelain", "--ignored", "--", ":!.zones/state"]), "");
}

/// The addresses of the members' person keys, with a `!` after each admin's.
fn people(place: &Place) -> Vec<String> {
    let keys = place.json(&["members"]);
    let people = keys.as_array().unwrap().iter().filter(|key| key["role"] == "person" && key["status"] == "member");
    people.map(|key| word(&key["email"]) + if key["admin"] == true { "!" } else { "" }).collect()
}

fn newest_change(place: &Place) -> String {
    word(&place.json(&["members", "log"]).as_array().unwrap().last().unwrap()["id"])[..12].into()
}

#[test]
fn a_recovery_undoes_all_that_a_thief_signed_and_keeps_the_team() {
    let world = World::new();
    let stolen = world.governed();
    let (owner, thief) = (world.member(&stolen, "owner"), world.clone_as("thief"));
    let (trusted, key) = (newest_change(&stolen), fingerprint(&thief));
    stolen.ok(&["sync"]);
    stolen.ok(&["members", "add", "thief@example.com", "--key", &key, "--admin"]);
    stolen.ok(&["members", "remove", "owner@example.com", "--yes"]);
    stolen.ok(&["mode", "memory"]);
    sync(&[&stolen, &thief]);
    thief.ok(&["members", "remove", "admin@example.com", "--yes"]);
    thief.ok(&["sync"]);

    let fresh = claiming(&world, "fresh", "admin");
    fresh.ok(&["pair"]);
    fresh.ok(&["members", "log"]).says("admitted thief@example.com as an admin").says("published: memory mode");
    let recover = ["members", "recover", "--remove", "admin@example.com", "--trust-until"];
    fresh.cycle(&[&recover[..], &["nonsense"]].concat()).refused("cycle members log");
    fresh.ok(&[&recover[..], &[&trusted]].concat()).says("pull request").never_says("thief");
    fresh.commit("Recover the board");
    fresh.git(&["push", "--quiet"]);
    fresh.ok(&["sync"]);

    thief.ok(&["mode", "--max-ttl", "30d"]);
    thief.ok(&["sync"]);
    owner.git(&["pull", "--quiet"]);
    sync(&[&owner, &fresh]);
    for place in [&owner, &fresh] {
        assert_eq!(people(place), ["admin@example.com!", "owner@example.com"]);
        let mode = place.json(&["mode"]);
        assert_eq!((&mode["mode"], &mode["max_ttl_seconds"]), (&json!("governance"), &json!(7 * 86400)));
    }
}

#[test]
fn another_admin_undoes_a_thiefs_changes_with_no_recovery() {
    let world = World::new();
    let admin = world.governed();
    let stolen = world.member(&admin, "deputy");
    admin.ok(&["members", "add", "deputy@example.com", "--admin", "--key", &fingerprint(&stolen)]);
    sync(&[&admin, &stolen]);
    let dev = world.member(&stolen, "dev");
    dev.cycle(&["members", "remove", "deputy@example.com"]).refused("only an admin");
    let trusted = newest_change(&stolen);
    world.member(&stolen, "thief");

    admin.ok(&["sync"]);
    let remove = ["members", "remove", "deputy@example.com", "--trust-until", &trusted];
    admin.cycle(&remove).refused(&format!("--trust-until {trusted}"));
    admin.ok(&[&remove[..], &["--yes"]].concat());
    assert_eq!(people(&admin), ["admin@example.com!", "dev@example.com"]);
}

#[test]
fn a_second_machine_is_sent_to_the_first_and_a_lone_admin_to_recovery() {
    let world = World::new();
    world.member(&world.board(), "dev");
    claiming(&world, "laptop", "dev").ok(&["pair"]).says("on your other machine").never_says("members recover");
    claiming(&world, "fresh", "admin").ok(&["pair"]).says("--admin").says("cycle members recover");
}
