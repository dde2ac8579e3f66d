//! Whom an admission or a removal is about. The fold says who may sign one; this says which keys belong in it.

use serde::{Deserialize, Serialize};

use super::Roster;
use crate::{
    Check, EventId, Failure, KeyId, Role, Time,
    event::{Admission, Enrolment, KeyKind},
    text,
    zones::{Email, ZoneMap},
};

/// Keys that ask to be admitted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    pub subject: EventId,
    /// The key that signed the request.
    pub by: KeyId,
    pub enrolment: Enrolment,
    pub at: Time,
}

/// What somebody asked `members add` for.
pub struct Wanted<'a> {
    pub email: &'a Email,
    /// A fingerprint that they got from its owner.
    pub key: Option<&'a str>,
    pub admin: bool,
}

fn is_named(key: KeyId, typed: &str) -> bool {
    let typed = typed.trim();
    // Nobody can make a key of one kind whose id reads as the fingerprint of another's.
    let mut fingerprints = KeyKind::ALL.iter().map(|kind| kind.fingerprint(key));
    fingerprints.any(|it| it.trim_start_matches("SHA256:") == typed.trim_start_matches("SHA256:"))
}

impl Roster {
    /// The newest unanswered request of each key for each address. `joins` come oldest first.
    pub fn waiting<'a>(&self, joins: &'a [Join]) -> Vec<&'a Join> {
        // A key's consent is public, so an attacker could copy it into a join request beside a key of their own.
        let is_own = |join: &&Join| join.enrolment.person().is_none_or(|person| person == join.by);
        let is_open = |join: &&Join| self.member(join.by).is_none() && !self.is_removed(join.by);
        let mut seen = std::collections::HashSet::new();
        let newest_first = joins.iter().rev().filter(is_own).filter(is_open);
        let mut waiting: Vec<_> = newest_first.filter(|join| seen.insert((join.by, &join.enrolment.email))).collect();
        waiting.reverse();
        waiting
    }

    fn keys_of(&self, email: &Email) -> impl Iterator<Item = KeyId> {
        self.members().filter(move |(_, member)| member.email == *email).map(|(key, _)| key)
    }

    /// Why an address alone, which anyone can claim, is not enough to admit one of `claims` keys.
    fn needs_fingerprint(&self, wanted: &Wanted, claims: usize, local: Option<&ZoneMap>) -> Option<&'static str> {
        let maps = self.policies().map(|policy| &policy.zones).chain(local);
        if wanted.admin {
            Some("is to be an admin")
        } else if maps.flat_map(|map| &map.zones).any(|zone| zone.owners.contains(wanted.email)) {
            Some("owns a zone")
        } else {
            (claims > 1 || self.keys_of(wanted.email).next().is_some()).then_some("is claimed by more than one key")
        }
    }

    /// The admission that was asked for, and the key that it is about; `None` if it would change nothing.
    pub fn admission(
        &self,
        wanted: &Wanted,
        joins: &[Join],
        local: Option<&ZoneMap>,
    ) -> Result<Option<(KeyId, Admission)>, Failure> {
        let Wanted { email, key, admin } = *wanted;
        let is_meant = |candidate: KeyId| key.is_none_or(|typed| is_named(candidate, typed));
        let mut claims = self.waiting(joins);
        claims.retain(|join| join.enrolment.email == *email);
        let claim = claims.iter().find(|join| is_meant(join.by));
        let own: Vec<_> = self.keys_of(email).filter(|key| is_meant(*key)).collect();
        let member = own.iter().copied().min_by_key(|key| (self.person(*key).is_none(), self.is_admin(*key)));

        let (about, role, admission) = match (claim, member) {
            (Some(join), _) => {
                let role = join.enrolment.person().map_or(Role::Machine, |_| Role::Person);
                // Older versions keep `admin` against a concurrent admission only through `promotes`.
                let promotes = admin.then_some(join.by).into_iter().collect();
                (join.by, role, Admission { member: join.enrolment.clone(), admin, promotes })
            }
            (None, Some(key)) if !admin || self.is_admin(key) => return Ok(None),
            (None, Some(key)) => {
                let member = Enrolment { email: email.clone(), keys: Vec::new() };
                let role = self.person(key).map_or(Role::Machine, |_| Role::Person);
                (key, role, Admission { member, admin, promotes: vec![key] })
            }
            (None, None) => {
                let which = key.map(|key| format!(" with the fingerprint {}", text::clipped(key, 80)));
                return Err(Failure::of(Check::Join, format!("no key{} waits as {email}", which.unwrap_or_default()))
                    .fix("have them run `cycle pair`; then `cycle sync` and `cycle members` here"));
            }
        };
        if admin && role == Role::Machine {
            return Err(Failure::of(Check::Admin, "only a person key can be an admin's, and this is a machine key")
                .fix("have them run `cycle pair` in a terminal of their own"));
        }
        match self.needs_fingerprint(wanted, claims.len(), local).filter(|_| key.is_none()) {
            // The hint does not give the fingerprint. The admin must get it from the key's owner, since anyone can
            // write one to the board.
            Some(why) => Err(Failure::of(Check::Key, format!("{email} {why}, so --key must name the key")).fix(format!(
                "ask them for the fingerprint that `cycle pair` prints, then: cycle members add {} --key FINGERPRINT{}",
                text::shell(email.as_str()),
                if admin { " --admin" } else { "" }
            ))),
            None => Ok(Some((about, admission))),
        }
    }

    /// The member's or waiting key with this fingerprint.
    pub fn key_named(&self, typed: &str, joins: &[Join]) -> Option<KeyId> {
        let waiting = self.waiting(joins).into_iter().map(|join| join.by);
        self.members().map(|(key, _)| key).chain(waiting).find(|key| is_named(*key, typed))
    }

    /// The keys that go when an address or a fingerprint is removed: its keys, and the machine keys that they enrolled.
    pub(crate) fn removal(&self, who: &str, joins: &[Join]) -> Result<Vec<KeyId>, Failure> {
        let by_email = || who.parse().map(|email| self.keys_of(&email).collect()).unwrap_or_default();
        let mut keys: Vec<KeyId> = self.key_named(who, joins).map_or_else(by_email, |key| vec![key]);
        let enrolled = self.members().filter(|(key, member)| {
            !keys.contains(key) && member.enrolled_by.is_some_and(|person| keys.contains(&person))
        });
        keys.extend(enrolled.map(|(key, _)| key).collect::<Vec<_>>());
        if keys.is_empty() {
            let message = format!("no member has the address or fingerprint {}", text::clipped(who, 80));
            return Err(Failure::of(Check::Member, message).fix("cycle members"));
        }
        Ok(keys)
    }

    /// Fails if no admin would be left without `keys`.
    pub fn keeps_an_admin(&self, keys: &[KeyId]) -> Result<(), Failure> {
        if self.members().any(|(key, _)| self.is_admin(key) && !keys.contains(&key)) {
            return Ok(());
        }
        Err(Failure::of(Check::LastAdmin, "that would remove the last admin")
            .fix("make another first: cycle members add EMAIL --key FINGERPRINT --admin"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Mode,
        event::Body,
        testing::{History, Key, user},
    };

    fn join(history: &mut History, by: &Key, enrolment: Enrolment) -> Join {
        let subject = history.sign(by, None, Body::JoinRequested(enrolment));
        let Some(crate::fold::Subject::Join(join)) = history.folded(subject).state else { unreachable!() };
        join
    }

    #[test]
    fn a_copied_consent_brings_no_other_key_in() {
        let (mut history, dev) = (History::found(Mode::Memory), user("dev"));
        let (board, email, other) = (Some(history.anchor.board), &dev.person.email, user("other").machine);
        let mut copied = Enrolment::new(board, email.clone(), &[(Role::Machine, &other.secret)]).unwrap();
        copied.keys.push(dev.enrolment(board).keys.remove(0));
        let joins = [join(&mut history, &dev.person, dev.enrolment(board)), join(&mut history, &other, copied)];

        let (authority, fingerprint) = (history.authority(), dev.person.id().fingerprint());
        assert_eq!(authority.now().waiting(&joins), [&joins[0]]);
        let wanted = Wanted { email, key: Some(&fingerprint), admin: false };
        let (_, admission) = authority.now().admission(&wanted, &joins, None).unwrap().unwrap();
        assert_eq!(admission.member, dev.enrolment(board));
    }

    #[test]
    fn an_owner_in_an_unpublished_map_needs_a_fingerprint_too() {
        let (mut history, dev) = (History::found(Mode::Memory), user("dev"));
        let enrolment = dev.enrolment(Some(history.anchor.board));
        let joins = [join(&mut history, &dev.person, enrolment)];
        let (authority, wanted) = (history.authority(), Wanted { email: &dev.person.email, key: None, admin: false });
        let mut local = crate::testing::zone_map();
        assert!(authority.now().admission(&wanted, &joins, Some(&local)).unwrap().is_some());
        local.zones[0].owners.push(dev.person.email.clone());
        assert_eq!(authority.now().admission(&wanted, &joins, Some(&local)).unwrap_err().check, Check::Key);
    }

    #[test]
    fn a_person_key_takes_its_machines_along_and_a_machine_key_goes_alone() {
        let (authority, dev) = (History::team(Mode::Memory).authority(), user("dev"));
        let removal = |key: &Key| authority.now().removal(&key.id().fingerprint(), &[]).unwrap();
        assert_eq!(removal(&dev.person), [dev.person.id(), dev.machine.id()]);
        assert_eq!(removal(&dev.machine), [dev.machine.id()]);
        assert!(authority.now().keeps_an_admin(&removal(&dev.person)).is_ok());
        assert!(authority.now().keeps_an_admin(&removal(&user("admin").person)).is_err());
    }
}
