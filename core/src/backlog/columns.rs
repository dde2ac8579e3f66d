//! The names that other trackers give their columns.

/// What other tools call each thing. The first that a row has is used.
pub(super) const TITLE: [&str; 3] = ["title", "summary", "name"];
pub(super) const DESCRIPTION: [&str; 5] = ["description", "body", "details", "note", "notes"];
pub(super) const LINK: [&str; 4] = ["html_url", "url", "link", "external_ref"];
pub(super) const ID: [&str; 5] = ["issue_key", "id", "task_id", "number", "key"];
/// An item is finished if any of these says so.
pub(super) const STATE: [&str; 4] = ["state", "status", "status_category", "resolution"];

/// A name in lower case, with `_` between its words.
pub(super) fn key(name: &str) -> String {
    name.to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}

pub(super) fn is_known(name: &str) -> bool {
    [&TITLE[..], &DESCRIPTION, &LINK, &ID, &STATE, &["priority", "labels"]].iter().any(|names| names.contains(&name))
}
