//! The tools that file, scope, start and renew a task, and request access for it.

use cycle_core::{
    Check, Failure, Priority, QualityGate, Span, TaskMode, Topic, limits,
    task::Fields,
    views::{context, json},
    zones::{Access, ZoneClaim},
};
use cycle_ops::{
    Context, Result,
    board::tasks,
    commands::{
        access, briefing, wait,
        work::{self, Edit, StartOptions, Started, Where},
    },
};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    call::Call,
    tool::{Effect, Tool},
};

/// Adds a task's answers to a tool's arguments. `#[serde(flatten)]` would let a misspelt name pass unseen.
macro_rules! with_answers {
    ($(#[$doc:meta])* pub(crate) struct $name:ident { $($own:tt)* }) => {
        $(#[$doc])*
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $name {
            $($own)*
            /// What will be true when it is done
            goal: Option<String>,
            /// What it leaves alone
            non_goals: Option<String>,
            /// How to tell that it works, one item for each criterion
            #[serde(alias = "criteria")]
            acceptance_criteria: Option<Vec<String>>,
            /// The zones that it will write, as `billing`, or only read, as `billing:read`. cc_zones lists them
            #[serde(alias = "zones")]
            #[schemars(with = "Option<Vec<String>>")]
            affected_zones: Option<Vec<ZoneClaim>>,
            /// The playbooks that it is handed and adds to, such as `billing`
            #[schemars(with = "Option<Vec<String>>")]
            topics: Option<Vec<Topic>>,
            /// How soon it should be done
            #[schemars(with = "Option<String>", extend("enum" = Priority::ALL))]
            priority: Option<Priority>,
            /// The evidence that a close needs
            #[serde(alias = "gate")]
            #[schemars(with = "Option<String>", extend("enum" = QualityGate::ALL))]
            quality_gate: Option<QualityGate>,
            /// A spike is an experiment of at most 7 days, whose work is discarded
            #[schemars(with = "Option<String>", extend("enum" = TaskMode::ALL))]
            mode: Option<TaskMode>,
            /// The ids of tasks to finish first
            after: Option<Vec<String>>,
            /// A note for the task's history
            #[serde(default)]
            note: String,
        }

        impl $name {
            fn edit(&self, title: Option<String>) -> Edit {
                let fields = Fields {
                    title,
                    goal: self.goal.clone(),
                    non_goals: self.non_goals.clone(),
                    acceptance_criteria: self.acceptance_criteria.clone(),
                    affected_zones: self.affected_zones.clone(),
                    topics: self.topics.clone(),
                    priority: self.priority,
                    quality_gate: self.quality_gate,
                    mode: self.mode,
                    after: None,
                };
                Edit { fields, after: self.after.clone() }
            }
        }
    };
}

fn span(ttl: Option<&str>) -> Result<Option<Span>, Failure> {
    ttl.map(str::parse).transpose().map_err(|why| Failure::of(Check::Usage, format!("ttl: {why}")))
}

with_answers! {
    /// File a task for later, without starting it. Use it for work that you notice outside your own task. With a goal,
    /// non-goals and a criterion it goes to Todo, and otherwise to Triage.
    pub(crate) struct Intake {
        /// The request, in one line
        title: String,
    }
}

impl Tool for Intake {
    const NAME: &str = "cc_intake";
    const TITLE: &str = "File a task";
    const EFFECT: Effect = Effect::Adds;
    const COMMANDS: &[&str] = &["intake"];

    fn run(self, call: &Call) -> Result<Value> {
        call.with_board(|cx| {
            Ok(json::task(
                &work::intake(cx, self.edit(Some(self.title.clone())), self.note, None)?.deliver(cx.frontend),
            ))
        })
    }
}

with_answers! {
    /// Set a task's answers, or add a note to it. What you leave out stays, and a list that you give replaces the
    /// task's. A running grant is never widened: use cc_request_access for that.
    pub(crate) struct Scope {
        /// Any unique beginning of the task's id. Default: the task of this branch
        id: Option<String>,
        /// A new title
        title: Option<String>,
    }
}

impl Tool for Scope {
    const NAME: &str = "cc_scope";
    const TITLE: &str = "Scope a task";
    const EFFECT: Effect = Effect::Changes;
    const COMMANDS: &[&str] = &["scope", "note"];

    fn run(self, call: &Call) -> Result<Value> {
        let edit = self.edit(self.title.clone());
        call.with_board(|cx| {
            Ok(json::task(&work::scope(cx, self.id.as_deref(), edit, self.note)?.deliver(cx.frontend)))
        })
    }
}

with_answers! {
    /// Start a task, which you must do before you edit. Give the id of a task, or the title of a new one. It needs a
    /// goal, non_goals and acceptance_criteria. This switches to the task's branch, issues a time-boxed grant, and
    /// returns `context`: what earlier work taught. If a zone needs its owner's approval, this files the request and
    /// fails, unless you give `wait` or `meanwhile`.
    pub(crate) struct Start {
        /// Any unique beginning of the id of a task that exists
        id: Option<String>,
        /// The title of a new task; with an id, a new title for that task
        title: Option<String>,
        /// Work on the current branch
        #[serde(default)]
        here: bool,
        /// Work in a new work tree beside this one, and pass its path as `dir` from then on
        #[serde(default)]
        worktree: bool,
        /// The revision where the work begins. Default: the trunk; with `here`, HEAD
        base: Option<String>,
        /// How long the grant lasts, such as 45m or 2d. Default: 8h
        ttl: Option<String>,
        /// Take the task over from its holder. Say why in `note`, as when it goes back from review
        #[serde(default)]
        take: bool,
        /// If a zone needs approval, share the request and wait up to 50 seconds for the answer
        #[serde(default)]
        wait: bool,
        /// If a zone needs approval, start all the same. The zone opens once it is approved
        #[serde(default)]
        meanwhile: bool,
    }
}

impl Start {
    fn starting(self) -> Result<StartOptions, Failure> {
        let (target, title) = match (&self.id, &self.title) {
            (Some(id), title) => (id.clone(), title.clone()),
            (None, Some(title)) => (title.clone(), None),
            (None, None) => return Err(Failure::of(Check::Usage, "give the id of a task, or the title of a new one")),
        };
        let place = match (self.here, self.worktree) {
            (true, true) => return Err(Failure::of(Check::Usage, "give here or worktree, not both")),
            (true, false) => Where::Here,
            (false, true) => Where::Worktree,
            (false, false) => Where::Branch,
        };
        let (edit, ttl) = (self.edit(title), span(self.ttl.as_deref())?);
        Ok(StartOptions {
            target,
            edit,
            place,
            base: self.base,
            ttl,
            take: self.take,
            note: self.note,
            meanwhile: self.meanwhile,
        })
    }
}

impl Tool for Start {
    const NAME: &str = "cc_start";
    const TITLE: &str = "Start a task";
    const EFFECT: Effect = Effect::Changes;
    const COMMANDS: &[&str] = &["start"];
    const SHARES: bool = true;

    fn run(self, call: &Call) -> Result<Value> {
        let waits = self.wait;
        let done = call.write(|cx| {
            // An id that matches nothing must not become the title of a new task.
            let id =
                self.id.as_deref().map(|id| tasks::find(cx, Some(id))).transpose()?.map(|task| task.id.to_string());
            Ok(work::start(cx, Self { id, ..self }.starting()?)?.deliver(cx.frontend))
        })?;
        match waits && !done.waiting.failures.is_empty() {
            true => waited(call, Some(done.task.id.as_str()), limits::WAIT),
            false => call.with_board(|cx| started(call, cx, done)),
        }
    }
}

fn started(call: &Call, cx: &Context, started: Started) -> Result<Value> {
    let mut value = json::task(&started.task);
    if !started.waiting.failures.is_empty() {
        call.refuse(started.waiting);
        return Ok(value);
    }
    let linked = started.worktree.as_ref().map(|path| cycle_ops::open(path, call)).transpose()?;
    let there = linked.as_deref().unwrap_or(cx);
    let briefing = briefing::context(there, context::DEFAULT_BUDGET).map(|briefing| briefing.text);
    value["context"] = there.or_warn(briefing, "the context was not read").into();
    value["worktree"] = json!(started.worktree.as_deref().map(|path| path.to_string_lossy()));
    value["from"] = json!(started.origin);
    value["records"] = call.records(there, &started.records);
    Ok(value)
}

/// Ask a zone's owner to open it for your task, when an edit there was denied. Only a person can approve. Give `wait`
/// to share the request and get the answer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RequestAccess {
    /// Any unique beginning of the task's id. Default: the task of this branch
    id: Option<String>,
    /// The zone's id
    #[schemars(with = "String")]
    zone: ZoneClaim,
    /// Default: write
    #[schemars(with = "Option<String>", extend("enum" = Access::ALL))]
    mode: Option<Access>,
    /// Why the task needs it
    reason: String,
    /// What you would do without it
    alternative: String,
    /// Share the request, and wait up to 50 seconds for the answer
    #[serde(default)]
    wait: bool,
}

impl Tool for RequestAccess {
    const NAME: &str = "cc_request_access";
    const TITLE: &str = "Ask for a zone";
    const EFFECT: Effect = Effect::Adds;
    const COMMANDS: &[&str] = &["request-access"];
    const SHARES: bool = true;

    fn run(self, call: &Call) -> Result<Value> {
        let Self { id, zone, mode, reason, alternative, wait } = self;
        let claim = ZoneClaim { mode: mode.unwrap_or(zone.mode), ..zone };
        let asked = call.write(|cx| access::request_access(cx, id.as_deref(), claim, reason, alternative))?;
        if wait {
            return waited(call, Some(asked.deliver_without_steps(call).request.name().as_str()), limits::WAIT);
        }
        let asked = asked.deliver(call);
        call.with_board(|_| Ok(asked.json()))
    }
}

/// Share your request for a zone, and wait for its owner's answer. If a start waited for it, this finishes the start.
/// After a timeout the request stands: call this again, or go on with other work.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wait {
    /// A request or a task. Default: what this work tree waits for
    id: Option<String>,
    /// How long to wait, such as 20s. Default: 50s. Your client may give up on more
    timeout: Option<String>,
}

