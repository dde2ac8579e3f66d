//! The playbooks: the lessons that agents receive, by topic.

use cycle_core::{
    event::Citation,
    playbook::{Bullet, Playbook},
};
use cycle_ops::{Context, Result, commands::queries};
use maud::{Markup, html};

use super::{Route, Viewer, icons::Icon, markdown, parts};

pub(crate) fn page(cx: &Context, viewer: &Viewer) -> Result<Markup> {
    cx.require_fetched()?;
    let playbooks = queries::playbooks(cx)?;
    Ok(html! {
        (parts::heading(
            "Playbooks",
            "Cited lessons by topic. A task is handed the playbooks of its topics when it starts.",
        ))
        @if playbooks.is_empty() {
            (parts::empty(Icon::Book, "No playbooks yet", parts::message(
                "Draft some from the repository with `cycle seed`, or write down a lesson when you close a task."
            )))
        } @else {
            nav.row aria-label="Topics" {
                @for Playbook { topic, .. } in &playbooks { a.badge href={ "#topic-" (topic) } { (topic) } }
            }
        }
        @for it in &playbooks { (playbook(it, viewer)) }
    })
}

fn playbook(playbook: &Playbook, viewer: &Viewer) -> Markup {
    let form = |verb: &str, bullet: &Bullet, button: Markup| {
        let fields = html! { input type="hidden" name="key" value=(bullet.text); (button) };
        parts::form(viewer, &format!("/playbooks/{}/{verb}", playbook.topic), fields)
    };
    let controls = |bullet: &Bullet, is_proposed: bool| {
        html! {
            @if is_proposed && viewer.person { (form("accept", bullet, html! { button.primary { "Accept" } })) }
            (form("retract", bullet, html! { button.danger { "Retract" } }))
        }
    };
    html! {
        section.stack id={ "topic-" (playbook.topic) } {
            h2.row { (playbook.topic) @if playbook.always { (parts::badge("accent", "every task gets it")) } }
            ul.panel.lessons {
                @for text in &playbook.imported {
                    li { (parts::badge("warn", "imported, not verified")) (markdown::render(text)) }
                }
                @for it in playbook.bullets.iter().chain(&playbook.proposed) {
                    @let is_proposed = playbook.is_for_every_task() && !playbook.is_reviewed(it);
                    (bullet(it, is_proposed.then_some("proposed: a person has to accept it"), controls(it, is_proposed), viewer))
                }
                @for it in &playbook.waiting { (bullet(it, Some("joins once its author is admitted"), Markup::default(), viewer)) }
            }
        }
    }
}

fn bullet(bullet: &Bullet, waits: Option<&str>, controls: Markup, viewer: &Viewer) -> Markup {
    html! {
        li {
            (markdown::render(&bullet.text))
            div.row.muted {
                @for cite in &bullet.cites {
                    @match cite {
                        Citation::Path(path) => code { (path) },
                        Citation::Task { id, .. } => a href=(viewer.link(&Route::Task(id.to_string()))) { (id) },
                    }
                }
                @if let Some(why) = waits { (parts::badge("warn", why)) }
                span.push { (bullet.by) " · " (parts::time(bullet.at, viewer)) }
                (controls)
            }
        }
    }
}
