//! What the libFuzzer targets share.

#[path = "../properties/mod.rs"]
pub mod properties;

use std::{fs, path::Path};

/// Puts the seeds where `cargo fuzz run` looks for the target's corpus.
pub fn sow(target: &str, seeds: Vec<Vec<u8>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    for (number, seed) in seeds.into_iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}
