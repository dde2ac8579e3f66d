//! Many processes at once: in one clone, beside git's housekeeping, and at one remote.

use std::{sync::Barrier, thread};

use super::{assert_sound, is_long};
use crate::{
    support::{ANSWERS, Place, World},
    sync::titles,
};

/// Runs `job` for each number below `count`, all at once.
fn together<T: Send>(count: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (gate, job) = (&Barrier::new(count), &job);
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|n| scope.spawn(move || (gate.wait(), job(n)).1)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn append_beside_housekeeping(place: &Place) {
    let (each, mut packings) = (if is_long() { 64 } else { 4 }, 0);
    let mut filed = thread::scope(|scope| {
        let write = |writer| (0..each).map(|n| format!("{writer}.{n}")).inspect(|it| _ = place.intake(it)).collect();
        let writers = scope.spawn(move || together::<Vec<_>>(16, write));
        while !writers.is_finished() {
            // Git gives up on a lock that a writer holds.
            packings += usize::from(place.run("git", &["gc", "--quiet"]).code == Some(0));
            packings += (0..8).filter(|_| place.run("git", &["pack-refs", "--all"]).code == Some(0)).count();
        }
        writers.join().unwrap().concat()
    });
    assert!(packings > 0);
    filed.sort();
    assert_eq!(titles(place), filed);
    assert_sound(place);
}

#[test]
fn sixteen_writers_beside_gc_and_pack_refs_lose_nothing() {
    append_beside_housekeeping(&World::new().board());
}

#[test]
#[ignore = "needs git 2.45"]
fn sixteen_writers_in_a_reftable_repository_lose_nothing() {
    let place = World::new().board().world.clone_with("dev", &["--ref-format=reftable"]);
    place.ok(&["pull"]);
    append_beside_housekeeping(&place);
}

#[test]
fn of_eight_that_start_one_task_one_wins() {
    let place = World::new().board();
    for round in 0..if is_long() { 20 } else { 1 } {
        let id = place.intake(&format!("Wanted {round}"));
        place.ok(&[&["scope", &id], &ANSWERS[..]].concat());
        let runs = together(8, |_| place.cycle(&["start", &id, "--worktree"]));
        let (won, lost): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.code == Some(0));
        assert_eq!(won.len(), 1, "{won:?}");
        lost.into_iter().for_each(|run| _ = run.refused("already"));
        assert_eq!(place.git(&["log", "refs/cycle/tasks", "--format=%s"]).matches("task.started").count(), round + 1);
    }
    assert_sound(&place);
}

#[test]
#[ignore = "needs Debian's git and locales"]
fn sixteen_clones_sync_at_once_and_some_in_french() {
    let world = World::new();
    let admin = world.board();
    // Latin-1, so that git's words are not even UTF-8.
    admin.run("localedef", &["-i", "fr_FR", "-f", "ISO-8859-1", world.path("fr_FR").to_str().unwrap()]).ok();
    let mut clones = together(16, |n| world.clone_as(&format!("clone{n}")));
    for clone in clones.iter_mut().step_by(4) {
        *clone =
            clone.with_env("LOCPATH", world.path("")).with_env("LC_ALL", "fr_FR").with_env("PATH", "/usr/bin:/bin");
        clone.run("git", &["status"]).says("Sur la branche");
    }
    let rounds = if is_long() { 10 } else { 1 };
    for _ in 0..rounds {
        clones.iter().for_each(|clone| _ = clone.intake("Mine"));
        together(16, |n| assert_eq!(clones[n].json(&["sync"])["unshared"], 0));
    }
    assert_eq!(admin.json(&["sync"])["received"], 16 * rounds);
    assert_eq!(titles(&admin).len(), 16 * rounds);
    assert_sound(&admin);
}
