//! Reads what git prints with `--raw -z`: of one diff, or of a log.

use cycle_core::{
    Time,
    event::{ChangedFile, Entry, FileChange, FileMode, GitPath},
    text,
};

/// The options that give this output whatever the user's settings and `.gitmodules` say.
pub(super) const RAW: [&str; 4] = ["--raw", "-z", "--no-abbrev", "--ignore-submodules=dirty"];

pub(super) const LOG: [&str; 8] = [
    "log",
    "--reverse",
    "--root",
    "--no-show-signature",
    "--no-notes",
    "--no-color",
    "--no-follow",
    "--format=%x01%H%x1f%P%x1f%ct%x1f%ae%x1f%s",
];

pub struct RawChange {
    pub path: GitPath,
    /// The old path of a file that was renamed.
    pub from: Option<GitPath>,
    /// One for each parent.
    pub before: Vec<Option<Entry>>,
    pub after: Option<Entry>,
}

#[derive(Default)]
pub struct RawCommit {
    pub id: String,
    pub parents: Vec<String>,
    pub at: Time,
    pub author: String,
    pub subject: String,
    pub changes: Vec<RawChange>,
}

impl RawChange {
    /// Against the first parent.
    pub fn into_change(self) -> (GitPath, FileChange) {
        (self.path, FileChange { before: self.before.into_iter().next().flatten(), after: self.after })
    }
}

fn header(line: &str) -> RawCommit {
    let mut fields = line.splitn(5, '\x1f');
    let mut next = || fields.next().unwrap_or_default();
    let (id, parents) = (next().into(), next().split_whitespace().map(str::to_owned).collect());
    let at = Time::default().plus(cycle_core::Span(next().parse().unwrap_or_default()));
    RawCommit {
        id,
        parents,
        at,
        author: text::clipped(next(), 200),
        subject: text::clipped(next(), 200),
        changes: Vec::new(),
    }
}

/// A diff has no header, and comes as one commit with no id.
pub(super) fn commits(output: &[u8]) -> Vec<RawCommit> {
    let (mut items, mut commits) = (output.split(|byte| *byte == 0), Vec::<RawCommit>::new());
    while let Some(item) = items.next() {
        let item = String::from_utf8_lossy(item.trim_ascii_start());
        if let Some(line) = item.strip_prefix('\x01') {
            commits.push(header(line));
        }
        let Some(record) = item.strip_prefix(':') else { continue };
        // A mode for each parent and the result, then as many ids, then the status.
        let words: Vec<_> = record.trim_start_matches(':').split(' ').collect();
        let Some((status, words)) = words.split_last() else { continue };
        let (modes, ids) = words.split_at(words.len() / 2);
        let entry = |(mode, id): (&&str, &&str)| {
            FileMode::ALL.iter().find(|it| it.as_str() == *mode).map(|mode| Entry { mode: *mode, blob: (*id).into() })
        };
        let mut before: Vec<_> = modes.iter().zip(ids).map(entry).collect();
        let after = before.pop().flatten();
        let mut path = || GitPath(items.next().unwrap_or_default().into());
        let from = (before.len() == 1 && status.starts_with(['R', 'C'])).then(&mut path);
        if commits.is_empty() {
            commits.push(RawCommit::default());
        }
        if let Some(commit) = commits.last_mut() {
            commit.changes.push(RawChange { path: path(), from, before, after });
        }
    }
    commits
}

pub(super) fn changes(output: &[u8]) -> impl Iterator<Item = RawChange> + use<> {
    commits(output).into_iter().flat_map(|commit| commit.changes)
}

pub(super) fn files(output: &[u8]) -> Vec<ChangedFile> {
    changes(output).map(RawChange::into_change).map(|(path, change)| ChangedFile::new(&path, change)).collect()
}
