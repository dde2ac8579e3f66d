//! The closing gate.

use cycle_core::{Digest, FileStatus, QualityGate, gate::close, paths::is_record};

use crate::cast::*;

fn saw(paths: &[&str]) -> Vec<Observation> {
    let paths = paths.iter().map(|path| path.to_string()).collect();
    vec![Observation {
        stream: Digest::of(b"tree"),
        mutations: 1,
        blocks: 0,
        paths,
        reverted: vec![],
        resolved: vec![],
        shown: vec![],
    }]
}

/// Judges a close of `paths`, all observed, with `local` on disk, after `edit`.
fn judge(
    (history, task): (&History, EventId),
    by: &Key,
    paths: &[&str],
    local: Option<&ZoneMap>,
    edit: impl FnOnce(&mut close::Close),
) -> close::Verdict {
    let (authority, task, mut diff) = (history.authority(), history.task(task), diff(paths));
    let (author, maps) = (Signatory::now(&authority, by.id(), None, false), maps(history, &authority, local));
    diff.files.iter_mut().for_each(|file| file.zones.clear());
    let mut close = close::Close {
        task: &task,
        grant: task.latest_grant(),
        author: &author,
        maps: &maps,
        diff,
        observed: saw(paths),
        evidence: Vec::new(),
        guard_change: None,
        overridden: None,
        lessons: Vec::new(),
        note: String::new(),
        now: history.clock,
    };
    edit(&mut close);
    close::judge(close)
}

pub fn plainly(history: &History, task: EventId, paths: &[&str]) -> close::Verdict {
    judge((history, task), &DEV.machine, paths, None, |_| ())
}

/// The failed checks, a bar, and the kinds of exception.
fn told(verdict: close::Verdict) -> String {
    let kinds: Vec<_> = verdict.closing.exceptions.iter().map(|exception| exception.kind.as_str()).collect();
    format!("{}|{}", checks(&verdict.refusal).join(" "), kinds.join(" "))
}

#[test]
fn an_exemption_counts_only_once_it_is_published() {
    let (history, task, _) = started(&["billing"]);
    let everything = ZoneMap { unprotected: vec!["**".parse().unwrap()], ..ZoneMap::default() };
    assert_eq!(told(judge((&history, task), &DEV.machine, &[PLAIN], Some(&everything), |_| ())), "|unzoned");
    assert_eq!(told(judge((&history, task), &DEV.machine, &["Cargo.lock"], Some(&ZoneMap::default()), |_| ())), "|");
}

#[test]
fn governance_refuses_a_zone_that_is_not_open_for_writing() {
    let cases = [
        ("billing", BILLING, "|"),
        ("billing:read", BILLING, "zone|undeclared"),
        ("schema", MIGRATION, "zone|"),
        ("billing", PLAIN, "|unzoned"),
        ("billing", "Cargo.lock", "|"),
        ("billing", ".zones/zones.yml", "guard_change|guard_change"),
    ];
    for (zone, path, expected) in cases {
        let (history, task, _) = started(&[zone]);
        assert_eq!(told(plainly(&history, task, &[path])), expected, "{zone} {path}");
    }
}

#[test]
fn memory_reports_and_refuses_only_missing_evidence() {
    let mut history = History::team(Mode::Memory);
    let task = history.file(&DEV.machine, Fields { quality_gate: Some(QualityGate::QaSignOff), ..answered("T", &[]) });
    history.start(&DEV.machine, task, "work");
    assert_eq!(told(plainly(&history, task, &[MIGRATION, ".mcp.json"])), "evidence|undeclared guard_change");
    let evidence = Evidence { location: "https://example.com/qa".into(), hash: None, by: None, at: history.clock };
    assert_eq!(
        told(judge((&history, task), &DEV.machine, &[MIGRATION], None, |it| it.evidence.push(evidence))),
        "|undeclared"
    );
}

