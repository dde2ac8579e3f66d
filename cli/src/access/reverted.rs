//! What `reverted` prints.

use cycle_core::text;
use cycle_ops::{Context, Result, Revert, commands::reverted};
use serde_json::{Value, json};

use crate::{Reply, reply::GOOD};

fn revert_json(revert: &Revert) -> Value {
    let files: Vec<_> = revert.files.iter().map(|file| json!({"path": file.path, "change": file.change})).collect();
    json!({"number": revert.number, "at": revert.at, "files": files})
}

fn changed_files(revert: &Revert) -> String {
    let changes = revert.files.iter().map(|file| format!("{} {}", file.change, text::line(&file.path)));
    text::some_of(&changes.collect::<Vec<_>>())
}

pub(super) fn run(cx: &Context, restore: Option<u32>) -> Result<Reply> {
    if let Some(number) = restore {
        let (revert, replaced) = reverted::restore(cx, number)?;
        let mut reply = Reply::new(revert_json(&revert)).with("replaced", replaced);
        reply.tagged(GOOD, "Restored:", changed_files(&revert));
        match replaced {
            Some(number) => reply.line(format_args!("What was there is kept as {number}.")),
            None => reply.line("The files were like that already."),
        };
        return Ok(reply);
    }
    let reverts = reverted::reverts(cx)?;
    let mut reply = Reply::new(reverts.iter().map(revert_json).collect::<Vec<_>>());
    let Some(last) = reverts.last() else {
        reply.line("Nothing was reverted in this work tree.");
        return Ok(reply);
    };
    let rows = reverts.iter().map(|revert| [revert.number.to_string(), revert.at.minute(), changed_files(revert)]);
    reply
        .table(["N", "WHEN", "WHAT THE COMMAND DID"], rows)
        .next(format_args!("cycle reverted --restore {}", last.number));
    Ok(reply)
}
