//! Adding to a `zones.yml` in place, so that its comments, layout and line endings stay.
//!
//! YAML has many ways to write a list. We try the splice for each, and keep the first that parses to exactly the map
//! that was meant, so a layout that we misjudge is refused and never damaged.

use std::ops::Range;

use super::{
    Email, Pattern, ReadPolicy, Risk, Zone, ZoneId, ZoneMap, parse,
    review::weaker_rules,
    template::{quoted, template, zone_lines},
    yaml::{self, Node, Value},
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
        let item = Item::zone(&zone);
        map.zones.push(zone);
        text = edit(&text, &map, |source, root| source.append(root, "zones", &item))?;
    }
    if !map.zones[position].paths.contains(&pattern) {
        let item = Item::pattern(&pattern);
        map.zones[position].paths.push(pattern.clone());
        text = edit(&text, &map, |source, root| source.append(zone_node(root, position)?, "paths", &item))?;
    }
    if let Some(risk) = risk.filter(|risk| *risk != map.zones[position].risk) {
        map.zones[position].risk = risk;
        text = edit(&text, &map, |source, root| source.set(zone_node(root, position)?, "risk", risk.as_str()))?;
    }
    // A secrets zone applies from anywhere in the list, and where it is, it takes nothing from the wider zone.
    let Some(wider) = wider.filter(|_| !map.zones[position].secrets) else { return Ok(text) };
    if let Err(refusal) = require_stricter(&map.zones[position], &map.zones[wider..position], &pattern) {
        let has_no_effect = map.zones[..position].iter().flat_map(|zone| &zone.paths).any(|own| own.covers(&pattern));
        return if has_no_effect { Err(refusal) } else { Ok(text) };
    }
    map.zones[wider..=position].rotate_right(1);
    edit(&text, &map, |source, root| source.move_before(zone_node(root, position)?, zone_node(root, wider)?))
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
    let item = Item::pattern(&pattern);
    map.unprotected.push(pattern);
    edit(text, &map, |source, root| source.append(root, "unprotected", &item))
}

fn pattern(glob: &str) -> Result<Pattern, Failure> {
    glob.parse().map_err(|why: String| Failure::of(Check::Pattern, why))
}

fn zone_node(root: &Node, position: usize) -> Option<&Node> {
    root.entry("zones")?.1.items().iter().filter(|zone| !matches!(zone.value, Value::Null)).nth(position)
}

/// A range of the text, and what replaces it.
type Splice = (Range<usize>, String);

fn edit(
    text: &str,
    meant: &ZoneMap,
    splices: impl Fn(Source, &Node) -> Option<Vec<Splice>>,
) -> Result<String, Failure> {
    let body = text::without_bom(text);
    let mut splices = splices(Source(body), &yaml::read(body)?).unwrap_or_default();
    if body.trim().is_empty() {
        splices = vec![(0..body.len(), template(meant))];
    }
    let (bom, newline) = (&text[..text.len() - body.len()], if body.contains("\r\n") { "\r\n" } else { "\n" });
    let apply = |(range, new): Splice| {
        let new = new.replace("\r\n", "\n").replace('\n', newline);
        Some([bom, body.get(..range.start)?, &new, body.get(range.end..)?].concat())
    };
    splices
        .into_iter()
        .filter_map(apply)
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

/// A list item, written for a block list and for a bracketed one.
struct Item {
    lines: Vec<String>,
    flow: String,
}

impl Item {
    fn pattern(pattern: &Pattern) -> Self {
        Self { lines: vec![quoted(pattern)], flow: quoted(pattern) }
    }

    fn zone(zone: &Zone) -> Self {
        let flow = format!(
            "{{id: {}, risk: {}, owner: [{}], paths: [{}], default_policy: {}, secrets: {}}}",
            text::yaml(zone.id.as_str()),
            zone.risk,
            text::list(zone.owners.iter().map(|owner| text::yaml_quoted(owner.as_str()))),
            text::list(zone.paths.iter().map(quoted)),
            zone.default_policy,
            zone.secrets
        );
        Self { lines: zone_lines(zone), flow }
    }

    /// With a line break first and none last, so that it goes at the end of a line.
    fn block(&self, indent: usize) -> String {
        let indent = " ".repeat(indent);
        format!("\n{indent}- {}", self.lines.join(&format!("\n{indent}  ")))
    }
}

#[derive(Clone, Copy)]
struct Source<'a>(&'a str);

