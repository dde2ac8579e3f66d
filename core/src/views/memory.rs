//! `.zones/playbooks/<topic>.md` and `.zones/decisions/<id>-<slug>.md`.

use super::{
    page::{Keys, Page},
    task::signer,
};
use crate::{
    decision::Decision,
    paths,
    playbook::Playbook,
    text::{self, inline},
};

/// Nothing above the bullets changes when one is added, so the file only grows.
pub fn playbook(playbook: &Playbook) -> String {
    let mut page = Page::default();
    write_playbook(&mut page, playbook);
    page.finish()
}

pub(super) fn write_playbook(page: &mut Page, playbook: &Playbook) {
    let (topic, mut keys) = (&playbook.topic, Keys::default());
    let description = format!("What work on {topic} has taught in this repository.");
    keys.text("name", topic).text("description", description).text("topic", topic);
    page.title(&format!("{topic} playbook"), &keys);
    page.markdown(&format!("Rendered from signed events. Add to it with `cycle feed {topic} TEXT --cite PATH`."));
    playbook.imported.iter().for_each(|record| page.imported(record));
    if !playbook.bullets.is_empty() {
        page.heading(2, "What an agent must know");
        let cited =
            playbook.bullets.iter().map(|bullet| format!("{} ({})", bullet.text.trim(), text::list(&bullet.cites)));
        page.bullets(cited.map(|bullet| text::bullet(&bullet)));
    }
}

/// Where the decision's file goes. An imported one keeps the name that it had.
pub fn decision_path(decision: &Decision) -> String {
    let name = match &decision.imported {
        Some(imported) => imported.file.to_string(),
        None => format!("{}-{}", decision.id, text::slug(&decision.proposal.title)).trim_end_matches('-').to_owned(),
    };
    format!("{}/{name}.md", paths::DECISIONS)
}

pub fn decision(decision: &Decision) -> String {
    let mut page = Page::default();
    write_decision(&mut page, decision);
    page.finish()
}

pub(super) fn write_decision(page: &mut Page, decision: &Decision) {
    let (proposal, ruling) = (&decision.proposal, decision.rulings.last());
    page.heading(1, &format!("{} — {}", decision.id, inline(&proposal.title)));
    let origin = match (&decision.imported, &proposal.finding) {
        (Some(_), _) => ("Imported by", signer(&decision.by)),
        (None, Some(_)) => ("Proposed by", format!("cycle challenge, run by {}", signer(&decision.by))),
        (None, None) => ("Proposed by", signer(&decision.by)),
    };
    let facts = [
        Some(("Status", decision.status.to_string())),
        Some(("Date", ruling.map_or(decision.at, |ruling| ruling.at).date())),
        Some(origin),
        ruling.map(|ruling| ("Decided by", ruling.by.to_string())),
        proposal.source.clone().map(|source| ("Market source", source)),
    ];
    page.bullets(facts.into_iter().flatten().map(|(label, value)| format!("{label}: {}", inline(&value))));

    if let Some(imported) = &decision.imported {
        page.imported(&imported.record);
    } else {
        page.section("Local consequence", &proposal.consequence);
        page.section("Suggestion", &proposal.suggestion);
    }
    if !proposal.evidence.is_empty() {
        page.heading(2, "Evidence");
        page.bullets(proposal.evidence.iter().map(|evidence| inline(evidence)));
    }
    let Some((ruling, earlier)) = decision.rulings.split_last() else { return };
    page.section("Grounds", &ruling.grounds);
    if !earlier.is_empty() {
        page.heading(2, "Earlier rulings");
        let rows =
            earlier.iter().map(|it| [it.at.date(), it.status.to_string(), it.by.to_string(), it.grounds.clone()]);
        page.table(["When", "Status", "By", "Grounds"], rows);
    }
}
