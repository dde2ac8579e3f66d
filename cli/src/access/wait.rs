//! `wait`, and the `--wait` of other commands.

use clap::Args;
use cycle_core::{Span, limits};
use cycle_ops::{
    Result,
    commands::{access::RequestReport, wait::wait},
};

use super::report::report;
use crate::{Reply, Terminal, started};

#[derive(Args)]
pub(crate) struct Flag {
    /// Share the request, and wait for its answer [default duration: 50s]
    #[arg(long, value_name = "DURATION")]
    #[allow(clippy::option_option, reason = "this is how clap spells a flag with an optional value")]
    pub wait: Option<Option<Span>>,
}

pub(crate) fn run(terminal: &Terminal, target: Option<&str>, limit: Option<Span>) -> Result<Reply> {
    let waited = wait(&terminal.dir, terminal, target, limit.unwrap_or(limits::WAIT))?.deliver(terminal);
    let is_open = waited.refusal.failures.is_empty();
    let reply = match (waited.started, waited.requests.as_slice()) {
        (Some(started), _) => started::reply(&terminal.open()?, started)?,
        (None, [only]) if is_open => report(only, "Approved"),
        (None, [only]) => Reply::new(only.json()),
        (None, all) => {
            let reply = Reply::about(&waited.task, if is_open { "Approved" } else { "Not approved:" });
            reply.with("awaited", all.iter().map(RequestReport::json).collect::<Vec<_>>())
        }
    };
    Ok(reply.refusing(waited.refusal))
}
