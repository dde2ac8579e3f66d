//! Finds the paths among a tool's arguments.

use super::call::Touch;
use crate::zones::Access;

pub(super) const PATH: [&str; 6] = ["file_path", "filePath", "notebook_path", "path", "target_file", "target_notebook"];
pub(super) const PATCH: [&str; 4] = ["command", "input", "patch", "patchText"];
const PATCH_HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

pub(super) fn touches(paths: Vec<String>, access: Access) -> Vec<Touch> {
    paths.into_iter().map(|path| Touch { path: path.into(), access }).collect()
}

/// Each path that the patch adds, changes, deletes or moves to. Codex takes a header with space around it.
pub(super) fn patch_paths(patch: &str) -> Vec<String> {
    let path =
        |line: &str| PATCH_HEADERS.iter().find_map(|header| Some(line.trim().strip_prefix(header)?.trim().to_owned()));
    patch.lines().filter_map(path).filter(|path| !path.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_count_and_content_does_not() {
        let patch = "*** Begin Patch\r\n \t*** Add File:  a b.md \r\n+*** Add File: quoted\n*** Update File: old\n\
            *** Move to: new\n@@\n-*** Delete File: quoted\n*** Delete File: é\n*** Add File:\n*** End Patch";
        assert_eq!(patch_paths(patch), ["a b.md", "old", "new", "é"]);
    }
}
