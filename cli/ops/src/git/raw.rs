//! Reads what git prints with `--raw -z`: of one diff, or of a log.

use cycle_core::{
    Time,
    cover::Commit,
    event::{ChangedFile, Entry, FileChange, GitPath},
    text,
};

/// The options that give this output whatever the user's settings and `.gitmodules` say.
pub(super) const RAW: [&str; 4] = ["--raw", "-z", "--no-abbrev", "--ignore-submodules=dirty"];

/// Finds renames among as many files as a merge does, whatever this clone has set.
pub(super) const RENAMES: [&str; 2] = ["--find-renames", "-l7000"];

pub(super) const LOG: [&str; 3] = ["log", "--no-show-signature", "--no-follow"];

/// The options that give each commit's header.
pub(super) const HEADERS: [&str; 5] =
    ["--encoding=UTF-8", "--root", "--no-notes", "--no-color", "--format=%x01%H%x1f%P%x1f%ct%x1f%ae%x1f%s"];

pub struct RawChange {
    pub path: GitPath,
    /// The old path of a file that was renamed.
    pub from: Option<GitPath>,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl RawChange {
    fn into_change(self) -> (GitPath, FileChange) {
        (self.path, FileChange { before: self.before, after: self.after })
    }
}

fn header(line: &str) -> Commit {
    let mut fields = line.splitn(5, '\x1f');
    let mut next = || fields.next().unwrap_or_default();
    let (id, mut parents) = (next().into(), next().split_whitespace().map(str::to_owned));
    Commit {
        id,
        parent: parents.next(),
        is_merge: parents.next().is_some(),
        at: Time::default().plus(cycle_core::Span(next().parse().unwrap_or_default())),
        author: text::clipped(next(), 200),
        subject: text::clipped(next(), 200),
        changes: Default::default(),
    }
}

enum Item {
    Commit(Commit),
    Change(RawChange),
}

fn items(output: &[u8]) -> impl Iterator<Item = Item> {
    let mut fields = output.split(|byte| *byte == 0);
    std::iter::from_fn(move || {
        loop {
            let field = String::from_utf8_lossy(fields.next()?.trim_ascii_start());
            if let Some(line) = field.strip_prefix('\x01') {
                return Some(Item::Commit(header(line)));
            }
            let words: Vec<_> = field.strip_prefix(':').unwrap_or_default().split(' ').collect();
            let [old_mode, new_mode, old, new, status] = words[..] else { continue };
            let entry = |mode: &str, id: &str| Some(Entry { mode: mode.parse().ok()?, blob: id.into() });
            let mut path = || GitPath(fields.next().unwrap_or_default().into());
            let from = status.starts_with(['R', 'C']).then(&mut path);
            let (before, after) = (entry(old_mode, old), entry(new_mode, new));
            return Some(Item::Change(RawChange { path: path(), from, before, after }));
        }
    })
}

pub(super) fn commits(output: &[u8]) -> Vec<Commit> {
    let mut commits = Vec::<Commit>::new();
    for item in items(output) {
        match (item, commits.last_mut()) {
            (Item::Commit(commit), _) => commits.push(commit),
            (Item::Change(change), Some(commit)) => commit.changes.extend([change.into_change()]),
            (Item::Change(_), None) => {}
        }
    }
    commits
}

pub(super) fn changes(output: &[u8]) -> impl Iterator<Item = RawChange> {
    items(output).filter_map(|item| if let Item::Change(change) = item { Some(change) } else { None })
}

pub(super) fn files(output: &[u8]) -> Vec<ChangedFile> {
    changes(output).map(RawChange::into_change).map(|(path, change)| ChangedFile::new(&path, change)).collect()
}
