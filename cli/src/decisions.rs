//! The commands that propose, accept and reject decisions.

use clap::{Args, Subcommand};
use cycle_core::{
    Check, DecisionStatus, Failure, Refusal,
    decision::Decision,
    event::{Proposal, Ruling},
    text,
    views::json,
};
use cycle_ops::{
    Context, Result, WriteContext,
    commands::decisions::{self, Challenge, Decided, OpenProposal},
};

use super::{
    Reply, Terminal,
    reply::{GOOD, WARNING},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List open proposals, and raise new ones from the record
    ///
    /// It raises an unzoned path that keeps changing, a zone that matches nothing, and a zone whose requests are
    /// always approved, each only once. `cycle show D-…` prints one decision in full.
    #[command(disable_help_subcommand = true)]
    #[command(after_help = "Example:\n  cycle challenge\n  cycle challenge --all")]
    Challenge {
        /// List every decision, ruled on or not, and raise nothing
        #[arg(long)]
        all: bool,
        #[command(subcommand)]
        change: Option<Change>,
    },
}

#[derive(Subcommand)]
pub(crate) enum Change {
    /// Propose a decision, for a person to rule on
    #[command(
        after_help = "Example:\n  cycle challenge propose 'Keep money in cents' \\\n    --consequence 'Floats lost a cent twice' --suggestion 'Use i64'"
    )]
    Propose {
        /// What is to be decided, in a line
        title: String,
        /// What it means for this repository
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        consequence: Option<String>,
        /// What to do
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        suggestion: Option<String>,
        /// A fact that speaks for it; repeat for each
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        evidence: Vec<String>,
        /// Where the idea comes from, such as a URL
        #[arg(long, value_name = "TEXT")]
        source: Option<String>,
    },
    /// Accept a proposal, and write its record (a person's command)
    #[command(after_help = "Example:\n  cycle challenge accept D-4D2 --reason 'Rounding bugs cost more'")]
    Accept(Verdict),
    /// Reject a proposal, so that it is not raised again (a person's command)
    #[command(after_help = "Example:\n  cycle challenge reject D-4D2 --reason 'The review is the point'")]
    Reject(Verdict),
}

#[derive(Args)]
pub(crate) struct Verdict {
    /// Any unique beginning of the decision's id
    id: String,
    /// Why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
}

/// How much of one text a list of proposals shows, and how many pieces of evidence.
const CHARS: usize = 600;
const EVIDENCE: usize = 3;

impl Command {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Reply> {
        let Self::Challenge { all, change } = self;
        terminal.write(|cx| match change {
            None if all => Ok(table(cx, &decisions::decisions(cx)?)),
            Some(_) if all => {
                let failure = Failure::of(Check::Usage, "--all lists decisions, and goes with no subcommand");
                Ok(Reply::from(Refusal::from(failure.fix("cycle challenge --all"))).with_code(2))
            }
            None => Ok(open(&decisions::challenge(cx)?)),
            Some(Change::Accept(verdict)) => decide(cx, verdict, true),
            Some(Change::Reject(verdict)) => decide(cx, verdict, false),
            Some(Change::Propose { title, consequence, suggestion, evidence, source }) => {
                let (consequence, suggestion) = (consequence.unwrap_or_default(), suggestion.unwrap_or_default());
                let decision = decisions::propose(
                    cx,
                    Proposal { title, consequence, suggestion, evidence, source, finding: None },
                )?;
                let mut reply = Reply::new(json::decision(&decision));
                match decision.status {
                    DecisionStatus::Proposed => reply.tagged(GOOD, "Proposed", headline(&decision)).next(format_args!(
                        "cycle sync, so that a person can run `cycle challenge accept {}` or reject it",
                        decision.id
                    )),
                    status => reply.line(format_args!("{} is already {status}", headline(&decision))),
                };
                Ok(reply)
            }
        })
    }
}

fn headline(decision: &Decision) -> String {
    format!("{} · {}", decision.id, text::clipped(&decision.proposal.title, 200))
}

fn decide(cx: &mut WriteContext, Verdict { id, reason }: Verdict, accepted: bool) -> Result<Reply> {
    let Decided { decision, record } =
        decisions::decide(cx, &id, Ruling { accepted, grounds: reason.unwrap_or_default() })?.deliver(cx.frontend);
    let mut reply = Reply::new(json::decision(&decision)).with("record", &record);
    reply.tagged(GOOD, if accepted { "Accepted" } else { "Rejected" }, headline(&decision));
    if accepted && decision.proposal.finding.is_some() {
        reply.line("This changes no zone.").field("to act", &decision.proposal.suggestion);
    }
    reply.field("staged", record.unwrap_or_default());
    Ok(reply)
}

