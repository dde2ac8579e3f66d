//! Keeping all of a branch's work under a ref, and then taking the branch back to where the work began.

use std::path::Path;

use cycle_core::{Check, Failure, text};
use cycle_refs::{Error, Repo, Result};
use tempfile::TempDir;

use super::{
    branch,
    commits::{commit_of, is_ancestor},
    diff::{empty_tree, in_scratch, scratch_index},
    files::split,
    revisions::require_commit,
    trunk::Trunk,
};

/// Outside `refs/cycle/`, so no sync shares a backup: it holds untracked files.
const BACKUPS: &str = "refs/cycle-backup";

pub struct Backup<'a> {
    repo: &'a Repo,
    branch: &'a str,
    /// The branch's commit before the reset, and after it. `None` is before the first commit.
    pub tip: Option<String>,
    pub target: Option<String>,
    /// The branch's own commit, where a detached HEAD is at `tip` in its place.
    left_at: Option<String>,
    pub name: String,
    pub commit: String,
    /// An index that holds `commit`, if the branch is checked out in `repo`.
    index: Option<TempDir>,
}

/// The newest commit of the branch that is not its own work: others' commits that came from the trunk stay.
fn start_of(repo: &Repo, branch: &str, tip: Option<&str>, base: Option<&str>) -> Result<Option<String>> {
    let Some(tip) = tip else { return Ok(None) };
    let trunk = Trunk::find(repo)?.map(|trunk| trunk.tips.into_iter().skip(usize::from(trunk.name == branch)));
    let base = base.map(|base| require_commit(repo, base)).transpose()?;
    let others: Vec<_> = trunk.into_iter().flatten().chain(base.clone()).collect();
    if others.is_empty() {
        return Ok(None);
    }
    Ok(repo.git(["merge-base", tip]).args(others).ok()?.or(base))
}

fn nul_ended(paths: &[String]) -> String {
    paths.iter().flat_map(|path| [path.as_str(), "\0"]).collect()
}

impl<'a> Backup<'a> {
    /// Puts the branch under a new ref named after `task`. If it is checked out in `repo`, what is staged and then the
    /// work tree are commits on top. `None` if there is no such branch.
    pub fn make(repo: &'a Repo, branch: &'a str, base: Option<&str>, task: &str) -> Result<Option<Self>> {
        let (mut tip, mut left_at) = (commit_of(repo, &format!("refs/heads/{branch}"))?, None);
        let is_here = repo.work_branch()?.as_deref() == Some(branch);
        if is_here && repo.branch()?.is_none() {
            left_at = std::mem::replace(&mut tip, commit_of(repo, "HEAD")?);
            if !left_at.as_ref().map_or(Ok(true), |commit| is_ancestor(repo, commit, "HEAD"))? {
                let message = format!("HEAD is detached, and lacks commits of {}", text::line(branch));
                return Err(Failure::of(Check::Branch, message)
                    .fix(format!("git switch {}", text::shell(branch)))
                    .into());
            }
        }
        let target = start_of(repo, branch, tip.as_deref(), base)?;
        let (mut commit, mut index) = (tip.clone(), None);
        if let Some(root) = repo.work_tree().filter(|_| is_here) {
            let busy = branch::is_rebasing(repo) || repo.git_dir().join("MERGE_HEAD").exists();
            let Some(staged) = repo.git(["write-tree"]).ok()?.filter(|_| !busy) else {
                let message = format!("{} is in the middle of a merge, a rebase or a conflict", text::line(branch));
                return Err(Failure::of(Check::Busy, message).fix("finish or abort it: git status says how").into());
            };
            let scratch = scratch_index(repo, true)?;
            // A file that the work stopped tracking and ignores is about to be overwritten.
            let old = target.clone().map_or_else(|| empty_tree(repo), Ok)?;
            let gone = ["diff-index", "--cached", "--name-only", "-z", "--no-renames", "--diff-filter=D", &old, "--"];
            let gone = in_scratch(repo, &scratch).args(gone).run()?;
            let is_here = |path: &String| {
                let behind_link = Path::new(path)
                    .ancestors()
                    .skip(1)
                    .any(|folder| !folder.as_os_str().is_empty() && root.join(folder).is_symlink());
                !behind_link && root.join(path).symlink_metadata().is_ok()
            };
            let hidden: Vec<_> = split(&gone).filter(is_here).collect();
            if !hidden.is_empty() {
                let add = ["add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"];
                in_scratch(repo, &scratch).args(add).input(nul_ended(&hidden)).run()?;
            }
            let on_disk = in_scratch(repo, &scratch).arg("write-tree").text()?;
            for (tree, what) in [(staged, "staged"), (on_disk, "uncommitted")] {
                commit = Some(commit_on(repo, commit, &tree, &format!("{task}: {what} work, as it was discarded"))?);
            }
            index = Some(scratch);
        }
        let Some(commit) = commit else { return Ok(None) };
        // A discard that was cut short left a backup, and that may be the only full one.
        let mut name = format!("{BACKUPS}/{task}");
        for attempt in 2.. {
            if commit_of(repo, &name)?.is_none() {
                break;
            }
            name = format!("{BACKUPS}/{task}-{attempt}");
        }
        repo.git(["-c", "core.fsync=committed,reference", "update-ref", &name, &commit, ""]).run()?;
        Ok(Some(Self { repo, branch, tip, target, left_at, name, commit, index }))
    }

