//! What `check` finds in a change, with no repository: nothing merges, and no record has landed before.

use cycle_core::{
    cover::{AsOf, Landing, Record, Repository, Rules, Transition, Walk, cover},
    gate::check::{self, Finding, Origin},
};

use crate::cast::*;

const FORK: &str = "f0";

/// The grants that the tasks have on `branch` are open. Without a branch, only their records count.
pub fn findings(history: &History, tasks: &[Task], branch: Option<&str>, files: &[ChangedFile]) -> Vec<Finding> {
    let authority = history.authority();
    let (maps, roster, now) = (&maps(history, &authority, None), authority.now(), history.clock);
    if !check::is_enforced(maps, roster) {
        return Vec::new();
    }
    let records: Vec<_> = tasks.iter().flat_map(|task| Record::all_of(&task.clone().into())).collect();
    let grants = tasks.iter().flat_map(|task| check::unsubmitted_grants(task).into_iter().map(move |it| (task, it)));
    let here = grants.filter(|(_, grant)| branch.is_some_and(|branch| grant.branch == branch));
    let open: Vec<_> = here.map(|(task, grant)| Permit::new(task, grant, roster)).collect();
    let landing = Landing::new(Some(FORK), None, files);
    let rules = Rules { maps, roster, as_of: AsOf::Now(now), guards_settings: false };
    let verdicts = cover(&landing, &records.iter().collect::<Vec<_>>(), &open, rules, &NoRepository);
    let tasks: Vec<_> = tasks.iter().collect();
    let origin = Origin { tasks: &tasks, is_claimed: true, open: &open, head: branch.unwrap_or("HEAD"), fork: FORK };
    check::findings(&landing, &verdicts, &origin, maps, now)
}

struct NoRepository;

impl Repository for NoRepository {
    fn entry(&self, _: &str, _: &GitPath) -> Option<Option<Entry>> {
        None
    }

    fn has_blob(&self, _: &str) -> bool {
        false
    }

    fn merge(&self, _: &str, _: &str, _: &str) -> Option<String> {
        None
    }

    fn transitions(&self, _: &str, _: Option<&str>, _: &[GitPath], _: Walk) -> Vec<Transition> {
        Vec::new()
    }

    fn authors(&self, _: &str, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn renames(&self, _: &str, _: &str) -> Vec<(GitPath, GitPath)> {
        Vec::new()
    }
}
