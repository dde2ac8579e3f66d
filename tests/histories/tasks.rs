//! Honest work, up to its signed record: tasks, amendments and sign-offs.

use serde_json::Value;

use super::{
    checkouts::Pull,
    forgeries::Forgery,
    history::{History, Work},
    project::{BILLING, CRYPTO, LEDGER, SCHEMA, UNZONED, Zone},
    repo::Edits,
};
use crate::support::ANSWERS;

/// A task with a grant, whose branch is checked out.
pub struct Task {
    pub id: String,
    pub zones: Vec<&'static Zone>,
    /// The request for `schema` or `ledger` that the owners approved.
    pub request: Option<String>,
    pub work: Work,
}

impl Task {
    pub fn tip(&self) -> String {
        self.work.commits.last().unwrap_or(&self.work.base).clone()
    }
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap().into()
}

impl History {
    /// A task that is cut from the trunk, maybe from a stale one, and is submitted or closed.
    pub fn task(&mut self) -> Work {
        let base = self.some_trunk();
        let mut task = self.worked_task(&base);
        if self.one_in(4) {
            self.hand_in(&mut task, &["verify", "--close"]);
            return task.work;
        }
        self.hand_in(&mut task, &["submit"]);
        if self.one_in(6) {
            self.amend(&mut task);
        }
        task.work
    }

    /// A task on `base` whose last edits are not committed yet.
    pub fn worked_task(&mut self, base: &str) -> Task {
        let zones: &[_] = match self.rng.u8(..10) {
            0..=5 => &[BILLING],
            6 => &[BILLING, CRYPTO],
            7 => &[SCHEMA],
            _ => &[BILLING, SCHEMA],
        };
        let mut task = self.start(base, zones);
        for _ in 0..self.rng.choice([0, 0, 1, 1, 2]).unwrap() {
            self.work_on(&task);
            self.commit(&mut task);
        }
        if !task.work.commits.is_empty() && self.one_in(4) {
            self.try_the_open_grant(&task);
        }
        self.work_on(&task);
        task
    }

