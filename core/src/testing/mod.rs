//! Signed histories in a few lines, for tests. Nothing here asks whether an event is allowed: the fold says.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod random;

pub use random::{random, random_step};

use crate::{
    Anchor, Digest, EventId, FileStatus, KeyId, Mode, Role, Salt, Source, Span, Time,
    event::*,
    fold::{self, Board},
    limits,
    task::{Fields, Task},
    zones::{self, Email, ZoneClaim, ZoneMap},
};

/// `schema` is high risk, `billing` medium, and `secrets` closed to reads too. All are owner@example.com's.
pub const ZONES: &str = "version: 1
generated: [Cargo.lock]
zones:
  - {id: schema, risk: high, owner: owner@example.com, paths: [migrations/**], default_policy: read-only}
  - {id: billing, risk: medium, owner: owner@example.com, paths: [src/billing/**], default_policy: read-only}
  - {id: secrets, risk: high, owner: owner@example.com, paths: ['**/.env'], secrets: true}
";

pub fn zone_map() -> ZoneMap {
    zones::parse(ZONES).unwrap().map
}

/// A key, and the address that it signs as.
#[derive(Clone)]
pub struct Key {
    pub secret: SecretKey,
    pub email: Email,
}

impl Key {
    pub fn id(&self) -> KeyId {
        self.secret.key()
    }
}

#[derive(Clone)]
pub struct User {
    pub person: Key,
    pub machine: Key,
}

/// The keys of `name@example.com`: the same ones each time.
pub fn user(name: &str) -> User {
    let key = |role: &str| Key {
        secret: SecretKey::from_seed(&Digest::of(format!("{name} {role}").as_bytes()).0),
        email: format!("{name}@example.com").parse().unwrap(),
    };
    User { person: key("person"), machine: key("machine") }
}

impl User {
    pub fn enrolment(&self, board: Option<EventId>) -> Enrolment {
        let signers: [(Role, &dyn Sign); 2] =
            [(Role::Person, &self.person.secret), (Role::Machine, &self.machine.secret)];
        Enrolment::new(board, self.person.email.clone(), &signers).unwrap()
    }
}

/// `["schema", "billing:read"]`
pub fn claims(zones: &[&str]) -> Vec<ZoneClaim> {
    zones.iter().map(|zone| zone.parse().unwrap()).collect()
}

/// A title with complete answers.
pub fn answered(title: &str, zones: &[&str]) -> Fields {
    Fields {
        goal: Some("It works".into()),
        non_goals: Some("Nothing else".into()),
        acceptance_criteria: Some(vec!["A test passes".into()]),
        affected_zones: Some(claims(zones)),
        ..Fields::titled(title)
    }
}

/// A change to these files, each in its zone of [`ZONES`].
pub fn diff(paths: &[&str]) -> Diff {
    let map = zone_map();
    let file = |path: &&str| ChangedFile {
        path: (*path).into(),
        status: FileStatus::Modified,
        blob: Some(format!("{:.40}", Digest::of(path.as_bytes()))),
        zones: map.zones_of(path, zones::Case::Sensitive).map(|zone| zone.id.clone()).collect(),
        observed: false,
        mode: Some(FileMode::File),
        before: Some(Entry { mode: FileMode::File, blob: "0".repeat(40) }),
        path_hex: None,
        edit: None,
    };
    let (base, head) = (Some("a".repeat(40)), Some("b".repeat(40)));
    Diff {
        source: Source::WorkTree,
        base,
        head,
        files: paths.iter().map(file).collect(),
        unlisted: None,
        steps: Vec::new(),
    }
}

/// One clone's events. Clone it to go offline, and [`History::merge`] to sync.
#[derive(Clone)]
pub struct History {
    pub anchor: Anchor,
    pub raw: Vec<RawEvent>,
    pub events: Vec<Event>,
    /// It moves a minute with each event.
    pub clock: Time,
    /// What the next events name, if their kind does.
    pub tips: Option<BranchTips>,
}

impl History {
    /// A board that `admin` founded with [`ZONES`].
    pub fn found(mode: Mode) -> Self {
        let (admin, clock) = (user("admin"), "2026-11-11T09:00:00Z".parse().unwrap());
        let founding = Founding { founder: admin.enrolment(None), policy: Policy::new(mode, zone_map()) };
        let draft = Draft {
            tips: None,
            board: None,
            time: clock,
            subject: None,
            after: Vec::new(),
            authority: Vec::new(),
            seen: Vec::new(),
            salt: Salt([0; 16]),
            by: Some(admin.person.email.clone()),
            agent: false,
            body: Body::Founded(Box::new(founding)),
        };
        let raw = draft.sign(&admin.person.secret).unwrap();
        Self {
            anchor: Anchor::new(raw.clone()),
            events: vec![raw.verify().unwrap()],
            raw: vec![raw],
            clock,
            tips: None,
        }
    }

    /// [`History::found`], with `owner` and `dev` admitted.
    pub fn team(mode: Mode) -> Self {
        let mut history = Self::found(mode);
        history.admit(&user("admin").person, &user("owner"), false);
        history.admit(&user("admin").person, &user("dev"), false);
        history
    }

    pub fn board(&self) -> Board {
        fold::board(&self.anchor, &self.events)
    }

    pub fn authority(&self) -> crate::authority::Authority {
        crate::authority::Authority::fold(&self.anchor, &self.events)
    }

    pub fn folded(&self, subject: EventId) -> fold::Folded {
        fold::subject(&self.authority(), subject, &self.events)
    }

    pub fn task(&self, subject: EventId) -> Task {
        self.folded(subject).into_task().expect("a task")
    }

    /// The checks that an event failed; none if it counts.
    pub fn failed(&self, event: EventId) -> Vec<&'static str> {
        let board = self.board();
        let problems = board.problems().filter(|problem| problem.event == event);
        problems.flat_map(|problem| &problem.refusal.failures).map(|failure| failure.check.as_str()).collect()
    }

    pub fn merge(&mut self, other: &Self) {
        for (raw, event) in other.raw.iter().zip(&other.events) {
            if self.events.iter().all(|known| known.id != event.id) {
                self.raw.push(raw.clone());
                self.events.push(event.clone());
            }
        }
    }

    /// What an honest author would sign next.
    pub fn draft(&mut self, key: &Key, subject: Option<EventId>, body: Body) -> Draft {
        let authority = self.authority();
        let after = match subject {
            Some(subject) if subject == self.anchor.board => authority.heads().to_vec(),
            Some(subject) => fold::subject(&authority, subject, &self.events).heads,
            None => Vec::new(),
        };
        self.clock = self.clock.plus(Span(60));
        Draft {
            board: Some(self.anchor.board),
            time: self.clock,
            subject,
            after,
            authority: authority.heads().to_vec(),
            seen: Vec::new(),
            salt: Salt((self.events.len() as u128).to_le_bytes()),
            by: Some(key.email.clone()),
            agent: false,
            tips: self.tips.clone().filter(|_| body.names_tips()),
            body,
        }
    }

    pub fn push(&mut self, key: &Key, draft: Draft) -> EventId {
        let raw = draft.sign(&key.secret).unwrap();
        let id = raw.id();
        self.events.push(raw.verified_before().unwrap());
        self.raw.push(raw);
        id
    }

    /// An event with any envelope over any body text. It is not added.
    pub fn forge(key: &Key, envelope: Envelope, body: &str) -> RawEvent {
        RawEvent::unsigned(envelope, Salt([7; 16]), body.into()).unwrap().signed_by(&key.secret).unwrap()
    }

    pub fn sign(&mut self, key: &Key, subject: Option<EventId>, body: Body) -> EventId {
        let draft = self.draft(key, subject, body);
        self.push(key, draft)
    }

    pub fn admit(&mut self, by: &Key, user: &User, admin: bool) -> EventId {
        let admission = Admission { member: user.enrolment(Some(self.anchor.board)), admin, promotes: Vec::new() };
        self.sign(by, Some(self.anchor.board), Body::Admitted(admission))
    }

    /// Removes both of a user's keys, and lets stand all that this clone has of theirs.
    pub fn remove(&mut self, by: &Key, user: &User) -> EventId {
        let keys = vec![user.person.id(), user.machine.id()];
        let stands =
            self.events.iter().filter(|event| keys.contains(&event.envelope.author)).map(|event| event.id).collect();
        self.sign(by, Some(self.anchor.board), Body::Removed(Removal { keys, stands, retires: false }))
    }

    pub fn publish(&mut self, by: &Key, policy: Policy) -> EventId {
        self.sign(by, Some(self.anchor.board), Body::Published(Box::new(policy)))
    }

    pub fn file(&mut self, by: &Key, fields: Fields) -> EventId {
        self.sign(by, None, Body::Filed(Box::new(Filing { fields, ..Filing::default() })))
    }

    pub fn scope(&mut self, by: &Key, task: EventId, fields: Fields) -> EventId {
        self.sign(by, Some(task), Body::Scoped(Box::new(Scoping { fields, note: String::new() })))
    }

    pub fn note(&mut self, by: &Key, task: EventId, text: &str) -> EventId {
        self.sign(by, Some(task), Body::Noted(Note { text: text.into() }))
    }

    /// A start with the task's zones, in the board's mode, that takes over from nobody.
    pub fn starting(&self, task: EventId, branch: &str) -> Start {
        Start {
            branch: branch.into(),
            base: Some("a".repeat(40)),
            zones: self.task(task).scope.affected_zones,
            mode: self.authority().now().mode(),
            ttl: limits::DEFAULT_TTL,
            carried: Vec::new(),
            ends: Vec::new(),
            note: String::new(),
        }
    }

    pub fn start(&mut self, by: &Key, task: EventId, branch: &str) -> EventId {
        self.sign(by, Some(task), Body::Started(Box::new(self.starting(task, branch))))
    }

    pub fn renew(&mut self, by: &Key, task: EventId, grant: EventId) -> EventId {
        self.sign(by, Some(task), Body::Renewed(Renewal { grant, ttl: limits::DEFAULT_TTL, note: String::new() }))
    }

    pub fn pause(&mut self, by: &Key, task: EventId, grant: EventId) -> EventId {
        self.sign(
            by,
            Some(task),
            Body::Paused(Ending { ends: vec![grant], note: "Later".into(), observed: Vec::new() }),
        )
    }

    pub fn cancel(&mut self, by: &Key, task: EventId) -> EventId {
        let ending = Ending { ends: self.task(task).running_ids(), note: "Not needed".into(), observed: Vec::new() };
        self.sign(by, Some(task), Body::Canceled(ending))
    }

    pub fn submit(&mut self, by: &Key, task: EventId, grant: EventId, paths: &[&str]) -> EventId {
        let (ends, diff, note) = (vec![grant], diff(paths), String::new());
        let submission =
            Submission { ends, diff, observed: Vec::new(), evidence: Vec::new(), guard_change: None, note };
        self.sign(by, Some(task), Body::Submitted(Box::new(submission)))
    }

    /// `zone` is written as for `--zone`.
    pub fn ask(&mut self, by: &Key, task: EventId, zone: &str, branch: &str) -> EventId {
        let ZoneClaim { id: zone, mode } = zone.parse().unwrap();
        let ask = Ask {
            zone,
            mode,
            branch: branch.into(),
            reason: "It needs a table".into(),
            alternative: "A file".into(),
            paths: Vec::new(),
        };
        self.sign(by, Some(task), Body::Requested(ask))
    }

    pub fn approve(&mut self, by: &Key, task: EventId, request: EventId) -> EventId {
        self.sign(by, Some(task), Body::Approved(Approval { request, ttl: None, break_glass: None }))
    }

    pub fn deny(&mut self, by: &Key, task: EventId, request: EventId) -> EventId {
        self.sign(by, Some(task), Body::Denied(Denial { request, reason: "Not now".into() }))
    }

    /// A close over these files that nobody observed, with no exceptions.
    pub fn closing(&self, task: EventId, paths: &[&str]) -> Closing {
        let task = self.task(task);
        Closing {
            grant: task.latest_grant().map(|grant| grant.id),
            ends: task.running_ids(),
            mode: self.authority().now().mode(),
            diff: diff(paths),
            mutations: 0,
            blocks: 0,
            evidence: Vec::new(),
            exceptions: Vec::new(),
            guard_change: None,
            overridden: None,
            lessons: Vec::new(),
            on_merge: false,
            note: String::new(),
        }
    }

    pub fn close(&mut self, by: &Key, task: EventId, paths: &[&str]) -> EventId {
        self.sign(by, Some(task), Body::Closed(Box::new(self.closing(task, paths))))
    }

    pub fn feed(&mut self, by: &Key, topic: &str, text: &str, position: u32) -> EventId {
        let claims = vec![Claim { text: text.into(), cites: vec![Citation::Path("README.md".into())], position }];
        let feeding = Feeding { topic: topic.parse().unwrap(), claims, always: None };
        self.sign(by, Some(feeding.topic.subject()), Body::Fed(feeding))
    }

    pub fn propose(&mut self, by: &Key, title: &str) -> EventId {
        self.sign(by, None, Body::Proposed(Box::new(Proposal { title: title.into(), ..Proposal::default() })))
    }

    pub fn decide(&mut self, by: &Key, decision: EventId, accepted: bool) -> EventId {
        self.sign(by, Some(decision), Body::Decided(Ruling { accepted, grounds: "It fits".into() }))
    }
}
