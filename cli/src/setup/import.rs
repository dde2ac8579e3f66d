//! `import`, and what `init` says when it ran one.

use std::path::Path;

use cycle_core::text;
use cycle_ops::{
    Result,
    commands::import::{self, Imported},
};

use crate::{
    Reply, Terminal,
    reply::{GOOD, WARNING},
};

/// How many remarks are printed. `--json` has them all.
const REMARKS: usize = 20;

pub(crate) fn run(terminal: &Terminal, dir: Option<&Path>) -> Result<Reply> {
    let done = terminal.write(|cx| import::import(cx, dir))?;
    let mut reply = Reply::new(&done);
    report(&mut reply, &done);
    Ok(reply)
}

pub(crate) fn report(reply: &mut Reply, done: &Imported) {
    let counts = [
        (done.tasks, "task"),
        (done.audits, "audit record"),
        (done.playbooks, "playbook"),
        (done.decisions, "decision"),
    ];
    let added = text::list(counts.into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| text::count(n, noun)));
    if added.is_empty() {
        reply.line("Nothing new to import.");
    } else {
        reply.tagged(GOOD, "Imported", format_args!("{added}, marked as not verified"));
    }
    if done.known > 0 {
        reply.field("known", format_args!("{}, imported before or written by cycle", text::count(done.known, "file")));
    }
    reply.field("skipped", text::some_of(&done.skipped));
    for remark in done.remarks.iter().take(REMARKS) {
        reply.tagged(WARNING, "warning:", remark);
    }
    if done.remarks.len() > REMARKS {
        reply.tagged(WARNING, "warning:", format_args!("and {} more like these", done.remarks.len() - REMARKS));
    }
    if !done.changed.is_empty() {
        let files = text::some_of(&done.changed);
        reply.tagged(WARNING, "warning:", format_args!("changed since the import, and not taken again: {files}"));
        reply.next("put what matters in them on the board, with `cycle scope`, `cycle note` or `cycle challenge`");
    }
    if !done.old_settings.is_empty() {
        let files = text::list(&done.old_settings);
        reply.next(format_args!("remove CommitCycle's hook and MCP server from {files}, then run `cycle init` again"));
    } else if !added.is_empty() {
        reply.next("turn off CommitCycle's hook and MCP server wherever they are set up: they do not know this board");
    }
    if !added.is_empty() {
        reply.next("cycle sync shares the records; cycle pull --write-missing rewrites their files, ready to commit");
    }
}
