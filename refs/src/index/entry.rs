//! What the index keeps of one folded subject, and how that replaces what it kept before.

use std::collections::{BTreeMap, BTreeSet};

use cycle_core::{
    Actor, Digest, EventId, Name, State, Topic,
    fold::{Folded, Subject},
    playbook::Fed,
    task::{Summary, Task},
    text,
};
use rusqlite::params;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{HitKind, Index, Stamp, event_id, from_json, names, search::Document, to_json};
use crate::Result;

/// The ways to look a subject up. Each goes with a value, which may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Tag {
    Topic,
    Zone,
    /// The owner, or the holder of a running grant.
    Person,
    Title,
    /// The branch of any grant or request.
    Branch,
    /// The branch of a running grant.
    Running,
    Pending,
    /// The code of a request's id.
    Request,
    Key,
    Path,
    /// A topic, with the task's lessons on it.
    Lesson,
    /// A playbook's topic, with what says whether it is always on.
    Playbook,
    Decision,
    Join,
    /// The branch of a task that is paused or in review.
    Stopped,
}

/// Made away from the database, so that a rebuild can make many at once.
pub(crate) struct Entry {
    subject: EventId,
    waiting: bool,
    summary: Option<Summary>,
    /// A task's summary, or the whole of any other subject, as JSON.
    data: Option<String>,
    document: Document,
    tags: BTreeMap<(Tag, String), Option<String>>,
}

impl Entry {
    pub fn new(subject: EventId, folded: &Folded) -> Self {
        let waiting = folded.problems.iter().any(|problem| problem.waiting);
        let (document, tags) = Default::default();
        let mut entry = Self { subject, waiting, summary: None, data: None, document, tags };
        match &folded.state {
            Some(Subject::Task(task)) => entry.describe(task),
            Some(Subject::Playbook(fed)) => {
                let head =
                    Fed { topic: fed.topic.clone(), always: fed.always.clone(), bullets: vec![], imported: vec![] };
                entry.tags.insert((Tag::Playbook, fed.topic.to_string()), Some(to_json(&head)));
                let parts = fed.bullets.iter().map(|bullet| &bullet.text).chain(&fed.imported);
                let cites = fed.bullets.iter().map(|bullet| text::list(&bullet.cites));
                entry.document = Document {
                    kind: Some(HitKind::Playbook),
                    title: fed.topic.to_string(),
                    about: String::new(),
                    text: parts.cloned().chain(cites).collect::<Vec<_>>().join("\n"),
                    guests: guests(fed.bullets.iter().map(|bullet| &bullet.by)),
                };
                entry.data = Some(to_json(fed));
            }
            Some(Subject::Decision(decision)) => {
                entry.tag(Tag::Decision, [""]);
                let about = decision.search_text();
                entry.document = Document {
                    kind: Some(HitKind::Decision),
                    title: decision.proposal.title.clone(),
                    text: format!("{about}\n{}", decision.id),
                    about,
                    guests: guests([&decision.by]),
                };
                entry.data = Some(to_json(decision));
            }
            Some(Subject::Join(join)) => {
                entry.tag(Tag::Join, [""]);
                entry.data = Some(to_json(join));
            }
            None => {}
        }
        entry
    }

    fn tag(&mut self, tag: Tag, values: impl IntoIterator<Item = impl ToString>) {
        self.tags.extend(values.into_iter().map(|value| ((tag, value.to_string()), None)));
    }

