//! Lists the watched files. It enters only folders in which a pattern can match.

use std::{
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use cycle_core::{
    paths::{self, VIRTUALENV_MARK, is_cache},
    zones::Pattern,
};
use cycle_refs::Repo;
use gix::ignore::{Search, search::Ignore};
use rayon::prelude::*;

use super::{
    disk::Stat,
    watched::{Reach, Watched},
};
use crate::ignored::user_excludes;

pub(super) struct Scan {
    /// Taken before the first file was looked at.
    pub began: SystemTime,
    pub files: Vec<(String, Stat)>,
    /// Folders that were left out though a pattern reaches them. What turns up in one later need not be new.
    pub skipped: Vec<String>,
}

/// The ignore rules of one folder, and of those above it.
struct Rules<'a> {
    here: Search,
    above: Option<&'a Rules<'a>>,
}

struct Walk<'a> {
    root: &'a Path,
    watched: &'a Watched<'a>,
    case: gix::glob::pattern::Case,
}

#[derive(Default)]
struct Listing {
    files: Vec<(String, Stat)>,
    skipped: Vec<String>,
}

impl Scan {
    pub(crate) fn of(repo: &Repo, root: &Path, patterns: &[Pattern]) -> Self {
        let (began, watched) = (SystemTime::now(), Watched::new(patterns, crate::case(repo)));
        let rules =
            Rules::read(user_excludes(repo).into_iter().chain([repo.common_dir().join("info/exclude")]), None, None);
        let case = if repo.ignores_case { gix::glob::pattern::Case::Fold } else { gix::glob::pattern::Case::Sensitive };
        let (mut files, mut skipped) = (Vec::new(), Vec::new());
        for listing in (Walk { root, watched: &watched, case }).folder("", &watched.root(), &rules, false) {
            files.extend(listing.files);
            skipped.extend(listing.skipped);
        }
        skipped.sort();
        Self { began, files, skipped }
    }
}

impl<'a> Rules<'a> {
    /// With `root`, the rules of a file apply from its own folder.
    fn read(files: impl IntoIterator<Item = PathBuf>, root: Option<&Path>, above: Option<&'a Self>) -> Self {
        let mut here = Search::default();
        for (bytes, file) in files.into_iter().filter_map(|file| Some((fs::read(&file).ok()?, file))) {
            _ = here.add_patterns_buffer(&bytes, file, root, Ignore::default());
        }
        Self { here, above }
    }

    fn ignore(&self, folder: &str, case: gix::glob::pattern::Case) -> bool {
        match self.here.pattern_matching_relative_path(folder.into(), Some(true), case) {
            Some(found) => !found.pattern.is_negative(),
            None => self.above.is_some_and(|above| above.ignore(folder, case)),
        }
    }
}

impl Walk<'_> {
    fn folder(&self, folder: &str, reach: &Reach, rules: &Rules, is_ignored: bool) -> Vec<Listing> {
        let full = self.root.join(folder);
        let (mut here, mut folders, mut has_rules) = (Listing::default(), Vec::new(), false);
        let mut path = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let start = path.len();
        for entry in fs::read_dir(&full).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let (Some(name), Ok(kind)) = (name.to_str(), entry.file_type()) else { continue };
            // A submodule or a linked work tree is another checkout. Neither `git init` nor a virtualenv takes a
            // folder out of a zone that names it.
            let is_apart = (name == ".git" && !kind.is_dir())
                || ([".git", VIRTUALENV_MARK].contains(&name) && !reach.is_in_zone_folder);
            if start > 0 && is_apart {
                return vec![Listing { files: Vec::new(), skipped: vec![folder.into()] }];
            }
            if name == ".git" {
                continue;
            }
            has_rules |= name == ".gitignore";
            path.truncate(start);
            path.push_str(name);
            if kind.is_dir() {
                folders.push(path.clone());
            } else if self.watched.has(reach, &path) {
                let stat = entry.metadata().ok().and_then(|found| Stat::of(&path, &found));
                here.files.extend(stat.map(|stat| (path.clone(), stat)));
            }
        }

        let own = has_rules.then(|| Rules::read([full.join(".gitignore")], Some(self.root), Some(rules)));
        let rules = own.as_ref().unwrap_or(rules);
        let mut next = Vec::new();
        for path in folders.into_iter().filter(|path| path != paths::STATE && !paths::is_view(path)) {
            let Some(reach) = self.watched.enter(reach, &path) else { continue };
            let is_ignored = is_ignored || rules.ignore(&path, self.case);
            if is_ignored && !self.watched.names(&path) && (is_cache(&path[start..]) || !reach.is_in_zone_folder) {
                here.skipped.push(path);
            } else {
                next.push((path, reach, is_ignored));
            }
        }
        let below = next.par_iter().flat_map_iter(|(path, reach, ignored)| self.folder(path, reach, rules, *ignored));
        let mut listings: Vec<_> = below.collect();
        listings.push(here);
        listings
    }
}
