//! Asks git for listings. Nothing here takes a lock, or fetches what a partial clone lacks.

use std::{collections::HashMap, path::Path};

use cycle_core::{
    event::{Entry, FileMode},
    guard::origin::{Edit, Version},
};
use cycle_refs::{Git, Repo, Result};

/// Past this many paths git lists everything, which is quicker than matching each.
const PATHSPECS: usize = 100;

pub(super) type Changes = HashMap<String, Edit>;

#[derive(Default)]
pub(super) struct Staged {
    /// `None` while it is in conflict.
    pub version: Version,
    pub is_in_conflict: bool,
    pub is_sparse: bool,
}

pub(crate) fn git(repo: &Repo, args: &[&str]) -> Git {
    let git = repo.git(["--literal-pathspecs", "--no-optional-locks", "-c", "log.showSignature=false"]);
    git.args(args).env("GIT_NO_LAZY_FETCH", "1")
}

pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = &str> {
    output.split(|byte| *byte == 0).map(|field| str::from_utf8(field).unwrap_or_default())
}

fn version(mode: &str, blob: &str) -> Version {
    Some(Entry { mode: mode.parse::<FileMode>().ok()?, blob: blob.into() })
}

fn pathspecs<'a>(paths: &'a [&'a str]) -> &'a [&'a str] {
    if paths.len() > PATHSPECS { &[] } else { paths }
}

/// The object that each name stands for.
pub(crate) fn resolve(repo: &Repo, names: &[String]) -> Result<Vec<Option<String>>> {
    let input: String = names.iter().flat_map(|name| [name, "\n"]).collect();
    let found = git(repo, &["cat-file", "--batch-check=%(objectname)"]).input(input).text()?;
    Ok(found.lines().map(|line| (!line.contains(' ')).then(|| line.to_owned())).collect())
}

/// Empty if there is no such commit.
pub(super) fn tree(repo: &Repo, commit: &str, paths: &[&str]) -> Result<HashMap<String, Entry>> {
    let listed = git(repo, &["ls-tree", "-r", "-z", commit, "--"]).args(pathspecs(paths)).output()?.stdout;
    let entry = |line: &str| {
        let (words, path) = line.split_once('\t')?;
        Some((path.into(), version(words.split(' ').next()?, words.split(' ').nth(2)?)?))
    };
    Ok(fields(&listed).filter_map(entry).collect())
}

/// The entries of the index in `file`.
pub(super) fn index(repo: &Repo, file: &Path, paths: &[&str]) -> Result<HashMap<String, Staged>> {
    let list = git(repo, &["-c", "core.fsmonitor=false", "ls-files", "--stage", "-t", "-z", "--"]);
    let listed = list.args(pathspecs(paths)).env("GIT_INDEX_FILE", file).run()?;
    let entry = |line: &str| {
        let (words, path) = line.split_once('\t')?;
        let [tag, mode, blob, stage] = words.split(' ').collect::<Vec<_>>()[..] else { return None };
        let is_in_conflict = stage != "0";
        let version = version(mode, blob).filter(|_| !is_in_conflict);
        Some((path.into(), Staged { version, is_in_conflict, is_sparse: tag == "S" }))
    };
    Ok(fields(&listed).filter_map(entry).collect())
}

/// What differs between each pair of trees. `None` is the empty tree, and so is a name that stands for nothing.
pub(super) fn differences(repo: &Repo, empty: &str, pairs: &[[Option<&str>; 2]]) -> Result<Vec<Changes>> {
    if pairs.is_empty() {
        return Ok(Vec::new());
    }
    let names: Vec<_> = pairs.iter().flatten().map(|name| format!("{}^{{tree}}", name.unwrap_or(empty))).collect();
    let trees = resolve(repo, &names)?;
    let line = |pair: &[Option<String>; 2]| pair.each_ref().map(|it| it.as_deref().unwrap_or(empty)).join(" ") + "\n";
    let input: String = trees.as_chunks().0.iter().map(line).collect();
    let diff = ["diff-tree", "--stdin", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=all"];
    let output = git(repo, &diff).input(input).run()?;
    // Git repeats each pair on a line, before the changes of that pair.
    let (mut all, mut items) = (Vec::<Changes>::new(), fields(&output));
    while let Some(item) = items.next() {
        let (headers, record) =
            item.rsplit_once('\n').map_or((0, item), |(lines, record)| (lines.lines().count(), record));
        all.extend((0..headers).map(|_| Changes::new()));
        if let [old_mode, mode, old_blob, blob, _] = record.trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
            && let Some((changes, path)) = all.last_mut().zip(items.next())
        {
            changes.insert(path.into(), Edit { base: version(old_mode, old_blob), tip: version(mode, blob) });
        }
    }
    all.resize_with(pairs.len(), Changes::new);
    Ok(all)
}

/// Sets entries of the index. A busy index is left alone.
pub(super) fn stage(repo: &Repo, null: &str, entries: &[(&str, &Version)]) -> Result<()> {
    let line = |(path, version): &(&str, &Version)| match version {
        Some(Entry { mode, blob }) => format!("{mode} {blob}\t{path}\0"),
        None => format!("0 {null}\t{path}\0"),
    };
    if !entries.is_empty() {
        git(repo, &["update-index", "-z", "--index-info"]).input(entries.iter().map(line).collect::<String>()).ok()?;
    }
    Ok(())
}
