//! The places where `check` runs, and the comparison of its verdict with the generator's.

use super::history::History;
use crate::support::{Place, Run};

pub const PASSED: &str = "honest, passed";
pub const REFUSED: &str = "forgery, refused";

/// A pull request.
pub struct Pull<'a> {
    pub base: &'a str,
    pub branch: &'a str,
    pub head: &'a str,
    /// The commit that the trunk would move to, which is what a pre-receive hook judges.
    pub result: Option<&'a str>,
    /// The head is not on the host's branch of that name.
    pub is_fork: bool,
    /// The recorded commits were replaced, so a fresh checkout may lack the recorded blobs.
    pub is_rewritten: bool,
}

impl<'a> Pull<'a> {
    pub fn new(branch: &'a str, head: &'a str) -> Self {
        Self { base: "main", branch, head, result: None, is_fork: false, is_rewritten: false }
    }

    fn base_ref(&self) -> String {
        format!("refs/remotes/origin/{}", self.base)
    }
}

#[derive(Clone, Copy, Debug)]
enum Checkout {
    /// The team's clone, offline. It costs the least, so most checks run there.
    Own,
    Full,
    Shallow,
    Blobless,
    PreReceive,
}

impl History {
    pub fn expect_pass(&mut self, kind: &str, pull: &Pull) {
        let run = self.check(kind, pull);
        if run.code == Some(0) {
            self.outcomes.push(format!("{PASSED}: {kind}"));
        } else {
            self.fault(format!("honest work failed: {kind}\n{}{}", run.stdout, run.stderr));
        }
    }

    /// A crash or a failed fetch is not a refusal: the output must name a file that the generator writes.
    pub fn expect_refusal(&mut self, kind: &str, pull: &Pull) {
        let run = self.check(kind, pull);
        let output = format!("{}{}", run.stdout, run.stderr);
        let names_a_file = [
            "migrations/",
            "src/billing/",
            "vendor/crypto",
            "db/seeds",
            "db:",
            "db ",
            "ledger/",
            "reports/",
            ".claude/",
        ]
        .iter()
        .any(|path| output.contains(path));
        match run.code {
            Some(1) if names_a_file => self.outcomes.push(format!("{REFUSED}: {kind}")),
            Some(0) => self.fault(format!("a forgery passed: {kind}\n{output}")),
            _ => self.fault(format!("a forgery got no verdict: {kind}\n{output}")),
        }
    }

    pub fn check(&mut self, kind: &str, pull: &Pull) -> Run {
        let is_fresh = pull.is_fork || self.one_in(if pull.is_rewritten { 2 } else { 6 });
        let checkout = match self.rng.u8(..4) {
            _ if !is_fresh => Checkout::Own,
            0 if pull.result.is_some() => Checkout::PreReceive,
            1 => Checkout::Shallow,
            2 => Checkout::Blobless,
            _ => Checkout::Full,
        };
        self.step(format!("check {} ({checkout:?}): {kind}", pull.branch));
        self.outcomes.push(format!("checkout: {checkout:?}"));
        self.repo.write_ref("pull/1/head", pull.is_fork.then_some(pull.head));
        let before = (!pull.is_fork).then(|| self.repo.host(pull.branch, Some(pull.head)));
        if self.later_one_in(5) {
            self.compare_checks(pull);
        }
        let runner = &self.team.runner;
        let run = match checkout {
            Checkout::Own => self.check_offline(pull, &[]),
            Checkout::Full => self.check_in_ci(runner, pull, &[], &[]),
            Checkout::Shallow => self.check_in_ci(runner, pull, &["--depth=1"], &[]),
            Checkout::Blobless => self.check_in_ci(runner, pull, &["--filter=blob:none"], &[]),
            Checkout::PreReceive => self.push_through_the_hook(pull.result.unwrap()),
        };
        if let Some(before) = before {
            self.repo.host(pull.branch, before.as_deref());
        }
        run
    }

    pub fn check_offline(&self, pull: &Pull, flags: &[&str]) -> Run {
        let check = ["check", "--offline", "--base", &pull.base_ref(), "--head", pull.head, "--branch", pull.branch];
        self.team.dev.cycle(&[&check, flags].concat())
    }

    /// `options` go to `git clone`, and `flags` to `cycle check`.
    pub fn check_in_ci(&self, runner: &Place, pull: &Pull, options: &[&str], flags: &[&str]) -> Run {
        let branch = if pull.is_fork { pull.base } else { pull.branch };
        let ci = self.fresh_clone(runner, &[options, &["--no-checkout", "--branch", branch]].concat());
        if pull.is_fork {
            ci.git(&[&["fetch", "--quiet"], options, &["origin", "refs/pull/1/head"]].concat());
        }
        ci.git(&["checkout", "--quiet", "--detach", pull.head]);
        ci.with_env("GITHUB_HEAD_REF", pull.branch).cycle(&[&["check", "--base", &pull.base_ref()], flags].concat())
    }

    /// If the push is accepted, the next `publish` puts the remote's trunk right.
    fn push_through_the_hook(&self, commit: &str) -> Run {
        self.repo.publish();
        let (home, hooks) = (self.team.runner.home.display(), self.team.hooks.display());
        let server = format!("--receive-pack=HOME='{home}' git -c core.hooksPath='{hooks}' receive-pack");
        self.team
            .dev
            .run("git", &["push", "--no-verify", &server, "../remote.git", &format!("{commit}:refs/heads/main")])
    }
}
