//! The board's format: showing it, and raising it.

use cycle_core::{
    Check, Failure,
    event::{Body, Policy},
    guard::commands::PersonAction,
    limits,
};
use serde::Serialize;

use super::policy;
use crate::{Context, Result, WriteContext, board::signer};

#[derive(Serialize)]
pub struct FormatReport {
    pub format: u32,
    /// The newest format that this build reads.
    pub newest: u32,
    /// The features that the policy requires of a reader.
    pub requires: Vec<String>,
    pub changed: bool,
    #[serde(skip)]
    pub has_remote: bool,
}

pub fn format(cx: &Context) -> Result<FormatReport> {
    cx.require_fetched()?;
    let mut requires: Vec<_> = cx.roster().policies().flat_map(|policy| policy.requires.clone()).collect();
    requires.sort();
    requires.dedup();
    let (format, has_remote) = (cx.roster().format(), cx.has_remote());
    Ok(FormatReport { format, newest: limits::FORMAT, requires, changed: false, has_remote })
}

/// Publishes the present policy again with the newest format. That event is itself in the old format, so older
/// versions read it, and stop.
pub fn upgrade_format(cx: &mut WriteContext, yes: bool) -> Result<FormatReport> {
    signer::require_admin(cx, PersonAction::UpgradeFormat)?;
    if cx.roster().format() == limits::FORMAT {
        return format(cx);
    }
    let question = format!(
        "Upgrade the board to format {} for good? Older versions of cycle, in CI too, will open no zone and write nothing.",
        limits::FORMAT
    );
    signer::confirm(cx, yes, false, &question, "cycle format upgrade --yes")?;
    let person = signer::person(cx, PersonAction::UpgradeFormat)?;
    cx.transact_at(cx.tips()?, |tx| {
        let roster = tx.authority().now();
        let split = || Failure::of(Check::Zones, "two zone maps were published at once").fix("cycle zones publish");
        let map = roster.agreed_map().ok_or_else(split)?.clone();
        let policy = Policy { format: limits::FORMAT, ..roster.next_policy(roster.mode(), map, &tx.running()?) };
        Ok(tx.append(&person.author(), Some(tx.anchor().board), Body::Published(Box::new(policy)))?)
    })?;
    policy::after_authority_change(cx)?;
    Ok(FormatReport { changed: true, ..format(cx)? })
}
