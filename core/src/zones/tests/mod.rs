//! The zone map's rules, as tables.

mod edit;
mod parse;
mod pattern;
mod propose;
mod review;

use proptest::{prelude::ProptestConfig, test_runner::RngSeed};

use super::{Email, ZoneMap};

const FULL: &str = r#"# What we guard.
version: 1
config:
  spike_env: local
  spike_cleanup: make clean
  spike_verify: null
  extra_commands: [make seed]
generated:
  - Cargo.lock
unprotected:
  - "docs/**"
zones:
  - id: schema
    name: Tables
    risk: high
    owner: dba@example.com # on call
    description: migrations
    paths:
      - migrations
    default_policy: read-only
  - id: keys
    risk: medium
    owner: [ops@example.com, dba@example.com]
    paths: ["**/.env"]
    default_policy: open
    secrets: true
"#;

fn map(text: &str) -> ZoneMap {
    super::parse(text).unwrap().map
}

/// [`FULL`], with its first `from` replaced.
fn full_with(from: &str, to: &str) -> String {
    assert!(FULL.contains(from), "{from}");
    FULL.replacen(from, to, 1)
}

fn files(names: &str) -> Vec<String> {
    names.split_whitespace().map(String::from).collect()
}

fn founder() -> Email {
    "founder@example.com".parse().unwrap()
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), cases, failure_persistence: None, ..Default::default() }
}