    pub fn has_work_tree(&self) -> bool {
        self.index.is_some()
    }

    /// Moves the branch to the target. Of the work tree it touches only files that differ between that and the backup,
    /// and none of `kept` or `staged`; the latter end up staged.
    pub fn reset(&self, kept: &[String], staged: &[String]) -> Result<()> {
        let (repo, branch) = (self.repo, format!("refs/heads/{}", self.branch));
        let tree = self.target.clone().map_or_else(|| empty_tree(repo), Ok)?;
        let take = |git: cycle_refs::Git, paths: &[String]| {
            let reset = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", &self.commit];
            if paths.is_empty() { Ok(()) } else { git.args(reset).input(nul_ended(paths)).run().map(drop) }
        };
        if let Some(index) = &self.index {
            let wanted = tempfile::tempdir().map_err(Error::io(std::env::temp_dir()))?;
            in_scratch(repo, &wanted).args(["read-tree", &tree]).run()?;
            take(in_scratch(repo, &wanted), &[kept, staged].concat())?;
            let wanted = in_scratch(repo, &wanted).arg("write-tree").text()?;
            let switch = ["read-tree", "--reset", "-u", "--no-recurse-submodules", &self.commit, &wanted];
            in_scratch(repo, index).args(switch).run()?;
            repo.git(["read-tree", "--reset", &tree]).run()?;
            take(repo.git(["--literal-pathspecs"]), staged)?;
        }
        let update = || repo.git(["update-ref", "-m", "cycle discard"]);
        if self.left_at.is_some() {
            match &self.target {
                Some(target) => update().args(["--no-deref", "HEAD", target]).run()?,
                None => repo.git(["symbolic-ref", "HEAD", &branch]).run()?,
            };
        }
        match (&self.target, self.left_at.as_ref().or(self.tip.as_ref())) {
            (Some(target), Some(tip)) => update().args([&branch, target, tip]).run().map(drop),
            (None, Some(tip)) => update().args(["-d", &branch, tip]).run().map(drop),
            (_, None) => Ok(()),
        }
    }
}

/// `parent` itself, if it has this tree already.
fn commit_on(repo: &Repo, parent: Option<String>, tree: &str, message: &str) -> Result<String> {
    if let Some(parent) = &parent
        && repo.git(["rev-parse", &format!("{parent}^{{tree}}")]).text()? == tree
    {
        return Ok(parent.clone());
    }
    let commit = ["-c", "user.name=cycle", "-c", "user.email=cycle@localhost", "commit-tree", "--no-gpg-sign"];
    repo.git(commit).args(["-m", message]).args(parent.iter().flat_map(|parent| ["-p", parent])).arg(tree).text()
}
