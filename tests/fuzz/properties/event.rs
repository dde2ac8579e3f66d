//! A commit message from a remote: as a forgery, and signed anew, as any member could.

use std::{collections::BTreeMap, sync::LazyLock};

use cycle_core::{
    Salt,
    event::{Body, Draft, Envelope, RawEvent},
    fold,
    testing::{self, History, user},
};

static HISTORY: LazyLock<History> = LazyLock::new(|| testing::random(3, 80));

/// Two events of each kind in the history.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for (raw, event) in HISTORY.raw.iter().zip(&HISTORY.events) {
        kinds.entry(event.body.kind()).or_default().push(raw.to_message("An event").into_bytes());
    }
    kinds.into_values().flat_map(|messages| messages.into_iter().take(2)).collect()
}

pub fn holds(input: &[u8]) {
    let Ok(raw) = RawEvent::parse(input) else { return };
    let message = raw.to_message("Another\n\nsubject");
    assert_eq!(RawEvent::parse(message.as_bytes()).unwrap(), raw);
    assert_eq!(raw.verify().is_ok(), HISTORY.raw.contains(&raw), "exactly what was signed verifies");

    let line = |label| message.split('\n').find_map(|line| line.strip_prefix(label)).unwrap();
    if let Ok(envelope) = serde_json::from_str(line("Cycle-Envelope: ")) {
        signed_anew(envelope, line("Cycle-Body: "));
    }
}

fn signed_anew(envelope: Envelope, body: &str) {
    let users = ["admin", "owner", "dev"].into_iter().map(user);
    let author = users.flat_map(|user| [user.person, user.machine]).find(|key| key.id() == envelope.author);
    let key = author.unwrap_or_else(|| user("guest").machine);
    let Ok(event) = History::forge(&key, Envelope { author: key.id(), ..envelope }, body).verify() else { return };

    if !matches!(event.body, Body::Unreadable(_)) {
        let Envelope { board, time, subject, after, authority, seen, .. } = event.envelope.clone();
        let (salt, by, agent, body) = (Salt([0; 16]), event.by.clone(), event.agent, event.body.clone());
        let again = Draft {
            board,
            time,
            subject,
            after,
            authority,
            seen,
            salt,
            by,
            agent,
            tips: event.tips.as_deref().cloned(),
            body,
        }
        .sign(&key.secret);
        assert_eq!(again.unwrap().verify().unwrap().body, event.body, "what is read can be written");
    }

    let subjects = [event.subject(), HISTORY.anchor.board];
    let events = || HISTORY.events.iter().filter(|other| subjects.contains(&other.subject())).chain([&event]);
    let [forward, backward] = [fold::board(&HISTORY.anchor, events()), fold::board(&HISTORY.anchor, events().rev())];
    assert_eq!(super::rendered(&forward), super::rendered(&backward), "the order of arrival does not matter");
}
