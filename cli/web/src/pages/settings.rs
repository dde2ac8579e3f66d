//! The mode, the members, and the changes that led to them.

use cycle_core::{Mode, Role, authority::MemberKey, text};
use cycle_ops::{
    Context, Result,
    commands::{
        ledger,
        members::{self, KeyRow},
    },
};
use maud::{Markup, html};

use super::{Route, Viewer, parts};
use crate::seen::Seen;

/// This machine's person key, if it is a member's.
pub(crate) fn person<'a>(cx: &'a Context) -> Option<&'a MemberKey> {
    cx.roster().person(cx.keys.person().ok()??.id)
}

/// The form that removes a key, or all the keys of an address.
pub(crate) fn removal(cx: &Context, who: &str, verb: &str, seen: &Seen, viewer: &Viewer) -> Markup {
    parts::form(
        viewer,
        "/members/remove",
        html! {
            input type="hidden" name="key" value=(who);
            (parts::seen(seen))
            (parts::passphrase(cx))
            button.danger { (verb) }
            label.check { input type="checkbox" name="sure" required; "for good" }
        },
    )
}

fn manage(cx: &Context, row: &KeyRow, seen: &Seen, viewer: &Viewer) -> Markup {
    html! {
        details.fold id={ "manage-" (row.fingerprint) } {
            summary { "Change" }
            div.stack {
                @if !row.admin {
                    (parts::form(viewer, "/members", html! {
                        input type="hidden" name="email" value=(row.email);
                        input type="hidden" name="key" value=(row.fingerprint);
                        input type="hidden" name="admin" value="on";
                        (parts::seen(seen))
                        (parts::passphrase(cx))
                        button { "Make an admin" }
                    }))
                }
                (removal(cx, row.email.as_str(), "Remove", seen, viewer))
            }
        }
    }
}

pub(crate) fn page(cx: &Context, viewer: &Viewer) -> Result<Markup> {
    let roster = cx.roster();
    let may_set = viewer.person && !viewer.exported && person(cx).is_some_and(|me| me.admin);
    let (seen, format) = (Seen::authority(cx)?, roster.format());
    let chosen = viewer.for_form("/mode").value("mode").and_then(|it| it.parse().ok()).unwrap_or(roster.mode());
    let groups: Vec<_> = roster.policies().flat_map(|policy| &policy.zones.groups).collect();
    let modes = html! {
        fieldset.tiles disabled[!may_set] aria-label="Mode" {
            @for mode in Mode::ALL {
                label.panel.choice {
                    input type="radio" name="mode" value=(mode) checked[*mode == chosen];
                    span {
                        strong { (mode) }
                        span.fix {
                            @match mode {
                                Mode::Memory => "Tasks, history and playbooks are kept. Zones do not bind a running task.",
                                Mode::Governance => "A zone opens only to a task that declared it, and a high-risk one only with its owner's approval. Choosing it publishes zones.yml, or proposed zones if that has none. Tasks that run now stay unbound.",
                            }
                        }
                    }
                }
            }
        }
    };
    Ok(html! {
        (parts::heading("Settings", "The policy and the members are signed events, shared with every clone."))
        section.stack {
            h2 { "Mode" }
            @if may_set {
                (parts::form(viewer, "/mode", html! {
                    (modes) (parts::seen(&seen)) (parts::passphrase(cx)) button.primary { "Set mode" }
                }))
            }
            @else { (modes) (parts::person_only(viewer, "set the mode")) }
            p.muted {
                "Admins set the policy: " (text::list(roster.admins())) ". A grant lasts at most " (parts::span(roster.max_ttl())) "."
                " The board has format " (format) "."
                @if format < cycle_core::limits::FORMAT { " An admin raises it with " code { "cycle format upgrade" } "." }
            }
        }
        section.stack {
            h2 { "Members" }
            div.scroll { table {
                thead { tr { th { "Address" } th { "Key" } th { "Fingerprint" } th { "Status" } } }
                tbody { @for row in members::members(cx)? { tr {
                    td { span.state { (parts::avatar(row.email.as_str())) (row.email) } }
                    td { (row.role) }
                    td.id { (row.fingerprint) }
                    td { div.row {
                        @match row.status {
                            "waiting" => a.badge.accent href=(viewer.link(&Route::Inbox)) { "waiting" },
                            "removed" => (parts::badge("bad", "removed")),
                            status => (parts::badge("", if row.admin { "admin" } else { status })),
                        }
                        @if row.here && !viewer.exported { (parts::badge("good", "this machine")) }
                        @if may_set && row.status == "member" && row.role == Role::Person { (manage(cx, &row, &seen, viewer)) }
                    } }
                } } }
            } }
            p.muted {
                (parts::message(
                    "A teammate asks to join with `cycle pair`.",
                ))
            }
        }
        @if !groups.is_empty() {
            section.stack.groups {
                h2 { "Groups" }
                dl.facts { @for (name, members) in groups { dt { "@" (name) } dd { (text::list(members)) } } }
            }
        }
        section.stack {
            h2 { "Changes of members and policy" }
            div.scroll { table {
                thead { tr { th { "Change" } th { "Signed by" } th { "When" } } }
                tbody { @for row in ledger::ledger(cx)?.iter().rev() { tr {
                    td { (row.change) }
                    td { @if let Some(by) = &row.by { (by) } @else { span.id { (row.fingerprint) } } }
                    td { (parts::time(row.time, viewer)) }
                } } }
            } }
        }
    })
}
