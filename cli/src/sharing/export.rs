//! `export`.

use std::{
    fs::File,
    io::{BufWriter, ErrorKind, IsTerminal, Write, stdout},
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use cycle_core::views::export;
use cycle_ops::{Error, Frontend, Progress, Result, commands};
use serde_json::json;

use crate::{Reply, Terminal, reply::GOOD};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    #[value(alias = "md")]
    Markdown,
    Json,
    /// The board's pages, read-only, in one file that needs no network
    Html,
}

#[derive(Args)]
pub(crate) struct ExportArgs {
    /// One task, with its audit records in full [default: the whole board]
    id: Option<String>,
    /// Give every audit record in full, as HTML always does
    #[arg(long)]
    audits: bool,
    /// The document's format [default: markdown, or json with --json]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Write to FILE instead of standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl ExportArgs {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Reply> {
        let cx = &cycle_ops::open_refs(&terminal.dir, terminal)?;
        let what = commands::export::plan_export(cx, self.id.as_deref(), self.audits)?;
        let out = self.out.filter(|out| out.as_os_str() != "-");
        // With `--json`, whatever goes to standard output is JSON.
        let default = if terminal.json { Format::Json } else { Format::Markdown };
        let format = self.format.filter(|_| !terminal.json || out.is_some()).unwrap_or(default);
        let is_on_screen = out.is_none() && stdout().is_terminal();
        let progress = if is_on_screen { Progress::hidden() } else { terminal.progress("exporting", 0) };
        let write_to = |sink: &mut dyn Write, name: &Path| {
            let mut sink = BufWriter::with_capacity(1 << 16, sink);
            let write = |piece: &str| sink.write_all(piece.as_bytes()).map_err(Error::io(name));
            match format {
                Format::Markdown => commands::export::export(cx, &what, export::Format::Markdown, &progress, write),
                Format::Json => commands::export::export(cx, &what, export::Format::Json, &progress, write),
                Format::Html => cycle_web::export_html(cx, &what, &progress, write),
            }?;
            sink.flush().map_err(Error::io(name))
        };
        let Some(out) = out else {
            return match write_to(&mut stdout(), Path::new("standard output")) {
                // A closed pipe, as with `head`, is not a failure.
                Err(Error::Io { source, .. }) if source.kind() == ErrorKind::BrokenPipe => Ok(Reply::default()),
                written => written.map(|()| Reply::default()),
            };
        };
        write_to(&mut File::create(terminal.dir.join(&out)).map_err(Error::io(&out))?, &out)?;
        let mut reply = Reply::new(json!({"out": out.to_string_lossy()}));
        reply.tagged(GOOD, "Exported", format!("to {}", out.display()));
        Ok(reply)
    }
}
