//! Which tasks changed a path, under any name that it has had, and which commits changed it with no task.

use cycle_core::{views::why::Change, zones::ZoneId};
use serde::Serialize;

use crate::{
    Context, Result,
    board::zone_map,
    git::{Missing, Objects},
    history::{self, CoverageRow},
};

/// How many of the path's latest commits are compared with the records, unless the limit on tasks is higher.
const COMMITS: usize = 200;

#[derive(Serialize)]
pub struct Why {
    /// From the root of the repository, which is `.`.
    pub path: String,
    /// Its zones today.
    pub zones: Vec<ZoneId>,
    pub changes: Vec<Change>,
    /// How many more tasks name it, past the limit.
    pub more: usize,
    /// What the file was called before, the latest name first.
    pub former_paths: Vec<String>,
    /// The changes to it that no record covers, the latest first.
    pub uncovered: Vec<CoverageRow>,
}

/// The changes of up to `limit` tasks to a file or folder, the latest first.
pub fn why(cx: &Context, given: &str, limit: usize) -> Result<Why> {
    cx.require_fetched()?;
    let path = cx.path_in_tree(given)?;
    let objects = Objects::new(cx.repo(), Missing::Ignore);
    let former_paths = if path.is_empty() { Vec::new() } else { objects.former_paths("HEAD", &path)? };
    let names: Vec<_> = [path.clone()].into_iter().chain(former_paths.clone()).collect();
    let (mut changes, mut more, mut room) = (Vec::<Change>::new(), 0, limit);
    for name in &names {
        let (subjects, all) = cx.store.latest_touching(name, room)?;
        (more, room) = (more + all - subjects.len(), room - subjects.len());
        for subject in subjects {
            for change in cx.store.changes(subject, name)? {
                // The task that renamed the file names it twice.
                match changes.iter_mut().find(|known| (&known.id, known.at) == (&change.id, change.at)) {
                    Some(known) => known.files.extend(change.files),
                    None => changes.push(change),
                }
            }
        }
    }
    let mut uncovered = history::history_of(cx, &objects, &names, limit.max(COMMITS))?;
    uncovered.retain(|row| !row.covered);
    uncovered.reverse();
    changes.sort_by_key(|change| std::cmp::Reverse(change.at));
    let local = zone_map::local(cx);
    let mut zones: Vec<_> =
        zone_map::maps(cx, &local).zones_of(&path).into_iter().map(|zone| zone.id.clone()).collect();
    zones.dedup();
    Ok(Why { path: if path.is_empty() { ".".into() } else { path }, zones, changes, more, former_paths, uncovered })
}
