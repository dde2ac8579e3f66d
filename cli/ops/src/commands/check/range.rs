//! The commits that `check` compares, and fetching what a CI checkout lacks of them.

use cycle_core::{Anchor, Check, Failure, Refusal, paths, text};
use cycle_refs::sync::default_remote;

use crate::{
    Error, Result,
    git::{Missing, Objects, Protected, is_id, without_steps},
};

pub struct Range {
    pub base: String,
    pub head: String,
    /// Whether `head` is the commit that is checked out.
    pub is_checked_out: bool,
    /// The texts of `board.json` and `zones.yml` at the base.
    pub anchor: Option<String>,
    pub zones: Option<String>,
}

/// What could not be fetched may hold a withdrawal or a newer base, so there is no verdict without it.
pub(super) fn unfetched(error: cycle_refs::Error) -> Error {
    let fix = "let this job fetch from the remote, or pass --offline to trust what is here";
    let as_remote = |failure: Failure| {
        if failure.is(Check::Revision) { Failure::of(Check::Remote, failure.message) } else { failure }
    };
    Refusal { failures: error.refusal().into_iter().map(as_remote).collect() }.with_fix(Check::Remote, fix).into()
}

impl Objects<'_> {
    /// `remote` is the name of the usual remote, whether or not it may be fetched from.
    pub(super) fn range(&self, remote: &str, base: &str, head: &str) -> Result<Range> {
        if let Some(odd) = [base, head].into_iter().find(|it| it.is_empty() || it.contains(char::is_control)) {
            let message = format!("{odd:?} is not a revision");
            return Err(Failure::of(Check::Revision, message)
                .fix("name a branch or a commit, as in --base origin/main")
                .into());
        }
        let base = match self.refreshed(remote, base)? {
            Some(base) => base,
            None => self.obtain(remote, base)?,
        };
        let head = self.obtain(remote, head)?;
        let file = |path| self.text(&format!("{base}:{path}"), path);
        let is_checked_out = self.commit("HEAD")?.is_some_and(|here| here == head);
        Ok(Range { anchor: file(paths::ANCHOR)?, zones: file(paths::ZONES)?, base, head, is_checked_out })
    }

    /// The commit of a branch of the remote, fetched anew if that is allowed. A reused checkout keeps an old one.
    fn refreshed(&self, remote: &str, revision: &str) -> Result<Option<String>> {
        let branch = revision.strip_prefix("refs/remotes/").unwrap_or(revision).strip_prefix(&format!("{remote}/"));
        let Some(branch) = branch.filter(|it| *it != "HEAD" && !it.contains(['~', '^', '@', ':', '*'])) else {
            return Ok(None);
        };
        let tracking = format!("refs/remotes/{remote}/{branch}");
        if matches!(self.missing, Missing::Fetch(_)) && self.repo.ref_id(&tracking)?.is_some() {
            let refspec = format!("+refs/heads/{branch}:{tracking}");
            self.fetch(&format!("{} may have moved", text::line(revision)), None, &[refspec]).map_err(unfetched)?;
        }
        Ok(self.repo.ref_id(&tracking)?)
    }

    /// The base's anchor. A base that has none, such as an old release branch, goes by the trunk's.
    pub(super) fn anchor_for(&self, range: &Range) -> Result<Option<Anchor>> {
        if let Some(anchor) = range.anchor.as_deref().map(Anchor::parse).transpose()?.flatten() {
            return Ok(Some(anchor));
        }
        let mut protected = Protected::fetch(self, None).map_err(unfetched)?;
        let is_offline_clone = !matches!(self.missing, Missing::Fetch(_))
            && self.repo.work_tree().is_some()
            && default_remote(self.repo).is_some();
        if is_offline_clone && protected.trunk().is_none() {
            protected = protected.with_local(self.repo)?;
            protected.trunk().ok_or_else(|| {
                Failure::of(Check::Revision, "the base has no board, so the trunk's counts, and the trunk is not here")
                    .fix("fetch the trunk, or leave out --offline")
            })?;
        }
        Ok(protected.anchor_of_trunk(self)?)
    }

    /// The commit that a revision names, fetched if it is not here. `main` will do for `origin/main`.
    fn obtain(&self, remote: &str, revision: &str) -> Result<String> {
        let prefixes = [format!("refs/remotes/{remote}/"), format!("{remote}/"), "refs/heads/".into()];
        let branch = prefixes.iter().find_map(|prefix| revision.strip_prefix(prefix)).unwrap_or(revision);
        if let Some(commit) = self.commit_but_no_tag(revision)? {
            return Ok(commit);
        }
        if let Some(commit) = self.refreshed(remote, &format!("{remote}/{branch}"))? {
            return Ok(commit);
        }
        if let Some(commit) = self.commit(revision)?
            && branch == revision
            && !self.is_on_remote(without_steps(branch))?
        {
            return Ok(commit);
        }
        let (why, tracking) =
            (format!("{:?} names no commit here", text::line(revision)), format!("refs/remotes/{remote}/{branch}"));
        let depth = self.repo.is_shallow().then_some("--depth=64");
        if is_id(revision) {
            self.fetch(&why, depth, &[revision.into()])?;
        } else if self.repo.git(["check-ref-format", &tracking]).ok()?.is_some() {
            self.fetch(&why, depth, &[format!("+refs/heads/{branch}:{tracking}")])?;
        } else if self.repo.is_shallow() {
            self.fetch(&why, Some("--unshallow"), &[])?;
        }
        let found = self.commit_but_no_tag(revision)?.or(self.repo.ref_id(&tracking)?);
        found.ok_or_else(|| Failure::of(Check::Revision, why).fix("git fetch").into())
    }

    /// Whether the remote has this branch. False if it may not be asked.
    fn is_on_remote(&self, branch: &str) -> Result<bool> {
        let Missing::Fetch(remote) = self.missing else { return Ok(false) };
        let listing = self.repo.git(["ls-remote", "--heads", "--", remote, &format!("refs/heads/{branch}")]);
        Ok(!listing.text().map_err(unfetched)?.is_empty())
    }

    /// Deepens a shallow history until it shows where the change parted from its base.
    pub(super) fn deepen(&self, range: &Range) -> Result<()> {
        // A commit whose parents were left out looks like a root. With one on either side, a merge base may be wrong.
        let roots = ["rev-list", "--max-parents=0", "--max-count=1", &format!("{}...{}", range.base, range.head), "--"];
        let (steps, may_fetch) =
            (["--deepen=64", "--deepen=1024", "--unshallow"], matches!(self.missing, Missing::Fetch(_)));
        for depth in steps.into_iter().skip(if may_fetch { 0 } else { steps.len() - 1 }) {
            if !self.repo.is_shallow() || self.repo.git(roots).text()?.is_empty() {
                break;
            }
            let why = "the history here is too shallow to show where the change parted from its base";
            self.fetch(why, Some(depth), may_fetch.then(|| range.base.clone()).as_slice())?;
        }
        Ok(())
    }
}
