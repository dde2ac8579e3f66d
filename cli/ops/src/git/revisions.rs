//! The commit that a user's revision means, fetched if it is not here.
//!
//! Git tries a name as a tag first, and then under several other prefixes. Anyone who may push can make a tag or a branch
//! of any name, and could so choose the base of their own check. Names are therefore looked up here, by exact refs, and
//! one that may mean two commits is refused.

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
        if let Some(tag) = name.strip_prefix("refs/tags/").or(name.strip_prefix("tags/")) {
            let full = format!("refs/tags/{tag}");
            return self.fetched(name, &full, &full);
        }
        if name.starts_with("refs/") {
            return repo.ref_id(name);
        }
        match self.meanings(name)?.as_slice() {
            [(_, one), rest @ ..] if rest.iter().all(|it| it.1 == *one) => Ok(Some(one.clone())),
            [] => Ok(None),
            several => {
                let names = text::list(several.iter().map(|it| text::line(&it.0)));
                let message = format!("{:?} may mean any of {names}", text::line(name));
                Err(Failure::of(Check::Revision, message).fix("write the one that you mean in full").into())
            }
        }
    }

    /// Each full name that a short one may stand for, here or on the remote, and its commit.
    fn meanings(&self, name: &str) -> Result<Vec<(String, String)>> {
        let (repo, branch, tag) = (self.objects.repo, format!("refs/heads/{name}"), format!("refs/tags/{name}"));
        let listing = match self.objects.missing {
            Missing::Fetch(remote) => repo.git(["ls-remote", "--", remote, &branch, &tag]).text().map_err(unfetched)?,
            _ => String::new(),
        };
        let is_listed = |full: &str| listing.lines().any(|line| line.split_once('\t').is_some_and(|it| it.1 == full));
        let mut found = Vec::new();
        if is_listed(&tag) {
            self.fetched(name, &tag, &tag)?;
        }
        let is_local = repo.ref_id(&branch)?.is_some();
        if !is_local && is_listed(&branch) {
            self.branch(name)?;
        }
        let of_other_remote = format!("refs/remotes/{}", name.strip_prefix("remotes/").unwrap_or(name));
        for full in [if is_local { branch } else { self.tracking(name) }, tag, of_other_remote, format!("refs/{name}")]
        {
            let commit = repo.ref_id(&full)?.map(|id| self.objects.commit(&id)).transpose()?.flatten();
            found.extend(commit.map(|commit| (full, commit)));
        }
        // Fewer digits than git prints begin some id in any large repository, and are a common name for a branch.
        let is_like_id = short_id(name).is_some_and(|digits| digits.len() >= 7);
        if let Some(digits) = short_id(name).filter(|_| is_like_id || found.is_empty()) {
            found.extend(self.beginning_with(digits)?.into_iter().map(|id| (id.clone(), id)));
        }
        // A tag may have the name of a branch that the clone lacks, and any ref that of such a commit.
        let is_doubtful =
            |(full, _): &&(String, String)| !is_id(full) && (full.starts_with("refs/tags/") || is_like_id);
        match found.first().filter(is_doubtful).filter(|_| self.objects.missing == Missing::Refuse && self.is_partial())
        {
            Some((full, _)) => {
                let message = format!("{:?} may be a branch or a commit that this clone lacks", text::line(name));
                Err(Failure::of(Check::Revision, message)
                    .fix(format!("if you mean it, write {}", text::shell(full)))
                    .into())
            }
            None => Ok(found),
        }
    }

    /// The commits whose ids begin so, on any branch of the remote if it may be fetched from.
    fn beginning_with(&self, digits: &str) -> Result<Vec<String>> {
        let repo = self.objects.repo;
        let here = || {
            let mut commits = Vec::new();
            for id in repo.git(["rev-parse", &format!("--disambiguate={digits}")]).text()?.lines() {
                commits.extend(self.objects.info(id)?.filter(|it| it.kind == "commit").map(|it| it.id));
            }
            Ok(commits)
        };
        let found = here()?;
        if !matches!(self.objects.missing, Missing::Fetch(_)) || !(found.is_empty() || self.is_partial()) {
            return Ok(found);
        }
        let every_branch = format!("+refs/heads/*:{}", self.tracking("*"));
        self.objects.fetch(&unknown(digits), repo.is_shallow().then_some("--unshallow"), &[every_branch])?;
        here()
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
