//! The baseline of a rebuild: only the Ed25519 checks are timed, not reading, parsing or hashing the events.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use cycle_core::{Signature, event::Envelope};
use ed25519_dalek::VerifyingKey;
use serde_json::{Value, json};

use crate::Result;

/// How many are read before they are checked.
const BATCH: usize = 10_000;

pub fn time() -> Result<Value> {
    let mut git =
        Command::new("git").args(["log", "--format=%B", "--glob=refs/cycle/*"]).stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(git.stdout.take().ok_or("git has no output")?).lines();
    let (mut keys, mut signatures, mut spent) = (HashMap::new(), 0, Duration::ZERO);
    loop {
        let mut batch = Vec::new();
        while batch.len() < BATCH
            && let Some(line) = lines.next().transpose()?
        {
            let Some(envelope) = line.strip_prefix("Cycle-Envelope: ") else { continue };
            let next = lines.next().transpose()?.unwrap_or_default();
            let signature: Signature = next.trim_start_matches("Cycle-Signature: ").parse()?;
            let author = serde_json::from_str::<Envelope>(envelope)?.author;
            let key = *keys.entry(author).or_insert_with(|| VerifyingKey::from_bytes(&author.0).ok());
            batch.push((key.ok_or("a key is not valid")?, format!("cycle-event-v1\0{envelope}"), signature));
        }
        if batch.is_empty() {
            break;
        }
        let began = Instant::now();
        for (key, message, signature) in &batch {
            key.verify_strict(message.as_bytes(), &ed25519_dalek::Signature::from_bytes(&signature.0))?;
        }
        (signatures, spent) = (signatures + batch.len(), spent + began.elapsed());
    }
    if !git.wait()?.success() {
        return Err("git log failed".into());
    }
    Ok(json!({"signatures": signatures, "seconds": spent.as_secs_f64()}))
}
