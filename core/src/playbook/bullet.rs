//! One lesson of a playbook.

use serde::{Deserialize, Serialize};

use crate::{
    Actor, Check, EventId, Failure, Time, Topic,
    event::{Citation, Claim, LessonRef},
    refusal::require,
    scope::fits,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bullet {
    pub event: EventId,
    pub by: Actor,
    pub at: Time,
    pub topic: Topic,
    pub text: String,
    pub cites: Vec<Citation>,
    pub position: u32,
}

impl Bullet {
    pub fn reference(&self) -> LessonRef {
        LessonRef { event: self.event, position: self.position }
    }

    pub fn author(&self) -> String {
        self.by.person_or_agent()
    }
}

/// What the fold asks of a claim. Whether its citations exist, only a work tree can say.
pub fn check(claim: &Claim) -> Result<(), Failure> {
    require(!claim.text.trim().is_empty(), Check::Claim, "the claim is empty")?;
    fits("claim", &claim.text)?;
    require(!claim.cites.is_empty(), Check::Citation, "a claim cites a path or a task")
}
