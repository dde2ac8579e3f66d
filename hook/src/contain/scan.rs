//! Lists the watched files. It enters only folders in which a pattern can match.

use std::{
    env, fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use cycle_core::{
    guard::contain::is_cache,
    paths,
    zones::{Case, Pattern},
};
use cycle_refs::Repo;
use gix::ignore::{Search, search::Ignore};
use rayon::prelude::*;

use super::disk::Stat;

pub(super) struct Scan {
    /// Taken before the first file was looked at.
    pub began: SystemTime,
    pub files: Vec<(String, Stat)>,
    /// Folders that were left out though a pattern reaches them. What turns up in one later need not be new.
    pub skipped: Vec<String>,
}

/// A pattern, and text that every path which it matches must hold. Looking for that is much the cheaper test.
type Wanted<'a> = (&'a Pattern, &'a str);

/// The ignore rules of one folder, and of those above it.
struct Rules<'a> {
    here: Search,
    above: Option<&'a Rules<'a>>,
}

struct Walk<'a> {
    root: &'a Path,
    case: Case,
}

#[derive(Default)]
struct Listing {
    files: Vec<(String, Stat)>,
    skipped: Vec<String>,
}

impl Scan {
    pub(crate) fn of(repo: &Repo, root: &Path, patterns: &[Pattern]) -> Self {
        let (began, case) = (SystemTime::now(), crate::case(repo));
        let wanted: Vec<Wanted> = patterns.iter().map(|pattern| (pattern, needle(pattern, case))).collect();
        let user = gix::path::env::xdg_config("ignore", &mut |name| env::var_os(name));
        let rules = Rules::read(user.into_iter().chain([repo.common_dir().join("info/exclude")]), None, None);
        let (mut files, mut skipped) = (Vec::new(), Vec::new());
        for listing in (Walk { root, case }).folder("", &wanted, &rules, false) {
            files.extend(listing.files);
            skipped.extend(listing.skipped);
        }
        skipped.sort();
        Self { began, files, skipped }
    }
}

fn needle(pattern: &Pattern, case: Case) -> &str {
    let last = pattern.as_str().rsplit(['*', '?', ']', '}', '\\', '/']).next();
    last.filter(|_| case == Case::Sensitive).unwrap_or_default()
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

    fn ignore(&self, folder: &str) -> bool {
        let case = gix::glob::pattern::Case::Sensitive;
        match self.here.pattern_matching_relative_path(folder.into(), Some(true), case) {
            Some(found) => !found.pattern.is_negative(),
            None => self.above.is_some_and(|above| above.ignore(folder)),
        }
    }
}

impl Walk<'_> {
    fn folder(&self, folder: &str, wanted: &[Wanted], rules: &Rules, is_ignored: bool) -> Vec<Listing> {
        let full = self.root.join(folder);
        let (mut here, mut folders, mut has_rules) = (Listing::default(), Vec::new(), false);
        let mut path = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let start = path.len();
        for entry in fs::read_dir(&full).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let (Some(name), Ok(kind)) = (name.to_str(), entry.file_type()) else { continue };
            if name == ".git" {
                // A submodule or a linked work tree is another checkout. `git init` takes no folder out of its zone.
                if start > 0 && !(kind.is_dir() && is_in_zone_folder(folder, wanted)) {
                    return vec![Listing { files: Vec::new(), skipped: vec![folder.into()] }];
                }
                continue;
            }
            has_rules |= name == ".gitignore";
            path.truncate(start);
            path.push_str(name);
            if kind.is_dir() {
                folders.push(path.clone());
            } else if wanted.iter().any(|(pattern, needle)| path.contains(needle) && pattern.matches(&path, self.case))
            {
                let stat = entry.metadata().ok().and_then(|found| Stat::of(&path, &found));
                here.files.extend(stat.map(|stat| (path.clone(), stat)));
            }
        }

        let own = has_rules.then(|| Rules::read([full.join(".gitignore")], Some(self.root), Some(rules)));
        let rules = own.as_ref().unwrap_or(rules);
        let mut next = Vec::new();
        for path in folders.into_iter().filter(|path| path != paths::STATE && !paths::is_view(path)) {
            let reaches = |(pattern, _): &&Wanted| pattern.may_match_under(&path, self.case);
            let wanted: Vec<_> = wanted.iter().filter(reaches).copied().collect();
            if wanted.is_empty() {
                continue;
            }
            let is_ignored = is_ignored || rules.ignore(&path);
            let is_named = || wanted.iter().any(|(pattern, _)| paths::is_within(pattern.literal_dir(), &path));
            if is_ignored && !is_named() && (is_cache(&path[start..]) || !is_in_zone_folder(&path, &wanted)) {
                here.skipped.push(path);
            } else {
                next.push((path, wanted, is_ignored));
            }
        }
        let below = next.par_iter().flat_map_iter(|(path, wanted, ignored)| self.folder(path, wanted, rules, *ignored));
        let mut listings: Vec<_> = below.collect();
        listings.push(here);
        listings
    }
}

/// Whether a pattern names `folder`, or one around it, with no wildcard.
fn is_in_zone_folder(folder: &str, wanted: &[Wanted]) -> bool {
    wanted.iter().map(|(pattern, _)| pattern.literal_dir()).any(|dir| !dir.is_empty() && paths::is_within(folder, dir))
}
