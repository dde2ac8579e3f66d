//! `fsck`.

use cycle_core::{
    fold::Problem,
    text::{self, count},
};
use cycle_ops::{Result, commands::queries};
use serde_json::{Value, json};

use crate::{Reply, Terminal, reply::WARNING};

fn status(problem: &Problem) -> &'static str {
    if problem.waiting { "waiting" } else { "rejected" }
}

pub(crate) fn run(terminal: &Terminal) -> Result<Reply> {
    let cx = &cycle_ops::open_refs(&terminal.dir, terminal)?;
    let (report, foreign) = queries::fsck(cx)?;
    let faults = report.faults();
    let invalid = report.bad_commits.iter().map(|bad| {
        json!({"status": "invalid", "commit": bad.commit, "ref": format!("refs/cycle/{}", bad.event_ref), "message": bad.why})
    });
    let idle = report.problems.iter().map(|problem| {
        let (author, message) = (cx.roster().fingerprint(problem.author), problem.refusal.summary());
        json!({"status": status(problem), "event": problem.event, "kind": problem.kind, "author": author, "message": message})
    });
    let problems: Vec<Value> = invalid.chain(idle).collect();
    let is_sound = faults.failures.is_empty();
    let mut reply =
        Reply::new(json!({"ok": is_sound, "commits": report.commits, "events": report.events, "problems": problems}));

    for bad in &report.bad_commits {
        reply.tagged(
            WARNING,
            "invalid:",
            text::line(&format!("commit {:.12} on refs/cycle/{}: {}", bad.commit, bad.event_ref, bad.why)),
        );
    }
    for problem in &report.problems {
        let Problem { event, kind, author, refusal, .. } = problem;
        let line =
            format!("event {event:.12} ({kind}, by {:.19}): {}", cx.roster().fingerprint(*author), refusal.summary());
        reply.tagged(WARNING, &format!("{}:", status(problem)), text::line(&line));
    }
    reply.failures(WARNING, "warning:", &cycle_core::Refusal { failures: foreign });
    let verdict = if is_sound { "no damage".into() } else { count(faults.failures.len(), "fault") };
    reply.line(format!("{} verified, {} without effect, {verdict}", count(report.events, "event"), problems.len()));
    Ok(reply.refusing(faults))
}
