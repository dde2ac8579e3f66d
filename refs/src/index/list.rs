//! Lists of tasks, from their stored summaries.

use cycle_core::{EventId, Priority, State, Topic, task::Summary, zones::ZoneId};
use rusqlite::{Row, ToSql, params_from_iter};

use super::{
    db::{Index, event_id, from_json},
    names,
    tags::{Tag, title_tag},
};
use crate::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The most urgent first, then the oldest.
    #[default]
    Priority,
    Oldest,
    Newest,
    /// The latest to change first.
    Updated,
}

/// Every condition that is given must hold.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Any state, if empty.
    pub states: Vec<State>,
    pub topic: Option<Topic>,
    pub zone: Option<ZoneId>,
    pub priority: Option<Priority>,
    /// The address of the owner, or of the holder of a running grant.
    pub owner: Option<String>,
    /// The branch of any grant or request.
    pub branch: Option<String>,
    /// The exact title.
    pub title: Option<String>,
    /// In Todo, with every task that it comes after done or canceled.
    pub ready: bool,
    /// With a request or an audit record.
    pub has_record: bool,
    pub words: Option<Matches>,
    /// Only what comes after this in `order`. Unlike an offset, it holds while tasks are added and changed.
    pub after: Option<Position>,
    pub limit: Option<usize>,
    pub offset: usize,
    pub order: Order,
}

/// The tasks that a search found. They are looked up once, however many lists are then made of them.
#[derive(Clone, Debug)]
pub struct Matches {
    /// A condition on the subject `s`. Its `?`, if it has one, stands for `marks`.
    sql: String,
    /// A byte for each row, so that testing one takes no look-up.
    marks: Option<Vec<u8>>,
}

impl Matches {
    pub(super) fn of(rows: &[i64]) -> Self {
        const FEW: usize = 500;
        if rows.len() <= FEW {
            return Self { sql: format!(" AND s.n IN ({})", cycle_core::text::list(rows)), marks: None };
        }
        let rows = || rows.iter().filter_map(|row| usize::try_from(*row).ok());
        let mut marks = vec![b'0'; rows().max().unwrap_or(0) + 1];
        rows().for_each(|row| marks[row] = b'1');
        Self { sql: " AND substr(?, s.n + 1, 1) = x'31'".into(), marks: Some(marks) }
    }
}

/// Where a task stood in a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    priority: u8,
    time: i64,
    subject: EventId,
}

impl Position {
    pub fn of(task: &Summary, order: Order) -> Self {
        let time = if order == Order::Updated { task.updated } else { task.created };
        Self { priority: task.priority as u8, time: time.micros().cast_signed(), subject: task.subject }
    }

    fn sql(self, order: Order) -> String {
        let Self { priority, time, subject } = self;
        let later = |column| format!(" AND {column} <= {time} AND ({column} < {time} OR subject > x'{subject}')");
        match order {
            Order::Priority => format!(" AND (priority, created, subject) > ({priority}, {time}, x'{subject}')"),
            Order::Oldest => format!(" AND (created, subject) > ({time}, x'{subject}')"),
            Order::Newest => later("created"),
            Order::Updated => later("updated"),
        }
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}_{}_{}", self.priority, self.time, self.subject)
    }
}

impl std::str::FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, '_');
        let mut read = || {
            Some(Self {
                priority: parts.next()?.parse().ok()?,
                time: parts.next()?.parse().ok()?,
                subject: parts.next()?.parse().ok()?,
            })
        };
        read().ok_or("it is not a position in a list")
    }
}

fn summary(row: &Row) -> rusqlite::Result<Summary> {
    Ok(Summary { id: names::read(row, 0)?, ..from_json(row, 1)? })
}

impl Query {
    /// The rarest first.
    fn tags(&self) -> Vec<(Tag, String)> {
        let tags = [
            (Tag::Title, self.title.as_deref().map(title_tag)),
            (Tag::Branch, self.branch.clone()),
            (Tag::Topic, self.topic.as_ref().map(Topic::to_string)),
            (Tag::Zone, self.zone.as_ref().map(ZoneId::to_string)),
            (Tag::Person, self.owner.as_deref().map(str::to_lowercase)),
            (Tag::Record, self.has_record.then(String::new)),
        ];
        tags.into_iter().filter_map(|(tag, value)| Some((tag, value?))).collect()
    }

