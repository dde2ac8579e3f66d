//! The hook: it reads one tool call from a coding agent, and denies it or says nothing.
//!
//! It never opens a socket, waits for a lock, prints or exits, and does no work that grows with the board. The rules
//! are in `cycle_core::guard`. This crate finds out what they need to know, and keeps `.zones/state/`.

mod adapters;
mod answer;
mod call;
mod files;
mod ignored;
mod secrets;
mod state;
mod target;
mod tree;

use std::{
    io::Read,
    path::Path,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

pub use answer::Answer;
use call::{Action, Call, Phase};
use cycle_core::{limits, setup::Harness, text};
use files::Judge;
pub use state::{
    fired::{PROBE, last_fired},
    grants::refresh,
    journal::observed,
};
use tree::Tree;
pub use tree::case;

/// Answers the payload in `input` within [`limits::HOOK_DEADLINE`], whatever the input or the disk does. With `explain`
/// the reasons go to standard output, and the call is not recorded.
pub fn run(harness: Harness, input: impl Read + Send + 'static, explain: bool) -> Answer {
    let deadline = Instant::now() + Duration::from_secs(limits::HOOK_DEADLINE.0);
    let (answers, answer) = mpsc::channel();
    let (calls, may_write) = mpsc::channel();
    // The work is on the second thread, which is left behind if it hangs.
    let worker = thread::Builder::new().spawn(move || {
        answers.send(match adapters::read(harness, input) {
            Ok(call) => {
                _ = calls.send(call.may_write());
                decide(harness, &call, explain)
            }
            Err(why) => unreadable(&why),
        })
    });
    let why = match worker.map(|_| answer.recv_timeout(deadline.saturating_duration_since(Instant::now()))) {
        Ok(Ok(answer)) => return answer,
        Ok(Err(RecvTimeoutError::Timeout)) => format!("it had no answer after {}", limits::HOOK_DEADLINE),
        Ok(Err(RecvTimeoutError::Disconnected)) => "it crashed".into(),
        Err(error) => format!("it could not start a thread: {error}"),
    };
    match may_write.try_recv() {
        Ok(true) => Answer::fault(why),
        Ok(false) => Answer::default(),
        Err(_) => unreadable(&format!("no whole payload was read, and {why}")),
    }
}

/// With no call to go by, the hook's own folder says whether this is cycle's business.
fn unreadable(why: &str) -> Answer {
    match Tree::around(Path::new(".")) {
        Ok(None) => Answer::default(),
        _ => Answer::fault(why),
    }
}

fn decide(harness: Harness, call: &Call, explain: bool) -> Answer {
    let mut judge = Judge::new();
    let verdict = match (call.phase, &call.action) {
        (Phase::Before, Action::Files(touches)) => touches.iter().try_for_each(|touch| judge.touch(&call.cwd, touch)),
        _ => {
            judge.trace.push("the hook has no rule for this event".into());
            Ok(())
        }
    };
    let mut answer = verdict.as_ref().err().map(|it| Answer::denial(&it.what, &it.failure)).unwrap_or_default();
    if explain {
        let last = if verdict.is_ok() { "passed" } else { "denied" };
        answer.stdout = judge.trace.iter().map(String::as_str).chain([last]).map(|it| text::line(it) + "\n").collect();
        return answer;
    }
    if state::fired::is_probe(call) {
        return answer;
    }
    judge.record(call, verdict.is_ok());
    let here = judge.trees().next().is_none().then(|| Tree::around(&call.cwd).ok().flatten()).flatten();
    judge.trees().chain(&here).for_each(|tree| state::fired::mark(&tree.repo, harness));
    answer
}
