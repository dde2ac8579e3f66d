//! The mode and the zone map: showing them, editing `zones.yml`, and publishing.

use std::path::Path;

use cycle_core::{
    Anchor, Check, Failure, Mode, Span,
    access::Permit,
    agents::Harness,
    event::{Body, Policy},
    guard::commands::PersonAction,
    paths,
    setup::{OnFailure, installed_on_failure},
    text,
    zones::{self, Email, Pattern, Risk, Zone, ZoneId, ZoneMap},
};
use cycle_refs::read_text;
use serde::Serialize;

use crate::{
    Advice, Context, Outcome, Result, WriteContext,
    board::{
        hook_state,
        signer::{self, require_person},
        zone_map,
    },
    git::{listed_files, required_email},
    install::{Edits, propose},
    now, views,
};

#[derive(Serialize)]
pub struct ModeReport {
    pub mode: Mode,
    pub max_ttl_seconds: Span,
    pub changed: bool,
    /// How many grants run on in memory mode until they expire.
    pub memory_grants: usize,
    /// The zones that this switch proposed and published.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proposed: Vec<Zone>,
}

#[derive(Serialize)]
pub struct MapReport {
    pub mode: Mode,
    /// The file's, or the published one where there is no file.
    #[serde(flatten)]
    pub map: ZoneMap,
    /// Whether that is the published map.
    pub published: bool,
    /// What in it has no effect until it is published.
    pub loosenings: Vec<String>,
    pub warnings: Vec<String>,
    pub admins: Vec<Email>,
    #[serde(skip)]
    pub has_remote: bool,
}

#[derive(Serialize)]
pub struct PathReport {
    pub path: String,
    /// Its zones under the published map and under the file.
    pub zones: Vec<Zone>,
    /// Whether it is listed as generated or unprotected.
    pub exempt: bool,
}

/// Goes on under `anchor`, and writes it where this checkout has one.
pub(super) fn save_anchor(cx: &mut WriteContext, anchor: Anchor) -> Result<()> {
    if cx.repo().anchor_on_disk()?.is_some_and(|old| old != anchor) {
        let mut edits = Edits::new(cx.work_tree()?);
        edits.text(paths::ANCHOR, |_| Ok(anchor.to_text()))?;
        edits.write()?;
    }
    Ok(cx.store.set_anchor(anchor)?)
}

/// Raises the anchor's floor, and renders again what depends on members and policy.
pub(super) fn after_authority_change(cx: &mut WriteContext) -> Result<()> {
    if cx.store.gap().is_none() {
        save_anchor(cx, Anchor { floor: cx.store.authority().floor().to_vec(), ..cx.store.anchor().clone() })?;
    }
    cx.or_warn(views::refresh_block(cx), "the block in AGENTS.md was not refreshed");
    hook_state::refresh(cx);
    Ok(())
}

/// Signs the policy that follows from these changes, unless it is the one in force. The caller is an admin.
fn publish(cx: &mut WriteContext, mode: Option<Mode>, map: Option<&ZoneMap>, max_ttl: Option<Span>) -> Result<bool> {
    let person = signer::person(cx, if map.is_some() { PersonAction::PublishZones } else { PersonAction::SetMode })?;
    let changed = cx.transact_at(cx.tips()?, |tx| {
        let roster = tx.authority().now();
        let split = || Failure::of(Check::Zones, "two zone maps were published at once").fix("cycle zones publish");
        let map = map.or(roster.agreed_map()).ok_or_else(split)?.clone();
        roster.require_format_of(&map)?;
        let policy = roster.next_policy(mode.unwrap_or(roster.mode()), map, &tx.running()?);
        let policy = Policy { max_ttl: max_ttl.unwrap_or(policy.max_ttl), ..policy };
        if roster.policies().all(|current| *current == policy) {
            return Ok(false);
        }
        Ok(tx.append(&person.author(), Some(tx.anchor().board), Body::Published(Box::new(policy))).map(|_| true)?)
    })?;
    after_authority_change(cx).map(|()| changed)
}

/// What takes a new policy to the others.
pub fn sharing_step(has_remote: bool) -> String {
    format!("{}commit the changes to .zones/ and AGENTS.md", if has_remote { "cycle sync, and " } else { "" })
}

pub fn show_mode(cx: &Context) -> Result<ModeReport> {
    cx.require_fetched()?;
    let (roster, running) = (cx.roster(), cx.store.running()?);
    let kept = running
        .iter()
        .flat_map(|task| task.running().map(|grant| Permit::new(task, grant, roster)))
        .filter(|permit| roster.mode() == Mode::Governance && permit.mode == Mode::Memory && permit.until > now());
    Ok(ModeReport {
        mode: roster.mode(),
        max_ttl_seconds: roster.max_ttl(),
        changed: false,
        memory_grants: kept.count(),
        proposed: Vec::new(),
    })
}

