//! What grants and approvals open, and the gate that issues a grant.

use cycle_core::{Check, TaskMode, gate::start};

use crate::cast::*;

/// The zones that a start by dev still lacks approval for and would ask about, or the checks that it fails.
fn gate(history: &History, task: EventId, on_branch: &[Task]) -> Result<(usize, usize), Vec<&'static str>> {
    let authority = history.authority();
    let (author, maps) = (Signatory::now(&authority, DEV.machine.id(), None, true), maps(history, &authority, None));
    start::judge(&history.task(task), &history.starting(task, "work"), &author, &maps, on_branch, history.clock)
        .map(|approvals| (approvals.lacking.len(), approvals.to_ask.len()))
        .map_err(|refusal| checks(&refusal))
}

#[test]
fn a_start_asks_once_for_each_high_risk_zone() {
    let (mut history, task) = todo(&["schema", "billing"]);
    assert_eq!(gate(&history, task, &[]), Ok((1, 1)));
    let request = history.ask(&DEV.machine, task, "schema", "work");
    assert_eq!(gate(&history, task, &[]), Ok((1, 0)));
    history.approve(&OWNER.person, task, request);
    assert_eq!(gate(&history, task, &[]), Ok((0, 0)));
    let grant = history.start(&DEV.machine, task, "work");
    history.pause(&DEV.machine, task, grant);
    assert_eq!(gate(&history, task, &[]), Ok((0, 0)));
}

#[test]
fn a_refused_start_lists_every_failed_check() {
    let (mut history, running, _) = started(&[]);
    let task = history.file(&DEV.machine, Fields { goal: None, ..answered("Second", &["nowhere"]) });
    assert_eq!(gate(&history, task, &[history.task(running)]), Err(vec!["goal", "zone", "branch"]));
}

#[test]
fn a_grant_opens_what_was_declared_until_it_expires_and_nothing_widens_it() {
    let (mut history, task, grant) = started(&["billing:read"]);
    history.scope(&DEV.machine, task, Fields { affected_zones: Some(claims(&["billing"])), ..Fields::default() });
    history.renew(&DEV.machine, task, grant);
    assert!(!writes(&history, task, grant, BILLING));
    let grant = take(&mut history, &DEV.machine, task, "work");
    assert!(writes(&history, task, grant, BILLING));
    history.clock = history.clock.plus(limits::DEFAULT_TTL);
    assert!(!writes(&history, task, grant, BILLING));
    let long = history.sign(
        &DEV.machine,
        Some(task),
        Body::Renewed(Renewal { grant, ttl: Span::days(8), note: String::new() }),
    );
    assert_eq!(history.failed(long), ["ttl"]);
}

#[test]
fn the_file_on_disk_tightens_at_once_and_never_loosens() {
    let (history, task, grant) = started(&["billing", "schema"]);
    let (authority, permit) = (history.authority(), permit(&history, task, grant));
    let allows = |local: Result<Option<&ZoneMap>, Failure>, path: &str| {
        let maps = Maps::new(authority.now(), local, None, Case::Sensitive);
        permit.may_touch(&maps, Target::Path(path), Access::Write, Moment::Working(history.clock)).is_open()
    };
    assert!(allows(Ok(Some(&zone_map())), BILLING));
    assert!(!allows(Ok(Some(&edited_map("medium", "high"))), BILLING));
    assert!(
        !allows(Ok(Some(&edited_map("high", "low"))), MIGRATION) && !allows(Ok(Some(&ZoneMap::default())), MIGRATION)
    );
    let broken = || Err(Failure::of(Check::Map, "broken"));
    assert!(!allows(broken(), BILLING) && allows(broken(), PLAIN));
}

#[test]
fn only_an_owners_person_key_approves_or_an_admin_who_breaks_the_glass() {
    let (mut history, task, grant) = started(&["schema"]);
    let request = history.ask(&DEV.machine, task, "schema", "work");
    for (key, check) in [(&OWNER.machine, "person"), (&DEV.person, "owner"), (&ADMIN.person, "owner")] {
        let approval = history.approve(key, task, request);
        assert_eq!(history.failed(approval), [check]);
    }
    for (key, opens) in [(&DEV.person, false), (&ADMIN.person, true)] {
        history.sign(
            key,
            Some(task),
            Body::Approved(Approval { request, ttl: None, break_glass: Some("Away".into()) }),
        );
        assert_eq!(writes(&history, task, grant, MIGRATION), opens);
    }
}

#[test]
fn an_approval_is_for_one_holder_branch_and_zone() {
    let (mut history, task, grant, _) = approved();
    assert!(writes(&history, task, grant, MIGRATION) && !writes(&history, task, grant, ".env"));
    for (key, branch, opens) in
        [(&ADMIN.machine, "work", false), (&DEV.machine, "other", false), (&DEV.machine, "work", true)]
    {
        let grant = take(&mut history, key, task, branch);
        assert_eq!(writes(&history, task, grant, MIGRATION), opens);
    }
}

#[test]
fn an_edit_of_the_goal_voids_an_approval_in_either_order() {
    for notes in [0, 3] {
        let (mut history, task, grant) = started(&["schema"]);
        let edit = |it: &mut History| {
            (0..notes).for_each(|_| _ = it.note(&DEV.machine, task, "Later"));
            it.scope(&DEV.machine, task, Fields { non_goals: Some("None at all".into()), ..Fields::default() })
        };
        let approve = |it: &mut History| {
            it.scope(&DEV.machine, task, Fields::titled("A title is no goal"));
            let request = it.ask(&DEV.machine, task, "schema", "work");
            it.approve(&OWNER.person, task, request);
            assert!(writes(it, task, grant, MIGRATION));
        };
        apart(&mut history, edit, approve);
        assert!(!writes(&history, task, grant, MIGRATION));
    }
}

