//! Events that travel as files in a branch, for a clone that may push nothing else.

mod read;
mod take;

use std::{collections::BTreeSet, fs};

use cycle_core::{Check, Failure, event::RawEvent, paths};
use cycle_refs::{Repo, sync::board_remote, write_atomic};
pub(crate) use read::{Arrivals, read_event};

use crate::{Error, Result, Session, git, setup::Edits};

/// The git setting that `sync --in-branch` turns on.
pub(crate) const SETTING: &str = "cycle.inBranch";

pub(crate) fn is_on(repo: &Repo) -> bool {
    repo.local_config(SETTING).is_some_and(|value| value == "true")
}

impl Session<'_> {
    /// From now on, this clone pushes no event refs, and stages its events as files.
    pub fn send_in_branch(&self) -> Result<()> {
        self.work_tree()?;
        self.repo().git(["config", "--local", "--replace-all", SETTING, "true"]).run().map(drop)
    }

    /// Stages the events in the work tree that a start went on in, and not in this one.
    pub(crate) fn send_from(&mut self, work_tree: &std::path::Path) {
        if is_on(self.repo()) {
            self.version = None;
            let staged = Session::open(work_tree, self.frontend).and_then(|there| there.update_event_files());
            self.or_warn(staged, "the events were not staged; run `cycle sync` in the new work tree");
        }
    }

    /// What takes this clone's events to the others.
    pub fn sharing_step(&self) -> &'static str {
        if is_on(self.repo()) { "a commit and a push of this branch" } else { "`cycle sync` or `git push`" }
    }

    /// How many files of events are staged, and wait for a commit.
    pub(crate) fn staged_events(&self) -> Result<usize> {
        let list = ["diff", "--cached", "--name-only", "-z", "--no-renames", "--diff-filter=A", "--", paths::EVENTS];
        Ok(git::split(&self.repo().git(list).run()?).count())
    }

    /// Stages a file for each event that the board's remote lacks, if this clone sends them so, and the removal of each
    /// file whose event it has.
    pub(crate) fn update_event_files(&self) -> Result<()> {
        let Some(root) = self.repo().work_tree() else { return Ok(()) };
        let (folder, edits) = (root.join(paths::EVENTS), Edits::new(root));
        let sends = is_on(self.repo());
        if !sends && !folder.exists() {
            return Ok(());
        }
        if !edits.is_inside(paths::EVENTS) || folder.is_symlink() {
            return Err(Failure::of(Check::Symlink, format!("{} is a link", paths::EVENTS)).into());
        }
        let unshared = self.store.events_missing_from(board_remote(self.repo()).ok().flatten().as_deref())?;
        let wanted: BTreeSet<_> = unshared.iter().map(|raw| paths::event(raw.id())).collect();
        let tracked: BTreeSet<_> =
            git::split(&self.repo().git(["ls-files", "-z", "--", paths::EVENTS]).run()?).collect();
        let mut changed = Vec::new();
        for path in tracked.iter().filter(|path| paths::event_of(path).is_some() && !wanted.contains(*path)) {
            let file = root.join(path);
            let event = fs::read_to_string(&file).ok().and_then(|text| RawEvent::from_file(&text).ok());
            if event.map_or(Ok(false), |(_, event)| self.store.has_event(&event))? {
                fs::remove_file(&file).map_err(Error::io(&file))?;
                changed.push(path.clone());
            }
        }
        let files: Vec<_> =
            unshared.iter().filter(|_| sends).map(|raw| (paths::event(raw.id()), raw.to_file())).collect();
        let within = read::within_limits(files.len(), files.iter().map(|(_, text)| text.len()).sum());
        for (path, text) in files.into_iter().filter(|_| within.is_ok()) {
            if !tracked.contains(&path) || fs::read(root.join(&path)).ok().as_deref() != Some(text.as_bytes()) {
                write_atomic(root.join(&path), text)?;
                changed.push(path);
            }
        }
        if !changed.is_empty() {
            let stage = self.repo().git(["update-index", "--add", "--remove", "-z", "--stdin"]);
            stage.input(changed.join("\0") + "\0").run()?;
            _ = fs::remove_dir(folder);
        }
        Ok(within?)
    }
}

/// Whatever a command has appended is staged when it ends.
impl Drop for Session<'_> {
    fn drop(&mut self) {
        if self.version.is_some_and(|opened| opened != self.store.version()) && is_on(self.repo()) {
            self.or_warn(self.update_event_files(), "the new events were not staged; run `cycle sync`");
        }
    }
}