    /// The statement, with a parameter for each of `tags`. Only numbers are written into it.
    fn sql(&self, tags: &[(Tag, String)], matching: &str) -> Option<String> {
        let wanted = |state: &&State| {
            (self.states.is_empty() || self.states.contains(state)) && (!self.ready || **state == State::Todo)
        };
        let states: Vec<_> = State::ALL.iter().filter(wanted).map(|state| (*state as u8).to_string()).collect();
        let mut filter = self.priority.map(|it| format!(" AND priority = {}", it as u8)).unwrap_or_default();
        for (at, (tag, _)) in tags.iter().enumerate() {
            filter += &format!(
                " AND EXISTS (SELECT 1 FROM tags WHERE tag = {} AND value = ?{} AND n = s.n)",
                *tag as u8,
                at + 1
            );
        }
        filter += matching;
        filter += &self.after.map(|position| position.sql(self.order)).unwrap_or_default();
        if self.ready {
            filter += &format!(
                " AND NOT EXISTS (SELECT 1 FROM json_each(s.data, '$.after') a CROSS JOIN subjects d
                  WHERE d.subject = unhex(a.value) AND d.state NOT IN ({}, {}))",
                State::Done as u8,
                State::Canceled as u8
            );
        }
        let order = match self.order {
            Order::Priority => "priority, created, subject",
            Order::Oldest => "created, subject",
            Order::Newest => "created DESC, subject",
            Order::Updated => "updated DESC, subject",
        };
        let number = |count: usize| i64::try_from(count).unwrap_or(i64::MAX);
        let limit = self.limit.unwrap_or(usize::MAX);
        // Only what the order's index holds, so that no row is read before it is chosen.
        let columns = format!("s.n, {}", order.replace(" DESC", ""));
        let end = number(limit.saturating_add(self.offset));
        let rows = match tags.first() {
            _ if states.is_empty() => return None,
            // A title or a branch has few tasks, so the search starts from it.
            Some((tag @ (Tag::Title | Tag::Branch), _)) => format!(
                "SELECT {columns} FROM tags t CROSS JOIN subjects s ON s.n = t.n
                 WHERE t.tag = {} AND t.value = ?1 AND state IN ({}){filter}",
                *tag as u8,
                states.join(", ")
            ),
            // Each state's index is in order already, so a page costs the same on any size of board.
            _ => {
                let page = |state| {
                    format!(
                        "SELECT * FROM (SELECT {columns} FROM subjects s WHERE state = {state}{filter} ORDER BY {order} LIMIT {end})"
                    )
                };
                states.iter().map(page).collect::<Vec<_>>().join(" UNION ALL ")
            }
        };
        let (limit, offset) = (number(limit), number(self.offset));
        Some(format!("SELECT n FROM ({rows}) ORDER BY {order} LIMIT {limit} OFFSET {offset}"))
    }
}

impl Index {
    pub(crate) fn summary(&self, subject: EventId) -> Result<Option<Summary>> {
        self.row("SELECT name, data FROM subjects WHERE subject = ? AND state NOT NULL", [subject.0], summary)
    }

    pub(crate) fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        let tags = query.tags();
        let matching = query.words.as_ref().map(|it| it.sql.replace('?', &format!("?{}", tags.len() + 1)));
        let Some(sql) = query.sql(&tags, &matching.unwrap_or_default()) else { return Ok(Vec::new()) };
        let marks = query.words.iter().flat_map(|it| &it.marks).map(|marks| marks as &dyn ToSql);
        let values = tags.iter().map(|(_, value)| value as &dyn ToSql).chain(marks);
        let rows = self.rows(&sql, params_from_iter(values), |row| row.get::<_, i64>(0))?;
        let read =
            |n| self.row("SELECT name, data FROM subjects WHERE n = ? AND state NOT NULL", [n], summary).transpose();
        rows.into_iter().filter_map(read).collect()
    }

    /// Every task, oldest first, in an order that is the same on every clone.
    pub(crate) fn task_subjects(&self) -> Result<Vec<EventId>> {
        self.rows("SELECT subject FROM subjects WHERE state NOT NULL ORDER BY created, subject", [], event_id)
    }
}
