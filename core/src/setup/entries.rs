//! The hook entries in each agent's JSON settings.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject};

use super::{
    command::{OnFailure, event_command, events, invocation, is_generated},
    json::{self, Settings},
    windows,
};
use crate::agents::{FailClosed, Harness, JsonEntry};

const HOOKS: &str = "hooks";

/// The shells that an entry runs in.
#[derive(Clone, Copy)]
pub(super) enum Shells {
    /// `sh` and PowerShell.
    Both,
    /// Repositories hold such entries from earlier releases. They are recognised, and `init` replaces them.
    PosixOnly,
}

/// An entry that runs `cycle hook`.
struct Entry {
    node: CstObject,
    list: CstArray,
    command: String,
    /// False for a command that the user wrote around ours. It counts as installed, and is never changed.
    is_ours: bool,
    /// The value of the agent's key for Windows.
    windows: Option<String>,
}

impl Entry {
    fn is_for_windows(&self) -> bool {
        self.windows.is_some() || windows::posix_part(&self.command).is_some()
    }
}

/// An entry's command, and the value of the agent's key for Windows.
fn commands(harness: Harness, event: &str, on_failure: OnFailure, shells: Shells) -> (String, Option<String>) {
    let posix = event_command(harness, event, on_failure);
    match (shells, harness.agent().entries.windows_key) {
        (Shells::PosixOnly, _) => (posix, None),
        (Shells::Both, Some(_)) => (posix, Some(windows::command(harness, event, on_failure))),
        (Shells::Both, None) => (windows::for_both_shells(&posix, harness, event, on_failure), None),
    }
}

fn entry_value(
    harness: Harness,
    format: &JsonEntry,
    event: &str,
    on_failure: OnFailure,
    shells: Shells,
) -> CstInputValue {
    let (command, windows) = commands(harness, event, on_failure, shells);
    let mut entry = (format.entry)(&command);
    if let Some((key, command)) = harness.agent().entries.windows_key.zip(windows) {
        entry[key] = command.into();
    }
    if let (OnFailure::Closed, FailClosed::Setting(setting), Some(keys)) =
        (on_failure.at(harness, event), &harness.agent().entries.fail_closed, entry.as_object_mut())
    {
        let (key, value) = setting();
        keys.insert(key.into(), value);
    }
    json::input(entry)
}

fn objects(list: &CstArray) -> Vec<CstObject> {
    list.elements().iter().filter_map(|node| node.as_object()).collect()
}

fn entries(harness: Harness, settings: &Settings, event: &str) -> Vec<Entry> {
    let list = settings.top.object_value(HOOKS).and_then(|hooks| hooks.array_value(event));
    let ungrouped = |item: CstObject| item.array_value(HOOKS).map_or_else(|| vec![item], |group| objects(&group));
    let entry = |node: CstObject| {
        let command = json::string(&node, "command").or_else(|| json::string(&node, "bash"))?;
        let is_ours = is_generated(harness, windows::posix_part(&command).unwrap_or(&command));
        let list = node.parent()?.as_array()?;
        let windows = harness.agent().entries.windows_key.and_then(|key| json::string(&node, key));
        let is_ours = is_ours && windows.as_ref().is_none_or(|it| windows::is_generated(it));
        command.contains(&invocation(harness)).then_some(Entry { node, list, command, is_ours, windows })
    };
    list.iter().flat_map(objects).flat_map(ungrouped).filter_map(entry).collect()
}

/// Entries that ran on Windows before still do afterwards.
pub(super) fn install(
    harness: Harness,
    format: &JsonEntry,
    on_failure: OnFailure,
    shells: Shells,
    text: &str,
) -> Result<String, String> {
    let shells = if has_windows_entry(harness, text) { Shells::Both } else { shells };
    let settings = Settings::parse(if text.is_empty() { format.new_file } else { text })?;
    if format.is_versioned && settings.top.get("version").is_none() {
        settings.top.insert(0, "version", 1.into());
    }
    let hooks = settings.section(HOOKS)?;
    for event in events(harness) {
        let value = entry_value(harness, format, event, on_failure, shells);
        let list = hooks.array_value_or_create(event).ok_or_else(|| format!("\"{HOOKS}.{event}\" is not a list"))?;
        let present = entries(harness, &settings, event);
        if present.is_empty() {
            list.append(if format.is_grouped { json::object([(HOOKS, vec![value].into())]) } else { value });
            continue;
        }
        for entry in present {
            if entry.is_ours && (entry.command, entry.windows) != commands(harness, event, on_failure, shells) {
                // In two steps, because `replace_with` indents an object one level too little.
                entry.list.insert(CstNode::from(entry.node.clone()).element_index().unwrap_or(0), value.clone());
                entry.node.remove();
            }
        }
    }
    Ok(settings.text())
}

pub(super) fn remove(harness: Harness, text: &str) -> Result<Option<String>, String> {
    let settings = Settings::parse(text)?;
    let mut removed = false;
    for event in events(harness) {
        for entry in entries(harness, &settings, event).into_iter().filter(|entry| entry.is_ours) {
            // Also remove its group and its event, if that leaves them empty.
            let lists = entry.node.ancestors().filter_map(|node| node.as_array());
            let holders: Vec<_> = lists.filter_map(|list| Some((list.parent()?, list))).collect();
            entry.node.remove();
            for (key, list) in holders {
                if !json::is_empty(&list.into()) {
                    break;
                }
                key.parent().filter(|group| group.parent().is_some_and(|up| up.is_array())).unwrap_or(key).remove();
            }
            removed = true;
        }
    }
    Ok(if removed { settings.pruned(HOOKS) } else { Some(text.to_owned()) })
}

pub(super) fn is_installed(harness: Harness, text: &str) -> bool {
    Settings::parse(text)
        .is_ok_and(|settings| events(harness).all(|event| !entries(harness, &settings, event).is_empty()))
}

fn has_windows_entry(harness: Harness, text: &str) -> bool {
    let has = |settings: Settings| {
        events(harness).flat_map(|event| entries(harness, &settings, event)).any(|it| it.is_ours && it.is_for_windows())
    };
    Settings::parse(text).is_ok_and(has)
}

/// As `sh` runs it.
pub(super) fn installed_command(harness: Harness, text: &str) -> Option<String> {
    let settings = Settings::parse(text).ok()?;
    let before = harness.agent().entries.before.iter();
    before
        .flat_map(|event| entries(harness, &settings, event))
        .next()
        .map(|entry| windows::posix_part(&entry.command).unwrap_or(&entry.command).into())
}