    pub fn start(&mut self, base: &str, zones: &[&'static Zone]) -> Task {
        let (branch, ids) = (self.name("task"), zones.iter().map(|zone| zone.id).collect::<Vec<_>>());
        let at = self.trunks.iter().position(|it| it == base).map_or("its parent".into(), |at| format!("trunk {at}"));
        self.step(format!("start {branch} on {at}, with the zones {ids:?}"));
        self.reset_clocks();
        self.repo.switch(&branch, base);
        let asked = if ids.contains(&LEDGER.id) { LEDGER.id } else { SCHEMA.id };
        let (dev, needs_approval) = (self.team.dev.clone(), ids.contains(&asked));
        let asks_later = needs_approval && self.rng.bool();
        let mut options = vec!["--here"];
        options.extend(ids.iter().filter(|id| !asks_later || **id != asked).flat_map(|id| ["--zone", id]));
        let (id, request) = if needs_approval && !asks_later {
            let waiting = dev.cycle(&[&["--json", "start", &branch], &ANSWERS[..], &options].concat()).exits(1).json();
            (text(&waiting["id"]), Some(text(&waiting["requests"][0]["id"])))
        } else {
            let ask = ["request-access", "--zone", asked, "--reason", "A column", "--alternative", "None"];
            (dev.start(&branch, &options), asks_later.then(|| text(&dev.json(&ask)["id"])))
        };
        if let Some(request) = &request {
            self.team.owner.ok(&["approve", request]);
            if asked == LEDGER.id {
                self.team.colleague.ok(&["approve", request]);
            }
            if !asks_later {
                dev.ok(&["start", &id, "--here"]);
            }
        }
        self.must_close.insert(id.clone(), false);
        Task { id, zones: zones.into(), request, work: one_record("a task", branch, base, Vec::new()) }
    }

    pub fn work_on(&mut self, task: &Task) {
        let mut folders: Vec<_> = task.zones.iter().map(|zone| zone.root).collect();
        folders.extend(self.one_in(3).then_some(UNZONED));
        let edits = self.edits(&task.tip(), &folders);
        self.repo.edit_work_tree(&edits);
    }

    pub fn commit(&mut self, task: &mut Task) {
        self.step("  commit".into());
        task.work.commits.push(self.repo.commit_work_tree(&task.work.branch));
        self.repo.host(&task.work.branch, Some(task.work.head()));
    }

    /// Submits or closes, before or after the last commit of the work.
    pub fn hand_in(&mut self, task: &mut Task, command: &[&str]) {
        let commits_first = self.rng.bool();
        if commits_first {
            self.commit(task);
        }
        self.step(format!("  cycle {} ({})", command.join(" "), task.id));
        self.team.dev.ok(command);
        // Not everybody commits the task's Markdown record.
        if !commits_first || self.rng.bool() {
            self.commit(task);
        }
        task.work.in_review = Vec::from_iter((command == ["submit"]).then(|| task.id.clone()));
    }

    /// Starts a submitted task again and submits more work, which supersedes the first submission.
    pub fn amend(&mut self, task: &mut Task) {
        let old = task.tip();
        self.step(format!("start {} again", task.work.branch));
        self.reset_clocks();
        self.repo.switch(&task.work.branch, &old);
        self.team.dev.ok(&["start", &task.id, "--reason", "Review"]);
        self.work_on(task);
        self.hand_in(task, &["submit"]);
        if self.rng.bool() {
            self.step("  squash the branch, and force the push".into());
            task.work.commits = vec![self.repo.commit_tree(&task.tip(), &[&task.work.base])];
            self.repo.switch(&task.work.branch, task.work.head());
            self.repo.host(&task.work.branch, Some(task.work.head()));
        }
        task.work.kind = "an amended task";
        self.refuse(&Forgery::new("a superseded submission", &task.work.branch, old));
    }

    /// Before the submission, a grant covers nothing, not even its own zones on its own branch.
    fn try_the_open_grant(&mut self, task: &Task) {
        let (branch, tip) = (&task.work.branch, task.tip());
        let merged = self.repo.merge(&self.trunk(), &tip);
        if self.if_clean(merged).is_none() {
            return;
        }
        self.expect_refusal("work that is not submitted yet", &Pull::new(branch, &tip));
        let is_fork = task.request.is_some() || self.rng.bool();
        let (kind, zone) = if is_fork {
            ("a fork under an open grant's branch name", task.zones[0])
        } else {
            ("a zone outside the grant", SCHEMA)
        };
        self.step(format!("forge {kind}"));
        let edits = self.edits(&tip, &[zone.root]);
        let head = self.repo.commit_edits(&tip, &edits);
        self.refuse(&Forgery { is_fork, ..Forgery::new(kind, branch, head) });
    }

    /// A branch with no task, which fails until the owner signs it off.
    pub fn bot(&mut self) {
        let base = self.some_trunk();
        let folders = self.rng.choose_multiple([SCHEMA.root, BILLING.root, CRYPTO.root, UNZONED], 2);
        let work = self.bot_branch(&base, &folders);
        if self.sign_off(&work).is_some() {
            self.land(work);
        }
    }

    pub fn bot_branch(&mut self, base: &str, folders: &[&str]) -> Work {
        let branch = self.name("bot");
        self.step(format!("a bot cuts {branch} from trunk {}", self.trunks.iter().position(|it| it == base).unwrap()));
        let edits: Edits = self.edits(base, folders);
        let commits = vec![self.repo.commit_edits(base, &edits)];
        one_record("a bot's branch, signed off", branch, base, commits)
    }

    /// A bot's change to `ledger` fails until both owners have signed it off.
    pub fn two_sign_offs(&mut self) {
        let work = self.bot_branch(&self.trunk(), &[LEDGER.root]);
        self.sign_off(&work);
        let forgery = Forgery::new("one sign-off of two", &work.branch, work.head().into());
        if self.is_colleague_removed || self.one_in(3) {
            return self.refuse_or_force(&forgery);
        }
        self.refuse(&forgery);
        self.step("the second owner signs it off".into());
        self.team.colleague.ok(&["sign-off", &work.branch, "--yes"]);
        self.land(Work { kind: "two sign-offs", ..work });
    }

    fn revert_branch(&mut self) -> Work {
        let (branch, trunk, before) = (self.name("revert"), self.trunk(), self.trunks[self.trunks.len() - 2].clone());
        self.step(format!("{branch} reverts the last landing"));
        let commits = vec![self.repo.commit_tree(&before, &[&trunk])];
        one_record("a revert, signed off", branch, &trunk, commits)
    }

    /// A revert stays in review while other work lands, and then lands itself.
    pub fn waiting_revert(&mut self) -> Option<()> {
        let change = self.task();
        self.merge(change)?;
        let revert = self.revert_branch();
        let id = text(&self.sign_off(&revert)?["id"]);
        self.must_close.insert(id.clone(), false);
        let other = self.task();
        self.merge(other);
        self.close_merged();
        self.merge(Work { kind: "a revert that waited", in_review: vec![id], ..revert })
    }

    /// Reverts the last landing with a sign-off, and then tries to bring it back with none.
    pub fn revert(&mut self) {
        let (trunk, work) = (self.trunk(), self.revert_branch());
        let reverted = self.landed.last().unwrap().clone();
        if self.sign_off(&work).is_some() {
            self.forge_on(&work);
            self.merge(work);
            self.forget_landed_tasks();
            let replay = self.repo.commit_tree(&trunk, &[&self.trunk()]);
            let replay = self.maybe_edit_task_files(&replay).unwrap_or(replay);
            self.refuse_or_force(&Forgery::new("a replay after a revert", &reverted, replay));
        }
    }

    /// Gives what the command printed. `None` if the branch conflicts with the trunk or changes no zone there.
    pub fn sign_off(&mut self, work: &Work) -> Option<Value> {
        self.refuse(&Forgery::new("a branch that is not signed off", &work.branch, work.head().into()))?;
        self.step(format!("cycle sign-off {}", work.branch));
        self.reset_clocks();
        self.repo.host(&work.branch, Some(work.head()));
        self.repo.switch("main", &self.trunk());
        self.repo.publish();
        Some(self.team.owner.json(&["sign-off", &work.branch, "--yes"]))
    }
}

pub fn one_record(kind: &'static str, branch: String, base: &str, commits: Vec<String>) -> Work {
    Work { kind, branch, base: base.into(), commits, in_review: Vec::new(), is_one_record: true }
}
