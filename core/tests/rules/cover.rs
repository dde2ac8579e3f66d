//! Which record covers a file change, before it lands and afterwards.

use std::cell::RefCell;

use cycle_core::cover::{Cover, Landing, Uncovered};

use crate::{
    cast::*,
    ci::{Edit, Git, edit_of, entry},
};

const OTHER: &str = "src/billing/rate.rs";

fn changes(edits: &[Edit]) -> Diff {
    let mut diff = diff(&edits.iter().map(|edit| edit.0).collect::<Vec<_>>());
    for (file, (_, before, after)) in diff.files.iter_mut().zip(edits) {
        (file.before, file.blob) = (entry(before), Some((*after).into()));
    }
    diff
}

/// A board, and its tasks.
struct Team(History, Vec<EventId>);

impl Team {
    fn new() -> Self {
        let mut team = Self(History::team(Mode::Governance), Vec::new());
        team.sees(0, false);
        team
    }

    /// A new task of dev's that declares `zones` and submits `edits`.
    fn submits(&mut self, zones: &[&str], edits: &[Edit]) -> EventId {
        self.submits_in_steps(zones, &[], edits)
    }

    /// The same, where its commits take these `steps`.
    fn submits_in_steps(&mut self, zones: &[&str], steps: &[Edit], edits: &[Edit]) -> EventId {
        let task = self.0.file(&DEV.machine, answered("Work", zones));
        self.1.push(task);
        self.submits_diff(task, Diff { steps: changes(steps).files, ..changes(edits) });
        task
    }

    fn submits_again(&mut self, task: EventId, edits: &[Edit]) {
        self.submits_diff(task, changes(edits));
    }

    fn submits_diff(&mut self, task: EventId, diff: Diff) {
        let ends = vec![take(&mut self.0, &DEV.machine, task, "work")];
        let (observed, evidence, note) = Default::default();
        let submission = Submission { ends, diff, observed, evidence, guard_change: None, note };
        self.0.sign(&DEV.machine, Some(task), Body::Submitted(Box::new(submission)));
    }

    fn signs_off(&mut self, by: &Key, task: EventId, edits: &[Edit]) -> EventId {
        let (zone, mode, text) = ("schema".parse().unwrap(), Access::Write, || "Read".to_owned());
        let ask = Ask { zone, mode, branch: "work".into(), reason: text(), alternative: text(), paths: Vec::new() };
        let zones = vec![ask.zone.clone()];
        self.0.sign(
            by,
            Some(task),
            Body::ContentRequested(Box::new(ContentAsk { ask, content: changes(edits), zones })),
        )
    }

    /// From now on, each signer has seen so many commits of the trunk.
    fn sees(&mut self, commits: usize, offline: bool) {
        let commits = [("main".into(), commits.to_string())].into();
        self.0.tips = Some(BranchTips { protected: vec!["main".into()], commits, offline });
    }

    fn tasks(&self) -> Vec<Task> {
        self.1.iter().map(|task| self.0.task(*task)).collect()
    }

    /// What `check` says of each file: how many records cover it, or why none does.
    fn lands(&self, git: &Git, edits: &[Edit]) -> String {
        let landing = Landing::new(Some(&git.tip()), None, &changes(edits).files);
        words(git.ask(&self.0, &self.tasks(), |judge, trunk| judge.check(trunk, &landing)).into_values())
    }

