//! Finding and moving to a task's branch.

use std::path::{Path, PathBuf};

use cycle_core::{Check, Failure, paths, text};
use cycle_refs::{Error, Repo, Result, read_text, sync::default_remote, write_atomic};

use super::{commits::commit_of, files::split, revisions::require_commit, trunk::Trunk};

/// Each path with uncommitted changes, and git's two letters for it.
pub fn uncommitted(repo: &Repo) -> Result<Vec<(String, String)>> {
    let status = repo
        .git(["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"])
        .run()?;
    Ok(split(&status).filter_map(|line| Some((line.get(3..)?.to_owned(), line.get(..2)?.to_owned()))).collect())
}

/// `git am` counts too.
pub(super) fn is_rebasing(repo: &Repo) -> bool {
    ["rebase-merge", "rebase-apply"].iter().any(|it| repo.git_dir().join(it).exists())
}

/// Refuses a work tree that holds only part of its branch's work, or both sides of a conflict.
pub fn require_no_conflict_or_rebase(repo: &Repo) -> Result<()> {
    let (what, fix) = if is_rebasing(repo) {
        ("a rebase or `git am`", "finish or abort it: git status says how")
    } else if !repo.git(["ls-files", "--unmerged", "-z"]).run()?.is_empty() {
        ("a conflict", "resolve and `git add` each file that `git status` lists as unmerged")
    } else {
        return Ok(());
    };
    let message = format!("the work tree is in the middle of {what}, so it does not hold the finished work");
    Err(Failure::of(Check::Busy, message).fix(fix).into())
}

/// Where a task's branch is, or will be cut.
pub struct Place {
    pub branch: String,
    /// Its commit; `None` in a repository with no commits.
    pub tip: Option<String>,
    /// Whether it exists, here or on the remote.
    pub exists: bool,
    /// What to create it from, if it is not a local branch yet.
    from: Option<Vec<String>>,
}

impl Place {
    /// `branch` as it is here or on the remote; else cut from `base`, or from the trunk.
    pub fn of(repo: &Repo, branch: String, base: Option<&str>) -> Result<Self> {
        // The name may come from another clone's event.
        if branch.starts_with('-') || repo.git(["check-ref-format", &format!("refs/heads/{branch}")]).ok()?.is_none() {
            return Err(Failure::of(Check::Branch, format!("{:?} cannot be a branch", text::line(&branch)))
                .fix("use --here")
                .into());
        }
        let tip = commit_of(repo, &format!("refs/heads/{branch}"))?;
        if tip.is_some() || repo.branch()?.as_ref() == Some(&branch) {
            return Ok(Self { branch, tip, exists: true, from: None });
        }
        let remote = default_remote(repo).map(|remote| format!("refs/remotes/{remote}/{branch}"));
        if let Some((remote, tip)) = remote.and_then(|name| Some((name.clone(), commit_of(repo, &name).ok()??))) {
            return Ok(Self { branch, tip: Some(tip), exists: true, from: Some(vec![remote]) });
        }
        let trunk = if base.is_some() { None } else { Trunk::find(repo)? };
        let tip = match (base, trunk.map(|trunk| trunk.start(repo)).transpose()?.flatten()) {
            (Some(base), _) => Some(require_commit(repo, base)?),
            // Until the set-up is merged, a branch cut from the trunk would have no board.
            (None, Some(trunk)) if repo.anchor_at(&trunk)?.is_some() || repo.anchor_at("HEAD")?.is_none() => {
                Some(trunk)
            }
            (None, _) => commit_of(repo, "HEAD")?,
        };
        Ok(Self { branch, from: Some(tip.iter().cloned().collect()), tip, exists: false })
    }

    /// Checks the branch out in a new work tree.
    pub fn add_worktree(&self, repo: &Repo, path: &Path) -> Result<()> {
        let add = repo.git(["worktree", "add", "--quiet"]);
        let add = match &self.from {
            Some(from) => add.args(["-b", &self.branch]).arg(path).args(from),
            None => add.arg(path).arg(&self.branch),
        };
        add.run().map(drop)
    }
}

/// Checks the branch out here, with the uncommitted edits in `dirty`.
pub fn switch(repo: &Repo, place: &Place, dirty: &[(String, String)]) -> Result<()> {
    let (Some(root), false) = (repo.work_tree(), repo.branch()?.as_ref() == Some(&place.branch)) else { return Ok(()) };
    // A record that changed since it was committed would stop the switch. It comes along like any other edit.
    let changed = dirty
        .iter()
        .filter(|(path, status)| paths::view_name(path).is_some() && status.contains('M') && !status.contains('A'));
    let records = changed
        .filter_map(|(path, _)| Some(read_text(&root.join(path)).transpose()?.map(|text| (path, text))))
        .collect::<Result<Vec<_>>>()?;
    let on_records = |command: &[&str]| match records.is_empty() {
        true => Ok(()),
        false => {
            repo.git(["--literal-pathspecs"]).args(command).args(records.iter().map(|(path, _)| path)).run().map(drop)
        }
    };
    on_records(&["checkout", "--quiet", "HEAD", "--"])?;
    let switch = repo.git(["switch", "--quiet"]);
    let switched = match &place.from {
        Some(from) => switch.args(["--create", &place.branch]).args(from).run(),
        None => switch.arg(&place.branch).run(),
    };
    records.iter().try_for_each(|(path, text)| write_atomic(root.join(path), text))?;
    on_records(&["add", "--force", "--"])?;
    switched.map(drop).map_err(|error| match error {
        Error::Git { stderr, .. } => {
            let message = format!("git cannot switch to {}: {stderr}", place.branch);
            Failure::of(Check::Switch, message)
                .fix("commit or stash what is in the way, or start with --here or --worktree")
                .into()
        }
        other => other,
    })
}

/// What the local branch that a grant calls `branch` is called now. `None` if it is not here.
pub fn current_name(repo: &Repo, branch: &str) -> Result<Option<String>> {
    repo.current_name(branch)
}

/// The work tree that has `branch` checked out, or whose detached HEAD belongs to it.
pub fn worktree_of(repo: &Repo, branch: &str) -> Result<Option<PathBuf>> {
    let path = repo.git(["for-each-ref", "--format=%(worktreepath)", &format!("refs/heads/{branch}")]).text()?;
    if !path.is_empty() {
        return Ok(Some(PathBuf::from(path)).filter(|path| path.is_dir()));
    }
    let listing = repo.git(["worktree", "list", "--porcelain"]).text()?;
    let detached = listing.split("\n\n").filter(|entry| entry.lines().any(|line| line == "detached"));
    for path in detached.filter_map(|entry| entry.lines().next()?.strip_prefix("worktree ")).map(PathBuf::from) {
        // One that was moved or deleted is listed until it is pruned.
        let Some(tree) = Repo::discover(&path).ok().flatten().filter(|_| path.join(".git").exists()) else { continue };
        if tree.work_branch()?.as_deref() == Some(branch) {
            return Ok(Some(path));
        }
    }
    Ok(None)
}
