//! What stays closed to reading when the hook cannot do its usual work. It relies on none of the hook's state.

use std::path::{Path, PathBuf};

use cycle_core::{
    paths,
    zones::{self, Case, Zone, ZoneMap},
};
use cycle_refs::{RealPath, Repo, keys::Keys, read_text, slashed};

use crate::resolved_path::ResolvedPath;

/// The nearest folder around `path` that has a board or a zone map.
pub(crate) fn root_of(path: &Path) -> Option<PathBuf> {
    let has_board = |folder: &&Path| [paths::ANCHOR, paths::ZONES].iter().any(|file| folder.join(file).exists());
    std::path::absolute(path).ok()?.real_as_far_as_it_exists().ancestors().find(has_board).map(Path::to_owned)
}

/// The zones that close reading in `zones.yml`, on the disk and as committed. If there is such a file and neither
/// version can be read, they are the usual secret files.
pub(crate) fn closed_zones(root: &Path) -> ZoneMap {
    let file = root.join(paths::ZONES);
    let on_disk = || read_text(Some(&file).filter(|file| file.is_file())?).ok()?;
    let committed =
        || Repo::discover(root).ok()??.git(["cat-file", "blob", &format!("HEAD:{}", paths::ZONES)]).ok().ok()?;
    let maps: Vec<_> = [on_disk(), committed()].into_iter().flatten().filter_map(|it| zones::parse(&it).ok()).collect();
    let usual = (maps.is_empty() && file.exists()).then(zones::usual_secrets).flatten();
    let zones = maps.into_iter().flat_map(|parsed| parsed.map.zones).filter(Zone::closes_reads);
    ZoneMap { zones: zones.chain(usual).collect(), ..ZoneMap::default() }
}

/// Whether `path` is a key or a closed file, or a folder in a work tree that may hold a closed file.
pub(crate) fn may_be_closed(path: &Path) -> bool {
    let is_zoned = |path: &Path| {
        let Some(root) = root_of(path.parent().filter(|_| !path.is_dir()).unwrap_or(path)) else { return false };
        let Ok(inside) = path.strip_prefix(&root).map(slashed) else { return false };
        closed_zones(&root).zones.iter().flat_map(|zone| &zone.paths).any(|pattern| match path.is_dir() {
            true => pattern.may_match_under(&inside, Case::Insensitive),
            false => pattern.matches(&inside, Case::Insensitive),
        })
    };
    ResolvedPath::all(path).unwrap_or_default().iter().any(|target| {
        let names = || target.aliases.iter().map(|alias| alias.path.as_path());
        Keys::locate().includes(&target.real, names()) || names().chain([&*target.real]).any(is_zoned)
    })
}
