//! What a start does and says about the branch that it leaves.

use cycle_core::{State, gate, setup::is_setup_file, task::Task, text};
use cycle_refs::Repo;

use crate::{
    Context, Result,
    board::tasks,
    git::{self, Trunk},
    views,
};

pub(super) struct Departure {
    task: Task,
    branch: String,
    /// The name that grants know `branch` by.
    signed: Option<String>,
    trunk: Trunk,
    unmerged: Option<Unmerged>,
}

/// Closed work that the trunk lacks.
struct Unmerged {
    branch: String,
    tip: String,
    /// Whether it holds all of the trunk, so that a task can go on from it and miss nothing.
    is_ahead: bool,
}

/// `None` on the trunk, and on a branch that has had no task.
pub(super) fn departure(cx: &Context) -> Result<Option<Departure>> {
    let repo = cx.repo();
    let (Some(task), Some(branch)) = (tasks::of_branch(cx)?, repo.work_branch()?) else { return Ok(None) };
    let Some(trunk) = Trunk::find(repo)?.filter(|trunk| trunk.name != branch) else { return Ok(None) };
    // A squash leaves no ancestry, but it brings the task's record.
    let closed =
        closed_work(cx, &task, &branch)?.filter(|_| !trunk.tips.iter().any(|tip| views::has_record(cx, tip, &task)));
    let unmerged = closed.map(|closed| unmerged(repo, closed, &trunk)).transpose()?;
    Ok(Some(Departure { task, branch, signed: tasks::granted_branch(cx)?, trunk, unmerged: unmerged.flatten() }))
}

/// The branch to build on: this one, or past a task that was not closed, the one that it was cut from.
fn closed_work(cx: &Context, task: &Task, branch: &str) -> Result<Option<String>> {
    let builds_on = |task: &Task| gate::start::may_build_on(task, cx.roster());
    if builds_on(task) {
        return Ok(Some(branch.into()));
    }
    let base = task.grants.first().and_then(|grant| grant.base.as_deref()).filter(|_| task.state != State::Done);
    let Some(base) = base.map(|base| git::commit_of(cx.repo(), base)).transpose()?.flatten() else {
        return Ok(None);
    };
    let listing = ["for-each-ref", "--format=%(refname:lstrip=2)", "--points-at", &base, "refs/heads/task/"];
    for name in cx.repo().git(listing).text()?.lines() {
        if cx.store.latest_on_branch(name, 1)?.iter().any(builds_on) {
            return Ok(Some(name.into()));
        }
    }
    Ok(None)
}

/// `None` for a branch that the trunk has, and for one that was pushed, which is on its way there by itself.
fn unmerged(repo: &Repo, branch: String, trunk: &Trunk) -> Result<Option<Unmerged>> {
    // A detached HEAD may be ahead of its branch.
    let name =
        if repo.work_branch()?.as_ref() == Some(&branch) { "HEAD".into() } else { format!("refs/heads/{branch}") };
    let tip = git::commit_of(repo, &name)?.filter(|tip| !trunk.tips.contains(tip));
    let Some((tip, trunk)) = tip.zip(trunk.tips.first()) else { return Ok(None) };
    let pushed = repo.git(["for-each-ref", &format!("refs/remotes/*/{branch}")]).text()?;
    if !pushed.is_empty() || git::is_ancestor(repo, &tip, trunk)? {
        return Ok(None);
    }
    Ok(Some(Unmerged { is_ahead: git::is_ancestor(repo, trunk, &tip)?, branch, tip }))
}

/// Where the branch of `started` was just cut from, if that is the trunk and the caller was on `left`, which is not.
pub(super) fn other_origin(repo: &Repo, started: &Task, left: Option<String>) -> Result<Option<String>> {
    let [grant] = &started.grants[..] else { return Ok(None) };
    let is_origin = |trunk: &Trunk| grant.base.as_ref().is_some_and(|base| trunk.tips.contains(base));
    let trunk = Trunk::find(repo)?.filter(|trunk| is_origin(trunk) && left.as_ref() != Some(&trunk.name));
    let left = left.map_or_else(|| "the detached HEAD".into(), |branch| text::line(&branch));
    Ok(trunk.map(|trunk| format!("{}, the trunk, and not {left}, where you were", text::line(&trunk.name))))
}

/// A warning, if the start left the detached `head` of `branch` and no branch has that commit.
pub(super) fn stranded_commits(repo: &Repo, branch: &str, head: &str) -> Result<Option<String>> {
    let holders = repo.git(["for-each-ref", "--count=1", "--contains", head, "refs/heads", "refs/remotes"]).text()?;
    if !holders.is_empty() {
        return Ok(None);
    }
    let keep = match git::is_ancestor(repo, &format!("refs/heads/{branch}"), head)? {
        true => format!("--force {}", text::shell(branch)),
        false => format!("kept/{head:.8}"),
    };
    Ok(Some(format!("the commits of the detached HEAD are on no branch. To keep them: git branch {keep} {head:.12}")))
}

impl Departure {
    /// The commit to cut the next branch from, where that is not the trunk.
    pub fn base(&self) -> Option<&str> {
        self.unmerged.as_ref().filter(|work| work.is_ahead).map(|work| work.tip.as_str())
    }

    /// A warning, if the branch of `started` was cut from a trunk that has moved on without the closed work.
    pub fn left_behind(&self, started: &Task) -> Option<String> {
        let work = self.unmerged.as_ref().filter(|work| !work.is_ahead)?;
        let (trunk, branch) =
            (self.origin(started).filter(|from| *from == self.trunk.name)?, text::shell(&work.branch));
        Some(format!("the closed work on {branch} is not merged into {trunk}. To have it here: git merge {branch}"))
    }

    /// Where the branch of `started` was just cut from.
    pub fn origin(&self, started: &Task) -> Option<String> {
        let [grant] = &started.grants[..] else { return None };
        let base = grant.base.as_ref()?;
        if let Some(work) = self.unmerged.as_ref().filter(|work| work.tip == *base) {
            return Some(format!("{}, whose work is not on {} yet", text::line(&work.branch), self.trunk.name));
        }
        self.trunk.tips.contains(base).then(|| self.trunk.name.clone())
    }

    /// A warning, if the switch took uncommitted edits away from a task that is not finished.
    pub fn taken_edits(&self, started: &Task) -> Option<String> {
        let grant = started
            .grants
            .last()
            .filter(|grant| Some(&grant.branch) != self.signed.as_ref() && self.task.state.is_open())?;
        let edits: Vec<_> = grant.carried.iter().filter(|path| !is_setup_file(path)).collect();
        let (id, state, branch) = (&self.task.id, self.task.state.label(), text::shell(&self.branch));
        (!edits.is_empty()).then(|| {
            format!(
                "{id} is still {state}, and its uncommitted edits came along: {}. To leave them with it: \
                 git switch {branch}, commit them, and git switch -",
                text::some_of(&edits)
            )
        })
    }
}
