//! What commits claim to be about, before they are verified.

use std::collections::{HashMap, HashSet};

use cycle_core::{
    EventId,
    event::{Body, Unverified},
};

use crate::log::{Commit, Oid};

#[derive(Default)]
pub(super) struct Partial {
    /// The tasks with a grant or a request on this branch are taken.
    pub branch: Option<String>,
    pub wanted: HashSet<EventId>,
    /// The commits that are not verified yet, by the subject that they claim.
    pub unread: HashMap<EventId, Vec<Oid>>,
    /// For each event of the authority that is named, the subjects that name it.
    pub citing: HashMap<EventId, Vec<EventId>>,
}

/// What a commit claims to be about, and whether that makes its subject wanted.
pub(super) fn skim(commit: &Commit, branch: Option<&str>) -> Option<(Unverified, bool)> {
    let raw = commit.raw().ok()?;
    let claim = raw.claim()?;
    // An imported task's id cannot be told from its subject.
    let is_wanted = claim.kind == "task.imported"
        || branch.filter(|branch| raw.may_hold(branch)).is_some_and(|branch| {
            raw.verified_before().is_ok_and(|event| match &event.body {
                Body::Started(start) => start.branch == branch,
                Body::Requested(ask) => ask.branch == branch,
                Body::ContentRequested(request) => request.ask.branch == branch,
                _ => false,
            })
        });
    Some((claim, is_wanted))
}

impl Partial {
    pub(super) fn note(&mut self, commit: Oid, claim: &Unverified, is_wanted: bool) {
        self.unread.entry(claim.subject).or_default().push(commit);
        self.wanted.extend(is_wanted.then_some(claim.subject));
        for id in &claim.authority {
            let subjects = self.citing.entry(*id).or_default();
            subjects.extend(Some(claim.subject).filter(|subject| subjects.last() != Some(subject)));
        }
    }

    /// For a new, empty index.
    pub(super) fn forget_commits(&mut self) {
        (self.unread, self.citing) = Default::default();
    }
}
