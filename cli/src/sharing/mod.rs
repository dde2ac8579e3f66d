//! The commands that share the board, and that read it as a whole.

mod export;
mod fsck;
mod redact;
mod sync;
mod watch;

use clap::Subcommand;
use cycle_ops::Result;

use super::{Reply, Terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Exchange events with a remote, and refresh the grant, the block and the records
    ///
    /// Afterwards both sides have the events of both. Other tasks' records are written for reading, and stay out of
    /// `git status`. A record that git tracks is left as it is.
    #[command(after_help = "Example:\n  cycle sync\n  cycle sync --bundle /media/usb/board.bundle")]
    Sync(sync::SyncArgs),
    /// Fetch events, push nothing, and bring every record up to date
    ///
    /// Records that git tracks are rewritten too, and staged.
    #[command(after_help = "Example:\n  cycle pull --write-missing")]
    Pull(sync::PullArgs),
    /// Keep this clone in step with its remote, and tell the news, until Ctrl-C
    ///
    /// With --json it prints one line for each piece of news. It stages nothing.
    #[command(after_help = "Example:\n  cycle watch\n  cycle watch --every 1m --no-desktop")]
    Watch(watch::WatchArgs),
    /// Print the board, or one task, as one document
    ///
    /// It is read from the event refs alone, so clones with the same events print the same bytes. It needs no key, and
    /// works in a bare repository.
    #[command(
        after_help = "Example:\n  cycle export --audits --out board.md\n  cycle export --format html --out board.html\n  cycle export CC-7K2M9Q --format json"
    )]
    Export(export::ExportArgs),
    /// Hide text of a task, a decision or a playbook in every view (a person's command)
    ///
    /// The bytes stay in git, in every clone, so a secret must still be rotated.
    #[command(after_help = "Example:\n  cycle redact CC-7K2M9Q --text 'hunter2' && cycle sync")]
    Redact(redact::RedactArgs),
    /// Verify every event, and report damage and events that have no effect
    ///
    /// Exits 1 if events are missing or corrupt, or if the index differs from them. Anyone who can push can add a
    /// forged, rejected or unknown event, so those are listed and do not fail.
    #[command(after_help = "Example:\n  cycle fsck")]
    Fsck,
}

impl Command {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Reply> {
        match self {
            Self::Sync(arguments) => arguments.run(terminal),
            Self::Pull(arguments) => arguments.run(terminal),
            Self::Watch(arguments) => arguments.run(terminal),
            Self::Export(arguments) => arguments.run(terminal),
            Self::Redact(arguments) => arguments.run(terminal),
            Self::Fsck => fsck::run(terminal),
        }
    }
}
