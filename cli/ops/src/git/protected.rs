//! The protected branches: the trunk, and those that `board.json` lists.

use std::{collections::BTreeMap, time::Duration};

use cycle_core::{
    Anchor,
    event::{BranchTips, is_protected},
    paths,
};
use cycle_refs::{Repo, Result, sync::default_remote};

use super::{
    commits::is_ancestor,
    objects::{Missing, Objects},
    trunk::{self, Trunk},
};

/// How long an event waits for the remote's tips before it is signed as offline.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Branch {
    pub name: String,
    pub tip: String,
}

#[derive(Default)]
pub struct Protected {
    /// The trunk's name, and the patterns in `branches`.
    patterns: Vec<String>,
    /// The trunk first.
    pub branches: Vec<Branch>,
}

/// The id of each branch in a listing whose lines are an id, a tab, and a ref's name.
fn branches_in(listing: &str, prefix: &str) -> BTreeMap<String, String> {
    let refs = listing.lines().filter_map(|line| line.split_once('\t'));
    refs.filter_map(|(id, name)| Some((name.strip_prefix(prefix)?.into(), id.into()))).collect()
}

fn branches_under(repo: &Repo, prefix: &str) -> Result<BTreeMap<String, String>> {
    Ok(repo.refs_under(prefix)?.into_iter().filter(|(name, _)| name != "HEAD").collect())
}

fn tracking(remote: &str) -> String {
    format!("refs/remotes/{remote}/")
}

/// The remote's branches with the newest commits, as of the last fetch. Those that carry events are left out.
pub fn latest_remote_branches(repo: &Repo, count: usize) -> Result<Vec<Branch>> {
    let Some(prefix) = default_remote(repo).map(|remote| tracking(&remote)) else { return Ok(Vec::new()) };
    let latest =
        ["for-each-ref", "--sort=-committerdate", &format!("--count={count}"), "--format=%(objectname)%09%(refname)"];
    let all = branches_in(&repo.git(latest).arg(&prefix).text()?, &prefix).into_iter();
    Ok(all
        .filter(|(name, _)| name != "HEAD" && !name.starts_with("cycle-events/"))
        .map(|(name, tip)| Branch { name, tip })
        .collect())
}

impl Protected {
    fn among(trunk: Option<String>, anchor: Option<&Anchor>, all: BTreeMap<String, String>) -> Result<Self> {
        let listed = anchor.map(Anchor::branches).transpose()?.unwrap_or_default();
        Ok(Self::matching(trunk.into_iter().chain(listed).collect(), all))
    }

    /// The anchor may be from a branch that was cut before the trunk's listed others, so the trunk's list counts too.
    fn with_trunks_list(self, objects: &Objects, anchor: Option<&Anchor>, all: BTreeMap<String, String>) -> Self {
        // A check of the trunk reports an anchor that is broken there.
        let theirs = anchor.and_then(|own| self.anchor_of_trunk(objects).ok()?.filter(|it| it.board == own.board));
        let mut more = theirs.and_then(|it| it.branches().ok()).unwrap_or_default();
        more.retain(|pattern| !self.patterns.contains(pattern));
        Self::matching([self.patterns, more].concat(), all)
    }

    fn matching(patterns: Vec<String>, all: BTreeMap<String, String>) -> Self {
        let protected = all.into_iter().filter(|(name, _)| is_protected(&patterns, name));
        let mut branches: Vec<_> = protected.map(|(name, tip)| Branch { name, tip }).collect();
        branches.sort_by_key(|branch| Some(&branch.name) != patterns.first());
        Self { patterns, branches }
    }

    fn trunk_name(repo: &Repo, anchor: Option<&Anchor>) -> Result<Option<String>> {
        match anchor.map(Anchor::trunk).transpose()?.flatten() {
            Some(name) => Ok(Some(name.into())),
            None => Ok(Trunk::usual(repo)?.map(|trunk| trunk.name)),
        }
    }

    /// The remote's branches as of the last fetch. Without a remote, and on a server, they are this repository's own.
    fn last_fetched(repo: &Repo) -> Result<BTreeMap<String, String>> {
        let remote = default_remote(repo).filter(|_| repo.work_tree().is_some());
        branches_under(repo, &remote.map_or("refs/heads/".into(), |remote| tracking(&remote)))
    }

    /// The trunk's name, and all the branches that the remote has now.
    fn on_remote(
        repo: &Repo,
        remote: &str,
        anchor: Option<&Anchor>,
    ) -> Result<(Option<String>, BTreeMap<String, String>)> {
        let listing = repo.git(["ls-remote", "--symref", "--", remote, "HEAD", "refs/heads/*"]).text()?;
        let all = branches_in(&listing, "refs/heads/");
        let default = listing.lines().find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
        let named = anchor.map(Anchor::trunk).transpose()?.flatten().map(String::from);
        Ok((named.or_else(|| trunk::usual_names(default).into_iter().find(|name| all.contains_key(name))), all))
    }

