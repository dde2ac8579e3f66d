//! The files in conflict. Git is asked once for each state of the index.

use std::{collections::BTreeSet, fs};

use cycle_refs::Repo;

use super::{
    disk::{self, Stat},
    history::{fields, git},
};
use crate::state::Seal;

pub(crate) fn conflicts(repo: &Repo) -> BTreeSet<String> {
    let (file, seal) = (super::folder(repo).join("conflicts"), Seal::read(repo));
    let Some(index) = Stat::at(repo.git_dir(), "index") else { return BTreeSet::new() };
    let known = seal.as_ref().and_then(|seal| seal.open::<(u64, _)>(&fs::read(&file).ok()?));
    if let Some((_, paths)) = known.filter(|(stamp, _)| *stamp == index.stamp) {
        return paths;
    }
    let Ok(listed) = git(repo, &["ls-files", "--unmerged", "-z"]).run() else { return BTreeSet::new() };
    let paths = fields(&listed).filter_map(|line| Some(line.split_once('\t')?.1.to_owned())).collect();
    if let Some(seal) = seal {
        _ = disk::write_private(&file, seal.close(&(index.stamp, &paths)).as_bytes());
    }
    paths
}
