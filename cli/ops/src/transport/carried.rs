//! Reading the events that commits carry. They are verified as any event is, so carrying one gives no authority.

use std::collections::{BTreeSet, HashSet};

use cycle_core::{
    Check, Failure,
    event::{Event, RawEvent},
    limits::{BRANCH_EVENT_BYTES, BRANCH_EVENTS},
    paths, text,
};
use cycle_refs::{Reader, Store, read_text, write_atomic};

use crate::{
    Error, Frontend, Result,
    git::{self, Missing, Objects},
};

type Verified = (RawEvent, Event);

pub(super) fn within_limits(events: usize, bytes: usize) -> Result<(), Failure> {
    if events <= BRANCH_EVENTS && bytes <= BRANCH_EVENT_BYTES {
        return Ok(());
    }
    let size = BRANCH_EVENT_BYTES >> 20;
    let message = format!("a branch may bring at most {BRANCH_EVENTS} new events in {}, of {size} MiB", paths::EVENTS);
    Err(Failure::of(Check::Limit, message).fix("hand them to a member with `cycle sync --bundle FILE`"))
}

/// The event in the blob of a file that is named as one, and the blob's size.
pub(crate) fn read_event(objects: &Objects, path: &str, blob: &str) -> Result<(Result<Verified, Failure>, usize)> {
    let bytes = objects.read(blob, "blob", BRANCH_EVENT_BYTES, path)?.unwrap_or_default();
    let refuse = |why: String| {
        Failure::of(Check::Event, format!("this file is not the event that it is named after: {why}"))
            .fix("delete it, then run `cycle sync --in-branch` in the clone that wrote it")
    };
    let read = RawEvent::from_file(&String::from_utf8_lossy(&bytes)).map_err(|why| refuse(why.to_string()));
    let is_named = |it: &Verified| paths::event_of(path) == Some(it.1.id);
    Ok((read.and_then(|it| is_named(&it).then_some(it).ok_or_else(|| refuse("it holds another".into()))), bytes.len()))
}

/// The events of this board that some commits carry, and that the store lacks.
#[derive(Default)]
pub(crate) struct CarriedEvents {
    pub events: Vec<Verified>,
    /// The trees and blobs that have been read.
    seen: HashSet<String>,
}

impl CarriedEvents {
    /// A commit that is over the limits adds nothing. A file that holds no event is passed over, but counts against them.
    pub(crate) fn add(&mut self, store: &Reader, objects: &Objects, commit: &str) -> Result<()> {
        let folder = objects.info(&format!("{commit}:{}", paths::EVENTS))?;
        let Some(tree) = folder.filter(|it| it.kind == "tree" && !self.seen.contains(&it.id)) else { return Ok(()) };
        let listing = objects
            .git()
            .args(["ls-tree", "-z", "--full-tree", &tree.id])
            .run_at_most(BRANCH_EVENT_BYTES, paths::EVENTS)?;
        let (mut events, mut seen, mut count, mut bytes) = (Vec::new(), vec![tree.id], 0, 0);
        for entry in git::split(&listing) {
            let Some((meta, name)) = entry.split_once('\t') else { continue };
            let (path, blob) = (format!("{}/{name}", paths::EVENTS), meta.rsplit(' ').next().unwrap_or_default());
            if paths::event_of(&path).is_none() || self.seen.contains(blob) {
                continue;
            }
            let (read, size) = read_event(objects, &path, blob)?;
            seen.extend(read.is_ok().then(|| blob.to_owned()));
            let read = read.ok().filter(|(_, event)| event.board() == store.anchor().board);
            if !read.as_ref().map_or(Ok(false), |(_, event)| store.has_event(event))? {
                (count, bytes) = (count + 1, bytes + size);
                within_limits(count, bytes)?;
                events.extend(read);
            }
        }
        self.seen.extend(seen);
        self.events.extend(events);
        Ok(())
    }
}

/// Adds the events of each branch whose tip has moved since the last time, and returns how many were new. A clone that
/// cannot pass them on takes only those of its own checkout.
pub(crate) fn take_in(store: &mut Store, passes_on: bool, frontend: &dyn Frontend) -> Result<usize> {
    let repo = store.repo().clone();
    let listing = match passes_on {
        true => repo
            .git(["for-each-ref", "--format=%(objectname) %(refname:short)", "refs/heads", "refs/remotes"])
            .text()?,
        false => git::commit_of(&repo, "HEAD")?.map(|head| format!("{head} HEAD")).unwrap_or_default(),
    };
    let file = repo.local_dir().join("branch-tips");
    let before = read_text(&file)?.unwrap_or_default();
    if before == listing {
        return Ok(0);
    }
    let mut seen: BTreeSet<_> = before.lines().filter_map(|line| line.split(' ').next()).collect();
    let (objects, mut carried) = (Objects::new(&repo, Missing::Ignore), CarriedEvents::default());
    for (tip, name) in listing.lines().filter_map(|line| line.split_once(' ')).filter(|(tip, _)| seen.insert(tip)) {
        match carried.add(store, &objects, tip) {
            Err(Error::Refused(why)) => {
                frontend.warn(&format!("the events in {} were left there: {}", text::line(name), why.summary()));
            }
            read => read?,
        }
    }
    let count = carried.events.len();
    if count > 0 {
        carried.events.sort_by_key(|(_, event)| event.envelope.time);
        store.ingest(carried.events.into_iter().map(|(raw, _)| raw))?;
    }
    write_atomic(file, listing)?;
    Ok(count)
}
