//! The fold: state as a function of the anchor and a set of events, in any order and with any duplicates.
//!
//! Each subject folds on its own. An event is judged on the state at its `after`, then applied, in the one order that
//! `graph` gives, to the state of everything before it.

mod standing;
mod subject;

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

pub(crate) use standing::Signed;
pub use standing::Standing;
pub use subject::{Join, Subject};

use crate::{
    Anchor, EventId, Failure, KeyId, Refusal,
    authority::Authority,
    event::Event,
    graph::Graph,
    limits,
    refusal::require,
    task::{Seen, Task},
};

/// An event that has no effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub event: EventId,
    pub kind: String,
    pub author: KeyId,
    /// It names an event that is not here, and may count once that arrives.
    pub waiting: bool,
    pub refusal: Refusal,
}

impl Problem {
    pub(crate) fn waiting(event: &Event) -> Self {
        let refusal =
            Failure::new("waiting", "it waits for an earlier event that is not here").fix("cycle sync").into();
        Self { waiting: true, ..Self::rejected(event, refusal) }
    }

    pub(crate) fn rejected(event: &Event, refusal: Refusal) -> Self {
        Self {
            event: event.id,
            kind: event.envelope.kind.clone(),
            author: event.envelope.author,
            waiting: false,
            refusal,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Folded {
    /// `None` until an event that begins the subject is accepted.
    pub state: Option<Subject>,
    /// The newest accepted events: what a new event names as its `after`.
    pub heads: Vec<EventId>,
    pub problems: Vec<Problem>,
}

impl Folded {
    pub fn into_task(self) -> Option<Task> {
        match self.state {
            Some(Subject::Task(task)) => Some(*task),
            _ => None,
        }
    }
}

/// Folds one subject other than the board. Events of other subjects are ignored.
pub fn subject<'a>(authority: &Authority, subject: EventId, events: impl IntoIterator<Item = &'a Event>) -> Folded {
    let (events, foreign): (Vec<_>, Vec<_>) = events
        .into_iter()
        .filter(|event| event.subject() == subject)
        .partition(|event| event.board() == authority.board());
    let graph = Graph::new(events, |event| event.envelope.authority.iter().all(|id| authority.knows(*id)));
    let mut fold = Fold {
        signed: standing::of(authority, &graph),
        graph: &graph,
        accepted: Vec::new(),
        stale: Vec::new(),
        state: None,
        frontier: BTreeSet::new(),
        branches: VecDeque::new(),
    };
    let mut problems: Vec<_> = graph.waiting.iter().map(|event| Problem::waiting(event)).collect();
    problems.extend(
        foreign
            .into_iter()
            .map(|event| Problem::rejected(event, Failure::new("board", "it is of another board").into())),
    );
    for (position, node) in graph.nodes.iter().enumerate() {
        problems.extend(fold.step(position).err().map(|refusal| Problem::rejected(node.event, refusal)));
    }
    problems.sort_by_key(|problem| problem.event);
    problems.dedup_by_key(|problem| problem.event);

    if let Some(Subject::Task(task)) = &mut fold.state {
        let is_revoked = |it: &&Signed| authority.now().is_removed(it.actor.key) && !it.roster.is_removed(it.actor.key);
        let revoked: HashSet<_> = fold.signed.iter().filter(is_revoked).map(|signed| signed.event.id).collect();
        task.revoke(|id| revoked.contains(&id));
    }
    // Members and long chains first, so that a stranger's flood cannot crowd them out of the next event's `after`.
    let mut heads = graph.heads(|position| fold.accepted[position].is_some());
    let behind_member = if heads.len() > limits::PARENTS { fold.member_depths() } else { Vec::new() };
    heads.sort_by_key(|position| std::cmp::Reverse((behind_member.get(*position), graph.nodes[*position].depth)));
    let mut heads: Vec<_> =
        heads.into_iter().take(limits::PARENTS).map(|position| graph.nodes[position].event.id).collect();
    heads.sort_unstable();
    Folded { state: fold.state, heads, problems }
}

struct Fold<'a> {
    graph: &'a Graph<'a>,
    signed: Vec<Signed<'a>>,
    accepted: Vec<Option<Seen>>,
    /// Whether the event's `authority` is older than that of something before it.
    stale: Vec<bool>,
    state: Option<Subject>,
    /// The newest accepted events so far. An author who had exactly these had `state`, which saves a replay.
    frontier: BTreeSet<usize>,
    /// The state at the tips of a few concurrent chains, so that each is replayed once and not once an event.
    branches: VecDeque<(usize, Option<Subject>)>,
}

impl Fold<'_> {
    const BRANCHES: usize = 16;

