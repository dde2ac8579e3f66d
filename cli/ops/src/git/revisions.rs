//! The commit that a user's revision means, fetched if it is not here.
//!
//! Git tries a name as a tag first, and then under several other prefixes. Anyone who may push can make a tag or a branch
//! of any name, and could so choose the base of their own check. Names are therefore looked up here, by exact refs.

use cycle_core::{Check, Failure, Refusal, text};
use cycle_refs::{Error, Repo, Result, sync::default_remote};

use super::objects::{Missing, Objects, is_id};

/// What could not be fetched may hold a withdrawal or a newer base, so there is no verdict without it.
pub fn unfetched(error: Error) -> Error {
    let fix = "let this job fetch from the remote, or pass --offline to trust what is here";
    let as_remote = |failure: Failure| {
        if failure.is(Check::Revision) { Failure::of(Check::Remote, failure.message) } else { failure }
    };
    Refusal { failures: error.refusal().into_iter().map(as_remote).collect() }.with_fix(Check::Remote, fix).into()
}

/// The commit that a revision names, with no fetch.
pub fn require_commit(repo: &Repo, revision: &str) -> Result<String> {
    Revisions::new(&Objects::new(repo, Missing::Ignore)).commit(revision)
}

pub struct Revisions<'a> {
    objects: &'a Objects<'a>,
    /// The name of the usual remote, whether or not it may be fetched from.
    remote: String,
}

fn unknown(revision: &str) -> String {
    format!("{:?} names no commit here", text::line(revision))
}

fn local_branch_in(name: &str) -> Option<&str> {
    name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/"))
}

