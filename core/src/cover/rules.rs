//! Whether a record has the authority for a change: who signed it, and what their grant or their zones allow.

use serde::Serialize;

use super::{
    diff::alters_agent_settings,
    record::{Record, RecordKind},
};
use crate::{
    Actor, Check, Failure, Mode, State, Time,
    access::{Consent, Maps, Moment, Permit, Target},
    authority::Roster,
    event::{FileChange, GitPath},
    limits,
    paths::is_record,
    task::{Answer, Grant, Request},
    text,
    zones::{Access, Email, ZoneId},
};

#[derive(Clone, Copy, Debug)]
pub enum AsOf {
    /// A change that has yet to land is judged by all that is known now.
    Now(Time),
    /// A change that landed in this second, under this mode, is judged by what its signers knew.
    Landed(u64, Mode),
}

#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub maps: &'a Maps<'a>,
    pub roster: &'a Roster,
    pub as_of: AsOf,
    /// Whether a change to an agent's settings needs a recorded reason.
    pub guards_settings: bool,
}

/// What a change needs authority for.
#[derive(Debug, Default)]
pub(super) struct Need {
    pub zones: Vec<ZoneId>,
    pub guard_change: bool,
}

impl Need {
    pub(super) fn is_empty(&self) -> bool {
        self.zones.is_empty() && !self.guard_change
    }
}

/// A person's yes to a change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Agreement {
    pub by: Email,
    pub zone: ZoneId,
    /// True if they signed off this content, and false if they agreed to the task's goal.
    pub content: bool,
}

