//! Where a task's work is on the protected branches.

use cycle_core::{cover::TaskLanding, task::Task};

use super::judging::ask_judge;
use crate::{
    Context, Result,
    git::{Branch, Missing, Objects},
};

/// For each task, its work on the first of `branches` that has all of it, else on the first that has any.
pub(crate) fn landings(cx: &Context, tasks: &[Task], branches: &[Branch]) -> Result<Vec<Option<TaskLanding>>> {
    ask_judge(&cx.store, &Objects::new(cx.repo(), Missing::Ignore), branches, |judge, _| {
        let landing =
            |task| judge.protected.iter().filter_map(|line| judge.landing_of(task, line)).min_by_key(|it| !it.is_whole);
        tasks.iter().map(landing).collect()
    })
}

pub(crate) fn landing(cx: &Context, task: &Task, branches: &[Branch]) -> Result<Option<TaskLanding>> {
    Ok(landings(cx, std::slice::from_ref(task), branches)?.pop().flatten())
}
