//! What other records say about a task's changes, for the closing gate.

use std::collections::HashSet;

use cycle_core::{
    Source, State,
    access::Maps,
    cover::OwnWork,
    event::{ChangedFile, Observation},
    gate::close::Surroundings,
    task::Task,
};

use super::{
    changes::{Changes, TaskChanges},
    judging::ask_judge,
};
use crate::{
    Context, Result,
    git::{Missing, Objects},
};

/// How many of a file's latest tasks are looked up.
const TASKS_OF_FILE: usize = 16;

/// Takes other tasks' work out of the diff, and says what else the gate should know.
pub(crate) fn surroundings(
    cx: &Context,
    task: &Task,
    changes: &Changes,
    found: &mut TaskChanges,
    maps: &Maps,
    observed: &[Observation],
) -> Result<Surroundings> {
    let (diff, reports) = (&mut found.diff, task.observations(observed.to_vec()));
    let written: HashSet<_> = reports.iter().flat_map(|report| &report.paths).map(String::as_str).collect();
    let own = ask_judge(&cx.store, &Objects::new(&found.repo, Missing::Ignore), &[], |judge, _| {
        match changes {
            Changes::Branch | Changes::Since(_) if matches!(diff.source, Source::WorkTree | Source::History) => {
                diff.steps = judge.steps(diff, maps);
            }
            // The close may take the place of the submission.
            Changes::Merged | Changes::Landed(_) => {
                diff.steps.extend(task.submissions.iter().flat_map(|it| it.submission.diff.steps.clone()))
            }
            Changes::Branch | Changes::Since(_) | Changes::Commit(_) | Changes::Reported(_) => {}
        }
        if diff.source == Source::Reported { OwnWork::default() } else { judge.own_work(task, diff, &written, maps) }
    })?;
    let mut asked_before = HashSet::new();
    let is_asked_about = |file: &&ChangedFile| maps.zones_of(&file.path).is_empty() && !maps.is_exempt(&file.path);
    let has_zones = !maps.zones().is_empty();
    for file in diff.files.iter().filter(|_| has_zones).filter(is_asked_about) {
        for other in cx.store.latest_touching(&file.path, TASKS_OF_FILE)?.0 {
            if cx.store.summary(other)?.is_some_and(|other| other.state == State::Done) {
                asked_before.insert(file.path.clone());
                break;
            }
        }
    }
    Ok(Surroundings { own, asked_before, elsewhere: std::mem::take(&mut found.elsewhere), is_covered: None })
}
