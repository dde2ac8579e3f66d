//! Seeded histories of three clones in which every key signs anything at all, sometimes on old or invented events.

use fastrand::Rng;

use super::{History, Key, answered, user, zone_map};
use crate::{
    Digest, EventId, Mode,
    event::{Approval, Body, Lesson, Policy},
    task::Fields,
};

const NAMES: [&str; 5] = ["admin", "owner", "dev", "guest", "second"];
const ZONES: [&[&str]; 4] = [&[], &["schema"], &["billing"], &["schema:read", "secrets"]];
const BRANCHES: [&str; 2] = ["one", "two"];

/// The union of the clones' events after `steps` of work and partial syncs. The zone map is always [`super::ZONES`].
pub fn random(seed: u64, steps: usize) -> History {
    let mut rng = Rng::with_seed(seed);
    let mut first = History::team(if rng.u8(..4) == 0 { Mode::Memory } else { Mode::Governance });
    let dev = user("dev").machine;
    let task = first.file(&dev, answered("The first task", &["schema"]));
    // By chance alone, a grant, a request for its branch and an answer seldom meet.
    if rng.u8(..4) > 0 {
        first.start(&dev, task, BRANCHES[0]);
        let request = first.ask(&dev, task, "schema", BRANCHES[0]);
        if rng.bool() {
            first.approve(&user("owner").person, task, request);
        }
    }
    let mut clones = [first.clone(), first.clone(), first.clone()];
    for step in 0..steps {
        let at = rng.usize(..clones.len());
        if rng.u8(..3) == 0 {
            let other = clones[rng.usize(..clones.len())].clone();
            clones[at].merge(&other);
        }
        random_step(&mut rng, &mut clones[at], step);
    }
    clones.iter().for_each(|clone| first.merge(clone));
    first
}

/// Some key signs something in this clone, and now and then another cheats.
pub fn random_step(rng: &mut Rng, history: &mut History, step: usize) {
    act(rng, history, step);
    if rng.u8(..10) == 0 {
        cheat(rng, history);
    }
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

fn any_key(rng: &mut Rng) -> Key {
    let user = user(pick(rng, &NAMES));
    if rng.bool() { user.person } else { user.machine }
}

fn act(rng: &mut Rng, history: &mut History, step: usize) {
    let tasks: Vec<_> = history.board().tasks().cloned().collect();
    // Half the time the key is the one that may do the thing, so that histories get somewhere.
    let mut likely = |key: Key| if rng.bool() { key } else { any_key(rng) };
    let (admin, owner, by) = (likely(user("admin").person), likely(user("owner").person), likely(user("dev").machine));
    let Some(task) = rng.choice(&tasks).filter(|_| rng.u8(..12) > 0) else {
        let title = format!("Task {step}");
        let fields = if rng.u8(..4) == 0 { Fields::titled(title) } else { answered(&title, pick(rng, &ZONES)) };
        history.file(&by, fields);
        return;
    };
    let subject = task.subject;
    let grant = rng.choice(&task.grants).map_or(subject, |grant| grant.id);
    let request = rng.choice(&task.requests).map_or(subject, |request| request.id);
    match rng.u8(..32) {
        0 => history.scope(&by, subject, answered(&format!("Edit {step}"), pick(rng, &ZONES))),
        1 | 2 => history.scope(&by, subject, Fields::titled(format!("Title {step}"))),
        3 => history.note(&by, subject, &format!("Note {step}")),
        4..=8 => history.start(&by, subject, pick(rng, &BRANCHES)),
        9 => history.renew(&by, subject, grant),
        10 => history.pause(&by, subject, grant),
        11 => history.submit(&by, subject, grant, &["src/lib.rs"]),
        12 => history.cancel(&by, subject),
        13 | 14 => {
            let mut closing = history.closing(subject, &["migrations/1.sql", "src/lib.rs"]);
            closing.lessons.push(Lesson { topic: "db".parse().unwrap(), text: format!("Lesson {step}"), position: 0 });
            history.sign(&by, Some(subject), Body::Closed(Box::new(closing)))
        }
        15..=18 => history.ask(&by, subject, "schema", pick(rng, &BRANCHES)),
        19..=22 => history.approve(&owner, subject, request),
        23 => history.sign(
            &admin,
            Some(subject),
            Body::Approved(Approval { request, ttl: None, break_glass: Some("Away".into()) }),
        ),
        24 => history.deny(&owner, subject, request),
        25 => history.admit(&admin, &user(pick(rng, &NAMES)), rng.bool()),
        26 => history.remove(&admin, &user(pick(rng, &NAMES))),
        27 => history.publish(&admin, Policy::new(pick(rng, Mode::ALL), zone_map())),
        28 => history.feed(&by, "db", &format!("Claim {step}"), rng.u32(..3)),
        29 => {
            let decision = history.propose(&by, &format!("Proposal {step}"));
            history.decide(&owner, decision, rng.bool())
        }
        30 => history.sign(&by, None, Body::JoinRequested(user("guest").enrolment(Some(history.anchor.board)))),
        _ => history.sign(&by, Some(subject), Body::Unreadable("Of no known kind".into())),
    };
}

/// Signs the latest event again, by any key, on an old authority or after an event that nobody has.
fn cheat(rng: &mut Rng, history: &mut History) {
    let (key, Some(last)) = (any_key(rng), history.events.last().cloned()) else { return };
    let mut draft = history.draft(&key, last.envelope.subject, last.body);
    match rng.u8(..3) {
        0 => draft.after.push(EventId(Digest::of(&last.id.0).0)),
        1 => draft.authority = vec![history.events[rng.usize(..3)].id],
        _ => draft.after = last.envelope.after,
    }
    history.push(&key, draft);
}
