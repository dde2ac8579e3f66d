//! Finding out cheaply whether a sync has anything to do.

use std::{collections::BTreeMap, time::Duration};

use cycle_core::EventRef;

use super::remote::{BRANCHES, Remote};
use crate::{
    Result, Store,
    log::{LOCAL, Oid},
};

impl Store {
    /// From now on, each git that reaches a remote asks for no password and is stopped after `timeout`.
    pub fn set_timeout(&mut self, timeout: Duration) {
        self.repo.timeout = Some(timeout);
    }

    /// Whether this clone and the remote have the same events. It runs at most one `git ls-remote`, and takes no lock.
    pub fn is_in_step(&self, remote: &str) -> Result<bool> {
        if self.unshared()? > 0 {
            return Ok(false);
        }
        let remote = Remote::new(&self.repo, remote);
        let patterns = [LOCAL, BRANCHES].map(|prefix| format!("{prefix}*"));
        let git = self.repo.git(["ls-remote", "--", &remote.address]).args(patterns);
        let output = git.unattended(self.repo.timeout).output()?;
        if !output.status.success() {
            return Err(remote.unreachable("reach", &output.stderr));
        }
        let listing = String::from_utf8_lossy(&output.stdout);
        let theirs = listing.lines().filter_map(|line| line.split_once('\t'));
        let theirs: BTreeMap<_, _> = theirs.map(|(id, name)| (name, Oid::parse(id.as_bytes()))).collect();
        Ok([LOCAL, BRANCHES].into_iter().zip(remote.sources()).all(|(prefix, source)| {
            EventRef::ALL.iter().all(|event_ref| {
                let tip = theirs.get(format!("{prefix}{event_ref}").as_str()).copied().flatten();
                tip == self.stamp.refs.tracking(&source, *event_ref)
            })
        }))
    }
}
