//! The board as one document, written a task at a time: memory holds one task, however many there are.

use std::collections::BTreeSet;

use super::{audit, json, memory, page::Page};
use crate::{decision::Decision, playbook::Playbook, task::Task, text::code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    /// `{"tasks": […], "decisions": […], "playbooks": […]}`, one record a line.
    Json,
}

/// One task, with its audit records in full.
pub fn task(format: Format, task: &Task) -> String {
    match format {
        Format::Markdown => markdown(|page| write_task(page, task, true)),
        Format::Json => format!("{:#}\n", shown(task, json::task(task))),
    }
}

/// A whole board. Write out what [`Board::task`] gives for each task, then what [`Board::finish`] gives. The caller
/// orders the records, by something that every clone agrees on.
pub struct Board {
    format: Format,
    audits: bool,
    begun: bool,
}

impl Board {
    /// Without `audits`, a task comes only with the files that its audit records name.
    pub fn new(format: Format, audits: bool) -> Self {
        Self { format, audits, begun: false }
    }

    /// The next piece of the document.
    pub fn task(&mut self, task: &Task) -> String {
        let record = match self.format {
            Format::Markdown => markdown(|page| write_task(page, task, self.audits)),
            Format::Json if self.audits => shown(task, json::task(task)).to_string(),
            Format::Json => shown(task, json::task_without_audits(task)).to_string(),
        };
        let is_first = !std::mem::replace(&mut self.begun, true);
        format!("{}{}{record}", if is_first { self.opening() } else { "" }, self.separator(is_first))
    }

    /// The rest of the document.
    pub fn finish(self, decisions: &[Decision], playbooks: &[Playbook]) -> String {
        let opening = if self.begun { "" } else { self.opening() };
        let playbooks = playbooks.iter().filter(|playbook| !playbook.is_empty());
        match self.format {
            Format::Markdown => {
                let decisions = self.list(decisions.iter().map(|it| markdown(|page| memory::write_decision(page, it))));
                let playbooks = self.list(playbooks.map(|it| markdown(|page| memory::write_playbook(page, it))));
                format!("{opening}\n# Decisions\n{decisions}\n# Playbooks\n{playbooks}")
            }
            Format::Json => {
                let decisions = self.list(decisions.iter().map(|it| json::decision(it).to_string()));
                let playbooks = self.list(playbooks.map(|it| json::playbook(it).to_string()));
                format!("{opening}\n], \"decisions\": [{decisions}\n], \"playbooks\": [{playbooks}\n]}}\n")
            }
        }
    }

    fn opening(&self) -> &'static str {
        if self.format == Format::Json { "{\"tasks\": [" } else { "# Tasks\n" }
    }

    fn separator(&self, is_first: bool) -> &'static str {
        if self.format == Format::Json && !is_first { ",\n" } else { "\n" }
    }

    fn list(&self, records: impl Iterator<Item = String>) -> String {
        records.enumerate().map(|(position, record)| self.separator(position == 0).to_owned() + &record).collect()
    }
}

fn shown(task: &Task, mut document: serde_json::Value) -> serde_json::Value {
    task.hidden.hide_json(&mut document);
    document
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
        page.bullets(touched.into_iter().map(|path| code(&task.hidden.hide(path))));
    }
}
