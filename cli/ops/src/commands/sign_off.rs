//! `sign-off`: an owner signs the exact content of a change, for the zones that they own.

use cycle_core::{
    Check, EventId, Failure, Source, Span, State, TASK_PREFIX,
    access::Maps,
    authority::MemberKey,
    event::{Ask, Body, ChangedFile, ContentAsk, Diff, Filing, Start, Submission},
    gate::diff::alters_guard,
    guard::commands::PersonAction,
    task::{Fields, Task},
    text,
    zones::{Access, Case, ZoneClaim, ZoneId},
};
use cycle_refs::{Writer, sync::default_remote};

use crate::{
    Advice, Context, Outcome, Result, WriteContext,
    board::{
        hook_state, person_key,
        signer::{self, Signer, require_person},
        tasks, zone_map,
    },
    git::{self, Missing, Objects, Protected, Trunk},
    history,
};

/// What is about to be signed.
pub struct Proposed {
    /// `None` if one is to be filed for it.
    pub task: Option<Task>,
    pub branch: String,
    /// The zones that it writes, and that the signer owns.
    pub zones: Vec<ZoneId>,
    /// The other zones that it writes, each with its owners.
    pub other_zones: Vec<(ZoneId, String)>,
    /// Those of `zones` that need several sign-offs, with how many and their owners.
    pub shared_zones: Vec<(ZoneId, usize, String)>,
    /// The zoned files and the guard files.
    pub content: Diff,
    /// The versions of such files between the commits, which are signed too. It is empty if there are none.
    pub steps_patch: String,
    diff: Diff,
    title: String,
}

fn alters_settings(file: &ChangedFile) -> bool {
    alters_guard(&file.path, &file.change())
}

fn is_signed(file: &ChangedFile) -> bool {
    !file.zones.is_empty() || alters_settings(file)
}

/// Finds what `target` means: a task, a branch or a commit, or with none this branch. It writes nothing.
pub fn propose_sign_off(cx: &Context, target: Option<&str>, base: Option<&str>) -> Result<Proposed> {
    require_person(cx.frontend, PersonAction::SignOff)?;
    cx.require_whole()?;
    let person = person_key::usable(cx)?.and_then(|key| cx.roster().person(key.id));
    let stranger = || Failure::of(Check::Person, "only a member's person key may sign off a change").fix("cycle pair");
    let MemberKey { email: me, kind, .. } = person.ok_or_else(stranger)?;
    let (kind, objects) = (*kind, Objects::new(cx.repo(), Missing::Ignore));
    let (task, branch, diff) = work_to_sign(cx, &objects, target, base)?;

    let local = zone_map::at_commit(cx, diff.base.as_deref())?;
    let maps = Maps { case: Case::Insensitive, ..zone_map::maps(cx, &local) };
    let mut diff = history::without_own_output(cx, cx.repo(), diff)?.described(&maps, &[]);
    if diff.steps.is_empty() && diff.head.is_some() {
        diff.steps = history::ask_judge(&cx.store, &objects, &[], |judge, _| judge.steps(&diff, &maps))?;
    }
    objects.name_edits(&mut diff, &maps)?;
    let steps_patch = steps_patch(&objects, &mut diff.steps);
    let mut content = diff.clone();
    content.files.retain(is_signed);
    let (zones, others): (Vec<_>, Vec<_>) = diff.zones().into_iter().partition(|zone| maps.may_answer(zone, me));
    let other_zones: Vec<_> = others.into_iter().map(|zone| (zone.clone(), maps.owners(&zone))).collect();
    if zones.is_empty() && !(task.is_none() && content.files.iter().any(alters_settings)) {
        let owned = text::list(other_zones.iter().map(|(zone, owners)| format!("{zone} (owned by {owners})")));
        return Err(match other_zones.is_empty() {
            true => Failure::of(
                Check::Zone,
                format!("the commits of {} change no zone, so there is nothing to sign off", text::line(&branch)),
            )
            .fix("commit the change first, or name the branch that it goes into with --base"),
            false => Failure::of(Check::Owner, format!("you own none of the zones that this changes: {owned}")),
        }
        .into());
    }
    // The fold knows only who held the task, and a branch may have had none.
    let is_barred = zones.iter().any(|zone| !maps.quorum(zone).self_approval);
    let authors = diff.head.as_ref().zip(diff.base.as_ref()).filter(|_| is_barred);
    let authors = authors.map(|(head, base)| objects.authors(head, base).unwrap_or_default()).unwrap_or_default();
    let is_own = authors.iter().any(|author| author.eq_ignore_ascii_case(me.as_str()));
    for zone in &zones {
        maps.quorum(zone).accepts(zone, is_own, kind)?;
    }
    let subject = diff
        .head
        .as_deref()
        .map(|head| objects.git().args(["log", "-1", "--no-show-signature", "--format=%s", head, "--"]).ok());
    let title = subject.transpose()?.flatten().filter(|it| !it.trim().is_empty()).unwrap_or_else(|| branch.clone());
    objects.require_content(&content.files)?;
    let shared = zones.iter().map(|zone| (zone.clone(), maps.quorum(zone).approvals, maps.owners(zone)));
    let shared_zones = shared.filter(|(_, needed, _)| *needed > 1).collect();
    Ok(Proposed {
        task,
        branch,
        zones,
        other_zones,
        shared_zones,
        content: content.bounded(),
        steps_patch,
        diff,
        title: text::clipped(&title, 200),
    })
}

