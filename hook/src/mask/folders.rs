//! Finds the secret files of a clone. Unlike containment, it enters the folders that git ignores, where most secrets
//! are. It runs after every tool call, so it lists a folder again only if the folder has changed.

use std::{
    collections::{HashMap, VecDeque},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use cycle_core::{
    limits,
    paths::VIRTUALENV_MARK,
    zones::{Pattern, is_tool_folder},
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Site;
use crate::{
    contain::{
        disk::settled_stamp,
        watched::{Reach, Watched},
    },
    state::journal::work_trees,
};

/// How deep the work trees of other agents are searched. There may be dozens.
const DEPTH_IN_OTHER_TREES: usize = 1;
/// Fewer are checked before a pool of threads has started.
const FOLDERS_OF_A_THREAD: usize = 1000;
/// The files by which a folder of any name is a virtualenv or a cache.
const TOOL_MARKS: [&str; 2] = [VIRTUALENV_MARK, "CACHEDIR.TAG"];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Folders {
    /// The site's own work tree first.
    roots: Vec<String>,
    all: Vec<Folder>,
}

#[derive(Serialize, Deserialize)]
struct Folder {
    /// An index into the roots.
    root: usize,
    /// From the root, and ending in `/` unless it is empty.
    path: String,
    stamp: Option<u64>,
    folders: Vec<String>,
    /// Only the secret ones.
    files: Vec<String>,
}

/// An agent in a linked work tree can read the others' secrets, and the main one has most of them.
fn roots(site: &Site) -> Vec<String> {
    let has_others = |repo: &&cycle_refs::Repo| repo.common_dir().join("worktrees").exists();
    let others = site.repo.as_ref().filter(has_others).and_then(|repo| work_trees(repo).ok()).unwrap_or_default();
    let all = [&site.root].into_iter().chain(others.iter().filter(|root| **root != site.root));
    all.map(|root| root.to_string_lossy().into_owned()).collect()
}

impl Folders {
    fn full(&self, site: &Site, root: usize, path: &str) -> PathBuf {
        // The name of the site's own root need not be UTF-8.
        self.roots.get(root).filter(|_| root > 0).map_or(&*site.root, Path::new).join(path)
    }

    /// Each secret file, with its path from the root of its work tree.
    pub(super) fn files<'a>(&'a self, site: &'a Site) -> impl Iterator<Item = (PathBuf, String)> + 'a {
        let paths =
            self.all.iter().flat_map(|it| it.files.iter().map(move |name| (it.root, format!("{}{name}", it.path))));
        paths.map(|(root, path)| (self.full(site, root, &path), path))
    }

    /// Brings the listing up to date, and says whether it had to. `patterns` must be those of the last time.
    pub(super) fn refresh(&mut self, site: &Site, patterns: &[Pattern], now: SystemTime) -> bool {
        let roots = if patterns.is_empty() { Vec::new() } else { roots(site) };
        let stamp = |it: &Folder| settled_stamp(&self.full(site, it.root, &it.path), now);
        let is_same = |folder: &Folder| folder.stamp.is_some() && folder.stamp == stamp(folder);
        let are_same: Vec<_> = match self.all.len() > FOLDERS_OF_A_THREAD {
            true => self.all.par_iter().map(is_same).collect(),
            false => self.all.iter().map(is_same).collect(),
        };
        if roots == self.roots && !are_same.contains(&false) {
            return false;
        }
        let same = self.all.drain(..).zip(are_same).filter(|(_, is_same)| *is_same && roots == self.roots);
        let mut same: HashMap<_, _> = same.map(|(folder, _)| ((folder.root, folder.path.clone()), folder)).collect();
        self.roots = roots;

        let watched = Watched::new(patterns, site.case);
        let is_shallow: Vec<_> = self.roots.iter().map(|root| Path::new(root).join(".git").is_file()).collect();
        let mut queue: VecDeque<_> = (0..self.roots.len()).map(|root| (root, String::new(), watched.root())).collect();
        while let Some((root, path, reach)) = queue.pop_front().filter(|_| self.all.len() < limits::SECRET_FOLDERS) {
            let listed = || list(&self.full(site, root, &path), root, path.clone(), (&watched, &reach), now);
            let folder = same.remove(&(root, path.clone())).unwrap_or_else(listed);
            let is_deep = root > 0 && is_shallow[root] && path.matches('/').count() >= DEPTH_IN_OTHER_TREES;
            for inner in folder.folders.iter().filter(|_| !is_deep).map(|name| format!("{path}{name}")) {
                let is_other_tree = self.roots.iter().any(|other| self.full(site, root, &inner) == Path::new(other));
                let reach = watched.enter(&reach, &inner).filter(|_| !is_other_tree);
                queue.extend(reach.map(|reach| (root, inner + "/", reach)));
            }
            self.all.push(folder);
        }
        true
    }
}

fn list(full: &Path, root: usize, path: String, (watched, reach): (&Watched, &Reach), now: SystemTime) -> Folder {
    let mut folder = Folder { root, stamp: settled_stamp(full, now), path, folders: Vec::new(), files: Vec::new() };
    for entry in fs::read_dir(full).into_iter().flatten().flatten() {
        let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
        let path = format!("{}{name}", folder.path);
        if TOOL_MARKS.contains(&&*name) && !folder.path.is_empty() && !reach.is_in_zone_folder {
            return Folder { folders: Vec::new(), files: Vec::new(), ..folder };
        }
        match kind.is_dir() {
            true if name == ".git" || (is_tool_folder(&name) && !watched.names(&path)) => {}
            true => folder.folders.push(name),
            false => folder.files.extend(watched.has(reach, &path).then_some(name)),
        }
    }
    folder
}
