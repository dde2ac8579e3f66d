//! The digest of an edit: the lines that it changes, and the lines that say where. A rebase leaves it the same, so it
//! identifies a record's change when both of the record's blobs are gone and cannot be rebuilt.

use std::collections::HashMap;

use super::{judge::Judge, repository::Repository};
use crate::{
    Digest,
    access::Maps,
    event::{Diff, Entry, FileChange},
};

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// The position of each line, or `None` if it occurs more than once.
fn positions<'t>(lines: &[&'t [u8]]) -> HashMap<&'t [u8], Option<usize>> {
    let mut found = HashMap::with_capacity(lines.len());
    for (position, line) in lines.iter().enumerate() {
        found.entry(*line).and_modify(|it| *it = None).or_insert(Some(position));
    }
    found
}

/// Each changed part is hashed with the lines around it that occur only once, so no two edits of one text have the same
/// digest. It uses no diff algorithm, whose result could differ between programs. `None` for a binary file or no change.
pub fn edit_digest(old: &[u8], new: &[u8]) -> Option<Digest> {
    if old == new || old.contains(&0) || new.contains(&0) {
        return None;
    }
    let (old, new) = (lines(old), lines(new));
    let (in_old, in_new) = (positions(&old), positions(&new));
    let shared = old.iter().filter_map(|line| Some((*line, in_old[line]?, (*in_new.get(line)?)?)));
    let (mut hashed, mut above, mut starts) = (Vec::new(), &[][..], (0, 0));
    for (below, old_end, new_end) in shared.chain([(&[][..], old.len(), new.len())]) {
        // A line that has moved up is part of an earlier change.
        let (Some(gone), Some(come)) = (old.get(starts.0..old_end), new.get(starts.1..new_end)) else { continue };
        if gone != come {
            for part in [above, &gone.concat(), &come.concat(), below] {
                hashed.extend([format!("{}:", part.len()).as_bytes(), part].concat());
            }
        }
        (above, starts) = (below, (old_end + 1, new_end + 1));
    }
    Some(Digest::of(&hashed))
}

/// The digest of the edit between two versions, if both are regular files.
pub(super) fn edit_between(git: &dyn Repository, old: &Option<Entry>, new: &Option<Entry>) -> Option<Digest> {
    let [old, new] = [old, new].map(|side| side.as_ref().filter(|it| it.mode.is_regular()));
    git.edit(&old?.blob, &new?.blob)
}

impl Judge<'_> {
    /// Gives each file and step that needs a record its edit, worked out from the blobs. One that was copied from another
    /// record is never kept, since it may stand for content that this signer has not seen. A secret file
    /// gets none, since a few lines are easier to guess from a digest than a whole file is.
    pub fn name_edits(&self, diff: &mut Diff, maps: &Maps) {
        for file in diff.files.iter_mut().chain(&mut diff.steps) {
            let change @ FileChange { before, after } = &file.change();
            let is_named = !self.need(maps, self.authority.now(), &file.git_path(), change).is_empty()
                && !maps.zones_of(&file.path).iter().any(|zone| zone.secrets);
            file.edit = is_named.then(|| edit_between(self.git, before, after)).flatten();
        }
    }
}
