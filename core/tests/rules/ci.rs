//! The judge over a repository in memory. A blob's id is its content: one letter for each line.

use std::{cell::RefCell, collections::HashSet, rc::Rc};

use cycle_core::{
    cover::{self, Commit, Judge, Landing, Line, Record, Records, Repository},
    gate::check::{self, Finding, Origin},
};

use crate::cast::*;

/// A path, and its content before and after.
pub type Edit<'a> = (&'a str, &'a str, &'a str);

#[derive(Default)]
pub struct Git {
    pub lost: RefCell<HashSet<&'static str>>,
    /// The trunk's commits since the records were made. The first is `1`, and comes after `0`.
    pub landed: Vec<Edit<'static>>,
}

/// Each line has its number before its letter.
pub fn edit_of(change: &FileChange) -> cover::Edit {
    let text =
        |entry: &Entry| entry.blob.chars().zip(0..).map(|(line, at)| format!("{at}{line}\n")).collect::<String>();
    let sides = [&change.before, &change.after].map(|side| side.as_ref().map(text));
    let [old, new] = sides.each_ref().map(|text| Some((FileMode::File, text.as_ref()?.as_bytes())));
    cover::Edit::between(old, new).unwrap()
}

pub fn entry(blob: &str) -> Option<Entry> {
    Some(Entry { mode: FileMode::File, blob: blob.into() })
}

/// A name that is no number stands for the commit that the records were made on.
fn position(commit: &str) -> usize {
    commit.parse().unwrap_or_default()
}

impl Git {
    pub fn tip(&self) -> String {
        self.landed.len().to_string()
    }

    /// Asks the judge, with the trunk as its line.
    pub fn ask<T>(&self, history: &History, tasks: &[Task], ask: impl FnOnce(&Judge, &Line) -> T) -> T {
        let records = Board(tasks.iter().flat_map(|task| Record::all_of(&task.clone().into())).collect());
        let (authority, trunk) = (history.authority(), [Line::new("main", Some(&self.tip()), self)]);
        ask(&Judge::new(self, &records, &authority, authority.gap(&history.anchor), &trunk, history.clock), &trunk[0])
    }
}

impl Repository for Git {
    fn entry(&self, commit: &str, path: &GitPath) -> Option<Option<Entry>> {
        let latest = self.landed[..position(commit)].iter().rfind(|edit| edit.0 == path.text());
        Some(entry(latest.map_or("aaa", |edit| edit.2)).filter(|_| !path.text().starts_with(".zones")))
    }

    fn has_blob(&self, id: &str) -> bool {
        !self.lost.borrow().contains(id)
    }

    fn text(&self, _: &str) -> Option<String> {
        None
    }

    fn merge(&self, base: &str, ours: &str, theirs: &str) -> Option<String> {
        [base, ours, theirs].iter().all(|id| self.has_blob(id) && id.len() == base.len()).then_some(())?;
        let line = |((base, ours), theirs)| match ours == base {
            true => Some(theirs),
            false => (theirs == base || theirs == ours).then_some(ours),
        };
        let merged: String = base.chars().zip(ours.chars()).zip(theirs.chars()).map(line).collect::<Option<_>>()?;
        self.lost.borrow_mut().remove(merged.as_str());
        Some(merged)
    }

    fn edit(&self, change: &FileChange) -> Option<cover::Edit> {
        change.before.iter().chain(&change.after).all(|it| self.has_blob(&it.blob)).then(|| edit_of(change))
    }

    fn seek_part(&self, _: &str, _: &str, _: &str) {}

    fn renames(&self, _: &str, _: &str) -> Vec<(GitPath, GitPath)> {
        Vec::new()
    }

    fn renames_among(&self, _: Vec<(GitPath, FileChange)>) -> Vec<(GitPath, GitPath)> {
        Vec::new()
    }

    fn has_commit(&self, _: &str, _: &str) -> bool {
        true
    }

    fn line(&self, _: &str, tip: &str, since: Option<&str>, _: &[GitPath]) -> Vec<Commit> {
        let commit = |number: usize| {
            let (path, before, after) = self.landed[number - 1];
            let changes = [(path.into(), FileChange { before: entry(before), after: entry(after) })].into();
            Commit { id: number.to_string(), parent: Some((number - 1).to_string()), changes, ..Commit::default() }
        };
        (since.map_or(0, position) + 1..=position(tip)).rev().map(commit).collect()
    }

    fn count(&self, _: &str, tip: &str, since: &str) -> usize {
        position(tip).saturating_sub(position(since))
    }

    fn adding_or_deleting(&self, _: &str, _: &GitPath) -> Vec<Commit> {
        Vec::new()
    }

    fn commits(&self, _: &str, _: &[&str]) -> Rc<[Commit]> {
        Rc::new([])
    }

    fn rebase(&self, _: &str, _: &str, _: &dyn Fn(&str) -> bool) -> Option<String> {
        None
    }
}

struct Board(Vec<Rc<Record>>);

impl Records for Board {
    fn naming(&self, _: &GitPath, latest: usize) -> Vec<Rc<Record>> {
        let of_tasks = self.0.chunk_by(|one, next| one.task.subject == next.task.subject);
        of_tasks.rev().take(latest).flatten().cloned().collect()
    }
}

/// What `check` finds in a change to a trunk on which nothing has landed.
pub fn findings(history: &History, tasks: &[Task], files: &[ChangedFile]) -> Vec<Finding> {
    let authority = history.authority();
    let (maps, roster) = (&maps(history, &authority, None), authority.now());
    if !check::is_enforced(maps, roster) {
        return Vec::new();
    }
    let landing = Landing::new(Some("0"), None, files);
    let verdicts = Git::default().ask(history, tasks, |judge, trunk| judge.check(trunk, &landing));
    let running = tasks.first().and_then(|task| Some(Permit::new(task, task.running().last()?, roster)));
    let origin = Origin { tasks: &tasks.iter().collect::<Vec<_>>(), open: running.as_ref(), head: "work", fork: "0" };
    check::findings(&landing, &verdicts, &origin, maps, history.clock)
}
