//! Git's own diff of recorded changes, for a person to read.

use std::collections::HashMap;

use cycle_core::{
    Check, Failure, FileStatus,
    event::{ChangedFile, Entry, FileChange, FileMode, GitPath},
    text,
};
use cycle_refs::{Error, Result};

use super::{
    objects::{Objects, is_id},
    raw,
};

/// The longest patch that is shown.
const PATCH_BYTES: usize = 8 << 20;
const PLAIN: [&str; 3] = ["--no-ext-diff", "--no-textconv", "--no-color"];

impl Objects<'_> {
    /// Fails unless this clone has both sides of each file.
    pub fn require_content(&self, files: &[ChangedFile]) -> Result<()> {
        for file in files {
            let change = file.change();
            for Entry { mode, blob } in change.before.iter().chain(&change.after) {
                let is_here = is_id(blob) && (*mode == FileMode::Submodule || self.info(blob)?.is_some());
                if !is_here || file.path.contains('\0') {
                    let path = text::clipped(&file.path, 200);
                    let failure =
                        Failure::of(Check::Content, format!("the recorded content of {path} is not in this clone"));
                    return Err(failure.fix("git fetch; its author may have yet to push").into());
                }
            }
        }
        Ok(())
    }

    /// A tree of one side of `files`.
    fn tree_of(&self, files: &[ChangedFile], side: fn(&ChangedFile) -> Option<Entry>) -> Result<String> {
        let mut lines = Vec::new();
        for (path, Entry { mode, blob }) in files.iter().filter_map(|file| Some((file.git_path(), side(file)?))) {
            lines.extend([format!("{mode} {blob}\t").as_bytes(), &path.0, b"\0"].concat());
        }
        let git = || Ok::<_, Error>(self.isolated()?.args(["-c", "core.splitIndex=false"]));
        git()?.args(["read-tree", "--empty"]).run()?;
        git()?.args(["update-index", "--add", "--replace", "-z", "--index-info"]).input(lines).run()?;
        git()?.args(["write-tree", "--missing-ok"]).text()
    }

    fn trees_of(&self, files: &[ChangedFile]) -> Result<[String; 2]> {
        self.require_content(files)?;
        Ok([self.tree_of(files, |file| file.change().before)?, self.tree_of(files, |file| file.change().after)?])
    }

    fn compare(&self, trees: &[String; 2], style: &[&str]) -> Result<Vec<u8>> {
        let git = self.isolated()?.args(["diff-tree", "-r"]).args(raw::RENAMES).args(PLAIN).args(style);
        git.args(trees).run_at_most(PATCH_BYTES, "the diff")
    }

    /// The changes as a patch, or as a summary if that would be too long to read. See [`text::exact`] for its spelling.
    pub fn patch(&self, files: &[ChangedFile]) -> Result<String> {
        let trees = self.trees_of(files)?;
        let summary =
            |_| Ok::<_, Error>([&b"The diff is too long to show.\n"[..], &self.compare(&trees, &["--stat"])?].concat());
        Ok(text::exact(&self.compare(&trees, &["--patch"]).or_else(summary)?))
    }

    /// The old path of each new one that [`Objects::patch`] shows as a rename.
    pub fn renames_among(&self, files: &[ChangedFile]) -> Result<HashMap<GitPath, GitPath>> {
        let ends: Vec<_> = files.iter().filter(|file| file.status != FileStatus::Modified).cloned().collect();
        if ends.windows(2).all(|pair| pair[0].status == pair[1].status) {
            return Ok(HashMap::new());
        }
        let listed = self.compare(&self.trees_of(&ends)?, &raw::RAW)?;
        Ok(raw::changes(&listed).filter_map(|it| Some((it.path, it.from?))).collect())
    }

    /// The patch of each change, without the lines that name its file. `None` for one that is too long or not here.
    pub fn patches(&self, changes: &[FileChange]) -> Vec<Option<String>> {
        let numbered =
            |(at, change): (usize, &FileChange)| ChangedFile::new(&at.to_string().as_str().into(), change.clone());
        let files: Vec<_> = changes.iter().enumerate().map(numbered).collect();
        let Ok(all) = self.trees_of(&files).and_then(|trees| self.compare(&trees, &["--no-renames", "--patch"])) else {
            let (one, other) = changes.split_at(changes.len() / 2);
            return if one.is_empty() {
                vec![None; other.len()]
            } else {
                [self.patches(one), self.patches(other)].concat()
            };
        };
        let mut patches = vec![Some(String::new()); changes.len()];
        for piece in format!("\n{}", text::exact(&all)).split("\ndiff --git a/").skip(1) {
            let (head, hunks) = piece.split_at(piece.find("\n@@ ").unwrap_or(piece.len()));
            let binary = head.contains("\nBinary files ").then_some("a binary file");
            let lines =
                head.lines().filter(|line| line.contains(" mode ")).chain(binary).chain(hunks.split('\n').skip(1));
            if let Some(Some(patch)) = piece.split(' ').next().and_then(|at| patches.get_mut(at.parse::<usize>().ok()?))
            {
                patch.extend(lines.flat_map(|line| [line, "\n"]));
            }
        }
        patches
    }

    /// A pack of exactly these objects.
    pub fn pack<'i>(&self, ids: impl Iterator<Item = &'i String>) -> Result<Vec<u8>> {
        let listed: String = ids.flat_map(|id| [id, "\n"]).collect();
        self.git().args(["pack-objects", "--stdout", "--quiet", "--window=0"]).input(listed).run()
    }

    /// The patch between two blobs that are here. `None` is an empty file.
    pub fn patch_of_blobs(&self, sides: [Option<&str>; 2]) -> Result<String> {
        let empty = self.repo.write_blob(&self.scratch()?.join("objects"), b"")?;
        let git = self.isolated()?.args(["-c", "diff.suppressBlankEmpty=false", "diff", "--unified=3"]).args(PLAIN);
        Ok(text::exact(&git.args(sides.map(|id| id.unwrap_or(&empty))).run_at_most(PATCH_BYTES, "the diff")?))
    }
}
