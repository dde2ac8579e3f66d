//! `sign-off`.

use std::io::Write;

use clap::Args;
use cycle_core::{
    Check, Failure,
    text::{self, count},
    views::json,
};
use cycle_ops::{
    Error, Frontend, Result, WriteContext,
    commands::{sign_off, sync},
};
use serde_json::json;

use crate::{reply::Reply, terminal::Terminal};

#[derive(Args)]
pub(crate) struct SignOffArgs {
    /// A task, a branch or a commit [default: this branch]
    #[arg(value_name = "ID|BRANCH")]
    target: Option<String>,
    /// The branch that it is to be merged into [default: the trunk]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Sign without asking
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    share: super::answer::Share,
}

impl SignOffArgs {
    pub(crate) fn run(self, cx: &mut WriteContext, terminal: &Terminal) -> Result<Reply> {
        if self.share.sync {
            self.share.before(cx, terminal);
            cx.or_warn(sync::fetch_branches(cx), "the branches were not fetched");
        }
        let proposed = sign_off::propose_sign_off(cx, self.target.as_deref(), self.base.as_deref())?;
        if !terminal.json || !self.yes {
            let patch = text::terminal(&proposed.patch);
            let shown = if terminal.json {
                std::io::stderr().write_all(patch.as_bytes())
            } else {
                std::io::stdout().write_all(patch.as_bytes())
            };
            shown.map_err(Error::io("standard output"))?;
        }
        let (files, zones) = (count(proposed.content.file_count(), "file"), text::list(&proposed.zones));
        let question =
            format!("Sign off this content, for {}?", if zones.is_empty() { "the guard files" } else { &zones });
        match if self.yes { Some(true) } else { terminal.confirm(&question) } {
            Some(true) => {}
            Some(false) => return Err(Failure::of(Check::Declined, "nothing was signed").into()),
            None => {
                let given = self
                    .target
                    .iter()
                    .map(|it| format!(" {}", text::shell(it)))
                    .chain(self.base.iter().map(|it| format!(" --base {}", text::shell(it))));
                let fix = format!(
                    "cycle sign-off{}{} --yes",
                    given.collect::<String>(),
                    if self.share.sync { " --sync" } else { "" }
                );
                return Err(Failure::of(Check::Confirm, format!("there is no terminal to ask: {question}"))
                    .fix(fix)
                    .into());
            }
        }
        let task = sign_off::sign_off(cx, &proposed)?.deliver(cx.frontend);
        let others: Vec<_> = proposed.other_zones.iter().map(|(zone, _)| zone).collect();
        let signed = json!({"zones": proposed.zones, "other_zones": others, "diff": json::diff(&proposed.content), "patch": proposed.patch});
        let mut reply = Reply::about(&task, "Signed off").with("signed_off", signed);
        reply
            .field(
                "content",
                format_args!("{files} of {}; later changes are not covered", text::line(&proposed.branch)),
            )
            .field("zones", zones);
        for (zone, needed, owners) in &proposed.shared_zones {
            reply.field("needs", format_args!("{needed} sign-offs of {zone}, among {owners}"));
        }
        for (zone, owners) in &proposed.other_zones {
            reply.field("not yours", format_args!("{zone}, owned by {owners}"));
        }
        Ok(reply.refusing(self.share.after(cx, terminal)))
    }
}