    fn describe(&mut self, task: &Task) {
        let summary = task.summary();
        self.tag(Tag::Topic, &summary.topics);
        self.tag(Tag::Zone, summary.affected_zones.iter().map(|claim| &claim.id));
        let people = task.running().map(|grant| grant.holder.name()).chain([summary.owner.clone()]);
        self.tag(Tag::Person, people.map(|name| name.to_lowercase()));
        self.tag(Tag::Title, [title_tag(&summary.title)]);
        self.tag(Tag::Branch, task.grants.iter().map(|grant| &grant.branch).chain(&summary.branch));
        self.tag(Tag::Branch, task.requests.iter().map(|request| &request.ask.branch));
        self.tag(Tag::Running, task.running().map(|grant| &grant.branch));
        self.tag(Tag::Stopped, summary.branch.iter().filter(|_| summary.state.is_open() && !summary.running));
        self.tag(Tag::Pending, task.pending().map(|_| ""));
        self.tag(Tag::Request, task.requests.iter().map(|request| request.id.code()));
        self.tag(Tag::Key, task.key);
        self.tag(Tag::Path, task.touched());
        let zones = text::list(summary.affected_zones.iter().map(|claim| &claim.id));
        self.document = Document {
            kind: Some(HitKind::Task),
            title: summary.title.clone(),
            about: format!("{} {zones}", text::list(&summary.topics)),
            text: task.search_text(),
            guests: guests(task.history.iter().flat_map(|step| &step.by).chain(task.requests.iter().map(|it| &it.by))),
        };
        let mut lessons: BTreeMap<&Topic, Vec<_>> = BTreeMap::new();
        for lesson in &task.lessons {
            lessons.entry(&lesson.topic).or_default().push(lesson);
            self.document.text.extend(["\n", &lesson.text]);
        }
        self.tags
            .extend(lessons.iter().map(|(topic, lessons)| ((Tag::Lesson, topic.to_string()), Some(to_json(lessons)))));
        self.data = Some(to_json(&summary));
        self.summary = Some(summary);
    }
}

/// Each of `authors` who was a guest, once.
fn guests<'a>(authors: impl IntoIterator<Item = &'a Actor>) -> Vec<Actor> {
    let by_key: BTreeMap<_, _> = authors.into_iter().filter(|by| by.guest).map(|by| (by.key, by)).collect();
    by_key.into_values().cloned().collect()
}

pub(super) fn title_tag(title: &str) -> String {
    format!("{:.16}", Digest::of(title.as_bytes()))
}

/// What [`Index::put`] must know of the row that it replaces.
#[derive(Default)]
struct Before {
    n: Option<i64>,
    code: Option<String>,
    name: Option<String>,
    state: Option<u8>,
    text_hash: Option<[u8; 32]>,
    tags: BTreeSet<(Tag, String)>,
}

