//! A repository's objects, read as they are: with no replacement, no attribute of the checkout, and no merge driver.
//! What git makes meanwhile goes into a temporary folder, so the repository may be read-only.

use std::{
    cell::{OnceCell, RefCell},
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use cycle_core::{Check, Failure, text};
use cycle_refs::{Error, Git, Repo, Result};
use tempfile::TempDir;

use super::batch::{Batch, Info};

/// How many missing objects are asked for by id. Each takes a round trip, and most that are missing are gone.
const FETCHES: usize = 32;

/// What may be done about something that the clone lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Missing<'a> {
    /// Fetch it from this remote.
    Fetch(&'a str),
    /// Fail, and name the fetch to run.
    Refuse,
    /// Go on with what is here.
    Ignore,
}

pub struct Objects<'a> {
    pub repo: &'a Repo,
    pub missing: Missing<'a>,
    batch: RefCell<Option<Batch>>,
    scratch: OnceCell<TempDir>,
    /// The ids that were asked for.
    fetched: RefCell<HashSet<String>>,
    /// The answers of [`Self::blob_size`] since objects were last fetched or made.
    sizes: RefCell<HashMap<String, Option<usize>>>,
}

/// Ids come from events too, where they can be any text.
pub fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl<'a> Objects<'a> {
    pub fn new(repo: &'a Repo, missing: Missing<'a>) -> Self {
        let (batch, scratch, fetched, sizes) = Default::default();
        Self { repo, missing, batch, scratch, fetched, sizes }
    }

    /// `git`, which also sees the objects in the temporary folder once there is one.
    pub fn git(&self) -> Git {
        let git = self.repo.git(["--no-replace-objects", "--literal-pathspecs"]);
        let git = if self.missing == Missing::Refuse { git.env("GIT_NO_LAZY_FETCH", "1") } else { git };
        match self.scratch.get() {
            Some(scratch) => git.env("GIT_OBJECT_DIRECTORY", scratch.path().join("objects")),
            None => git,
        }
    }

    /// The temporary folder, for making objects in.
    pub(super) fn scratch(&self) -> Result<&Path> {
        self.sizes.take();
        if let Some(scratch) = self.scratch.get() {
            return Ok(scratch.path());
        }
        let make = || {
            let folder = tempfile::tempdir()?;
            let stores = self.repo.quarantine().into_iter().chain([self.repo.common_dir().join("objects")]);
            let line = |store: PathBuf| [store.as_os_str().as_encoded_bytes(), b"\n"].concat();
            ["objects/info", "objects/pack", "empty"]
                .iter()
                .try_for_each(|it| fs::create_dir_all(folder.path().join(it)))?;
            fs::write(folder.path().join("objects/info/alternates"), stores.flat_map(line).collect::<Vec<_>>())?;
            Ok(folder)
        };
        let folder = make().map_err(Error::io(std::env::temp_dir()))?;
        self.batch.take();
        Ok(self.scratch.get_or_init(|| folder).path())
    }

    /// `git` in an empty work tree. The change under review could otherwise steer a merge or hide a diff through its
    /// own `.gitattributes`.
    pub(super) fn isolated(&self) -> Result<Git> {
        let scratch = self.scratch()?;
        let git = self.git().arg("-C").arg(scratch.join("empty")).args([
            "-c",
            "core.bare=false",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "core.attributesFile=",
        ]);
        let git = git.env("GIT_DIR", self.repo.git_dir()).env("GIT_WORK_TREE", scratch.join("empty"));
        Ok(git.env("GIT_INDEX_FILE", scratch.join("index")))
    }

    fn with_batch<T>(&self, ask: impl FnOnce(&mut Batch) -> Result<T>) -> Result<T> {
        let mut batch = self.batch.take().map_or_else(|| Batch::start(self.git()), Ok)?;
        let answer = ask(&mut batch)?;
        self.batch.replace(Some(batch));
        Ok(answer)
    }

    /// The object that `name` stands for, if it is here.
    pub fn info(&self, name: &str) -> Result<Option<Info>> {
        if name.contains(char::is_control) { Ok(None) } else { self.with_batch(|batch| batch.info(name)) }
    }

    /// `None` if no such blob is here. The judge asks this of the same few ids many times.
    pub(super) fn blob_size(&self, id: &str) -> Result<Option<usize>> {
        if let Some(known) = self.sizes.borrow().get(id) {
            return Ok(*known);
        }
        let size = if is_id(id) { self.info(id)?.filter(|it| it.kind == "blob").map(|it| it.size) } else { None };
        self.sizes.borrow_mut().insert(id.into(), size);
        Ok(size)
    }

    /// The address of the author of each commit that `tip` has and `since` lacks. Both are ids.
    pub fn authors(&self, tip: &str, since: &str) -> Result<Vec<String>> {
        let log = self.git().args(["log", "--no-show-signature", "--format=%ae", tip, &format!("^{since}"), "--"]);
        Ok(log.text()?.lines().map(str::to_owned).collect())
    }

    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        Ok(self.info(&format!("{revision}^{{commit}}"))?.map(|info| info.id))
    }

    /// The bytes of an object of this kind, if it is here. `what` names it in the error for one over `limit`.
    pub fn read(&self, name: &str, kind: &str, limit: usize, what: &str) -> Result<Option<Vec<u8>>> {
        let Some(info) = self.info(name)?.filter(|info| info.kind == kind) else { return Ok(None) };
        if info.size > limit {
            let message = format!(
                "{} is {} MiB, over the limit of {} MiB",
                text::clipped(what, 200),
                info.size >> 20,
                limit >> 20
            );
            return Err(Failure::of(Check::Limit, message).into());
        }
        self.with_batch(|batch| batch.contents(&info.id)).map(Some)
    }

    pub fn text(&self, name: &str, what: &str) -> Result<Option<String>> {
        let bytes = self.read(name, "blob", cycle_core::limits::TEXT_FILE_BYTES, what)?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into()))
    }

    /// Fails with the command to run, if this may not or cannot run it.
    pub fn fetch(&self, why: &str, depth: Option<&str>, what: &[String]) -> Result<()> {
        let remote = if let Missing::Fetch(remote) = self.missing { Some(remote) } else { None };
        let words = depth.into_iter().chain([remote.unwrap_or("origin")]).chain(what.iter().map(String::as_str));
        let command = format!("git fetch {}", words.map(text::shell).collect::<Vec<_>>().join(" "));
        let Some(remote) = remote else { return Err(Failure::of(Check::Revision, why).fix(command).into()) };
        let fetch =
            ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
        let mut git = self.repo.git(fetch).args(depth).args(["--", remote]).args(what);
        let output = cycle_refs::sync::one_at_a_time(self.repo, || git.output())?;
        self.batch.take();
        self.sizes.take();
        if output.status.success() {
            return Ok(());
        }
        let message =
            format!("{why}, and the fetch failed: {}", text::line(String::from_utf8_lossy(&output.stderr).trim()));
        Err(Failure::of(Check::Revision, message).fix(format!("check the name and the remote, then: {command}")).into())
    }

    /// Asks the remote for an object that no ref there need reach. Hosts keep those for a while. True if it asked.
    pub(super) fn try_fetch(&self, id: &str) -> bool {
        let mut fetched = self.fetched.borrow_mut();
        let asks = matches!(self.missing, Missing::Fetch(_)) && fetched.len() < FETCHES && fetched.insert(id.into());
        if asks {
            _ = self.fetch("", None, &[id.into()]);
        }
        asks
    }

    /// Gets the whole history of `tip` into a shallow clone.
    pub fn unshallow(&self, tip: &str, why: &str) -> Result<()> {
        match self.missing {
            _ if !self.repo.is_shallow() => Ok(()),
            Missing::Ignore => Ok(()),
            Missing::Refuse => self.fetch(why, Some("--unshallow"), &[]),
            Missing::Fetch(_) => self.fetch(why, Some("--unshallow"), &[tip.into()]),
        }
    }
}
