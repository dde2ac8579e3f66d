//! Pausing, canceling and renewing.

use cycle_core::{
    EventId, KeyId, Span,
    access::Permit,
    event::{Body, Ending, Observation, Renewal},
    gate,
    task::{Grant, Task},
};

use crate::{
    Context, Result, WriteContext,
    board::{
        hook_state, signer,
        tasks::{self, load},
        zone_map::{self, maps_of},
    },
    now, views,
};

/// The running grant of `holder`.
pub(super) fn own_grant(task: &Task, holder: KeyId) -> Result<&Grant> {
    let other = || task.running().next().map_or_else(|| task.not_running(), |grant| task.held_by(grant)).into();
    task.running().rfind(|grant| grant.holder.key == holder).ok_or_else(other)
}

/// What the hook saw of the task in this clone.
pub(super) fn observations(cx: &Context, task: &Task) -> Result<Vec<Observation>> {
    Ok(cycle_hook::observed(cx.repo(), task)?)
}

/// Ends this machine's grant; if it holds none, whichever run.
pub fn pause(cx: &mut WriteContext, id: Option<&str>, note: String) -> Result<Task> {
    let ends = |task: &Task, key| own_grant(task, key).map_or_else(|_| task.running_ids(), |grant| vec![grant.id]);
    end(cx, id, note, ends, Body::Paused)
}

pub fn cancel(cx: &mut WriteContext, id: Option<&str>, note: String) -> Result<Task> {
    end(cx, id, note, |task, _| task.running_ids(), Body::Canceled)
}

fn end(
    cx: &mut WriteContext,
    id: Option<&str>,
    note: String,
    ends: fn(&Task, KeyId) -> Vec<EventId>,
    body: fn(Ending) -> Body,
) -> Result<Task> {
    let (task, signer) = (tasks::find(cx, id)?, signer::machine(cx)?);
    let observed = observations(cx, &task)?.into_iter().map(Observation::bounded).collect();
    let tips = if body(Ending::default()).names_tips() { cx.tips()? } else { Default::default() };
    cx.transact_at(tips, |tx| {
        let ends = ends(&load(tx, task.subject)?, signer.key.key());
        Ok(tx.append(&signer.author(), Some(task.subject), body(Ending { ends, note, observed }))?)
    })?;
    hook_state::refresh(cx);
    let task = tasks::load(&cx.store, task.subject)?;
    cx.or_warn(restage_record(cx, &task), "its record was not written");
    Ok(task)
}

/// The record that the start staged must not reach a commit as In Progress. One that is committed stays as it is,
/// since a change to it would stop a switch to another branch.
fn restage_record(cx: &Context, task: &Task) -> Result<()> {
    if cx.repo().work_tree().is_none() {
        return Ok(());
    }
    let record = format!(":(top,literal){}", cycle_core::paths::task(&task.id));
    let added =
        cx.repo().git(["diff", "--cached", "--name-only", "--no-renames", "--diff-filter=A", "--", &record]).text()?;
    if added.is_empty() { Ok(()) } else { views::stage_task_file(cx, task).map(drop) }
}

/// Extends this machine's grant, and asks again for each approval that has lapsed.
pub fn renew(cx: &mut WriteContext, id: Option<&str>, ttl: Option<Span>, note: String) -> Result<Task> {
    let (subject, signer, local) = (tasks::find(cx, id)?.subject, signer::machine(cx)?, zone_map::local(cx));
    cx.transact(|tx| {
        let (task, key) = (load(tx, subject)?, signer.key.key());
        gate::start::require_in_box(&task, now())?;
        let ttl = ttl.unwrap_or(tx.authority().now().default_ttl());
        tx.append(
            &signer.author(),
            Some(subject),
            Body::Renewed(Renewal { grant: own_grant(&task, key)?.id, ttl, note }),
        )?;

        let task = load(tx, subject)?;
        let grant = own_grant(&task, key)?;
        let (permit, claims) =
            (Permit::new(&task, grant, tx.authority().now()), [grant.zones.clone(), task.amendments(grant)].concat());
        let mut asks = gate::start::approvals(&task, &permit, &claims, &maps_of(tx, &local), now()).to_ask;
        // An owner who said no is not asked again by a routine command.
        asks.retain(|ask| !permit.asked.iter().any(|asked| asked.denied && asked.claim.id == ask.zone));
        Ok(asks
            .into_iter()
            .try_for_each(|ask| tx.append(&signer.author(), Some(subject), Body::Requested(ask)).map(drop))?)
    })?;
    hook_state::refresh(cx);
    tasks::load(&cx.store, subject)
}
