//! The files that an `apply_patch` text names.

const HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// Each path that the patch adds, changes, deletes or moves to. Codex takes a header with space around it.
pub(super) fn paths(patch: &str) -> Vec<String> {
    let path = |line: &str| HEADERS.iter().find_map(|header| Some(line.trim().strip_prefix(header)?.trim().to_owned()));
    patch.lines().filter_map(path).filter(|path| !path.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_count_and_content_does_not() {
        let patch = "*** Begin Patch\r\n \t*** Add File:  a b.md \r\n+*** Add File: quoted\n*** Update File: old\n\
            *** Move to: new\n@@\n-*** Delete File: quoted\n*** Delete File: é\n*** Add File:\n*** End Patch";
        assert_eq!(paths(patch), ["a b.md", "old", "new", "é"]);
    }
}
