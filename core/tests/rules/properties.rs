//! What holds of every history, tried on seeded random ones.

use std::collections::{HashMap, HashSet};

use cycle_core::{KeyId, Role, fold};

use crate::cast::*;

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

#[test]
fn any_order_and_any_duplicates_give_one_state() {
    for seed in seeds(20) {
        let (history, mut rng) = (random(seed, 60), fastrand::Rng::with_seed(seed));
        let mut events: Vec<_> = history.events.iter().flat_map(|event| vec![event; rng.usize(1..=3)]).collect();
        rng.shuffle(&mut events);
        let (plain, shuffled) = (history.board(), fold::board(&history.anchor, events));
        assert_eq!(plain.subjects, shuffled.subjects, "seed {seed}");
        let (a, b) = (&plain.authority, &shuffled.authority);
        assert_eq!((a.heads(), a.floor(), a.problems()), (b.heads(), b.floor(), b.problems()), "seed {seed}");
        assert_eq!(format!("{:?}", a.now()), format!("{:?}", b.now()), "seed {seed}");
    }
}

/// Says from the events themselves whether the schema may be open. Of the fold it takes only which events had no effect.
struct Oracle<'a> {
    counted: Vec<&'a Event>,
    all: HashMap<EventId, &'a Event>,
}

impl<'a> Oracle<'a> {
    fn new(history: &'a History) -> Self {
        let void: HashSet<_> = history.board().problems().map(|problem| problem.event).collect();
        let all = history.events.iter().map(|event| (event.id, event)).collect();
        Self { counted: history.events.iter().filter(|event| !void.contains(&event.id)).collect(), all }
    }

    fn before(&self, event: &Event) -> HashSet<EventId> {
        let (mut found, mut stack) = (HashSet::new(), event.envelope.after.clone());
        while let Some(id) = stack.pop() {
            if found.insert(id) {
                stack.extend(&self.all[&id].envelope.after);
            }
        }
        found
    }

    fn is_removed(&self, key: KeyId) -> bool {
        self.counted.iter().any(|event| matches!(&event.body, Body::Removed(removal) if removal.keys.contains(&key)))
    }

    /// Whether a chain of admissions, each signed by an admin's person key, leads from the founder to `key`.
    fn is_admin(&self, key: KeyId) -> bool {
        let mut admins = HashSet::from([ADMIN.person.id()]);
        for _ in 0..5 {
            for event in &self.counted {
                if let Body::Admitted(Admission { member, admin: true, .. }) = &event.body
                    && admins.contains(&event.envelope.author)
                {
                    admins.extend(member.keys.iter().filter(|it| it.role == Role::Person).map(|it| it.key));
                }
            }
        }
        admins.contains(&key)
    }

    fn is_live(&self, approval: &Event, ask: &Event, record: Option<EventId>) -> bool {
        let Body::Approved(Approval { request, break_glass, .. }) = &approval.body else { return false };
        let (signer, seen, fixed) = (approval.envelope.author, self.before(approval), self.before(ask));
        let voids = |event: &&Event| match &event.body {
            Body::Denied(denial) => denial.request == ask.id && !seen.contains(&event.id),
            Body::Scoped(it) => {
                // A record is judged by the goal that it was signed under.
                let counts = record.is_none_or(|record| self.before(self.all[&record]).contains(&event.id));
                event.subject() == ask.subject() && it.fields.goal.is_some() && !fixed.contains(&event.id) && counts
            }
            _ => false,
        };
        let may = signer == OWNER.person.id() || (break_glass.is_some() && self.is_admin(signer));
        *request == ask.id && may && !self.is_removed(signer) && !self.counted.iter().any(voids)
    }

    fn is_approved(&self, start: EventId, record: Option<EventId>) -> bool {
        let start = self.all[&start];
        let Body::Started(grant) = &start.body else { return false };
        let is_for_it = |ask: &&&Event| {
            (ask.subject(), ask.envelope.author) == (start.subject(), start.envelope.author)
                && matches!(&ask.body, Body::Requested(it) if it.zone.as_str() == "schema" && it.branch == grant.branch)
        };
        self.counted
            .iter()
            .filter(is_for_it)
            .any(|ask| self.counted.iter().any(|approval| self.is_live(approval, ask, record)))
    }
}

#[test]
fn no_high_risk_zone_opens_without_its_owners_live_approval() {
    let (mut open, mut passed, mut closed, files) = (0, 0, 0, diff(&[MIGRATION]).files);
    for seed in seeds(60) {
        let whole = random(seed, 60);
        // Each prefix is what some clone could hold, and an approval is often withdrawn before the end.
        for length in (10..whole.events.len()).rev().step_by(8) {
            let mut history = whole.clone();
            history.events.truncate(length);
            history.clock = history.events.iter().map(|event| event.envelope.time).max().unwrap();
            let (oracle, board) = (Oracle::new(&history), history.board());
            let is_governed = board.authority.now().mode() == Mode::Governance;
            for task in board.tasks().filter(|task| !task.grants.is_empty()) {
                // Zones do not bind a grant in memory mode.
                let zones = maps(&history, &board.authority, None);
                for grant in task.running().filter(|grant| zones.binds(&permit(&history, task.subject, grant.id))) {
                    assert!(!writes(&history, task.subject, grant.id, ".env"), "seed {seed}: nobody asked for secrets");
                    let opens = writes(&history, task.subject, grant.id, MIGRATION);
                    assert!(!opens || oracle.is_approved(grant.id, None), "seed {seed}, {length} events");
                    *(if opens { &mut open } else { &mut closed }) += 1;
                }
                if is_governed && ci(&history, task.subject, &files).is_empty() {
                    let submitted = task.submissions.iter().map(|it| (it.submission.ends.last().copied(), it.event));
                    let mut records =
                        submitted.chain(task.audits.iter().map(|audit| (audit.closing.grant, audit.event)));
                    let is_approved =
                        |(grant, record): (Option<_>, _)| grant.is_some_and(|it| oracle.is_approved(it, Some(record)));
                    assert!(records.any(is_approved), "seed {seed}, {length} events");
                    passed += 1;
                }
            }
        }
    }
    assert!(
        open >= 30 && passed >= 10 && closed >= 30,
        "too few to mean much: {open} open, {passed} passed, {closed} closed"
    );
}
