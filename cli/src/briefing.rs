//! `search` and `context`.

use clap::Subcommand;
use cycle_core::{text, views::context::DEFAULT_BUDGET};
use cycle_ops::{
    Hit, Result,
    commands::{briefing, queries},
};

use super::{Reply, Terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Search tasks, audit records, decisions and playbooks
    ///
    /// Every word must match. Case and accents are ignored, and no character is special.
    #[command(after_help = "Example:\n  cycle search overdue invoices\n  cycle search src/billing --limit 5")]
    Search {
        /// Words, a path or an id; after `--` if it begins with a dash
        #[arg(required = true)]
        text: Vec<String>,
        /// At most this many, the best first
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
    },
    /// Show what an agent should know: this branch's task, its zones, playbooks and related work
    #[command(after_help = "Example:\n  cycle context --budget 2000")]
    Context {
        /// The most bytes of text; what matters least is left out
        #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_BUDGET)]
        budget: usize,
    },
}

impl Command {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Reply> {
        let cx = &terminal.open()?;
        match self {
            Self::Search { text, limit } => Ok(found(&queries::search(cx, &text.join(" "), limit)?)),
            Self::Context { budget } => {
                let briefing = briefing::context(cx, budget)?;
                let mut reply = Reply::new(&briefing);
                briefing.text.lines().fold(&mut reply, Reply::line);
                Ok(reply)
            }
        }
    }
}

fn found(hits: &[Hit]) -> Reply {
    let mut reply = Reply::new(hits);
    for hit in hits {
        let flags = [(hit.guest, " [guest]"), (hit.imported, " [imported, not verified]")];
        let flags: String = flags.into_iter().filter_map(|(set, flag)| set.then_some(flag)).collect();
        let (id, title) = (&hit.id, text::clipped(&hit.title, 100));
        match (hit.state, hit.status) {
            (Some(state), _) => reply.heading(format_args!("{id} ({}){flags} · {title}", state.label())),
            (_, Some(status)) => reply.heading(format_args!("{id} (decision, {status}){flags} · {title}")),
            _ => reply.heading(format_args!("{id} (playbook){flags}")),
        };
        if !hit.snippet.is_empty() {
            reply.line(format_args!("  {}", hit.snippet));
        }
    }
    if hits.is_empty() {
        reply.line("Nothing has all of those words. Try fewer, or only their beginnings.");
    }
    reply
}
