//! One caller at one repository's board.

use std::path::{Path, PathBuf};

use cycle_core::{
    Anchor, Check, EventId, Failure, HiddenNames,
    access::Maps,
    authority::Roster,
    limits, paths,
    task::Task,
    text,
    zones::{self, ZoneMap},
};
use cycle_refs::{RealPath, Repo, Store, keys::Keys, read_text};

use super::{Frontend, Progress, Result};

pub struct Session<'a> {
    pub(super) store: Store,
    pub keys: Keys,
    pub frontend: &'a dyn Frontend,
    /// Where the caller is. The paths that they give are relative to it.
    pub dir: PathBuf,
    /// The store's version when it was opened; `None` if nothing is to be staged at the end.
    pub(crate) version: Option<u64>,
}

/// `zones.yml`, if there is one; `Err` if it is broken.
pub type LocalMap = Result<Option<ZoneMap>, Failure>;

pub fn find_repo(dir: &Path) -> Result<Repo> {
    dir.read_dir().map_err(super::Error::io(dir))?;
    let missing = || {
        Failure::of(Check::Repository, format!("{} is not in a git repository", dir.display())).fix("git init").into()
    };
    Repo::discover(dir)?.ok_or_else(missing)
}

/// Shows the store's long jobs on `bar`, which draws nothing until there is one.
pub(crate) fn watcher(bar: Progress) -> impl Fn(cycle_refs::Progress) + Send {
    move |cycle_refs::Progress { stage, done, total }| {
        bar.show(stage, done, total.unwrap_or(done));
        if total == Some(done) {
            bar.clear();
        }
    }
}

pub fn parse_map(text: Option<&str>) -> LocalMap {
    text.map(|text| Ok(zones::parse(text)?.map)).transpose()
}

impl<'a> Session<'a> {
    pub fn open(dir: &Path, frontend: &'a dyn Frontend) -> Result<Self> {
        let repo = find_repo(dir)?;
        let anchor = repo
            .anchor()?
            .ok_or_else(|| Failure::of(Check::Board, "this repository has no board").fix("cycle init"))?;
        Self::with_anchor(dir, repo, anchor, frontend)
    }

    pub fn with_anchor(dir: &Path, repo: Repo, anchor: Anchor, frontend: &'a dyn Frontend) -> Result<Self> {
        Self::with_store(dir, frontend, |bar| Store::open_with(repo, anchor, watcher(bar)))
    }

    /// `open` gets the bar on which to show long jobs.
    pub(crate) fn with_store(
        dir: &Path,
        frontend: &'a dyn Frontend,
        open: impl FnOnce(Progress) -> Result<Store>,
    ) -> Result<Self> {
        let dir = dir.real_path().map_err(super::Error::io(dir))?;
        let bar = frontend.progress("", 0);
        let mut store = open(bar.clone())?;
        store.allow_secrets(frontend.allows_secret());
        bar.clear();
        // The next command tries again, and `cycle reverted` reports a failure.
        _ = cycle_hook::encrypt_plain_copies(store.repo(), None);
        let session = Self { version: Some(store.version()), store, keys: Keys::locate(), frontend, dir };
        frontend.hide(session.hidden_names());
        Ok(session)
    }

    /// The branches and paths that hold redacted text. An index that cannot be read has no record to show either.
    pub fn hidden_names(&self) -> HiddenNames {
        self.store.hidden_names().unwrap_or_default()
    }

    /// Overrides [`Frontend::allows_secret`].
    pub fn allow_secrets(&mut self, is_allowed: bool) {
        self.store.allow_secrets(is_allowed);
    }

    pub fn repo(&self) -> &Repo {
        self.store.repo()
    }

    pub fn roster(&self) -> &Roster {
        self.store.authority().now()
    }

    pub fn work_tree(&self) -> Result<&Path> {
        let bare = || {
            Failure::of(Check::WorkTree, "this needs a work tree, and the repository is bare")
                .fix("git worktree add PATH")
                .into()
        };
        self.repo().work_tree().ok_or_else(bare)
    }

    /// `given`, which is relative to the caller, as a path from the root of the work tree. It need not exist.
    pub fn path_in_tree(&self, given: &str) -> Result<String> {
        let root = self.repo().work_tree().unwrap_or(&self.dir);
        let full = paths::lexical(&self.dir.join(given));
        // The caller may have reached the work tree through a symlink, as macOS's `/tmp` is.
        let from_root = |start: &Path| {
            Some(root.join(full.strip_prefix(start).ok().filter(|_| start.real_path().is_ok_and(|it| it == root))?))
        };
        let full = if full.starts_with(root) {
            full
        } else {
            full.ancestors().find_map(from_root).unwrap_or_else(|| full.clone())
        };
        let outside = |_| Failure::of(Check::Path, format!("{} is outside the repository", text::line(given)));
        Ok(cycle_refs::slashed(full.strip_prefix(root).map_err(outside)?))
    }

