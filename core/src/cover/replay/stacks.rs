//! Records that each begin exactly where another ends. Their sum needs none of the versions between them, which a squash
//! leaves nowhere. Git can merge that sum where the base has changed too much nearby for the digests to match.

use std::collections::HashMap;

use super::Replay;
use crate::event::{FileChange, GitPath};

/// How many stacks are listed for one file, and how many of those are tried.
const LISTED: usize = 4096;
const TRIED: usize = 16;

/// Steps of which each begins where the next ends.
type Stack<'s> = Vec<&'s (usize, FileChange)>;

/// The shortest first. Of several records with the same change, it takes `through` or else the oldest.
fn stacks(steps: &[(usize, FileChange)], through: Option<usize>) -> Vec<Stack<'_>> {
    let mut ending_at = HashMap::<_, Stack>::new();
    for step in steps.iter().filter(|it| Some(it.0) == through).chain(steps) {
        let ends = ending_at.entry(&step.1.after).or_default();
        ends.extend(ends.iter().all(|it| it.1 != step.1).then_some(step));
    }
    let is_listed = |step: &&(usize, FileChange)| ending_at[&step.1.after].iter().any(|it| it.0 == step.0);
    let (mut found, mut next): (Vec<Stack>, _) = (steps.iter().rev().filter(is_listed).map(|it| vec![it]).collect(), 0);
    while let Some(stack) = found.get(next).filter(|_| found.len() < LISTED).cloned() {
        let bottom = stack.last().map(|it| &it.1.before).filter(|it| it.is_some());
        let ends = bottom.and_then(|it| ending_at.get(it)).into_iter().flatten();
        let below = ends.filter(|it| stack.iter().all(|above| above.1.after != it.1.before));
        found.extend(below.map(|it| [&stack[..], &[*it]].concat()));
        next += 1;
    }
    found.retain(|stack| stack.len() > 1);
    found
}

impl Replay<'_> {
    /// Whether the records give `wanted` with the first among them, and need it or one that takes its lines out. A change
    /// and its revert could otherwise be added to any chain.
    pub(in crate::cover) fn needs_first(&self, path: &GitPath, wanted: &FileChange) -> bool {
        let all: Vec<_> = (0..self.records.len()).collect();
        let Some(own) = self.change(0, path).filter(|_| self.chain(path, wanted, &all, Some(0)).is_some()) else {
            return false;
        };
        let others = self.steps(path, &all[1..]).into_iter().filter(|(_, change)| !self.takes_out(change, &own));
        self.chain(path, wanted, &others.map(|it| it.0).collect::<Vec<_>>(), None).is_none()
    }

    /// [`Self::chain`], with the sum of one stack in the place of its records. `steps` has the oldest first.
    pub(super) fn stacked(
        &self,
        path: &GitPath,
        wanted: &FileChange,
        steps: &[(usize, FileChange)],
        through: Option<usize>,
    ) -> Option<Vec<usize>> {
        // Most often needed is one that spans exactly the versions that are gone.
        let mut stacks = stacks(steps, through);
        stacks.sort_by_cached_key(|stack| {
            let mut lost = stack.iter().rev().map(|it| self.is_lost(&it.1.before));
            lost.next() == Some(true) || !lost.all(|it| it)
        });
        stacks.into_iter().take(TRIED).find_map(|stack| {
            let records: Vec<_> = stack.iter().rev().map(|it| it.0).collect();
            let sum = FileChange { before: stack.last()?.1.before.clone(), after: stack[0].1.after.clone() };
            let name = through.filter(|it| records.contains(it)).unwrap_or(stack[0].0);
            let others = steps.iter().filter(|it| !records.contains(&it.0)).cloned();
            let steps: Vec<_> = std::iter::once((name, sum)).chain(others).collect();
            self.recover_all(path, &steps[..1], wanted);
            let alone = self.simple(wanted, &steps[..1], through);
            let takes_part = self.contains(&wanted.after, &steps[0].1) && !self.contains(&wanted.before, &steps[0].1);
            let chain = alone.or_else(|| takes_part.then(|| self.merged(path, wanted, steps, through))?)?;
            Some(chain.into_iter().flat_map(|it| if it == name { records.clone() } else { vec![it] }).collect())
        })
    }
}
