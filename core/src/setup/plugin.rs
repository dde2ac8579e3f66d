//! A hooks file that is a program. One that the user has edited counts as installed, and is never changed.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{
    command::{OnFailure, event_command, events, hook_command, invocation},
    splice::same_lines,
};
use crate::{agents::Harness, text::without_bom};

/// The SHA-256 of each plugin that an earlier release wrote. `init` replaces these, and `uninstall` removes them.
const RELEASED: [(&str, OnFailure); 2] = [
    ("2fb63fd5e5a6f27bcadede7e1a67e6bcdd203b4e5df8702325a2002f41505c64", OnFailure::Open),
    ("ed7d075cdb19b124f935451ef4aeea97487ddc43fd3e4a33e9bd27555c0ab48c", OnFailure::Closed),
];

fn rendered(harness: Harness, source: &str, on_failure: OnFailure) -> String {
    let line = |event| format!("  {event}: {},\n", Value::from(event_command(harness, event, on_failure)));
    let commands: String = events(harness).map(line).collect();
    source.replace("const COMMANDS = {};", &format!("const COMMANDS = {{\n{commands}}};"))
}

/// The choice that an earlier release wrote `text` with. `None` if none wrote it.
pub(super) fn released_with(text: &str) -> Option<OnFailure> {
    let lines: String = without_bom(text).lines().flat_map(|line| [line, "\n"]).collect();
    let digest = data_encoding::HEXLOWER.encode(&Sha256::digest(lines));
    RELEASED.iter().find(|(known, _)| *known == digest).map(|(_, choice)| *choice)
}

/// The choice that `init` wrote `text` with. `None` if it did not write it.
fn written_with(harness: Harness, source: &str, text: &str) -> Option<OnFailure> {
    released_with(text)
        .or_else(|| OnFailure::ALL.iter().copied().find(|choice| same_lines(text, &rendered(harness, source, *choice))))
}

pub(super) fn install(harness: Harness, source: &str, on_failure: OnFailure, text: &str) -> Result<String, String> {
    let wanted = rendered(harness, source, on_failure);
    if text.is_empty() || (written_with(harness, source, text).is_some() && !same_lines(text, &wanted)) {
        return Ok(wanted);
    }
    text.contains(&invocation(harness)).then(|| text.to_owned()).ok_or_else(|| "it holds another plugin".into())
}

pub(super) fn remove(harness: Harness, source: &str, text: &str) -> Option<String> {
    written_with(harness, source, text).is_none().then(|| text.to_owned())
}

/// For an edited plugin, the first line that runs the hook.
pub(super) fn installed_command(harness: Harness, source: &str, text: &str) -> Option<String> {
    let invocation = invocation(harness);
    let line = text.lines().find(|line| line.contains(&invocation))?;
    Some(written_with(harness, source, text).map_or_else(|| line.trim().to_owned(), |it| hook_command(harness, it)))
}
