//! Requests for access to a zone, and their owners' answers.

use cycle_core::{
    Check, EventId, RequestStatus, Span, State,
    event::{Approval, Ask, Body, Denial},
    fold::Signatory,
    gate,
    guard::commands::PersonAction,
    task::{Request, Task},
    text,
    views::json,
    zones::{Email, ZoneClaim},
};
use cycle_refs::{Order, Query};
use serde_json::Value;

use crate::{
    Advice, Context, Outcome, Result, WriteContext,
    board::{
        hook_state,
        signer::{self, require_person},
        tasks::{self, load, planned_branch},
        zone_map::{self, maps_of},
    },
    now,
};

/// A request, with what its owner needs to answer it.
pub struct RequestReport {
    pub task: Task,
    pub request: Request,
    pub owners: Vec<Email>,
    /// The owners who have not approved it, and whose approval would count.
    pub awaited: Vec<Email>,
}

impl RequestReport {
    pub fn json(&self) -> Value {
        json::asked(&self.task, &self.request, &self.owners, now())
    }
}

pub(super) fn asked(cx: &Context, task: &Task, pick: impl Fn(&Request) -> bool) -> Vec<RequestReport> {
    let local = zone_map::local(cx);
    let maps = zone_map::maps(cx, &local);
    let requests = task.requests.iter().filter(|request| pick(request));

    let asked = |it: &Request| RequestReport {
        task: task.clone(),
        request: it.clone(),
        owners: maps.owner_list(&it.ask.zone),
        awaited: maps.owner_list(&it.ask.zone).into_iter().filter(|owner| maps.awaits(it, owner)).collect(),
    };
    requests.map(asked).collect()
}

fn reread(cx: &Context, subject: EventId, id: EventId) -> Result<RequestReport> {
    let lost = || cycle_core::Failure::of(Check::Request, "the request is not in its task").fix("cycle fsck").into();
    asked(cx, &tasks::load(&cx.store, subject)?, |request| request.id == id).pop().ok_or_else(lost)
}

/// Asks for this machine, on the branch that it works on or would start on. The same request is not filed twice.
pub fn request_access(
    cx: &mut WriteContext,
    id: Option<&str>,
    claim: ZoneClaim,
    reason: String,
    alternative: String,
) -> Result<Outcome<RequestReport>> {
    let (subject, signer, local) = (tasks::find(cx, id)?.subject, signer::machine(cx)?, zone_map::local(cx));
    let request = cx.transact(|tx| {
        let (task, key) = (load(tx, subject)?, signer.key.key());
        let ask = Ask { zone: claim.id, mode: claim.mode, branch: planned_branch(&task, key), reason, alternative };
        let author = Signatory::now(tx.authority(), key, signer.email.clone(), signer.agent);
        match gate::ask::judge(&task, &ask, &author, &maps_of(tx, &local))? {
            Some(waiting) => Ok(waiting.id),
            None => Ok(tx.append(&signer.author(), Some(subject), Body::Requested(ask))?),
        }
    })?;
    hook_state::refresh(cx);
    let asked = reread(cx, subject, request)?;
    let wait =
        format!("cycle wait {}, which shares it; or cycle sync, and go on with other work", asked.request.name());
    Ok(with_steps(cx, asked, Advice::Next(wait)))
}

/// `sharing` applies where there is a remote. A request that is still pending also needs an owner.
fn with_steps(cx: &Context, asked: RequestReport, sharing: Advice) -> Outcome<RequestReport> {
    let (owners, name) = (text::list(&asked.awaited), asked.request.name());
    let ask = Advice::Next(format!("ask {owners} to run: cycle approve {name} --sync"));
    let steps =
        [cx.has_remote().then_some(sharing), (asked.request.decision() == RequestStatus::Pending).then_some(ask)];
    Outcome::new(asked, steps.into_iter().flatten())
}

fn answered(cx: &Context, asked: RequestReport) -> Outcome<RequestReport> {
    with_steps(cx, asked, Advice::Share("cycle sync: the answer takes effect where it arrives".into()))
}

/// The requests that wait for an answer, oldest first.
pub fn requests(cx: &Context) -> Result<Vec<RequestReport>> {
    cx.require_fetched()?;
    let tasks = cx.store.tasks_with_pending_requests()?;
    let pending = |task: &Task| asked(cx, task, |request| task.pending().any(|it| it.id == request.id));
    let mut asked: Vec<_> = tasks.iter().flat_map(pending).collect();
    asked.sort_by_key(|it| (it.request.at, it.request.id));
    Ok(asked)
}

/// The request that someone means by any unique beginning of its id.
pub fn request(cx: &Context, typed: &str) -> Result<RequestReport> {
    let (task, request) = cx.store.find_request(typed)?;
    reread(cx, task.subject, request)
}

/// Those of [`requests`] that this machine's person could approve.
pub fn requests_for_me(cx: &Context) -> Result<Vec<RequestReport>> {
    require_person(cx.frontend, PersonAction::Approve)?;
    let me = signer::member_email(cx)?;
    Ok(requests(cx)?.into_iter().filter(|it| me.is_some_and(|me| it.awaited.contains(me))).collect())
}

/// The requests whose approval still opens a zone: those of every running task, and of the latest others.
pub fn live_approvals(cx: &Context) -> Result<Vec<RequestReport>> {
    const LATEST: usize = 50;
    let states = vec![State::Todo, State::InReview];
    let query = Query { states, limit: Some(LATEST), order: Order::Updated, ..Query::default() };
    let mut tasks = cx.store.running()?;
    for summary in cx.store.tasks(&query)?.iter().filter(|summary| !summary.running) {
        tasks.push(tasks::load(&cx.store, summary.subject)?);
    }
    let is_live = |request: &Request| request.status(Some(now())) == RequestStatus::Approved;
    Ok(tasks.iter().flat_map(|task| asked(cx, task, is_live)).collect())
}

pub fn approve(
    cx: &mut WriteContext,
    typed: &str,
    ttl: Option<Span>,
    break_glass: Option<String>,
) -> Result<Outcome<RequestReport>> {
    let (signer, local) = (signer::person(cx, PersonAction::Approve)?, zone_map::local(cx));
    let (task, request) = cx.store.find_request(typed)?;
    let approval = Approval { request, ttl, break_glass };
    gate::ask::judge_approval(&task, &approval, &signer::signatory(cx, &signer), &zone_map::maps(cx, &local))?;
    signer::append(cx, &signer, Some(task.subject), Body::Approved(approval))?;
    hook_state::refresh(cx);
    Ok(answered(cx, reread(cx, task.subject, request)?))
}

/// Refuses a request, or withdraws its approval.
pub fn deny(cx: &mut WriteContext, typed: &str, reason: String) -> Result<Outcome<RequestReport>> {
    let signer = signer::person(cx, PersonAction::Deny)?;
    let (task, request) = cx.store.find_request(typed)?;
    let (denial, local) = (Denial { request, reason }, zone_map::local(cx));
    gate::ask::judge_denial(&task, &denial, &signer::signatory(cx, &signer), &zone_map::maps(cx, &local))?;
    signer::append(cx, &signer, Some(task.subject), Body::Denied(denial))?;
    hook_state::refresh(cx);
    let asked = reread(cx, task.subject, request)?;
    gate::ask::left_open(&asked.task, &asked.request).inspect(|warning| cx.frontend.warn(warning));
    Ok(answered(cx, asked))
}
