//! Brings the index up to the refs, and joins what was fetched into this clone's own refs.
//!
//! The index holds exactly the commits behind its heads. So a walk from any tip can stop at the first commit that it
//! knows, and if it stops at a head, that head is an ancestor of the tip.

use std::collections::{BTreeMap, HashSet};

use cycle_core::{Check, EventRef, Failure};

use super::{
    pipeline,
    refold::Dirty,
    state::{Progress, Reader},
};
use crate::{
    Error, Result,
    index::{Index, Stamp},
    log::{self, Lock, Move, Objects, Oid, Refs, Staged, Walk, local_ref, tracking_ref},
};

/// How many commits are written or fetched between two packings. No more than these are loose.
const PACK_EVERY: usize = 1000;

/// What one pass over the refs has found so far.
#[derive(Default)]
struct NewCommits {
    dirty: Dirty,
    count: usize,
}

impl NewCommits {
    fn count(&mut self, stage: &'static str, progress: &dyn Fn(Progress)) {
        self.count += 1;
        if self.count.is_multiple_of(1024) {
            progress(Progress { stage, done: self.count, total: None });
        }
    }
}

/// Makes `tip` a head, in place of those that the walk from it reached. Returns where the walk stopped.
fn arrive(stamp: &mut Stamp, event_ref: EventRef, tip: Oid, mut walk: Walk) -> HashSet<Oid> {
    stamp.cut.append(&mut walk.cut);
    let heads = stamp.heads.entry(event_ref).or_default();
    heads.retain(|head| !walk.boundary.contains(head));
    heads.push(tip);
    walk.boundary
}

impl Reader {
    /// A read-only repository cannot be locked. With no lock, this works on a private index and moves no ref.
    pub(crate) fn catch_up(&mut self, lock: Option<&Lock>) -> Result<()> {
        let is_usable = self.take_latest_index(lock.is_some())?;
        let mut refs = Refs::read(&self.repo)?;
        if is_usable && self.is_current(&refs)? {
            return if self.authority_version == Some(self.stamp.version) { Ok(()) } else { self.load_authority() };
        }
        if let Some(lock) = lock.filter(|_| is_usable && self.stamp.board == self.anchor.board) {
            self.restore_deleted(lock, &mut refs)?;
        }
        self.anchor.founding_event()?;
        self.objects = Objects::of(&self.repo);
        if is_usable && self.stamp.board == self.anchor.board && !self.was_deepened()? {
            match self.advance(lock, refs) {
                Ok(true) => return Ok(()),
                Ok(false) | Err(Error::Index(_)) => {}
                Err(error) => return Err(error),
            }
        }
        self.rebuild(lock)
    }

    /// Puts back a local ref that has vanished with events that no remote has, as when `packed-refs` is emptied.
    fn restore_deleted(&self, lock: &Lock, refs: &mut Refs) -> Result<()> {
        for event_ref in EventRef::ALL.iter().copied() {
            if let (Some(to), None) = (self.stamp.refs.local(event_ref), refs.local(event_ref))
                && !self.index.unshared(event_ref)?.is_empty()
                && Objects::of(&self.repo).has(to)?
            {
                lock.move_refs(&[Move { name: local_ref(event_ref), from: None, to }])?;
                refs.0.insert(local_ref(event_ref), to);
            }
        }
        Ok(())
    }

    /// Reads the stamp again, since another process may have written. False if there is no usable index.
    fn take_latest_index(&mut self, is_locked: bool) -> Result<bool> {
        let is_writable =
            if is_locked { !self.index.is_private() && !self.index.is_read_only() } else { self.index.is_private() };
        let latest = match self.index.stamp() {
            Some(stamp) if is_writable => Some(stamp),
            _ => match Index::open(&self.repo) {
                Some((index, _)) if !is_locked => {
                    self.index = index.private_copy()?;
                    self.index.stamp()
                }
                Some((index, stamp)) if !index.is_read_only() => {
                    self.index = index;
                    Some(stamp)
                }
                _ => None,
            },
        };
        Ok(latest.map(|stamp| self.stamp = stamp).is_some())
    }

    fn rebuild(&mut self, lock: Option<&Lock>) -> Result<()> {
        let fresh = (Index::create(lock.map(|_| &self.repo))?, Stamp::empty(&self.anchor));
        let old = (std::mem::replace(&mut self.index, fresh.0), std::mem::replace(&mut self.stamp, fresh.1));
        self.stamp.version = self.stamp.version.max(old.1.version);
        if let Err(error) = Refs::read(&self.repo).and_then(|refs| self.advance(lock, refs)) {
            (self.index, self.stamp) = old;
            self.load_authority().ok();
            return Err(error);
        }
        drop(old);
        let built = std::mem::replace(&mut self.index, Index::create(None)?);
        self.index = built.install(&self.repo)?;
        Ok(())
    }

