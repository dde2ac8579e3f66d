//! Whether submitted work has reached the trunk. Done is final, so a commit that only names the task, or that only
//! touches the same files, is not enough.

use std::collections::HashSet;

use crate::{
    event::{ChangedFile, Diff},
    task::Task,
    views,
};

fn content(file: &ChangedFile) -> Option<(&String, &String)> {
    Some((&file.path, file.blob.as_ref()?))
}

/// `merged` is the work that was found on the trunk, and `record` the task's file there. Every file of the latest
/// submission must be in it, and something must tell that submission from other work: content that was new in it or,
/// since a merge can change every file, a record that shows it.
pub fn has_landed(task: &Task, merged: &Diff, record: Option<&str>) -> bool {
    let Some((latest, earlier)) = task.submissions.split_last() else { return false };
    let files = &latest.submission.diff.files;
    let old: HashSet<_> = earlier.iter().flat_map(|it| &it.submission.diff.files).filter_map(content).collect();
    let (new, kept): (Vec<_>, Vec<_>) = files.iter().filter_map(content).partition(|file| !old.contains(file));
    let arrived: HashSet<_> = merged.files.iter().filter_map(content).collect();
    let is_told = if new.is_empty() { kept } else { new }.iter().any(|file| arrived.contains(file))
        || record.is_some_and(|text| views::hand_ins(text) >= task.submissions.len());
    let paths: HashSet<_> = merged.files.iter().map(|file| &file.path).collect();
    is_told && files.iter().all(|file| paths.contains(&file.path))
}
