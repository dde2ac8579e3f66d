//! Folders that a package manager fills. A `.env` or a `schema.sql` in one is not the project's.

use std::path::Path;

use cycle_core::{
    access::Maps,
    paths::{self, VIRTUALENV_MARK, is_dependency_folder},
    zones::Pattern,
};
use cycle_refs::Repo;

pub(crate) struct Dependencies<'a> {
    root: &'a Path,
    /// The folders and files that patterns name with no wildcard.
    named: Vec<&'a str>,
}

impl<'a> Dependencies<'a> {
    pub(crate) fn new(root: &'a Path, patterns: impl IntoIterator<Item = &'a Pattern>) -> Self {
        Self { root, named: patterns.into_iter().map(Pattern::literal_dir).filter(|it| !it.is_empty()).collect() }
    }

    pub(crate) fn of(root: &'a Path, maps: &Maps<'a>) -> Self {
        Self::new(root, maps.all().flat_map(|map| &map.zones).flat_map(|zone| &zone.paths))
    }

    /// The outermost such folder that is `path` or holds it. A zone that names a folder keeps all that is in it.
    fn folder<'p>(&self, path: &'p str) -> Option<&'p str> {
        let is_free =
            |folder: &&str| !self.named.iter().any(|it| paths::is_within(it, folder) || paths::is_within(folder, it));
        let is_one = |folder: &&str| {
            is_dependency_folder(folder.rsplit('/').next().unwrap_or(folder))
                || self.root.join(folder).join(VIRTUALENV_MARK).is_file()
        };
        path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]).filter(is_free).find(is_one)
    }

    /// Git may track the file all the same.
    pub(crate) fn holds(&self, path: &str) -> bool {
        self.folder(path).is_some()
    }

    /// Whether git tracks nothing at `path`, and it is in such a folder.
    pub(crate) fn holds_untracked(&self, repo: &Repo, path: &str) -> bool {
        let tracked = || repo.git(["--literal-pathspecs", "ls-files", "--", path]).ok();
        self.holds(path) && matches!(tracked(), Ok(Some(files)) if files.is_empty())
    }
}
