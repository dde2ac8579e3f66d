//! Whether a record has the authority for a change: who signed it, what their grant or their zones allow, and whether
//! anything took that back before the change landed.

use serde::Serialize;

use super::{
    line::Point,
    record::{Record, RecordKind},
};
use crate::{
    Actor, Check, EventId, Failure, Mode, State, Time,
    access::{Consent, Maps, Moment, Permit, Target},
    ahead,
    authority::Roster,
    event::{GitPath, Protection},
    limits,
    setup::ci::is_job_file,
    task::{Answer, Grant, Request, Step},
    text,
    zones::{Access, Email, ZoneId, ZoneMap},
};

#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub maps: &'a Maps<'a>,
    /// The members and the policy at `point`.
    pub roster: &'a Roster,
    pub today: &'a Roster,
    pub point: Point<'a>,
    pub now: Time,
}

/// What a change needs authority for.
#[derive(Clone, Debug, Default)]
pub(super) struct Need {
    pub zones: Vec<ZoneId>,
    pub guard_change: bool,
    /// Whether the file is changed or deleted, and not new.
    pub is_in_base: bool,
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
    /// Of the key that signed it.
    pub protection: Protection,
}

/// An event that a verdict rests on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Ground {
    pub id: EventId,
    pub kind: &'static str,
    /// The fingerprint of the key that signed it.
    pub key: String,
}

/// The authority of one record for one file.
#[derive(Clone, Debug, Default)]
pub(super) struct Entitlement {
    pub agreed: Vec<Agreement>,
    pub events: Vec<EventId>,
    pub is_late: bool,
}

