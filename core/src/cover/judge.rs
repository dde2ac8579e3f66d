//! What every question of the judge goes by: the board, the repository, the protected branches and the time.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap},
    rc::Rc,
    sync::Arc,
};

use super::{
    anchor,
    diff::{alters_guard, is_setup_change_on},
    line::{Line, Point, Stamp},
    memo::Memo,
    record::{Record, Records},
    repository::{Landing, Repository},
    rules::{Need, Rules},
};
use crate::{
    EventId, Failure, Mode, Time,
    access::Maps,
    authority::{Authority, Gap, Roster},
    event::{Body, Entry, Event, FileChange, GitPath},
    paths,
    setup::is_setup_file,
    zones::{self, Case, ZoneId, ZoneMap},
};

/// How many of each path's latest tasks a check tries before the others. More records can only cover more.
pub(super) const LIKELY: usize = 4;
/// Through how many of its names a file is followed.
pub(super) const RENAMES: usize = 8;

/// `zones.yml` in a commit. `Err` if it is broken.
pub(super) type BaseMap = Rc<Result<Option<ZoneMap>, Failure>>;

/// A record, and the tip of a line.
type RecordOnLine = (EventId, Option<String>);

type RecordList = Rc<[Rc<Record>]>;

/// The records that name a path, of its latest few tasks.
#[derive(Clone)]
struct Named {
    records: RecordList,
    tasks: usize,
    /// The earliest of the times at which each of those tasks signed its last.
    since: Time,
}

pub struct Judge<'a> {
    pub(super) git: &'a dyn Repository,
    pub(super) records: &'a dyn Records,
    pub(super) authority: &'a Authority,
    pub(super) gap: Option<Gap>,
    /// The trunk first.
    pub protected: &'a [Line<'a>],
    pub(super) now: Time,
    maps: RefCell<HashMap<Option<String>, BaseMap>>,
    /// The depths of the first and the last commit that brought a record, if it has landed.
    pub(super) landed: Memo<RecordOnLine, Option<(usize, usize)>>,
    /// The records that name each path, with how many tasks were asked for.
    naming: RefCell<HashMap<(GitPath, usize), Named>>,
    /// How many of each path's latest tasks a search reads at most. An audit reads all, since its commits may be old.
    pub(super) most_tasks: Cell<usize>,
}

