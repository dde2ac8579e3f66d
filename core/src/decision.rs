//! Decisions: anyone proposes, and a person accepts or rejects.

use serde::{Deserialize, Serialize};

use crate::{
    Actor, DECISION_PREFIX, DecisionStatus, EventId, Failure, Name, Refusal, Time,
    event::{Body, ImportedDecision, Proposal},
    fold::Signed,
    refusal::require,
    task::{check_title, fits},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub subject: EventId,
    pub id: Name,
    pub proposal: Proposal,
    pub by: Actor,
    pub at: Time,
    pub status: DecisionStatus,
    /// Every ruling, in order. The last one counts.
    pub rulings: Vec<Ruled>,
    pub imported: Option<ImportedDecision>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ruled {
    pub by: Actor,
    pub at: Time,
    pub status: DecisionStatus,
    pub grounds: String,
}

impl Decision {
    pub(crate) fn judge_first(signed: &Signed) -> Result<(), Refusal> {
        let subject = match &signed.event.body {
            Body::Proposed(proposal) => {
                check_title(&proposal.title)?;
                [&proposal.consequence, &proposal.suggestion]
                    .into_iter()
                    .try_for_each(|text| fits("proposal", text))?;
                proposal.subject()
            }
            Body::DecisionImported(imported) => {
                signed.require_member("import records")?;
                Some(imported.subject())
            }
            _ => return Err(Failure::new("subject", "it begins no decision").into()),
        };
        Ok(require(signed.event.envelope.subject == subject, "subject", "its subject is not its own")?)
    }

    pub(crate) fn judge(signed: &Signed) -> Result<(), Refusal> {
        let Body::Decided(ruling) = &signed.event.body else {
            return Err(Failure::new("subject", "it is not a ruling on a proposal").into());
        };
        signed.require_person("accept or reject a proposal")?;
        Ok(fits("reason", &ruling.grounds)?)
    }

    pub(crate) fn begin(signed: &Signed) -> Option<Self> {
        let subject = signed.event.subject();
        let (proposal, imported) = match &signed.event.body {
            Body::Proposed(proposal) => ((**proposal).clone(), None),
            Body::DecisionImported(old) => {
                (Proposal { title: old.title.clone(), ..Proposal::default() }, Some((**old).clone()))
            }
            _ => return None,
        };
        Some(Self {
            subject,
            id: imported.as_ref().map_or_else(|| subject.with_length(DECISION_PREFIX, 8), |old| old.id.clone()),
            status: imported.as_ref().map_or(DecisionStatus::Proposed, |old| old.status),
            proposal,
            by: signed.actor.clone(),
            at: signed.event.envelope.time,
            rulings: Vec::new(),
            imported,
        })
    }

    pub(crate) fn apply(&mut self, signed: &Signed) {
        if let Body::Decided(ruling) = &signed.event.body {
            self.status = if ruling.accepted { DecisionStatus::Accepted } else { DecisionStatus::Rejected };
            let (by, at) = (signed.actor.clone(), signed.event.envelope.time);
            self.rulings.push(Ruled { by, at, status: self.status, grounds: ruling.grounds.clone() });
        }
    }

    /// Everything that a search should find it by, but for its title.
    pub fn search_text(&self) -> String {
        let Proposal { consequence, suggestion, evidence, .. } = &self.proposal;
        let grounds = self.rulings.iter().map(|ruling| &ruling.grounds);
        let parts = [consequence, suggestion].into_iter().chain(evidence).chain(grounds);
        parts.chain(self.imported.iter().map(|old| &old.record)).map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}
