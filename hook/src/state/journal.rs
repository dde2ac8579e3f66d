//! `.zones/state/events/<ID>.jsonl`: what the hook saw of a task. It holds paths, never content or command text.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use cycle_core::{Digest, EventId, Name, Time, access::Permit, event::Observation, paths, task::Task};
use cycle_refs::{Error, Repo, Result, read_text};
use serde::{Deserialize, Serialize};

use super::changed;
use crate::contain::window::Window;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub at: Time,
    /// The task's subject. Its short id, which names the file, can grow when another collides with it.
    pub task: EventId,
    pub call: Option<Digest>,
    pub kind: Kind,
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Mutation,
    Block,
    /// Containment put the file back.
    Revert,
    /// The file was in conflict, in a closed zone, and was edited.
    Resolution,
    /// A call that may write anything ran from `at` until this time. It has no path.
    Ran(Time),
    /// The files of every such call so far are in the journal as mutations. It has no path.
    Settled,
}

impl Entry {
    pub fn ran(task: EventId, from: Time, until: Time) -> Self {
        Self { at: from, task, call: None, kind: Kind::Ran(until), path: String::new() }
    }
}

fn file(root: &Path, id: &str) -> PathBuf {
    root.join(paths::STATE).join("events").join(format!("{id}.jsonl"))
}

/// One appending write, so that concurrent hooks need no lock.
pub(crate) fn append(root: &Path, task: &Name, entry: &Entry) -> Result<()> {
    let path = file(root, task.as_str());
    let open = || fs::File::options().read(true).append(true).create(true).open(&path);
    let mut journal = match open() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            super::make_folder(root, "events")?;
            open()
        }
        opened => opened,
    }
    .map_err(Error::io(&path))?;
    let mut write = || -> io::Result<()> {
        let mut last = *b"\n";
        if journal.seek(SeekFrom::End(-1)).is_ok() {
            journal.read_exact(&mut last)?;
        }
        // A line that a crash tore must not take the next one with it.
        let mend = if last == *b"\n" { "" } else { "\n" };
        journal.write_all(format!("{mend}{}\n", serde_json::to_string(entry)?).as_bytes())
    };
    write().map_err(Error::io(&path))
}

fn read(root: &Path, id: &Name, subject: EventId) -> Result<Vec<Entry>> {
    let (id, first) = (id.as_str(), subject.with_length(cycle_core::TASK_PREFIX, 6));
    let shortest = if id.starts_with(first.as_str()) { first.as_str().len() } else { id.len() };
    let mut entries = Vec::new();
    for path in (shortest..=id.len()).map(|length| file(root, &id[..length])).filter(|path| path.exists()) {
        let bytes = fs::read(&path).map_err(Error::io(&path))?;
        let lines = bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        entries.extend(lines.filter(|entry: &Entry| entry.task == subject));
    }
    Ok(entries)
}

/// A mutation for each file that changed in a call since the last [`Kind::Settled`]. `None` if there was no such call.
fn unsettled(repo: &Repo, root: &Path, entries: &[Entry]) -> Result<Option<Vec<Entry>>> {
    let recent = entries.iter().rev().take_while(|entry| entry.kind != Kind::Settled);
    let spans: Vec<_> = recent
        .filter_map(|entry| if let Kind::Ran(until) = entry.kind { Some(entry.at..=until) } else { None })
        .collect();
    let Some(&Entry { task, .. }) = entries.first().filter(|_| !spans.is_empty()) else { return Ok(None) };
    let at = cycle_refs::now();
    let mutation = |path| Entry { at, task, call: None, kind: Kind::Mutation, path };
    Ok(Some(changed::during(repo, root, &spans)?.into_iter().map(mutation).collect()))
}

/// Writes down which files the calls so far changed, before a person or git changes them again.
pub(crate) fn settle(repo: &Repo, root: &Path, permit: &Permit) -> Result<()> {
    let (task, id) = (permit.subject, &permit.task);
    let Some(found) = unsettled(repo, root, &read(root, id, task)?)? else { return Ok(()) };
    let mark = Entry { at: cycle_refs::now(), task, call: None, kind: Kind::Settled, path: String::new() };
    found.iter().chain([&mark]).try_for_each(|entry| append(root, id, entry))
}

/// What the hook has seen of `task` in this clone, from the beginning: one report for each work tree that saw any.
pub fn observed(repo: &Repo, task: &Task) -> Result<Vec<Observation>> {
    let mut reports = Vec::new();
    for root in work_trees(repo)? {
        let mut entries = read(&root, &task.id, task.subject)?;
        if let Some(repo) = Repo::discover(&root)?.filter(|repo| repo.work_tree() == Some(&root)) {
            // The command that asks may be one of the calls that are still running.
            if repo.branch()?.is_some_and(|branch| task.running().any(|grant| grant.branch == branch)) {
                let ran =
                    |window: Window| Entry::ran(task.subject, window.start, window.presumed_end(cycle_refs::now()));
                entries.extend(Window::all(&repo).into_iter().map(ran));
            }
            entries.extend(unsettled(&repo, &root, &entries)?.unwrap_or_default());
        }
        reports.extend(report(&entries));
    }
    Ok(reports)
}

fn report(entries: &[Entry]) -> Option<Observation> {
    // Named by its first entry: a journal that is deleted and begun again must not replace what the old one reported.
    let first = entries.first()?;
    let stream = Digest::of(format!("{} {:?} {}", first.at, first.call, first.path).as_bytes());
    let mut seen = BTreeSet::new();
    let once =
        |it: &&Entry| !it.path.is_empty() && it.call.is_none_or(|call| seen.insert((call, it.kind, it.path.clone())));
    let entries: Vec<_> = entries.iter().filter(once).collect();
    let count = |kinds: &[Kind]| entries.iter().filter(|entry| kinds.contains(&entry.kind)).count() as u64;
    let paths = |kind: Kind| {
        let paths: BTreeSet<_> = entries.iter().filter(|it| it.kind == kind).map(|it| it.path.as_str()).collect();
        paths.into_iter().map(str::to_owned).collect()
    };
    (!entries.is_empty()).then(|| Observation {
        stream,
        mutations: count(&[Kind::Mutation, Kind::Resolution]),
        blocks: count(&[Kind::Block]),
        paths: paths(Kind::Mutation),
        reverted: paths(Kind::Revert),
        resolved: paths(Kind::Resolution),
    })
}

/// The roots of the clone's work trees that still exist.
pub(crate) fn work_trees(repo: &Repo) -> Result<BTreeSet<PathBuf>> {
    let common = repo.common_dir();
    let mut dot_gits = Vec::from_iter(common.ends_with(".git").then(|| common.to_owned()));
    for linked in fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten() {
        let pointer = read_text(&linked.path().join("gitdir"))?;
        dot_gits.extend(pointer.map(|text| linked.path().join(text.trim_end())));
    }
    let roots = dot_gits.iter().filter_map(|dot_git| dot_git.parent()?.canonicalize().ok());
    Ok(roots.chain(repo.work_tree().map(Path::to_owned)).collect())
}