impl Rules<'_> {
    /// Whether an event of the record's task, which takes authority away, is judged with the change.
    pub(super) fn binds(&self, record: &Record, event: EventId) -> bool {
        self.point.is_bound_by(record.stamp_of(event))
    }

    /// A holder who was offline may not have seen that the work had landed. A close that names the landing settles that.
    fn yields_to_close(&self, record: &Record, step: &Step) -> bool {
        let is_holders =
            step.by.as_ref().is_some_and(|by| by.key == record.by.key || by.is_same_person(&record.by, self.today));
        let names_it = |(_, head)| {
            let depths = self.point.line.depth_of(head).zip(self.point.span);
            depths.is_some_and(|(closed, (_, last))| (closed..closed + limits::REBASED_COMMITS).contains(&last))
        };
        is_holders && step.tips.as_ref().is_some_and(|tips| tips.offline) && record.closed_at().any(names_it)
    }

    /// Fails if the record, its signer or its task no longer counts.
    pub(super) fn require_standing(&self, record: &Record) -> Result<(), Failure> {
        let (task, id) = (&record.task, &record.task.id);
        let takes = |step: &&Step| self.binds(record, step.event) && !self.yields_to_close(record, step);
        let cancels = task.history.iter().filter(|step| step.kind == "task.canceled" && task.state == State::Canceled);
        if cancels.into_iter().any(|step| takes(&step)) {
            return Err(Failure::of(Check::State, format!("{id} was canceled, so it opens no zone")));
        }
        if task.history.iter().filter(|step| record.replaced_by.contains(&step.event)).any(|step| takes(&step)) {
            return Err(Failure::of(
                Check::Content,
                format!("{id} took this content back, and it is not what {id} recorded last"),
            ));
        }
        if self.roster.has_ended(record.by.key, record.event) {
            return Err(Failure::of(
                Check::Removed,
                format!("the key of {} that signed {id} was removed", record.by.name()),
            ));
        }
        if record.at.is_ahead_of(self.now) {
            return Err(Failure::of(
                Check::Clock,
                format!("the record of {id} is dated {}, which has yet to come", record.at.minute()),
            ));
        }
        Ok(())
    }

    /// The time by which the change had landed. A commit's date can end an approval, but never beyond an event that had
    /// seen the commit.
    fn landed_by(&self, record: &Record) -> Time {
        let Some((_, last)) = self.point.span else { return self.now };
        if record.stamp().tips.is_none() {
            return record.at;
        }
        let later = record.task.history.iter().filter(|step| step.tips.is_some() && !self.binds(record, step.event));
        let dated = self.point.line.at(last).map(|commit| commit.at);
        later.map(|step| step.at).chain(dated).fold(self.now, Time::min)
    }

    /// The zones of `need` that the record must have authority for. Records from before a secrets zone applied behind
    /// another zone name no tips, and do not name that zone. What landed under one needed only the first zone.
    pub(super) fn zones_asked_of<'n>(&self, record: &Record, path: &GitPath, need: &'n Need) -> Vec<&'n ZoneId> {
        let named = record.files.get(path).map(|file| &file.zones).or(record.unlisted.as_ref().map(|it| &it.zones));
        let named = named.filter(|_| self.point.span.is_some() && record.stamp().tips.is_none());
        let is_asked = |zone: &&ZoneId| {
            named.is_none_or(|named| named.contains(zone)) || !self.maps.is_later_zone_of(zone, &path.text())
        };
        need.zones.iter().filter(is_asked).collect()
    }

    /// Who agreed to the record's change to `path`, or why it has no authority for that. A sign-off gives the zones that
    /// its signer owns, and the caller counts whether those are enough.
    pub(super) fn entitlement(&self, record: &Record, path: &GitPath, need: &Need) -> Result<Entitlement, Failure> {
        self.require_standing(record)?;
        // A record that names no tips is from before the job's file was a guard file.
        let is_older = self.point.span.is_some() && record.stamp().tips.is_none() && is_job_file(&path.text());
        if need.guard_change && !is_older && (!record.has_guard_change || self.is_guest(record, &record.by)) {
            let message =
                format!("this changes the guard itself, and no member gave {} a reason for that", record.task.id);
            return Err(Failure::of(Check::GuardChange, message));
        }
        let (zones, is_late) = (self.zones_asked_of(record, path, need), self.point.is_late(record.stamp()));
        let mut entitlement = Entitlement { agreed: Vec::new(), events: vec![record.event], is_late };
        if record.kind == RecordKind::SignOff {
            let (signed, refused): (Vec<_>, Vec<_>) =
                zones.iter().map(|zone| self.sign_off(record, zone)).partition(Result::is_ok);
            entitlement.agreed =
                if signed.is_empty() { refused } else { signed }.into_iter().collect::<Result<_, _>>()?;
            return Ok(entitlement);
        }
        entitlement.events.extend(record.grant);
        for zone in zones {
            self.require_not_withdrawn(record, zone)?;
            for consent in self.consents(record, path, zone)? {
                entitlement.events.push(consent.event);
                entitlement.agreed.push(Agreement {
                    by: consent.by,
                    zone: zone.clone(),
                    content: false,
                    protection: consent.protection,
                });
            }
        }
        Ok(entitlement)
    }

    fn is_guest(&self, record: &Record, actor: &Actor) -> bool {
        actor.is_stranger(if record.stamp().tips.is_some() { self.roster } else { self.today })
    }

    /// Whether only sign-offs cover a change to a file of the zone.
    pub(super) fn needs_sign_off(&self, zone: &ZoneId, is_in_base: bool) -> bool {
        self.maps.quorum(zone).needs_sign_off(is_in_base) && self.roster.mode() == Mode::Governance
    }

    /// The approvals of a request that no owner has withdrawn.
    fn standing<'r>(&self, record: &Record, request: &'r Request) -> Vec<&'r Answer> {
        let is_owner = |person: &Email| request.zones.iter().any(|zone| self.maps.may_answer(zone, person));
        let approvals = request.contested(|denial| self.binds(record, denial.id));
        approvals.filter(|(_, people)| !people.iter().any(is_owner)).map(|(approval, _)| approval).collect()
    }

    /// An owner who withdraws a sign-off says no to that content, even in a zone that a task may declare. Work that was
    /// started again after seeing the withdrawal is new work.
    fn require_not_withdrawn(&self, record: &Record, zone: &ZoneId) -> Result<(), Failure> {
        let is_owners = |request: &Request| request.by.email.as_ref().is_some_and(|it| self.maps.may_answer(zone, it));
        let is_sign_off = |it: &&Request| {
            it.signed_off().is_some()
                && it.zones.contains(zone)
                && is_owners(it)
                && !self.point.is_late(record.stamp_of(it.id))
        };
        let was_seen = |denial: &Answer| record.grant().is_some_and(|grant| grant.denials_seen.contains(&denial.id));
        match record.task.requests.iter().rfind(is_sign_off) {
            Some(request) if self.standing(record, request).is_empty() && !request.denials.iter().all(was_seen) => {
                Err(Failure::of(Check::Zone, format!("the sign-off of zone {zone}, {}, was withdrawn", request.name())))
            }
            _ => Ok(()),
        }
    }

    /// When the record's change to `path` was handed in. A close that repeats a submission is as old as that.
    fn submitted_at(record: &Record, path: &GitPath) -> Time {
        let content = record.files.get(path).map(|file| file.change());
        let repeated = record.task.all_submissions().filter(|it| it.submission.ends.last() == record.grant.as_ref());
        let is_same = |it: &&crate::task::Submitted| {
            record.kind == RecordKind::Close
                && it.submission.diff.files.iter().find(|file| file.git_path() == *path).map(|file| file.change())
                    == content
        };
        repeated.filter(is_same).map(|it| it.at).fold(record.at, Time::min)
    }

    /// The approvals by which the record's grant may write `zone`. There are none if it only had to declare the zone.
    fn consents(&self, record: &Record, path: &GitPath, zone: &ZoneId) -> Result<Vec<Consent>, Failure> {
        let task = &record.task;
        let no_grant = || Failure::of(Check::Branch, format!("{} has no grant that stands for this work", task.id));
        let grant = record.grant().filter(|grant| !self.roster.is_removed(grant.holder.key)).ok_or_else(no_grant)?;
        if self.point.is_late(record.stamp_of(grant.id)) {
            return Err(Failure::of(Check::Grant, format!("{} was started after this had landed", task.id)));
        }
        let started = record.stamp_of(grant.id).at;
        if started.is_ahead_of(self.now) {
            return Err(ahead::warning(&format!("the start of {}", task.id), started));
        }
        let (submitted, now) = (Self::submitted_at(record, path), self.landed_by(record));
        let (permit, moment) = (self.permit(record, grant, submitted, now), Moment::Reviewing { submitted, now });
        let path = path.text();
        let target = Target::File(zone, &path);
        permit.may_touch(self.maps, target, Access::Write, moment).into_result()?;
        if self.maps.binds(&permit) && !may_close_for(&record.by, grant, zone, self.maps) {
            let message =
                format!("{} closed {} with content in zone {zone} that its holder did not submit", record.by, task.id);
            return Err(Failure::of(Check::Content, message));
        }
        let consents =
            permit.consents(self.maps, zone, target, Access::Write, moment).filter(|_| self.maps.fault().is_none());
        Ok(consents.into_iter().flatten().cloned().collect())
    }

    /// The grant with the approvals that count for the record: those for the goal that it was signed under.
    fn permit(&self, record: &Record, grant: &Grant, submitted: Time, now: Time) -> Permit {
        let mut permit = Permit::new(&record.task, grant, self.roster);
        let names_tips = |event| record.stamp_of(event).tips.is_some();
        let requests = record.task.requests.iter().filter(|it| it.is_for(grant.holder.key, &grant.branch));
        permit.approvals.clear();
        for request in requests.filter(|request| request.intent == record.intent) {
            for (approval, contested_by) in request.contested(|denial| self.binds(record, denial.id)) {
                let is_void = self.roster.has_ended(approval.by.key, approval.id)
                    || self.point.is_late(record.stamp_of(approval.id));
                let consent = Consent::of(request, approval, contested_by, self.today)
                    .filter(|_| !is_void && !approval.at.is_ahead_of(self.now));
                permit.approvals.extend(consent.map(|consent| Consent {
                    at: consent.at.min(now),
                    // The hours bound only the hook when the events named no tips.
                    until: if names_tips(approval.id) || names_tips(record.event) {
                        consent.until
                    } else {
                        submitted.plus(limits::APPROVAL)
                    },
                    break_glass: approval.break_glass.is_some(),
                    // Whoever closes another's task chooses its content.
                    is_own: consent.is_own || approval.by.is_same_person(&record.by, self.today),
                    ..consent
                }));
            }
        }
        permit.guest = self.is_guest(record, &grant.holder);
        // A memory grant that survived the switch to governance relaxes the zones only while it runs.
        if self.roster.mode() == Mode::Governance && submitted >= permit.until && names_tips(record.event) {
            permit.mode = Mode::Governance;
        }
        permit
    }

    fn sign_off(&self, record: &Record, zone: &ZoneId) -> Result<Agreement, Failure> {
        let (task, signer) = (&record.task, &record.by);
        let refuse =
            |why: &str| Failure::of(Check::Zone, format!("zone {zone} (owned by {}) {why}", self.maps.owners(zone)));
        let request = task.request(record.event).filter(|request| request.zones.contains(zone));
        let owner = signer.email.clone().filter(|email| self.maps.may_answer(zone, email));
        let (request, by) = request.zip(owner).ok_or_else(|| refuse("has not been signed off by an owner"))?;
        let is_own_work = task.is_own_work(request, signer, self.today);
        self.maps.quorum(zone).accepts(zone, is_own_work, signer.kind).map_err(|why| Failure { fix: None, ..why })?;
        if self.landed_by(record) >= record.at.plus(limits::APPROVAL_IN_REVIEW) {
            return Err(refuse(&format!("was signed off on {}, which is too long ago", record.at.date())));
        }
        if !self.standing(record, request).iter().any(|approval| approval.by.key == signer.key) {
            return Err(refuse(&format!("was signed off in {}, which no longer holds", request.name())));
        }
        Ok(Agreement { by, zone: zone.clone(), content: true, protection: signer.protection })
    }
}

/// A map that protects less than the one before it counts only if an admin published as much.
pub(crate) fn unsigned_loosening(base: &ZoneMap, head: &ZoneMap, roster: &Roster) -> Option<Failure> {
    let loosenings = base.loosenings(head);
    let is_signed = roster.policies().all(|policy| policy.zones.loosenings(head).is_empty());
    (roster.mode() == Mode::Governance && !loosenings.is_empty() && !is_signed).then(|| {
        let message = format!("the zone map is loosened, and no admin signed that: {}", text::some_of(&loosenings));
        Failure::of(Check::Map, message).fix("an admin runs: cycle zones publish && cycle sync")
    })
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
    is_holder || (!closer.guest && (is_owner || !maps.needs_approval(zone)))
}
