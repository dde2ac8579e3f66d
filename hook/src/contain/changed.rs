//! Which files changed while a shell command ran, found afterwards from their change times: no call walks the tree.

use std::{collections::BTreeSet, fs, ops::RangeInclusive, path::Path};

use cycle_core::{Time, guard::Reserved};
use cycle_refs::{Repo, Result};

use super::{
    disk,
    history::{fields, git},
};

/// Of the files that are uncommitted, or were committed here since the first span began, those last changed in a span.
pub(super) fn during(repo: &Repo, root: &Path, spans: &[RangeInclusive<Time>]) -> Result<BTreeSet<String>> {
    let Some(first) = spans.iter().map(|span| *span.start()).min() else { return Ok(BTreeSet::new()) };
    let status = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"];
    let status = git(repo, &status).run()?;
    let since = format!("--since=@{} +0000", first.seconds());
    let log = ["log", "--walk-reflogs", "--format=", "--name-only", "-z", "--no-renames", "-c", &since];
    let made = ["commit", "cherry-pick", "revert", "am", "rebase"].map(|verb| format!("--grep-reflog=^{verb}"));
    let committed = git(repo, &log).args(made).args(["HEAD", "--"]).output()?.stdout;
    let paths = fields(&status).filter_map(|line| line.get(3..)).chain(fields(&committed));
    let paths: BTreeSet<_> = paths.map(|path| path.trim_end_matches('/')).filter(|path| !path.is_empty()).collect();

    let is_seen = |path: &&str| {
        let changed = disk::last_change(root, path);
        spans.iter().any(|span| span.contains(&changed)) || (first <= changed && is_hidden_removal(root, path, changed))
    };
    Ok(paths.into_iter().filter(|path| Reserved::of(path).is_none()).filter(is_seen).map(str::to_owned).collect())
}

/// A removal leaves only the time of its folder, and a file made there later overwrites that. The command then gets the
/// benefit of the doubt.
fn is_hidden_removal(root: &Path, path: &str, changed: Time) -> bool {
    const SAME_MOMENT: u64 = 20_000;
    let file = root.join(path);
    let Some(folder) = file.ancestors().find(|it| it.symlink_metadata().is_ok()).filter(|it| *it != file) else {
        return false;
    };
    let is_then = |time: Time| time.micros().abs_diff(changed.micros()) < SAME_MOMENT;
    let mut beside = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.metadata().ok());
    beside.any(|found| is_then(found.created().unwrap_or_else(|_| disk::changed(&found)).into()))
}