    /// Fails where an empty answer would only mean that the events are not here.
    pub fn require_fetched(&self) -> Result<()> {
        self.store.missing_history().map_or(Ok(()), |gap| Err(Failure::from(gap).into()))
    }

    pub fn local_map(&self) -> LocalMap {
        let Some(root) = self.repo().work_tree() else { return Ok(None) };
        let text = read_text(&root.join(paths::ZONES)).map_err(|error| Failure::of(Check::Zones, error.to_string()))?;
        parse_map(text.as_deref())
    }

    /// The text of a file in a commit.
    pub fn text_at(&self, revision: &str, path: &str) -> Result<Option<String>> {
        let mut git = self.repo().git(["cat-file", "blob", "--end-of-options", &format!("{revision}:{path}")]);
        let output = git.output_at_most(limits::TEXT_FILE_BYTES, path)?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into()))
    }

    /// `zones.yml` in a commit.
    pub(crate) fn map_at(&self, commit: Option<&str>) -> Result<LocalMap> {
        Ok(parse_map(commit.map(|commit| self.text_at(commit, paths::ZONES)).transpose()?.flatten().as_deref()))
    }

    pub fn maps<'m>(&'m self, local: &'m LocalMap) -> Maps<'m> {
        maps(&self.store, local)
    }

    /// The task with this subject, which was just found or written.
    pub fn load(&self, subject: EventId) -> Result<Task> {
        load(&self.store, subject)
    }

    /// The task that `id` names; with none, the task of this branch.
    pub fn task(&self, id: Option<&str>) -> Result<Task> {
        if let Some(id) = id {
            return self.store.find_task(id);
        }
        let place = self
            .repo()
            .work_branch()?
            .map_or_else(|| "HEAD is detached".into(), |branch| format!("{} has no task", text::line(&branch)));
        let none = || {
            Failure::of(Check::Task, format!("no task was named, and {place}"))
                .fix("name one of `cycle list`, or cycle start ID")
                .into()
        };
        self.branch_task()?.ok_or_else(none)
    }

    /// The task of this branch: ours before others', running before open before finished, then the newest.
    pub fn branch_task(&self) -> Result<Option<Task>> {
        Ok(self.best_task(&self.repo().branch_names()?)?.map(|(task, _)| task))
    }

    /// The name that grants know this checkout by. After `git branch -m` it is the name that the branch's task was
    /// started under, and on a detached HEAD that of the branch that the work tree was last on.
    pub fn task_branch(&self) -> Result<Option<String>> {
        let names = self.repo().branch_names()?;
        let known = if names.len() > 1 { self.best_task(&names)?.map(|(_, name)| name) } else { None };
        Ok(known.or(names.first()).cloned())
    }

    /// The task of a branch that has had these names, and the name that it knows.
    fn best_task<'n>(&self, names: &'n [String]) -> Result<Option<(Task, &'n String)>> {
        let key = self.keys.machine_id()?;
        let rank = |task: &Task, branch: &str| {
            let ours = task.grants.iter().any(|grant| Some(grant.holder.key) == key && grant.branch == branch);
            let running = task.running().any(|grant| grant.branch == branch);
            std::cmp::Reverse((ours && task.state.is_open(), task.state.is_open(), running, ours))
        };
        let mut found = Vec::new();
        for name in names {
            let mut tasks = self.store.running_on(name)?;
            // Nothing outranks our own running task, and each other one costs a fold.
            if !tasks.iter().any(|task| rank(task, name).0 == (true, true, true, true)) {
                tasks.extend(self.store.latest_on_branch(name, 4)?);
            }
            found.extend(tasks.into_iter().map(|task| (task, name)));
        }
        Ok(found.into_iter().min_by_key(|(task, name)| rank(task, name)))
    }

    /// Brings the hook's files up to date. The events are safe by now, so a failure here only warns.
    pub fn refresh_hook_state(&self) {
        self.update_awaited_starts();
        let refreshed = self.keys.machine_id().and_then(|holder| cycle_hook::refresh(&self.store, holder));
        self.or_warn(refreshed, "the grant file was not refreshed");
    }

    /// For a step after the events are safe, which must not turn the command into a failure.
    pub fn or_warn<T: Default>(&self, result: Result<T>, what: &str) -> T {
        result.unwrap_or_else(|error| {
            self.frontend.warn(&format!("{what}: {error}"));
            T::default()
        })
    }
}

pub fn maps<'m>(store: &'m Store, local: &'m LocalMap) -> Maps<'m> {
    let local = local.as_ref().map(Option::as_ref).map_err(Failure::clone);
    Maps::new(store.authority().now(), local, store.gap(), cycle_hook::case(store.repo()))
}

pub fn load(store: &Store, subject: EventId) -> Result<Task> {
    store
        .task(subject)?
        .ok_or_else(|| Failure::of(Check::Task, format!("no task has the subject {subject}")).fix("cycle fsck").into())
}
