//! The closing gate: declared against touched.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::diff::{alters_guard, is_guarded};
use crate::{
    Check, Failure, Mode, Refusal, Source, State, Time,
    access::{Maps, Moment, Permit, Target},
    ahead,
    cover::{OwnWork, may_close_for},
    event::{Body, ChangedFile, Closing, Diff, Evidence, Exception, Lesson, Observation},
    fold::Signatory,
    task::{Grant, Task, covers},
    text,
    zones::{Access, ZoneId},
};

/// The kind of exception for a zone that only a later start declared.
pub const DECLARED_LATE: &str = "declared_late";
/// The kind of exception for content that lacks a sign-off.
pub const SIGN_OFF: &str = "sign_off";

/// Everything that a close is judged on.
pub struct Close<'a> {
    pub task: &'a Task,
    /// The grant that the work was done under; `None` for an imported task that never had one.
    pub grant: Option<&'a Grant>,
    pub author: &'a Signatory,
    pub maps: &'a Maps<'a>,
    /// The task's own changes, in full.
    pub diff: Diff,
    /// This clone's observations. They replace what it reported earlier.
    pub observed: Vec<Observation>,
    pub evidence: Vec<Evidence>,
    pub guard_change: Option<String>,
    pub overridden: Option<String>,
    pub lessons: Vec<Lesson>,
    pub note: String,
    pub now: Time,
}

/// The record that the close would write, and what stops it.
pub struct Verdict {
    pub closing: Closing,
    pub refusal: Refusal,
}

struct Gate<'a> {
    close: &'a Close<'a>,
    around: &'a Surroundings,
    permit: Option<Permit>,
    governed: bool,
    exceptions: Vec<Exception>,
    refusal: Refusal,
}

fn paths(files: &[ChangedFile], chosen: impl Fn(&ChangedFile) -> bool) -> Vec<&str> {
    files.iter().filter(|file| chosen(file)).map(|file| file.path.as_str()).collect()
}

fn files(paths: &[impl AsRef<str>]) -> String {
    text::count(paths.len(), "file")
}

/// What the caller found out beyond the task's own diff.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    pub own: OwnWork,
    /// The paths in another task's close. That close already asked whether they need a zone.
    pub asked_before: HashSet<String>,
    /// Paths that the hook saw written and the diff lacks, each with the branch that has a commit of them.
    pub elsewhere: Vec<(String, String)>,
    /// Whether the audit covers the work, if that has landed. If so, nothing is left to stop, and the gate only records.
    pub is_covered: Option<bool>,
}

/// The exceptions that a close of the task's latest submission would record.
pub fn foreseen(
    task: &Task,
    diff: Diff,
    holder: &Signatory,
    maps: &Maps,
    around: &Surroundings,
    now: Time,
) -> Vec<Exception> {
    let (observed, evidence, guard_change, overridden, lessons, note) = Default::default();
    let (grant, author) = (task.latest_grant(), holder);
    let close =
        Close { task, grant, author, maps, diff, observed, evidence, guard_change, overridden, lessons, note, now };
    judge_in(close, around).closing.exceptions
}

/// [`judge_in`], where nothing else is known.
pub fn judge(close: Close) -> Verdict {
    judge_in(close, &Surroundings::default())
}

