//! Adding to a `zones.yml` in place, so that its comments, layout and line endings stay.
//!
//! yaml-edit makes the edits. One counts only if the result parses to exactly the map that was meant, so an unusual
//! layout is refused and never damaged.

use yaml_edit::{Document, Mapping, Sequence, YamlFile};

use super::{
    Email, Pattern, ReadPolicy, Risk, Zone, ZoneId, ZoneMap, parse,
    reorder::move_zone,
    review::weaker_rules,
    template::{quoted, template, zone_lines},
};
use crate::{Check, Failure, limits, paths, text};

/// `text` with `glob` in the zone `id`, and with that zone at `risk` if one is given. A new zone belongs to `owner`,
/// and is of medium risk unless told. It goes last and stays readable, unless its id is `secrets`. A zone that is
/// stricter than one around `glob` moves before that one.
pub fn protect(text: &str, glob: &str, id: &ZoneId, owner: &Email, risk: Option<Risk>) -> Result<String, Failure> {
    let (mut map, pattern, mut text) = (parse(text)?.map, pattern(glob)?, text.to_owned());
    let position = map.zones.iter().position(|zone| zone.id == *id).unwrap_or(map.zones.len());
    let wider = map.zones[..position].iter().position(|zone| zone.paths.iter().any(|own| own.surrounds(&pattern)));
    if position == map.zones.len() {
        let secrets = id.as_str() == "secrets";
        let closes_reads = secrets || wider.is_some_and(|wider| map.zones[wider].closes_reads());
        let zone = Zone {
            default_policy: if closes_reads { ReadPolicy::Deny } else { ReadPolicy::ReadOnly },
            secrets,
            ..Zone::new(id.clone(), risk.unwrap_or(Risk::Medium), vec![owner.clone()], vec![pattern.clone()])
        };
        let item = zone_lines(&zone).join("\n");
        map.zones.push(zone);
        text = edit(&text, &map, |root| append(root, "zones", &item))?;
    }
    if !map.zones[position].paths.contains(&pattern) {
        let item = quoted(&pattern);
        map.zones[position].paths.push(pattern.clone());
        text = edit(&text, &map, |root| append(&zone_node(root, position)?, "paths", &item))?;
    }
    if let Some(risk) = risk.filter(|risk| *risk != map.zones[position].risk) {
        map.zones[position].risk = risk;
        text = edit(&text, &map, |root| zone_node(root, position).map(|zone| zone.set("risk", risk.as_str())))?;
    }
    // A secrets zone applies from anywhere in the list, and where it is, it takes nothing from the wider zone.
    let Some(wider) = wider.filter(|_| !map.zones[position].secrets) else { return Ok(text) };
    if let Err(refusal) = require_stricter(&map.zones[position], &map.zones[wider..position], &pattern) {
        let has_no_effect = map.zones[..position].iter().flat_map(|zone| &zone.paths).any(|own| own.covers(&pattern));
        return if has_no_effect { Err(refusal) } else { Ok(text) };
    }
    map.zones[wider..=position].rotate_right(1);
    first_that_means(&text, &map, |body| move_zone(body, position, wider).unwrap_or_default())
}

/// Fails unless `zone` may go before `passed`, the first of which surrounds `pattern`. It must be stricter than that
/// one, and keep every rule of any whose paths it might take.
fn require_stricter(zone: &Zone, passed: &[Zone], pattern: &Pattern) -> Result<(), Failure> {
    let Some(wider) = passed.first() else { return Ok(()) };
    let refuse = |why: String| {
        let message = format!("{pattern} is in zone {}, and only a stricter zone goes inside it: {why}", wider.id);
        let by_hand = format!("put zone {} before it in {}, then run `cycle zones publish`", zone.id, paths::ZONES);
        let higher = if zone.risk < Risk::High && wider.risk < Risk::High { "use a higher --risk, or " } else { "" };
        Err(Failure::of(Check::AlreadyZoned, message).fix(format!("{higher}{by_hand}")))
    };
    let overlaps = |other: &&Zone| other.paths.iter().any(|it| zone.paths.iter().any(|own| own.may_overlap(it)));
    for other in passed.iter().filter(|other| !other.secrets).filter(overlaps) {
        if let Some(rule) = weaker_rules(other, zone).first() {
            return refuse(format!("a path that {} takes from {} {rule}", zone.id, other.id));
        }
    }
    match weaker_rules(zone, wider).is_empty() {
        true => refuse(format!("{} adds no rule", zone.id)),
        false => Ok(()),
    }
}