/// It keeps the published map: an edit of `zones.yml` is published only by a command that shows it. Only
/// governance with no zones, which would guard nothing, is given a first map.
pub fn set_mode(cx: &mut WriteContext, mode: Option<Mode>, max_ttl: Option<Span>) -> Result<Outcome<ModeReport>> {
    signer::require_admin(cx, PersonAction::SetMode)?;
    let is_tightened = mode == Some(Mode::Governance) && cx.roster().mode() == Mode::Memory;
    let first = if is_tightened { first_map(cx)? } else { None };
    let (map, edits) = first.unzip();
    let changed = publish(cx, mode, map.as_ref(), max_ttl)?;
    edits.map(Edits::write).transpose()?;
    if mode == Some(Mode::Governance) && cx.roster().agreed_map().is_some_and(|map| map.zones.is_empty()) {
        cx.frontend.warn("no zone is published: add one with `cycle protect GLOB --zone ID`");
    }
    let hooks = |harness: &Harness| read_text(&cx.repo().work_tree()?.join(harness.hooks_path())).ok()?;
    let is_open = |text: String| installed_on_failure(&text) == Some(OnFailure::Open);
    let fails_open = is_tightened && Harness::ALL.iter().filter_map(hooks).any(is_open);
    let steps = [
        fails_open.then(|| "to stop agents on a machine without cycle too: cycle init --on-failure closed".into()),
        changed.then(|| sharing_step(cx.has_remote())),
    ];
    Ok(Outcome::new(
        ModeReport { changed, proposed: map.map(|map| map.zones).unwrap_or_default(), ..show_mode(cx)? },
        steps.into_iter().flatten().map(Advice::Next),
    ))
}

/// A proposed map and the edit that writes it, if the board has none and `zones.yml` is still as `init` left it.
fn first_map(cx: &Context) -> Result<Option<(ZoneMap, Edits)>> {
    let (Some(root), empty) = (cx.repo().work_tree(), ZoneMap::default()) else { return Ok(None) };
    let is_untouched = |text: String| text.lines().eq(zones::template(&empty).lines());
    if cx.roster().agreed_map() != Some(&empty) || !read_text(&root.join(paths::ZONES))?.is_some_and(is_untouched) {
        return Ok(None);
    }
    let (map, mut edits) = (propose(cx.repo(), root, &required_email(cx.repo())?, cx.frontend)?, Edits::new(root));
    edits.text(paths::ZONES, |_| Ok(zones::template(&map)))?;
    Ok(Some((map, edits)))
}

pub fn zones(cx: &Context) -> Result<MapReport> {
    cx.require_fetched()?;
    let (roster, root) = (cx.roster(), cx.repo().work_tree());
    let text = root.map(|root| read_text(&root.join(paths::ZONES))).transpose()?.flatten();
    let (map, mut warnings) = match text.as_deref().map(zones::parse).transpose().map_err(Failure::from)? {
        Some(parsed) => (parsed.map, parsed.warnings),
        None => (roster.policies().last().map(|policy| policy.zones.clone()).unwrap_or_default(), Vec::new()),
    };
    if root.is_some() {
        warnings.extend(map.warnings(&listed_files(cx.repo())?));
    }
    warnings.extend(map.zones.iter().filter_map(|zone| zone.shortfall(roster)));
    warnings
        .extend(roster.require_format_of(&map).err().map(|it| format!("{}: run `cycle format upgrade`", it.message)));
    Ok(MapReport {
        mode: roster.mode(),
        published: roster.agreed_map() == Some(&map),
        loosenings: roster.loosenings(&map),
        admins: roster.admins().into_iter().cloned().collect(),
        has_remote: cx.has_remote(),
        map,
        warnings,
    })
}

pub fn zones_of(cx: &Context, given: &[String]) -> Result<Vec<PathReport>> {
    cx.require_fetched()?;
    let local = Ok(zone_map::local(cx)?);
    let maps = zone_map::maps(cx, &local);
    let report = |given: &String| {
        let path = cx.path_in_tree(given)?;
        // `src/billing/**` does not match the folder itself, which is what somebody who names it means.
        let probe =
            if cx.dir.join(given).is_dir() || given.ends_with('/') { format!("{path}/-") } else { path.clone() };
        let mut zones: Vec<_> = maps.zones_of(&probe).into_iter().cloned().collect();
        zones.dedup_by(|one, other| one.id == other.id);
        Ok(PathReport { exempt: maps.is_exempt(&probe), zones, path })
    };
    given.iter().map(report).collect()
}

