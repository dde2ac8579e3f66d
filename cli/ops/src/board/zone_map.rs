//! The zone maps that apply: the published ones, and `zones.yml`.

use cycle_core::{
    Check, Failure,
    access::Maps,
    paths,
    zones::{self, ZoneMap},
};
use cycle_refs::{Reader, read_text};

use crate::{Context, Result, git};

/// `zones.yml`, if there is one; `Err` if it is broken.
pub type LocalMap = Result<Option<ZoneMap>, Failure>;

pub(crate) fn parse(text: Option<&str>) -> LocalMap {
    text.map(|text| Ok(zones::parse(text)?.map)).transpose()
}

pub fn local(cx: &Context) -> LocalMap {
    let Some(root) = cx.repo().work_tree() else { return Ok(None) };
    let text = read_text(&root.join(paths::ZONES)).map_err(|error| Failure::of(Check::Zones, error.to_string()))?;
    parse(text.as_deref())
}

/// `zones.yml` in a commit.
pub(crate) fn at_commit(cx: &Context, commit: Option<&str>) -> Result<LocalMap> {
    Ok(parse(commit.map(|commit| git::text_at(cx.repo(), commit, paths::ZONES)).transpose()?.flatten().as_deref()))
}

pub fn maps<'m>(cx: &'m Context, local: &'m LocalMap) -> Maps<'m> {
    maps_of(&cx.store, local)
}

pub(crate) fn maps_of<'m>(store: &'m Reader, local: &'m LocalMap) -> Maps<'m> {
    let local = local.as_ref().map(Option::as_ref).map_err(Failure::clone);
    Maps::new(store.authority().now(), local, store.gap(), cycle_hook::case(store.repo()))
}
