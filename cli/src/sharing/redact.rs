//! `redact`.

use clap::Args;
use cycle_core::limits;
use cycle_ops::{Result, commands::redact};

use crate::{
    Reply, Terminal,
    reply::{GOOD, WARNING},
};

const WARNING_TEXT: &str = "the bytes stay in git, in every clone and on the remote, and older versions of cycle still \
show them. If this was a secret, rotate it now.";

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
        let redacted = terminal.write(|cx| redact::redact(cx, &self.id, text.trim(), self.yes))?;
        let mut reply = Reply::new(&redacted).with("warning", WARNING_TEXT);
        reply
            .tagged(GOOD, "Redacted", format!("the text in {}", redacted.id))
            .field("staged", redacted.records.join("\n"));
        reply.tagged(WARNING, "warning:", WARNING_TEXT);
        for id in &redacted.elsewhere {
            reply.next(format!("{id} has the same text: cycle redact {id} --text TEXT"));
        }
        if redacted.has_remote {
            reply.next("cycle sync");
        }
        Ok(reply)
    }
}