/// The start of an id that `name` may be, by itself or at the end of what `git describe` prints.
fn short_id(name: &str) -> Option<&str> {
    let digits = name.rsplit_once("-g").map_or(name, |it| it.1);
    (digits.len() >= 4 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(digits)
}

impl<'a> Revisions<'a> {
    pub fn new(objects: &'a Objects<'a>) -> Self {
        Self { objects, remote: default_remote(objects.repo).unwrap_or_else(|| "origin".into()) }
    }

    /// As [`Self::commit`], and a branch of the remote is fetched anew. A reused checkout keeps an old one.
    pub fn latest(&self, revision: &str) -> Result<String> {
        let branch = self.remote_branch_in(revision).filter(|it| *it != "HEAD");
        branch.map(|it| self.refreshed(it)).transpose()?.flatten().map_or_else(|| self.commit(revision), Ok)
    }

    pub fn commit(&self, revision: &str) -> Result<String> {
        let found = match self.find(revision)? {
            // This fails with the fetch that would bring a branch of that name.
            None if self.objects.missing == Missing::Refuse => self.branch(revision)?,
            found => found,
        };
        found.ok_or_else(|| Failure::of(Check::Revision, unknown(revision)).fix("git fetch").into())
    }

    pub fn find(&self, revision: &str) -> Result<Option<String>> {
        let (name, steps) = revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let start = self.named(name)?;
        let find = || start.as_ref().map_or(Ok(None), |id| self.objects.commit(&format!("{id}{steps}")));
        let mut found = find()?;
        if found.is_none() && !steps.is_empty() && self.objects.repo.is_shallow() {
            self.objects.fetch(&unknown(revision), Some("--unshallow"), &[])?;
            found = find()?;
        }
        Ok(found)
    }

    /// The `main` of `origin/main`, with or without the prefixes of its ref.
    pub fn remote_branch_in<'n>(&self, name: &'n str) -> Option<&'n str> {
        let short = name.strip_prefix("refs/remotes/").or(name.strip_prefix("remotes/")).unwrap_or(name);
        short.strip_prefix(&self.remote)?.strip_prefix('/')
    }

    /// The branch that `name` is, if it is one, whether here or on the remote.
    pub fn branch_in<'n>(&self, name: &'n str) -> &'n str {
        self.remote_branch_in(name).or(local_branch_in(name)).unwrap_or(name)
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
            return self.objects.commit(name);
        }
        if name == self.remote || self.remote_branch_in(name) == Some("HEAD") {
            return repo.ref_id(&self.tracking("HEAD"));
        }
        if let Some(branch) = self.remote_branch_in(name) {
            return self.fetched(name, &format!("refs/heads/{branch}"), &self.tracking(branch));
        }
        if let Some(branch) = local_branch_in(name) {
            return repo
                .ref_id(&format!("refs/heads/{branch}"))?
                .map_or_else(|| self.branch(branch), |id| Ok(Some(id)));
        }
        let full = format!("refs/{}", name.strip_prefix("refs/").unwrap_or(name));
        if full.starts_with("refs/tags/") {
            return self.fetched(name, &full, &full);
        }
        if name == full {
            return repo.ref_id(name);
        }
        let of_other_remote = format!("refs/remotes/{}", name.strip_prefix("remotes/").unwrap_or(name));
        for place in [of_other_remote, format!("refs/heads/{name}"), full] {
            if let Some(id) = repo.ref_id(&place)? {
                return Ok(Some(id));
            }
        }
        if let Some(id) = self.abbreviated(name)? {
            return Ok(Some(id));
        }
        if self.is_remote_branch(name)? { self.branch(name) } else { self.tag_or_unfetched(name) }
    }

    /// The commit here whose id begins so. Anyone can make a second one, so two are an error and not a miss.
    fn abbreviated(&self, name: &str) -> Result<Option<String>> {
        let Some(digits) = short_id(name) else { return Ok(None) };
        let mut commits = Vec::new();
        for id in self.objects.repo.git(["rev-parse", &format!("--disambiguate={digits}")]).text()?.lines() {
            commits.extend(self.objects.info(id)?.filter(|it| it.kind == "commit").map(|it| it.id));
        }
        if commits.len() > 1 {
            let message = format!("the ids of several commits begin with {digits}");
            return Err(Failure::of(Check::Revision, message).fix("give the full id").into());
        }
        Ok(commits.pop())
    }

    fn is_remote_branch(&self, name: &str) -> Result<bool> {
        Ok(self.objects.repo.ref_id(&self.tracking(name))?.is_some()
            || self.is_on_remote(&format!("refs/heads/{name}"))?)
    }

    /// False if the remote may not be asked.
    fn is_on_remote(&self, full_name: &str) -> Result<bool> {
        let Missing::Fetch(remote) = self.objects.missing else { return Ok(false) };
        let listing = self.objects.repo.git(["ls-remote", "--", remote, full_name]).text().map_err(unfetched)?;
        Ok(listing.lines().any(|line| line.split_once('\t').is_some_and(|it| it.1 == full_name)))
    }

    /// A name that is no branch or commit of this clone. It is a tag only once it can be none that the clone lacks.
    fn tag_or_unfetched(&self, name: &str) -> Result<Option<String>> {
        let (repo, tag) = (self.objects.repo, format!("refs/tags/{name}"));
        let (every_branch, is_here) = (format!("+refs/heads/*:{}", self.tracking("*")), repo.ref_id(&tag)?.is_some());
        match self.objects.missing {
            Missing::Fetch(_) if short_id(name).is_some() => {
                self.objects.fetch(&unknown(name), repo.is_shallow().then_some("--unshallow"), &[every_branch])?;
                if let Some(id) = self.abbreviated(name)? {
                    return Ok(Some(id));
                }
            }
            Missing::Refuse if is_here && self.is_partial() => {
                let message = format!(
                    "{:?} is a tag here, and may be a branch or a commit that this clone lacks",
                    text::line(name)
                );
                return Err(Failure::of(Check::Revision, message)
                    .fix(format!("for the tag, write {}", text::shell(&tag)))
                    .into());
            }
            _ => {}
        }
        if is_here || self.is_on_remote(&tag)? { self.fetched(name, &tag, &tag) } else { Ok(None) }
    }

    /// Whether the clone leaves out some of the remote's history or branches.
    fn is_partial(&self) -> bool {
        let repo = self.objects.repo;
        let refspecs = repo.git(["config", "--get-all", &format!("remote.{}.fetch", self.remote)]).ok();
        repo.is_shallow()
            || refspecs.ok().flatten().is_some_and(|it| !it.contains("refs/heads/*") && !it.contains("refs/*"))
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
        repo.ref_id(&tracking)
    }

    /// What the ref `here` stands for. If this clone lacks it, it is fetched from the remote's ref `there`.
    fn fetched(&self, name: &str, there: &str, here: &str) -> Result<Option<String>> {
        let Objects { repo, .. } = self.objects;
        if repo.ref_id(here)?.is_none() && repo.git(["check-ref-format", here]).ok()?.is_some() {
            self.fetch(name, format!("+{there}:{here}"))?;
        }
        repo.ref_id(here)
    }

    fn fetch(&self, name: &str, refspec: String) -> Result<()> {
        self.objects.fetch(&unknown(name), self.objects.repo.is_shallow().then_some("--depth=64"), &[refspec])
    }
}