/// Shows `steps`: each file's first, then each file's second, and so on. Those that cannot be shown are not signed.
fn steps_patch(objects: &Objects, steps: &mut Vec<ChangedFile>) -> String {
    let mut rounds = Vec::<Vec<ChangedFile>>::new();
    for of_file in steps.chunk_by(|one, other| one.path == other.path) {
        rounds.resize(rounds.len().max(of_file.len()), Vec::new());
        rounds.iter_mut().zip(of_file).for_each(|(round, step)| round.push(step.clone()));
    }
    let patches = rounds.iter().map(|round| objects.patch(round)).collect::<Result<String, _>>().unwrap_or_default();
    if patches.is_empty() {
        steps.clear();
        return patches;
    }
    format!("\nIts commits make these changes on the way. A rebase lands each, so they are signed too.\n\n{patches}")
}

/// The open task of the work if it has one, its branch, and its changes.
fn work_to_sign(
    cx: &Context,
    objects: &Objects,
    target: Option<&str>,
    base: Option<&str>,
) -> Result<(Option<Task>, String, Diff)> {
    let here = cx.repo().branch()?.unwrap_or_else(|| "HEAD".into());
    let name = target.unwrap_or(&here);
    let tip = newest_tip(cx, objects, name)?;
    let named = match target {
        Some(id) if tip.is_none() || id.to_ascii_uppercase().starts_with(TASK_PREFIX) => {
            cx.store.find_task(id).map(Some)
        }
        _ => Ok(None),
    };
    let task = match named {
        Ok(Some(task)) => task,
        Err(error) if name.to_ascii_uppercase().starts_with(TASK_PREFIX) && tip.is_none() => return Err(error.into()),
        Ok(None) | Err(_) => {
            let is_commit = tip.is_none() && target.is_some();
            let tip = tip.map_or_else(|| git::require_commit(cx.repo(), name), Ok)?;
            if is_commit && base.is_none() && has_landed(cx, objects, &tip)? {
                let (name, diff) = (format!("{tip:.12}"), history::of_commit(cx, tip)?);
                // The sign-off lets the commit's own task close, if it has just one.
                let mut open = tasks::of_files(cx, &diff.files);
                open.retain(|task| task.state.is_open());
                return Ok((open.pop().filter(|_| open.is_empty()), name, diff));
            }
            let remote = default_remote(cx.repo()).map(|remote| format!("{remote}/")).unwrap_or_default();
            let known = if name == here { tasks::granted_branch(cx)? } else { None };
            let branch = known.as_deref().unwrap_or(name.strip_prefix(&remote).unwrap_or(name));
            let is_theirs = |task: &Task| {
                task.state.is_open() && task.latest_grant().is_some_and(|it| it.branch == branch && !it.holder.guest)
            };
            let task = cx.store.latest_on_branch(branch, 4)?.into_iter().find(is_theirs);
            return Ok((task, branch.into(), landing(cx, objects, &tip, base)?));
        }
    };
    let branch = task.branch().unwrap_or(&here).to_owned();
    let tip = newest_tip(cx, objects, &branch)?;
    let landed = history::landing(cx, &task, &Protected::here(cx.repo(), cx.anchor())?.branches)?;
    let merged = landed.filter(|landing| landing.is_whole).map(|landing| landing.diff);
    let submitted =
        task.submissions.last().filter(|_| task.state == State::InReview).map(|it| it.submission.diff.clone());
    let closed = task.audits.last().map(|audit| &audit.closing.diff).filter(|diff| diff.source == Source::History);
    let submitted = submitted.or(closed.cloned());
    // A rebase since the submission may have left only the ids of its content.
    let is_shown = |diff: &Diff| {
        diff.files.iter().all(ChangedFile::has_both_sides) && objects.require_content(&diff.files).is_ok()
    };
    let diff = match (merged, submitted.filter(is_shown), tip) {
        (Some(merged), ..) => merged,
        (None, Some(submitted), _) => submitted,
        (None, None, Some(tip)) => landing(cx, objects, &tip, base)?,
        (None, None, None) => {
            let message = format!("the work of {} is not in this clone", task.id);
            return Err(Failure::of(Check::Branch, message)
                .fix("git fetch, or name its branch, or the commit that landed it, in place of its id")
                .into());
        }
    };
    Ok((Some(task).filter(|task| task.state.is_open()), branch, diff))
}