pub fn judge_in(mut close: Close, around: &Surroundings) -> Verdict {
    let task = close.task;
    close.observed = task.observations_under(close.grant, std::mem::take(&mut close.observed));
    close.diff = close.diff.described(close.maps, &close.observed);
    for submission in
        task.submissions.iter().filter(|it| it.by.is_trusted_for(close.grant)).map(|submitted| &submitted.submission)
    {
        let known: HashSet<_> = close.evidence.iter().map(|evidence| evidence.location.clone()).collect();
        close
            .evidence
            .extend(submission.evidence.iter().filter(|evidence| !known.contains(&evidence.location)).cloned());
        close.guard_change = close.guard_change.take().or_else(|| submission.guard_change.clone());
    }
    close.guard_change = close.guard_change.filter(|why| !why.trim().is_empty());

    let permit = close.grant.map(|grant| Permit::new(task, grant, &close.author.roster));
    let mode = permit.as_ref().map_or(close.author.roster.mode(), |permit| permit.mode);
    let mut gate = Gate {
        close: &close,
        around,
        permit,
        governed: mode == Mode::Governance,
        exceptions: Vec::new(),
        refusal: Refusal::default(),
    };
    let total = |count: fn(&Observation) -> u64| close.observed.iter().map(count).fold(0, u64::saturating_add);
    let (mutations, blocks) = (total(|report| report.mutations), total(|report| report.blocks));
    gate.zones();
    gate.declared_late();
    gate.differs();
    gate.missing();
    gate.guard_files();
    gate.unzoned();
    gate.unobserved(mutations);
    gate.incidents();
    let Gate { exceptions, refusal: found, .. } = gate;

    let is_own = |id: &crate::EventId| {
        !close.author.actor.guest || task.grant(*id).is_some_and(|it| it.holder.key == close.author.actor.key)
    };
    let closing = Closing {
        grant: close.grant.map(|grant| grant.id),
        ends: task.running_ids().into_iter().filter(is_own).collect(),
        mode,
        diff: close.diff.bounded(),
        mutations,
        blocks,
        evidence: close.evidence,
        exceptions,
        guard_change: close.guard_change,
        overridden: close.overridden,
        lessons: close.lessons,
        on_merge: false,
        note: close.note,
    };
    let mut refusal = Refusal::default();
    refusal.absorb(task.admits(close.author, &Body::Closed(Box::new(closing.clone()))));
    if around.is_covered == Some(false) && mode == Mode::Governance && found.failures.is_empty() {
        let failure =
            Failure::of(Check::Content, format!("{} landed with a change that the audit does not cover", task.id));
        refusal
            .push(failure.fix(format!("see why with `cycle audit`; an owner runs: cycle sign-off {} --sync", task.id)));
    }
    refusal.extend(found.into_iter().filter(|_| around.is_covered != Some(true)));
    Verdict { closing, refusal }
}