#[test]
fn a_denial_beats_every_approval_that_has_not_seen_it() {
    let (mut history, task, grant, request) = approved();
    let insist = |it: &mut History| [(); 3].map(|()| it.approve(&OWNER.person, task, request));
    apart(&mut history, insist, |it| it.deny(&OWNER.person, task, request));
    assert!(!writes(&history, task, grant, MIGRATION));
    history.approve(&OWNER.person, task, request);
    assert!(writes(&history, task, grant, MIGRATION));
}

#[test]
fn an_approval_lapses_after_seven_days_or_its_hours() {
    for (ttl, lasts) in [(None, Span::days(7)), (Some(Span::hours(2)), Span::hours(2))] {
        let (mut history, task, grant) = started(&["schema"]);
        let request = history.ask(&DEV.machine, task, "schema", "work");
        history.sign(&OWNER.person, Some(task), Body::Approved(Approval { request, ttl, break_glass: None }));
        history.clock = history.clock.plus(Span(lasts.0 - 120));
        for opens in [true, false] {
            history.renew(&DEV.machine, task, grant);
            assert_eq!(writes(&history, task, grant, MIGRATION), opens);
        }
    }
}

#[test]
fn an_approval_ends_when_the_zone_changes_hands() {
    let (mut history, task, grant, _) = approved();
    history.publish(&ADMIN.person, Policy::new(Mode::Governance, edited_map("owner@", "admin@")));
    assert!(!writes(&history, task, grant, MIGRATION));
}

fn spike(zones: &[&str]) -> (History, EventId) {
    let (mut history, task) = todo(zones);
    history.scope(&DEV.machine, task, Fields { mode: Some(TaskMode::Spike), ..Fields::default() });
    (history, task)
}

#[test]
fn a_spike_never_writes_the_schema() {
    let (mut history, task) = spike(&["schema"]);
    assert_eq!(gate(&history, task, &[]), Err(vec!["spike"]));
    let grant = history.start(&DEV.machine, task, "work");
    let request = history.ask(&DEV.machine, task, "schema", "work");
    history.approve(&OWNER.person, task, request);
    history.scope(&DEV.machine, task, Fields { mode: Some(TaskMode::Standard), ..Fields::default() });
    assert!(!writes(&history, task, grant, MIGRATION));
}

#[test]
fn a_spikes_box_runs_seven_days_from_a_members_first_start() {
    let (mut history, task) = spike(&[]);
    history.start(&GUEST.machine, task, "theirs");
    history.clock = history.clock.plus(Span::days(30));
    let grant = take(&mut history, &DEV.machine, task, "work");
    history.clock = history.clock.plus(Span(limits::SPIKE_BOX.0 - 120));
    for is_live in [true, false] {
        history.renew(&DEV.machine, task, grant);
        assert_eq!(writes(&history, task, grant, PLAIN), is_live);
    }
    history.pause(&DEV.machine, task, grant);
    assert_eq!(gate(&history, task, &[]), Err(vec!["spike"]));
}

#[test]
fn a_branch_that_is_cut_anew_warns_of_another_keys_work_on_it() {
    let (mut history, task, grant) = started(&[]);
    let is_quiet = |history: &History, branch: &str, by: &User| {
        cycle_core::gate::start::work_elsewhere(&history.task(task), branch, by.machine.id()).is_none()
    };
    assert!(is_quiet(&history, "work", &OWNER));
    history.submit(&DEV.machine, task, grant, &[PLAIN]);
    assert!(!is_quiet(&history, "work", &OWNER));
    assert!(is_quiet(&history, "other", &OWNER) && is_quiet(&history, "work", &DEV));
}

#[test]
fn a_clearance_names_its_approvers_or_its_first_expiry() {
    let (mut history, task, grant) = started(&["schema", "billing"]);
    let ask = |history: &History, path| {
        let (authority, moment) = (history.authority(), Moment::Working(history.clock));
        permit(history, task, grant).may_touch(
            &maps(history, &authority, None),
            Target::Path(path),
            Access::Write,
            moment,
        )
    };
    assert!(
        matches!(ask(&history, MIGRATION), Clearance::NeedsApproval { approvers, .. } if approvers == [OWNER.person.email.clone()])
    );
    assert_eq!(ask(&history, BILLING), Clearance::Open { until: Some(permit(&history, task, grant).until) });
    let request = history.ask(&DEV.machine, task, "schema", "work");
    let approval = Approval { request, ttl: Some(Span::hours(1)), break_glass: None };
    history.sign(&OWNER.person, Some(task), Body::Approved(approval));
    assert_eq!(ask(&history, MIGRATION), Clearance::Open { until: Some(history.clock.plus(Span::hours(1))) });
    history.clock = history.clock.plus(Span::days(1));
    assert!(matches!(ask(&history, BILLING), Clearance::Closed(failure) if failure.is(Check::Expired)));
}

#[test]
fn json_gives_the_expiry_that_the_hook_goes_by() {
    let (mut history, task, grant) = started(&[]);
    history.publish(&ADMIN.person, Policy { max_ttl: Span::hours(1), ..Policy::new(Mode::Governance, zone_map()) });
    let shown = &cycle_core::views::json::task(&history.task(task))["grants"][0]["expires"];
    assert_eq!(*shown, history.task(task).grants[0].issued.plus(Span::hours(1)).to_string());
    assert_eq!(*shown, permit(&history, task, grant).until.to_string());
}
