//! The fingerprints of the values in a clone's secret files and in this user's keys. A file is read again only when it
//! has changed.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    io::Read,
    path::Path,
    time::{Duration, SystemTime},
};

use cycle_core::{
    limits,
    secrets::{Fingerprint, Origin, values_of},
};
use cycle_refs::keys::Keys;
use serde::{Deserialize, Serialize};

use super::{Site, cache, folders::Folders, history::History};
use crate::contain::disk::settled_stamp;

const CACHE: &str = "fingerprints";

/// One version of a secret file.
#[derive(Serialize, Deserialize)]
pub(super) struct Source {
    /// From the root of a work tree. For a key, its name.
    pub path: String,
    is_key: bool,
    pub values: Vec<Fingerprint>,
    /// When the file got this content. It is not known of a version in git.
    pub since: Option<SystemTime>,
}

#[derive(Default, Serialize, Deserialize)]
struct Known {
    patterns: Vec<String>,
    folders: Folders,
    /// By the file's whole path, with its stamp.
    present: HashMap<String, (Option<u64>, Source)>,
    /// What files held before they changed, and until when. A log may still have a secret that was just rotated.
    earlier: Vec<(SystemTime, Source)>,
    history: History<Source>,
}

impl Source {
    pub(super) fn new(path: String, is_key: bool, content: &[u8]) -> Self {
        let content = &content[..content.len().min(limits::SECRET_FILE_BYTES as usize)];
        Self {
            path,
            is_key,
            since: None,
            values: values_of(content).iter().filter_map(|it| Fingerprint::of(it.as_bytes())).collect(),
        }
    }

    /// A pipe or a device is never opened: some tools serve `.env` through one.
    fn read(file: &Path, path: String, is_key: bool) -> Self {
        let mut content = Vec::new();
        if let Some(file) = file.is_file().then(|| fs::File::open(file).ok()).flatten() {
            _ = file.take(limits::SECRET_FILE_BYTES).read_to_end(&mut content);
        }
        Self { since: file.metadata().and_then(|it| it.modified()).ok(), ..Self::new(path, is_key, &content) }
    }

    /// `None` if no closed zone has it.
    pub(super) fn origin(&self, site: &Site) -> Option<Origin> {
        if self.is_key { Some(Origin::Key) } else { site.closing(&self.path).cloned().map(Origin::Zone) }
    }
}

/// Every version that is known. Git is asked for new ones if a secret has changed, or `with_history`.
pub(super) fn sources(site: &Site, with_history: bool) -> Vec<Source> {
    let (mut known, patterns, now) = (cache::read::<Known>(site, CACHE), site.patterns(), SystemTime::now());
    let mut is_changed = !known.patterns.iter().map(String::as_str).eq(patterns.iter().map(|it| it.as_str()));
    if is_changed {
        known.patterns = patterns.iter().map(|pattern| pattern.as_str().into()).collect();
        (known.folders, known.history) = Default::default();
    }
    is_changed |= known.folders.refresh(site, &patterns, now);

    let keys = Keys::locate();
    let key_files = keys.private_files().into_iter().map(|file| {
        let name = format!("cycle's key {}", file.file_name().unwrap_or_default().display());
        (file, name, true)
    });
    let (mut before, mut new_paths) = (std::mem::take(&mut known.present), Vec::new());
    let mut left = Vec::new();
    for (file, path, is_key) in known.folders.files(site).map(|(file, path)| (file, path, false)).chain(key_files) {
        let (name, stamp) = (file.to_string_lossy().into_owned(), settled_stamp(&file, now));
        let source = match before.remove(&name) {
            Some((known, source)) if known.is_some() && known == stamp => source,
            old => {
                let (mut source, old) = (Source::read(&file, path, is_key), old.map(|(_, old)| old));
                if old.as_ref().is_none_or(|old| old.values != source.values) {
                    new_paths.extend((!is_key).then(|| source.path.clone()));
                    left.extend(old);
                } else {
                    source.since = old.and_then(|old| old.since);
                }
                is_changed = true;
                source
            }
        };
        known.present.insert(name, (stamp, source));
    }
    left.extend(before.into_values().map(|(_, source)| source));
    is_changed |= !left.is_empty();
    known.earlier.retain(|(until, _)| *until + Duration::from_secs(limits::SECRET_KEPT.0) > now);
    for source in left {
        remember(&mut known.earlier, source, now);
    }
    if let Some(repo) = site.repo.as_ref().filter(|_| !patterns.is_empty() && (with_history || !new_paths.is_empty())) {
        is_changed |=
            known.history.refresh(repo, patterns, new_paths, |path, content| Source::new(path, false, content));
    }
    if is_changed {
        cache::write(site, CACHE, &known);
    }

    let given = keys.given_machine_text().map(|key| Source::new("CYCLE_MACHINE_KEY".into(), true, key.as_bytes()));
    let present = known.present.into_values().map(|(_, source)| source);
    present
        .chain(known.earlier.into_iter().map(|(_, source)| source))
        .chain(known.history.sources())
        .chain(given)
        .collect()
}

/// Each value is kept once for a path, so a file that changes all the time adds only what is new.
fn remember(earlier: &mut Vec<(SystemTime, Source)>, mut source: Source, now: SystemTime) {
    let mut new: BTreeSet<_> = source.values.iter().copied().collect();
    for (until, known) in earlier.iter_mut().filter(|(_, known)| known.path == source.path) {
        let count = new.len();
        known.values.iter().for_each(|value| _ = new.remove(value));
        *until = if new.len() < count { now } else { *until };
    }
    source.values = new.into_iter().collect();
    earlier.extend((!source.values.is_empty()).then_some((now, source)));
}
