//! What `feed --list`, `--retract` and `--accept` print.

use cycle_core::{
    playbook::{Bullet, Playbook},
    text,
    views::json,
};
use cycle_ops::{Context, commands::playbooks::Reviewed, views};

use crate::{Reply, reply::GOOD};

pub(super) fn list(playbook: &Playbook) -> Reply {
    let row = |it: &Bullet, status: &str| [it.at.date(), it.author(), status.into(), it.text.clone()];
    let status = |it| if playbook.is_for_every_task() && !playbook.is_reviewed(it) { "proposed" } else { "in use" };
    let rows = playbook.bullets.iter().chain(&playbook.proposed).map(|it| row(it, status(it)));
    let rows = rows.chain(playbook.waiting.iter().map(|it| row(it, "a guest's")));
    let retracted =
        playbook.retracted.iter().map(|it| row(&it.bullet, &format!("retracted by {}", it.by.person_or_agent())));
    let mut reply = Reply::new(json::playbook(playbook));
    reply.table(["DATE", "BY", "STATUS", "LESSON"], rows.chain(retracted));
    if let Some(proposal) = &playbook.proposed_always {
        reply.line(format!("An agent of {} proposes that every task be handed this playbook.", proposal.by));
    }
    reply
}

pub(super) fn done(cx: &Context, reviewed: &Reviewed, verb: &str) -> Reply {
    let mut reply = Reply::new(reviewed);
    if reviewed.lessons.is_empty() {
        reply.line(format!("No lesson on {} waits for that.", reviewed.topic));
        return reply;
    }
    reviewed.lessons.iter().for_each(|lesson| _ = reply.tagged(GOOD, verb, text::clipped(lesson, 200)));
    written(&mut reply, cx, &reviewed.records, false);
    reply
}

pub(super) fn written(reply: &mut Reply, cx: &Context, records: &[String], waiting: bool) {
    reply.field("wrote", records.join("\n"));
    if !waiting && !views::stages_playbooks(cx) {
        reply.field("playbook", "on the board; `cycle pull` stages it on the trunk, or on a branch with no task");
    }
}