/// Whether the commit is one of those that `audit` lists.
fn has_landed(cx: &Context, objects: &Objects, commit: &str) -> Result<bool> {
    let protected = Protected::here(cx.repo(), cx.anchor())?.branches;
    history::ask_judge(&cx.store, objects, &protected, |judge, _| {
        judge.protected.iter().any(|it| it.depth_of(commit).is_some())
    })
}

/// A branch's commit here or on the remote, whichever is newer. A stale checkout must not be signed.
fn newest_tip(cx: &Context, objects: &Objects, branch: &str) -> Result<Option<String>> {
    let tracking = format!("refs/remotes/{}/{branch}", default_remote(cx.repo()).unwrap_or_default());
    let (local, remote) = (objects.commit(&format!("refs/heads/{branch}"))?, objects.commit(&tracking)?);
    let (Some(local), Some(remote)) = (&local, &remote) else { return Ok(local.or(remote)) };
    // After a forced push the two have diverged, and the local one is stale if the remote once had it.
    let had = cx.repo().git(["rev-list", "--walk-reflogs", &tracking, "--"]).ok()?;
    let is_stale = git::is_ancestor(cx.repo(), local, remote)? || had.is_some_and(|had| had.contains(local));
    Ok(Some(if is_stale { remote } else { local }.clone()))
}

fn landing(cx: &Context, objects: &Objects, tip: &str, base: Option<&str>) -> Result<Diff> {
    let missing =
        || Failure::of(Check::Branch, "this clone has no trunk to compare with").fix("name one with --base REF");
    let base = match base {
        Some(base) => git::require_commit(cx.repo(), base)?,
        None => Trunk::find(cx.repo())?.and_then(|mut trunk| trunk.tips.pop()).ok_or_else(missing)?,
    };
    let merge = objects.merge(&base, tip)?;
    if !merge.conflicts.is_empty() {
        cx.frontend.warn("the branch conflicts with its base, and resolving that will need a new sign-off");
    }
    Ok(Diff::new(Source::History, Some(base), Some(tip.into()), merge.files))
}

/// Signs it. Where the work has no open task, this also files one and submits the work under it.
pub fn sign_off(cx: &mut WriteContext, proposed: &Proposed) -> Result<Outcome<Task>> {
    let summary =
        format!("{} in {}\n\n{}", text::line(&proposed.branch), text::list(&proposed.zones), proposed.patch(cx)?);
    let (person, machine) = (signer::person_for(cx, PersonAction::SignOff, &summary)?, signer::machine(cx)?);
    let tips = match &proposed.task {
        Some(task) => signer::tips_for_record(cx, task.subject, task.latest_grant().map(|grant| grant.id))?,
        None => cx.tips()?,
    };
    let subject = cx.transact_at(tips, |tx| {
        let subject = proposed.task.as_ref().map_or_else(|| proposed.file(tx, &machine), |task| Ok(task.subject))?;
        proposed
            .zones
            .first()
            .map(|first| tx.append(&person.author(), Some(subject), proposed.event(first)))
            .transpose()?;
        Ok(subject)
    })?;
    hook_state::refresh(cx);
    let share = cx.has_remote().then(|| Advice::Share("cycle sync, so that CI sees it".into()));
    Ok(Outcome::new(tasks::load(&cx.store, subject)?, share))
}

