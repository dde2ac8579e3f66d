//! Finding what a task changed.

use std::collections::HashSet;

use cycle_core::{
    Check, Failure, FileStatus, Source, State,
    event::{ChangedFile, Diff, Entry, FileChange, Observation},
    gate::diff::is_setup_change_on,
    guard::contain,
    paths::is_record,
    setup::is_setup_file,
    task::{Grant, Task},
    text,
};
use cycle_refs::{Repo, read_text};

use super::{landed, own_work::Work};
use crate::{
    Context, Result,
    git::{self, Branch, Missing, NewSide, Objects, Protected, Trunk},
};

/// Where to look for a task's changes.
#[derive(Clone, Default)]
pub enum Changes {
    /// In its latest submission if it is in review, and otherwise on its branch.
    #[default]
    Branch,
    /// In this work tree, since it parted from a revision.
    Since(String),
    /// In the history of the protected branches.
    Merged,
    /// The same, where the caller has made the search.
    Landed(Box<Diff>),
    Commit(String),
    /// The caller's word.
    Reported(Vec<String>),
}

/// A task's changes, and where they were found.
pub(crate) struct TaskChanges {
    pub diff: Diff,
    /// The work tree that has them, if one does.
    pub repo: Repo,
    /// Paths that the hook saw written and the diff lacks, each with the branch that has a commit of them.
    pub elsewhere: Vec<(String, String)>,
}

/// Whether a new file is an empty one that a sandbox left, and that nobody has staged.
fn is_placeholder(repo: &Repo, file: &ChangedFile) -> bool {
    let found =
        || repo.work_tree()?.join(&file.path).symlink_metadata().ok().filter(|it| it.is_file() && it.len() == 0);
    let is_staged =
        || repo.git(["--literal-pathspecs", "ls-files", "--", &file.path]).text().is_ok_and(|it| !it.is_empty());
    file.status == FileStatus::Added
        && contain::is_placeholder(&file.path, true)
        && found().is_some_and(|it| contain::is_placeholder(&file.path, it.permissions().readonly()))
        && !is_staged()
}

/// The diff of a work tree names its commit only if that commit holds all of it.
fn of_work_tree(repo: &Repo, base: Option<String>, files: Vec<ChangedFile>, target: &NewSide) -> Result<Diff> {
    let head = git::commit_of(repo, "HEAD")?;
    let changed: HashSet<_> = files.iter().map(|file| &file.path).filter(|path| !is_record(path)).collect();
    let is_committed =
        head != base && !git::between(repo, head.as_deref(), target)?.iter().any(|it| changed.contains(&it.path));
    Ok(Diff::new(Source::WorkTree, base, head.filter(|_| is_committed), files))
}

/// What a commit changed, against the parent that the trunk's line would take.
pub(crate) fn of_commit(cx: &Context, commit: String) -> Result<Diff> {
    let (repo, objects) = (cx.repo(), git::Objects::new(cx.repo(), git::Missing::Ignore));
    let first = git::commit_of(repo, &format!("{commit}^"))?;
    let line = git::Lines::new(&objects, &cx.store).outline("", &commit, first.as_deref())?;
    let parent = line.into_iter().next().map_or(first, |it| it.parent);
    let files = git::between(repo, parent.as_deref(), &NewSide::Commit(commit.clone()))?;
    Ok(Diff::new(Source::History, parent, Some(commit), files))
}