    fn step(&mut self, position: usize) -> Result<(), Refusal> {
        let (node, signed) = (&self.graph.nodes[position], &self.signed[position]);
        let is_stale = |parent: &usize| self.stale[*parent] || !signed.roster.covers(&self.signed[*parent].roster);
        let stale = signed.roster.policies().next().is_none() || node.parents.iter().any(is_stale);
        self.stale.push(stale);
        self.accepted.push(None);
        require(!stale, "authority", "its authority is older than that of an event before it")?;
        require(
            !signed.actor.guest || node.depth <= limits::GUEST_DEPTH,
            "guest",
            "this history is too long for a guest to add to",
        )?;

        let mut branch = None;
        if !self.frontier.iter().eq(&node.parents) {
            let kept = self
                .branches
                .iter()
                .position(|(tip, _)| node.parents == [*tip])
                .and_then(|at| self.branches.remove(at));
            branch = Some(kept.map_or_else(|| self.replay(&node.parents), |(_, state)| state));
        }
        let verdict = subject::judge(branch.as_ref().unwrap_or(&self.state).as_ref(), signed);
        if let Some(mut state) = branch {
            verdict.iter().for_each(|seen| subject::apply(&mut state, signed, seen));
            self.branches.push_front((position, state));
            self.branches.truncate(Self::BRANCHES);
        }
        let seen = verdict?;
        subject::apply(&mut self.state, signed, &seen);
        node.parents.iter().for_each(|parent| _ = self.frontier.remove(parent));
        self.frontier.insert(position);
        self.accepted[position] = Some(seen);
        Ok(())
    }

    fn replay(&self, heads: &[usize]) -> Option<Subject> {
        let mut state = None;
        for position in self.graph.ancestors(heads) {
            self.accepted[position].iter().for_each(|seen| subject::apply(&mut state, &self.signed[position], seen));
        }
        state
    }

    /// For each event, one more than the position of the latest member's event that it is or follows.
    fn member_depths(&self) -> Vec<usize> {
        let mut latest: Vec<usize> = Vec::with_capacity(self.signed.len());
        for (position, node) in self.graph.nodes.iter().enumerate() {
            let inherited = node.parents.iter().map(|parent| latest[*parent]).max().unwrap_or(0);
            latest.push(if self.signed[position].actor.guest { inherited } else { position + 1 });
        }
        latest
    }
}

/// The plain fold of a whole board. Every faster path is tested against it.
pub struct Board {
    pub authority: Authority,
    pub subjects: BTreeMap<EventId, Folded>,
}

/// `events` must hold the anchor's founding event.
pub fn board<'a>(anchor: &Anchor, events: impl IntoIterator<Item = &'a Event>) -> Board {
    let mut by_subject: BTreeMap<EventId, Vec<&Event>> = BTreeMap::new();
    events.into_iter().for_each(|event| by_subject.entry(event.subject()).or_default().push(event));
    let authority = Authority::fold(anchor, by_subject.remove(&anchor.board).unwrap_or_default());
    let subjects = by_subject.into_iter().map(|(id, events)| (id, subject(&authority, id, events))).collect();
    Board { authority, subjects }
}

impl Board {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.subjects.values().filter_map(|folded| match &folded.state {
            Some(Subject::Task(task)) => Some(&**task),
            _ => None,
        })
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.authority.problems().iter().chain(self.subjects.values().flat_map(|folded| &folded.problems))
    }
}
