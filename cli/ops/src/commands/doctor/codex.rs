//! Codex skips a project's hooks until a person has trusted the project and reviewed each of them.

use std::path::Path;

use cycle_core::{agents::Harness, text};
use cycle_refs::read_text;
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use super::{
    hooks::{hooks_file, user_folder},
    row::Row,
    subject::Subject,
};
use crate::Result;

const REVIEW: &str = "start codex here, trust the folder, and approve cycle's hooks with /hooks";

/// Each entry of ours: its event, and its place as Codex names it, such as `pre_tool_use:0:0`.
fn entries(hooks: &Value) -> Vec<(&str, String)> {
    fn items(list: &Value) -> impl Iterator<Item = (usize, &Value)> {
        list.as_array().into_iter().flatten().enumerate()
    }
    let mut found = Vec::new();
    for (event, groups) in hooks["hooks"].as_object().into_iter().flatten() {
        let words: String =
            event.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain([it])).collect();
        let name = words.trim_start_matches('_').to_lowercase();
        for (group, members) in items(groups) {
            let is_ours = |hook: &Value| hook["command"].as_str().is_some_and(|it| it.contains("cycle hook --harness"));
            let ours = items(&members["hooks"]).filter(|(_, hook)| is_ours(hook));
            found.extend(ours.map(|(position, _)| (event.as_str(), format!("{name}:{group}:{position}"))));
        }
    }
    found
}

fn get<'a>(config: &'a DocumentMut, keys: &[&str]) -> Option<&'a Item> {
    keys.iter().try_fold(config.as_item(), |item, key| item.get(key))
}

/// Says nothing on a machine where Codex has never run.
pub(super) fn trust(subject: &Subject) -> Result<Vec<Row>> {
    let home = user_folder("CODEX_HOME", ".codex").filter(|home| home.is_dir());
    let Some((home, (root, hooks))) = home.zip(hooks_file(&subject.repo, Harness::Codex)) else {
        return Ok(Vec::new());
    };
    let (file, path) = (home.join("config.toml"), Harness::Codex.hooks_path());
    let config: DocumentMut = match text::without_bom(&read_text(&file)?.unwrap_or_default()).parse() {
        Ok(config) => config,
        Err(error) => {
            let message = format!("Codex's settings are not valid TOML: {}", toml_edit::TomlError::message(&error));
            return Ok(vec![Row::warning(message, format!("correct {}", file.display()))]);
        }
    };
    let hooks: Value = match serde_json::from_str(text::without_bom(&hooks)) {
        Ok(hooks) => hooks,
        Err(error) => return Ok(vec![Row::failed(format!("{path} is not plain JSON: {error}"), "correct it")]),
    };
    // For a linked work tree, an entry for the main checkout counts too.
    let roots: Vec<_> = [Some(root), subject.repo.common_dir().parent()].into_iter().flatten().collect();
    let is_trusted = |root: &&Path| {
        get(&config, &["projects", &root.to_string_lossy(), "trust_level"]).and_then(Item::as_str) == Some("trusted")
    };
    let is_reviewed = |place: &str| {
        let state = |root: &&Path| get(&config, &["hooks", "state", &format!("{}:{place}", root.join(path).display())]);
        let is_on = |state: &Item| state.get("enabled").and_then(Item::as_bool) != Some(false);
        roots.iter().filter_map(state).any(|state| state.get("trusted_hash").is_some() && is_on(state))
    };
    let skipped: Vec<_> = entries(&hooks).into_iter().filter(|(_, place)| !is_reviewed(place)).map(|it| it.0).collect();
    Ok(vec![if get(&config, &["features", "hooks"]).and_then(Item::as_bool) == Some(false) {
        Row::failed("Codex's hooks are switched off", format!("remove features.hooks from {}", file.display()))
    } else if !roots.iter().any(is_trusted) {
        Row::warning("Codex does not trust this folder, so it would run tools here without the hook", REVIEW)
    } else if !skipped.is_empty() {
        Row::failed(format!("Codex skips hooks that are unreviewed or disabled: {}", text::list(skipped)), REVIEW)
    } else {
        Row::ok("the folder is trusted, and each hook has been reviewed")
    }])
}
