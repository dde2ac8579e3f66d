//! The one order that every clone gives to the events of a subject.

use std::collections::{BTreeSet, HashMap};

use crate::{EventId, event::Event};

pub(crate) struct Node<'a> {
    pub event: &'a Event,
    /// Positions in [`Graph::nodes`], in order.
    pub parents: Vec<usize>,
}

pub(crate) struct Graph<'a> {
    /// By the longest chain before each, then by id: an event comes after everything that it names.
    pub nodes: Vec<Node<'a>>,
    /// Events that are not `ready`, or that name one that is missing or waiting.
    pub waiting: Vec<&'a Event>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(events: impl IntoIterator<Item = &'a Event>, ready: impl Fn(&Event) -> bool) -> Self {
        let mut events: Vec<_> = events.into_iter().collect();
        events.sort_unstable_by_key(|event| event.id);
        events.dedup_by_key(|event| event.id);

        let mut children: HashMap<EventId, Vec<usize>> = HashMap::new();
        let mut unmet = Vec::with_capacity(events.len());
        for (index, event) in events.iter().enumerate() {
            event.envelope.after.iter().for_each(|parent| children.entry(*parent).or_default().push(index));
            unmet.push(event.envelope.after.len() + usize::from(!ready(event)));
        }

        let mut nodes = Vec::with_capacity(events.len());
        let mut positions = HashMap::with_capacity(events.len());
        let mut level: Vec<_> = (0..events.len()).filter(|index| unmet[*index] == 0).collect();
        while !level.is_empty() {
            level.sort_unstable();
            for index in std::mem::take(&mut level) {
                let event = events[index];
                let mut parents: Vec<_> =
                    event.envelope.after.iter().filter_map(|id| positions.get(id).copied()).collect();
                parents.sort_unstable();
                parents.dedup();
                positions.insert(event.id, nodes.len());
                nodes.push(Node { event, parents });
                for child in children.remove(&event.id).unwrap_or_default() {
                    unmet[child] -= 1;
                    if unmet[child] == 0 {
                        level.push(child);
                    }
                }
            }
        }
        let waiting = events.into_iter().zip(unmet).filter(|(_, unmet)| *unmet > 0).map(|(event, _)| event).collect();
        Self { nodes, waiting }
    }

    /// `heads` and everything before them, in order.
    pub(crate) fn ancestors(&self, heads: &[usize]) -> BTreeSet<usize> {
        ancestors(heads, |position| &self.nodes[position].parents)
    }

    /// For each position, whether more than `limit` events come before it.
    pub(crate) fn is_past(&self, limit: usize) -> Vec<bool> {
        let mut counts: Vec<usize> = Vec::with_capacity(self.nodes.len());
        let mut visited_by = vec![usize::MAX; self.nodes.len()];
        for (position, node) in self.nodes.iter().enumerate() {
            let mut count = node.parents.iter().map(|parent| counts[*parent] + 1).max().unwrap_or(0);
            if node.parents.len() > 1 && count <= limit {
                let mut stack = node.parents.clone();
                count = 0;
                while let Some(earlier) = stack.pop().filter(|_| count <= limit) {
                    if std::mem::replace(&mut visited_by[earlier], position) != position {
                        count += 1;
                        stack.extend(&self.nodes[earlier].parents);
                    }
                }
            }
            counts.push(count);
        }
        counts.into_iter().map(|count| count > limit).collect()
    }

    /// The positions for which `chosen` holds and that no other chosen one comes after.
    pub(crate) fn heads(&self, chosen: impl Fn(usize) -> bool) -> Vec<usize> {
        let covered = self.covered(&chosen);
        (0..self.nodes.len()).filter(|position| chosen(*position) && !covered[*position]).collect()
    }

    /// For each position, whether a chosen event comes after it.
    pub(crate) fn covered(&self, chosen: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut covered = vec![false; self.nodes.len()];
        for (position, node) in self.nodes.iter().enumerate().rev() {
            if covered[position] || chosen(position) {
                node.parents.iter().for_each(|parent| covered[*parent] = true);
            }
        }
        covered
    }
}

pub(crate) fn ancestors<'a>(heads: &[usize], parents: impl Fn(usize) -> &'a [usize]) -> BTreeSet<usize> {
    let (mut found, mut stack) = (BTreeSet::new(), heads.to_vec());
    while let Some(position) = stack.pop() {
        if found.insert(position) {
            stack.extend(parents(position));
        }
    }
    found
}
