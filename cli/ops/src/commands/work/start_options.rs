//! What a caller asks of a start, and taking that up again from a start that waits for approval.

use cycle_core::Span;
use cycle_hook::AwaitedStart;

use super::scope::Edit;
use crate::Context;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Where {
    /// On a branch of its own, in this work tree.
    #[default]
    Branch,
    Here,
    Worktree,
}

#[derive(Default)]
pub struct StartOptions {
    /// An id, or the title of a new task.
    pub target: String,
    pub edit: Edit,
    pub place: Where,
    pub base: Option<String>,
    pub ttl: Option<Span>,
    pub take: bool,
    pub note: String,
    /// Start although approvals are lacking. Their zones open when they come.
    pub meanwhile: bool,
}

impl From<AwaitedStart> for StartOptions {
    fn from(AwaitedStart { subject, here, worktree, base, ttl, take, note, .. }: AwaitedStart) -> Self {
        let place = [(here, Where::Here), (worktree, Where::Worktree)].into_iter().find(|(given, _)| *given);
        let place = place.map(|(_, place)| place).unwrap_or_default();
        Self { target: subject.to_string(), edit: Edit::default(), place, base, ttl, take, note, meanwhile: false }
    }
}

/// `--meanwhile` goes on with the start that waits, so it keeps where and for how long that was to run.
pub(super) fn as_awaited(cx: &Context, starting: StartOptions) -> StartOptions {
    let is_plain = starting.meanwhile && starting.place == Where::Branch && starting.base.is_none();
    let task = is_plain.then(|| cx.store.find_task(&starting.target).ok()).flatten();
    let Some(awaited) = task.and_then(|task| AwaitedStart::of(cx.repo(), task.subject)) else { return starting };
    let StartOptions { place, base, ttl, take, note, .. } = awaited.into();
    let note = if starting.note.is_empty() { note } else { starting.note };
    StartOptions { place, base, ttl: starting.ttl.or(ttl), take: take || starting.take, note, ..starting }
}
