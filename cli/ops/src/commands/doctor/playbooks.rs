//! Whether what the playbooks cite is still there.

use cycle_core::text;

use super::{
    row::{Row, or_ok},
    subject::Subject,
};
use crate::{
    Result,
    commands::playbooks::{self, Stale},
};

pub(super) fn citations(subject: &Subject) -> Result<Vec<Row>> {
    let Some((cx, _)) = subject.board().zip(subject.repo.work_tree()) else { return Ok(Vec::new()) };
    let row = |Stale { topic, text, cite }| {
        let message = format!("{topic} cites {cite}, which is not here: {:?}", text::clipped(&text, 60));
        let news = text::shell(&format!("{cite} is now …"));
        Row::warning(message, format!("pull, or say what became of it: cycle feed {topic} {news} --cite PATH"))
    };
    Ok(or_ok(playbooks::stale_citations(cx)?.into_iter().map(row).collect(), "no playbook has a stale citation"))
}
