//! What `check` tells the reviewer of a pull request, in Markdown.
//!
//! All text that a user chose is in code spans, where a forge makes no mention, link, emoji or HTML of it.

use std::collections::BTreeSet;

use super::page::Page;
use crate::{
    RequestStatus, State,
    gate::check::Finding,
    task::{Request, Task},
    text,
    zones::ZoneId,
};

/// A job's summary on GitHub may have 1 MiB.
const TASKS: usize = 20;
const ITEMS: usize = 20;
const FINDINGS: usize = 50;
const CHARS: usize = 600;

pub struct Review<'a> {
    /// One line on the change.
    pub summary: &'a str,
    /// The zones that it writes.
    pub zones: &'a BTreeSet<ZoneId>,
    pub tasks: &'a [Task],
    pub findings: &'a [Finding],
    pub warnings: &'a [String],
}

fn quoted(text: impl ToString) -> String {
    let text = text::clipped(text.to_string().trim(), CHARS);
    if text.trim().is_empty() { "not given".into() } else { text::code(&text) }
}

fn each(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(quoted).collect();
    if items.is_empty() { "none".into() } else { at_most(ITEMS, items).join(", ") }
}

fn at_most(limit: usize, items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut items: Vec<_> = items.into_iter().collect();
    let more = items.len().saturating_sub(limit);
    items.truncate(limit);
    items.extend((more > 0).then(|| format!("and {more} more")));
    items
}

pub fn review(Review { summary, zones, tasks, findings, warnings }: &Review) -> String {
    let mut page = Page::default();
    page.heading(2, if findings.is_empty() { "cycle check passed" } else { "cycle check failed" });
    let declared: BTreeSet<_> = tasks.iter().flat_map(|task| &task.scope.affected_zones).map(|it| &it.id).collect();
    if !summary.is_empty() {
        page.markdown(&quoted(summary));
        page.bullets([
            format!("Zones declared: {}", each(&declared)),
            format!("Zones touched: {}", each(*zones)),
            format!("Touched and not declared: {}", each(zones.iter().filter(|zone| !declared.contains(zone)))),
        ]);
    }
    tasks.iter().take(TASKS).for_each(|it| task(&mut page, it));
    if tasks.len() > TASKS {
        page.markdown(&format!("And {}.", text::count(tasks.len() - TASKS, "more task")));
    }
    if !warnings.is_empty() {
        page.heading(3, "Warnings");
        page.bullets(at_most(ITEMS, warnings.iter().map(quoted)));
    }
    page.heading(3, "What to do next");
    page.bullets(at_most(FINDINGS, next(tasks, findings)));
    page.finish()
}

fn task(page: &mut Page, task: &Task) {
    let scope = &task.scope;
    page.heading(3, &format!("{} {}", quoted(&task.id), quoted(&scope.title)));
    let mut lines = vec![
        format!(
            "State: {}, held by {}",
            task.state.label(),
            quoted(task.latest_grant().map_or_else(|| task.owner(), |it| it.holder.to_string()))
        ),
        format!("Goal: {}", quoted(&scope.goal)),
        format!("Non-goals: {}", quoted(&scope.non_goals)),
        format!("Done when: {}", each(&scope.acceptance_criteria)),
        format!("Declared: {}", each(&scope.affected_zones)),
    ];
    lines.extend(at_most(ITEMS, task.requests.iter().rev().map(request)));
    let closed =
        task.audits.last().iter().flat_map(|it| &it.closing.exceptions).map(|it| it.text.clone()).collect::<Vec<_>>();
    let exceptions = if task.audits.is_empty() { exceptions_so_far(task) } else { closed };
    lines.extend(at_most(ITEMS, exceptions.iter().map(|it| format!("Exception: {}", quoted(it)))));
    page.bullets(lines);
}

/// Those that the events already show, before a close lists them all.
fn exceptions_so_far(task: &Task) -> Vec<String> {
    let late = task.latest_grant().map(|grant| task.declared_late(grant)).unwrap_or_default();
    let glass = task.requests.iter().flat_map(|it| &it.approvals).filter_map(|it| it.break_glass.as_ref());
    let guard = task.submissions.iter().filter_map(|it| it.submission.guard_change.as_ref());
    (late.iter().map(|zone| format!("zone {zone} was declared after it was written")))
        .chain(glass.map(|why| format!("an admin approved in the owner's place: {why}")))
        .chain(guard.map(|why| format!("an agent's settings were changed: {why}")))
        .collect()
}

fn request(request: &Request) -> String {
    let (ask, status) = (&request.ask, request.status(None));
    let by = match request.answer() {
        Some(_) if status == RequestStatus::Approved => format!(" by {}", each(request.approvers())),
        Some(answer) if status == RequestStatus::Denied => format!(" by {}", quoted(&answer.by)),
        _ => String::new(),
    };
    let what = if request.signed_off().is_some() { "Sign-off of".into() } else { format!("Request to {}", ask.mode) };
    format!("{what} {}: {status}{by}. Its reason: {}", quoted(request.zone_list()), quoted(&ask.reason))
}

fn next(tasks: &[Task], findings: &[Finding]) -> Vec<String> {
    let mend = |Finding { path, failure }: &Finding| {
        let place = path.as_ref().map(|path| format!("{}: ", quoted(path))).unwrap_or_default();
        let fix = failure.fix.as_ref().map(|fix| format!(" Fix: {}", quoted(fix))).unwrap_or_default();
        format!("{place}{}.{fix}", quoted(&failure.message))
    };
    if !findings.is_empty() {
        return findings.iter().map(mend).collect();
    }
    let running = tasks.iter().filter(|task| task.state == State::InProgress);
    let mut steps: Vec<_> =
        running.map(|task| format!("Before the merge, its holder runs `cycle submit {}`.", task.id)).collect();
    steps.push("Review the change, and merge it.".into());
    let is_open = tasks.iter().any(|task| task.state.is_open());
    steps.extend(is_open.then(|| "After the merge, a member runs `cycle sync --close-merged`.".into()));
    steps
}
