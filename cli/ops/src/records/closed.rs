//! Where the records of a task go when it is closed.

use cycle_core::{Source, event::Diff, paths, staging::Checkout, task::Task};

use super::{Projection, site::Site, view::View};
use crate::{Result, Session, git};

impl Session<'_> {
    /// After a close that recorded `diff`: the hook's files and the task's records. Returns the files that were staged,
    /// and whether the records wait for another checkout. The events are safe by now, so a failure only warns.
    pub(crate) fn record_close(&self, task: &Task, diff: &Diff) -> (Vec<String>, bool) {
        self.refresh_hook_state();
        let staged = || match self.other_tree_of(task)?.filter(|_| is_direct(task, diff)) {
            Some(there) => there.stage_close(task, diff),
            None => self.stage_close(task, diff),
        };
        self.or_warn(staged(), "the records were not written")
    }

    fn stage_close(&self, task: &Task, diff: &Diff) -> Result<(Vec<String>, bool)> {
        if self.repo().work_tree().is_none() {
            return Ok((Vec::new(), self.keeps_task_files()));
        }
        let site = Site::of(self)?;
        let mut found = site.whereabouts(task)?;
        if is_direct(task, diff) && !found.is_own_branch {
            // The work has moved here, and no other branch will bring a different file.
            let branch = task.branch().map(|branch| git::current_name(self.repo(), branch)).transpose()?.flatten();
            found.is_own_branch =
                found.is_in_head || branch.is_none_or(|it| !self.has_record(&format!("refs/heads/{it}"), task));
        }
        if let Some(head) = diff.head.as_ref().filter(|_| diff.source == Source::History) {
            found.is_work_in_head = git::is_ancestor(self.repo(), head, "HEAD")?;
        }
        let is_due = found.may_stage_audit(task, site.checkout);
        let mut staged = Vec::new();
        if is_due {
            let task_file = found.may_stage_task_file(task, site.checkout).then_some(View::Task(task));
            let views = task_file.into_iter().chain([View::Audit(task)]);
            staged = self.write_and_stage(views.filter(|view| self.keeps_task_files() && !site.is_incoming(*view)))?;
        }
        if is_due || !self.keeps_task_files() {
            staged.extend(self.write_lessons(&site, task)?);
        }
        if site.checkout == Checkout::Trunk {
            staged.extend(self.stage_owed_records(&site)?);
        }
        let waits = !is_due && self.owe_records(task)?;
        if waits {
            self.project(Projection::Sync)?;
        }
        let mut seen = std::collections::HashSet::new();
        staged.retain(|path| seen.insert(path.clone()));
        Ok((staged, waits))
    }

    /// Whether the task's file is in a commit.
    pub(crate) fn has_record(&self, commit: &str, task: &Task) -> bool {
        self.text_at(commit, &paths::task(&task.id)).is_ok_and(|text| text.is_some())
    }
}

/// Whether the task was closed on the files of a work tree, with no review.
fn is_direct(task: &Task, diff: &Diff) -> bool {
    diff.source == Source::WorkTree && task.submissions.is_empty()
}
