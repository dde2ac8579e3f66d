//! What lists and searches need of a task.

use serde::{Deserialize, Serialize};

use super::{Scope, Task};
use crate::{Actor, Digest, EventId, Name, Priority, QualityGate, State, TaskMode, Time, Topic, zones::ZoneClaim};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: Name,
    pub title: String,
    pub state: State,
    pub priority: Priority,
    pub quality_gate: QualityGate,
    pub mode: TaskMode,
    pub topics: Vec<Topic>,
    pub affected_zones: Vec<ZoneClaim>,
    pub owner: String,
    pub branch: Option<String>,
    pub subject: EventId,
    /// The subjects of the tasks to finish first.
    pub after: Vec<EventId>,
    /// The names of what is in conflict.
    pub conflicts: Vec<String>,
    pub filer: Actor,
    pub created: Time,
    pub updated: Time,
    /// Whether a grant has not ended.
    pub running: bool,
    pub pending_requests: usize,
    pub imported: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Digest>,
}

impl Task {
    pub fn summary(&self) -> Summary {
        let Scope {
            title,
            priority,
            quality_gate,
            mode,
            topics,
            affected_zones,
            after,
            goal: _,
            non_goals: _,
            acceptance_criteria: _,
        } = &self.scope;
        Summary {
            id: self.id.clone(),
            title: title.clone(),
            state: self.state,
            priority: *priority,
            quality_gate: *quality_gate,
            mode: *mode,
            topics: topics.clone(),
            affected_zones: affected_zones.clone(),
            owner: self.owner(),
            branch: self.branch().map(str::to_owned),
            subject: self.subject,
            after: after.iter().map(|task| task.subject).collect(),
            conflicts: self.conflicts().into_iter().map(|conflict| conflict.field.into()).collect(),
            filer: self.filer.clone(),
            created: self.created,
            updated: self.history.last().map_or(self.created, |step| step.at),
            running: self.running().next().is_some(),
            pending_requests: self.pending().count(),
            imported: self.imported.is_some(),
            key: self.key,
        }
    }

    /// Everything that a search should find the task by, but for its title.
    pub fn search_text(&self) -> String {
        let Scope {
            goal,
            non_goals,
            acceptance_criteria,
            topics,
            affected_zones,
            title: _,
            priority: _,
            quality_gate: _,
            mode: _,
            after: _,
        } = &self.scope;
        let mut parts = vec![goal.as_str(), non_goals];
        parts.extend(acceptance_criteria.iter().map(String::as_str));
        parts.extend(topics.iter().map(Topic::as_str));
        parts.extend(affected_zones.iter().map(|claim| claim.id.as_str()));
        parts.extend(self.history.iter().filter(|step| !step.has_default_note()).map(|step| step.note.as_str()));
        parts.extend(self.requests.iter().map(|request| request.ask.alternative.as_str()));
        for closing in self.audits.iter().map(|audit| &audit.closing) {
            parts.extend(closing.exceptions.iter().map(|exception| exception.text.as_str()));
            parts.extend(closing.evidence.iter().map(|evidence| evidence.location.as_str()));
            parts.extend(closing.diff.files.iter().take(crate::limits::LIST_ITEMS).map(|file| file.path.as_str()));
        }
        parts.extend(
            self.imported.iter().flat_map(|imported| [&imported.record, &imported.audit]).flatten().map(String::as_str),
        );
        self.hidden.hide(&parts.join("\n")).into_owned()
    }
}
