//! The files under `.zones/`: rendered again if both sides are only older renders, else merged as text.

use std::path::Path;

use cycle_core::{paths, views};
use cycle_refs::{Error, Store};

use crate::text::{Outcome, Overlap, Sides};

pub(crate) fn merge(dir: &Path, sides: &Sides, path: Option<&str>, store: Option<&Store>) -> Result<Outcome, Error> {
    if let Some(text) = store.and_then(|store| rendered(store, sides, path)) {
        return Ok(Outcome { bytes: text.into_bytes(), clean: true });
    }
    // A playbook only grows, so two sides that each added to it do not disagree.
    let grows = path.is_some_and(|path| paths::is_within(path, paths::PLAYBOOKS));
    sides.merge(dir, if grows { Overlap::KeepBoth } else { Overlap::Conflict })
}

/// `None` if a side has a hand edit, or shows events that this clone lacks.
fn rendered(store: &Store, sides: &Sides, path: Option<&str>) -> Option<String> {
    let both = [str::from_utf8(&sides.ours).ok()?, str::from_utf8(&sides.theirs).ok()?];
    match path.and_then(paths::view_name) {
        Some((paths::PLAYBOOKS, topic)) => {
            let playbook = store.playbook(&topic.parse().ok()?).ok()?;
            both.iter().all(|side| views::is_playbook_of(&playbook, side)).then(|| views::playbook(&playbook))
        }
        Some((paths::DECISIONS, _)) => {
            let decision = store.decisions().ok()?.into_iter().find(|it| Some(&*views::decision_path(it)) == path)?;
            both.iter().all(|side| views::is_decision_of(&decision, side)).then(|| views::decision(&decision))
        }
        _ => {
            let task = store.task(views::stamp_of(both[0])?.0).ok()??;
            if both.iter().all(|side| views::is_audit_of(&task, side)) {
                return views::audit(&task);
            }
            both.iter().all(|side| views::is_task_of(&task, side)).then(|| views::task(&task))
        }
    }
}
