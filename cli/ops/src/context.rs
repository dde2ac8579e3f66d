//! What an operation is handed, and the functions that open it.
//!
//! [`open`] gives a context that cannot write, and so has nothing to finish. The only way to one that can is [`write`]
//! or a variant of it, which runs the operation and then finishes, also after an error.

use std::{
    fmt::Display,
    ops::Deref,
    path::{Path, PathBuf},
};

use cycle_core::{
    Anchor, Check, Failure, HiddenNames,
    authority::{Gap, Roster},
    event::BranchTips,
    paths, text,
};
use cycle_refs::{Preview, Reader, RealPath, Repo, Store, Writer, keys::Keys, sync::local_board};

use crate::{
    Error, Frontend, Progress, Result,
    git::{Protected, find_repo},
    transport::{Peer, Transport},
};

/// One caller at one repository's board. A plain `&Context` can only read it, and any other kind coerces to that.
pub struct Context<'a, S: ?Sized = dyn Deref<Target = Reader>> {
    pub keys: Keys,
    pub frontend: &'a dyn Frontend,
    /// Where the caller is. The paths that they give are relative to it.
    pub dir: PathBuf,
    pub(crate) transport: Transport,
    /// The work tree that the operation moved the work to. New events travel from there.
    moved_to: Option<PathBuf>,
    pub(crate) store: S,
}

/// A context that can also append events and exchange them.
pub type WriteContext<'a> = Context<'a, Store>;

/// Opens the board of the repository at `dir`, to read it.
pub fn open<'a>(dir: &Path, frontend: &'a dyn Frontend) -> Result<Box<Context<'a>>> {
    let repo = find_repo(dir)?;
    open_anchored(dir, anchor_of(&repo)?, repo, frontend)
}

/// As [`open`], but a bare repository whose HEAD has no anchor is read under the founding event in its refs.
pub fn open_refs<'a>(dir: &Path, frontend: &'a dyn Frontend) -> Result<Box<Context<'a>>> {
    let repo = find_repo(dir)?;
    open_anchored(dir, anchor_or_founding(&repo)?, repo, frontend)
}

fn open_anchored<'a>(dir: &Path, anchor: Anchor, repo: Repo, frontend: &'a dyn Frontend) -> Result<Box<Context<'a>>> {
    let cx = Context::new(dir, frontend, |bar| Ok(Box::new(Store::open_with(repo, anchor, bar)?.into_reader())))?;
    Ok(Box::new(cx))
}

/// As [`open`], but it takes no lock and writes no file, so it may be stopped at any point.
pub(crate) fn open_untouched<'a>(dir: &Path, frontend: &'a dyn Frontend) -> Result<Box<Context<'a>>> {
    let repo = find_repo(dir)?;
    let anchor = anchor_of(&repo)?;
    Ok(Box::new(Context::around(Box::new(Reader::open(repo, anchor)?), dir.into(), frontend)))
}

/// A context that can fetch events, and cannot append any.
pub(crate) fn preview<'a>(
    dir: &Path,
    frontend: &'a dyn Frontend,
    open: impl FnOnce(OnProgress) -> cycle_refs::Result<Preview>,
) -> Result<Context<'a, Preview>> {
    Context::new(dir, frontend, open)
}

/// Opens the board of the repository at `dir`, runs `operation`, and finishes.
pub fn write<T>(
    dir: &Path,
    frontend: &dyn Frontend,
    operation: impl FnOnce(&mut WriteContext) -> Result<T>,
) -> Result<T> {
    open_to_write(dir, frontend)?.run(operation)
}

/// As [`write`], but damage that keeps the store from opening is first repaired from `peer`.
pub fn write_repairing<T>(
    dir: &Path,
    frontend: &dyn Frontend,
    peer: Peer,
    operation: impl FnOnce(&mut WriteContext) -> Result<T>,
) -> Result<T> {
    match open_to_write(dir, frontend) {
        Err(Error::Repository(error)) if error.is_damage() => {
            peer.repair(&find_repo(dir)?, dir)?.iter().for_each(|step| frontend.warn(step));
            write(dir, frontend, operation)
        }
        opened => opened?.run(operation),
    }
}

/// As [`write`], under an anchor that the work tree may not have.
pub(crate) fn write_anchored<T>(
    dir: &Path,
    repo: Repo,
    anchor: Anchor,
    frontend: &dyn Frontend,
    operation: impl FnOnce(&mut WriteContext) -> Result<T>,
) -> Result<T> {
    Context::new(dir, frontend, |bar| Store::open_with(repo, anchor, bar))?.run(operation)
}

fn open_to_write<'a>(dir: &Path, frontend: &'a dyn Frontend) -> Result<WriteContext<'a>> {
    let repo = find_repo(dir)?;
    let anchor = anchor_of(&repo)?;
    Context::new(dir, frontend, |bar| Store::open_with(repo, anchor, bar))
}

