//! Settings that make an agent skip a hook that is installed.

use std::path::PathBuf;

use cycle_core::{agents::Harness, setup::installed_hook_command, text};
use cycle_refs::read_text;
use serde_json::Value;

use super::{
    hooks::{hooks_file, user_folder},
    row::Row,
    subject::Subject,
};
use crate::Result;

pub(super) fn claude_code(subject: &Subject) -> Result<Vec<Row>> {
    let project = [".claude/settings.local.json", Harness::ClaudeCode.hooks_path()];
    let user = user_folder("CLAUDE_CONFIG_DIR", ".claude");
    Ok(disabled(subject, Harness::ClaudeCode, "Claude Code", &project, user).into_iter().collect())
}

pub(super) fn copilot(subject: &Subject) -> Result<Vec<Row>> {
    let project = [".github/copilot/settings.local.json", ".github/copilot/settings.json"];
    let user = user_folder("COPILOT_HOME", ".copilot");
    // It runs Claude Code's entries too.
    let under = |harness| disabled(subject, harness, "Copilot", &project, user.clone());
    Ok(under(Harness::Copilot).or_else(|| under(Harness::ClaudeCode)).into_iter().collect())
}

pub(super) fn qwen(subject: &Subject) -> Result<Vec<Row>> {
    let user = user_folder("QWEN_HOME", ".qwen");
    Ok(disabled(subject, Harness::Qwen, "Qwen Code", &[Harness::Qwen.hooks_path()], user).into_iter().collect())
}

/// The first of the project's files and then the user's that has the key decides.
fn disabled(subject: &Subject, harness: Harness, agent: &str, project: &[&str], user: Option<PathBuf>) -> Option<Row> {
    let (root, _) = hooks_file(&subject.repo, harness)?;
    let setting = |file: PathBuf| {
        let settings: Value = serde_json::from_str(text::without_bom(&read_text(&file).ok()??)).ok()?;
        Some((settings.get("disableAllHooks")?.as_bool()?, file))
    };
    let mut files = project.iter().map(|path| root.join(path)).chain(user.map(|folder| folder.join("settings.json")));
    let (true, file) = files.find_map(setting)? else { return None };
    let fix = format!("remove disableAllHooks from {}", file.strip_prefix(root).unwrap_or(&file).display());
    Some(Row::failed(format!("disableAllHooks is set, so {agent} runs no hook"), fix))
}

pub(super) fn windsurf(subject: &Subject) -> Result<Vec<Row>> {
    const NEWER: &str = ".devin/hooks.json";
    let (harness, older) = (Harness::Windsurf, Harness::Windsurf.hooks_path());
    let newer = hooks_file(&subject.repo, harness).and_then(|(root, _)| read_text(&root.join(NEWER)).ok()?);
    let row = |_| {
        let message = format!("Devin reads {NEWER} in place of {older}, and it lacks the hook");
        Row::warning(message, format!("copy the entries that run cycle from {older} into {NEWER}"))
    };
    Ok(newer.filter(|text| installed_hook_command(harness, text).is_none()).map(row).into_iter().collect())
}