/// The report's `loosenings` are those that this published.
pub fn publish_zones(cx: &mut WriteContext, yes: bool) -> Result<MapReport> {
    signer::require_admin(cx, PersonAction::PublishZones)?;
    let missing = || Failure::of(Check::Zones, format!("there is no {} to publish", paths::ZONES)).fix("cycle init");
    let map = zone_map::local(cx)?.ok_or_else(missing)?;
    cx.roster().require_format_of(&map)?;
    let loosenings = cx.roster().loosenings(&map);
    let question = format!("This loosens the map:\n  {}\nPublish it?", loosenings.join("\n  "));
    if !yes && !loosenings.is_empty() && cx.frontend.confirm(&question) == Some(false) {
        return Err(Failure::of(Check::Declined, "nothing was published").into());
    }
    publish(cx, None, Some(&map), None)?;
    Ok(MapReport { loosenings, ..zones(cx)? })
}

/// Refuses a path as a shell completes it, where from the root it names nothing: once published, it would guard
/// nothing.
fn require_from_root(cx: &Context, glob: &str) -> Result<()> {
    // No file there has a `*` in its name, so this is no escape.
    if cfg!(windows) && glob.contains(r"\*") {
        let failure = Failure::of(Check::Pattern, "a pattern has `/` between folders, and not `\\`");
        return Err(failure.fix(format!("write it as {}", text::shell(&glob.replace('\\', "/")))).into());
    }
    let (Ok(pattern), root) = (glob.parse::<Pattern>(), cx.work_tree()?) else { return Ok(()) };
    let folder = pattern.literal_dir();
    let meant = if glob.starts_with('/') { Path::new("/").join(folder) } else { cx.dir.join(folder) };
    if !root.join(folder).exists()
        && meant.exists()
        && let Ok(path) = cx.path_in_tree(glob)
    {
        let message = format!("a pattern starts at the root of the repository, which has no {folder}");
        return Err(Failure::of(Check::Pattern, message).fix(format!("write it as {}", text::shell(&path))).into());
    }
    Ok(())
}

pub fn protect(
    cx: &mut WriteContext,
    glob: &str,
    id: &ZoneId,
    risk: Option<Risk>,
    owner: Option<Email>,
) -> Result<MapReport> {
    require_from_root(cx, glob)?;
    let known = zone_map::local(cx)?.and_then(|map| map.zone(id).cloned());
    if let Some((zone, owner)) = known.as_ref().zip(owner.as_ref()).filter(|(zone, owner)| !zone.is_owned_by(owner)) {
        let message = format!("zone {id} belongs to {}, and --owner is for a new zone", text::list(&zone.owners));
        return Err(Failure::of(Check::Owner, message).fix(format!("add {owner} to it in {}", paths::ZONES)).into());
    }
    let owner = owner.map_or_else(|| required_email(cx.repo()), Ok)?;
    edit_map(cx, |text| zones::protect(text, glob, id, &owner, risk))
}

pub fn dismiss(cx: &mut WriteContext, glob: &str) -> Result<MapReport> {
    require_person(cx.frontend, PersonAction::Exempt)?;
    require_from_root(cx, glob)?;
    edit_map(cx, |text| zones::dismiss(text, glob))
}

fn edit_map(cx: &mut WriteContext, edit: impl FnOnce(&str) -> Result<String, Failure>) -> Result<MapReport> {
    cx.require_fetched()?;
    let published = || cx.roster().agreed_map().cloned().unwrap_or_default();
    let old_text = read_text(&cx.work_tree()?.join(paths::ZONES))?.unwrap_or_else(|| zones::template(&published()));
    let text = edit(&old_text)?;
    let [old, new] = [&old_text, &text].map(|text| zones::parse(text).map_err(Failure::from));
    let (old, new) = (old?.map, new?.map);
    if !old.loosenings(&new).is_empty() {
        require_person(cx.frontend, PersonAction::Loosen)?;
    }
    let mut edits = Edits::new(cx.work_tree()?);
    edits.text(paths::ZONES, |_| Ok(text))?;
    edits.write()?;
    // A file that was looser already is an old branch's, or somebody else's edit. It must not ride along unseen.
    let is_ready = cx.roster().loosenings(&old).is_empty() && cx.roster().require_format_of(&new).is_ok();
    if is_ready && signer::require_admin(cx, PersonAction::PublishZones).is_ok() {
        publish(cx, None, Some(&new), None)?;
    } else {
        hook_state::refresh(cx);
    }
    zones(cx)
}
