//! How the hook reads the board: no lock, no write, and no work that grows with the board.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use cycle_core::{
    Anchor, EventId, EventRef,
    authority::{Authority, Gap},
    event::{Body, Event, RawEvent},
    fold,
    task::Task,
};

use super::state::{fold_authority, reread};
use crate::{
    Repo, Result, Tips,
    index::{Index, Stamp, Tag},
    log::{self, Objects, Oid, Refs, Walk},
};

pub struct Peek {
    /// The refs as they were before anything else was read, so an event that arrives meanwhile moves them again.
    pub tips: Tips,
    pub authority: Authority,
    /// The events that `authority` was folded from, the founding included.
    pub authority_events: Vec<RawEvent>,
    /// The tasks with a running grant on the branch, the latest to stop there, and those of `known` that ever had one
    /// there.
    pub tasks: Vec<Peeked>,
    pub gap: Option<Gap>,
}

pub struct Peeked {
    pub task: Task,
    pub events: Vec<RawEvent>,
}

/// How many events the hook looks at for each one that it may verify. Most of a large fetch is about other tasks.
const SKIMMED: usize = 25;

/// Events by id.
type Events = BTreeMap<EventId, (RawEvent, Event)>;

/// The clone's index, if it has one of this board, and the events that are not in it.
struct Snapshot<'a> {
    repo: &'a Repo,
    objects: Objects,
    index: Option<(Index, Stamp)>,
    extra: BTreeMap<EventId, Events>,
}

/// Reads the index, `known` (a grant file's events) and the commits that the index has not seen. A new event that
/// bears on the branch is verified in full. Past `max_new` of those no new commit is used, and the gap is `Behind`.
pub fn peek(repo: &Repo, anchor: &Anchor, branch: &str, known: &[RawEvent], max_new: usize) -> Result<Peek> {
    let tips = repo.tips()?;
    let index = Index::snapshot(repo).filter(|(_, stamp)| stamp.board == anchor.board);
    let mut snapshot = Snapshot { repo, objects: Objects::of(repo), index, extra: BTreeMap::new() };
    let (new, mut gap) = snapshot.unindexed(anchor, max_new.saturating_mul(SKIMMED))?;
    let stamp = snapshot.index.as_ref().map(|(_, stamp)| stamp);
    if stamp.is_some_and(|stamp| !stamp.cut.is_empty()) {
        gap = gap.or(Some(Gap::Shallow));
    }
    let was_founded = stamp.is_some_and(|stamp| stamp.founded);

    let mut subjects = BTreeSet::new();
    if let Some((index, _)) = &snapshot.index {
        subjects.extend(index.tagged(Tag::Running, branch, branch)?);
        subjects.extend(index.tagged(Tag::Stopped, branch, branch)?.first());
    }
    let new = bearing_on(branch, anchor, &subjects, known, new);
    if new.len() > max_new {
        gap = Some(Gap::Behind);
    }
    for raw in new.into_iter().filter(|_| gap != Some(Gap::Behind)) {
        let Some(event) = snapshot.add(anchor, raw)? else { continue };
        if matches!(&event.body, Body::Started(start) if start.branch == branch) {
            subjects.insert(event.subject());
        }
    }
    let is_founded =
        was_founded || snapshot.extra.get(&anchor.board).is_some_and(|events| events.contains_key(&anchor.board));
    for raw in known {
        subjects.extend(snapshot.add(anchor, raw.clone())?.map(|event| event.subject()));
    }
    subjects.remove(&anchor.board);

    let (authority, authority_events) = snapshot.authority(anchor)?;
    let mut tasks = Vec::new();
    for subject in subjects {
        let (raws, events): (Vec<_>, Vec<_>) = snapshot.events(subject)?.into_values().unzip();
        let folded = fold::subject(&authority, subject, &events);
        let needed = needed(&events, &folded);
        if let Some(mut task) = folded.into_task().filter(|task| task.grants.iter().any(|grant| grant.branch == branch))
        {
            task.id =
                snapshot.index.as_ref().map(|(index, _)| index.name(subject)).transpose()?.flatten().unwrap_or(task.id);
            let kept = raws.into_iter().zip(&events).filter(|(_, event)| needed.contains(&event.id));
            tasks.push(Peeked { task, events: kept.map(|(raw, _)| raw).collect() });
        }
    }
    let gap = gap.or((!is_founded).then_some(Gap::NotFetched)).or_else(|| authority.gap(anchor));
    Ok(Peek { tips, authority, authority_events, tasks, gap })
}

/// The events among `new` that claim to be about the authority, or about a task that is known or starts on `branch`.
fn bearing_on(
    branch: &str,
    anchor: &Anchor,
    tasks: &BTreeSet<EventId>,
    known: &[RawEvent],
    new: Vec<RawEvent>,
) -> Vec<RawEvent> {
    let claims: Vec<_> = new.iter().map(|raw| raw.verified_before().ok()).collect();
    let starts =
        claims.iter().flatten().filter(|event| matches!(&event.body, Body::Started(start) if start.branch == branch));
    let known = known.iter().filter_map(|raw| Some(raw.verified_before().ok()?.subject()));
    let wanted: HashSet<_> =
        starts.map(Event::subject).chain(known).chain(tasks.iter().copied()).chain([anchor.board]).collect();
    let is_wanted = |claim: &Option<Event>| claim.as_ref().is_some_and(|event| wanted.contains(&event.subject()));
    new.into_iter().zip(claims).filter(|(_, claim)| is_wanted(claim)).map(|(raw, _)| raw).collect()
}