impl Proposed {
    /// Warns if what is to be signed is a submission, and its branch has moved on.
    pub fn warn_if_outdated(&self, cx: &Context) -> Result<()> {
        let Some(task) = self.task.as_ref().filter(|task| task.state == State::InReview) else { return Ok(()) };
        let submitted = task.submissions.last().map(|it| &it.submission.diff);
        let submitted = submitted.filter(|it| (&it.base, &it.head) == (&self.diff.base, &self.diff.head));
        submitted.map_or(Ok(()), |submitted| history::warn_if_branch_differs(cx, task, submitted))
    }

    /// The zoned files and the guard files as a patch, and then `steps_patch`.
    pub fn patch(&self, cx: &Context) -> Result<String> {
        let files: Vec<_> = self.diff.files.iter().filter(|file| is_signed(file)).cloned().collect();
        let objects = Objects::new(cx.repo(), Missing::Ignore);
        // A file that both sides have edited is in no repository until the merge, so that is made again.
        if let (Err(_), Some(base), Some(head)) = (objects.require_content(&files), &self.diff.base, &self.diff.head) {
            objects.merge(base, head)?;
        }
        Ok(objects.patch(&files)? + &self.steps_patch)
    }

    fn event(&self, zone: &ZoneId) -> Body {
        let files = self.content.files.iter().filter(|file| file.zones.iter().any(|zone| self.zones.contains(zone)));
        let paths: Vec<_> = files.map(|file| text::clipped(&file.path, 200)).collect();
        let ask = Ask {
            zone: zone.clone(),
            mode: Access::Write,
            branch: self.branch.clone(),
            reason: format!("Its owner signed off this content, and not only the goal: {}.", text::some_of(&paths)),
            alternative: "The change does not land.".into(),
            paths: Vec::new(),
        };
        Body::ContentRequested(Box::new(ContentAsk { ask, content: self.content.clone(), zones: self.zones.clone() }))
    }

    /// The task declares only the signer's zones, so its submission covers no other.
    fn file(&self, tx: &mut Writer, signer: &Signer) -> Result<EventId> {
        let zones: Vec<_> = self.zones.iter().map(|id| ZoneClaim { id: id.clone(), mode: Access::Write }).collect();
        let fields = Fields {
            goal: Some(format!("The change on {} lands as it was signed off.", text::clipped(&self.branch, 200))),
            non_goals: Some("Any later change to the branch.".into()),
            acceptance_criteria: Some(vec!["An owner has read the zoned diff.".into()]),
            affected_zones: Some(zones.clone()),
            ..Fields::titled(&self.title)
        };
        let author = signer.author();
        let subject = tx.append(&author, None, Body::Filed(Box::new(Filing { fields, ..Filing::default() })))?;
        let roster = tx.authority().now();
        // A grant that lasts no time does not make the work its holder's.
        let (mode, ttl, note) = (roster.mode(), Span(0), "Started to record a sign-off".into());
        let (branch, base) = (self.branch.clone(), self.diff.base.clone());
        let start = Start { branch, base, zones, mode, ttl, carried: Vec::new(), ends: Vec::new(), note };
        let grant = tx.append(&author, Some(subject), Body::Started(Box::new(start)))?;
        let submission = Submission {
            ends: vec![grant],
            diff: self.diff.clone().bounded(),
            observed: Vec::new(),
            evidence: Vec::new(),
            guard_change: self
                .content
                .files
                .iter()
                .any(alters_settings)
                .then(|| "A member read it and signed it off.".into()),
            note: String::new(),
        };
        tx.append(&author, Some(subject), Body::Submitted(Box::new(submission)))?;
        Ok(subject)
    }
}

/// Whether the checkout is a protected branch, which has no change of its own to sign.
pub fn is_on_protected_branch(cx: &Context) -> Result<bool> {
    let (here, protected) = (cx.repo().branch()?, Protected::here(cx.repo(), cx.anchor())?);
    Ok(protected.branches.iter().any(|branch| Some(&branch.name) == here.as_ref()))
}
