//! Appending: all or nothing, durable, and alone.

use std::{fs, thread};

use cycle_core::{Check, EventRef, Failure, State, event::Policy, testing::zone_map};

use super::*;
use crate::log::Refs;

fn board(sandbox: &Sandbox) -> Store {
    holding(sandbox.init("a"), &History::team(Mode::Memory))
}

#[test]
fn what_was_appended_is_there_after_reopening_and_after_a_rebuild() {
    let sandbox = Sandbox::new();
    let mut store = Store::found(sandbox.init("a"), History::found(Mode::Memory).anchor).unwrap();
    let subject = file(&mut store, "Fix: the \"login\" page");
    append(&mut store, Some(subject), noting("A note")).unwrap();
    let task = store.task(subject).unwrap().unwrap();
    assert_eq!((task.history.len(), store.unshared().unwrap(), store.gap()), (2, 3, None));
    assert_eq!(
        git(store.repo(), "log -1 --format=%s refs/cycle/tasks"),
        format!("task.noted {} {}", task.id, task.scope.title)
    );

    assert_eq!(reopen(&store).unwrap().task(subject).unwrap().as_ref(), Some(&task));
    git(store.repo(), "gc --quiet");
    fs::remove_dir_all(store.repo().local_dir()).unwrap();
    let rebuilt = reopen(&store).unwrap();
    assert_eq!((rebuilt.task(subject).unwrap(), rebuilt.unshared().unwrap()), (Some(task), 3));
    assert_eq!(rebuilt.changed_since(store.version()).unwrap(), [subject]);
    assert_sound(&rebuilt);
}

#[test]
fn a_write_sees_its_own_events_and_keeps_none_if_it_fails() {
    let sandbox = Sandbox::new();
    let mut store = board(&sandbox);
    let (tips, version, admin) = (store.repo().tips().unwrap(), store.version(), user("admin").person);
    let failed = store.write(|tx| {
        let subject = tx.append(&author(&admin), None, filing("Never"))?;
        let policy = Body::Published(Box::new(Policy::new(Mode::Governance, zone_map())));
        tx.append(&author(&admin), Some(tx.anchor().board), policy)?;
        assert_eq!((titles(tx), tx.authority().now().mode()), (vec!["Never".into()], Mode::Governance));
        assert!(tx.task(subject)?.is_some());
        Err::<(), _>(Failure::of(Check::Input, "changed my mind").into())
    });
    assert_eq!(checks(failed), ["input"]);
    assert_eq!((titles(&store).len(), store.authority().now().mode(), store.version()), (0, Mode::Memory, version));
    assert_eq!((store.repo().tips().unwrap(), store.counts().unwrap()[&State::Triage]), (tips, 0));
}

#[test]
fn what_the_fold_would_reject_is_refused() {
    let sandbox = Sandbox::new();
    let mut store = board(&sandbox);
    let (board, policy) = (store.anchor().board, Policy::new(Mode::Governance, zone_map()));
    assert_eq!(checks(append(&mut store, Some(board), Body::Published(Box::new(policy)))), ["member"]);
    assert_eq!(checks(append(&mut store, Some(EventId([7; 32])), noting("On nothing"))), ["subject"]);
    assert_sound(&store);
}

#[test]
fn an_upheld_event_counts_whoever_signed_it() {
    let sandbox = Sandbox::new();
    let mut store = board(&sandbox);
    let policy = Body::Published(Box::new(Policy::new(Mode::Governance, zone_map())));
    let id = store.write(|tx| tx.append_unchecked(&author(&user("guest").person), policy)).unwrap();
    assert_eq!(store.authority().now().mode(), Mode::Memory);
    store.set_anchor(Anchor { upheld: vec![id], ..store.anchor().clone() }).unwrap();
    assert_eq!(reopen(&store).unwrap().authority().now().mode(), Mode::Governance);
}

#[test]
fn nothing_is_written_to_a_board_of_a_newer_format() {
    let (sandbox, mut history) = (Sandbox::new(), History::team(Mode::Memory));
    history.publish(
        &user("admin").person,
        Policy { format: cycle_core::limits::FORMAT + 1, ..Policy::new(Mode::Memory, zone_map()) },
    );
    assert_eq!(checks(append(&mut holding(sandbox.init("a"), &history), None, filing("Late"))), ["format"]);
}

