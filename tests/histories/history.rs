//! One history: what the generator knows so far, and the choice of its next step.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{
    clocks,
    project::{LINES, Project, Team},
    repo::Repo,
};

/// Commits that somebody was allowed to write, and for which a record was signed.
#[derive(Clone)]
pub struct Work {
    /// What the counts call it.
    pub kind: &'static str,
    pub branch: String,
    pub base: String,
    pub commits: Vec<String>,
    /// The tasks that are in review until it lands.
    pub in_review: Vec<String>,
    /// Whether one record holds all of it, so that no part may land alone.
    pub is_one_record: bool,
}

impl Work {
    pub fn head(&self) -> &str {
        self.commits.last().unwrap()
    }
}

/// A history has two parts, and each ends with an audit and a close.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// Work and forgeries, under members and rules that never change.
    First,
    /// Adds withdrawals, late signatures, release branches, wrong dates and other clones.
    Second,
}

/// What `audit` says of a change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    OnTime,
    Late,
    Uncovered,
}

/// A commit and a path.
pub type Change = (String, String);

pub struct History {
    pub part: Part,
    pub rng: Rng,
    /// If set, it draws the members' clocks.
    pub clocks: Option<Rng>,
    pub team: Team,
    pub repo: Repo,
    /// The trunk at the start, and after each landing.
    pub trunks: Vec<String>,
    /// The branches that have landed.
    pub landed: Vec<String>,
    /// Work that waits to land.
    pub ready: Vec<Work>,
    /// Whether `--close-merged` must close a task or must leave it. A task that was undone or tampered with is absent.
    pub must_close: BTreeMap<String, bool>,
    /// The verdicts that `audit` must give. Any other zoned change must be covered and on time.
    pub verdicts: BTreeMap<Change, Verdict>,
    /// The zoned changes of each refused branch that was forced in commit by commit. Some of them may be honest, so
    /// `verdicts` does not apply: `audit` must only not call them all covered and on time.
    pub forced_rebases: Vec<Vec<Change>>,
    /// The protected branches besides the trunk, with their tips.
    pub releases: BTreeMap<String, String>,
    pub is_colleague_removed: bool,
    pub is_policy_tightened: bool,
    /// Lines that nobody has edited, far enough apart to merge cleanly.
    pub free_lines: Vec<usize>,
    /// Files that somebody deleted, renamed or changed the mode of. Each is taken once, so that a forgery never happens
    /// to be what another task was allowed to do.
    pub taken: BTreeSet<String>,
    pub steps: Vec<String>,
    pub outcomes: Vec<String>,
    pub has_failed: bool,
    names: usize,
}

impl History {
    pub fn new(project: &Project, seed: u64) -> Self {
        let (team, mut rng) = (project.copy(), Rng::with_seed(seed));
        let repo = Repo::new(team.dev.clone());
        let mut free_lines: Vec<_> = (0..LINES).step_by(3).collect();
        rng.shuffle(&mut free_lines);
        Self {
            trunks: vec![repo.read_ref("heads/main").unwrap()],
            rng,
            clocks: clocks::of_seed(seed),
            team,
            repo,
            landed: Vec::new(),
            ready: Vec::new(),
            must_close: BTreeMap::new(),
            part: Part::First,
            verdicts: BTreeMap::new(),
            forced_rebases: Vec::new(),
            releases: BTreeMap::new(),
            is_colleague_removed: false,
            is_policy_tightened: false,
            free_lines,
            taken: BTreeSet::new(),
            steps: Vec::new(),
            outcomes: Vec::new(),
            has_failed: false,
            names: 0,
        }
    }

    pub fn run(&mut self, last_part: Part) {
        self.first_part();
        if last_part == Part::Second {
            self.part = Part::Second;
            self.second_part();
        }
    }

