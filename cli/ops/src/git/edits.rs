//! The digests of edits, from blobs and from files that are not committed yet.

use cycle_core::{
    Digest, Source,
    access::Maps,
    cover::Edit,
    event::{ChangedFile, Diff, Entry, FileChange},
    limits,
};
use cycle_refs::Result;

use super::objects::Objects;

impl Objects<'_> {
    /// `None` if a blob is not here. `Some(None)` if the change has no digest.
    pub(super) fn edit(&self, change: &FileChange) -> Result<Option<Option<Edit>>> {
        for Entry { mode, blob } in change.before.iter().chain(&change.after) {
            match mode.is_regular().then(|| self.blob_size(blob)).transpose()? {
                Some(None) => return Ok(None),
                Some(Some(..=limits::EDITED_FILE_BYTES)) => {}
                _ => return Ok(Some(None)),
            }
        }
        let read = |side: &Option<Entry>| match side {
            Some(Entry { mode, blob }) => {
                Ok(self.read(blob, "blob", limits::EDITED_FILE_BYTES, blob)?.map(|text| (*mode, text)))
            }
            None => Result::<_>::Ok(None),
        };
        let sides = [read(&change.before)?, read(&change.after)?];
        let [old, new] = sides.each_ref().map(|side| side.as_ref().map(|(mode, text)| (*mode, text.as_slice())));
        Ok(Some(Edit::between(old, new)))
    }

    pub fn digest_of(&self, file: &ChangedFile) -> Result<Option<Digest>> {
        Ok(self.edit(&file.change())?.flatten().map(Edit::digest))
    }

    /// Gives `diff` the digests of its edits, as this clone works them out.
    pub fn name_edits(&self, diff: &mut Diff, maps: &Maps) -> Result<()> {
        diff.forget_edits();
        if let Some(root) = self.repo.work_tree().filter(|_| diff.source == Source::WorkTree) {
            let mut uncommitted = Vec::new();
            for file in diff.edited(maps) {
                let is_small = |it: std::fs::Metadata| it.is_file() && it.len() <= limits::EDITED_FILE_BYTES as u64;
                let is_missing = file.blob.as_deref().map(|id| self.blob_size(id)).transpose()? == Some(None);
                if is_missing && root.join(&file.path).symlink_metadata().is_ok_and(is_small) {
                    uncommitted.push(file.path.clone());
                }
            }
            if !uncommitted.is_empty() {
                // They go into the temporary folder. A file that has changed meanwhile gets another id, and no digest.
                self.scratch()?;
                self.git().arg("-C").arg(root).args(["hash-object", "-w", "--"]).args(uncommitted).output()?;
            }
        }
        for file in diff.edited(maps).filter(|file| file.has_both_sides()) {
            file.edit = self.digest_of(file)?;
        }
        Ok(())
    }
}
