//! `cycle demo`: a narrated run of the real commands, in scratch clones with scratch keys.

mod runner;
mod story;

use clap::Subcommand;
use cycle_ops::Result;
use serde_json::json;

use super::{Reply, Terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Watch a small team use cycle, in scratch clones
    ///
    /// It runs this program and git for real, in a temporary folder with keys of its own, and touches nothing else.
    #[command(after_help = "Example:\n  cycle demo --keep")]
    Demo {
        /// Keep the scratch clones, to look around in
        #[arg(long)]
        keep: bool,
    },
}

impl Command {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Reply> {
        let Self::Demo { keep } = self;
        let mut runner = runner::Runner::new(!terminal.json)?;
        story::memory(&mut runner)?;
        story::governance(&mut runner)?;
        let (steps, kept) = runner.finish(keep);
        let mut reply = Reply::new(json!({"steps": steps, "kept": kept}));
        reply
            .blank()
            .field("kept in", kept.unwrap_or_default().display())
            .next("cycle init, in a repository of your own");
        Ok(reply)
    }
}
