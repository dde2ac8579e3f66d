//! Which events a remote lacks, for a clone that sends them as files in a branch.

use std::collections::BTreeMap;

use cycle_core::{EventRef, event::RawEvent};

use super::remote::sources_of;
use crate::{Reader, Result, log::Oid};

impl Reader {
    /// The events that this remote is not known to have. With none, those that no remote is.
    pub fn events_missing_from(&self, remote: Option<&str>) -> Result<Vec<RawEvent>> {
        let read = |ids: Vec<Oid>| -> Result<Vec<RawEvent>> {
            ids.into_iter().filter_map(|id| self.commit(id).map(|commit| commit.raw().ok()).transpose()).collect()
        };
        let own = remote.map(|remote| sources_of(&self.repo, remote));
        let is_only = |own: &[String; 2]| {
            self.stamp.rewound.is_empty()
                && self.stamp.refs.sources().iter().all(|source| own.iter().any(|it| it == source))
        };
        let Some(own) = own.filter(|own| !is_only(own)) else { return read(self.index.unshared_events()?) };
        // The index does not know which source has what.
        let list = |revisions: String| -> Result<Vec<Oid>> {
            let ids = self.repo.git(["rev-list", "--no-merges", "--stdin"]).input(revisions).text()?;
            Ok(ids.lines().filter_map(|line| Oid::parse(line.as_bytes())).collect())
        };
        let tracked = |source| EventRef::ALL.iter().filter_map(move |it| self.stamp.refs.tracking(source, *it));
        let theirs: Vec<_> = own.iter().flat_map(|source| tracked(source.as_str())).collect();
        let ours = EventRef::ALL.iter().filter_map(|it| self.head(*it)).map(|tip| format!("{tip}\n"));
        let missing = read(list(ours.chain(theirs.iter().map(|tip| format!("^{tip}\n"))).collect())?)?;
        let mut missing: BTreeMap<_, _> = missing.into_iter().map(|raw| (raw.id(), raw)).collect();
        if !missing.is_empty() && !theirs.is_empty() {
            // It may have them in commits that another clone made.
            for id in list(theirs.iter().map(|tip| format!("{tip}\n")).collect())? {
                self.commit(id)?.raw().iter().for_each(|raw| _ = missing.remove(&raw.id()));
            }
        }
        Ok(missing.into_values().collect())
    }
}