    /// A change to what this draws from `rng` changes the histories of the seeds that once failed.
    fn first_part(&mut self) {
        if self.rng.bool() {
            let work = self.task();
            self.ready.push(work);
        }
        for _ in 0..self.rng.usize(2..=3) {
            match self.rng.u8(..20) {
                0..=7 => {
                    let work = self.next_work();
                    self.land(work);
                }
                8..=9 => self.stack(),
                10 => self.gather(),
                11..=12 => self.bot(),
                13..=15 if self.trunks.len() > 1 => self.revert(),
                13..=15 => {
                    let work = self.task();
                    self.land(work);
                }
                16 => self.edit_through_a_rename(),
                17 => self.withdrawn_approval(),
                18 => self.guest_task(),
                _ => self.forge_without_a_task(),
            }
            if self.trunks.len() > 1 && self.one_in(4) {
                self.roll_back();
            }
        }
        if let Some(work) = self.ready.pop().filter(|_| !self.one_in(4)) {
            self.land(work);
        }
        self.end();
    }

    fn second_part(&mut self) {
        if self.rng.bool() {
            self.step("from here on, commits have wrong dates".into());
            self.repo.wrong_dates = Some(self.rng.fork());
        }
        if self.one_in(3) {
            let work = self.task();
            self.ready.push(work);
        }
        for _ in 0..2 {
            match self.rng.u8(..20) {
                0..=8 => self.withdrawal(),
                9..=11 => self.sign_late(),
                12..=13 => self.backport(),
                14 => self.two_sign_offs(),
                15 => self.undone_edit(),
                16 => {
                    let work = self.task();
                    if self.merge(work).is_some() {
                        self.revert();
                    }
                }
                17 => self.stack(),
                _ => {
                    let work = self.next_work();
                    self.land(work);
                }
            }
            if self.one_in(6) {
                self.prune_the_host();
            }
        }
        if let Some(work) = self.ready.pop() {
            self.land(work);
        }
        if self.trunks.len() > 1 && self.one_in(4) {
            self.roll_back();
        }
        self.end();
        if self.one_in(4) {
            self.waiting_revert();
            self.end();
        }
    }

    /// Work that was waiting, or a new task.
    pub fn next_work(&mut self) -> Work {
        if !self.ready.is_empty() && self.rng.bool() { self.ready.remove(0) } else { self.task() }
    }

    pub fn trunk(&self) -> String {
        self.trunks.last().unwrap().clone()
    }

    /// The trunk as it is, or as it was.
    pub fn some_trunk(&mut self) -> String {
        self.rng.choice(&self.trunks).unwrap().clone()
    }

    pub fn move_trunk(&mut self, commit: &str) {
        self.repo.move_protected("main", commit);
        self.repo.write_ref("heads/main", Some(commit));
        self.trunks.push(commit.into());
    }

    /// After a close, or after work on the trunk was undone, nothing more is required of the tasks that had landed.
    pub fn forget_landed_tasks(&mut self) {
        self.must_close.retain(|_, has_landed| !*has_landed);
    }

    pub fn one_in(&mut self, n: u8) -> bool {
        self.rng.u8(..n) == 0
    }

    /// As [`Self::one_in`], but false in the first part, where it draws nothing.
    pub fn later_one_in(&mut self, n: u8) -> bool {
        self.part == Part::Second && self.one_in(n)
    }

    /// A name that this history has not used.
    pub fn name(&mut self, start: &str) -> String {
        self.names += 1;
        format!("{start}-{}", self.names)
    }

    pub fn step(&mut self, text: String) {
        self.steps.push(text);
    }

    pub fn fault(&mut self, text: String) {
        self.step(format!("WRONG: {}", text.trim_end().replace('\n', "\n      ")));
        self.has_failed = true;
    }

    /// Passes on what git gave, and counts a conflict, which is neither honest nor forbidden.
    pub fn if_clean<T>(&mut self, merged: Option<T>) -> Option<T> {
        if merged.is_none() {
            self.step("git finds a conflict".into());
            self.outcomes.push("not judged: git finds a conflict".into());
        }
        merged
    }
}
