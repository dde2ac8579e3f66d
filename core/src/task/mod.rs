//! A task: what its events add up to.

mod apply;
mod audit;
mod grant;
mod rules;
mod scope;
mod summary;

use std::collections::BTreeMap;

pub(crate) use apply::Seen;
pub use audit::Audit;
pub(crate) use grant::covers;
pub use grant::{Answer, Grant, Lease, Request};
pub(crate) use rules::judge_first;
pub use scope::{Fields, Scope, TaskRef};
pub(crate) use scope::{check_title, fits};
use serde::Serialize;
pub use summary::Summary;

use crate::{
    Actor, Digest, EventId, KeyId, Name, RequestStatus, State, Time,
    event::{Evidence, ImportedTask, Observation, Submission},
    playbook::Bullet,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub subject: EventId,
    /// Six characters of the subject, or the id that it was imported with. The store lengthens one that collides.
    pub id: Name,
    pub scope: Scope,
    pub state: State,
    pub filer: Actor,
    pub created: Time,
    /// The hash of the idempotency key that it was filed with.
    pub key: Option<Digest>,
    pub imported: Option<ImportedTask>,
    pub history: Vec<Step>,
    pub grants: Vec<Grant>,
    pub requests: Vec<Request>,
    /// The submissions that no later start has taken back.
    pub submissions: Vec<Submitted>,
    /// More than one if it was closed in several clones at once.
    pub audits: Vec<Audit>,
    pub lessons: Vec<Bullet>,
    /// The latest report of each stream.
    pub observed: BTreeMap<(KeyId, Digest), Observation>,
    canceled: bool,
    /// The edits that no later edit of their field has seen, in order: the last of a field wins.
    edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq)]
struct Edit {
    event: EventId,
    field: &'static str,
    /// Shared by the fields of one event.
    fields: std::sync::Arc<Fields>,
}

/// One row of a task's history.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub event: EventId,
    pub kind: &'static str,
    pub at: Time,
    /// `None` in a row that was imported.
    pub by: Option<Actor>,
    /// The state after it.
    pub state: State,
    pub note: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Submitted {
    pub event: EventId,
    pub by: Actor,
    pub at: Time,
    pub submission: Submission,
}

/// Concurrent work that disagrees. `field` is a field of the scope, `grants` or `state`; the winning value is last.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Conflict {
    pub field: &'static str,
    pub values: Vec<serde_json::Value>,
}

impl Task {
    pub fn grant(&self, id: EventId) -> Option<&Grant> {
        self.grants.iter().find(|grant| grant.id == id)
    }

    /// The grants that have not ended, though they may have expired.
    pub fn running(&self) -> impl DoubleEndedIterator<Item = &Grant> {
        self.grants.iter().filter(|grant| self.state.is_open() && grant.ended.is_none() && !grant.revoked)
    }

    /// What an ending names when it ends everything.
    pub fn running_ids(&self) -> Vec<EventId> {
        self.running().map(|grant| grant.id).collect()
    }

    /// The grant that the task's work is judged under: the latest that runs or was submitted, else the latest.
    pub fn latest_grant(&self) -> Option<&Grant> {
        let submitted = || self.submissions.last()?.submission.ends.iter().find_map(|id| self.grant(*id));
        let audited = self.audits.last().and_then(|audit| self.grant(audit.closing.grant?));
        audited.or_else(|| self.running().next_back()).or_else(submitted).or(self.grants.last())
    }

    pub fn request(&self, id: EventId) -> Option<&Request> {
        self.requests.iter().find(|request| request.id == id)
    }

    /// The requests that wait for an owner.
    pub fn pending(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().filter(|request| self.state.is_open() && request.status(None) == RequestStatus::Pending)
    }

    /// The holder of the latest grant, else whoever filed it.
    pub fn owner(&self) -> String {
        let holder = self.latest_grant().map(|grant| grant.holder.name());
        holder.or_else(|| self.imported.as_ref()?.owner.clone()).unwrap_or_else(|| self.filer.name())
    }

    pub fn branch(&self) -> Option<&str> {
        self.latest_grant().map(|grant| grant.branch.as_str()).or_else(|| self.imported.as_ref()?.branch.as_deref())
    }

    pub fn reference(&self) -> TaskRef {
        TaskRef { subject: self.subject, id: self.id.clone() }
    }

    /// The evidence of the close, else of the submissions.
    pub fn evidence(&self) -> Vec<&Evidence> {
        match self.audits.last() {
            Some(audit) => audit.closing.evidence.iter().collect(),
            None => self.submissions.iter().flat_map(|submitted| &submitted.submission.evidence).collect(),
        }
    }

    /// The paths that its submissions and audit records name. A path may come more than once.
    pub fn touched(&self) -> impl Iterator<Item = &str> {
        let submitted = self.submissions.iter().map(|submitted| &submitted.submission.diff);
        let diffs = submitted.chain(self.audits.iter().map(|audit| &audit.closing.diff));
        let imported = self.imported.iter().flat_map(|imported| &imported.touched);
        diffs.flat_map(|diff| &diff.files).map(|file| &file.path).chain(imported).map(String::as_str)
    }

    pub fn conflicts(&self) -> Vec<Conflict> {
        let mut conflicts = Vec::new();
        for field in self.contested() {
            let mut values = Vec::new();
            for edit in self.edits.iter().filter(|edit| edit.field == field) {
                let value = serde_json::to_value(&*edit.fields).map(|mut all| all[field].take()).unwrap_or_default();
                values.retain(|earlier| *earlier != value);
                values.push(value);
            }
            conflicts.push(Conflict { field, values });
        }
        let holders = self.running().map(|grant| format!("{} on {}", grant.holder, grant.branch).into());
        conflicts.push(Conflict { field: "grants", values: holders.collect() });
        if self.canceled && self.state == State::Done {
            conflicts.push(Conflict { field: "state", values: vec!["canceled".into(), "done".into()] });
        }
        conflicts.retain(|conflict| conflict.values.len() > 1);
        conflicts
    }

    /// The fields with more than one live edit.
    fn contested(&self) -> Vec<&'static str> {
        let mut counts: BTreeMap<&'static str, usize> = BTreeMap::new();
        self.edits.iter().for_each(|edit| *counts.entry(edit.field).or_default() += 1);
        counts.into_iter().filter_map(|(field, edits)| (edits > 1).then_some(field)).collect()
    }

    /// `fields` without what would change nothing, since even an idle edit of the goal voids approvals.
    pub fn changes(&self, fields: Fields) -> Fields {
        let conflicts = self.conflicts();
        fields.without_repeats(&self.scope, |field| conflicts.iter().any(|conflict| conflict.field == field))
    }
}
