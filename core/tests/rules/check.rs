//! The gate in CI.

use cycle_core::{Anchor, gate::check};

use crate::cast::*;

fn migration() -> Vec<ChangedFile> {
    diff(&[MIGRATION]).files
}

#[test]
fn a_change_with_no_task_passes_only_outside_zones_in_any_letter_case() {
    let history = History::team(Mode::Governance);
    let findings = crate::ci::findings(&history, &[], &diff(&[PLAIN, "Migrations/1.sql"]).files);
    assert_eq!(findings.iter().map(|it| it.path.as_deref()).collect::<Vec<_>>(), [Some("Migrations/1.sql")]);
    assert!(findings[0].failure.fix.as_ref().unwrap().contains("--here --base 0 --zone schema --goal"));
}

#[test]
fn work_must_be_submitted_under_an_approval_that_stands_and_is_under_thirty_days_old() {
    let (mut history, task, grant, request) = approved();
    assert_eq!(ci(&history, task, &migration()), ["unsubmitted"]);
    history.submit(&DEV.machine, task, grant, &[MIGRATION]);
    let after = |step: &dyn Fn(&mut History)| {
        let mut history = history.clone();
        step(&mut history);
        ci(&history, task, &migration())
    };
    assert_eq!(after(&|it| it.clock = it.clock.plus(Span::days(29))), PASSES);
    assert_eq!(after(&|it| it.clock = it.clock.plus(Span::days(30))), ["zone"]);
    assert_eq!(after(&|it| _ = it.deny(&OWNER.person, task, request)), ["zone"]);
    assert_eq!(after(&|it| _ = it.cancel(&DEV.machine, task)), ["state"]);
    assert_eq!(after(&|it| _ = it.remove(&ADMIN.person, &DEV)), ["removed"]);
}

#[test]
fn an_approvals_hours_bound_when_the_work_may_be_submitted() {
    for (days, findings) in [(6, &PASSES[..]), (7, &["zone"])] {
        let (mut history, task, grant, _) = approved();
        history.clock = history.clock.plus(Span::days(days));
        history.tips = Some(BranchTips::default());
        history.submit(&DEV.machine, task, grant, &[MIGRATION]);
        assert_eq!(ci(&history, task, &migration()), findings);
    }
}

#[test]
fn after_a_close_zoned_content_must_be_what_it_recorded() {
    let (mut history, task, ..) = approved();
    history.close(&DEV.machine, task, &[MIGRATION]);
    let mut edited = migration();
    edited[0].blob = Some("c".repeat(40));
    assert_eq!(ci(&history, task, &migration()), PASSES);
    assert_eq!(ci(&history, task, &edited), ["content"]);
}

#[test]
fn one_holders_approval_never_lands_anothers_submission() {
    let (mut history, task, grant, _) = approved();
    history.submit(&DEV.machine, task, grant, &[MIGRATION]);
    let theirs = take(&mut history, &GUEST.machine, task, "theirs");
    history.submit(&GUEST.machine, task, theirs, &["migrations/2.sql"]);
    assert_eq!(ci(&history, task, &migration()), PASSES);
    assert_eq!(ci(&history, task, &diff(&["migrations/2.sql"]).files), ["zone"]);
}

#[test]
fn an_authority_rewound_to_memory_mode_fails() {
    let mut history = History::team(Mode::Memory);
    let task = history.file(&DEV.machine, answered("T", &[]));
    let grant = history.start(&DEV.machine, task, "work");
    history.submit(&DEV.machine, task, grant, &[MIGRATION]);
    assert_eq!(ci(&history, task, &migration()), PASSES);
    history.publish(&ADMIN.person, Policy::new(Mode::Governance, zone_map()));
    history.anchor.floor = history.authority().floor().to_vec();
    history.events.pop();
    assert_eq!(ci(&history, task, &migration()), ["floor"]);
}

#[test]
fn a_persons_waiting_event_fails_and_a_guests_does_not() {
    let (mut history, task, _, request) = approved();
    for (key, findings) in [(&GUEST.person, 0), (&OWNER.person, 1)] {
        let draft = history.draft(key, Some(task), Body::Denied(Denial { request, reason: String::new() }));
        history.push(key, Draft { after: vec![INVENTED], ..draft });
        let board = history.board();
        assert_eq!(check::waiting(board.problems(), board.authority.now()).len(), findings);
    }
}

#[test]
fn an_anchor_may_only_raise_its_floor() {
    let mut history = History::team(Mode::Memory);
    let [old, new] = [(); 2].map(|()| history.publish(&ADMIN.person, Policy::new(Mode::Governance, zone_map())));
    let coup = history.admit(&GUEST.person, &GUEST, true);
    let with = |floor: &[EventId]| Anchor { floor: floor.to_vec(), ..history.anchor.clone() };
    let passes = |head: Option<Anchor>| {
        check::anchor(&with(&[old]), head.map(|head| head.to_text()).as_deref(), &history.authority()).is_none()
    };
    assert!(passes(Some(with(&[old]))) && passes(Some(with(&[new]))));
    let (swapped, upheld) = (History::found(Mode::Governance).anchor, Anchor { upheld: vec![coup], ..with(&[old]) });
    for head in [None, Some(swapped), Some(upheld), Some(with(&[])), Some(with(&[old, INVENTED]))] {
        assert!(!passes(head.clone()), "{head:?}");
    }
}

#[test]
fn a_loosened_map_needs_an_admins_signature() {
    let (mut history, loose) = (History::team(Mode::Governance), edited_map("high", "low"));
    let passes = |history: &History, head: &ZoneMap| check::map(&zone_map(), head, history.authority().now()).is_none();
    assert!(passes(&history, &edited_map("medium", "high")) && !passes(&history, &loose));
    history.publish(&ADMIN.person, Policy::new(Mode::Governance, loose.clone()));
    assert!(passes(&history, &loose));
}

#[test]
fn an_audit_view_must_be_what_its_event_renders_to() {
    let (mut history, task, _) = started(&[]);
    let (open, path) = (history.task(task), cycle_core::paths::audit(&history.task(task).id));
    history.close(&DEV.machine, task, &[PLAIN]);
    let closed = history.task(task);
    let view = cycle_core::views::audit(&closed).unwrap();
    let passes = |task: &Task, view: &str| check::audit_view(&path, view, Some(task.clone())).is_none();
    assert!(passes(&closed, &format!("\u{feff}{}", view.replace('\n', "\r\n"))));
    assert!(!passes(&open, &view) && !passes(&closed, &view.replace("files: 1", "files: 0")));
}

#[test]
fn a_memory_grant_that_survives_the_switch_passes_as_it_does_in_the_hook() {
    let mut history = History::team(Mode::Memory);
    let task = history.file(&DEV.machine, answered("T", &[]));
    let grant = history.start(&DEV.machine, task, "work");
    let policy = history.authority().now().next_policy(Mode::Governance, zone_map(), &[history.task(task)]);
    history.publish(&ADMIN.person, policy);
    assert!(writes(&history, task, grant, MIGRATION));
    let submitted = |mut history: History| {
        history.submit(&DEV.machine, task, grant, &[MIGRATION]);
        ci(&history, task, &migration())
    };
    assert_eq!(submitted(history.clone()), PASSES);
    history.renew(&DEV.machine, task, grant);
    assert_eq!(submitted(history), ["zone"]);
}
