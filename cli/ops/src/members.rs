//! Who is on the board: listing, admitting, removing and recovering keys.

use std::path::Path;

use cycle_core::{
    Anchor, Check, EventId, Failure, KeyId, Role,
    authority::{Gap, Wanted},
    event::{Admission, Body, Enrolment, KeyKind, Removal, Sign},
    guard::commands::PersonAction,
    paths, text,
    zones::Email,
};
use cycle_refs::{Store, keys::Keys};
use serde::Serialize;

use super::{Result, Session, setup, signer::require_person};

#[derive(Serialize)]
pub struct KeyRow {
    pub email: Email,
    pub fingerprint: String,
    pub role: Role,
    #[serde(skip_serializing_if = "KeyKind::is_plain")]
    pub kind: KeyKind,
    pub admin: bool,
    /// `member`, `waiting` or `removed`.
    pub status: &'static str,
    /// Whether it is one of this machine's keys.
    pub here: bool,
}

/// The keys that a command was about, as they stand now.
#[derive(Serialize)]
pub struct KeysChanged {
    pub changed: bool,
    pub keys: Vec<KeyRow>,
}

/// A removal that lets stand all that this clone has of the keys' work, but for changes of members and policy that
/// are not `trusted` or before it.
fn keeping_work(store: &Store, keys: Vec<KeyId>, trusted: Option<EventId>) -> Result<Removal> {
    let stands = keys.iter().map(|key| store.events_by(*key)).collect::<Result<Vec<_>>>()?.concat();
    let removal = Removal { keys, stands };
    Ok(match trusted {
        Some(trusted) => store.authority().trusting_until(removal, trusted),
        None => removal,
    })
}

