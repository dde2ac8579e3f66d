//! The files of a board in a work tree, as paths from its root.

use std::path::{Component, Path, PathBuf};

use crate::{EventId, Name, Topic};

pub const ANCHOR: &str = ".zones/board.json";
pub const ZONES: &str = ".zones/zones.yml";
pub const STATE: &str = ".zones/state";
pub const AGENTS: &str = "AGENTS.md";
pub const TASKS: &str = ".zones/tasks";
pub const AUDIT: &str = ".zones/audit";
pub const PLAYBOOKS: &str = ".zones/playbooks";
pub const DECISIONS: &str = ".zones/decisions";
/// Where events travel in a branch.
pub const EVENTS: &str = ".zones/events";
pub const VIEWS: [&str; 4] = [TASKS, AUDIT, PLAYBOOKS, DECISIONS];

/// Whether Windows takes a file of this name for a device, whatever its extension. Git checks out no such file there.
fn is_device(name: &str) -> bool {
    matches!(
        name.to_ascii_lowercase().as_bytes(),
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    )
}

fn view(folder: &str, name: &str) -> String {
    format!("{folder}/{name}{}.md", if is_device(name) { "+" } else { "" })
}

pub fn task(id: &Name) -> String {
    view(TASKS, id.as_str())
}

pub fn audit(id: &Name) -> String {
    view(AUDIT, id.as_str())
}

pub fn playbook(topic: &Topic) -> String {
    view(PLAYBOOKS, topic.as_str())
}

pub fn event(id: EventId) -> String {
    format!("{EVENTS}/{id}.event")
}

/// The event that a file is named after.
pub fn event_of(path: &str) -> Option<EventId> {
    let id = path.strip_prefix(EVENTS)?.strip_prefix('/')?.strip_suffix(".event")?.parse().ok()?;
    (event(id) == path).then_some(id)
}

/// Whether `path` is `folder` or lies under it, in any letter case.
pub fn is_within(path: &str, folder: &str) -> bool {
    let (path, folder) = (path.as_bytes(), folder.as_bytes());
    path.get(..folder.len()).is_some_and(|start| start.eq_ignore_ascii_case(folder))
        && matches!(path.get(folder.len()), None | Some(b'/'))
}

pub fn is_view(path: &str) -> bool {
    VIEWS.iter().any(|folder| is_within(path, folder))
}

/// The folder and the name, without `.md`, of a file that cycle may have rendered.
pub fn view_name(path: &str) -> Option<(&'static str, &str)> {
    let (folder, file) = path.rsplit_once('/')?;
    let name = file.strip_suffix("+.md").filter(|name| is_device(name)).or_else(|| file.strip_suffix(".md"))?;
    Some((VIEWS.into_iter().find(|view| *view == folder)?, name))
}

/// `path` with each `..` taking away the name before it.
pub fn lexical(path: &Path) -> PathBuf {
    let mut out = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir { _ = out.pop() } else { out.push(part) }
    }
    out
}

#[test]
fn a_view_never_has_the_name_of_a_windows_device() {
    for (topic, file) in [("aux", "aux+.md"), ("com1", "com1+.md"), ("auxiliary", "auxiliary.md")] {
        let path = playbook(&topic.parse().unwrap());
        assert_eq!((view_name(&path), path.as_str()), (Some((PLAYBOOKS, topic)), &*format!("{PLAYBOOKS}/{file}")));
    }
}

/// Folders that a build or a test run fills beside the sources.
const CACHES: &str = "__pycache__ .pytest_cache .mypy_cache .ruff_cache .tox .venv node_modules .next .turbo \
                      .gradle .terraform .cache target";

/// Whether a folder of this name is left alone even inside a zone, provided that git ignores it.
pub fn is_cache(name: &str) -> bool {
    CACHES.split(' ').any(|cache| cache == name)
}

/// The file by which a folder of any name is a Python virtualenv.
pub const VIRTUALENV_MARK: &str = "pyvenv.cfg";

/// Whether package managers fill a folder of this name with other people's files.
pub fn is_dependency_folder(name: &str) -> bool {
    // People move the first aside as `node_modules.bak` or `node_modules_old`.
    name.starts_with("node_modules")
        || ["bower_components", "site-packages", "vendor", "Pods", "venv", ".venv", ".tox", ".terraform"]
            .contains(&name)
}

/// Whether a path is cycle's own output, whatever changed in it.
pub fn is_record(path: &str) -> bool {
    view_name(path).is_some() || event_of(path).is_some()
}
