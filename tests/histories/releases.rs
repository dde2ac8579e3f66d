//! Protected branches besides the trunk. A record lands once on each.

use super::{
    checkouts::Pull,
    history::{History, Verdict},
    project::BILLING,
    withdrawals::Withdrawal,
};

impl History {
    /// Work lands on the trunk and goes on to a release branch, even if its author has left in between.
    pub fn backport(&mut self) {
        let (release, at) = (self.name("release/v"), self.rng.usize(..self.trunks.len()));
        let cut = self.trunks[at].clone();
        self.step(format!("cut {release} from trunk {at}"));
        self.move_release(&release, &cut);
        let leaves = !self.is_colleague_removed && self.one_in(3);
        let work = if leaves { self.task_of_the_colleague().work } else { self.task() };
        if self.merge(work.clone()).is_none() {
            return;
        }
        if leaves {
            self.must_close.retain(|id, _| !work.in_review.contains(id));
            self.withdraw(&Withdrawal::Removal);
        }

        let (branch, way) = (self.name("backport"), self.rng.choice(["merge", "squash", "fast-forward"]).unwrap());
        self.step(format!("land {} on {release} by {way}", work.branch));
        let Some(picked) = self.rebase(work, &cut) else { return };
        let head = picked.head();
        let kind = if leaves { "a backport whose author has left" } else { "a backport" };
        self.expect_pass(kind, &Pull { base: &release, is_rewritten: true, ..Pull::new(&branch, head) });
        let result = match way {
            "merge" => self.repo.commit_tree(head, &[&cut, head]),
            "squash" => self.repo.commit_tree(head, &[&cut]),
            _ => head.into(),
        };
        self.move_release(&release, &result);

        match self.rng.u8(..3) {
            0 => {
                let edits = self.edits(&result, &[BILLING.root]);
                let edit = self.repo.commit_edits(&result, &edits);
                self.force_onto(&release, "an edit of a release with no task", &edit);
            }
            1 => {
                self.force_onto(&release, "a revert on a release", &cut);
                self.force_onto(&release, "a replay on a release", &result);
            }
            _ => {}
        }
    }

    fn move_release(&mut self, release: &str, commit: &str) {
        self.repo.move_protected(release, commit);
        self.releases.insert(release.into(), commit.into());
    }

    /// Requires `check` to refuse a commit with this content, and puts it on the release all the same.
    fn force_onto(&mut self, release: &str, kind: &str, content: &str) {
        let (branch, tip) = (self.name("hotfix"), self.releases[release].clone());
        let changes = self.repo.zoned_changes(&tip, content);
        if changes.is_empty() {
            return;
        }
        let head = self.repo.commit_tree(content, &[&tip]);
        self.expect_refusal(kind, &Pull { base: release, ..Pull::new(&branch, &head) });
        self.step(format!("force it onto {release} as {head:.8}"));
        self.verdicts.extend(changes.into_iter().map(|path| ((head.clone(), path), Verdict::Uncovered)));
        self.move_release(release, &head);
    }
}
