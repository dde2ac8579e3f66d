//! `sync --close-merged`: closing the submitted tasks whose work has reached the trunk.

use cycle_core::State;
use cycle_refs::Query;

use super::{
    sync::{self, Shared},
    work::{self, Completion, Verified},
};
use crate::{
    Result, WriteContext,
    board::tasks,
    git::{Missing, Objects, Protected},
    history::{self, Changes},
    transport::Peer,
};

/// A sync that also closes the tasks whose work has reached the trunk, and shares those closes.
pub fn sync_closing(cx: &mut WriteContext, peer: Peer) -> Result<(Shared, Vec<Verified>)> {
    let first = sync::exchange(cx, peer);
    // A withdrawal may be among the events that did not arrive.
    if !first.failure.failures.is_empty() {
        return Ok((Shared { peer: first.peer, failure: first.failure, ..sync::sync(cx, Peer::Offline)? }, Vec::new()));
    }
    let remote = first.peer.as_ref().filter(|name| cx.repo().remotes().contains(name));
    if let Some(remote) = remote {
        let fetched = Protected::fetch(&Objects::new(cx.repo(), Missing::Fetch(remote)), Some(cx.anchor()));
        cx.or_warn(fetched, "the protected branches were not fetched");
    }
    let results = close_merged(cx)?;
    let mut shared = sync::sync(cx, peer)?;
    shared.received += first.received;
    shared.sent += first.sent;
    Ok((shared, results))
}

/// Closes each submitted task that has landed. One that the gate refuses stays in review.
fn close_merged(cx: &mut WriteContext) -> Result<Vec<Verified>> {
    let summaries = cx.store.tasks(&Query { states: vec![State::InReview], ..Query::default() })?;
    let submitted = summaries.iter().map(|it| tasks::load(&cx.store, it.subject)).collect::<Result<Vec<_>>>()?;
    let landings = history::landings(cx, &submitted, &Protected::here(cx.repo(), cx.anchor())?.branches)?;
    let mut results = Vec::new();
    for (task, landing) in submitted.into_iter().zip(landings) {
        if landing.is_some_and(|landing| landing.is_whole) {
            let completion = Completion {
                changes: Changes::Merged,
                note: "Closed, since its work reached the trunk".into(),
                ..Completion::default()
            };
            results.push(work::close_task(cx, &task, completion, false)?);
        }
    }
    Ok(results)
}
