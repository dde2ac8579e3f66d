//! Making blobs from others, in the temporary folder: a three-way merge, and the parts of a change.

use cycle_core::limits;
use cycle_refs::Result;

use super::objects::{Objects, is_id};

/// The most hunks among which a lost blob is sought, and the most bytes that are hashed for that.
const HUNKS: usize = 12;
const HASHED_BYTES: usize = 32 << 20;

/// Some lines of an old text, from 0, and the lines of the new text that take their place.
type Hunk = (std::ops::Range<usize>, std::ops::Range<usize>);

/// One side of a hunk's header, such as `-3,2`. An empty side is numbered by the line before it.
fn lines_of(side: &str) -> Option<std::ops::Range<usize>> {
    let (start, count) = side.get(1..)?.split_once(',').unwrap_or((side.get(1..)?, "1"));
    let (start, count) = (start.parse::<usize>().ok()?, count.parse::<usize>().ok()?);
    let start = if count == 0 { start } else { start.checked_sub(1)? };
    Some(start..start + count)
}

impl Objects<'_> {
    /// Whether the blob is here, or can be fetched. One that is too large to merge counts as a conflict.
    pub(super) fn is_mergeable(&self, id: &str) -> Result<bool> {
        if is_id(id) && self.blob_size(id)?.is_none() {
            self.try_fetch(id);
        }
        Ok(self.blob_size(id)?.is_some_and(|size| size <= limits::MERGED_FILE_BYTES))
    }

    /// The id of a clean merge. `None` if a blob is missing, and `Some(None)` for a conflict. It goes through
    /// `merge-tree`, since `merge-file` compares lines as a real merge does only from git 2.44 on.
    pub(crate) fn merge_blobs(&self, [base, ours, theirs]: [&str; 3]) -> Result<Option<Option<String>>> {
        if !(self.is_mergeable(base)? && self.is_mergeable(ours)? && self.is_mergeable(theirs)?) {
            return Ok(None);
        }
        let folder = self.scratch()?.join("objects");
        let [base, ours, theirs] = [base, ours, theirs].map(|blob| self.repo.write_tree_of(&folder, Some(blob)));
        let Some(tree) = self.merge_trees(&base?, &ours?, &theirs?)? else { return Ok(Some(None)) };
        Ok(Some(self.info(&format!("{tree}:file"))?.map(|info| info.id)))
    }

    /// Answers `Repository::seek_part`, for two blobs that are here.
    pub(super) fn seek_part(&self, from: &str, to: &str, wanted: &str) -> Result<()> {
        let diff = ["diff", "--unified=0", "--inter-hunk-context=0", "--histogram", "--no-indent-heuristic"];
        let git = self.isolated()?.args(diff).args(["--no-ext-diff", "--no-textconv", "--no-color", from, to]);
        let hunk = |line: &str| {
            let mut sides = line.strip_prefix("@@ ")?.split(' ');
            lines_of(sides.next()?).zip(lines_of(sides.next()?))
        };
        let hunks: Vec<Hunk> = String::from_utf8_lossy(&git.run()?).split('\n').filter_map(hunk).collect();
        let [old, new] =
            [from, to].map(|id| self.read(id, "blob", limits::MERGED_FILE_BYTES, id).map(Option::unwrap_or_default));
        let (old, new, folder) = (old?, new?, self.scratch()?.join("objects"));
        let choices = 1 << hunks.len().min(HUNKS);
        if hunks.len() > HUNKS || old.len().max(new.len()).saturating_mul(choices) > HASHED_BYTES {
            return Ok(());
        }
        let [old, new] = [&old, &new].map(|bytes| bytes.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
        let part = |chosen: usize| {
            let mut lines = old.clone();
            for (_, (gone, come)) in hunks.iter().enumerate().rev().filter(|(position, _)| chosen >> position & 1 == 1)
            {
                lines.get(gone.clone())?;
                lines.splice(gone.clone(), new.get(come.clone())?.iter().copied());
            }
            Some(lines.concat())
        };
        let found = (1..choices).filter_map(part).find(|bytes| self.repo.blob_id(bytes).is_some_and(|id| id == wanted));
        found.map_or(Ok(()), |bytes| self.repo.write_blob(&folder, &bytes).map(drop))
    }
}