    /// Runs `change` in one transaction of the index. If it fails, or gives `None`, nothing has changed.
    pub(super) fn transaction<T, E: From<Error>>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<Option<T>, E>,
    ) -> Result<Option<T>, E> {
        let before = self.stamp.clone();
        self.index.begin()?;
        let outcome = change(self).and_then(|value| {
            if value.is_some() {
                self.index.set_stamp(&mut self.stamp).and_then(|()| self.index.commit())?;
            }
            Ok(value)
        });
        if !matches!(outcome, Ok(Some(_))) {
            self.index.roll_back();
            (self.stamp, self.staged) = (before, Staged::default());
            self.load_authority().ok();
        }
        outcome
    }

    /// False if a local ref has lost commits, so that the index holds more than the log does.
    fn advance(&mut self, lock: Option<&Lock>, refs: Refs) -> Result<bool> {
        let outcome = self.transaction(|store| {
            store.load_authority()?;
            store.stamp.foreign = store.foreign_sources(&refs)?;
            store.stamp.version += 1;
            let mut new_commits = NewCommits::default();
            for event_ref in EventRef::ALL {
                if !store.advance_ref(*event_ref, &refs, &mut new_commits)? {
                    return Ok(None);
                }
            }
            store.stamp.refs = refs;
            store.stamp.unshared = store.index.count_unshared()?;
            store.refold(new_commits.dirty)?;
            if let Some(lock) = lock {
                store.join_heads()?;
                store.publish(lock)?;
                store.gc_after(new_commits.count);
                store.repo.remember_anchor(&store.anchor)?;
            }
            Ok(Some(()))
        });
        self.recording_damage(outcome).map(|done| done.is_some())
    }

    /// The sources that hold another board. If this clone's own refs do, nothing may be joined to them.
    fn foreign_sources(&self, refs: &Refs) -> Result<BTreeMap<String, cycle_core::EventId>> {
        let board_at = |tip: Option<Oid>| {
            let known = |id| self.index.has_commit(EventRef::Authority, id);
            tip.map_or(Ok(None), |tip| log::foreign_board(&self.repo, tip, self.anchor.board, known))
        };
        if let Some(board) = board_at(refs.local(EventRef::Authority))? {
            let message = format!(
                "this clone holds the events of board {board:.12}, but the anchor names board {:.12}",
                self.anchor.board
            );
            let fix =
                "cycle pair --adopt, to archive this clone's board and take the remote's; or restore .zones/board.json";
            return Err(Failure::of(Check::TwoBoards, message).fix(fix).into());
        }
        let foreign = |source: &str| {
            Ok(board_at(refs.tracking(source, EventRef::Authority))?.map(|board| (source.into(), board)))
        };
        refs.sources().into_iter().map(foreign).filter_map(Result::transpose).collect()
    }

    fn advance_ref(&mut self, event_ref: EventRef, refs: &Refs, new_commits: &mut NewCommits) -> Result<bool> {
        let (before, local) = (self.stamp.refs.clone(), refs.local(event_ref));
        // The ref moved without the index: a writer was killed in between, another clone pushed here, or it was
        // rewound.
        if let Some(old) = before.local(event_ref).filter(|old| Some(*old) != local) {
            let reached = local.map(|tip| self.index_commits(event_ref, tip, false, new_commits)).transpose()?;
            if !reached.is_some_and(|reached| reached.contains(&old)) {
                return Ok(false);
            }
        }
        for source in refs.sources().union(&before.sources()) {
            let (old, new) = (before.tracking(source, event_ref), refs.tracking(source, event_ref));
            // An unmoved ref is still new to the index if its source held another board until now.
            let is_done = old == new && new.map_or(Ok(true), |tip| self.index.has_commit(event_ref, tip))?;
            if is_done || self.stamp.foreign.contains_key(*source) {
                continue;
            }
            let mut kept = false;
            if let Some(tip) = new {
                let reached = self.index_commits(event_ref, tip, true, new_commits)?;
                kept = self.share(event_ref, tip, reached, old)?;
            }
            if let Some(old) = old.filter(|_| !kept)
                && self.index.has_commit(event_ref, old)?
                && !new.map_or(Ok(false), |new| self.is_ancestor(old, new))?
            {
                self.stamp.rewound.insert(tracking_ref(source, event_ref));
            }
        }
        local.map(|tip| self.index_commits(event_ref, tip, false, new_commits)).transpose()?;
        Ok(true)
    }

    fn is_ancestor(&self, old: Oid, new: Oid) -> Result<bool> {
        Ok(self.repo.git(["merge-base", "--is-ancestor", &old.to_string(), &new.to_string()]).ok()?.is_some())
    }

    /// Verifies and indexes the new commits behind `tip`. Returns the known commits that the walk stopped at.
    fn index_commits(
        &mut self,
        event_ref: EventRef,
        tip: Oid,
        is_shared: bool,
        new_commits: &mut NewCommits,
    ) -> Result<HashSet<Oid>> {
        if self.index.has_commit(event_ref, tip)? {
            return Ok(HashSet::from([tip]));
        }
        let Self { repo, index, stamp, progress, .. } = self;
        let (mut walk, mut newest) = (Walk::new(repo, [tip])?, None);
        pipeline::run(
            || walk.next(|id| index.add_commit(event_ref, id)),
            |commit| (commit.id, commit.data.len(), commit.verify().ok().map(Box::new)),
            |(commit, bytes, event)| {
                new_commits.count("verifying events", progress);
                let is_event = event.is_some();
                let event = event.filter(|event| event.board() == stamp.board);
                // An event that came in a branch has a commit from each clone that took it in.
                let is_copy = event.as_ref().map(|event| index.add_event(event, commit)).transpose()? == Some(false);
                if !is_shared {
                    index.add_unshared(event_ref, commit, is_event && !is_copy)?;
                } else if let Some(event) = event.as_ref().filter(|_| is_copy) {
                    index.share_event(event)?;
                }
                if let Some(event) = event.filter(|_| !is_copy) {
                    newest.get_or_insert(event.id);
                    stamp.founded |= event.id == stamp.board;
                    stamp.events += 1;
                    cycle_core::ahead::Ahead::note(&mut stamp.ahead, &event, crate::now());
                    new_commits.dirty.keep(event, bytes);
                }
                Ok(())
            },
        )?;
        stamp.newest.extend(newest.map(|id| (event_ref, id)));
        Ok(arrive(stamp, event_ref, tip, walk))
    }

    /// Marks what is behind `reached` as shared. True if that shows `old` to be behind `tip`, which saves a run of git.
    fn share(&mut self, event_ref: EventRef, tip: Oid, reached: HashSet<Oid>, old: Option<Oid>) -> Result<bool> {
        if self.stamp.heads.get(&event_ref).is_some_and(|heads| *heads == [tip]) {
            return self.index.share_all(event_ref).map(|()| true);
        }
        let mut walk = Walk::new(&self.repo, reached)?;
        while walk.next(|id| self.index.share(event_ref, id))?.is_some() {}
        Ok(old.is_some_and(|old| walk.boundary.contains(&old)))
    }

    /// Merges the heads of each ref that has several.
    fn join_heads(&mut self) -> Result<()> {
        for (event_ref, heads) in self.stamp.heads.iter_mut().filter(|(_, heads)| heads.len() > 1) {
            let join = self.staged.add(&self.repo, heads, crate::now(), log::JOIN)?;
            self.index.add_commit(*event_ref, join)?;
            self.index.add_unshared(*event_ref, join, false)?;
            *heads = vec![join];
        }
        Ok(())
    }

    /// Writes the staged commits, then moves each local ref to its head.
    pub(super) fn publish(&mut self, lock: &Lock) -> Result<()> {
        let written = self.staged.len();
        std::mem::take(&mut self.staged).flush(&self.repo)?;
        let moved = |event_ref: &EventRef| {
            let from = self.stamp.refs.local(*event_ref);
            self.head(*event_ref).filter(|to| from != Some(*to)).map(|to| Move {
                name: local_ref(*event_ref),
                from,
                to,
            })
        };
        let moves: Vec<_> = EventRef::ALL.iter().filter_map(moved).collect();
        lock.move_refs(&moves)?;
        self.stamp.refs.0.extend(moves.into_iter().map(|step| (step.name, step.to)));
        self.gc_after(written);
        Ok(())
    }

    /// Counts commits that were just written or fetched. Now and then it packs them. A failure is ignored, since the
    /// next packing tries again.
    fn gc_after(&mut self, commits: usize) {
        // In a `pre-receive` hook, git would write the pack among objects that may still be rejected.
        if commits == 0 || self.repo.quarantine().is_some() {
            return;
        }
        self.stamp.loose += commits;
        if self.stamp.loose >= PACK_EVERY {
            self.stamp.loose = 0;
            let is_ours = |id| {
                EventRef::ALL
                    .iter()
                    .try_fold(false, |found, event_ref| Ok(found || self.index.has_commit(*event_ref, id)?))
            };
            log::pack_loose(&self.repo, is_ours).ok();
        }
        log::merge_packs(&self.repo).ok();
    }
}
