//! What merging one commit into another would change, and a patch of any list of changes.

use std::collections::{BTreeMap, HashSet};

use cycle_core::{
    Check, Failure,
    event::{ChangedFile, Entry, FileMode, GitPath},
    limits, text,
};
use cycle_refs::{Git, Result};

use super::{
    objects::{Objects, is_id},
    raw,
};

/// The longest patch that is shown.
const PATCH_BYTES: usize = 8 << 20;

pub struct Merge {
    /// Where the head parted from the base.
    pub fork: String,
    /// For a file in conflict, the branch's own change.
    pub files: Vec<ChangedFile>,
    pub conflicts: Vec<GitPath>,
}

impl Objects<'_> {
    pub fn diff(&self, from: &str, to: &str) -> Result<Vec<ChangedFile>> {
        let git = self.git().args(["diff-tree", "-r", "--no-renames"]).args(raw::RAW).args([from, to, "--"]);
        Ok(raw::files(&git.run_at_most(limits::LISTING_BYTES, "the list of changed files")?))
    }

    /// A merge with git's default settings, whatever this clone has set.
    pub(super) fn merge_tree(&self) -> Result<Git> {
        let settings =
            ["renames=true", "directoryRenames=conflict", "renameLimit=7000", "renormalize=false", "default=text"];
        let git = self.isolated()?.args(settings.iter().flat_map(|it| ["-c".into(), format!("merge.{it}")]));
        Ok(git.args(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]))
    }

    /// Both are commit ids. With no common history, all of the difference lands.
    pub fn merge(&self, base: &str, head: &str) -> Result<Merge> {
        let fork = self.git().args(["merge-base", base, head]).ok()?.unwrap_or_else(|| base.into());
        if fork == base {
            return Ok(Merge { fork, files: self.diff(base, head)?, conflicts: Vec::new() });
        }
        let mut git = self.merge_tree()?.args([base, head]);
        let output = git.output_at_most(limits::LISTING_BYTES, "the list of conflicts")?;
        let has_conflicts = output.status.code() == Some(1) && !output.stdout.is_empty();
        let listed = if has_conflicts { output.stdout } else { git.succeeded(output)? };
        let mut items = listed.split(|byte| *byte == 0);
        let tree = String::from_utf8_lossy(items.next().unwrap_or_default());
        let mut files = self.diff(base, tree.trim())?;
        let conflicts: Vec<_> = items.take_while(|path| !path.is_empty()).map(|path| GitPath(path.into())).collect();
        if has_conflicts {
            // A conflict at a path that the branch never had, as after a rename on the base, stays as git left it.
            let is_open: HashSet<_> = conflicts.iter().collect();
            let own = self.diff(&fork, head)?.into_iter().filter(|file| is_open.contains(&file.git_path()));
            let by_path: BTreeMap<_, _> = files.into_iter().chain(own).map(|file| (file.git_path(), file)).collect();
            files = by_path.into_values().collect();
        }
        Ok(Merge { fork, files, conflicts })
    }

    /// A tree of one side of `files`.
    fn tree_of(&self, files: &[ChangedFile], side: fn(&ChangedFile) -> Option<Entry>) -> Result<String> {
        let mut lines = Vec::new();
        for (path, Entry { mode, blob }) in files.iter().filter_map(|file| Some((file.git_path(), side(file)?))) {
            let is_here = is_id(&blob) && (mode == FileMode::Submodule || self.info(&blob)?.is_some());
            if !is_here || path.0.contains(&0) {
                let message =
                    format!("the recorded content of {} is not in this clone", text::clipped(&path.text(), 200));
                return Err(Failure::of(Check::Content, message)
                    .fix("git fetch; its author may have yet to push")
                    .into());
            }
            lines.extend([format!("{mode} {blob}\t").as_bytes(), &path.0, b"\0"].concat());
        }
        let git = || Ok::<_, cycle_refs::Error>(self.isolated()?.args(["-c", "core.splitIndex=false"]));
        git()?.args(["read-tree", "--empty"]).run()?;
        git()?.args(["update-index", "--add", "--replace", "-z", "--index-info"]).input(lines).run()?;
        git()?.args(["write-tree", "--missing-ok"]).text()
    }

    /// The changes as a patch, or as a summary if that would be too long to read.
    pub fn patch(&self, files: &[ChangedFile]) -> Result<String> {
        let (old, new) =
            (self.tree_of(files, |file| file.change().before)?, self.tree_of(files, |file| file.change().after)?);
        let diff = |style| {
            let options = ["diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color", style];
            self.isolated()?.args(options).args([&old, &new]).run_at_most(PATCH_BYTES, "the diff")
        };
        let summary =
            |_| Ok::<_, cycle_refs::Error>([&b"The diff is too long to show.\n"[..], &diff("--stat")?].concat());
        Ok(String::from_utf8_lossy(&diff("--patch").or_else(summary)?).into())
    }
}
