//! What the agent is told. A notice waits in a file if it was made at a moment when the agent cannot be told.

use std::{fmt::Write as _, fs, path::PathBuf};

use cycle_core::{Failure, text};
use cycle_refs::Repo;

use super::{disk, sweep::Outcome};

/// The most reasons in one notice.
const REASONS: usize = 5;

/// Empty if nothing was, or should have been, put back.
pub(super) fn of(outcome: &Outcome) -> String {
    let mut reasons: Vec<(&Failure, Vec<String>)> = Vec::new();
    for (path, failure) in &outcome.reverted {
        match reasons.iter_mut().find(|(known, _)| *known == failure) {
            Some((_, paths)) => paths.push(text::line(path)),
            None => reasons.push((failure, vec![text::line(path)])),
        }
    }
    let mut notice = String::new();
    let mut say = |what: String, failure: &Failure| {
        _ = writeln!(notice, "cycle {what}: {}", failure.message);
        failure.fix.iter().for_each(|fix| _ = writeln!(notice, "hint: {fix}"));
    };
    for (failure, paths) in reasons.iter().take(REASONS) {
        say(format!("reverted what a command did to {}", text::some_of(paths)), failure);
    }
    for (path, failure, why) in outcome.stuck.iter().take(REASONS) {
        say(format!("could not revert what a command did to {} ({why})", text::line(path)), failure);
    }
    if outcome.committed {
        notice += "A commit still holds the change. The revert is staged: commit it, or amend that commit.\n";
    }
    if let Some(number) = outcome.kept {
        _ = writeln!(
            notice,
            "The command's other effects stand. Once the zone is open, `cycle reverted --restore {number}` gives this back."
        );
    }
    notice
}

fn file(repo: &Repo) -> PathBuf {
    super::folder(repo).join("notice")
}

pub(super) fn hold(repo: &Repo, notice: &str) {
    if !notice.is_empty() {
        _ = disk::write_private(&file(repo), (take(repo) + notice).as_bytes());
    }
}

pub(super) fn take(repo: &Repo) -> String {
    fs::read_to_string(file(repo)).ok().filter(|_| fs::remove_file(file(repo)).is_ok()).unwrap_or_default()
}