    /// As of the last fetch.
    pub fn fetched(repo: &Repo, anchor: Option<&Anchor>) -> Result<Self> {
        Self::fetch(&Objects::new(repo, Missing::Refuse), anchor)
    }

    /// As the remote has them now, if fetching is allowed.
    pub fn fetch(objects: &Objects, anchor: Option<&Anchor>) -> Result<Self> {
        let (trunk, all) = match objects.missing {
            Missing::Fetch(remote) => Self::on_remote(objects.repo, remote, anchor)?,
            _ => (Self::trunk_name(objects.repo, anchor)?, Self::last_fetched(objects.repo)?),
        };
        let found = Self::among(trunk, anchor, all.clone())?.with_commits(objects)?;
        found.with_trunks_list(objects, anchor, all).with_commits(objects)
    }

    /// Fetches those that have moved, if that is allowed.
    fn with_commits(self, objects: &Objects) -> Result<Self> {
        let Missing::Fetch(remote) = objects.missing else { return Ok(self) };
        let known = branches_under(objects.repo, &tracking(remote))?;
        let moved = self.branches.iter().filter(|branch| known.get(&branch.name) != Some(&branch.tip));
        let moved: Vec<_> = moved.map(|it| format!("+refs/heads/{0}:{1}{0}", it.name, tracking(remote))).collect();
        if !moved.is_empty() {
            objects.fetch("a protected branch has moved", None, &moved)?;
        }
        Ok(self)
    }

    pub fn anchor_of_trunk(&self, objects: &Objects) -> Result<Option<Anchor>> {
        let text = self.trunk().map(|trunk| objects.text(&format!("{}:{}", trunk.tip, paths::ANCHOR), paths::ANCHOR));
        Ok(text.transpose()?.flatten().as_deref().map(Anchor::parse).transpose()?.flatten())
    }

    /// With this clone's own branches, where they are ahead of the remote's or the remote has none.
    pub fn with_local(self, repo: &Repo) -> Result<Self> {
        let mut all = branches_under(repo, "refs/heads/")?;
        for Branch { name, tip } in self.branches {
            let is_ahead = all.get(&name).filter(|local| **local != tip).map(|local| is_ancestor(repo, &tip, local));
            if is_ahead.transpose()? != Some(true) {
                all.insert(name, tip);
            }
        }
        Ok(Self::matching(self.patterns, all))
    }

    /// As this clone has them, with no fetch.
    pub fn here(repo: &Repo, anchor: &Anchor) -> Result<Self> {
        Self::fetched(repo, Some(anchor))?.with_local(repo)
    }

    /// The trunk's name, and the patterns in `branches`. A new repository's trunk is the branch that is checked out.
    pub fn patterns(repo: &Repo, anchor: &Anchor) -> Result<Vec<String>> {
        let trunk = Self::trunk_name(repo, Some(anchor))?.or(repo.branch()?);
        let (own, objects) =
            (Self::among(trunk, Some(anchor), Self::last_fetched(repo)?)?, Objects::new(repo, Missing::Refuse));
        Ok(own.with_trunks_list(&objects, Some(anchor), BTreeMap::new()).patterns)
    }

    /// Whether `branch` is known to be the trunk of a board that protects no other.
    pub fn is_only(repo: &Repo, anchor: &Anchor, branch: &str) -> bool {
        anchor.branches().is_ok_and(|listed| listed.is_empty())
            && Self::trunk_name(repo, Some(anchor)).is_ok_and(|trunk| trunk.as_deref() == Some(branch))
    }

    pub fn trunk(&self) -> Option<&Branch> {
        self.branches.first().filter(|branch| Some(&branch.name) == self.patterns.first())
    }

    /// What an event that is signed now has seen. It asks the remote, and fetches no commit.
    pub fn tips(repo: &Repo, anchor: &Anchor) -> Result<BranchTips> {
        let patterns = Self::patterns(repo, anchor)?;
        let Some(remote) = default_remote(repo) else {
            return Ok(Self::matching(patterns, branches_under(repo, "refs/heads/")?).into_tips(false));
        };
        let asked = repo.git(["ls-remote", "--heads", "--", &remote]).unattended(Some(PATIENCE)).ok()?;
        let (all, is_offline) = match asked {
            Some(listing) => (branches_in(&listing, "refs/heads/"), false),
            None => (branches_under(repo, &tracking(&remote))?, true),
        };
        Ok(Self::matching(patterns, all).into_tips(is_offline))
    }

    fn into_tips(self, offline: bool) -> BranchTips {
        let commits = self.branches.into_iter().map(|branch| (branch.name, branch.tip)).collect();
        BranchTips { protected: self.patterns, commits, offline }
    }
}