pub(crate) fn changes_of(
    cx: &Context,
    task: &Task,
    grant: Option<&Grant>,
    changes: &Changes,
    observed: &[Observation],
) -> Result<TaskChanges> {
    let repo = cx.repo();
    let diff = match changes {
        Changes::Branch => return of_task(cx, task, grant, observed),
        Changes::Since(revision) => {
            cx.work_tree()?;
            git::require_no_conflict_or_rebase(repo)?;
            let (named, target) = (git::require_commit(repo, revision)?, NewSide::work_tree(repo)?);
            let base = Some(repo.git(["merge-base", &named, "HEAD"]).ok()?.unwrap_or(named));
            let files = git::between(repo, base.as_deref(), &target)?;
            of_work_tree(repo, base, files, &target)?
        }
        Changes::Merged => {
            let mut branches = Protected::here(repo, cx.anchor())?.branches;
            branches.extend(git::commit_of(repo, "HEAD")?.map(|tip| Branch { name: "HEAD".into(), tip }));
            let message = format!("no merged commit holds what {} submitted", task.id);
            let fix = format!("git fetch, or cycle verify {} --commit SHA", task.id);
            landed::landing(cx, task, &branches)?.ok_or_else(|| Failure::of(Check::History, message).fix(fix))?.diff
        }
        Changes::Landed(diff) => (**diff).clone(),
        Changes::Commit(revision) => of_commit(cx, git::require_commit(repo, revision)?)?,
        Changes::Reported(paths) => {
            let file = |path: &String| {
                let unknown =
                    ChangedFile::new(&cx.path_in_tree(path)?.as_str().into(), FileChange { before: None, after: None });
                Ok(ChangedFile { status: FileStatus::Modified, ..unknown })
            };
            let files = paths.iter().map(file).collect::<Result<_>>()?;
            Diff::new(Source::Reported, None, None, files)
        }
    };
    Ok(TaskChanges { diff: without_own_output(cx, repo, diff)?, repo: repo.clone(), elsewhere: Vec::new() })
}

/// Without the records that cycle renders, and what `init` wrote.
pub(crate) fn without_own_output(cx: &Context, repo: &Repo, mut diff: Diff) -> Result<Diff> {
    let (objects, mut setup) = (Objects::new(repo, Missing::Ignore), HashSet::new());
    let is_from_git = matches!(diff.source, Source::WorkTree | Source::History);
    for file in diff.files.iter().filter(|file| is_from_git && is_setup_file(&file.path)) {
        let FileChange { before, after } = file.change();
        let text = |side: Option<Entry>| side.map_or(Ok(None), |it| objects.text(&it.blob, &file.path));
        let after = match repo.work_tree().filter(|_| diff.source == Source::WorkTree) {
            Some(root) => read_text(&root.join(&file.path)).ok().flatten(),
            None => text(after)?,
        };
        setup.extend(
            is_setup_change_on(cx.store.authority(), &file.path, text(before)?.as_deref(), after.as_deref())
                .then(|| file.path.clone()),
        );
    }
    diff.files.retain(|file| !setup.contains(&file.path) && (!is_record(&file.path) || file.change().has_link()));
    Ok(diff)
}

/// A task in review is its latest submission, wherever the caller stands. A running one follows its commits.
fn of_task(cx: &Context, task: &Task, grant: Option<&Grant>, observed: &[Observation]) -> Result<TaskChanges> {
    let gone = |why: String| {
        let fix = format!("cycle verify {} --from-history, or --commit SHA, or --base REF", task.id);
        Failure::of(Check::Branch, why).fix(fix)
    };
    let grant = grant.ok_or_else(|| gone(format!("{} has had no grant, so it has no base", task.id)))?;
    let submitted = task.submissions.iter().rfind(|it| it.submission.ends.contains(&grant.id));
    if let Some(submitted) = submitted.map(|it| &it.submission.diff).filter(|_| task.state == State::InReview) {
        warn_if_branch_differs(cx, task, submitted)?;
        let source = if submitted.source == Source::Reported { Source::Reported } else { Source::Submission };
        return Ok(TaskChanges {
            diff: Diff { source, ..submitted.clone() },
            repo: cx.repo().clone(),
            elsewhere: Vec::new(),
        });
    }
    let written: HashSet<_> =
        task.observations(observed.to_vec()).into_iter().flat_map(|report| report.paths).collect();
    let on_branch = on_branch(cx, task, grant, &written)?;
    let found = match moved_here(cx, task, grant, &written, on_branch.as_ref())?.or(on_branch) {
        Some(found) => found,
        None => return Err(gone(format!("the branch of {} is not here", task.id)).into()),
    };
    if found.diff.source == Source::WorkTree {
        git::require_no_conflict_or_rebase(&found.repo)?;
    }
    Ok(TaskChanges { elsewhere: written_elsewhere(cx, task, grant, &written, &found.diff)?, ..found })
}