impl Tool for Wait {
    const NAME: &str = "cc_wait";
    const TITLE: &str = "Wait for an answer";
    const EFFECT: Effect = Effect::Changes;
    const COMMANDS: &[&str] = &["wait"];
    const SHARES: bool = true;

    fn run(self, call: &Call) -> Result<Value> {
        let limit = self.timeout.as_deref().map(str::parse).transpose();
        let limit = limit.map_err(|why| Failure::of(Check::Usage, format!("timeout: {why}")))?;
        waited(call, self.id.as_deref(), limit.unwrap_or(limits::WAIT))
    }
}

fn waited(call: &Call, target: Option<&str>, limit: Span) -> Result<Value> {
    let waited = wait::wait(&call.dir, call, target, limit)?.deliver(call);
    call.refuse(waited.refusal);
    call.with_board(|cx| match (waited.started, waited.requests.as_slice()) {
        (Some(done), _) => started(call, cx, done),
        (None, [only]) => Ok(only.json()),
        (None, _) => Ok(json::task(&waited.task)),
    })
}

/// Extend your grant, also after it has expired. Approvals that have lapsed are asked for again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Renew {
    /// Any unique beginning of the task's id. Default: the task of this branch
    id: Option<String>,
    /// How long it lasts from now, such as 45m or 2d. Default: 8h
    ttl: Option<String>,
    /// A note for the task's history
    #[serde(default)]
    note: String,
}

impl Tool for Renew {
    const NAME: &str = "cc_renew";
    const TITLE: &str = "Renew the grant";
    const EFFECT: Effect = Effect::Adds;
    const COMMANDS: &[&str] = &["renew"];

    fn run(self, call: &Call) -> Result<Value> {
        let ttl = span(self.ttl.as_deref())?;
        call.with_board(|cx| Ok(json::task(&work::renew(cx, self.id.as_deref(), ttl, self.note)?)))
    }
}
