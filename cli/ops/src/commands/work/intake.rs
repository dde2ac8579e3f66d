//! Filing tasks: one, or a file of them.

use std::collections::{HashMap, HashSet};

use cycle_core::{
    Digest, EventId, Refusal,
    backlog::{self, Backlog, Item, located},
    event::Filing,
    task::{Summary, Task},
    text,
};

use super::scope::{self, Edit, file, ready_to_start};
use crate::{
    Outcome, Result, WriteContext,
    board::{signer, tasks},
};

/// Files one task. With the `key` of an earlier filing, that task is returned and nothing is filed.
pub fn intake(cx: &mut WriteContext, edit: Edit, note: String, key: Option<Digest>) -> Result<Outcome<Task>> {
    let signer = signer::machine(cx)?;
    let subject = cx.transact(|tx| match key.map(|key| tx.task_with_key(key)).transpose()?.flatten() {
        Some(earlier) => Ok(earlier.subject),
        None => {
            let fields = edit.resolve(tx, None)?;
            file(tx, &signer, Filing { fields, note, key })
        }
    })?;
    let task = tasks::load(&cx.store, subject)?;
    scope::warn_of_unknown_zones(cx, &task);
    Ok(ready_to_start(task))
}

/// Files a task for each open item of a backlog that was not filed before, or none.
pub fn intake_lines(cx: &mut WriteContext, input: &str) -> Result<Vec<Summary>> {
    let Backlog { items, unused } = backlog::read(input)?;
    let (skipped, open): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| item.is_skipped);
    let finished: HashSet<_> = skipped.iter().filter_map(|item| item.id.as_ref()).collect();
    let (signer, progress, mut known) = (signer::machine(cx)?, cx.frontend.progress("Filing", open.len()), Vec::new());
    let subjects = cx.transact(|tx| {
        let (mut subjects, mut filed) = (Vec::new(), HashMap::<String, EventId>::new());
        for Item { place, id, key, fields, mut after, note, .. } in progress.counting(open) {
            if let Some(earlier) = key.map(|key| tx.task_with_key(key)).transpose()?.flatten() {
                filed.extend(id.map(|id| (id, earlier.subject)));
                known.push(place);
                continue;
            }
            after.iter_mut().for_each(|after| after.retain(|typed| !finished.contains(typed)));
            for typed in after.iter_mut().flatten() {
                *typed = filed.get(typed).map_or_else(|| typed.clone(), EventId::code);
            }
            let subject = Edit { fields, after }
                .resolve(tx, None)
                .and_then(|fields| file(tx, &signer, Filing { fields, note, key }));
            let subject = subject.map_err(|error| Refusal { failures: located(&place, error.refusal()).collect() })?;
            filed.extend(id.map(|id| (id, subject)));
            subjects.push(subject);
        }
        Ok(subjects)
    })?;
    let unused: Vec<_> = unused.iter().map(|name| text::clipped(name, 40)).take(60).collect();
    let left_out = [
        (skipped.len(), format!("skipped as finished, or as a pull request: {}", text::count(skipped.len(), "item"))),
        (
            known.len(),
            format!("skipped as filed before: {} ({})", text::count(known.len(), "item"), text::some_of(&known)),
        ),
        (unused.len(), format!("these keys or columns were not used: {}", text::list(&unused))),
    ];
    left_out.iter().filter(|(count, _)| *count > 0).for_each(|(_, warning)| cx.frontend.warn(warning));
    Ok(subjects.into_iter().filter_map(|subject| cx.store.summary(subject).transpose()).collect::<Result<_, _>>()?)
}