pub(crate) fn warn_if_branch_differs(cx: &Context, task: &Task, submitted: &Diff) -> Result<()> {
    // The trunk moves on with other work.
    let trunk = Trunk::find(cx.repo())?.map(|trunk| trunk.name);
    let grant =
        task.latest_grant().filter(|grant| Some(&grant.branch) != trunk.as_ref() && submitted.unlisted.is_none());
    let found = grant.and_then(|grant| on_branch(cx, task, grant, &HashSet::new()).ok().flatten());
    let recorded: HashSet<_> = submitted.files.iter().map(|file| (&file.path, &file.blob)).collect();
    let (files, objects) = (found.iter().flat_map(|found| &found.diff.files), Objects::new(cx.repo(), Missing::Ignore));
    let is_rebased = |file: &ChangedFile| {
        let edit = submitted.files.iter().find(|it| it.path == file.path).and_then(|it| it.edit);
        edit.is_some() && objects.digest_of(file).is_ok_and(|it| it == edit)
    };
    let differing: Vec<_> = files
        .filter(|file| !recorded.contains(&(&file.path, &file.blob)) && !is_rebased(file))
        .map(|it| &it.path)
        .collect();
    if !differing.is_empty() {
        let (id, paths) = (&task.id, text::some_of(&differing));
        cx.frontend.warn(&format!(
            "the branch of {id}, as this clone has it, differs from its submission in {paths}. Only the submission \
             counts; later work needs: cycle start {id} --reason 'the work changed'"
        ));
    }
    Ok(())
}

/// The work on the grant's branch, in whichever work tree has it. `None` if the branch is not here.
fn on_branch(cx: &Context, task: &Task, grant: &Grant, written: &HashSet<String>) -> Result<Option<TaskChanges>> {
    let repo = cx.repo();
    let name = git::current_name(repo, &grant.branch)?;
    let branch = name.as_deref().unwrap_or(&grant.branch);
    let tree = match repo.work_branch()?.as_deref() == Some(branch) && repo.work_tree().is_some() {
        true => Some(repo.clone()),
        false => git::worktree_of(repo, branch)?.map(|path| Repo::discover(&path)).transpose()?.flatten(),
    };
    if let Some(tree) = tree {
        return in_work_tree(cx, tree, branch, task, grant, written).map(Some);
    }
    let place = git::Place::of(repo, branch.into(), None)?;
    let Some(tip) = place.tip.filter(|_| place.exists) else { return Ok(None) };
    let (base, files) = work(repo, branch, task, grant, Some(&tip), written).changes(&NewSide::Commit(tip.clone()))?;
    let diff = Diff::new(Source::History, base, Some(tip), files);
    Ok(Some(TaskChanges { diff: without_own_output(cx, repo, diff)?, repo: repo.clone(), elsewhere: Vec::new() }))
}

fn in_work_tree(
    cx: &Context,
    repo: Repo,
    branch: &str,
    task: &Task,
    grant: &Grant,
    written: &HashSet<String>,
) -> Result<TaskChanges> {
    let (head, target) = (git::commit_of(&repo, "HEAD")?, NewSide::work_tree(&repo)?);
    let (base, mut files) = work(&repo, branch, task, grant, head.as_deref(), written).changes(&target)?;
    files.retain(|file| !is_placeholder(&repo, file));
    let diff = without_own_output(cx, &repo, of_work_tree(&repo, base, files, &target)?)?;
    Ok(TaskChanges { diff, repo, elsewhere: Vec::new() })
}

