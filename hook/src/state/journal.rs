//! `.zones/state/events/<ID>.jsonl`: what the hook saw of a task. It holds paths, never content or command text.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use cycle_core::{Digest, EventId, Name, Time, event::Observation, limits, paths, task::Task};
use cycle_refs::{Error, Repo, Result, read_text};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub at: Time,
    /// The task's subject. Its short id, which names the file, can grow when another collides with it.
    pub task: EventId,
    pub call: Option<Digest>,
    pub kind: Kind,
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Mutation,
    Block,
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

/// What the hook has seen of `task` in this clone, from the beginning: one report for each work tree that saw any.
pub fn observed(repo: &Repo, task: &Task) -> Result<Vec<Observation>> {
    let id = task.id.as_str();
    let first = task.subject.with_length(cycle_core::TASK_PREFIX, 6);
    let shortest = if id.starts_with(first.as_str()) { first.as_str().len() } else { id.len() };
    let mut reports = Vec::new();
    for root in work_trees(repo)? {
        let mut entries = Vec::new();
        for path in (shortest..=id.len()).map(|length| file(&root, &id[..length])).filter(|path| path.exists()) {
            let bytes = fs::read(&path).map_err(Error::io(&path))?;
            let lines = bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            entries.extend(lines.filter(|entry: &Entry| entry.task == task.subject));
        }
        reports.extend(report(&entries));
    }
    Ok(reports)
}

fn report(entries: &[Entry]) -> Option<Observation> {
    // Named by its first entry: a journal that is deleted and begun again must not replace what the old one reported.
    let first = entries.first()?;
    let stream = Digest::of(format!("{} {:?} {}", first.at, first.call, first.path).as_bytes());
    let (mut seen, mut written) = (HashSet::new(), BTreeSet::new());
    let (mut mutations, mut blocks) = (0, 0);
    for entry in entries.iter().filter(|it| it.call.is_none_or(|call| seen.insert((call, it.kind, &it.path)))) {
        match entry.kind {
            Kind::Mutation => {
                mutations += 1;
                written.insert(entry.path.as_str());
            }
            Kind::Block => blocks += 1,
        }
    }
    let mut bytes = 0;
    let fitting = written.into_iter().take_while(|path| {
        bytes += path.len() + 3;
        bytes <= limits::PATH_LIST_BYTES
    });
    let paths = fitting.map(str::to_owned).collect();
    Some(Observation { stream, mutations, blocks, paths, reverted: Vec::new(), resolved: Vec::new() })
}

/// The roots of the clone's work trees that still exist.
fn work_trees(repo: &Repo) -> Result<BTreeSet<PathBuf>> {
    let common = repo.common_dir();
    let mut dot_gits = Vec::from_iter(common.ends_with(".git").then(|| common.to_owned()));
    for linked in fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten() {
        let pointer = read_text(&linked.path().join("gitdir"))?;
        dot_gits.extend(pointer.map(|text| linked.path().join(text.trim_end())));
    }
    let roots = dot_gits.iter().filter_map(|dot_git| dot_git.parent()?.canonicalize().ok());
    Ok(roots.chain(repo.work_tree().map(Path::to_owned)).collect())
}
