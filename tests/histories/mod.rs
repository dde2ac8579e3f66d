//! Generated histories of honest work and forgeries, judged by the real `check`, `audit` and `sync --close-merged`.
//!
//! The generator knows who was allowed to write each line, because it wrote them. It asks git what a merge gives, and
//! never asks `cycle` what is allowed. `HISTORIES=n` and `FIRST=n` choose the seeds, and `SEED=n` runs one.
//! `OTHER_GIT=FOLDER` names the folder of another `git` program, for one of the clones whose verdicts are compared.
//! `CLOCKS=1` gives the members wrong clocks, through faketime.
//! `VERIFY=PYTHON` also has that interpreter run the verifier on the evidence of each audit.

mod checkouts;
mod clocks;
mod clones;
mod edits;
mod ending;
mod evidence;
mod forgeries;
mod history;
mod landing;
mod late;
mod project;
mod releases;
mod repo;
mod tasks;
mod withdrawals;

use std::{
    collections::BTreeMap,
    env,
    panic::{self, AssertUnwindSafe},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use history::{History, Part};
use project::Project;

/// Seeds that found a fault, with the part that found it.
const ONCE_FAILED: [(Part, &[u64]); 2] = [
    (
        Part::First,
        &[
            42, 74, 212, 249, 770_050, 770_136, 770_150, 770_214, 770_244, 880_003, 880_269, 880_288, 900_363,
            1_100_258, 1_100_294, 2_400_237, 2_400_252, 2_800_407, 3_300_864,
        ],
    ),
    (
        Part::Second,
        &[
            880_038, 880_181, 880_189, 880_389, 880_521, 900_185, 1_000_016, 1_100_041, 1_100_247, 1_400_049,
            1_600_765, 1_600_773, 1_600_794, 1_901_805, 2_000_259, 2_900_070,
        ],
    ),
];

fn number(variable: &str) -> Option<u64> {
    env::var(variable).ok().map(|value| value.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

#[test]
fn no_forbidden_landing_passes_and_no_honest_one_fails() {
    let (first, count) = match number("SEED") {
        Some(seed) => (seed, 1),
        None => (number("FIRST").unwrap_or(0), number("HISTORIES").unwrap_or(4)),
    };
    require_all_pass(&Vec::from_iter((first..first + count).map(|seed| (seed, Part::Second))));
}

#[test]
#[ignore = "needs the optimised build, as it takes minutes without"]
fn the_seeds_that_once_failed_pass_in_an_optimised_build() {
    let seeds = ONCE_FAILED.iter().flat_map(|(part, seeds)| seeds.iter().map(|seed| (*seed, *part)));
    require_all_pass(&Vec::from_iter(seeds));
}

/// Runs each seed's history up to the end of its part.
fn require_all_pass(seeds: &[(u64, Part)]) {
    let count = seeds.len();
    let project = Project::new();
    let next = AtomicUsize::new(0);
    let (counts, failed) = (Mutex::new(BTreeMap::<String, usize>::new()), Mutex::new(Vec::new()));
    let run = |(seed, last_part)| {
        let mut history = History::new(&project, seed);
        if panic::catch_unwind(AssertUnwindSafe(|| history.run(last_part))).is_err() {
            history.fault("the history stopped at the panic above".into());
        }
        if history.has_failed || count == 1 {
            println!("SEED={seed}\n  {}\n", history.steps.join("\n  "));
        }
        failed.lock().unwrap().extend(history.has_failed.then_some(seed));
        if history.has_failed && count == 1 {
            println!("Its repositories are kept in {}", history.team.keep().display());
        }
        for kind in history.outcomes {
            *counts.lock().unwrap().entry(kind).or_default() += 1;
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            let seeds = std::iter::from_fn(|| seeds.get(next.fetch_add(1, Ordering::Relaxed)).copied());
            scope.spawn(|| seeds.for_each(run));
        }
    });

    let (counts, mut failed) = (counts.into_inner().unwrap(), failed.into_inner().unwrap());
    let total = |start| counts.iter().filter(|(kind, _)| kind.starts_with(start)).map(|(_, n)| n).sum::<usize>();
    let (passed, refused) = (total(checkouts::PASSED), total(checkouts::REFUSED));
    counts.iter().for_each(|(kind, n)| println!("{n:>7}  {kind}"));
    println!("{count} histories: {passed} honest landings passed, {refused} forgeries refused");
    failed.sort_unstable();
    assert!(failed.is_empty(), "these seeds failed, and SEED=n runs one again: {failed:?}");
    assert!(count < 10 || (passed > 0 && refused > 0), "the histories judged nothing");
}