/// `text` with `glob` under `unprotected`.
pub fn dismiss(text: &str, glob: &str) -> Result<String, Failure> {
    let (mut map, pattern) = (parse(text)?.map, pattern(glob)?);
    if let Some(zone) = map.zones.iter().find(|zone| zone.paths.iter().any(|own| own.covers(&pattern))) {
        let message = format!("{pattern} is in zone {}, and `unprotected` exempts no file in a zone", zone.id);
        let fix = format!("narrow that zone in {}, then run `cycle zones publish`", paths::ZONES);
        return Err(Failure::of(Check::AlreadyZoned, message).fix(fix));
    }
    if map.unprotected.contains(&pattern) {
        return Ok(text.into());
    }
    let item = quoted(&pattern);
    map.unprotected.push(pattern);
    edit(text, &map, |root| append(root, "unprotected", &item))
}

fn pattern(glob: &str) -> Result<Pattern, Failure> {
    glob.parse().map_err(|why: String| Failure::of(Check::Pattern, why))
}

fn zone_node(root: &Mapping, position: usize) -> Option<Mapping> {
    root.get_sequence("zones")?.values().filter_map(|zone| zone.as_mapping().cloned()).nth(position)
}

/// Adds `item`, which is YAML, to the list under `key`. That may be missing, empty or a single value.
fn append(parent: &Mapping, key: &str, item: &str) -> Option<()> {
    if parent.get_sequence(key).is_none_or(|list| list.is_empty()) {
        let single =
            parent.get(key).and_then(|value| value.as_scalar().filter(|it| !it.is_null()).map(|it| it.as_string()));
        parent.set(key, Sequence::new_pending_block());
        if let Some(single) = single {
            parent.get_sequence(key)?.push(text::yaml_quoted(&single).parse::<Document>().ok()?);
        }
    }
    parent.get_sequence(key)?.push(item.parse::<Document>().ok()?);
    Some(())
}

fn edit(text: &str, meant: &ZoneMap, change: impl Fn(&Mapping) -> Option<()>) -> Result<String, Failure> {
    let edited = |body: &str| {
        if body.trim().is_empty() {
            return Some(template(meant));
        }
        let file: YamlFile = body.parse().ok()?;
        change(&file.ensure_document().as_mapping()?)?;
        // yaml-edit drops the comments between a key and a value that it replaces.
        Some(file.to_string()).filter(|edited| edited.matches('#').count() >= body.matches('#').count())
    };
    first_that_means(text, meant, |body| Vec::from_iter(edited(body)))
}

/// Of the `edits` of `text`, the first that parses to `meant`.
fn first_that_means(text: &str, meant: &ZoneMap, edits: impl Fn(&str) -> Vec<String>) -> Result<String, Failure> {
    let body = text::without_bom(text);
    let bom = &text[..text.len() - body.len()];
    edits(body)
        .into_iter()
        .map(|edited| format!("{bom}{edited}"))
        .find(|edited| parse(edited).is_ok_and(|parsed| parsed.map == *meant))
        .ok_or_else(|| {
            let why = format!(
                "the list is shared through an alias or laid out unusually, \
             or the map would pass {} zones, {} patterns or {} KiB",
                limits::ZONES,
                limits::PATTERNS,
                limits::ZONE_MAP_BYTES >> 10
            );
            Failure::of(Check::ZoneMap, format!("{} is left as it was: {why}", paths::ZONES))
                .fix("make the edit by hand, then run `cycle zones publish`")
        })
}
