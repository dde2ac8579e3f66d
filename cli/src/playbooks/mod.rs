//! `feed` and `seed`.

mod review;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use cycle_core::{
    Check, Failure, Topic,
    text::{self, count},
};
use cycle_ops::{
    Frontend, Result,
    commands::playbooks::{self, Feed, Seed},
};
use serde_json::json;

use super::{Reply, Terminal, reply::GOOD};

const SEED_HELP: &str = r#"The repository gives up to four topics:
  build     manifests
  ci        the checks in GitHub's and GitLab's files
  owners    CODEOWNERS
  coupling  files that change together

A draft for --from is JSON. Each claim cites at least one task id, or path from the root of the repository. A claim with a citation that does not exist is dropped, and named.
  {"claims": [
    {"topic": "billing", "text": "Amounts are whole cents.", "cites": ["src/billing/invoice.rs"]}
  ]}

Example:
  cycle seed
  cycle seed --topics build,ci --yes
  cycle seed --from draft.json --yes"#;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add a cited claim to a topic's playbook, or take one back
    ///
    /// In a playbook that every task is handed, an agent's lesson is a proposal until a person accepts it.
    #[command(
        after_help = "Example:\n  cycle feed billing 'Amounts are whole cents' --cite src/billing/invoice.rs\n  \
        cycle feed billing --always\n  cycle feed billing --retract 'whole cents'"
    )]
    Feed(FeedArgs),
    /// Draft playbooks from the repository, or from an agent's draft
    #[command(after_help = SEED_HELP)]
    Seed(SeedArgs),
}

#[derive(Args)]
pub(crate) struct FeedArgs {
    /// Letters, digits and dashes
    topic: String,
    /// What the next task on this topic should know
    #[arg(required_unless_present_any = ["always", "no_always", "retract", "accept", "list"])]
    text: Option<String>,
    /// A file, folder or task that bears it out; repeat for each [default: this branch's task]
    #[arg(long, value_name = "PATH|ID", requires = "text")]
    cite: Vec<String>,
    /// Hand this playbook to every task, and name it in AGENTS.md; from an agent, propose that
    #[arg(long)]
    always: bool,
    /// Hand it only to the tasks on its topic again
    #[arg(long, conflicts_with = "always")]
    no_always: bool,
    /// Take back the lesson with this text, or with this part of it; the history keeps it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with_all = ["text", "always", "no_always"])]
    retract: Option<String>,
    /// Accept the agent's lesson that TEXT names, or all of them (a person's command)
    #[arg(long, conflicts_with_all = ["cite", "always", "no_always", "retract"])]
    accept: bool,
    /// List the lessons with their authors, the proposed and the retracted ones too
    #[arg(long, conflicts_with_all = ["text", "always", "no_always", "retract", "accept"])]
    list: bool,
}

#[derive(Args)]
pub(crate) struct SeedArgs {
    /// Keep only these topics, with commas between
    #[arg(long, value_delimiter = ',')]
    topics: Vec<Topic>,
    /// Take the claims from this file, or from standard input for `-`
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Write the draft without asking
    #[arg(long, short)]
    yes: bool,
}

impl Command {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Reply> {
        match self {
            Self::Feed(FeedArgs { topic, list: true, .. }) => {
                Ok(review::list(&playbooks::playbook(&terminal.open()?, &topic)?))
            }
            Self::Feed(FeedArgs { topic, retract: Some(text), .. }) => terminal.write(|cx| {
                let reviewed = playbooks::retract(cx, &topic, &text)?;
                Ok(review::done(cx, &reviewed, "Retracted"))
            }),
            Self::Feed(FeedArgs { topic, text, accept: true, .. }) => terminal.write(|cx| {
                let reviewed = playbooks::accept_lessons(cx, &topic, text.as_deref())?;
                Ok(review::done(cx, &reviewed, "Accepted"))
            }),
            Self::Feed(args) => feed(terminal, args),
            Self::Seed(args) => seed(terminal, &args),
        }
    }
}

