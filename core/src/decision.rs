//! Decisions: anyone proposes, and a person accepts or rejects.

use serde::{Deserialize, Serialize};

use crate::{
    Actor, Check, DECISION_PREFIX, DecisionStatus, EventId, Failure, KeyId, Name, Refusal, Time,
    event::{Body, ImportedDecision, Proposal, Ruling, kinds_of},
    refusal::require,
    scope::{check_title, fits},
    signatory::Signed,
    text, typed_code,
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
                // A finding is raised only once, so the first proposal's evidence is the one that stays.
                if proposal.finding.is_some() {
                    signed.require_member("raise a finding")?;
                }
                proposal.subject()
            }
            Body::DecisionImported(imported) => {
                signed.require_member("import records")?;
                Some(imported.subject())
            }
            Body::Decided(_) | kinds_of!(authority, new_task, task, playbook) => {
                return Err(Failure::of(Check::Subject, "it begins no decision").into());
            }
        };
        Ok(require(signed.event.envelope.subject == subject, Check::Subject, "its subject is not its own")?)
    }

    pub(crate) fn judge(signed: &Signed) -> Result<(), Refusal> {
        let Body::Decided(ruling) = &signed.event.body else {
            return Err(Failure::of(Check::Subject, "it is not a ruling on a proposal").into());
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
            Body::Decided(_) | kinds_of!(authority, new_task, task, playbook) => return None,
        };
        Some(Self {
            subject,
            id: imported.as_ref().map_or_else(|| subject.with_length(DECISION_PREFIX, 8), |old| old.id.clone()),
            status: imported.as_ref().map_or(DecisionStatus::Proposed, |old| old.status),
            proposal,
            by: signed.actor.clone(),
            at: imported.as_ref().and_then(|old| old.date).unwrap_or(signed.event.envelope.time),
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

    /// Whether it has a file: once a person has ruled, or if it came as one.
    pub fn is_recorded(&self) -> bool {
        !self.rulings.is_empty() || self.imported.is_some()
    }

    /// Whether `ruling` says anything that the last one did not.
    pub fn is_changed_by(&self, ruling: &Ruling) -> bool {
        self.rulings.last().is_none_or(|last| {
            (last.status == DecisionStatus::Accepted) != ruling.accepted
                || !(ruling.grounds.is_empty() || ruling.grounds == last.grounds)
        })
    }

    /// Everything that a search should find it by, but for its title.
    pub fn search_text(&self) -> String {
        let Proposal { consequence, suggestion, evidence, .. } = &self.proposal;
        let grounds = self.rulings.iter().map(|ruling| &ruling.grounds);
        let parts = [consequence, suggestion].into_iter().chain(evidence).chain(grounds);
        parts.chain(self.imported.iter().map(|old| &old.record)).map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

/// The subject of the same proposal by the same key, if there is one. Fails for the title of a rejected one.
pub fn repeat_of(decisions: &[Decision], proposal: &Proposal, by: KeyId) -> Result<Option<EventId>, Failure> {
    let title = |proposal: &Proposal| proposal.title.trim().to_lowercase();
    let namesakes = || decisions.iter().filter(|known| title(&known.proposal) == title(proposal));
    if let Some(Decision { id, rulings, .. }) = namesakes().find(|known| known.status == DecisionStatus::Rejected) {
        let grounds = rulings.last().map(|ruling| text::clipped(&ruling.grounds, 300)).filter(|it| !it.is_empty());
        let message = format!("this was rejected as {id}{}", grounds.map(|it| format!(": {it}")).unwrap_or_default());
        let fix = format!("say in the title what has changed; or a person reverses it: cycle challenge accept {id}");
        return Err(Failure::of(Check::Rejected, message).fix(fix));
    }
    Ok(namesakes().find(|known| known.proposal == *proposal && known.by.key == by).map(|known| known.subject))
}

/// The decision that someone means by any unique beginning of its id, or by the name of its imported file.
pub fn find<'a>(decisions: &'a [Decision], typed: &str) -> Result<&'a Decision, Failure> {
    let code = |text: &str| typed_code(DECISION_PREFIX, text);
    let (wanted, shown) = (code(typed), text::clipped(typed, 80));
    let is_exact = |it: &&Decision| {
        it.imported.iter().flat_map(|old| [&old.id, &old.file]).any(|name| code(name.as_str()) == wanted)
    };
    let begins = |it: &&Decision| {
        let whole = if it.imported.is_some() { code(it.id.as_str()) } else { it.subject.code() };
        !wanted.is_empty() && whole.starts_with(&wanted)
    };
    let mut found: Vec<_> = decisions.iter().filter(is_exact).collect();
    if found.is_empty() {
        found.extend(decisions.iter().filter(begins));
    }
    match found.as_slice() {
        [one] => Ok(one),
        [] => Err(Failure::of(Check::UnknownId, format!("no decision here has the id {shown:?}"))
            .fix("cycle challenge --all; `cycle pull` fetches what others have shared")),
        several => {
            let codes: Vec<_> = several.iter().map(|it| it.subject.code()).collect();
            let name = |it: &&Decision| match &it.imported {
                Some(old) => old.file.to_string(),
                None => it.subject.short(DECISION_PREFIX, codes.iter().map(String::as_str)).to_string(),
            };
            let names = text::some_of(&several.iter().map(name).collect::<Vec<_>>());
            let message = format!("{shown:?} begins the id of more than one decision: {names}");
            Err(Failure::of(Check::AmbiguousId, message).fix("type one of those"))
        }
    }
}
