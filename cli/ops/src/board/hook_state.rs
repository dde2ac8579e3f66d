//! Keeping the files that the hook reads up to date.

use cycle_core::{
    RequestStatus,
    task::{Request, Task},
};
use cycle_hook::AwaitedStart;

use super::tasks;
use crate::Context;

/// Brings the hook's files up to date. The events are safe by now, so a failure here only warns.
pub(crate) fn refresh(cx: &Context) {
    update_awaited_starts(cx);
    let refreshed = cx.keys.machine_id().and_then(|holder| cycle_hook::refresh(&cx.store, holder));
    cx.or_warn(refreshed, "the grant file was not refreshed");
}

/// Notes the answers to the starts that wait in this work tree, and forgets those that have happened or never can.
/// A denied one stays until `cycle wait` has told of the denial.
pub(crate) fn update_awaited_starts(cx: &Context) {
    for mut awaited in AwaitedStart::all(cx.repo()) {
        let task = tasks::load(&cx.store, awaited.subject).ok().filter(|task| task.state.is_open());
        let requests: Vec<_> = awaited.requests.iter().filter_map(|id| task.as_ref()?.request(*id)).collect();
        let has_started =
            |it: &&Request| task.iter().flat_map(Task::running).any(|grant| it.is_for(grant.holder.key, &grant.branch));
        if requests.is_empty() || requests.iter().any(has_started) {
            awaited.forget(cx.repo());
            continue;
        }
        let is_denied = requests.iter().any(|it| it.status(None) == RequestStatus::Denied);
        let pending = requests.iter().filter(|it| !is_denied && it.status(None) == RequestStatus::Pending);
        let zones: Vec<_> = pending.map(|it| it.ask.zone.clone()).collect();
        if zones != awaited.zones {
            awaited.zones = zones;
            cx.or_warn(awaited.write(cx.repo()), "the waiting start was not updated");
        }
    }
}