    /// What `audit` says of each commit.
    fn audited(&self, landed: &[Edit<'static>]) -> String {
        let git = Git { landed: landed.into(), ..Git::default() };
        let rows = git.ask(&self.0, &self.tasks(), |judge, trunk| judge.audit(trunk, trunk.after("0").unwrap(), || ()));
        words(rows.into_iter().map(|row| row.verdict))
    }
}

fn words(verdicts: impl Iterator<Item = Result<Cover, Uncovered>>) -> String {
    let word = |verdict: Result<Cover, _>| match verdict {
        Ok(cover) if cover.is_late => "late".into(),
        Ok(cover) if cover.agreed.iter().any(|it| it.content) => "signed off".into(),
        Ok(cover) => cover.records.len().to_string(),
        Err(Uncovered::NoRecord) => "none".into(),
        Err(Uncovered::Refused(..) | Uncovered::Loosened(_) | Uncovered::Rebased(_)) => "refused".into(),
        Err(Uncovered::Spent(_)) => "spent".into(),
        Err(Uncovered::Partial(..)) => "partial".to_owned(),
    };
    verdicts.map(word).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_record_covers_its_change_and_a_clean_merge_of_it_whether_or_not_its_blob_is_lost() {
    let mut team = Team::new();
    team.submits(&["billing"], &[(BILLING, "aaa", "baa")]);
    let cases = [
        ("aaa", "baa", "1"),
        ("aac", "bac", "1"),
        ("aac", "baa", "none"),
        ("aac", "bxc", "none"),
        ("caa", "baa", "none"),
        ("baa", "aaa", "none"),
    ];
    for lost in [&[][..], &["baa"]] {
        for (before, after, verdict) in cases {
            let git = Git { lost: RefCell::new(lost.iter().copied().collect()), ..Git::default() };
            assert_eq!(team.lands(&git, &[(BILLING, before, after)]), verdict, "{before} {after} {lost:?}");
        }
    }
}

/// [`changes`], where each file has the digest of the edit at the same position in `named`.
fn with_edits(edits: &[Edit], named: &[Edit]) -> Diff {
    let mut diff = changes(edits);
    for (file, named) in diff.files.iter_mut().zip(changes(named).files) {
        file.edit = Some(edit_of(&named.change()).digest());
    }
    diff
}

#[test]
fn a_digest_needs_no_blob_and_has_only_the_authority_of_its_own_record() {
    let (mut team, honest) = (Team::new(), [(BILLING, "aaaaa", "baaaa")]);
    let [entitled, other] = [&["billing"][..], &[]].map(|zones| team.submits(zones, &[]));
    team.submits_diff(entitled, with_edits(&honest, &honest));
    team.submits_diff(other, with_edits(&honest, &[(BILLING, "aaaaa", "xaaaa")]));
    let git = Git { lost: RefCell::new(["aaaaa", "baaaa"].into()), ..Git::default() };
    let verdicts = ["baaac", "xaaac", "baaaa"].map(|after| team.lands(&git, &[(BILLING, "aaaac", after)]));
    assert_eq!(verdicts, ["1", "refused", "none"]);
}

#[test]
fn only_a_zoned_file_that_is_no_secret_gets_a_digest() {
    let history = History::team(Mode::Governance);
    let (mut diff, authority) = (diff(&[PLAIN, BILLING, "src/billing/.env"]), history.authority());
    let named: Vec<_> = diff.edited(&maps(&history, &authority, None)).map(|file| file.path.clone()).collect();
    assert_eq!(named, [BILLING]);
}

#[test]
fn records_apply_one_after_another_and_each_needs_its_own_authority() {
    let (mut team, git) = (Team::new(), Git::default());
    team.submits(&["billing"], &[(BILLING, "aaa", "baa")]);
    team.submits(&["billing"], &[(BILLING, "baa", "caa")]);
    team.submits(&[], &[(BILLING, "caa", "cda")]);
    assert_eq!(team.lands(&git, &[(BILLING, "aaa", "caa")]), "2");
    assert_eq!(team.lands(&git, &[(BILLING, "aaa", "cda")]), "refused");
}

#[test]
fn a_records_zoned_changes_land_together_or_are_in_the_base_already() {
    let mut team = Team::new();
    let [first, second, plain] = [BILLING, OTHER, PLAIN].map(|path| (path, "aaa", "baa"));
    team.submits(&["billing"], &[first, second, plain]);
    assert_eq!(team.lands(&Git::default(), &[first, second]), "1, 1");
    assert_eq!(team.lands(&Git::default(), &[first]), "partial");
    assert_eq!(team.lands(&Git { landed: vec![second], ..Git::default() }, &[first]), "1");
}

#[test]
fn a_record_that_has_landed_cannot_land_again_after_a_revert() {
    let (mut team, edit) = (Team::new(), (BILLING, "aaa", "baa"));
    team.submits(&["billing"], &[edit]);
    assert_eq!(team.lands(&Git { landed: vec![edit, (BILLING, "baa", "aaa")], ..Git::default() }, &[edit]), "spent");
}

#[test]
fn only_the_latest_submission_covers_and_then_only_the_close() {
    let (mut team, edits) = (Team::new(), ["baa", "caa", "daa"].map(|after| [(BILLING, "aaa", after)]));
    let verdicts = |team: &Team| edits.map(|edit| team.lands(&Git::default(), &edit));
    let task = team.submits(&["billing"], &edits[0]);
    team.submits_again(task, &edits[1]);
    assert_eq!(verdicts(&team), ["refused", "1", "none"]);
    let closing = Closing { diff: changes(&edits[2]), ..team.0.closing(task, &[]) };
    team.0.sign(&DEV.machine, Some(task), Body::Closed(Box::new(closing)));
    assert_eq!(verdicts(&team), ["refused", "refused", "1"]);
}

#[test]
fn only_an_owners_sign_off_covers_and_only_that_content_until_it_is_withdrawn() {
    let (mut team, git, edit) = (Team::new(), Git::default(), [(MIGRATION, "aaa", "baa")]);
    let task = team.submits(&["schema"], &edit);
    team.signs_off(&DEV.person, task, &edit);
    assert_eq!(team.lands(&git, &edit), "refused");
    let request = team.signs_off(&OWNER.person, task, &edit);
    assert_eq!(team.lands(&git, &edit), "signed off");
    assert_eq!(team.lands(&git, &[(MIGRATION, "aaa", "bba")]), "none");

    let mut later = Team(team.0.clone(), vec![task]);
    later.submits_again(task, &[(MIGRATION, "aaa", "caa")]);
    assert_eq!(later.lands(&git, &[(MIGRATION, "aaa", "caa")]), "refused");
    team.0.deny(&OWNER.person, task, request);
    assert_eq!(team.lands(&git, &edit), "refused");
}

#[test]
fn a_withdrawal_counts_against_a_commit_that_it_had_not_seen_whatever_the_clocks_say() {
    let edit = [(MIGRATION, "aaa", "baa")];
    for (seen, verdict) in [(0, "refused"), (1, "signed off")] {
        let mut team = Team::new();
        let task = team.submits(&["schema"], &edit);
        let request = team.signs_off(&OWNER.person, task, &edit);
        team.sees(seen, false);
        team.0.deny(&OWNER.person, task, request);
        assert_eq!(team.audited(&edit), verdict);
    }
}

#[test]
fn a_record_that_had_seen_its_landing_is_late_and_a_start_that_had_covers_nothing() {
    let (mut team, edit) = (Team::new(), [(BILLING, "aaa", "baa")]);
    team.sees(1, false);
    team.submits(&["billing"], &edit);
    assert_eq!(team.audited(&edit), "refused");

    let (mut team, edit) = (Team::new(), [(MIGRATION, "aaa", "baa")]);
    let task = team.submits(&["schema"], &edit);
    team.sees(1, false);
    team.signs_off(&OWNER.person, task, &edit);
    assert_eq!(team.audited(&edit), "late");
}

#[test]
fn a_rebased_branch_is_judged_as_a_whole_and_lands_once() {
    let mut team = Team::new();
    let (first, second, revert) = ((BILLING, "aaa", "baa"), (BILLING, "baa", "bca"), (BILLING, "bca", "aaa"));
    team.submits_in_steps(&["billing"], &[first, second], &[(BILLING, "aaa", "bca")]);
    assert_eq!(team.audited(&[(BILLING, "aaa", "xaa"), (BILLING, "xaa", "bca")]), "none, none");
    assert_eq!(team.audited(&[first]), "none");
    assert_eq!(team.audited(&[first, second]), "1, 1");
    assert_eq!(team.audited(&[first, second, revert, (BILLING, "aaa", "bca")]), "1, 1, none, spent");
    assert_eq!(team.audited(&[first, second, revert, (BILLING, "aaa", "bca"), revert]), "1, 1, none, spent, none");
    assert_eq!(team.audited(&[first, second, revert, first, (BILLING, "baa", "aaa")]), "1, 1, none, none, none");
    assert_eq!(team.audited(&[first, second, (BILLING, "bca", "baa"), second]), "1, 1, none, spent");
}

#[test]
fn the_rest_of_a_record_lands_only_on_its_first_commits() {
    let mut team = Team::new();
    let steps = [(BILLING, "aaa", "bba"), (BILLING, "bba", "cba")];
    team.submits_in_steps(&["billing"], &steps, &[(BILLING, "aaa", "cba")]);
    let cases = [
        ("bba", "cba", "1"),
        ("bbx", "cbx", "1"),
        ("baa", "caa", "none"),
        ("bbx", "cba", "none"),
        ("xba", "cba", "none"),
    ];
    for (before, after, verdict) in cases {
        assert_eq!(team.lands(&Git::default(), &[(BILLING, before, after)]), verdict, "{before} {after}");
    }
}

#[test]
fn a_line_that_a_record_adds_and_drops_again_is_not_its_to_delete() {
    let mut team = Team::new();
    let steps = [(BILLING, "aaa", "aab"), (BILLING, "aab", "caa")];
    team.submits_in_steps(&["billing"], &steps, &[(BILLING, "aaa", "caa")]);
    assert_eq!(["cab", "caa"].map(|after| team.lands(&Git::default(), &[(BILLING, "aab", after)])), ["1", "none"]);
}

#[test]
fn only_all_of_the_latest_submission_lands_a_task() {
    let (mut team, first, second) = (Team::new(), (PLAIN, "aaa", "baa"), (BILLING, "aaa", "baa"));
    let has_landed = |team: &Team, landed: &[Edit<'static>]| {
        let (git, tasks) = (Git { landed: landed.into(), ..Git::default() }, team.tasks());
        git.ask(&team.0, &tasks, |judge, _| judge.landing_of(&tasks[0]).map(|it| it.is_whole))
    };
    let task = team.submits(&["billing"], &[first]);
    assert_eq!([has_landed(&team, &[]), has_landed(&team, &[first])], [None, Some(true)]);
    team.submits_again(task, &[first, second]);
    assert_eq!([has_landed(&team, &[first]), has_landed(&team, &[first, second])], [Some(false), Some(true)]);
}

#[test]
fn a_check_finds_a_record_among_a_files_latest_tasks_and_no_older_one() {
    let (mut team, edit) = (Team::new(), [(BILLING, "aaa", "baa")]);
    team.submits(&["billing"], &edit);
    (1..cycle_core::limits::CHECKED_TASKS).for_each(|_| _ = team.submits(&["billing"], &[(BILLING, "xxx", "yyy")]));
    assert_eq!(team.lands(&Git::default(), &edit), "1");
    team.submits(&["billing"], &[(BILLING, "xxx", "yyy")]);
    assert_eq!(team.lands(&Git::default(), &edit), "none");
}
