//! Reading tasks from cycle's own JSON, or from what another tracker or a spreadsheet exports.

mod columns;
mod rows;

use std::collections::{BTreeSet, HashMap};

use columns::{DESCRIPTION, ID, LINK, STATE, TITLE, key};
use rows::bad;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    Check, Digest, Failure, Refusal, limits,
    task::{Fields, Scope},
};

const FINISHED: [&str; 15] = [
    "fixed",
    "rejected",
    "shipped",
    "archived",
    "done",
    "closed",
    "canceled",
    "cancelled",
    "resolved",
    "completed",
    "merged",
    "duplicate",
    "won_t_do",
    "wontfix",
    "tombstone",
];
/// The keys of `show --json` that the board works out for itself.
const DERIVED: &str = "owner branch subject filed_by created updated time_box imported conflicts touched history grants \
    requests evidence audits original worktree";
/// How many bad rows a refusal names.
const NAMED: usize = 20;

pub struct Item {
    /// Such as "line 3".
    pub place: String,
    /// Its id where it came from, which a later item's `after` may name.
    pub id: Option<String>,
    /// The same for the same item in a later export.
    pub key: Option<Digest>,
    pub fields: Fields,
    pub after: Option<Vec<String>>,
    /// The description, and where it came from.
    pub note: String,
    /// Whether it is finished, or is a pull request.
    pub is_skipped: bool,
}

#[derive(Default)]
pub struct Backlog {
    pub items: Vec<Item>,
    /// The keys and columns that were not used.
    pub unused: BTreeSet<String>,
}

pub fn located(place: &str, refusal: Refusal) -> impl Iterator<Item = Failure> {
    refusal.into_iter().map(move |failure| Failure { message: format!("{place}: {}", failure.message), ..failure })
}

/// One bad row refuses them all.
pub fn read(input: &str) -> Result<Backlog, Refusal> {
    let rows = rows::rows(input)?;
    if rows.len() > limits::BULK_TASKS {
        let message = format!("the input is over the limit of {} tasks", limits::BULK_TASKS);
        return Err(Failure::of(Check::Limit, message).fix("split it, and file each part").into());
    }
    let (own, mut backlog, mut refusal) =
        (Fields::from(Scope::default()).names(), Backlog::default(), Refusal::default());
    let mut titles = HashMap::new();
    for (place, cells) in rows {
        match cells.map_err(Refusal::from).and_then(|cells| item(&place, cells, &own, &mut backlog.unused)) {
            Ok(mut item) => {
                // Two rows with different titles are two items, though they have one link or id.
                let title = item.fields.title.clone().unwrap_or_default();
                if let Some(key) = item.key.filter(|key| *titles.entry(*key).or_insert_with(|| title.clone()) != title)
                {
                    item.key = Some(Digest::of(format!("{key} {title}").as_bytes()));
                }
                backlog.items.push(item);
            }
            Err(_) if refusal.failures.len() >= NAMED => break,
            Err(bad) => refusal.extend(located(&place, bad)),
        }
    }
    refusal.into_result().map(|()| backlog)
}

