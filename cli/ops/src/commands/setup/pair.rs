//! Joining a board from a clone: its own settings, this machine's keys, and a request to be admitted.

use std::path::{Path, PathBuf};

use cycle_core::{
    Check, EventId, Failure, KeyId, Refusal, Role,
    authority::Gap,
    event::{Admission, Body, Enrolment, Sign, needs_upgrade},
    guard::commands::PersonAction,
    zones::Email,
};
use cycle_refs::keys::PersonKey;
use serde::Serialize;

use super::adopt::{self, Adopted};
use crate::{
    Context, Frontend, Result, WriteContext,
    board::{
        hook_state,
        signer::{self, person_key, require_person, unlock},
    },
    commands::policy,
    context::write_anchored,
    git::{find_repo, required_email},
    install, news,
};

#[derive(Default)]
pub struct PairOptions {
    /// The user's own SSH key, to be their person key.
    pub key: Option<PathBuf>,
    pub offline: bool,
    pub adopt: bool,
    pub new_keys: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Membership {
    Admin,
    Member,
    Waiting,
}

#[derive(Serialize)]
pub struct Paired {
    pub board: EventId,
    pub email: Email,
    /// What an admin passes to `members add --key`: the person key's, or the machine key's where only that asked.
    pub fingerprint: String,
    pub machine_fingerprint: String,
    pub membership: Membership,
    pub admins: Vec<Email>,
    /// Whether a person key of this address is a member, and so can admit another.
    #[serde(skip)]
    pub is_known: bool,
    /// Events that no remote is known to have.
    pub unshared: usize,
    /// What is left for the user to do by hand.
    pub manual: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adopted: Option<Adopted>,
}

pub fn pair(dir: &Path, frontend: &dyn Frontend, options: &PairOptions) -> Result<Paired> {
    if options.key.is_some() || options.new_keys || options.adopt {
        require_person(frontend, PersonAction::ChooseKeys)?;
    }
    let repo = find_repo(dir)?;
    let remote = install::fetch(&repo, options.offline, frontend);
    let adopted = if options.adopt { adopt::adopt(&repo)? } else { None };
    let missing = || Failure::of(Check::Board, "neither this clone nor its remote has a board").fix("cycle init");
    let anchor = install::board(&repo)?.ok_or_else(missing)?;
    write_anchored(dir, repo, anchor, frontend, |cx| {
        connect(cx, remote.as_deref())?;
        let manual = install::install_all(cx.repo())?;
        if options.new_keys {
            retire_keys(cx)?;
        }
        let chosen = options.key.as_ref().map(|key| cx.dir.join(key));
        let before = cx.keys.person().ok().flatten().map(|key| key.path).filter(|_| chosen.is_some());
        let enrolled = enrol(cx, chosen.as_deref(), true);
        let mut paired = enrolled.inspect_err(|_| drop(before.map(|path| cx.keys.choose_person(&path))))?;
        if adopted.is_some() {
            policy::after_authority_change(cx)?;
        }
        if let Some(remote) = remote.filter(|_| paired.unshared > 0) {
            let sent = cx.store.sync(&remote);
            cx.or_warn(sent, "the request is recorded here, and `cycle sync` sends it");
            paired.unshared = cx.store.unshared()?;
        }
        hook_state::refresh(cx);
        Ok(Paired { manual, adopted, ..paired })
    })
}

/// Fails unless all of the board is here. `remote` is the one that was just fetched.
pub(super) fn connect(cx: &mut WriteContext, remote: Option<&str>) -> Result<()> {
    Refusal { failures: cx.store.foreign_boards() }.into_result()?;
    if cx.store.missing_history().is_some() {
        // With the refspec, the next plain `git fetch` brings what is missing.
        install::install_all(cx.repo())?;
    }
    match (cx.store.missing_history(), remote) {
        (Some(Gap::Shallow), Some(remote)) => drop(cx.store.pull(remote)?),
        (Some(gap), Some(remote)) => {
            let fix = format!("{remote} has none yet: run `cycle sync` in the clone that founded the board");
            return Err(Failure::from(gap).fix(fix).into());
        }
        _ => {}
    }
    cx.require_fetched()
}

/// A person key that is still a member stays, because it can enrol the new machine key by itself.
fn retire_keys(cx: &Context) -> Result<()> {
    let is_removed = |key: Option<KeyId>| key.is_some_and(|key| cx.roster().is_removed(key));
    let person = cx.keys.person().ok().flatten().map(|key| key.id);
    let machine_alone = is_removed(cx.keys.machine_id().ok().flatten()) && !is_removed(person);
    let folder = cx.keys.retire(!machine_alone)?;
    let folder = folder.display();
    cx.frontend.warn(&format!("the old keys are in {folder}; run `cycle pair` in your other repositories too"));
    Ok(())
}

/// Before a hardware key becomes the person key: fails if it could not sign here, and has an admin's present key
/// admit it, since there may be no other admin to ask.
fn replace_person_key(cx: &mut WriteContext, key: PersonKey) -> Result<()> {
    if cx.roster().format() < key.kind.format() {
        return Err(needs_upgrade(&format!("an {} key", key.kind)).into());
    }
    signer::require_unremoved(cx, [key.id])?;
    let (board, new) = (cx.store.anchor().board, unlock(key, cx.frontend)?);
    let old = cx.keys.person().ok().flatten().filter(|old| cx.roster().is_admin(old.id));
    let Some(old) = old.filter(|_| cx.roster().member(new.key()).is_none()) else { return Ok(()) };
    let admin = signer::person(cx, PersonAction::Admit)?;
    let email = admin.email.clone().map_or_else(|| required_email(cx.repo()), Ok)?;
    let member = Enrolment::new(Some(board), email, &[(Role::Person, &*new)])?;
    signer::append(
        cx,
        &admin,
        Some(board),
        Body::Admitted(Admission { member, admin: true, promotes: vec![new.key()] }),
    )?;
    let remove = format!("cycle members remove {}, then cycle pair --new-keys", old.fingerprint());
    cx.frontend.warn(&format!("your previous person key is still an admin; to remove it: {remove}"));
    Ok(())
}

/// Gets this machine's keys onto the board, or asks for that, unless either was done before.
pub(super) fn enrol(cx: &mut WriteContext, chosen: Option<&Path>, ask: bool) -> Result<Paired> {
    let machine = signer::machine(cx)?;
    let machine_id = machine.key.key();
    let is_sandbox = cx.keys.is_machine_given() && chosen.is_none();
    let email = machine.email.clone().map_or_else(|| required_email(cx.repo()), Ok)?;
    let replacement = chosen.map(PersonKey::require).transpose()?.filter(|key| !key.kind.is_plain());
    replacement.map(|key| replace_person_key(cx, key)).transpose()?;
    let person = (!cx.frontend.is_agent() && !is_sandbox).then(|| person_key(&cx.keys, chosen, cx.frontend, ask));
    let person = person.transpose()?.map(|key| key.id);
    signer::require_unremoved(cx, person.into_iter().chain([machine_id]))?;

    let (board, own) = (cx.store.anchor().board, person.unwrap_or(machine_id));
    let admitted = cx.roster().member(own).map(|member| member.email.clone());
    let email = admitted.clone().unwrap_or(email);
    let joins = cx.store.joins()?;
    // An agent does not ask again for a machine that its person has asked for.
    let at_hand = person.or_else(|| Some(cx.keys.person().ok()??.id));
    let is_ours = |signer: KeyId| signer == own || Some(signer) == at_hand;
    let asked = cx.roster().waiting(&joins).into_iter().find(|join| {
        let has = |wanted: KeyId| join.enrolment.keys.iter().any(|key| key.key == wanted);
        join.enrolment.email == email && is_ours(join.by) && has(machine_id)
    });
    let asked = asked.map(|join| join.by);
    let machine_key: (Role, &dyn Sign) = (Role::Machine, &*machine.key);
    if admitted.is_some() && cx.roster().member(machine_id).is_none() {
        let member = Enrolment::new(Some(board), email.clone(), &[machine_key])?;
        let admission = Admission { member, admin: false, promotes: Vec::new() };
        signer::append(cx, &signer::person(cx, PersonAction::EnrolMachine)?, Some(board), Body::Admitted(admission))?;
    } else if admitted.is_none() && asked.is_none() {
        let signer = person.map(|_| signer::person(cx, PersonAction::Join)).transpose()?;
        let keys: Vec<_> = signer.iter().map(|it| (Role::Person, &*it.key)).chain([machine_key]).collect();
        let request = Body::JoinRequested(Enrolment::new(Some(board), email.clone(), &keys)?);
        signer::append(cx, signer.as_ref().unwrap_or(&machine), None, request)?;
    }
    cx.or_warn(news::begin(cx), "the next sync may tell old news");
    let membership = match admitted {
        None => Membership::Waiting,
        Some(_) if cx.roster().is_admin(own) => Membership::Admin,
        Some(_) => Membership::Member,
    };
    Ok(Paired {
        board,
        is_known: cx.roster().members().any(|(_, it)| it.email == email && it.role == Role::Person),
        email,
        fingerprint: match cx.keys.person().ok().flatten().filter(|key| key.id == asked.unwrap_or(own)) {
            Some(key) => key.fingerprint(),
            None => asked.unwrap_or(own).fingerprint(),
        },
        machine_fingerprint: machine_id.fingerprint(),
        membership,
        admins: cx.roster().admins().into_iter().cloned().collect(),
        unshared: cx.store.unshared()?,
        manual: Vec::new(),
        adopted: None,
    })
}
