//! Splitting a backlog into its rows: JSON Lines, JSON arrays, or CSV.

use std::cmp::Reverse;

use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use super::columns::{TITLE, is_known, key};
use crate::{Check, Failure, limits, text};

/// A row's place in words, such as "line 3", and its cells.
pub(super) type Row = (String, Result<Map<String, Value>, Failure>);

pub(super) fn bad(why: impl Into<String>) -> Failure {
    Failure::of(Check::Input, why.into())
}

/// At most one more than [`limits::BULK_TASKS`].
pub(super) fn rows(input: &str) -> Result<Vec<Row>, Failure> {
    let input = text::without_bom(input);
    match input.trim_start().chars().next() {
        Some('{' | '[') if !is_lines(input) => values(input),
        None | Some('{') => Ok(lines(input)),
        Some(_) => table(input),
    }
}

/// Whether it begins with an item on a line of its own, or with a broken one. Each bad line can then be named.
fn is_lines(input: &str) -> bool {
    let first = input.trim_start().lines().next().unwrap_or_default().trim_end();
    first.starts_with('{') && first != "{" && page(first).is_none()
}

/// The items of an array, or of a page from GitHub's search.
fn page(json: &str) -> Option<Vec<&RawValue>> {
    #[derive(Deserialize)]
    struct Wrapped<'a> {
        #[serde(rename = "total_count")]
        _total: u64,
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
    }
    serde_json::from_str(json).or_else(|_| serde_json::from_str(json).map(|found: Wrapped| found.items)).ok()
}

fn lines(input: &str) -> Vec<Row> {
    let object = |line: &str| match line.len() > limits::BODY_BYTES {
        true => Err(Failure::of(Check::Limit, format!("it is over the limit of {} MiB", limits::BODY_BYTES >> 20))),
        false => serde_json::from_str(line).map_err(|error| {
            bad(format!("it is not a JSON object: {error}").replace(" at line 1 column ", " at column "))
        }),
    };
    let given = input.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).take(limits::BULK_TASKS + 1);
    given.map(|(line, number)| (format!("line {number}"), object(line))).collect()
}

/// `gh api --paginate` prints one page after another, or with `--slurp` an array of pages.
fn values(input: &str) -> Result<Vec<Row>, Failure> {
    let values = serde_json::Deserializer::from_str(input).into_iter::<&RawValue>();
    let values =
        values.collect::<Result<Vec<_>, _>>().map_err(|error| bad(format!("the JSON cannot be read: {error}")))?;
    fn opened(value: &RawValue) -> Vec<&RawValue> {
        page(value.get()).unwrap_or_else(|| vec![value])
    }
    let object = |item: &RawValue| serde_json::from_str(item.get()).map_err(|_| bad("it is not a JSON object"));
    let items = values.into_iter().flat_map(opened).flat_map(opened).take(limits::BULK_TASKS + 1);
    Ok(items.zip(1..).map(|(item, number)| (format!("item {number}"), object(item))).collect())
}

/// The header is the row with a column for the title and the most known names, under any separator that a spreadsheet writes.
fn table(input: &str) -> Result<Vec<Row>, Failure> {
    const HEADER_WITHIN: usize = 10;
    // The reader takes a quote that is never closed to run to the end. This last row then ends up inside the cell.
    const END: &str = "\0end";
    let ended = format!("{input}\n{END}");
    let records = |delimiter| {
        csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(ended.as_bytes())
            .into_records()
            .flatten()
    };
    let header = |delimiter| {
        let is_header =
            |(_, row): &(usize, csv::StringRecord)| row.iter().any(|cell| TITLE.contains(&key(cell).as_str()));
        let (at, header) =
            records(delimiter).take(HEADER_WITHIN).enumerate().filter(is_header).min_by_key(|(at, row)| {
                (Reverse(row.iter().filter(|cell| is_known(&key(cell))).count()), row.len() < 2, *at)
            })?;
        Some((delimiter, at, header))
    };
    let Some((delimiter, at, header)) =
        [b'\t', b';', b','].into_iter().filter_map(header).max_by_key(|(.., header)| header.len())
    else {
        return Err(
            bad("the input is not JSON, and as CSV it has no column called Title or Summary").fix("add a header row")
        );
    };
    let cells = |record: &csv::StringRecord| {
        if record.iter().any(|cell| cell.ends_with(END)) {
            return Err(bad("a quote in it is never closed").fix("write a quote inside a cell as two"));
        }
        if record.iter().skip(header.len()).any(|cell| !cell.trim().is_empty()) {
            return Err(
                bad("it has more cells than the header").fix("put quotes around a cell that holds the separator")
            );
        }
        let mut cells = Map::new();
        for (name, cell) in header.iter().zip(record).filter(|(_, cell)| !cell.trim().is_empty()) {
            // Jira repeats a column for each label.
            let earlier = cells.get(name).and_then(Value::as_str).map(|it| format!("{it}\n")).unwrap_or_default();
            cells.insert(name.into(), (earlier + &cell.trim().replace("\r\n", "\n")).into());
        }
        Ok(cells)
    };
    // A record's position is before the line breaks that precede it.
    let line = |at: &csv::Position| {
        let breaks = input.get(usize::try_from(at.byte()).unwrap_or(0)..).unwrap_or_default().bytes();
        at.line() + breaks.take_while(|byte| b"\r\n".contains(byte)).filter(|byte| *byte == b'\n').count() as u64
    };
    let is_filled = |record: &csv::StringRecord| record.iter().any(|cell| !cell.trim().is_empty()) && *record != header;
    let given = records(delimiter)
        .skip(at + 1)
        .filter(|record| record.iter().ne([END]))
        .filter(is_filled)
        .take(limits::BULK_TASKS + 1);
    Ok(given.map(|record| (format!("line {}", record.position().map_or(0, line)), cells(&record))).collect())
}
