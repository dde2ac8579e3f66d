//! The verdict on each file of one landing.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    rc::Rc,
};

use super::{
    record::Record,
    rules::{Agreement, Entitlement, Ground},
};
use crate::{
    Failure,
    event::GitPath,
    task::{Step, Task},
    text,
};

#[derive(Clone, Debug, Default)]
pub struct Cover {
    /// They give the change when they are applied in this order.
    pub records: Vec<Rc<Record>>,
    pub agreed: BTreeSet<Agreement>,
    pub grounds: BTreeSet<Ground>,
    /// The task of each record that those come from.
    pub tasks: Vec<Rc<Task>>,
    /// Whether it rests on a record or a sign-off whose signer had already seen the change land.
    pub is_late: bool,
}

#[derive(Clone, Debug)]
pub enum Uncovered {
    /// No record gives this content.
    NoRecord,
    /// The record gives it, and has no authority for it.
    Refused(Rc<Record>, Failure),
    /// The record gives it, and has landed on this base before.
    Spent(Rc<Record>),
    /// The record gives it, and its change to this other path does not land. `None` is a file that it only counts.
    Partial(Rc<Record>, Option<GitPath>),
    /// The sum of the change is covered, and what a rebase would make of its commits is not.
    Rebased(Box<Self>),
    /// It loosens the zone map, and no admin has published as much.
    Loosened(Failure),
}

impl fmt::Display for Uncovered {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoRecord => f.write_str("no record holds this change"),
            Self::Refused(_, failure) | Self::Loosened(failure) => f.write_str(&failure.message),
            Self::Spent(record) => {
                write!(f, "the record of {} has landed here before, and covers nothing twice", record.task.id)
            }
            Self::Partial(record, missing) => {
                let missing = missing.as_ref().map_or("other zoned files".into(), |it| text::clipped(&it.text(), 200));
                write!(f, "{} also changes {missing}, which does not land with it", record.task.id)
            }
            Self::Rebased(why) => write!(f, "a rebase of these commits would land them one by one, and then {why}"),
        }
    }
}

pub type Verdicts = BTreeMap<GitPath, Result<Cover, Uncovered>>;

impl Cover {
    pub(super) fn add(&mut self, record: &Rc<Record>, entitlement: Entitlement) {
        let steps = record.task.history.iter().filter(|step| entitlement.events.contains(&step.event));
        let ground =
            |step: &Step| Some(Ground { id: step.event, kind: step.kind, key: step.by.as_ref()?.fingerprint() });
        self.grounds.extend(steps.filter_map(ground));
        self.tasks.push(record.task.clone());
        self.agreed.extend(entitlement.agreed);
        self.is_late |= entitlement.is_late;
    }
}

/// How many files are uncovered, and how many are late.
pub(super) fn shortfall(verdicts: &Verdicts) -> (usize, usize) {
    (verdicts.values().filter(|it| it.is_err()).count(), verdicts.values().flatten().filter(|it| it.is_late).count())
}
