//! Listing files, and reading one from a commit.

use std::path::Path;

use cycle_core::{limits, zones};
use cycle_refs::Repo;

use crate::Result;

/// The text of a file in a commit.
pub(crate) fn text_at(repo: &Repo, revision: &str, path: &str) -> Result<Option<String>> {
    let mut git = repo.git(["cat-file", "blob", "--end-of-options", &format!("{revision}:{path}")]);
    let output = git.output_at_most(limits::TEXT_FILE_BYTES, path)?;
    Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into()))
}

/// The tracked files, and the untracked ones that are not ignored.
pub fn listed_files(repo: &Repo) -> Result<Vec<String>> {
    let listing = repo.git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).run()?;
    Ok(String::from_utf8_lossy(&listing).split_terminator('\0').map(str::to_owned).collect())
}

/// The ignored files, for finding secrets. An ignored folder may be a huge build, so only the files right in it count.
pub(crate) fn ignored_files(repo: &Repo, root: &Path) -> Result<Vec<String>> {
    let listing = repo.git(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).run()?;
    let (folders, mut files): (Vec<_>, Vec<_>) = split(&listing).partition(|path| path.ends_with('/'));
    for folder in folders.iter().filter(|folder| !folder.split('/').any(zones::is_tool_folder)) {
        let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        let names = entries.filter(|entry| !entry.path().is_dir()).map(|entry| entry.file_name());
        files.extend(names.map(|name| format!("{folder}{}", name.to_string_lossy())));
    }
    files.sort_unstable();
    files.dedup();
    Ok(files)
}

/// The items of git's `-z` output.
pub fn split(output: &[u8]) -> impl Iterator<Item = String> {
    output.split(|byte| *byte == 0).filter(|item| !item.is_empty()).map(|item| String::from_utf8_lossy(item).into())
}