fn anchor_of(repo: &Repo) -> Result<Anchor> {
    Ok(repo.anchor()?.ok_or_else(|| Failure::of(Check::Board, "this repository has no board").fix("cycle init"))?)
}

/// The anchor that [`open_refs`] reads under.
pub(crate) fn anchor_or_founding(repo: &Repo) -> Result<Anchor> {
    let is_unanchored = repo.work_tree().is_none() && repo.anchor()?.is_none();
    let founding = is_unanchored.then(|| local_board(repo)).transpose()?.flatten();
    founding.map_or_else(|| anchor_of(repo), |founding| Ok(Anchor::new(founding)))
}

type OnProgress = Box<dyn Fn(cycle_refs::Progress) + Send>;

/// Shows the store's long jobs on `bar`, which draws nothing until there is one.
fn showing(bar: Progress) -> OnProgress {
    Box::new(move |cycle_refs::Progress { stage, done, total }| {
        bar.show(stage, done, total.unwrap_or(done));
        if total == Some(done) {
            bar.clear();
        }
    })
}

impl<'a, S: Deref<Target = Reader>> Context<'a, S> {
    fn new(
        dir: &Path,
        frontend: &'a dyn Frontend,
        open: impl FnOnce(OnProgress) -> cycle_refs::Result<S>,
    ) -> Result<Self> {
        let dir = dir.real_path().map_err(Error::io(dir))?;
        let bar = frontend.progress("", 0);
        let store = open(showing(bar.clone()))?;
        bar.clear();
        // The next command tries again, and `cycle reverted` reports a failure.
        _ = cycle_hook::encrypt_plain_copies(store.repo(), None);
        let cx = Self::around(store, dir, frontend);
        frontend.hide(cx.hidden_names());
        Ok(cx)
    }

    fn around(store: S, dir: PathBuf, frontend: &'a dyn Frontend) -> Self {
        Self { keys: Keys::locate(), frontend, dir, transport: Transport::of(store.repo()), moved_to: None, store }
    }
}

impl WriteContext<'_> {
    fn run<T>(mut self, operation: impl FnOnce(&mut WriteContext) -> Result<T>) -> Result<T> {
        self.allow_secrets(self.frontend.allows_secret());
        let opened = self.store.version();
        let result = operation(&mut self);
        // An operation that fails may have appended events before it did.
        if self.store.version() != opened {
            self.finish();
        }
        result
    }

    /// Hands the new events to the transport.
    fn finish(self) {
        let staged = self.transport.after_write(&self.store, self.moved_to.as_deref());
        let place = if self.moved_to.is_some() { " in the new work tree" } else { "" };
        self.or_warn(staged, &format!("the new events were not staged; run `cycle sync`{place}"));
    }

    /// Runs `change` under the clone's lock. Either all that it appends is written, or none.
    pub(crate) fn transact<T>(&mut self, change: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        self.store.try_write(change)
    }

    /// As [`WriteContext::transact`], for events that give authority or take it away. They name `tips`.
    pub(crate) fn transact_at<T>(
        &mut self,
        tips: BranchTips,
        change: impl FnOnce(&mut Writer) -> Result<T>,
    ) -> Result<T> {
        self.transact(|tx| {
            tx.name_tips(tips);
            change(tx)
        })
    }

    /// Notes that the work goes on in another work tree.
    pub(crate) fn move_to(&mut self, work_tree: &Path) {
        self.moved_to = Some(work_tree.into());
    }

    /// Overrides [`Frontend::allows_secret`].
    pub fn allow_secrets(&mut self, is_allowed: bool) {
        self.store.allow_secrets(is_allowed);
    }
}

impl<S: Deref<Target = Reader> + ?Sized> Context<'_, S> {
    pub fn anchor(&self) -> &Anchor {
        self.store.anchor()
    }

    /// The protected branches as an event that is signed now has seen them.
    pub(crate) fn tips(&self) -> Result<BranchTips> {
        Ok(Protected::tips(self.repo(), self.anchor())?)
    }

    pub fn has_remote(&self) -> bool {
        !self.repo().remotes().is_empty()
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

    /// The branches and paths that hold redacted text. An index that cannot be read has no record to show either.
    pub fn hidden_names(&self) -> HiddenNames {
        self.store.hidden_names().unwrap_or_default()
    }

    /// Why this clone's view of the board cannot open a zone, if it cannot.
    pub fn gap(&self) -> Option<Gap> {
        self.store.gap()
    }

    /// Fails unless this clone has all of the authority that it knows of: a policy or a floor written on less would
    /// drop the rest.
    pub(crate) fn require_whole(&self) -> Result<(), Failure> {
        self.gap().map_or(Ok(()), |gap| Err(gap.into()))
    }

    /// For a step after the events are safe, which must not turn the command into a failure.
    pub fn or_warn<T: Default>(&self, result: Result<T, impl Display>, what: &str) -> T {
        result.unwrap_or_else(|error| {
            self.frontend.warn(&format!("{what}: {error}"));
            T::default()
        })
    }
}
