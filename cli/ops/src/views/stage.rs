//! Writing single views, and staging them.

use std::collections::BTreeSet;

use cycle_core::{Records, Topic, decision::Decision, paths, playbook::Playbook, staging::Checkout, task::Task};

use super::{
    checkout::CheckoutState,
    view::View,
    writer::{Projected, ViewWriter, WriteScope},
};
use crate::{Context, Result};

/// Writes playbooks whose events are safe by now, so a failure only warns.
pub(crate) fn record_playbooks<'t>(cx: &Context, topics: impl IntoIterator<Item = &'t Topic>) -> Vec<String> {
    let write = |topic| cx.or_warn(write_playbook(cx, topic), "the playbook was not written");
    topics.into_iter().filter_map(write).collect()
}

pub(crate) fn stage_task_file(cx: &Context, task: &Task) -> Result<Vec<String>> {
    write_and_stage(cx, keeps_task_files(cx).then_some(View::Task(task)))
}

/// Writes the playbooks that the task's lessons went to, and returns those that were staged.
pub(super) fn write_lessons(cx: &Context, site: &CheckoutState, task: &Task) -> Result<Vec<String>> {
    let (topics, mut staged): (BTreeSet<_>, _) = (task.lessons.iter().map(|it| &it.topic).collect(), Vec::new());
    for topic in topics {
        staged.extend(put_playbook(cx, site, &cx.store.playbook(topic)?)?.staged);
    }
    Ok(staged)
}

/// Writes a playbook, which is staged on the trunk and elsewhere left alone if git tracks it. `None` if no file was
/// written or staged.
fn write_playbook(cx: &Context, topic: &Topic) -> Result<Option<String>> {
    let outcome = put_playbook(cx, &CheckoutState::of(cx)?, &cx.store.playbook(topic)?)?;
    Ok((outcome.written > 0 || !outcome.staged.is_empty()).then(|| paths::playbook(topic)))
}

/// Whether a lesson that is added here goes into git here.
pub fn stages_playbooks(cx: &Context) -> bool {
    CheckoutState::of(cx).is_ok_and(|site| site.checkout == Checkout::Trunk)
}

fn put_playbook(cx: &Context, site: &CheckoutState, playbook: &Playbook) -> Result<Projected> {
    let view = View::Playbook(playbook);
    let is_staged = site.checkout == Checkout::Trunk && !site.is_incoming(view);
    let reach = if is_staged { WriteScope::Own } else { WriteScope::Untracked };
    let Some(mut writer) = ViewWriter::open(cx, reach)? else { return Ok(Projected::default()) };
    writer.put(view)?;
    writer.close()
}

/// Writes and stages a decision.
pub(crate) fn write_decision(cx: &Context, decision: &Decision) -> Result<Option<String>> {
    Ok(write_and_stage(cx, [View::Decision(decision)])?.pop())
}

pub(super) fn keeps_task_files(cx: &Context) -> bool {
    cx.store.anchor().records != Some(Records::Board)
}

pub(super) fn write_and_stage<'v>(cx: &Context, views: impl IntoIterator<Item = View<'v>>) -> Result<Vec<String>> {
    let Some(mut writer) = ViewWriter::open(cx, WriteScope::Own)? else { return Ok(Vec::new()) };
    views.into_iter().try_for_each(|view| writer.put(view).map(drop))?;
    Ok(writer.close()?.staged)
}