impl Gate<'_> {
    fn except(&mut self, kind: &str, text: String) {
        let owner = self.close.grant.map_or_else(|| self.close.task.owner(), |grant| grant.holder.name());
        self.except_for(owner, kind, text);
    }

    fn except_for(&mut self, owner: String, kind: &str, text: String) {
        self.exceptions.push(Exception { kind: kind.into(), text, owner, at: self.close.now });
    }

    fn zones(&mut self) {
        let Close { task, maps, diff, now, author, grant, .. } = self.close;
        let submitted = task.submissions.last().filter(|_| task.state == State::InReview);
        // An approval that expired after the merge still counts, because it was valid when the work was done.
        let at = submitted.filter(|_| diff.source == Source::History).map_or(*now, |submitted| submitted.at);
        let moment = Moment::Reviewing { submitted: submitted.map_or(*now, |submitted| submitted.at), now: at };
        let binds = self.permit.as_ref().map_or(self.governed, |permit| maps.binds(permit));
        let mut written: BTreeMap<ZoneId, Vec<&str>> =
            diff.zones().into_iter().map(|zone| (zone, Vec::new())).collect();
        for file in &diff.files {
            file.zones.iter().for_each(|zone| written.entry(zone.clone()).or_default().push(&file.path));
        }
        let amended = self.close.grant.map(|grant| task.amendments(grant)).unwrap_or_default();
        let declared = self.close.grant.map_or(&task.scope.affected_zones, |grant| &grant.zones);
        if binds {
            self.refusal.extend(maps.local.as_ref().err().cloned());
            let early = submitted.filter(|it| !written.is_empty() && it.at.is_ahead_of(*now));
            self.refusal.extend(early.map(|it| ahead::warning(&format!("the submission of {}", task.id), it.at)));
        }
        for (zone, paths) in written {
            let signed_off = &self.around.own.signed_off;
            let unsigned = || diff.files.iter().filter(|it| it.zones.contains(&zone) && !signed_off.contains(&it.path));
            if !paths.is_empty() && unsigned().next().is_none() {
                continue;
            }
            let is_counted = diff.unlisted.as_ref().is_some_and(|unlisted| unlisted.zones.contains(&zone));
            let mut targets =
                unsigned().map(|it| Target::File(&zone, &it.path)).chain(is_counted.then_some(Target::Zone(&zone)));
            let opened = match &self.permit {
                Some(permit) => {
                    targets.try_for_each(|it| permit.may_touch(maps, it, Access::Write, moment).into_result())
                }
                None => Err(Failure::of(Check::Zone, format!("zone {zone} is closed: {} has had no grant", task.id))
                    .fix(format!("cycle start {}", task.id))),
            };
            let quorum = maps.quorum(&zone);
            if binds
                && self.around.is_covered != Some(true)
                && quorum.needs_sign_off(unsigned().any(ChangedFile::is_in_base))
            {
                let needed = text::count(quorum.approvals, "sign-off");
                let text = format!("Zone {zone} needs {needed} of the content, so this record does not cover it.");
                self.except(SIGN_OFF, format!("{text} Its owners run `cycle sign-off {}`.", task.id));
            }
            if let Some(failure) = opened.err().filter(|_| binds) {
                let is_closed = |path: &&str| {
                    let may = |it: &Permit| it.may_touch(maps, Target::File(&zone, path), Access::Write, moment);
                    self.permit.as_ref().is_none_or(|it| may(it).into_result().is_err())
                };
                let closed: Vec<_> = paths.iter().copied().filter(is_closed).collect();
                self.refusal.push(Failure {
                    message: format!("{}. Written: {}", failure.message, text::some_of(&closed)),
                    ..failure
                });
            }
            if binds
                && submitted.is_none()
                && grant.is_some_and(|grant| !may_close_for(&author.actor, grant, &zone, maps))
            {
                let fix = format!("Its owner covers it with `cycle sign-off {}`.", task.id);
                self.except(
                    "unsubmitted",
                    format!("The holder did not submit this work, so this record does not cover zone {zone}. {fix}"),
                );
            }
            if !covers(declared, &zone, Access::Write) && !covers(&amended, &zone, Access::Write) {
                self.except(
                    "undeclared",
                    format!("Zone {zone} was written without being declared for writing: {}.", text::some_of(&paths)),
                );
            }
        }
    }

    /// A zone that a later start added was not known when the work was planned.
    fn declared_late(&mut self) {
        let Close { task, grant, diff, .. } = self.close;
        let late = grant.map(|grant| task.declared_late(grant)).unwrap_or_default();
        for zone in diff.zones().into_iter().filter(|zone| late.contains(zone)) {
            self.except(DECLARED_LATE, format!("Zone {zone} is declared late: the work had started without it."));
        }
    }

    fn differs(&mut self) {
        let (Close { task, overridden, .. }, differs) = (self.close, &self.around.own.differs);
        if differs.is_empty() {
            return;
        }
        let list = text::some_of(differs);
        self.except("differs", format!("In a zone, the work differs from what was submitted: {list}."));
        if self.governed && overridden.is_none() {
            let message = format!("in a zone, this differs from what {} submitted: {list}", task.id);
            self.refusal.push(
                Failure::of(Check::Content, message).fix(format!("an owner runs: cycle sign-off {} --sync", task.id)),
            );
        }
    }

    /// Writes that the hook saw, and that the diff lacks.
    fn missing(&mut self) {
        let (Close { task, diff, observed, maps, .. }, elsewhere) = (self.close, &self.around.elsewhere);
        let written = observed.iter().flat_map(|report| &report.paths).filter(|path| !maps.is_exempt(path));
        let written: Vec<_> = written.collect::<BTreeSet<_>>().into_iter().collect();
        if let Some((_, branch)) = elsewhere.first() {
            let (list, id) = (text::some_of(&elsewhere.iter().map(|(path, _)| path).collect::<Vec<_>>()), &task.id);
            let found =
                format!("hook saw writes that are committed on {}, and not in this work: {list}", text::line(branch));
            self.except("missing", format!("The {found}."));
            if diff.file_count() == 0 {
                let fix = format!("git switch {} && cycle verify {id} --close", text::shell(branch));
                self.refusal.push(Failure::of(Check::Branch, format!("the {found}")).fix(fix));
            }
        } else if diff.file_count() == 0 && !written.is_empty() {
            self.except(
                "missing",
                format!("The hook saw writes, and none is in this work: {}.", text::some_of(&written)),
            );
        }
    }

    fn guard_files(&mut self) {
        let Close { task, diff, guard_change, .. } = self.close;
        let guarded = paths(&diff.files, |file| is_guarded(&file.path) || alters_guard(&file.path, &file.change()));
        if guarded.is_empty() {
            return;
        }
        let guarded = text::some_of(&guarded);
        if guard_change.is_none() && self.governed {
            let fix = format!("cycle verify {} --close --guard-change 'why the guard had to change'", task.id);
            self.refusal.push(Failure::of(Check::GuardChange, format!("the guard itself changed: {guarded}")).fix(fix));
        }
        let why = guard_change.as_deref().unwrap_or("none was given");
        self.except("guard_change", format!("The guard itself changed: {guarded}. Reason: {why}"));
    }

    fn unzoned(&mut self) {
        let Close { maps, diff, .. } = self.close;
        let unzoned =
            paths(&diff.files, |file| file.zones.is_empty() && !is_guarded(&file.path) && !maps.is_exempt(&file.path));
        let unzoned: Vec<_> = unzoned.into_iter().filter(|path| !self.around.asked_before.contains(*path)).collect();
        // A board with no zones does not ask about unzoned files.
        let Some(first) = unzoned.first().filter(|_| !maps.zones().is_empty()) else { return };
        let glob =
            text::shell(&first.rsplit_once('/').map_or_else(|| (*first).into(), |(folder, _)| format!("{folder}/**")));
        let how = format!("To sort them: `cycle protect {glob} --zone ID` or `cycle dismiss {glob}`.");
        self.except("unzoned", format!("{} changed in no zone: {}. {how}", files(&unzoned), text::some_of(&unzoned)));
    }

    fn unobserved(&mut self, mutations: u64) {
        let Close { task, maps, diff, overridden, author, .. } = self.close;
        let first = task.grants.iter().find(|grant| grant.holder.is_trusted_for(self.close.grant));
        let carried: HashSet<_> = first.into_iter().flat_map(|grant| &grant.carried).collect();
        let early = paths(&diff.files, |file| !file.observed && carried.contains(&file.path));
        // Git moves a submodule, and the hook never sees that as a write.
        let is_unseen = |file: &ChangedFile| {
            let is_expected = carried.contains(&file.path) || is_guarded(&file.path) || maps.is_exempt(&file.path);
            !file.observed && !is_expected && !file.is_submodule()
        };
        let unseen = paths(&diff.files, is_unseen);
        let signed_off = &self.around.own.signed_off;
        let in_zones =
            paths(&diff.files, |file| is_unseen(file) && !file.zones.is_empty() && !signed_off.contains(&file.path));
        if !early.is_empty() {
            self.except(
                "carried",
                format!("{} had edits from before the start: {}.", files(&early), text::some_of(&early)),
            );
        }
        if mutations == 0 {
            self.except(
                "unobserved",
                "No hook observed this work. Hand edits and a switched-off hook look the same.".into(),
            );
        } else if !unseen.is_empty() {
            let (count, list) = (files(&unseen), text::some_of(&unseen));
            self.except("unobserved", format!("{count} changed without the hook seeing it: {list}."));
            if self.governed && overridden.is_none() && !in_zones.is_empty() {
                let (count, list) = (files(&in_zones), text::some_of(&in_zones));
                let message =
                    format!("the hook saw only part of the work: {count} changed in a zone without it: {list}");
                let fix =
                    format!("a person runs: cycle verify {} --close --override 'how these were changed'", task.id);
                self.refusal.push(Failure::of(Check::Unobserved, message).fix(fix));
            }
        }
        if let Some(why) = overridden {
            self.except_for(author.actor.name(), "override", format!("A person overrode the gate: {why}"));
        }
    }

    fn incidents(&mut self) {
        let Close { task, diff, observed, author, .. } = self.close;
        let named = |list: fn(&Observation) -> &Vec<String>| {
            observed.iter().flat_map(list).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>()
        };
        let (reverted, resolved) = (named(|report| &report.reverted), named(|report| &report.resolved));
        if !reverted.is_empty() {
            self.except(
                "reverted",
                format!("Containment put back {}: {}.", files(&reverted), text::some_of(&reverted)),
            );
        }
        if !resolved.is_empty() {
            self.except(
                "conflict",
                format!("A merge conflict was resolved in a closed zone: {}.", text::some_of(&resolved)),
            );
        }
        let shown = named(|report| &report.shown);
        if !shown.is_empty() {
            let text = format!("The model was shown a secret, which must be rotated, from {}.", text::some_of(&shown));
            self.except("secret_shown", text);
        }
        for request in &task.requests {
            for (approval, why) in
                request.standing().filter_map(|approval| Some((approval, approval.break_glass.as_ref()?)))
            {
                let text =
                    format!("An admin broke the glass, approving {} in its owner's place: {why}", request.claim());
                self.exceptions.push(Exception {
                    kind: "break_glass".into(),
                    text,
                    owner: approval.by.name(),
                    at: approval.at,
                });
            }
        }
        if diff.source == Source::Reported {
            let text = "The file list rests on the caller's word: it was reported, and not read from git.";
            self.except_for(author.actor.name(), "reported", text.into());
        }
    }
}