#[test]
fn a_file_renamed_out_of_a_zone_counts_as_touched() {
    let (history, task, _) = started(&[]);
    let deleted = |it: &mut close::Close| it.diff.files[0].status = FileStatus::Deleted;
    let verdict = judge((&history, task), &DEV.machine, &["migrations/ré sumé.sql", "ré sumé.sql"], None, deleted);
    assert!(verdict.refusal.summary().ends_with("Written: migrations/ré sumé.sql"));
}

#[test]
fn editing_the_map_on_the_branch_frees_nothing() {
    let (history, task, _) = started(&[]);
    let generated = ZoneMap { generated: vec!["migrations/**".parse().unwrap()], ..ZoneMap::default() };
    let explained = |it: &mut close::Close| it.guard_change = Some("Tidying".into());
    let verdict = judge((&history, task), &DEV.machine, &[MIGRATION, ".zones/zones.yml"], Some(&generated), explained);
    assert_eq!(told(verdict), "zone|undeclared guard_change");
}

#[test]
fn views_are_no_tasks_change() {
    assert!(
        is_record(".zones/audit/CC-ABC123.md") && !is_record(".zones/zones.yml") && !is_record(".zones/audit/x.sh")
    );
}

#[test]
fn unseen_work_is_an_exception_and_half_seen_work_needs_a_persons_override() {
    let (history, task, _) = started(&["billing"]);
    let close = |by: &Key, observed: Vec<Observation>, why: Option<&str>| {
        told(judge((&history, task), by, &[BILLING], None, |it| {
            (it.observed, it.overridden) = (observed, why.map(Into::into))
        }))
    };
    assert_eq!(close(&DEV.machine, Vec::new(), None), "|unobserved");
    assert_eq!(close(&DEV.machine, saw(&[PLAIN]), None), "unobserved|unobserved");
    assert_eq!(close(&DEV.machine, saw(&[PLAIN]), Some("By hand")), "person|unobserved override");
    assert_eq!(close(&DEV.person, saw(&[PLAIN]), Some("By hand")), "|unobserved override");
}

#[test]
fn a_guests_report_has_no_say_in_a_members_close() {
    let (mut history, task) = todo(&["billing"]);
    history.start(&GUEST.machine, task, "theirs");
    history.sign(&GUEST.machine, Some(task), Body::Observed(Observations { observed: saw(&[PLAIN]) }));
    take(&mut history, &DEV.machine, task, "work");
    assert_eq!(told(judge((&history, task), &DEV.machine, &[BILLING], None, |it| it.observed.clear())), "|unobserved");
}

#[test]
fn the_record_tells_declared_from_amended_and_names_broken_glass() {
    let (mut history, task, _) = started(&["billing"]);
    let request = history.ask(&DEV.machine, task, "schema", "work");
    history.sign(
        &ADMIN.person,
        Some(task),
        Body::Approved(Approval { request, ttl: None, break_glass: Some("Away".into()) }),
    );
    let verdict = plainly(&history, task, &[BILLING, MIGRATION]);
    history.sign(&DEV.machine, Some(task), Body::Closed(Box::new(verdict.closing.clone())));
    assert_eq!(told(verdict), "|break_glass");
    let audit = history.task(task).audits.remove(0);
    assert_eq!(
        (audit.declared, audit.amended, audit.declaration_matches),
        (claims(&["billing"]), claims(&["schema"]), true)
    );
}

#[test]
fn a_change_too_large_to_name_still_closes_and_passes_check() {
    let (mut history, task, _) = started(&["billing"]);
    let paths: Vec<_> = (0..900).map(|n| format!("src/billing/{n:04000}")).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    let closing = plainly(&history, task, &paths).closing;
    assert_eq!((closing.diff.file_count(), closing.diff.unlisted.is_some()), (900, true));
    history.sign(&DEV.machine, Some(task), Body::Closed(Box::new(closing)));
    let mut files = diff(&paths).files;
    assert_eq!(ci(&history, task, &files), PASSES);
    files[899].blob = None;
    assert!(ci(&history, task, &files).contains(&"content"));
}
