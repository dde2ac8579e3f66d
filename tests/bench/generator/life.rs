//! A team's history: 20 members, and as many tasks under way at once, each through its whole life.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, SystemTime},
};

use cycle_core::{
    Digest, EventId, FileStatus, Mode, Name, Priority, Source, Topic,
    event::*,
    limits,
    task::Fields,
    testing::{User, user},
    zones::{Case, Email, ZoneClaim, ZoneMap},
};
use cycle_refs::{Repo, keys::Keys};
use serde_json::{Value, json};

use crate::{
    Result,
    log::{self, Log, Thread},
    prose::Prose,
};

const MEMBERS: usize = 20;
/// The newest tasks are left in progress, and those before them in review.
const IN_PROGRESS: usize = 60;
const IN_REVIEW: usize = 60;
const ALWAYS_ON: usize = 20;
const TASKS_PER_DECISION: usize = 200;
/// The zone that needs an approval.
const GUARDED: &str = "schema";

#[derive(Clone, Copy, PartialEq)]
enum Step {
    File,
    Scope,
    Note,
    Start,
    Ask,
    Approve,
    Observe,
    Renew,
    Pause,
    Submit,
    Close,
    Cancel,
}

struct Life {
    /// The next one last.
    steps: Vec<Step>,
    thread: Thread,
    member: usize,
    branch: String,
    fields: Fields,
    diff: Diff,
    grant: EventId,
    request: EventId,
}

struct Team {
    log: Log,
    prose: Prose,
    zones: ZoneMap,
    /// The founder, who owns every zone and holds no grant.
    owner: (Box<dyn Sign>, Email),
    members: Vec<User>,
    positions: BTreeMap<Topic, u32>,
    closed: Option<EventId>,
}

/// Files one task with this many notes, and returns its id. Two clones write them, and fetch each other's a round late.
pub fn flood(notes: usize) -> Result<Name> {
    let (mut team, mut thread) = (Team::found(notes)?, Thread::default());
    let filing = Filing { fields: team.prose.task(), ..Filing::default() };
    let task = team.as_owner(&mut thread, Body::Filed(Box::new(filing)))?;
    let (mut clones, mut fetched) = ([thread; 2], [None; 2]);
    for _ in 0..notes / 2 {
        let heads = clones.map(|clone| clone.head.filter(|head| *head != task));
        for (clone, joined) in clones.iter_mut().zip(fetched) {
            let text = team.prose.text(5..=25);
            clone.joined = joined;
            team.as_owner(clone, Body::Noted(Note { text }))?;
        }
        fetched = [heads[1], heads[0]];
    }
    team.log.finish().map(|()| task.with_length(cycle_core::TASK_PREFIX, 10))
}

pub fn fill(tasks: usize) -> Result<Value> {
    // No task has more than 16 events.
    let mut team = Team::found(16 * tasks)?;
    let (mut lives, mut filed) = (Vec::new(), 0);
    while filed < tasks || !lives.is_empty() {
        if filed < tasks && lives.len() < MEMBERS {
            filed += 1;
            lives.push(team.plan(filed, tasks - filed));
            if filed.is_multiple_of(TASKS_PER_DECISION) {
                team.decide()?;
            }
            continue;
        }
        let turn = team.prose.random.usize(..lives.len());
        match lives[turn].steps.pop() {
            Some(step) => team.take(step, &mut lives[turn])?,
            None => drop(lives.swap_remove(turn)),
        }
    }
    let Team { log, prose, closed, .. } = team;
    let closed = closed.ok_or("too few tasks for one to be closed")?.with_length(cycle_core::TASK_PREFIX, 10);
    let facts = json!({"events": log.events, "closed": closed, "words": prose.words, "files": prose.files});
    log.finish().map(|()| facts)
}