impl Rules<'_> {
    /// What `cycle` renders is nobody's work.
    pub(super) fn need(&self, path: &GitPath, change: &FileChange) -> Need {
        let path = path.text();
        if is_record(&path) && !change.has_link() {
            return Need::default();
        }
        let guard_change = self.guards_settings && alters_agent_settings(&path, change);
        Need { zones: self.maps.zones_written(&path, change), guard_change }
    }

    /// Whether something that happened at `time` bears on the verdict.
    fn has_happened(&self, time: Time) -> bool {
        match self.as_of {
            AsOf::Now(_) => true,
            AsOf::Landed(second, _) => time.seconds() < second,
        }
    }

    /// Whether the record is still its task's word on the matter.
    pub(super) fn is_current(&self, record: &Record) -> bool {
        !record.superseded.is_some_and(|at| self.has_happened(at))
    }

    /// The zones of `need` that the record must have authority for. Records from before a secrets zone applied behind
    /// another zone do not name it for the path. What landed under such a record needed only the first zone.
    fn zones_asked_of<'n>(&self, record: &Record, path: &GitPath, need: &'n Need) -> impl Iterator<Item = &'n ZoneId> {
        let named = record.files.get(path).map(|file| &file.zones).or(record.unlisted.as_ref().map(|it| &it.zones));
        let named = named.filter(|_| matches!(self.as_of, AsOf::Landed(..)));
        need.zones.iter().filter(move |zone| {
            named.is_none_or(|named| named.contains(zone)) || !self.maps.is_later_zone_of(zone, &path.text())
        })
    }

    /// Who agreed to the record's change to `path`, or why it has no authority for that.
    pub(super) fn authority(&self, record: &Record, path: &GitPath, need: &Need) -> Result<Vec<Agreement>, Failure> {
        let task = &record.task;
        let canceled = task.history.iter().find(|step| step.state == State::Canceled);
        if task.state == State::Canceled && canceled.is_none_or(|step| self.has_happened(step.at)) {
            return Err(Failure::of(Check::State, format!("{} was canceled, so it opens no zone", task.id)));
        }
        let is_member = match self.as_of {
            AsOf::Now(_) => self.roster.member(record.by.key).is_some(),
            AsOf::Landed(..) => !record.by.is_stranger(self.roster),
        };
        if need.guard_change && !(record.has_guard_change && is_member) {
            let message = format!("this changes the guard itself, and no member gave {} a reason for that", task.id);
            return Err(Failure::of(Check::GuardChange, message));
        }
        let agreed = self.zones_asked_of(record, path, need).map(|zone| match record.kind {
            RecordKind::SignOff => self.sign_off(record, path, zone).map(|it| vec![it]),
            RecordKind::Submission | RecordKind::Close => {
                self.require_not_withdrawn(record, zone).and_then(|()| self.grant(record, zone))
            }
        });
        Ok(agreed.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// [`Rules::authority`], where a zone may also need sign-offs, or several. `peers` gives the other records that hold
    /// the same change.
    pub(super) fn agreement<'r>(
        &self,
        record: &Record,
        path: &GitPath,
        need: &Need,
        peers: impl Fn() -> Vec<&'r Record>,
    ) -> Result<Vec<Agreement>, Failure> {
        let mut zones = self.zones_asked_of(record, path, need);
        if record.kind != RecordKind::SignOff {
            let agreed = self.authority(record, path, need)?;
            let lacking = zones.find(|zone| self.needs_sign_off(zone));
            return lacking.map_or(Ok(agreed), |zone| Err(too_few_sign_offs(self.maps, zone, 0)));
        }
        // A sign-off is of one zone. A file in several takes the sign-offs of each.
        let signed = |record: &Record| {
            let zone = record.task.request(record.event).map(|request| &request.ask.zone);
            match zone.filter(|zone| need.zones.contains(zone)) {
                Some(zone) => self.authority(record, path, &Need { zones: vec![zone.clone()], ..*need }),
                None => self.authority(record, path, need),
            }
        };
        let mut agreed = signed(record)?;
        for zone in zones {
            let needed = self.maps.quorum(zone).approvals;
            let given = |agreed: &[Agreement]| agreed.iter().filter(|it| it.zone == *zone).count();
            if given(&agreed) < needed {
                let others = peers().into_iter().filter(|peer| peer.kind == RecordKind::SignOff);
                agreed.extend(others.flat_map(signed).flatten());
                agreed.sort();
                agreed.dedup();
            }
            if given(&agreed) < needed {
                return Err(too_few_sign_offs(self.maps, zone, given(&agreed)));
            }
        }
        Ok(agreed)
    }

    /// Whether only sign-offs cover a change to the zone.
    pub(super) fn needs_sign_off(&self, zone: &ZoneId) -> bool {
        self.maps.quorum(zone).sign_off && !matches!(self.as_of, AsOf::Landed(_, Mode::Memory))
    }

    /// The approvals of a request that no owner has withdrawn.
    fn standing<'r>(&self, request: &'r Request) -> impl Iterator<Item = &'r Answer> {
        let second = match self.as_of {
            AsOf::Now(_) => u64::MAX,
            AsOf::Landed(second, _) => second,
        };
        let is_owner = |person: &Email| self.maps.may_answer(&request.ask.zone, person);
        request.contested(second).filter(move |(_, people)| !people.iter().any(is_owner)).map(|(approval, _)| approval)
    }

    /// An owner who withdraws a sign-off says no to that content, even in a zone that a task may declare.
    fn require_not_withdrawn(&self, record: &Record, zone: &ZoneId) -> Result<(), Failure> {
        let is_owners = |request: &&Request| request.by.email.as_ref().is_some_and(|it| self.maps.may_answer(zone, it));
        let latest =
            record.task.requests.iter().filter(is_owners).rfind(|it| it.ask.zone == *zone && it.signed_off().is_some());
        let stands = |request: &Request| self.standing(request).next().is_some();
        let is_reworked = |request: &Request| record.grant().is_some_and(|grant| grant.issued > request.at);
        match latest.filter(|request| !stands(request) && !is_reworked(request)) {
            Some(request) => {
                Err(Failure::of(Check::Zone, format!("the sign-off of zone {zone}, {}, was withdrawn", request.name())))
            }
            None => Ok(()),
        }
    }

    fn grant(&self, record: &Record, zone: &ZoneId) -> Result<Vec<Agreement>, Failure> {
        let task = &record.task;
        let stands = |grant: &&Grant| !grant.revoked || matches!(self.as_of, AsOf::Landed(..));
        let no_grant = || Failure::of(Check::Branch, format!("{} has no grant that stands for this work", task.id));
        let grant = record.grant().filter(stands).ok_or_else(no_grant)?;
        let (mut permit, now) = match self.as_of {
            AsOf::Now(now) => (Permit::new(task, grant, self.roster), now),
            AsOf::Landed(second, _) => (Permit::as_signed(task, grant, self.roster, record.at, second), record.at),
        };
        permit.mode = match self.as_of {
            AsOf::Landed(_, Mode::Memory) => grant.mode,
            _ => self.mode_of(&permit, now),
        };
        let moment = Moment::Reviewing(now);
        permit.may_touch(self.maps, Target::Zone(zone), Access::Write, moment).into_result()?;
        if self.maps.binds(&permit) && !may_close_for(&record.by, grant, zone, self.maps) {
            let message =
                format!("{} closed {} with content in zone {zone} that its holder did not submit", record.by, task.id);
            return Err(Failure::of(Check::Content, message));
        }
        let consents = permit.consents(self.maps, zone, Access::Write, moment).filter(|_| self.maps.fault().is_none());
        let agreed = |consent: &Consent| Agreement { by: consent.by.clone(), zone: zone.clone(), content: false };
        Ok(consents.into_iter().flatten().map(agreed).collect())
    }

    /// A memory grant that survived the switch to governance relaxes the zones no longer than an approval would.
    fn mode_of(&self, permit: &Permit, now: Time) -> Mode {
        let is_old = self.roster.mode() == Mode::Governance && now >= permit.from.plus(limits::UNSUBMITTED);
        if is_old { Mode::Governance } else { permit.mode }
    }

    fn sign_off(&self, record: &Record, path: &GitPath, zone: &ZoneId) -> Result<Agreement, Failure> {
        let (task, signer) = (&record.task, &record.by);
        let refuse =
            |why: &str| Failure::of(Check::Zone, format!("zone {zone} (owned by {}) {why}", self.maps.owners(zone)));
        let request = task.request(record.event).filter(|request| request.ask.zone == *zone);
        let owner = signer.email.clone().filter(|email| self.maps.may_answer(zone, email));
        let (request, by) = request.zip(owner).ok_or_else(|| refuse("has not been signed off by an owner"))?;
        let is_own_work = task.is_own_work(request, signer, self.roster);
        self.maps.quorum(zone).accepts(zone, is_own_work, signer.kind).map_err(|why| Failure { fix: None, ..why })?;
        let is_own = |approval: &Answer| approval.by.key == signer.key;
        let stands = match self.as_of {
            AsOf::Now(now) if now >= record.at.plus(limits::APPROVAL_IN_REVIEW) => {
                return Err(refuse(&format!("was signed off on {}, which is too long ago", record.at.date())));
            }
            AsOf::Now(_) => self.standing(request).any(is_own) && self.roster.person(signer.key).is_some(),
            AsOf::Landed(..) => self.standing(request).any(is_own),
        };
        if !stands || request.outdated {
            return Err(refuse(&format!("was signed off in {}, which no longer holds", request.name())));
        }
        let signed = record.files.get(path).map(|file| &file.blob);
        let resubmitted = task.submissions.last().filter(|it| it.at > record.at && self.has_happened(it.at));
        let submitted = resubmitted.map(|it| it.submission.diff.files.iter().find(|file| file.git_path() == *path));
        if signed.is_some() && submitted.is_some_and(|file| file.map(|file| &file.blob) != signed) {
            return Err(refuse(&format!("was signed off before {} submitted other content", task.id)));
        }
        Ok(Agreement { by, zone: zone.clone(), content: true })
    }
}

pub(crate) fn too_few_sign_offs(maps: &Maps, zone: &ZoneId, given: usize) -> Failure {
    let (owners, needed) = (maps.owners(zone), text::count(maps.quorum(zone).approvals, "sign-off"));
    Failure::of(
        Check::SignOff,
        format!("zone {zone} (owned by {owners}) needs {needed} of this content, and has {given}"),
    )
}

/// Whoever closes another's task chooses its file list, and the holder's approval was not given to them.
pub(crate) fn may_close_for(closer: &Actor, grant: &Grant, zone: &ZoneId, maps: &Maps) -> bool {
    let holder = &grant.holder;
    let is_holder = closer.key == holder.key || (!closer.guest && !holder.guest && closer.email == holder.email);
    let is_owner = closer.email.as_ref().is_some_and(|email| maps.may_answer(zone, email));
    let could_declare = maps.named(zone).iter().all(|zone| !zone.needs_approval());
    is_holder || (!closer.guest && (is_owner || could_declare))
}