impl Index {
    /// Stores a subject's fold, touching only what changed: each page written is time that a `note` takes.
    pub fn put(&self, stamp: &mut Stamp, entry: &Entry) -> Result<()> {
        let subject = entry.subject.0;
        let waiting = if entry.waiting {
            "INSERT OR IGNORE INTO waiting VALUES (?)"
        } else {
            "DELETE FROM waiting WHERE subject = ?"
        };
        self.run(waiting, [subject])?;
        let sql = "SELECT n, code, name, state, text_hash, tags FROM subjects WHERE subject = ?";
        let before = self.row(sql, [subject], |row| {
            let (n, code, name, state, text_hash) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?);
            Ok(Before { n, code, name, state, text_hash, tags: from_json(row, 5)? })
        })?;
        if before.is_none() && entry.data.is_none() {
            return Ok(());
        }
        let (before, task) = (before.unwrap_or_default(), entry.summary.as_ref());
        let code = task.map(names::code);
        let name = if code == before.code { before.name.as_deref() } else { task.map(|task| task.id.as_str()) };
        let text_hash = *blake3::Hasher::new()
            .update(entry.document.title.as_bytes())
            .update(&[0])
            .update(entry.document.text.as_bytes())
            .update(to_json(&entry.document.guests).as_bytes())
            .finalize()
            .as_bytes();
        self.run(
            "REPLACE INTO subjects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                before.n,
                subject,
                stamp.version.cast_signed(),
                code,
                name,
                task.map(|task| task.imported),
                task.map(|task| task.state as u8),
                task.map(|task| task.priority as u8),
                task.map(|task| task.created.micros().cast_signed()),
                task.map(|task| task.updated.micros().cast_signed()),
                entry.document.title,
                text_hash,
                entry.data,
                to_json(&entry.tags.keys().collect::<Vec<_>>()),
            ],
        )?;
        let n = self.db.last_insert_rowid();
        if code != before.code {
            code.iter().chain(&before.code).try_for_each(|code| self.tell_apart(code, stamp.version))?;
        }
        if let Some(state) = before.state.and_then(|state| State::ALL.get(usize::from(state))) {
            stamp.counts.entry(*state).and_modify(|count| *count = count.saturating_sub(1));
        }
        task.iter().for_each(|task| *stamp.counts.entry(task.state).or_default() += 1);
        if before.text_hash != Some(text_hash) {
            self.put_document(n, &entry.document)?;
        }
        for (tag, value) in before.tags.iter().filter(|key| !entry.tags.contains_key(key)) {
            self.run("DELETE FROM tags WHERE tag = ? AND value = ? AND n = ?", (*tag as u8, value, n))?;
        }
        for ((tag, value), data) in entry.tags.iter().filter(|(key, data)| data.is_some() || !before.tags.contains(key))
        {
            self.run("REPLACE INTO tags VALUES (?, ?, ?, ?)", (*tag as u8, value, n, data))?;
        }
        Ok(())
    }

    /// Whether the index holds exactly what this entry says.
    pub fn agrees(&self, entry: &Entry) -> Result<bool> {
        let sql = "SELECT data, tags FROM subjects WHERE subject = ?";
        let stored = self.row(sql, [entry.subject.0], |row| Ok((row.get(0)?, from_json(row, 1)?)))?;
        let (data, tags): (Option<String>, Vec<(Tag, String)>) = stored.unwrap_or_default();
        Ok(data == entry.data && tags.iter().eq(entry.tags.keys()))
    }

    /// A subject other than a task, as it was folded.
    pub fn data<T: DeserializeOwned>(&self, subject: EventId) -> Result<Option<T>> {
        let sql = "SELECT data FROM subjects WHERE subject = ? AND state IS NULL AND data NOT NULL";
        self.row(sql, [subject.0], |row| from_json(row, 0))
    }

    /// Every subject with this tag, which is not a task's.
    pub fn all<T: DeserializeOwned>(&self, tag: Tag) -> Result<Vec<T>> {
        self.rows("SELECT s.data FROM tags CROSS JOIN subjects s USING (n) WHERE tag = ?", [tag as u8], |row| {
            from_json(row, 0)
        })
    }

    /// What was stored with a tag, for each subject that has it.
    pub fn tag_data<T: DeserializeOwned>(&self, tag: Tag, value: &str) -> Result<Vec<T>> {
        self.rows("SELECT data FROM tags WHERE tag = ? AND value = ?", (tag as u8, value), |row| from_json(row, 0))
    }

    /// Each value of a tag once. It skips from one to the next, so it does not grow with the subjects.
    pub fn tag_values(&self, tag: Tag) -> Result<Vec<String>> {
        let sql = "SELECT value FROM tags WHERE tag = ? AND value > ? ORDER BY value LIMIT 1";
        let mut values: Vec<String> = Vec::new();
        while let Some(next) = self.row(sql, (tag as u8, values.last().map_or("", String::as_str)), |row| row.get(0))? {
            values.push(next);
        }
        Ok(values)
    }

    /// The tasks that have a tag with a value from `low` to `high`, the latest to change first.
    pub fn tagged(&self, tag: Tag, low: &str, high: &str) -> Result<Vec<EventId>> {
        let sql = "SELECT subject FROM subjects WHERE n IN (SELECT n FROM tags WHERE tag = ? AND value BETWEEN ? AND ?)
                   ORDER BY updated DESC, subject";
        self.rows(sql, (tag as u8, low, high), event_id)
    }

    pub fn changed_since(&self, version: u64) -> Result<Vec<EventId>> {
        self.rows("SELECT subject FROM subjects WHERE changed > ?", [version.cast_signed()], event_id)
    }

    /// The id that a task is shown with.
    pub fn name(&self, subject: EventId) -> Result<Option<Name>> {
        let sql = "SELECT name FROM subjects WHERE subject = ? AND name NOT NULL";
        self.row(sql, [subject.0], |row| names::read(row, 0))
    }
}