impl Team {
    /// The team of the board in this folder, so long ago that the last of `events` more is still in the past.
    fn found(events: usize) -> Result<Self> {
        let anchor = Repo::discover(".".as_ref())?.ok_or("no repository")?.anchor()?.ok_or("no board")?;
        let Body::Founded(founding) = anchor.founding.verify()?.body else { return Err("no founding event".into()) };
        let person = Keys::locate().person()?.ok_or("no person key")?.unlock(|_| None)?;
        let began = SystemTime::now() - Duration::from_secs((events + 2 * (MEMBERS + ALWAYS_ON)) as u64 * log::STEP.0);
        let mut team = Team {
            log: Log::open(&anchor, began.into())?,
            prose: Prose::new(1)?,
            zones: founding.policy.zones,
            owner: (person, founding.founder.email),
            members: (1..MEMBERS).map(|n| user(&format!("member{n}"))).collect(),
            positions: BTreeMap::new(),
            closed: None,
        };
        team.begin().map(|()| team)
    }

    fn as_owner(&mut self, thread: &mut Thread, body: Body) -> Result<EventId> {
        self.log.append(&*self.owner.0, &self.owner.1, thread, body)
    }

    /// Admits the members, and feeds the playbook that every task is handed.
    fn begin(&mut self) -> Result {
        let board = Some(self.log.board);
        let mut thread = Thread { subject: board, head: board, joined: None };
        for member in self.members.clone() {
            let admission = Admission { member: member.enrolment(board), admin: false, promotes: Vec::new() };
            self.as_owner(&mut thread, Body::Admitted(admission))?;
        }
        let topic: Topic = "house".parse()?;
        let mut thread = Thread { subject: Some(topic.subject()), head: None, joined: None };
        for position in 0..ALWAYS_ON as u32 {
            let claim =
                Claim { text: self.prose.text(8..=20), cites: vec![Citation::Path(self.prose.file())], position };
            let feeding = Feeding { topic: topic.clone(), claims: vec![claim], always: Some(true) };
            self.as_owner(&mut thread, Body::Fed(feeding))?;
        }
        Ok(())
    }

    fn decide(&mut self) -> Result {
        let (title, consequence) = (self.prose.text(4..=8), self.prose.text(10..=30));
        let mut thread = Thread::default();
        self.as_owner(&mut thread, Body::Proposed(Box::new(Proposal { title, consequence, ..Proposal::default() })))?;
        let ruling = Ruling { accepted: self.prose.chance(70), grounds: self.prose.text(5..=15) };
        self.as_owner(&mut thread, Body::Decided(ruling)).map(drop)
    }

    /// The life of the task with this number, after which `later` more are filed.
    fn plan(&mut self, number: usize, later: usize) -> Life {
        use Step::*;
        let paths: BTreeSet<_> = (0..self.prose.random.usize(1..=6)).map(|_| self.prose.file()).collect();
        let oid = |of: &str| Some(format!("{:.40}", Digest::of(format!("{number} {of}").as_bytes())));
        let file = |path: String| ChangedFile {
            status: FileStatus::Modified,
            blob: oid(&path),
            zones: self.zones.zone_of(&path, Case::Sensitive).map(|zone| zone.id.clone()).into_iter().collect(),
            observed: true,
            mode: Some(FileMode::File),
            before: oid(&format!("old {path}")).map(|blob| Entry { mode: FileMode::File, blob }),
            path_hex: None,
            edit: None,
            path,
        };
        let files = paths.into_iter().map(file).collect();
        let diff = Diff {
            steps: Vec::new(),
            source: Source::WorkTree,
            base: oid("base"),
            head: oid("head"),
            files,
            unlisted: None,
        };
        let claims = diff.zones().into_iter().map(|id| ZoneClaim { id, mode: cycle_core::zones::Access::Write });
        let priority = Priority::ALL[self.prose.random.usize(..Priority::ALL.len())];
        let fields = Fields { affected_zones: Some(claims.collect()), priority: Some(priority), ..self.prose.task() };

        let mut work = vec![File, Scope, Note, Start, Observe];
        if self.prose.chance(40) {
            work.extend([Pause, Start]);
        }
        if diff.zones().iter().any(|zone| zone.as_str() == GUARDED) {
            work.extend([Ask, Approve]);
        }
        work.extend([Note, Renew, Observe]);
        let mut steps = match self.prose.random.u8(..100) {
            _ if later < IN_PROGRESS => work,
            _ if later < IN_PROGRESS + IN_REVIEW => [work, vec![Submit]].concat(),
            0..2 => vec![File],
            2..12 => vec![File, Scope],
            12..15 => vec![File, Scope, Cancel],
            _ => [work, vec![Submit, Close]].concat(),
        };
        steps.reverse();
        let (member, branch, none) = (number % self.members.len(), format!("work-{number}"), EventId([0; 32]));
        Life { steps, thread: Thread::default(), member, branch, fields, diff, grant: none, request: none }
    }

