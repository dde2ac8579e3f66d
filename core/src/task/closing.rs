//! Making a task's audit record, and comparing one with the task.

use super::{Audit, Task, covers};
use crate::{
    Actor, EventId, Time,
    event::Closing,
    zones::{Access, ZoneId},
};

impl Audit {
    /// The record that `closing` would make of `task`.
    pub fn new(task: &Task, event: EventId, by: Actor, closed: Time, closing: &Closing) -> Self {
        let grant = closing.grant.and_then(|id| task.grant(id));
        let declared = grant.map_or(&task.scope.affected_zones, |grant| &grant.zones).clone();
        let amended = grant.map(|grant| task.amendments(grant)).unwrap_or_default();
        let touched = closing.diff.zones();
        let is_open = |zone: &ZoneId| covers(&declared, zone, Access::Write) || covers(&amended, zone, Access::Write);
        Self {
            event,
            by,
            opened: task.created,
            closed,
            scope: task.scope.clone(),
            owner: grant.map_or_else(|| task.owner(), |grant| grant.holder.to_string()),
            branch: grant.map(|grant| grant.branch.as_str()).or(task.branch()).map(str::to_owned),
            declaration_matches: touched.iter().all(is_open),
            declared,
            amended,
            touched,
            requests: task.requests.clone(),
            closing: closing.clone(),
            intent: task.intent(),
        }
    }

    /// The written zones that were declared only when the task was started again.
    pub fn declared_late(&self, task: &Task) -> Vec<ZoneId> {
        let late = self.closing.grant.and_then(|id| task.grant(id)).map(|grant| task.declared_late(grant));
        late.unwrap_or_default().into_iter().filter(|zone| self.touched.contains(zone)).collect()
    }
}
