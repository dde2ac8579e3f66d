//! Fitting the sections of a context into a budget of bytes.

use serde::Serialize;

use crate::text;

#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub what: &'static str,
    pub count: usize,
}

/// What is kept first. Within a tier the sections take turns, so a long playbook cannot crowd out the others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Task,
    Zones,
    Progress,
    Memory,
}

struct Item {
    /// Its section, in `Draft::headings`.
    section: usize,
    what: &'static str,
    rank: (Tier, usize),
    line: String,
}

#[derive(Default)]
pub(super) struct Draft {
    headings: Vec<String>,
    items: Vec<Item>,
}

fn tally<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<LeftOut> {
    let mut tally: Vec<LeftOut> = Vec::new();
    for Item { what, .. } in items {
        match tally.iter_mut().find(|it| it.what == *what) {
            Some(it) => it.count += 1,
            None => tally.push(LeftOut { what, count: 1 }),
        }
    }
    tally
}

fn full_note(left_out: &[LeftOut]) -> String {
    let counts = left_out.iter().map(|it| text::count(it.count, it.what));
    format!("\nLeft out: {}. `cycle context --budget BYTES` shows more.\n", text::list(counts))
}

fn short_note(left_out: &[LeftOut]) -> String {
    format!("\nLeft out: {}.\n", text::count(left_out.iter().map(|it| it.count).sum(), "item"))
}

impl Draft {
    pub(super) fn section(&mut self, heading: impl std::fmt::Display) {
        self.headings.push(format!("\n## {heading}\n"));
    }

    /// Adds lines to the last section. Each ranks after those that it has.
    pub(super) fn add(&mut self, what: &'static str, tier: Tier, lines: impl IntoIterator<Item = String>) {
        let section = self.headings.len() - 1;
        let first = self.items.iter().rev().take_while(|item| item.section == section).count();
        let item = |(line, turn)| Item { section, what, rank: (tier, turn), line: format!("- {line}\n") };
        self.items.extend(lines.into_iter().zip(first..).map(item));
    }

    /// Which items fit in `room`, by rank. One that is too long is passed over, and the rest still get their turn.
    fn choose(&self, room: usize) -> Vec<bool> {
        let mut order: Vec<_> = self.items.iter().enumerate().collect();
        order.sort_by_key(|(_, item)| item.rank);
        let (mut kept, mut begun) = (vec![false; self.items.len()], vec![false; self.headings.len()]);
        // The text does not begin with the blank line before its first heading.
        let mut room = room.saturating_add(1);
        for (at, Item { section, line, .. }) in order {
            let heading = if begun[*section] { 0 } else { self.headings[*section].len() };
            if let Some(left) = room.checked_sub(heading + line.len()) {
                (room, kept[at], begun[*section]) = (left, true, true);
            }
        }
        kept
    }

    pub(super) fn fit(&self, budget: usize) -> (String, Vec<LeftOut>) {
        let (mut kept, everything) = (self.choose(budget), tally(self.items.iter()));
        let note = if full_note(&everything).len() <= budget / 2 { full_note } else { short_note };
        if kept.contains(&false) {
            kept = self.choose(budget.saturating_sub(note(&everything).len()));
        }
        let with = |wanted| self.items.iter().zip(&kept).filter(move |(_, kept)| **kept == wanted).map(|(it, _)| it);
        let (mut text, mut section, left_out) = (String::new(), None, tally(with(false)));
        for item in with(true) {
            if section.replace(item.section) != Some(item.section) {
                text += &self.headings[item.section];
            }
            text += &item.line;
        }
        if !left_out.is_empty() && note(&left_out).len() <= budget {
            text += &note(&left_out);
        }
        (text.trim_start().to_owned(), left_out)
    }
}
