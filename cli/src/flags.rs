//! The flags that several commands share: which task, a note, and a task's answers.

use clap::Args;
use cycle_core::{Priority, QualityGate, TaskMode, Topic, task::Fields, zones::ZoneClaim};
use cycle_ops::commands::work::Edit;

#[derive(Args)]
#[command(next_help_heading = "Answers")]
pub(crate) struct Answers {
    /// What will be true when it is done
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    goal: Option<String>,
    /// What it leaves alone
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    non_goals: Option<String>,
    /// How to tell that it works; repeat for each criterion
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    criteria: Vec<String>,
    /// A zone that it will write, or only read; repeat for each
    #[arg(long, value_name = "ID[:read|write]", value_delimiter = ',')]
    zone: Vec<ZoneClaim>,
    /// Declare no zones
    #[arg(long, conflicts_with = "zone")]
    no_zones: bool,
    /// The playbooks that it is handed and adds to
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    topics: Vec<Topic>,
    /// urgent, high, medium, low or none
    #[arg(long)]
    priority: Option<Priority>,
    /// The evidence that a close needs: none, "visual review", "API contract check", "regression suite" or "QA sign-off"
    #[arg(long)]
    gate: Option<QualityGate>,
    /// standard, or spike for an experiment of at most 7 days
    #[arg(long)]
    mode: Option<TaskMode>,
    /// A task to finish first; repeat for each
    #[arg(long, value_name = "ID")]
    after: Vec<String>,
    /// Wait for no other task
    #[arg(long, conflicts_with = "after")]
    no_after: bool,
}

/// A list that replaces the task's, if it was given or is to be emptied.
fn given<T>(items: Vec<T>, emptied: bool) -> Option<Vec<T>> {
    (emptied || !items.is_empty()).then_some(items)
}

impl Answers {
    pub(crate) fn into_edit(self, title: Option<String>) -> Edit {
        let fields = Fields {
            title,
            goal: self.goal,
            non_goals: self.non_goals,
            acceptance_criteria: given(self.criteria, false),
            affected_zones: given(self.zone, self.no_zones),
            topics: given(self.topics, false),
            priority: self.priority,
            quality_gate: self.gate,
            mode: self.mode,
            after: None,
        };
        Edit { fields, after: given(self.after, self.no_after) }
    }
}

#[derive(Args)]
pub(crate) struct Which {
    /// Any unique beginning of a task's id [default: the task of this branch]
    pub id: Option<String>,
}

#[derive(Args)]
pub(crate) struct Note {
    /// A note for the task's history
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    pub note: String,
}