/// The events that count, and their ancestors. The hook reads a grant's events on every call, so the rejected events,
/// of which anyone can push many, are left out.
fn needed(events: &[Event], folded: &fold::Folded) -> HashSet<EventId> {
    let ineffective: HashSet<_> = folded.problems.iter().map(|problem| problem.event).collect();
    let after: BTreeMap<_, _> = events.iter().map(|event| (event.id, &event.envelope.after)).collect();
    let mut stack: Vec<_> = after.keys().copied().filter(|id| !ineffective.contains(id)).collect();
    let mut needed = HashSet::new();
    while let Some(id) = stack.pop() {
        if needed.insert(id) {
            stack.extend(after.get(&id).into_iter().flat_map(|ids| ids.iter()));
        }
    }
    needed
}

impl Snapshot<'_> {
    fn is_indexed(&self, event_ref: EventRef, id: Oid) -> Result<bool> {
        self.index.as_ref().map_or(Ok(false), |(index, _)| index.has_commit(event_ref, id))
    }

    fn indexed(&self, subject: EventId) -> Result<Vec<(EventId, Oid)>> {
        self.index.as_ref().map_or(Ok(Vec::new()), |(index, _)| index.events(subject))
    }

    /// What the commits that the index has not seen claim to hold.
    fn unindexed(&self, anchor: &Anchor, max_new: usize) -> Result<(Vec<RawEvent>, Option<Gap>)> {
        let refs = Refs::read(self.repo)?;
        let mut sources = Vec::new();
        for source in refs.sources() {
            let mut budget = max_new;
            // If the budget runs out, the history is assumed to be this board's. The walk below then reports `Behind`.
            let known = |id| {
                Ok(self.is_indexed(EventRef::Authority, id)?
                    || budget.checked_sub(1).map(|left| budget = left).is_none())
            };
            let tip = refs.tracking(source, EventRef::Authority);
            let is_unmoved = |stamp: &Stamp| {
                stamp.foreign.contains_key(source) && stamp.refs.tracking(source, EventRef::Authority) == tip
            };
            let is_foreign = self.index.as_ref().is_some_and(|(_, stamp)| is_unmoved(stamp))
                || tip
                    .map(|tip| log::foreign_board(self.repo, tip, anchor.board, known))
                    .transpose()?
                    .flatten()
                    .is_some();
            sources.extend((!is_foreign).then_some(source));
        }
        let (mut events, mut commits, mut gap) = (Vec::new(), 0, None);
        for event_ref in EventRef::ALL.iter().copied() {
            let tips =
                sources.iter().filter_map(|source| refs.tracking(source, event_ref)).chain(refs.local(event_ref));
            let (mut walk, mut visited) = (Walk::new(self.repo, tips)?, HashSet::new());
            while let Some(commit) = walk.next(|id| Ok(visited.insert(id) && !self.is_indexed(event_ref, id)?))? {
                commits += 1;
                events.extend(commit.raw());
                // Joins hold no event, and an honest history has fewer of them than events.
                if events.len() > max_new || commits > max_new.saturating_mul(2) {
                    return Ok((Vec::new(), Some(Gap::Behind)));
                }
            }
            gap = gap.or((!walk.cut.is_empty()).then_some(Gap::Shallow));
        }
        Ok((events, gap))
    }

    /// Keeps an event that the index lacks, if it verifies. Returns it if it is of this board.
    fn add(&mut self, anchor: &Anchor, raw: RawEvent) -> Result<Option<Event>> {
        let Some(claimed) = raw.verified_before().ok().filter(|event| event.board() == anchor.board) else {
            return Ok(None);
        };
        if let Some((index, _)) = &self.index
            && index.has_event(claimed.subject(), claimed.id)?
        {
            return Ok(Some(claimed));
        }
        let Ok(event) = raw.verify() else { return Ok(None) };
        self.extra.entry(event.subject()).or_default().insert(event.id, (raw, event.clone()));
        Ok(Some(event))
    }

    fn events(&mut self, subject: EventId) -> Result<Events> {
        let mut events = self.extra.remove(&subject).unwrap_or_default();
        for (id, commit) in self.indexed(subject)? {
            events.insert(id, reread(&self.objects.commit(commit)?, id)?);
        }
        Ok(events)
    }

    fn authority(&mut self, anchor: &Anchor) -> Result<(Authority, Vec<RawEvent>)> {
        let mut events = match &self.index {
            Some((index, stamp)) if !self.extra.contains_key(&anchor.board) && stamp.upheld == anchor.upheld => {
                index.authority()?
            }
            _ => {
                anchor.founding_event()?;
                self.events(anchor.board)?.into_values().map(|(raw, _)| raw).chain([anchor.founding.clone()]).collect()
            }
        };
        let authority = fold_authority(anchor, &events);
        let mut seen = HashSet::new();
        events.retain(|raw| authority.knows(raw.id()) && seen.insert(raw.id()));
        Ok((authority, events))
    }
}
