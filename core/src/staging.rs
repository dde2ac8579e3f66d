//! Which record goes into git on which branch.
//!
//! A git host runs no merge driver, so each file has one branch that may change it. A task's file belongs to the task's
//! branch, and nothing changes it after the merge, so that the merge can be reverted. A playbook belongs to the trunk.
//! An audit record has the same bytes wherever it is added.

use crate::{EventId, Source, State, task::Task};

/// What is checked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checkout {
    Trunk,
    /// The branch of the task with this subject.
    Task(EventId),
    /// A branch with no task, which is how a protected trunk gets records.
    Other,
}

/// Where git has one task's file.
#[derive(Clone, Copy, Debug, Default)]
pub struct TaskFileStatus {
    /// This checkout is the task's own branch.
    pub is_own_branch: bool,
    pub is_in_head: bool,
    /// It came to the trunk with the task's work.
    pub is_merged: bool,
    /// It is on the remote's copy of the task's branch, which the host may merge at any moment.
    pub is_pushed: bool,
    /// The work is in the history of HEAD, with or without the file.
    pub is_work_in_head: bool,
}

impl TaskFileStatus {
    /// Whether a close or a pull may stage the task's file.
    pub fn may_stage_task_file(self, task: &Task, checkout: Checkout) -> bool {
        if self.is_merged {
            return false;
        }
        match checkout {
            Checkout::Trunk => self.is_own_branch || (self.is_work_in_head && !self.is_in_head),
            _ => self.is_own_branch && !(self.is_pushed && is_handed_in(task)),
        }
    }

    /// Whether a close or a pull may stage the task's audit record.
    pub fn may_stage_audit(self, task: &Task, checkout: Checkout) -> bool {
        match checkout {
            Checkout::Trunk => self.is_in_head || self.may_stage_task_file(task, checkout),
            // A branch that was reviewed and merged gets no more commits.
            _ => self.is_own_branch && (!self.is_merged || task.submissions.is_empty()),
        }
    }
}

fn is_handed_in(task: &Task) -> bool {
    !task.submissions.is_empty() && matches!(task.state, State::InReview | State::Done)
}

/// Whether the task's file reaches `trunk` by a merge.
pub fn has_own_branch(task: &Task, trunk: &str) -> bool {
    task.grants.iter().any(|grant| grant.branch != trunk)
}

/// Whether a task's file was written after its start. An earlier one did not come with its work.
pub fn shows_start(file: &str) -> bool {
    file.contains(&format!("| {} |", State::InProgress.label()))
}

/// Whether the staged records of `task` go along to another task's branch. `is_left_behind` says that its file is
/// committed on a branch that the other does not build on, and `is_uncommitted` that a path goes along too.
pub fn travels(task: &Task, is_left_behind: bool, is_uncommitted: impl Fn(&str) -> bool) -> bool {
    if task.grants.is_empty() && task.imported.is_some() {
        return true;
    }
    let closed_here =
        task.audits.iter().map(|audit| &audit.closing.diff).filter(|diff| diff.source == Source::WorkTree);
    let has_work = closed_here.flat_map(|diff| &diff.files).any(|file| is_uncommitted(&file.path));
    !task.state.is_open() && (has_work || (task.submissions.is_empty() && !is_left_behind))
}
