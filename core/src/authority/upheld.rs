//! The anchor's `upheld` list: authority events that apply before all others. Listing a removal there keeps the removed
//! key from undoing it from a clone that has not synced.

use super::Authority;
use crate::{
    Anchor, EventId, Role,
    event::{Body, Event},
};

impl Authority {
    fn event(&self, id: EventId) -> Option<&Event> {
        self.positions.get(&id).map(|position| &self.steps[*position].event)
    }

    fn is_removal(&self, id: EventId) -> bool {
        self.event(id).is_some_and(|event| matches!(event.body, Body::Removed(_)))
    }

    /// Whether the event should be listed in the anchor's `upheld`: it is an admin's removal of a person key. Such a
    /// key could otherwise remove the admin in turn, from a clone that has not synced. A machine key cannot, and a
    /// removal by a plain member must not take precedence over admins.
    pub fn belongs_in_anchor(&self, id: EventId) -> bool {
        let Some(Event { body: Body::Removed(removal), envelope, .. }) = self.event(id) else { return false };
        let is_person = |roster: &super::Roster| {
            roster.admitted().any(|(key, member)| member.role == Role::Person && removal.keys.contains(&key))
        };
        self.at(&envelope.after).is_some_and(|roster| roster.is_admin(envelope.author) && is_person(&roster))
    }

    /// The `upheld` of `anchor` with `added`, and without the removals that `added` knew of and undoes. This authority
    /// must hold `added`.
    pub fn upheld_after(&self, anchor: &Anchor, added: &[EventId]) -> Vec<EventId> {
        let (removals, others): (Vec<_>, Vec<_>) = anchor.upheld.iter().partition(|id| self.is_removal(**id));
        let fold = |upheld: Vec<EventId>, left_out: &[EventId]| {
            let events = self.steps.iter().map(|step| &step.event).filter(|event| !left_out.contains(&event.id));
            Self::fold(&Anchor { upheld, ..anchor.clone() }, events).now
        };
        let (before, after) = (fold(others.clone(), added), fold([&others, added].concat(), &[]));
        let known = self.at(added).unwrap_or_default();
        let is_undone = |id: &EventId| {
            removals.contains(id)
                && known.events.contains(id)
                && before.events.contains(id)
                && !after.events.contains(id)
        };
        anchor.upheld.iter().filter(|id| !is_undone(id)).chain(added).copied().collect()
    }
}
