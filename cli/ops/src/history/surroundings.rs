//! What other records say about a task's changes, for the closing gate.

use std::collections::{HashMap, HashSet};

use cycle_core::{
    Source, State,
    access::Maps,
    cover::{self, AsOf, Record, Rules},
    event::{ChangedFile, Diff, Observation},
    gate::close::Surroundings,
    task::Task,
};

use super::{candidates::Candidates, changes::TaskChanges};
use crate::{
    Context, Result,
    git::{Missing, NewSide, Objects, between, commit_of},
    now,
};

/// For how many of the changed files other tasks are looked up, and how many for each.
const FILES: usize = 200;

const TASKS_OF_FILE: usize = 16;

/// Takes other tasks' work out of the diff, and says what else the gate should know.
pub(crate) fn surroundings(
    cx: &Context,
    task: &Task,
    found: &mut TaskChanges,
    maps: &Maps,
    observed: &[Observation],
) -> Result<Surroundings> {
    let (diff, reports) = (&mut found.diff, task.observations(observed.to_vec()));
    let written: HashSet<_> = reports.iter().flat_map(|report| &report.paths).map(String::as_str).collect();
    let mut tasks = Candidates::new(&cx.store);
    tasks.add(task.clone());
    if matches!(diff.source, Source::WorkTree | Source::History) {
        let head = diff.head.clone().or(commit_of(&found.repo, "HEAD")?);
        if let Some(head) = head.filter(|head| Some(head) != diff.base.as_ref()) {
            tasks.add_named_by(&between(&found.repo, diff.base.as_deref(), &NewSide::Commit(head))?)?;
        }
        add_linked(&mut tasks, diff, maps)?;
    }
    let rules = Rules { maps, roster: cx.roster(), as_of: AsOf::Now(now()), guards_settings: false };
    let objects = Objects::new(&found.repo, Missing::Ignore);
    let own = match diff.source {
        Source::Reported => cover::OwnWork::default(),
        Source::WorkTree | Source::History | Source::Submission => {
            objects.judging(|git| cover::own_work(task, diff, &written, &tasks.records(), rules, git))?
        }
    };
    let mut asked_before = HashSet::new();
    let is_asked_about = |file: &&ChangedFile| maps.zones_of(&file.path).is_empty() && !maps.is_exempt(&file.path);
    for file in diff.files.iter().filter(|_| !maps.zones().is_empty()).filter(is_asked_about) {
        for other in cx.store.latest_touching(&file.path, TASKS_OF_FILE)?.0 {
            if cx.store.summary(other)?.is_some_and(|other| other.state == State::Done) {
                asked_before.insert(file.path.clone());
                break;
            }
        }
    }
    Ok(Surroundings { own, asked_before, elsewhere: std::mem::take(&mut found.elsewhere) })
}

/// Adds the tasks whose records end in this diff's content, or lead on from its base's. The other tasks that once
/// changed these files would each cost a merge, and tell nothing.
fn add_linked(tasks: &mut Candidates, diff: &Diff, maps: &Maps) -> Result<()> {
    let (sure, mut files) = (tasks.len(), diff.files.iter().collect::<Vec<_>>());
    files.sort_by_cached_key(|file| maps.zones_of(&file.path).is_empty());
    tasks.add_touching(files.iter().take(FILES).map(|file| file.path.as_str()), TASKS_OF_FILE)?;

    let blob_before = |file: &ChangedFile| file.before.as_ref().map(|entry| entry.blob.clone());
    let results: HashMap<_, _> = files.iter().map(|file| (file.path.clone(), file.blob.clone())).collect();
    let mut reached: HashSet<_> = files.iter().map(|file| (file.path.clone(), blob_before(file))).collect();
    let mut records = tasks.records();
    records.sort_by_key(|record| record.at);
    let is_linked = |record: &&Record| {
        let leads_on = |file: &&ChangedFile| reached.contains(&(file.path.clone(), blob_before(file)));
        let next: Vec<_> = record.files().filter(leads_on).map(|file| (file.path.clone(), file.blob.clone())).collect();
        let is_linked = !next.is_empty() || record.files().any(|file| results.get(&file.path) == Some(&file.blob));
        reached.extend(next);
        is_linked
    };
    let linked: HashSet<_> = records.into_iter().filter(is_linked).map(|record| record.event).collect();
    tasks.retain(sure, |record| linked.contains(&record.event));
    Ok(())
}
