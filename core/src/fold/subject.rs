//! The four kinds of subject beside the authority, behind one judge and one apply.

use super::redact;
use crate::{
    Check, Failure, Refusal,
    authority::Join,
    decision::Decision,
    event::{Body, kinds_of},
    playbook::FedLessons,
    refusal::require,
    signatory::Signed,
    task::{self, Seen, Task},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Task(Box<Task>),
    Playbook(FedLessons),
    Decision(Box<Decision>),
    Join(Join),
}

/// Judges an event against the state that its author saw.
pub(super) fn judge(state: Option<&Subject>, signed: &Signed) -> Result<Seen, Refusal> {
    let envelope = &signed.event.envelope;
    match (state, &signed.event.body) {
        (_, Body::Unreadable(why)) => return Err(Failure::of(Check::Unreadable, why).into()),
        (Some(Subject::Task(_) | Subject::Playbook(_) | Subject::Decision(_)), Body::Redacted(_)) => {
            redact::judge(signed)?
        }
        (Some(Subject::Task(task)), _) => {
            return task.admits(signed, &signed.event.body).map(|()| task.seen_by(signed));
        }
        (Some(Subject::Decision(_)), _) => Decision::judge(signed)?,
        (Some(Subject::Playbook(_)), _) | (None, kinds_of!(playbook)) => drop(FedLessons::judge(signed)?),
        (None, Body::Filed(_) | Body::TaskImported(_)) => task::judge_first(signed)?,
        (None, Body::Proposed(_) | Body::DecisionImported(_)) => Decision::judge_first(signed)?,
        (None, Body::JoinRequested(enrolment)) if envelope.subject.is_none() => {
            require(
                enrolment.keys.iter().any(|key| key.key == envelope.author),
                Check::Join,
                "its signer is not among its keys",
            )?;
        }
        (Some(Subject::Join(_)), _)
        | (None, Body::Decided(_) | Body::Redacted(_) | kinds_of!(authority) | kinds_of!(task)) => {
            return Err(Failure::of(Check::Subject, "it follows nothing that it could follow").into());
        }
    }
    Ok(Seen::default())
}

pub(super) fn apply(state: &mut Option<Subject>, signed: &Signed, seen: &Seen) {
    match state {
        Some(Subject::Task(task)) => task.apply(signed, seen),
        Some(Subject::Playbook(fed)) => fed.apply(signed),
        Some(Subject::Decision(decision)) => decision.apply(signed),
        Some(Subject::Join(_)) => {}
        None => *state = begin(signed),
    }
}

fn begin(signed: &Signed) -> Option<Subject> {
    match &signed.event.body {
        Body::JoinRequested(enrolment) => Some(Subject::Join(Join {
            subject: signed.event.id,
            by: signed.event.envelope.author,
            enrolment: enrolment.clone(),
            at: signed.event.envelope.time,
        })),
        kinds_of!(playbook) => FedLessons::begin(signed).map(Subject::Playbook),
        Body::Proposed(_) | Body::DecisionImported(_) => Decision::begin(signed).map(Box::new).map(Subject::Decision),
        kinds_of!(new_task) => Task::begin(signed).map(Box::new).map(Subject::Task),
        Body::Founded(_)
        | Body::Admitted(_)
        | Body::Removed(_)
        | Body::Published(_)
        | Body::Decided(_)
        | Body::Unreadable(_)
        | Body::Redacted(_)
        | kinds_of!(task) => None,
    }
}
