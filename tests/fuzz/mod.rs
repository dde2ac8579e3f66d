//! The short form of the fuzzers: their properties, on seeded mutations of their seeds and on what they have found.

mod properties;

use std::panic;

use fastrand::Rng;
use properties::{event, import, markers, patch, payload, shell, zones};

/// Replaces a short stretch of `input` by nothing, a character with a meaning, or a stretch of `other`.
fn mutate(rng: &mut Rng, input: &mut Vec<u8>, other: &[u8]) {
    let stretch = |rng: &mut Rng, length: usize| {
        let (start, most) = (rng.usize(..=length), 1 << rng.usize(..7));
        start..length.min(start + rng.usize(..most))
    };
    let new = match rng.u8(..4) {
        0 => Vec::new(),
        1 => rng
            .choice("\n\r\t \"'`\\#*-:|,<>{}[]()$09é\u{feff}".chars().collect::<Vec<_>>())
            .unwrap()
            .to_string()
            .into(),
        _ => other[stretch(rng, other.len())].to_vec(),
    };
    input.splice(stretch(rng, input.len()), new);
}

fn run(seeds: Vec<Vec<u8>>, holds: fn(&[u8]), mutations: usize, findings: &[&[u8]]) {
    let mut rng = Rng::with_seed(1);
    let mutated = (0..mutations).map(|_| {
        let mut input = rng.choice(&seeds).unwrap().clone();
        for _ in 0..rng.u8(1..4) {
            let other = rng.choice(&seeds).unwrap();
            mutate(&mut rng, &mut input, other);
        }
        input
    });
    for input in findings.iter().map(|input| input.to_vec()).chain(seeds.iter().cloned()).chain(mutated) {
        assert!(panic::catch_unwind(|| holds(&input)).is_ok(), "the input was b\"{}\"", input.escape_ascii());
    }
}

#[test]
fn events() {
    run(event::seeds(), event::holds, 300, &[]);
}

#[test]
fn imported_records() {
    run(import::seeds(), import::holds, 60, &[]);
}

#[test]
fn block_markers() {
    run(markers::seeds(), markers::holds, 2000, &[]);
}

#[test]
fn patches() {
    run(patch::seeds(), patch::holds, 500, &[]);
}

#[test]
fn payloads() {
    run(payload::seeds(), payload::holds, 300, &[]);
}

#[test]
fn shell_commands() {
    run(shell::seeds(), shell::holds, 500, &[]);
}

#[test]
fn zone_maps() {
    run(zones::seeds(), zones::holds, 300, &[]);
}
