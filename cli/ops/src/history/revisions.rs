//! The commit that a user's revision means for a verdict, fetched if it is not here.
//!
//! Git tries a name as a tag first, and then under several other prefixes. Anyone who may push can make a tag or a branch
//! of any name, and could so choose the base of their own check. Names are therefore looked up here, by exact refs.

use cycle_core::{Check, Failure, Refusal, text};

use crate::{
    Error, Result,
    git::{Missing, Objects, is_id},
};

/// What could not be fetched may hold a withdrawal or a newer base, so there is no verdict without it.
pub(crate) fn unfetched(error: cycle_refs::Error) -> Error {
    let fix = "let this job fetch from the remote, or pass --offline to trust what is here";
    let as_remote = |failure: Failure| {
        if failure.is(Check::Revision) { Failure::of(Check::Remote, failure.message) } else { failure }
    };
    Refusal { failures: error.refusal().into_iter().map(as_remote).collect() }.with_fix(Check::Remote, fix).into()
}

pub(crate) struct Revisions<'a> {
    pub objects: &'a Objects<'a>,
    /// The name of the usual remote, whether or not it may be fetched from.
    pub remote: &'a str,
}

fn unknown(revision: &str) -> String {
    format!("{:?} names no commit here", text::line(revision))
}

impl Revisions<'_> {
    /// As [`Self::commit`], and a branch of the remote is fetched anew. A reused checkout keeps an old one.
    pub fn latest(&self, revision: &str) -> Result<String> {
        let branch = self.remote_branch_in(revision).filter(|it| *it != "HEAD");
        branch.map(|it| self.refreshed(it)).transpose()?.flatten().map_or_else(|| self.commit(revision), Ok)
    }

    pub fn commit(&self, revision: &str) -> Result<String> {
        let (name, steps) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let start = self.named(name)?;
        let find = || start.as_ref().map_or(Ok(None), |id| self.objects.commit(&format!("{id}{steps}")));
        let mut found = find()?;
        if found.is_none() && !steps.is_empty() && self.objects.repo.is_shallow() {
            self.objects.fetch(&unknown(revision), Some("--unshallow"), &[])?;
            found = find()?;
        }
        found.ok_or_else(|| Failure::of(Check::Revision, unknown(revision)).fix("git fetch").into())
    }

    /// The `main` of `origin/main`, with or without the prefixes of its ref.
    fn remote_branch_in<'n>(&self, name: &'n str) -> Option<&'n str> {
        let short = name.strip_prefix("refs/remotes/").or(name.strip_prefix("remotes/")).unwrap_or(name);
        short.strip_prefix(self.remote)?.strip_prefix('/')
    }

    fn tracking(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.remote)
    }

    fn named(&self, name: &str) -> Result<Option<String>> {
        let Objects { repo, .. } = self.objects;
        let is_no_ref = matches!(name, "HEAD" | "@" | "FETCH_HEAD" | "ORIG_HEAD") || name.contains("@{");
        if is_id(name) && self.objects.commit(name)?.is_none() {
            self.fetch(name, name.into())?;
        }
        if is_no_ref || is_id(name) {
            return Ok(self.objects.commit(name)?);
        }
        if name == self.remote || self.remote_branch_in(name) == Some("HEAD") {
            return Ok(repo.ref_id(&self.tracking("HEAD"))?);
        }
        if let Some(branch) = self.remote_branch_in(name) {
            return self.fetched(name, &format!("refs/heads/{branch}"), &self.tracking(branch));
        }
        if let Some(branch) = name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/")) {
            return repo
                .ref_id(&format!("refs/heads/{branch}"))?
                .map_or_else(|| self.branch(branch), |id| Ok(Some(id)));
        }
        if name.starts_with("refs/") {
            return if name.starts_with("refs/tags/") {
                self.fetched(name, name, name)
            } else {
                Ok(repo.ref_id(name)?)
            };
        }
        let other_remotes = format!("refs/remotes/{}", name.strip_prefix("remotes/").unwrap_or(name));
        let here = repo.ref_id(&format!("refs/heads/{name}"))?.or(repo.ref_id(&other_remotes)?);
        if let Some(id) = here.map_or_else(|| self.abbreviated(name), |id| Ok(Some(id)))? {
            return Ok(Some(id));
        }
        let tag = format!("refs/tags/{}", name.strip_prefix("tags/").unwrap_or(name));
        if self.is_tag_and_no_branch(name, &tag)? { self.fetched(name, &tag, &tag) } else { self.branch(name) }
    }

    /// The one commit here whose id begins so.
    fn abbreviated(&self, name: &str) -> Result<Option<String>> {
        if name.len() < 4 || !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let mut commits = Vec::new();
        for id in self.objects.repo.git(["rev-parse", &format!("--disambiguate={name}")]).text()?.lines() {
            commits.extend(self.objects.commit(id)?);
        }
        Ok(commits.pop().filter(|_| commits.is_empty()))
    }

    /// Whether this clone or the remote has the `tag`, and neither has a branch of that name.
    fn is_tag_and_no_branch(&self, name: &str, tag: &str) -> Result<bool> {
        let (repo, branch) = (self.objects.repo, format!("refs/heads/{name}"));
        if repo.ref_id(&self.tracking(name))?.is_some() {
            return Ok(false);
        }
        let listing = match self.objects.missing {
            Missing::Fetch(remote) => repo.git(["ls-remote", "--", remote, &branch, tag]).text().map_err(unfetched)?,
            _ => String::new(),
        };
        let is_listed = |name: &str| listing.lines().any(|line| line.split_once('\t').is_some_and(|it| it.1 == name));
        Ok(!is_listed(&branch) && (is_listed(tag) || repo.ref_id(tag)?.is_some()))
    }

    /// The latest commit of a branch of the remote.
    fn branch(&self, name: &str) -> Result<Option<String>> {
        let fetched = || self.fetched(name, &format!("refs/heads/{name}"), &self.tracking(name));
        self.refreshed(name)?.map_or_else(fetched, |id| Ok(Some(id)))
    }

    /// `None` unless this clone has fetched the branch before.
    fn refreshed(&self, branch: &str) -> Result<Option<String>> {
        let (repo, tracking) = (self.objects.repo, self.tracking(branch));
        if matches!(self.objects.missing, Missing::Fetch(_)) && repo.ref_id(&tracking)?.is_some() {
            let why = format!("{}/{} may have moved", self.remote, text::line(branch));
            self.objects.fetch(&why, None, &[format!("+refs/heads/{branch}:{tracking}")]).map_err(unfetched)?;
        }
        Ok(repo.ref_id(&tracking)?)
    }

    /// What the ref `here` stands for. If this clone lacks it, it is fetched from the remote's ref `there`.
    fn fetched(&self, name: &str, there: &str, here: &str) -> Result<Option<String>> {
        let Objects { repo, .. } = self.objects;
        if repo.ref_id(here)?.is_none() && repo.git(["check-ref-format", here]).ok()?.is_some() {
            self.fetch(name, format!("+{there}:{here}"))?;
        }
        Ok(repo.ref_id(here)?)
    }

    fn fetch(&self, name: &str, refspec: String) -> Result<()> {
        Ok(self.objects.fetch(&unknown(name), self.objects.repo.is_shallow().then_some("--depth=64"), &[refspec])?)
    }
}
