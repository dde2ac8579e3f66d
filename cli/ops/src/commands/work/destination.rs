//! The branch that a start puts a task on: what git calls it, and what the grant does.

use cycle_core::{
    Check, Failure, KeyId, Refusal, gate,
    task::{Grant, Task},
    text,
};
use cycle_refs::Repo;

use crate::{
    Result,
    board::tasks::planned_branch,
    git::{self, Place},
};

/// What the caller asked for.
pub(super) struct BranchChoice<'a> {
    pub is_here: bool,
    pub base: Option<&'a str>,
    /// Where a new branch begins if there is no `base`; else at the trunk.
    pub default_base: Option<&'a str>,
}

pub(super) struct Destination {
    pub place: Place,
    /// The name for the grant. It stays the same through `git branch -m`, so that approvals hold.
    pub signed: String,
    /// The branch's present name, then its former ones.
    pub names: Vec<String>,
    pub base: Option<String>,
    /// Whether the work goes on at a detached HEAD, whose commits a switch to the branch would leave behind.
    pub stays: bool,
}

impl Destination {
    pub fn of(repo: &Repo, task: &Task, holder: KeyId, wish: BranchChoice) -> Result<Self> {
        let (current, planned) = (repo.work_branch()?, planned_branch(task, holder));
        let detached = || {
            Failure::of(Check::Branch, "HEAD is detached, so there is no branch to bind")
                .fix("git switch --create NAME")
        };
        let branch = match wish.is_here {
            true => current.clone().ok_or_else(detached)?,
            false if task.grants.is_empty() && task.requests.is_empty() => planned.clone(),
            false => git::current_name(repo, &planned)?.unwrap_or_else(|| planned.clone()),
        };
        let place = Place::of(repo, branch, wish.base.or(wish.default_base))?;
        let names = [vec![place.branch.clone()], repo.former_names(&place.branch)?].concat();
        let signed =
            gate::start::signed_name(task, holder, &names).filter(|_| wish.is_here).cloned().unwrap_or(planned);

        let is_detached = current.as_ref() == Some(&place.branch) && repo.branch()?.is_none();
        let head = if is_detached { git::commit_of(repo, "HEAD")? } else { None };
        let stays = match (&head, &place.tip) {
            (Some(head), Some(tip)) => wish.is_here || head == tip || !git::is_ancestor(repo, head, tip)?,
            _ => false,
        };
        let earlier = task.grants.iter().find(|grant| names.contains(&grant.branch)).filter(|_| place.exists);
        let base = match (wish.base, earlier) {
            (Some(base), _) => Some(git::require_commit(repo, base)?),
            (None, Some(earlier)) => earlier.base.clone(),
            (None, None) => head.filter(|_| stays).or_else(|| place.tip.clone()),
        };
        Ok(Self { place, signed, names, base, stays })
    }
}

/// The gate says to switch to the branch of a task that runs already. That branch may be renamed or gone, and git
/// refuses where a work tree has it.
pub(super) fn pointing_to_work(repo: &Repo, task: &Task, holder: KeyId, mut refusal: Refusal) -> Refusal {
    let Some(own) = task.running().find(|grant| grant.holder.key == holder) else { return refusal };
    let Ok(present) = git::current_name(repo, &own.branch) else { return refusal };
    let Some(present) = present else {
        let fix = format!("cycle pause {0} --reason 'its branch is gone' && cycle start {0}", task.id);
        return refusal.with_fix(Check::Held, &fix);
    };
    let renamed = Grant { branch: present.clone(), ..own.clone() };
    if let Some(failure) = refusal.failures.iter_mut().find(|it| **it == task.already_runs(own)) {
        *failure = task.already_runs(&renamed);
    }
    let fix = match git::worktree_of(repo, &present).ok().flatten() {
        Some(tree) if Some(tree.as_path()) == repo.work_tree() => {
            "go on with the work; `cycle renew` extends the grant".into()
        }
        Some(tree) => format!("cd {} && cycle renew", text::shell(&tree.to_string_lossy())),
        None => format!("git switch {} && cycle renew", text::shell(&present)),
    };
    refusal.with_fix(Check::Held, &fix)
}