/// One decision in full.
pub(crate) fn show(decision: &Decision) -> Reply {
    let (mut reply, proposal) = (Reply::new(json::decision(decision)), &decision.proposal);
    let imported = if decision.imported.is_some() { " (imported, not verified)" } else { "" };
    reply
        .heading(format_args!("{} · {}", decision.id, proposal.title))
        .field("status", format_args!("{}{imported}", decision.status))
        .origin(decision)
        .field("means", &proposal.consequence)
        .field("suggests", &proposal.suggestion)
        .field("evidence", bullets(&proposal.evidence).join("\n"))
        .field("source", proposal.source.as_deref().unwrap_or_default())
        .field("original", decision.imported.as_ref().map_or("", |imported| &imported.record));
    for ruling in &decision.rulings {
        reply.field(ruling.status.as_str(), format_args!("{} by {}\n{}", ruling.at.date(), ruling.by, ruling.grounds));
    }
    reply
}

fn bullets(evidence: &[String]) -> Vec<String> {
    evidence.iter().map(|line| format!("- {}", text::line(line))).collect()
}

impl Reply {
    fn origin(&mut self, decision: &Decision) -> &mut Self {
        let how = if decision.proposal.finding.is_some() { ", from the record" } else { "" };
        self.field("by", format_args!("{} on {}{how}", decision.by, decision.at.date()))
    }

    /// A proposal, short enough for a list. Anyone may write one, at any length.
    fn brief(&mut self, proposal: &Proposal) -> &mut Self {
        let short = |text: &str| {
            let mut lines: Vec<_> = text.lines().take(EVIDENCE + 1).map(|line| text::clipped(line, CHARS)).collect();
            lines.iter_mut().skip(EVIDENCE).for_each(|line| *line = "…".into());
            lines.join("\n")
        };
        self.field("means", short(&proposal.consequence))
            .field("evidence", short(&bullets(&proposal.evidence).join("\n")))
            .field("suggests", short(&proposal.suggestion))
    }
}

fn open(challenge: &Challenge) -> Reply {
    let mut reply = Reply::new(challenge.json());
    for OpenProposal { decision, new, outdated } in &challenge.open {
        reply.heading(format_args!("{}{}", headline(decision), if *new { " [new]" } else { "" }));
        reply.origin(decision).brief(&decision.proposal);
        if *outdated {
            reply.field("outdated", "the record no longer bears this out");
        }
        reply.blank();
    }
    for finding in &challenge.unraised {
        reply.tagged(WARNING, "Not raised:", &finding.title).brief(finding).blank();
    }
    if !challenge.unraised.is_empty() {
        reply.line("A finding goes on the board when a member runs `cycle challenge`.");
    }
    let id = match challenge.open.as_slice() {
        [] if challenge.unraised.is_empty() => {
            reply.line("No proposal is open. `cycle challenge propose TITLE` makes one; --all shows past decisions.");
            return reply;
        }
        [] => return reply,
        [one] => one.decision.id.as_str(),
        _ => "ID",
    };
    reply.next(format_args!("cycle show {id}; a person runs `cycle challenge accept {id}` or `reject {id}`"));
    reply
}

fn table(cx: &Context, decisions: &[Decision]) -> Reply {
    let mut reply = Reply::new(decisions.iter().map(json::decision).collect::<Vec<_>>());
    let row = |decision: &Decision| {
        let flags = [(decision.by.is_stranger(cx.roster()), " [guest]"), (decision.imported.is_some(), " [imported]")];
        let flags: String = flags.into_iter().filter_map(|(set, flag)| set.then_some(flag)).collect();
        let at = decision.rulings.last().map_or(decision.at, |ruling| ruling.at);
        let title = text::clipped(&decision.proposal.title, 80) + &flags;
        [decision.id.to_string(), decision.status.to_string(), at.date(), title]
    };
    match decisions {
        [] => reply.line("No decisions. `cycle challenge propose TITLE` proposes one."),
        _ => reply.table(["ID", "Status", "Date", "Title"], decisions.iter().map(row)),
    };
    reply
}