    fn take(&mut self, step: Step, life: &mut Life) -> Result {
        let (body, key) = (self.body(step, life)?, &self.members[life.member].machine);
        let id = match step {
            Step::Approve => self.as_owner(&mut life.thread, body)?,
            _ => self.log.append(&key.secret, &key.email, &mut life.thread, body)?,
        };
        match step {
            Step::Start => life.grant = id,
            Step::Ask => life.request = id,
            Step::Close => self.closed = life.thread.subject,
            _ => {}
        }
        Ok(())
    }

    fn body(&mut self, step: Step, life: &Life) -> Result<Body> {
        let (prose, fields, ends, note) = (&mut self.prose, life.fields.clone(), vec![life.grant], String::new());
        let (ttl, mode, mutations) = (limits::DEFAULT_TTL, Mode::Governance, 40 - life.steps.len() as u64);
        let observed = vec![Observation {
            stream: Digest(life.grant.0),
            mutations,
            blocks: 0,
            paths: life.diff.files.iter().map(|file| file.path.clone()).collect(),
            reverted: Vec::new(),
            resolved: Vec::new(),
            shown: Vec::new(),
        }];
        Ok(match step {
            Step::File => {
                let fields = Fields { title: fields.title, ..Fields::default() };
                Body::Filed(Box::new(Filing { fields, note, key: None }))
            }
            Step::Scope => Body::Scoped(Box::new(Scoping { fields: Fields { title: None, ..fields }, note })),
            Step::Note => Body::Noted(Note { text: prose.text(5..=25) }),
            Step::Start => Body::Started(Box::new(Start {
                branch: life.branch.clone(),
                base: life.diff.base.clone(),
                zones: fields.affected_zones.unwrap_or_default(),
                mode,
                ttl,
                carried: Vec::new(),
                ends: Vec::new(),
                note,
            })),
            Step::Ask => {
                let ZoneClaim { id: zone, mode } = GUARDED.parse()?;
                let (reason, alternative) = (prose.text(5..=15), prose.text(5..=10));
                Body::Requested(Ask { zone, mode, branch: life.branch.clone(), reason, alternative, paths: Vec::new() })
            }
            Step::Approve => Body::Approved(Approval { request: life.request, ttl: None, break_glass: None }),
            Step::Observe => Body::Observed(Observations { observed }),
            Step::Renew => Body::Renewed(Renewal { grant: life.grant, ttl, note }),
            Step::Pause => Body::Paused(Ending { ends, note: prose.text(3..=10), observed }),
            Step::Cancel => Body::Canceled(Ending { note: prose.text(3..=10), ..Ending::default() }),
            Step::Submit => {
                let (diff, evidence) = (life.diff.clone(), Vec::new());
                Body::Submitted(Box::new(Submission { ends, diff, observed, evidence, guard_change: None, note }))
            }
            Step::Close => {
                let topic = fields.topics.into_iter().flatten().next().filter(|_| prose.chance(5));
                let lesson = topic.map(|topic| {
                    let position = *self.positions.entry(topic.clone()).and_modify(|last| *last += 1).or_default();
                    Lesson { topic, text: prose.text(8..=20), position }
                });
                Body::Closed(Box::new(Closing {
                    grant: Some(life.grant),
                    ends: Vec::new(),
                    mode,
                    diff: Diff { source: Source::Submission, ..life.diff.clone() },
                    mutations,
                    blocks: 0,
                    evidence: Vec::new(),
                    exceptions: Vec::new(),
                    guard_change: None,
                    overridden: None,
                    lessons: lesson.into_iter().collect(),
                    on_merge: false,
                    note,
                }))
            }
        })
    }
}
