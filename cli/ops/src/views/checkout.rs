//! What git says about this checkout, for the rules of [`cycle_core::staging`].

use std::collections::HashSet;

use cycle_core::{
    paths,
    staging::{self, Checkout, TaskFileStatus},
    task::Task,
};
use cycle_refs::sync::default_remote;

use super::view::View;
use crate::{
    Context, Result,
    board::tasks,
    git::{self, Trunk},
};

pub(super) struct CheckoutState<'a> {
    cx: &'a Context<'a>,
    pub checkout: Checkout,
    /// The present name of the branch, then its former ones.
    names: Vec<String>,
    trunk: Trunk,
    /// The records that the trunk has changed and this checkout has yet to pull. A staged copy would stop that pull.
    incoming: HashSet<String>,
}

impl<'a> CheckoutState<'a> {
    pub fn of(cx: &'a Context<'a>) -> Result<Self> {
        let (repo, names) = (cx.repo(), cx.repo().branch_names()?);
        let branch = names.first().cloned().unwrap_or_default();
        // Where no branch is known as the trunk, any that cycle did not cut stands in for it.
        let stand_in =
            || Trunk { name: if branch.starts_with("task/") { "main" } else { &branch }.into(), tips: Vec::new() };
        let trunk = Trunk::find(repo)?.unwrap_or_else(stand_in);
        let checkout = match trunk.name == branch {
            true => Checkout::Trunk,
            false => tasks::of_branch(cx)?.map_or(Checkout::Other, |task| Checkout::Task(task.subject)),
        };
        let mut incoming = HashSet::new();
        for tip in trunk.tips.iter().skip(usize::from(checkout == Checkout::Trunk)) {
            if !matches!(checkout, Checkout::Task(_)) {
                let diff = ["diff", "--name-only", "-z", "--no-renames", &format!("HEAD...{tip}"), "--"];
                incoming.extend(git::split(&repo.git(diff).args(paths::VIEWS).output()?.stdout));
            }
        }
        Ok(Self { cx, checkout, names, trunk, incoming })
    }

    pub fn is_incoming(&self, view: View) -> bool {
        self.incoming.contains(&view.path())
    }

    pub fn whereabouts(&self, task: &Task) -> Result<TaskFileStatus> {
        let (cx, path) = (self.cx, paths::task(&task.id));
        let is_in_head = has_record(cx, "HEAD", task);
        let mut is_merged = false;
        for tip in self.trunk.tips.iter().filter(|_| staging::has_own_branch(task, &self.trunk.name)) {
            is_merged |= git::text_at(cx.repo(), tip, &path)?.is_some_and(|file| staging::shows_start(&file));
        }
        // Every clone has a branch of the trunk's name, and only one of them has the work.
        let key = cx.keys.machine_id()?;
        let mut grants = task.grants.iter().filter(|grant| self.names.contains(&grant.branch));
        let is_own_branch = grants.any(|grant| is_in_head || Some(grant.holder.key) == key);
        let remote = default_remote(cx.repo()).filter(|_| is_own_branch && is_in_head);
        let is_pushed = remote.is_some_and(|remote| {
            let mut pushed = self.names.iter().map(|name| format!("refs/remotes/{remote}/{name}"));
            pushed.any(|tip| has_record(cx, &tip, task))
        });
        Ok(TaskFileStatus { is_own_branch, is_in_head, is_merged, is_pushed, is_work_in_head: false })
    }

    /// Whether a plain `cycle pull` may change this file in git.
    pub fn pull_may_stage(&self, view: View) -> Result<bool> {
        Ok(match (self.checkout, view) {
            (_, View::Decision(_)) => true,
            (Checkout::Task(own), View::Task(task)) if own == task.subject => {
                self.whereabouts(task)?.may_stage_task_file(task, self.checkout)
            }
            (Checkout::Task(own), View::Audit(task)) if own == task.subject => {
                self.whereabouts(task)?.may_stage_audit(task, self.checkout)
            }
            (Checkout::Task(_), _) => false,
            _ if self.is_incoming(view) => false,
            (_, View::Task(task)) => !staging::has_own_branch(task, &self.trunk.name),
            (_, View::Audit(_) | View::Playbook(_)) => true,
        })
    }
}

/// Whether the task's file is in a commit.
pub(crate) fn has_record(cx: &Context, commit: &str, task: &Task) -> bool {
    git::text_at(cx.repo(), commit, &paths::task(&task.id)).is_ok_and(|text| text.is_some())
}
