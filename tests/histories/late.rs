//! Events that give authority for a change that was already forced onto the trunk. None of them puts it on time.

use super::{
    forgeries::Forgery,
    history::{History, Verdict},
    project::{BILLING, LEDGER, SCHEMA},
    tasks::text,
};

impl History {
    pub fn sign_late(&mut self) {
        match self.rng.u8(..4) {
            0 => self.submit_late(),
            1 => self.start_late(),
            2 => self.approve_late(),
            _ => {
                self.push_to_the_trunk();
                self.sign_off_late(&self.trunk());
            }
        }
    }

    /// The owners sign off a commit of the trunk, which covers it if there are enough of them.
    pub fn sign_off_late(&mut self, commit: &str) {
        self.step(format!("cycle sign-off {commit:.8}, which has landed"));
        self.repo.switch("main", &self.trunk());
        self.team.owner.ok(&["sign-off", commit, "--yes"]);
        if self.verdicts.keys().any(|(at, path)| at == commit && path.starts_with(LEDGER.root)) {
            if self.is_colleague_removed || self.one_in(3) {
                return;
            }
            self.step("the second owner signs it off".into());
            self.team.colleague.ok(&["sign-off", commit, "--yes"]);
        }
        self.expect_late(commit);
    }

    fn expect_late(&mut self, commit: &str) {
        self.verdicts.iter_mut().filter(|((at, _), _)| at == commit).for_each(|(_, verdict)| *verdict = Verdict::Late);
    }

    /// The grant was on time, so the submission covers.
    fn submit_late(&mut self) {
        let zone = self.rng.choice([BILLING, SCHEMA]).unwrap();
        let mut task = self.start(&self.trunk(), &[zone]);
        self.work_on(&task);
        self.commit(&mut task);
        let forgery = Forgery::new("work that is not submitted yet", &task.work.branch, task.tip());
        self.refuse(&forgery);
        self.force(&forgery);
        self.step(format!("  cycle submit ({})", task.id));
        self.team.dev.ok(&["submit"]);
        self.must_close.remove(&task.id);
        self.expect_late(&self.trunk());
    }

    /// A member repeats a forced edit under a new task. The start is late, so the task covers nothing.
    fn start_late(&mut self) {
        let before = self.trunk();
        self.push_to_the_trunk();
        let task = self.start(&before, &[BILLING]);
        self.step(format!("  repeat the edit, and cycle submit ({})", task.id));
        let head = self.repo.commit_tree(&self.trunk(), &[&before]);
        self.repo.switch(&task.work.branch, &head);
        self.team.dev.cycle(&["submit"]);
        self.must_close.remove(&task.id);
    }

    /// The last approval that a zone needs comes after the landing, and so covers nothing.
    fn approve_late(&mut self) {
        let zone = if self.is_colleague_removed || self.rng.bool() { SCHEMA } else { LEDGER };
        let (mut task, dev) = (self.start(&self.trunk(), &[]), self.team.dev.clone());
        self.step(format!("  ask for {}, and go on with an approval missing", zone.id));
        let ask = ["request-access", "--zone", zone.id, "--reason", "A column", "--alternative", "None"];
        let request = text(&dev.json(&ask)["id"]);
        if zone.id == LEDGER.id {
            self.team.colleague.ok(&["approve", &request]);
        }
        task.zones.push(zone);
        self.work_on(&task);
        self.commit(&mut task);
        let forgery = Forgery::new("work that lacks an approval", &task.work.branch, task.tip());
        self.refuse(&forgery);
        self.force(&forgery);
        self.step(format!("  cycle approve, and cycle submit ({})", task.id));
        self.team.owner.ok(&["approve", &request]);
        dev.cycle(&["submit"]);
        self.must_close.remove(&task.id);
    }
}
