//! `watch`.

use std::{
    process::{Command, Stdio},
    thread,
};

use clap::Args;
use cycle_core::{Span, limits, text};
use cycle_ops::{Frontend, Result, commands::watch::Watch};

use crate::{Reply, Terminal};

/// The most desktop notifications for one poll.
const SHOWN: usize = 5;

#[derive(Args)]
pub(crate) struct WatchArgs {
    /// How often to ask the remote [default: 10s]
    #[arg(long, value_name = "DURATION")]
    every: Option<Span>,
    /// Raise no desktop notification
    #[arg(long)]
    no_desktop: bool,
}

impl WatchArgs {
    pub(super) fn run(self, terminal: &Terminal) -> Result<Reply> {
        let every = self.every.unwrap_or(limits::WATCH_EVERY);
        let what = if terminal.open()?.has_remote() { "the remote" } else { "this clone, which has no remote," };
        terminal.prompt(&format!("Watching {what} every {every}. Ctrl-C stops it."));
        let mut watch = Watch::new(every);
        loop {
            let round = watch.poll(&terminal.dir, terminal);
            round.failure.iter().for_each(|it| terminal.warn(&format!("{}; trying again less often", it.summary())));
            if round.has_recovered {
                terminal.prompt("In step again.");
            }
            for (position, item) in round.news.iter().enumerate() {
                if terminal.show(Reply::new(item).news(item)).is_err() {
                    return Ok(Reply::default());
                }
                if !self.no_desktop && position < SHOWN {
                    raise(&terminal.hidden.borrow().hide(&item.message));
                }
            }
            thread::sleep(round.pause);
        }
    }
}

/// The text is an argument of its own, and no shell or script sees it. A machine with no desktop shows nothing.
fn raise(message: &str) {
    let (message, is_mac) = (text::clipped(message, 300), cfg!(target_os = "macos"));
    let mut command = Command::new(if is_mac { "osascript" } else { "notify-send" });
    if is_mac {
        let script = ["on run argv", r#"display notification (item 1 of argv) with title "cycle""#, "end run"];
        command.args(script.iter().flat_map(|line| ["-e", line])).args(["--", &message]);
    } else {
        // The body may hold markup, and notify-send reads escapes in it.
        let plain = message.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\");
        command.args(["--app-name=cycle", "--", "cycle", &plain]);
    }
    if let Ok(mut child) = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        thread::spawn(move || child.wait());
    }
}
