//! The index as a call found it. Git replaces that file and never writes into it, so a hard link preserves it.

use std::{
    collections::{BTreeSet, HashSet},
    fs,
    path::{Path, PathBuf},
};

use cycle_refs::Repo;

use super::{
    disk,
    git::{fields, git},
    objects, system,
};
use crate::state::Seal;

pub(super) fn file(repo: &Repo) -> PathBuf {
    repo.git_dir().join("index")
}

/// A name for this state of the index. It leaves out the change time, which a link alters.
pub(crate) fn state(repo: &Repo) -> Option<String> {
    let found = file(repo).metadata().ok()?;
    let written = found.modified().ok()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    Some(format!("index-{}-{}-{}-{}", system::identity(&found), found.len(), written.as_secs(), written.subsec_nanos()))
}

pub(super) fn saved(repo: &Repo, state: &str) -> PathBuf {
    disk::guard_folder(repo).join(state)
}

/// Preserves the index, and returns its state. It removes the earlier ones that `in_use` does not name.
pub(super) fn save(repo: &Repo, in_use: &[&str]) -> Option<String> {
    let state = state(repo)?;
    let copy = saved(repo, &state);
    if !copy.exists() {
        for entry in fs::read_dir(disk::guard_folder(repo)).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("index-") && !in_use.contains(&&*name) && disk::is_settled(&entry.path()) {
                _ = fs::remove_file(entry.path());
            }
        }
        fs::hard_link(file(repo), &copy).or_else(|_| disk::write_private(&copy, fs::File::open(file(repo))?)).ok()?;
    }
    Some(state)
}

/// The files in conflict. Git is asked once for each state of the index.
pub(crate) fn conflicts(repo: &Repo) -> BTreeSet<String> {
    let (file, seal) = (disk::guard_folder(repo).join("conflicts"), Seal::read(repo));
    let Some(state) = state(repo) else { return BTreeSet::new() };
    let known = seal.as_ref().and_then(|seal| seal.open::<(String, _)>(&fs::read(&file).ok()?));
    if let Some((_, paths)) = known.filter(|(known, _)| *known == state) {
        return paths;
    }
    let Ok(listed) = git(repo, &["ls-files", "--unmerged", "-z"]).run() else { return BTreeSet::new() };
    let paths = fields(&listed).filter_map(|line| Some(line.split_once('\t')?.1.to_owned())).collect();
    if let Some(seal) = seal {
        _ = disk::write_private(&file, seal.close(&(state, &paths)).as_bytes());
    }
    paths
}

/// Those of `paths` whose entry has other times in the index now than in `saved`. Empty if either cannot be read.
pub(super) fn restamped(repo: &Repo, saved: &Path, paths: &[&str]) -> HashSet<String> {
    let read = |file: &Path| gix::index::File::at(file, objects::hash_kind(repo), true, Default::default()).ok();
    let Some((before, after)) = read(saved).zip(read(&file(repo))) else { return HashSet::new() };
    let times = |index: &gix::index::File, path: &str| {
        let entry = index.entry_by_path_and_stage(path.into(), gix::index::entry::Stage::Unconflicted)?;
        Some((entry.stat.mtime, entry.stat.ctime)).filter(|(modified, _)| modified.secs > 0)
    };
    let is_new = |path: &&&str| times(&after, path).is_some_and(|now| Some(now) != times(&before, path));
    paths.iter().filter(is_new).map(|path| (*path).to_owned()).collect()
}