impl Session<'_> {
    fn key_rows(&self, wanted: impl Fn(KeyId) -> bool) -> Result<Vec<KeyRow>> {
        let (roster, joins) = (self.roster(), self.store.joins()?);
        // Listing needs no key, so one that cannot be read is only not marked.
        let here = [self.keys.machine_id().ok().flatten(), self.keys.person().ok().flatten().map(|key| key.id)];
        let admitted = roster.admitted().map(|(key, member)| {
            (key, &member.email, member.role, member.kind, if roster.is_removed(key) { "removed" } else { "member" })
        });
        let waiting = roster.waiting(&joins).into_iter().map(|join| {
            let role = join.enrolment.person().map_or(Role::Machine, |_| Role::Person);
            (join.by, &join.enrolment.email, role, join.enrolment.kind_of(join.by), "waiting")
        });
        let rows =
            admitted.chain(waiting).filter(|(key, ..)| wanted(*key)).map(|(key, email, role, kind, status)| KeyRow {
                email: email.clone(),
                fingerprint: kind.fingerprint(key),
                role,
                kind,
                admin: roster.is_admin(key),
                status,
                here: here.contains(&Some(key)),
            });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|row| (row.status, row.email.clone(), row.role));
        Ok(rows)
    }

    /// Every key that was admitted or waits to be.
    pub fn members(&self) -> Result<Vec<KeyRow>> {
        self.require_fetched()?;
        self.key_rows(|_| true)
    }

    fn changed(&self, keys: &[KeyId]) -> Result<KeysChanged> {
        Ok(KeysChanged { changed: true, keys: self.key_rows(|key| keys.contains(&key))? })
    }

    /// Asks, where someone can answer. Where nobody can, only a fingerprint is as good as a yes.
    pub(crate) fn agreed(&self, yes: bool, is_pinned: bool, question: &str, command: &str) -> Result<(), Failure> {
        match if yes { Some(true) } else { self.frontend.confirm(question) } {
            Some(true) => Ok(()),
            None if is_pinned => Ok(()),
            None => Err(Failure::of(Check::Confirm, format!("there is no terminal to ask: {question}")).fix(command)),
            Some(false) => Err(Failure::of(Check::Declined, "nothing was changed")),
        }
    }

    pub fn admit(&mut self, wanted: &Wanted, yes: bool) -> Result<KeysChanged> {
        require_person(self.frontend, PersonAction::Admit)?;
        self.require_fetched()?;
        let local = self.local_map().ok().flatten();
        let Some((key, admission)) = self.roster().admission(wanted, &self.store.joins()?, local.as_ref())? else {
            let is_theirs = |key| self.roster().member(key).is_some_and(|member| member.email == *wanted.email);
            return Ok(KeysChanged { changed: false, keys: self.key_rows(is_theirs)? });
        };
        let kind = self.roster().member(key).map_or(admission.member.kind_of(key), |member| member.kind);
        let (email, fingerprint) = (wanted.email, kind.fingerprint(key));
        let question =
            format!("Admit {email}{} with the key {fingerprint}?", if wanted.admin { " as an admin" } else { "" });
        let command = format!("cycle members add {} --key {fingerprint}", text::shell(email.as_str()));
        self.agreed(yes, wanted.key.is_some(), &question, &command)?;
        let keys: Vec<_> = admission.member.keys.iter().map(|key| key.key).chain([key]).collect();
        self.append(&self.person(PersonAction::Admit)?, Some(self.store.anchor().board), Body::Admitted(admission))?;
        self.or_warn(self.refresh_block(), "the block in AGENTS.md was not refreshed");
        self.refresh_hook_state();
        self.changed(&keys)
    }

    /// Enrols the machine key in `path` for a sandbox, and makes it first if there is none.
    pub fn admit_machine(&mut self, email: &Email, path: &Path) -> Result<KeysChanged> {
        let person = self.person(PersonAction::EnrolMachine)?;
        self.require_fetched()?;
        let path = setup::resolved(&self.dir.join(path));
        if self.repo().work_tree().is_some_and(|root| path.starts_with(root)) {
            let message = format!("{} is in the work tree, where a private key could be committed", path.display());
            return Err(Failure::of(Check::Key, message).fix("name a path outside the repository").into());
        }
        let (is_new, board) = (!path.exists(), self.store.anchor().board);
        let machine = Keys::machine_at(&path)?;
        self.require_unremoved([machine.key()]).map_err(|failure| failure.fix("name a new file"))?;
        let changed = self.roster().member(machine.key()).is_none();
        if changed {
            let member = Enrolment::new(Some(board), email.clone(), &[(Role::Machine, &machine)])?;
            let admission = Body::Admitted(Admission { member, admin: false, promotes: Vec::new() });
            self.append(&person, Some(board), admission)
                .inspect_err(|_| drop(is_new.then(|| std::fs::remove_file(&path))))?;
        }
        Ok(KeysChanged { changed, ..self.changed(&[machine.key()])? })
    }

    fn trusted(&self, until: Option<&str>) -> Result<Option<EventId>, Failure> {
        until.map(|typed| self.store.authority().event_named(typed)).transpose()
    }

    /// With `disown`, nothing that the keys signed stands as a member's.
    pub fn remove_member(&mut self, who: &str, disown: bool, until: Option<&str>, yes: bool) -> Result<KeysChanged> {
        require_person(self.frontend, PersonAction::Remove)?;
        // Removing its signer is the way past an event that cannot be read.
        if self.store.gap() != Some(Gap::Unreadable) {
            self.require_whole()?;
        }
        let (joins, trusted) = (self.store.joins()?, self.trusted(until)?);
        let keys = self.store.authority().keys_named(who, &joins, trusted)?;
        if let Some(person) = self.keys.person()? {
            // Before the question and the passphrase, which would be asked in vain.
            self.roster().permits(person.id, &Body::Removed(Removal { keys: keys.clone(), stands: Vec::new() }))?;
        }
        self.roster().keeps_an_admin(&keys)?;
        let question = format!("Remove {} of {} for good?", text::count(keys.len(), "key"), text::line(who));
        let cut = trusted.map(|id| format!(" --trust-until {id:.12}")).unwrap_or_default();
        let command =
            format!("cycle members remove {}{}{cut} --yes", text::shell(who), if disown { " --disown" } else { "" });
        self.agreed(yes, self.roster().key_named(who, &joins).is_some(), &question, &command)?;
        let person = self.person(PersonAction::Remove)?;
        let removal = self.store.write(|tx| {
            let removal = if disown {
                Removal { keys: keys.clone(), stands: Vec::new() }
            } else {
                keeping_work(tx, keys.clone(), trusted)?
            };
            let removal = tx.append(&person.author(), Some(tx.anchor().board), Body::Removed(removal))?;
            // Disowning a key undoes its admissions, which may be those of every other admin.
            tx.authority().now().keeps_an_admin(&[])?;
            Ok(removal)
        })?;
        // Without a file to commit, this clone alone would uphold it.
        if self.store.authority().belongs_in_anchor(removal) && self.repo().anchor_on_disk()?.is_some() {
            self.uphold(&[removal])?;
        }
        self.after_authority_change()?;
        self.changed(&keys)
    }

    fn uphold(&mut self, events: &[EventId]) -> Result<()> {
        let anchor = self.store.anchor().clone();
        // The events of a recovery are no part of the authority until an anchor names them.
        self.store.set_anchor(Anchor { upheld: [&anchor.upheld, events].concat(), ..anchor.clone() })?;
        self.save_anchor(Anchor { upheld: self.store.authority().upheld_after(&anchor, events), ..anchor })
    }

    /// Signs this machine's keys in as an admin's, and `lost` ones out. No admin vouches for that: it counts wherever
    /// the anchor upholds it, so whoever merges the anchor decides.
    pub fn recover(&mut self, lost: &[String], until: Option<&str>, yes: bool) -> Result<KeysChanged> {
        require_person(self.frontend, PersonAction::Recover)?;
        self.require_fetched()?;
        let missing =
            || Failure::of(Check::Anchor, format!("this checkout has no {}", paths::ANCHOR)).fix("switch to the trunk");
        self.repo().anchor_on_disk()?.ok_or_else(missing)?;
        let (joins, trusted) = (self.store.joins()?, self.trusted(until)?);
        let named = lost.iter().map(|who| self.store.authority().keys_named(who, &joins, trusted));
        let mut gone = named.collect::<Result<Vec<_>, _>>()?.concat();
        let email = setup::required_email(self.repo())?;
        let question = format!("Propose {email} as an admin, without any admin's signature?");
        self.agreed(yes, true, &question, "")?;

        let id = setup::person_key(&self.keys, None, self.frontend, !yes)?.id;
        let (person, machine) = (self.person(PersonAction::Recover)?, self.machine()?);
        let own = [id, machine.key.key()];
        self.require_unremoved(own)?;
        if let Some(who) =
            lost.iter().find(|who| self.roster().key_named(who, &joins).is_some_and(|key| own.contains(&key)))
        {
            let message = format!("{} is this machine's own key", text::line(who));
            return Err(Failure::of(Check::Key, message).fix("cycle pair --new-keys").into());
        }
        gone.retain(|key| !own.contains(key));
        let board = self.store.anchor().board;
        let member =
            Enrolment::new(Some(board), email, &[(Role::Person, &*person.key), (Role::Machine, &*machine.key)])?;
        let admission = Body::Admitted(Admission { member, admin: true, promotes: vec![id] });
        let admission = (!self.roster().is_admin(id) || !gone.is_empty()).then_some(admission);
        let upheld: Vec<EventId> = self.store.write(|tx| {
            let removal =
                (!gone.is_empty()).then(|| keeping_work(tx, gone.clone(), trusted)).transpose()?.map(Body::Removed);
            admission.into_iter().chain(removal).map(|body| tx.append_unchecked(&person.author(), body)).collect()
        })?;
        self.uphold(&upheld)?;
        self.after_authority_change()?;
        // With every admin who is left, so that one whom a thief made does not go unseen.
        let admins: Vec<_> =
            self.roster().members().map(|(key, _)| key).filter(|key| self.roster().is_admin(*key)).collect();
        Ok(KeysChanged { changed: !upheld.is_empty(), ..self.changed(&[&own[..], &gone, &admins].concat())? })
    }
}
