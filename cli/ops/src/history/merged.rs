//! Finds a task's work in history, after a merge that may have squashed it.

use std::collections::{BTreeMap, HashMap, HashSet};

use cycle_core::{
    Source,
    event::{ChangedFile, Diff, FileChange, GitPath},
    paths,
    task::Task,
};
use cycle_refs::{Repo, Result};

use crate::git::{NewSide, between, commit_of};

/// How many of a submission's files are looked for. Any one of them finds a squash.
const SOUGHT: usize = 200;

fn changes(repo: &Repo, commit: &str) -> Result<(Option<String>, Vec<ChangedFile>)> {
    let parent = commit_of(repo, &format!("{commit}^"))?;
    let files = between(repo, parent.as_deref(), &NewSide::Commit(commit.into()))?;
    Ok((parent, files))
}

/// What these commits, oldest first, changed against their first parents.
pub(super) fn of_commits(repo: &Repo, commits: &[String]) -> Result<Diff> {
    let (mut base, mut landed) = (None, BTreeMap::<GitPath, FileChange>::new());
    for commit in commits {
        let (parent, changed) = changes(repo, commit)?;
        base.get_or_insert(parent);
        for file in changed {
            let change = file.change();
            landed.entry(file.git_path()).and_modify(|all| all.after.clone_from(&change.after)).or_insert(change);
        }
    }
    let files = landed.into_iter().filter(|(_, change)| change.before != change.after);
    let (head, files) =
        (commits.last().cloned(), files.map(|(path, change)| ChangedFile::new(&path, change)).collect());
    Ok(Diff { source: Source::History, base: base.flatten(), head, files, unlisted: None })
}

/// The commits that brought the task to `tip`, oldest first: those with content or a deletion that it submitted, else
/// those that name it, else the one that added its record.
pub(super) fn find_merged(repo: &Repo, task: &Task, tip: &str) -> Result<Vec<String>> {
    let base = task
        .grants
        .first()
        .and_then(|grant| grant.base.as_deref())
        .map(|base| commit_of(repo, base))
        .transpose()?
        .flatten();
    let log = |filters: &[String], paths: &[String]| -> Result<Vec<String>> {
        let log = repo
            .git(["log", "--first-parent", "--reverse", "--no-patch", "--no-show-signature", "--format=%H"])
            .args(filters);
        let commits = log.arg(tip).args(base.iter().map(|base| format!("^{base}"))).arg("--").args(paths).text()?;
        Ok(commits.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect())
    };
    let submitted = task.submissions.iter().flat_map(|submitted| &submitted.submission.diff.files);
    let is_id = |blob: &&str| blob.len() == tip.len() && blob.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut submitted: HashMap<_, _> =
        submitted.filter_map(|file| Some((&file.path, file.blob.as_deref().filter(is_id)?))).collect();
    let mut found = Vec::new();
    if !submitted.is_empty() {
        let sought: Vec<_> = submitted.values().take(SOUGHT).map(|blob| format!("--find-object={blob}")).collect();
        // Git also reports the commits that replace such content, hold it at another path, or later change its mode.
        for commit in log(&sought, &[])? {
            let (files, sought) = (changes(repo, &commit)?.1, submitted.len());
            let blobs: HashMap<_, _> = files.iter().filter_map(|it| Some((&it.path, it.blob.as_deref()?))).collect();
            submitted.retain(|path, blob| blobs.get(path) != Some(blob));
            found.extend((submitted.len() < sought).then_some(commit));
        }
    }
    // After a rebase merge, a deletion can be a commit of its own, and it has no content to be found by.
    let files = task.submissions.iter().flat_map(|submitted| &submitted.submission.diff.files);
    let deleted: Vec<_> = files
        .filter(|file| file.status.is_deleted())
        .take(SOUGHT)
        .map(|file| format!(":(literal){}", file.path))
        .collect();
    if !deleted.is_empty() {
        let deleting = log(&["--diff-filter=D".into(), "--no-renames".into()], &deleted)?;
        let wanted: HashSet<_> = found.into_iter().chain(deleting).collect();
        found = log(&[], &[])?.into_iter().filter(|commit| wanted.contains(commit)).collect();
    }
    if found.is_empty() {
        found = log(
            &["--regexp-ignore-case".into(), "--extended-regexp".into(), format!("--grep={}([^0-9A-Z]|$)", task.id)],
            &[],
        )?;
    }
    if found.is_empty() {
        found = log(&["--diff-filter=A".into()], &[paths::task(&task.id)])?;
    }
    Ok(found)
}
