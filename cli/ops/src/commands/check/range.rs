//! The commits that `check` compares, and fetching what a CI checkout lacks of them.

use cycle_core::{Anchor, Check, Failure, paths};
use cycle_refs::sync::default_remote;

use crate::{
    Result,
    git::{Missing, Objects, Protected, Revisions, Trunk, unfetched},
};

pub struct Range {
    pub base: String,
    /// The branch that the base was named as, or else the name as it was given.
    pub base_name: String,
    /// Whether that is a branch of the remote, and so is up to date.
    pub is_remote_branch: bool,
    pub head: String,
    /// Whether `head` is the commit that is checked out.
    pub is_checked_out: bool,
    /// The texts of `board.json` and `zones.yml` at the base.
    pub anchor: Option<String>,
    pub zones: Option<String>,
}

impl Objects<'_> {
    pub(super) fn range(&self, base: &str, head: &str) -> Result<Range> {
        if let Some(odd) = [base, head].into_iter().find(|it| it.is_empty() || it.contains(char::is_control)) {
            let message = format!("{odd:?} is not a revision");
            return Err(Failure::of(Check::Revision, message)
                .fix("name a branch or a commit, as in --base origin/main")
                .into());
        }
        let revisions = Revisions::new(self);
        let (base_name, is_remote_branch) =
            (revisions.branch_in(base).into(), revisions.remote_branch_in(base).is_some());
        let (base, head) = (revisions.latest(base)?, revisions.commit(head)?);
        let file = |path| self.text(&format!("{base}:{path}"), path);
        let is_checked_out = self.commit("HEAD")?.is_some_and(|here| here == head);
        Ok(Range {
            anchor: file(paths::ANCHOR)?,
            zones: file(paths::ZONES)?,
            base,
            base_name,
            is_remote_branch,
            head,
            is_checked_out,
        })
    }

    /// The base's anchor. A base that has none, such as an old release branch, goes by the trunk's.
    pub(super) fn anchor_for(&self, range: &Range) -> Result<Option<Anchor>> {
        if let Some(anchor) = range.anchor.as_deref().map(Anchor::parse).transpose()?.flatten() {
            return Ok(Some(anchor));
        }
        let protected = Protected::fetch(self, None).map_err(unfetched)?;
        let is_offline_clone = !matches!(self.missing, Missing::Fetch(_))
            && self.repo.work_tree().is_some()
            && default_remote(self.repo).is_some();
        // The base itself is the trunk of a repository that has yet to be pushed.
        if is_offline_clone
            && protected.trunk().is_none()
            && !Trunk::find(self.repo)?.is_some_and(|trunk| trunk.tips.contains(&range.base))
        {
            let message = "the base has no board, so the trunk's counts, and the trunk is not here";
            return Err(Failure::of(Check::Revision, message).fix("fetch the trunk, or leave out --offline").into());
        }
        Ok(protected.anchor_of_trunk(self)?)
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