/// Takes all of `names` out of the row, and gives the first that is not blank.
fn take(cells: &mut Map<String, Value>, names: &[&str]) -> Option<String> {
    let text = |value| match value {
        Value::String(text) => Some(text).filter(|text| !text.trim().is_empty()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let found: Vec<_> = names.iter().filter_map(|name| cells.remove(*name)).collect();
    found.into_iter().find_map(text)
}

/// A spreadsheet has a list in one cell.
fn split(value: &mut Value, separators: &[char]) {
    if let Value::String(text) = value {
        *value = text.split(separators).map(str::trim).filter(|it| !it.is_empty()).collect();
    }
}

/// beads counts from 0, the most urgent.
fn priority(value: &Value) -> Option<&'static str> {
    let name = key(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    Some(match name.as_str() {
        "0" | "p0" | "highest" | "critical" | "blocker" | "urgent" => "urgent",
        "1" | "p1" | "high" | "major" => "high",
        "2" | "p2" | "medium" | "normal" => "medium",
        "3" | "p3" | "4" | "p4" | "low" | "lowest" | "minor" | "trivial" => "low",
        "none" | "no_priority" => "none",
        _ => return None,
    })
}

/// A label that makes no topic is left out.
fn topics(mut labels: Value) -> Value {
    split(&mut labels, &[',', ';', '\n']);
    let names = labels.as_array().into_iter().flatten().filter_map(|label| label.as_str().or(label["name"].as_str()));
    let topics = names.map(|name| key(name).replace('_', "-")).filter(|name| name.parse::<crate::Topic>().is_ok());
    topics.collect::<BTreeSet<_>>().into_iter().collect()
}

fn item(place: &str, cells: Map<String, Value>, own: &[&str], unused: &mut BTreeSet<String>) -> Result<Item, Refusal> {
    let mut cells: Map<_, _> = cells.into_iter().map(|(name, value)| (key(&name), value)).collect();
    let states: Vec<_> = STATE.iter().filter_map(|name| take(&mut cells, &[name])).collect();
    let is_finished = take(&mut cells, &["completed_at"]).is_some()
        || states.iter().any(|state| FINISHED.contains(&key(state).as_str()));
    let is_skipped = cells.remove("pull_request").is_some_and(|it| it.is_object()) || is_finished;
    let (title, id, link) = (take(&mut cells, &TITLE), take(&mut cells, &ID), take(&mut cells, &LINK));
    let mut item = Item {
        place: place.into(),
        id,
        key: None,
        fields: Fields::default(),
        after: None,
        note: String::new(),
        is_skipped,
    };
    if is_skipped {
        return Ok(item);
    }
    let title = title.ok_or_else(|| bad("it has no title"))?;
    // Every spreadsheet has a row 1, so a bare number tells items apart only together with the title.
    let by_id = |id: &String| if id.parse::<u64>().is_ok() { format!("{id} {title}") } else { id.clone() };
    let source = link.clone().filter(|link| link.contains("/issues/")).or(item.id.as_ref().map(by_id));
    item.key = source.map(|source| Digest::of(format!("backlog {source}").as_bytes()));
    let source =
        link.or(item.id.clone().filter(|id| !id.starts_with(crate::TASK_PREFIX))).map(|it| format!("Source: {it}"));
    let description = take(&mut cells, &DESCRIPTION).map(|text| text.trim().replace("\r\n", "\n"));
    item.note = description.into_iter().chain(source).collect::<Vec<_>>().join("\n\n");

    cells.insert("title".into(), title.into());
    if let Some(labels) = cells.remove("labels") {
        cells.entry("topics").or_insert_with(|| topics(labels));
    }
    for (name, value) in &mut cells {
        match name.as_str() {
            "priority" => *value = priority(value).map_or_else(|| value.take(), Value::from),
            "acceptance_criteria" => {
                if let Value::String(text) = value {
                    *text =
                        text.lines().map(|line| line.trim().trim_start_matches("- ")).collect::<Vec<_>>().join("\n");
                }
                split(value, &['\n']);
            }
            "topics" | "affected_zones" | "after" => split(value, &[',', ';', '\n']),
            _ => {}
        }
    }
    let is_unused = |name: &&String| !own.contains(&name.as_str()) && !DERIVED.split(' ').any(|it| it == *name);
    unused.extend(cells.keys().filter(is_unused).cloned());
    item.after = Option::deserialize(cells.remove("after").unwrap_or_default())
        .map_err(|error| bad(format!("after: {error}")))?;
    cells.retain(|name, _| own.contains(&name.as_str()));
    item.fields = Fields::deserialize(&cells).map_err(|error| bad(error.to_string()))?;
    item.fields.check()?;
    Ok(item)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each open item as `title|priority|topics|note`, and the count of the others.
    fn shown(input: &str) -> (Vec<String>, usize) {
        let (skipped, open): (Vec<_>, Vec<_>) = read(input).unwrap().items.into_iter().partition(|it| it.is_skipped);
        let line = |Item { fields, note, .. }| {
            let (priority, topics) =
                (fields.priority.map(|it| it.to_string()), crate::text::list(fields.topics.unwrap_or_default()));
            format!("{}|{}|{topics}|{note}", fields.title.unwrap(), priority.unwrap_or_default())
        };
        (open.into_iter().map(line).collect(), skipped.len())
    }

    #[test]
    fn each_trackers_export_gives_its_open_items() {
        let gh = r#"[{"number":7,"title":"Late","body":"By age","state":"OPEN","labels":[{"name":"Good first issue"}],
            "url":"https://example.com/a/b/issues/7"}, {"number":8,"title":"Old","state":"CLOSED"}]"#;
        let api = r#"[{"id":1,"number":7,"title":"Late","body":"By age","state":"open","labels":["good first issue"],
            "url":"https://api.example.com/7","html_url":"https://example.com/a/b/issues/7"}][{"title":"PR","pull_request":{}}]"#;
        let pretty =
            serde_json::from_str::<Vec<Value>>(gh).unwrap().iter().map(|it| format!("{it:#}\n")).collect::<String>();
        let search = format!(r#"{{"total_count":2,"items":{}}}"#, gh.replace('\n', ""));
        for input in [gh, api, &format!("[{gh},[]]"), &search, &pretty] {
            assert_eq!(
                shown(input),
                (vec!["Late||good-first-issue|By age\n\nSource: https://example.com/a/b/issues/7".into()], 1)
            );
        }
        assert_eq!(read(gh).unwrap().items[0].key, read(api).unwrap().items[0].key);
        let beads = r#"{"id":"shop-1","title":"Late","description":"By age","status":"in_progress","priority":0,"issue_type":"bug"}"#;
        assert_eq!(shown(beads), (vec!["Late|urgent||By age\n\nSource: shop-1".into()], 0));
        assert_eq!(read(beads).unwrap().unused, BTreeSet::from(["issue_type".into()]));
    }

    #[test]
    fn a_table_is_the_same_however_a_spreadsheet_saves_it() {
        let plain = "Summary,Status,Priority,Labels,Labels,Description\nLate,To Do,Highest,a,b,\"By \"\"age\"\"\nThen name\"\nOld,Done,?,,,\n";
        let titled = format!("\u{feff}sep=;\nOur backlog;;\n\n{};;;;;\n", plain.replace(',', ";"));
        for input in [plain, &plain.replace(',', "\t"), &plain.replace('\n', "\r\n"), &titled] {
            assert_eq!(shown(input), (vec!["Late|urgent|a, b|By \"age\"\nThen name".into()], 1), "{input}");
        }
    }

    #[test]
    fn the_header_and_the_finished_rows_are_found_among_others() {
        let table = "Name,Sprint 4,,\nID,Title,Status,Resolution\n1,Late,Open,\n2,Old,Deployed,Done";
        assert_eq!(shown(table), (vec!["Late|||Source: 1".into()], 1));
    }

    #[test]
    fn rows_that_share_an_id_are_one_item_only_under_one_title() {
        let keys: Vec<_> = read("ID,Title\nA-1,One\nA-1,Two\nA-1,One").unwrap().items.iter().map(|it| it.key).collect();
        assert!(keys[0] != keys[1] && keys[0] == keys[2]);
    }

    #[test]
    fn a_bad_row_is_named() {
        for (input, wanted) in [
            ("Title,Priority\nA,low\nB,soon\n", "line 3: "),
            ("Title,Priority\n,low\n", "line 2: it has no title"),
            ("Title\nA,B\n", "line 2: it has more cells"),
            (r#"[{"title":"A"}, 7]"#, "item 2: it is not a JSON object"),
            ("Title,Body\nA,\"open\nB,x\n", "line 2: a quote in it is never closed"),
            ("What,When\nA,B\n", "no column called Title"),
        ] {
            let refused = read(input).err().unwrap().summary();
            assert!(refused.contains(wanted), "{refused}");
        }
    }
}