impl Source<'_> {
    /// The ways to add `item` to the list under `name` in `parent`.
    fn append(self, parent: &Node, name: &str, item: &Item) -> Option<Vec<Splice>> {
        let Some((key, list)) = parent.entry(name) else {
            let (end, indent) = (self.line_end(self.0.trim_end().len()), self.column(parent));
            let last = (end..end, format!("\n\n{}{name}:{}", " ".repeat(indent), item.block(indent + 2)));
            return Some([vec![last], self.new_entry(parent, name, &format!("[{}]", item.flow))?].concat());
        };
        let colon = key.at + self.0.get(key.at..)?.find(':')? + 1;
        let end = self.line_end(colon);
        let mut splices = Vec::new();
        if list.items().is_empty() {
            let rest = self.0[colon..end].trim_start();
            let empty = ["[]", "[ ]", "~", "null", "Null", "NULL"].iter().find_map(|empty| rest.strip_prefix(empty));
            let kept = empty.unwrap_or(&self.0[colon..end]);
            splices.push((colon..end, format!("{kept}{}", item.block(self.column(key) + 2))));
            splices.push((colon..end, format!(" [{}]{kept}", item.flow)));
        } else if let Some(span) = self.span(list) {
            splices.push((span, format!("[{}, {}]", text::yaml_quoted(list.text()?), item.flow)));
        }
        splices.extend(self.block_end(end, self.column(key)).map(|(at, indent)| (at..at, item.block(indent))));
        splices.extend(self.flow_ends(list.items().last().map_or(colon, |last| last.at), &item.flow));
        Some(splices)
    }

    /// The ways to move an item of a list before an earlier one. Comments go with the item below them.
    fn move_before(self, item: &Node, earlier: &Node) -> Option<Vec<Splice>> {
        let mut splices = Vec::new();
        if let Some((to, from)) = self.block_item(earlier).zip(self.block_item(item)) {
            let (passed, moved) = (self.0.get(to.start..from.start)?, self.0.get(from.clone())?);
            let gap = &passed[passed.trim_end().len()..];
            splices.push((to.start..from.end, format!("{moved}{gap}{}", passed.trim_end())));
        }
        let opening = |node: &Node| self.0.get(..node.at)?.rfind('{');
        if let Some((to, from)) = opening(earlier).zip(opening(item)) {
            let passed = self.0.get(to..from)?.trim_end().trim_end_matches(',');
            // Patterns have braces too, so any of these may close the item.
            for (offset, _) in self.0[from..].match_indices('}').take(32) {
                splices.push((to..from + offset + 1, format!("{}, {passed}", &self.0[from..=from + offset])));
            }
        }
        Some(splices)
    }

    /// The lines of an item of a block list, with the comments right above it, and without the last line break.
    fn block_item(self, item: &Node) -> Option<Range<usize>> {
        let line_start = |at: usize| Some(self.0.get(..at)?.rfind('\n').map_or(0, |end| end + 1));
        let dash = self.0.get(..item.at)?.rfind('-')?;
        let (first, mut end) = (line_start(dash)?, self.line_end(dash));
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_comment = |line: &str| line.trim_start().starts_with('#');
        let above = self.0[..first].split_inclusive('\n').rev();
        let comments = above.take_while(|line| is_comment(line) && indent(line) <= dash - first);
        let mut at = end;
        for line in self.0[end..].split_inclusive('\n') {
            if !line.trim().is_empty() && indent(line) > dash - first {
                end = self.line_end(at);
            } else if !line.trim().is_empty() && !is_comment(line) {
                break;
            }
            at += line.len();
        }
        Some(first - comments.map(str::len).sum::<usize>()..end)
    }

    /// The ways to give `name` in `parent` a plain `value`.
    fn set(self, parent: &Node, name: &str, value: &str) -> Option<Vec<Splice>> {
        match parent.entry(name) {
            Some((_, old)) => Some(vec![(self.span(old)?, value.into())]),
            None => self.new_entry(parent, name, value),
        }
    }

    /// An entry after the first line of a block mapping, or first in a bracketed one.
    fn new_entry(self, parent: &Node, name: &str, value: &str) -> Option<Vec<Splice>> {
        let Value::Map(entries) = &parent.value else { return Some(Vec::new()) };
        let end = self.line_end(parent.at);
        let mut splices = vec![(end..end, format!("\n{}{name}: {value}", " ".repeat(self.column(parent))))];
        let (before, comma) = if entries.is_empty() { (self.0, "") } else { (self.0.get(..parent.at)?, ", ") };
        splices.extend(before.rfind('{').map(|at| (at + 1..at + 1, format!("{name}: {value}{comma}"))));
        Some(splices)
    }

    /// The end of the last line, and the indent of the dashes, of a block list whose key's line ends at `from`.
    fn block_end(self, from: usize, key_column: usize) -> Option<(usize, usize)> {
        let (mut at, mut end, mut dashes) = (from, from, None);
        for line in self.0[from..].split_inclusive('\n') {
            let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
            let is_item = (content == "-" || content.starts_with("- ")) && indent >= key_column;
            if is_item || (!content.is_empty() && dashes.is_some_and(|dashes| indent > dashes)) {
                dashes.get_or_insert(indent);
                end = self.line_end(at);
            } else if !content.is_empty() && !content.starts_with('#') {
                break;
            }
            at += line.len();
        }
        Some((end, dashes?))
    }

    /// `item` before each of the next few `]`, one of which may close the list.
    fn flow_ends(self, from: usize, item: &str) -> Vec<Splice> {
        let mut splices = Vec::new();
        for (offset, _) in self.0.get(from..).unwrap_or_default().match_indices(']').take(8) {
            let before = self.0[..from + offset].trim_end();
            // After the last item; failing that, as when a comment follows it, right at the bracket.
            for at in [before.len(), from + offset] {
                splices.extend([", ", " "].map(|gap| (at..at, format!("{gap}{item}"))));
            }
        }
        splices
    }

    /// Where a scalar is written, with its quotes.
    fn span(self, node: &Node) -> Option<Range<usize>> {
        let text = node.text().filter(|text| self.0.get(node.at..).is_some_and(|rest| rest.starts_with(text)))?;
        let quote = self.quote_before(node);
        Some(node.at - quote..node.at + text.len() + quote)
    }

    fn quote_before(self, node: &Node) -> usize {
        usize::from(self.0.get(..node.at).is_some_and(|before| before.ends_with(['"', '\''])))
    }

    fn column(self, node: &Node) -> usize {
        let before = self.0.get(..node.at - self.quote_before(node)).unwrap_or_default();
        before.rsplit('\n').next().map_or(0, str::len)
    }

    fn line_end(self, from: usize) -> usize {
        self.0.get(from..).and_then(|rest| rest.find(['\r', '\n'])).map_or(self.0.len(), |offset| from + offset)
    }
}
