//! Full-text search over tasks, playbooks and decisions.

use cycle_core::{EventId, State};
use serde::Serialize;

use super::{Index, event_id, to_json};
use crate::Result;

/// Only this many of the newest matches are ranked, so that a common word is as quick as a rare one.
const RANKED: usize = 500;
const WORDS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HitKind {
    Task,
    Playbook,
    Decision,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Hit {
    pub kind: HitKind,
    /// The id of a task or a decision, or the topic of a playbook.
    pub id: String,
    pub title: String,
    /// A task's state.
    pub state: Option<State>,
    pub subject: EventId,
    /// The words around the match.
    pub snippet: String,
}

/// Each word becomes a quoted string, so that nothing in it is read as query syntax.
fn expression(text: &str, any_word: bool, suffix: &str) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    let words = words.filter(|word| word.chars().any(char::is_alphanumeric)).take(WORDS);
    let quoted: Vec<_> = words.map(|word| format!("\"{}\"{suffix}", word.replace('"', "\"\""))).collect();
    quoted.join(if any_word { " OR " } else { " AND " })
}

impl Index {
    /// Matches of whole words come first. If there are too few, so do words that only begin with what was typed.
    pub fn search(&self, text: &str, any_word: bool, limit: usize) -> Result<Vec<Hit>> {
        let mut hits = self.matches(&expression(text, any_word, ""), limit)?;
        if hits.len() < limit && !any_word {
            let whole: std::collections::HashSet<_> = hits.iter().map(|hit| hit.subject).collect();
            let more = self.matches(&expression(text, any_word, "*"), limit)?;
            hits.extend(more.into_iter().filter(|hit| !whole.contains(&hit.subject)));
            hits.truncate(limit);
        }
        Ok(hits)
    }

    fn matches(&self, expression: &str, limit: usize) -> Result<Vec<Hit>> {
        if expression.is_empty() {
            return Ok(Vec::new());
        }
        let [ranked, limit] = [limit.max(RANKED), limit].map(|count| i64::try_from(count).unwrap_or(i64::MAX));
        let sql = "SELECT n FROM (SELECT rowid n, bm25(search, 8.0, 1.0) score FROM search WHERE search MATCH ?
                   ORDER BY rowid DESC LIMIT ?) ORDER BY score, n DESC LIMIT ?";
        let best: Vec<i64> = self.rows(sql, (expression, ranked, limit), |row| row.get(0))?;
        let Some(first) = best.iter().min() else { return Ok(Vec::new()) };
        // One more pass, since a snippet is too dear to make for every match that is ranked.
        let sql =
            "SELECT subject, n, name, json_extract(data, '$.id'), s.title, state, snippet(search, -1, '', '', '…', 16)
                   FROM search CROSS JOIN subjects s ON n = search.rowid
                   WHERE search MATCH ? AND search.rowid >= ? AND +search.rowid IN (SELECT value FROM json_each(?))";
        let mut hits: std::collections::HashMap<i64, Hit> = self
            .rows(sql, (expression, first, to_json(&best)), |row| {
                let title: String = row.get(4)?;
                let (kind, id) = match (row.get(2)?, row.get(3)?) {
                    (Some(name), _) => (HitKind::Task, name),
                    (None, Some(id)) => (HitKind::Decision, id),
                    (None, None) => (HitKind::Playbook, title.clone()),
                };
                let state = row.get::<_, Option<u8>>(5)?.and_then(|state| State::ALL.get(usize::from(state)).copied());
                Ok((row.get(1)?, Hit { kind, id, title, state, subject: event_id(row)?, snippet: row.get(6)? }))
            })?
            .into_iter()
            .collect();
        Ok(best.iter().filter_map(|n| hits.remove(n)).collect())
    }
}
