//! `redact`.

use clap::Args;
use cycle_core::limits;
use cycle_ops::{Result, commands::redact};

use crate::{Reply, Terminal, reply::GOOD};

#[derive(Args)]
pub(crate) struct RedactArgs {
    /// A task, a decision, or the topic of a playbook
    id: String,
    /// The exact text, of one line or several; `-` reads it from standard input, which keeps it out of the shell's history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    text: String,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl RedactArgs {
    pub(super) fn run(self, terminal: &Terminal) -> Result<Reply> {
        let text = if self.text == "-" { terminal.read("-".as_ref(), limits::FIELD_BYTES)? } else { self.text };
        let redacted = terminal
            .write(|cx| redact::redact(cx, &self.id, text.trim(), self.yes).map(|it| it.deliver(cx.frontend)))?;
        let mut reply = Reply::new(&redacted);
        reply
            .tagged(GOOD, "Redacted", format!("the text in {}", redacted.id))
            .field("staged", redacted.records.join("\n"));
        Ok(reply)
    }
}
