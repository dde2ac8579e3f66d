//! Finding the tasks whose records may bear on some files.

use std::{collections::HashSet, rc::Rc};

use cycle_core::{EventId, cover::Record, event::ChangedFile, limits, paths, task::Task};
use cycle_refs::Reader;

use crate::Result;

/// Candidates in the order that they were added, each once, with their records.
pub(crate) struct Candidates<'a> {
    store: &'a Reader,
    seen: HashSet<EventId>,
    tasks: Vec<(Rc<Task>, Vec<Record>)>,
}

impl<'a> Candidates<'a> {
    pub(crate) fn new(store: &'a Reader) -> Self {
        Self { store, seen: HashSet::new(), tasks: Vec::new() }
    }

    pub(crate) fn add(&mut self, task: Task) {
        if self.seen.insert(task.subject) {
            let task = Rc::new(task);
            self.tasks.push((task.clone(), Record::all_of(&task)));
        }
    }

    /// The tasks whose file under `.zones/tasks/` is among `files`. A task's file travels with its commits.
    pub(crate) fn add_named_by(&mut self, files: &[ChangedFile]) -> Result<()> {
        let views =
            files.iter().filter(|file| !file.status.is_deleted()).filter_map(|file| paths::view_name(&file.path));
        for (_, name) in views.filter(|(folder, _)| *folder == paths::TASKS).take(limits::TASKS_OF_PATH) {
            match self.store.find_task(name) {
                Err(cycle_refs::Error::Refused(_)) => {}
                task => self.add(task?),
            }
        }
        Ok(())
    }

    /// For each path, the latest `limit` tasks whose records name it.
    pub(crate) fn add_touching<'p>(&mut self, paths: impl IntoIterator<Item = &'p str>, limit: usize) -> Result<()> {
        let (mut wanted, store) = (Vec::new(), self.store);
        let mut seen = self.seen.clone();
        for path in paths {
            wanted.extend(store.latest_touching(path, limit)?.0.into_iter().filter(|subject| seen.insert(*subject)));
        }
        store.each_of(&wanted, |task| {
            self.add(task);
            Ok(())
        })
    }

    /// Keeps the first `sure` tasks, and the others for which `is_wanted` holds of some record.
    pub(crate) fn retain(&mut self, sure: usize, is_wanted: impl Fn(&Record) -> bool) {
        let rest = self.tasks.split_off(sure);
        self.tasks.extend(rest.into_iter().filter(|(_, records)| records.iter().any(&is_wanted)));
    }

    pub(crate) fn len(&self) -> usize {
        self.tasks.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().map(|(task, _)| &**task)
    }

    pub(crate) fn records(&self) -> Vec<&Record> {
        self.tasks.iter().flat_map(|(_, records)| records).collect()
    }
}
