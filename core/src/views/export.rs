//! The board as one document, written a task at a time: memory holds one task, however many there are.

use std::{borrow::Borrow, collections::BTreeSet};

use super::{audit, json, memory, page::Page};
use crate::{decision::Decision, playbook::Playbook, task::Task, text::code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    /// `{"tasks": […], "decisions": […], "playbooks": […]}`, one record a line.
    Json,
}

/// A whole board to export. The caller orders each list, by something that every clone agrees on.
pub struct Board<'a, Tasks> {
    /// Yields `Result`s, so that each task can be read just before it is written.
    pub tasks: Tasks,
    pub decisions: &'a [Decision],
    pub playbooks: &'a [Playbook],
    /// Whether each task comes with its audit records in full, or only with the files that they name.
    pub audits: bool,
}

/// One task, with its audit records in full.
pub fn task(format: Format, task: &Task) -> String {
    match format {
        Format::Markdown => markdown(|page| write_task(page, task, true)),
        Format::Json => format!("{:#}\n", json::task(task)),
    }
}

/// Hands `write` the document in pieces, and stops at the first error from either side.
pub fn board<T: Borrow<Task>, E>(
    format: Format,
    board: Board<impl IntoIterator<Item = Result<T, E>>>,
    mut write: impl FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    let task = |task: T| match (format, task.borrow()) {
        (Format::Markdown, task) => markdown(|page| write_task(page, task, board.audits)),
        (Format::Json, task) if board.audits => json::task(task).to_string(),
        (Format::Json, task) => json::task_without_audits(task).to_string(),
    };
    let decision = |decision| match format {
        Format::Markdown => Ok(markdown(|page| memory::write_decision(page, decision))),
        Format::Json => Ok(json::decision(decision).to_string()),
    };
    let playbook = |playbook| match format {
        Format::Markdown => Ok(markdown(|page| memory::write_playbook(page, playbook))),
        Format::Json => Ok(json::playbook(playbook).to_string()),
    };
    let (openings, between, closing) = match format {
        Format::Markdown => (["# Tasks\n", "\n# Decisions\n", "\n# Playbooks\n"], "\n", ""),
        Format::Json => (["{\"tasks\": [", "\n], \"decisions\": [", "\n], \"playbooks\": ["], ",\n", "\n]}\n"),
    };
    let lists: [&mut dyn Iterator<Item = Result<String, E>>; 3] = [
        &mut board.tasks.into_iter().map(|read| read.map(task)),
        &mut board.decisions.iter().map(decision),
        &mut board.playbooks.iter().filter(|playbook| !playbook.is_empty()).map(playbook),
    ];
    for (opening, records) in openings.into_iter().zip(lists) {
        write(opening)?;
        for (position, record) in records.enumerate() {
            write(if position == 0 { "\n" } else { between })?;
            write(&record?)?;
        }
    }
    write(closing)
}

fn markdown(write: impl FnOnce(&mut Page)) -> String {
    let mut page = Page::nested();
    write(&mut page);
    page.finish()
}

fn write_task(page: &mut Page, task: &Task, audits: bool) {
    super::task::write(page, task);
    if audits {
        return audit::write(page, task, &task.audits.iter().collect::<Vec<_>>());
    }
    // A task in review lists its files under its hand-in.
    let touched: BTreeSet<_> = task.touched().collect();
    if !touched.is_empty() && (task.submissions.is_empty() || !task.audits.is_empty()) {
        page.heading(2, "Files touched");
        page.bullets(touched.into_iter().map(code));
    }
}
