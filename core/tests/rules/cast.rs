//! The people of every story, and the questions that the stories ask of a history.

use std::sync::LazyLock;

use cycle_core::authority::Authority;
pub use cycle_core::{
    EventId, Failure, Mode, Refusal, Span, State,
    access::{Clearance, Maps, Moment, Permit, Target},
    event::*,
    fold::Signatory,
    limits,
    task::{Fields, Task},
    testing::*,
    zones::{Access, Case, ZoneMap},
};

pub static ADMIN: LazyLock<User> = LazyLock::new(|| user("admin"));
pub static OWNER: LazyLock<User> = LazyLock::new(|| user("owner"));
pub static DEV: LazyLock<User> = LazyLock::new(|| user("dev"));
pub static GUEST: LazyLock<User> = LazyLock::new(|| user("guest"));

pub const MIGRATION: &str = "migrations/1.sql";
pub const BILLING: &str = "src/billing/tax.rs";
pub const PLAIN: &str = "src/lib.rs";
/// No check failed.
pub const PASSES: [&str; 0] = [];
pub const INVENTED: EventId = EventId([9; 32]);

/// A governed board, and a task of dev's in Todo that declares `zones`.
pub fn todo(zones: &[&str]) -> (History, EventId) {
    let mut history = History::team(Mode::Governance);
    let task = history.file(&DEV.machine, answered("Add a table", zones));
    (history, task)
}

/// [`todo`], started by dev on the branch `work`. The last id is the grant's.
pub fn started(zones: &[&str]) -> (History, EventId, EventId) {
    let (mut history, task) = todo(zones);
    let grant = history.start(&DEV.machine, task, "work");
    (history, task, grant)
}

/// [`started`], with the schema approved. The last id is the request's.
pub fn approved() -> (History, EventId, EventId, EventId) {
    let (mut history, task, grant) = started(&["schema"]);
    let request = history.ask(&DEV.machine, task, "schema", "work");
    history.approve(&OWNER.person, task, request);
    (history, task, grant, request)
}

/// Lets two clones work apart, then syncs them into `history`.
pub fn apart<A, B>(
    history: &mut History,
    a: impl FnOnce(&mut History) -> A,
    b: impl FnOnce(&mut History) -> B,
) -> (A, B) {
    let mut other = history.clone();
    let results = (a(history), b(&mut other));
    history.merge(&other);
    results
}

/// A start that takes over from every running grant.
pub fn take(history: &mut History, by: &Key, task: EventId, branch: &str) -> EventId {
    let start =
        Start { ends: history.task(task).running_ids(), note: "Mine now".into(), ..history.starting(task, branch) };
    history.sign(by, Some(task), Body::Started(Box::new(start)))
}

pub fn maps<'a>(history: &History, authority: &'a Authority, local: Option<&'a ZoneMap>) -> Maps<'a> {
    Maps::new(authority.now(), Ok(local), authority.gap(&history.anchor), Case::Insensitive)
}

pub fn permit(history: &History, task: EventId, grant: EventId) -> Permit {
    let task = history.task(task);
    Permit::new(&task, task.grant(grant).unwrap(), history.authority().now())
}

/// Whether the grant runs, is live and may write `path` at the history's clock.
pub fn writes(history: &History, task: EventId, grant: EventId, path: &str) -> bool {
    let (authority, now) = (history.authority(), history.clock);
    let allows = |permit: Permit| {
        permit.require_live(now).is_ok()
            && permit
                .may_touch(&maps(history, &authority, None), Target::Path(path), Access::Write, Moment::Working(now))
                .is_open()
    };
    history.task(task).running_ids().contains(&grant) && allows(permit(history, task, grant))
}

/// The checks that a change fails in CI.
pub fn ci(history: &History, task: EventId, files: &[ChangedFile]) -> Vec<&'static str> {
    let findings = crate::ci::findings(history, &[history.task(task)], files);
    findings.iter().map(|finding| finding.failure.check.as_str()).collect()
}

pub fn checks(refusal: &Refusal) -> Vec<&'static str> {
    refusal.failures.iter().map(|failure| failure.check.as_str()).collect()
}

pub fn conflicts(task: &Task) -> Vec<&'static str> {
    task.conflicts().iter().map(|conflict| conflict.field).collect()
}

/// [`ZONES`] with one piece of its text replaced.
pub fn edited_map(from: &str, to: &str) -> ZoneMap {
    assert!(ZONES.contains(from));
    cycle_core::zones::parse(&ZONES.replace(from, to)).unwrap().map
}
