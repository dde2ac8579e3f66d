//! Sync through a file, for a team with no network at all.

use std::{fs, path::Path};

use cycle_core::{Check, Failure};

use super::{fetch::SyncReport, remote::Remote, repair};
use crate::{
    Error, Result, Store, files,
    log::{LOCAL, SyncLock, local_ref},
};

impl Store {
    /// Joins the events in a git bundle, if the file exists, then replaces it with a bundle of every event here.
    pub fn sync_bundle(&mut self, path: &Path) -> Result<SyncReport> {
        let _lock = SyncLock::take(&self.repo)?;
        repair::repairing(self, |store| store.exchange_bundle(path))
    }

    fn exchange_bundle(&mut self, path: &Path) -> Result<SyncReport> {
        let repo = self.repo.clone();
        let path = std::path::absolute(path).map_err(Error::io(path))?;
        let bundle = Remote { source: "@bundle".into(), ..Remote::new(&repo, &path.to_string_lossy()) };
        let refuse = |why: &str| {
            Failure::of(Check::Bundle, format!("{} {why}, and was left as it is", path.display()))
                .fix("name another file")
        };
        let mut report = SyncReport::default();
        let exists = files::if_present(&path, fs::metadata(&path))?.is_some_and(|file| file.len() > 0);
        if exists {
            let heads =
                repo.git(["bundle", "list-heads"]).arg(&path).ok()?.ok_or_else(|| refuse("is not a git bundle"))?;
            if !heads.lines().all(|line| line.split_once(' ').is_some_and(|(_, name)| name.starts_with(LOCAL))) {
                return Err(refuse("holds more than events").into());
            }
        }
        report.warnings = if exists { repair::from_remote(&bundle)? } else { repair::locally(&repo)? };
        self.refresh()?;
        if exists {
            // Git hashes every object and checks that the histories are whole before it moves a tracking ref.
            report.received = self.fetch_and_join(&bundle, &[]).map_err(|error| match error {
                Error::Refused(refusal) if refusal.has(Check::Remote) => {
                    refuse(&format!("is damaged ({})", refusal.summary())).into()
                }
                other => other,
            })?;
        }
        if self.is_shallow()? {
            return Err(Failure::from(cycle_core::authority::Gap::Shallow).into());
        }
        let tips = self.ahead_of(&bundle.source);
        report.sent = if exists { self.count_missing(&bundle.source, &tips)? } else { self.stamp.events };
        let event_refs = cycle_core::EventRef::ALL.iter().filter(|event_ref| self.head(**event_ref).is_some());
        let names: Vec<_> = event_refs.map(|event_ref| local_ref(*event_ref)).collect();
        if names.is_empty() {
            return Err(Failure::from(cycle_core::authority::Gap::NotFetched).into());
        }
        // Git writes beside the file, and renames.
        repo.git(["bundle", "create", "--quiet"]).arg(&path).args(names).run()?;
        fs::File::options().write(true).open(&path).and_then(|file| file.sync_all()).map_err(Error::io(&path))?;
        bundle.track(&bundle.source, &tips)?;
        // A bundle is often older than this clone, which does not mean that it lost events.
        self.update_stamp(|stamp| stamp.rewound.retain(|name| !bundle.owns(name)))?;
        Ok(report)
    }
}
