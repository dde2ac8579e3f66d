//! The zone map, and who holds each zone open now.

use cycle_core::{Mode, task::Task, zones::Zone};
use cycle_ops::{
    Context, Result,
    board::{
        grants::{self, ActiveGrant},
        zone_map,
    },
    commands::{policy, queries},
};
use maud::{Markup, html};

use super::{Route, Viewer, icons::Icon, parts};

pub(crate) fn page(cx: &Context, viewer: &Viewer) -> Result<Markup> {
    // An export has the published map alone: `zones.yml` and the clock are this clone's.
    let local = if viewer.exported { Ok(None) } else { zone_map::local(cx) };
    let running = if viewer.exported { Vec::new() } else { queries::running(cx)? };
    let report = (!viewer.exported && local.is_ok()).then(|| policy::zones(cx)).transpose()?;
    let maps = zone_map::maps(cx, &local);
    let zones = maps.zones();
    let mut grants = Vec::new();
    for task in &running {
        grants.extend(grants::active(cx, task)?.into_iter().filter(|grant| !grant.expired).map(|grant| (task, grant)));
    }
    Ok(html! {
        (parts::heading("Zones", "The paths that an agent may change only under a grant, and who answers for them."))
        @if let Err(failure) = &local { (parts::callout("bad", parts::refusal(&failure.clone().into()))) }
        @if cx.roster().mode() == Mode::Memory && !zones.is_empty() {
            (parts::callout(
                "accent",
                "This board is in memory mode, where zones do not bind a running task. An admin changes that in Settings.",
            ))
        }
        @if let Some(report) = &report {
            @if !report.published {
                (parts::callout("warn", html! {
                    p {
                        (parts::message(
                            "`zones.yml` differs from the published map. An admin publishes it with `cycle zones publish`.",
                        ))
                    }
                    @for loosening in &report.loosenings { p.muted { "Waits until then: " (loosening) } }
                }))
            }
            @if !report.warnings.is_empty() {
                (parts::callout("warn", html! { @for warning in &report.warnings { p { (parts::message(warning)) } } }))
            }
        }
        @if zones.is_empty() {
            (parts::empty(
                Icon::Shield,
                "No zones yet",
                parts::message("Guard a path with `cycle protect 'db/**' --zone schema`."),
            ))
        }
        div.tiles { @for it in zones { (zone(it, &grants, viewer)) } }
    })
}

fn zone(zone: &Zone, grants: &[(&Task, ActiveGrant)], viewer: &Viewer) -> Markup {
    let opened = |grant: &ActiveGrant| match grant.zones.iter().find(|it| it.id == zone.id) {
        None => Some("not bound by zones"),
        Some(access) if access.write => Some("write"),
        Some(access) => (access.read && zone.closes_reads()).then_some("read"),
    };
    let left = |grant: &ActiveGrant| {
        let until = grant.zones.iter().find(|it| it.id == zone.id).and_then(|it| it.write_until);
        until.map_or(grant.seconds_left, |until| until.since(cycle_ops::now()))
    };
    let holders: Vec<_> = grants.iter().filter_map(|(task, grant)| Some((task, grant, opened(grant)?))).collect();
    html! {
        article.panel.zone id={ "zone-" (zone.id) } {
            header.row {
                h2 { (zone.id) } (parts::risk(zone.risk))
                @if zone.secrets { (parts::badge("", "holds secrets")) }
                @if !viewer.exported {
                    span.push {
                        @if holders.is_empty() { (parts::badge("", html! { (Icon::Lock) "closed" })) }
                        @else { (parts::badge("good", html! { (Icon::Unlock) "open" })) }
                    }
                }
            }
            @if let Some(about) = [&zone.description, &zone.name].into_iter().find(|it| !it.is_empty() && *it != zone.id.as_str()) {
                p.muted.text { (about) }
            }
            dl.facts {
                dt { "Paths" } dd.row { @for path in &zone.paths { code { (path) } } }
                dt { "Owners" } dd.row {
                    @for owner in &zone.owners { span.actor { (parts::avatar(owner.as_str())) (owner) } }
                }
                dt { "Guards" } dd { @if zone.closes_reads() { "reading and writing" } @else { "writing" } }
            }
            @for (task, grant, access) in holders {
                div.holder {
                    a href=(viewer.link(&Route::Task(task.id.to_string()))) { (task.id) " " (task.scope.title) }
                    p.muted { (grant.holder) " · " (access) " · ends in " (parts::span(left(grant))) }
                }
            }
        }
    }
}