fn feed(terminal: &Terminal, FeedArgs { topic, text, cite, always, no_always, .. }: FeedArgs) -> Result<Reply> {
    let (has_text, always) = (text.is_some(), (always || no_always).then_some(always));
    terminal.write(|cx| {
        let fed = playbooks::feed(cx, Feed { topic, text, cites: cite, always })?.deliver(cx.frontend);
        let (mut reply, topic) = (Reply::new(&fed), &fed.topic);
        if fed.added {
            reply.tagged(GOOD, "Fed", format!("{topic}, citing {}", text::some_of(&fed.cites)));
        } else if has_text {
            reply.line(format!("The playbook on {topic} already has this."));
        }
        fed.accepted.iter().for_each(|text| _ = reply.tagged(GOOD, "Accepted", text::clipped(text, 200)));
        if fed.proposed {
            reply.line("This reaches every task only once a person accepts it.");
        } else if always.is_some() {
            reply.line(match fed.always || *topic == Topic::general() {
                true => format!("Every task is handed the playbook on {topic}."),
                false => format!("Only tasks with the topic {topic} are handed its playbook."),
            });
        }
        review::written(&mut reply, cx, &fed.records, fed.waiting);
        Ok(reply)
    })
}

fn listing(seed: &Seed) -> String {
    let mut lines = String::new();
    for (topic, claims) in &seed.claims {
        lines += &format!("{topic}\n");
        for claim in claims {
            lines += &text::line(&format!("  - {} ({})", claim.text, text::list(&claim.cites)));
            lines += "\n";
        }
        lines += "\n";
    }
    for dropped in &seed.dropped {
        lines += &format!("dropped: {:?}: {}\n", text::clipped(&dropped.claim.text, 60), dropped.why);
    }
    lines
}

fn seed(terminal: &Terminal, args: &SeedArgs) -> Result<Reply> {
    terminal.write(|cx| {
        let from = args.from.as_deref().map(|file| terminal.read(file, cycle_core::limits::BODY_BYTES)).transpose()?;
        let seed = playbooks::draft_seed(cx, from.as_deref(), &args.topics)?;
        let claims = seed.claims.iter().flat_map(|(topic, claims)| claims.iter().map(move |claim| (topic, claim)));
        let claims: Vec<_> = claims
            .map(|(topic, claim)| {
                let cites: Vec<_> = claim.cites.iter().map(ToString::to_string).collect();
                json!({"topic": topic, "text": claim.text, "cites": cites})
            })
            .collect();
        let (listing, is_empty) = (listing(&seed), claims.is_empty());
        let sum = format!("{} to {}", count(claims.len(), "claim"), count(seed.claims.len(), "playbook"));

        let asks = !(is_empty || args.yes || terminal.json);
        let answer = asks.then(|| terminal.confirm(&format!("{listing}Add {sum}?"))).flatten();
        let writes = !is_empty && (args.yes || answer == Some(true));
        let records = if writes { playbooks::write_seed(cx, &seed)?.deliver(cx.frontend) } else { Vec::new() };

        let mut reply = Reply::new(json!({"claims": claims, "known": seed.known, "dropped": seed.dropped,
        "written": writes, "waiting": seed.waiting, "records": records}));
        if answer.is_none() {
            listing.lines().for_each(|line| _ = reply.line(line));
        }
        if writes {
            review::written(reply.tagged(GOOD, "Added", sum), cx, &records, seed.waiting);
        } else if !is_empty {
            reply.line("Nothing was written.").next(format!("run this with --yes to add {sum}"));
        } else if seed.known > 0 {
            reply.line(format!(
                "Nothing to add: the playbooks already have {} of the draft.",
                count(seed.known, "claim")
            ));
        } else if seed.dropped.is_empty() {
            reply
                .line("Nothing was found to cite, so no playbook is written.")
                .next("cycle seed --help, for an agent's draft");
        } else {
            let failure = Failure::of(Check::Draft, "every claim of the draft was dropped");
            return Ok(reply.refusing(failure.fix("cite paths from the root of the repository, or task ids").into()));
        }
        Ok(reply)
    })
}