/// This checkout's changes, if the work went on here: on a branch with no task of its own, which has all that the
/// task's branch has, and another version of a file that the hook saw written.
fn moved_here(
    cx: &Context,
    task: &Task,
    grant: &Grant,
    written: &HashSet<String>,
    left: Option<&TaskChanges>,
) -> Result<Option<TaskChanges>> {
    let (repo, here) = (cx.repo(), cx.repo().work_branch()?.unwrap_or_default());
    let is_elsewhere = left.is_none_or(|left| left.diff.source != Source::WorkTree);
    if !is_elsewhere || written.is_empty() || repo.work_tree().is_none() {
        return Ok(None);
    }
    let left_files = left.map_or(&[][..], |left| &left.diff.files);
    let is_trunk = Trunk::find(repo)?.is_some_and(|trunk| trunk.name == here);
    let is_free = match is_trunk {
        true => left.is_some() && left_files.is_empty() && cx.store.running_on(&here)?.is_empty(),
        false => cx.store.latest_on_branch(&here, 1)?.is_empty(),
    };
    let start = left.and_then(|left| left.diff.head.as_deref()).or(grant.base.as_deref()).filter(|it| git::is_id(it));
    if !is_free || !start.map_or(Ok(false), |start| git::is_ancestor(repo, start, "HEAD"))? {
        return Ok(None);
    }
    let found = in_work_tree(cx, repo.clone(), &here, task, grant, written)?;
    let is_new = |file: &ChangedFile| written.contains(&file.path) && !left_files.contains(file);
    Ok(found.diff.files.iter().any(is_new).then_some(found))
}

/// Looks on the local branches that have no task for the written paths that `diff` lacks.
fn written_elsewhere(
    cx: &Context,
    task: &Task,
    grant: &Grant,
    written: &HashSet<String>,
    diff: &Diff,
) -> Result<Vec<(String, String)>> {
    let (repo, listed) = (cx.repo(), diff.files.iter().map(|file| &file.path).collect::<HashSet<_>>());
    let lacking: HashSet<_> = written.iter().filter(|path| !listed.contains(path)).collect();
    let Some(base) = diff.base.as_ref().filter(|_| !lacking.is_empty() && diff.unlisted.is_none()) else {
        return Ok(Vec::new());
    };
    let trunk = Trunk::find(repo)?.map(|trunk| trunk.name);
    let own = git::current_name(repo, &grant.branch)?;
    let since = task.grants.first().unwrap_or(grant).issued.seconds();
    let branches =
        ["for-each-ref", "--format=%(committerdate:unix) %(refname:lstrip=2)", "--contains", base, "refs/heads"];
    let mut found = Vec::new();
    for (at, branch) in repo.git(branches).text()?.lines().filter_map(|line| line.split_once(' ')) {
        let is_other = [&trunk, &own].iter().all(|name| name.as_deref() != Some(branch));
        if is_other && at.parse().is_ok_and(|at: u64| at >= since) && cx.store.latest_on_branch(branch, 1)?.is_empty() {
            let files = git::between(repo, Some(base), &NewSide::Commit(format!("refs/heads/{branch}")))?;
            found.extend(
                files
                    .into_iter()
                    .filter(|file| lacking.contains(&file.path))
                    .map(|file| (file.path, branch.to_owned())),
            );
        }
    }
    Ok(found)
}

fn work<'a>(
    repo: &'a Repo,
    branch: &'a str,
    task: &Task,
    grant: &'a Grant,
    tip: Option<&'a str>,
    written: &HashSet<String>,
) -> Work<'a> {
    let known = written.iter().cloned().chain(task.touched().map(str::to_owned)).collect();
    let since = task.grants.iter().find(|first| first.branch == grant.branch).unwrap_or(grant).issued;
    Work { repo, branch, base: grant.base.as_deref(), since, tip, known }
}