#[test]
fn writers_beside_git_gc_lose_nothing() {
    let sandbox = Sandbox::new();
    let mut store = board(&sandbox);
    let subject = file(&mut store, "Shared");
    thread::scope(|scope| {
        for _ in 0..6 {
            let mut store = reopen(&store).unwrap();
            scope.spawn(move || (0..8).for_each(|_| _ = append(&mut store, Some(subject), noting("More")).unwrap()));
        }
        let repo = store.repo().clone();
        scope.spawn(move || (0..4).for_each(|_| drop(repo.git(["gc", "--quiet"]).ok())));
    });
    store.refresh().unwrap();
    assert_eq!(store.task(subject).unwrap().unwrap().history.len(), 49);
    assert_eq!(store.folded(subject).unwrap().heads.len(), 1);
    assert_sound(&store);
}

#[test]
fn a_killed_writers_lock_is_healed_and_anothers_is_named() {
    let sandbox = Sandbox::new();
    let mut store = board(&sandbox);
    file(&mut store, "First");
    let (lock, tip) = (
        sandbox.path("a/.git/refs/cycle/tasks.lock"),
        Refs::read(store.repo()).unwrap().local(EventRef::Tasks).unwrap(),
    );
    fs::write(&lock, "").unwrap();
    let refusal = append(&mut store, None, filing("Blocked")).unwrap_err().refusal();
    assert!(refusal.summary().contains("tasks.lock") && lock.exists(), "{refusal}");
    assert!(refusal.has(cycle_core::Check::Locked), "{refusal}");

    fs::write(sandbox.path("a/.git/cycle/writer"), format!("{tip} refs/cycle/tasks\n")).unwrap();
    file(&mut store, "Second");
    assert_eq!(titles(&store), ["First", "Second"]);
}

#[test]
fn git_reads_a_loose_event_of_any_size() {
    let sandbox = Sandbox::new();
    let mut store = board(&sandbox);
    let subject = file(&mut store, "A task");
    for length in [1, 1000, 2800, 3200, 4000, 9000] {
        let text = "é".repeat(length / 2 + 1);
        append(&mut store, Some(subject), noting(&text)).unwrap();
        assert!(git(store.repo(), "cat-file commit refs/cycle/tasks").contains(&text));
    }
    assert_eq!(reopen(&store).unwrap().task(subject).unwrap(), store.task(subject).unwrap());
    assert_sound(&store);
}

#[test]
fn a_write_follows_the_authority_that_another_process_indexed() {
    let (sandbox, mut history) = (Sandbox::new(), History::team(Mode::Memory));
    let mut store = reopen(&holding(sandbox.init("a"), &history)).unwrap();
    let is_member = |store: &Reader| store.authority().now().member(user("dev").machine.id()).is_some();
    assert!(store.write(|tx| Ok(is_member(tx))).unwrap());

    history.remove(&user("admin").person, &user("dev"));
    reopen(&store).unwrap().ingest(history.raw.last().cloned()).unwrap();
    assert!(!store.write(|tx| Ok(is_member(tx))).unwrap());
}

#[test]
fn a_key_holds_the_tasks_that_it_started_and_not_those_that_it_only_wrote_to() {
    let (sandbox, mut history) = (Sandbox::new(), History::team(Mode::Memory));
    let (dev, admin) = (user("dev").machine, user("admin").machine);
    let [ours, theirs] = ["Ours", "Theirs"].map(|title| history.file(&dev, cycle_core::testing::answered(title, &[])));
    history.start(&dev, ours, "one");
    history.start(&admin, theirs, "two");
    let store = holding(sandbox.init("a"), &history);
    let held = |key: &Key| store.held_by(key.id()).unwrap().iter().map(|task| task.subject).collect::<Vec<_>>();
    assert_eq!((held(&dev), held(&admin)), (vec![ours], vec![theirs]));
}