impl<'a> Judge<'a> {
    pub fn new(
        git: &'a dyn Repository,
        records: &'a dyn Records,
        authority: &'a Authority,
        gap: Option<Gap>,
        protected: &'a [Line<'a>],
        now: Time,
    ) -> Self {
        let (maps, landed, naming) = Default::default();
        Self { git, records, authority, gap, protected, now, maps, landed, naming, most_tasks: usize::MAX.into() }
    }

    /// The records that name `path`, oldest first, of the `latest` tasks that have one.
    pub(super) fn naming(&self, path: &GitPath, latest: usize) -> RecordList {
        self.named(path, latest).records
    }

    fn named(&self, path: &GitPath, latest: usize) -> Named {
        let latest = latest.min(self.most_tasks.get());
        let read = || {
            let mut records = self.records.naming(path, latest);
            records.retain(|it| it.files.contains_key(path) || it.has_step(path) || it.unlisted.is_some());
            records.sort_by_key(|record| (record.at, record.event));
            let lasts: HashMap<_, _> = records.iter().map(|it| (it.task.subject, it.at)).collect();
            Named { tasks: lasts.len(), since: lasts.into_values().min().unwrap_or_default(), records: records.into() }
        };
        self.naming.borrow_mut().entry((path.clone(), latest)).or_insert_with(read).clone()
    }

    /// Those that were signed after `at`, if the clocks differed no more than they usually do, and perhaps a few more.
    pub(super) fn naming_since(&self, path: &GitPath, at: Time) -> RecordList {
        let mut latest = LIKELY;
        loop {
            let named = self.named(path, latest);
            if named.tasks < latest || at.is_ahead_of(named.since) {
                return named.records;
            }
            latest = latest.saturating_mul(LIKELY);
        }
    }

    /// What else records may call a file: whatever `line` or a protected branch has renamed it from or to.
    pub(super) fn other_names(&self, path: &GitPath, line: &Line) -> Vec<GitPath> {
        let lines = || [line].into_iter().chain(self.protected.iter().filter(|it| it.name != line.name));
        let (mut names, mut next) = (vec![path.clone()], 0);
        while let Some(name) = names.get(next).filter(|_| next < RENAMES).cloned() {
            for other in lines().flat_map(|line| line.other_names(&name)) {
                names.extend((!names.contains(&other)).then_some(other));
            }
            next += 1;
        }
        names.split_off(1)
    }

    /// The protected branches that are gone, as a close of the record's task saw them when it named a landing off `line`.
    pub(super) fn deleted_branches(&self, record: &Record, line: &Line) -> Vec<Line<'a>> {
        let is_gone = |name: &String| *name != line.name && self.protected.iter().all(|it| it.name != *name);
        let mut found = Vec::new();
        for (close, head) in record.closed_at() {
            let tips = record.stamp_of(close).tips.into_iter().flat_map(|tips| &tips.commits);
            let tips =
                tips.filter(|(name, tip)| is_gone(name) && line.depth_of(head).is_none() && line.after(tip).is_some());
            found.extend(tips.map(|(name, tip)| Line::new(name, Some(tip), self.git)));
        }
        found
    }

    pub(super) fn map_of(&self, file: Option<&Entry>) -> BaseMap {
        let parse = || {
            let text = file.map(|file| self.git.text(&file.blob).unwrap_or_default());
            Rc::new(text.map(|text| Ok(zones::parse(&text)?.map)).transpose())
        };
        self.maps.borrow_mut().entry(file.map(|file| file.blob.clone())).or_insert_with(parse).clone()
    }

    pub(super) fn map_in(&self, commit: Option<&str>) -> BaseMap {
        self.map_of(commit.and_then(|commit| self.git.entry(commit, &paths::ZONES.into())).flatten().as_ref())
    }

    /// The members and the policy that the commit at `depth` is judged by: all that was signed without seeing it.
    pub fn roster_at(&self, line: &Line, depth: usize) -> Arc<Roster> {
        self.roster(Point { line, span: Some((depth, depth)), is_elsewhere: false })
    }

    pub(super) fn roster(&self, point: Point) -> Arc<Roster> {
        self.authority.without(|event: &Event| {
            // An admission that names no tips may be of someone whose commit kept an older date.
            let always_counts = event.tips.is_none() && matches!(event.body, Body::Founded(_) | Body::Admitted(_));
            !always_counts && !point.is_bound_by(Stamp { at: event.envelope.time, tips: event.tips.as_deref() })
        })
    }

    pub(super) fn maps<'m>(&self, roster: &'m Roster, base: &'m BaseMap) -> Maps<'m> {
        let local = (**base).as_ref().map(Option::as_ref).map_err(Failure::clone);
        Maps::new(roster, local, self.gap, Case::Insensitive)
    }

    pub(super) fn rules<'r>(&'r self, maps: &'r Maps<'r>, roster: &'r Roster, point: Point<'r>) -> Rules<'r> {
        Rules { maps, roster, today: self.authority.now(), point, now: self.now }
    }

    /// The zones that a landing would write.
    pub fn zones_of(&self, landing: &Landing) -> BTreeSet<ZoneId> {
        let (roster, map) = (self.authority.now(), self.map_in(landing.base.as_deref()));
        let maps = self.maps(roster, &map);
        landing.changes.iter().flat_map(|(path, change)| self.need(&maps, roster, path, change).zones).collect()
    }

    /// What cycle renders and what `init` writes are nobody's work.
    pub(super) fn need(&self, maps: &Maps, roster: &Roster, path: &GitPath, change: &FileChange) -> Need {
        let path = path.text();
        let is_governed = roster.mode() == Mode::Governance || self.gap.is_some();
        let guard_change = is_governed && alters_guard(&path, change);
        let need = Need { zones: maps.zones_written(&path, change), guard_change, is_in_base: change.before.is_some() };
        let text = |side: &Option<Entry>| side.as_ref().map(|it| self.git.text(&it.blob).unwrap_or_default());
        if is_governed && path == paths::ANCHOR {
            let (before, after) = (text(&change.before), text(&change.after));
            if anchor::weakens(before.as_deref(), after.as_deref(), self.authority) {
                return Need { guard_change: true, ..need };
            }
        }
        let is_set_up = || {
            is_setup_file(&path)
                && is_setup_change_on(
                    self.authority,
                    &path,
                    text(&change.before).as_deref(),
                    text(&change.after).as_deref(),
                )
        };
        if need.is_empty() || (!change.has_link() && (paths::is_record(&path) || is_set_up())) {
            Need::default()
        } else {
            need
        }
    }
}
