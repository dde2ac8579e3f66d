//! What a tool returned, and how each agent lets a hook replace it.

use serde_json::{Value, value::RawValue};

use super::{call::Event, fields::Fields};

/// How an agent's results reach the hook.
pub(crate) struct Results {
    /// The fields of a payload that may hold what the tool returned, or the error that it ended with.
    pub keys: &'static [&'static str],
    /// The response that gives the model `result` in place of what the tool returned, and `message` beside it unless
    /// that is empty. `None` if the agent takes no replacement at this event.
    pub replace: fn(&Event, result: Value, message: &str) -> Option<Value>,
    /// The variable that names, when a session starts, a script that the agent's shell runs before each command.
    pub shell_script: Option<&'static str>,
    /// Before a call whose output no hook will see: the response that sends its command through `cycle mask`.
    pub filter: fn(&Fields) -> Option<Value>,
    /// For an agent that gives the model some results with no hook: the result in a line of the session's log.
    pub logged: Option<fn(line: &str) -> Option<Value>>,
}

impl Results {
    /// For an agent that shows a hook these fields, and takes no replacement.
    pub(super) const fn shown_as(keys: &'static [&'static str]) -> Self {
        Self { keys, replace: |_, _, _| None, shell_script: None, filter: |_| None, logged: None }
    }
}

/// A client in JavaScript may cut a result in the middle of a surrogate pair, which no Rust string can hold. A result
/// that still cannot be parsed is taken as one text.
pub(super) fn parsed(raw: &RawValue) -> Value {
    let repaired = || serde_json::from_str(&without_surrogates(raw.get()));
    serde_json::from_str(raw.get()).or_else(|_| repaired()).unwrap_or_else(|_| raw.get().into())
}

fn without_surrogates(json: &str) -> String {
    let is_half = |rest: &&str| u16::from_str_radix(&rest[1..5], 16).is_ok_and(|unit| unit & 0xf800 == 0xd800);
    let escape =
        |rest: &str| match Some(rest).filter(|it| it.starts_with('u') && it.is_char_boundary(5)).filter(is_half) {
            Some(half) => format!("ufffd{}", &half[5..]),
            None => rest.to_owned(),
        };
    let part = |part: &str| {
        let mut pieces = part.split('\\');
        pieces.next().map(str::to_owned).into_iter().chain(pieces.map(escape)).collect::<Vec<_>>().join("\\")
    };
    json.split("\\\\").map(part).collect::<Vec<_>>().join("\\\\")
}

/// For an agent that takes a replacement only as the reason why a result was blocked.
pub(super) fn as_reason(result: &Value, message: &str) -> String {
    format!("The tool did run. This is its result, with secrets masked:\n{}\n{message}", text_of(result))
        .trim_end()
        .into()
}

/// What a model would read of a result: the texts of its parts, or else its JSON.
fn text_of(result: &Value) -> String {
    match result {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        _ => ["llmContent", "content", "text"]
            .iter()
            .find_map(|key| result.get(key))
            .map_or_else(|| result.to_string(), text_of),
    }
}

#[test]
fn half_a_surrogate_pair_does_not_hide_the_rest_of_a_result() {
    let raw = RawValue::from_string(r#"{"stdout": "\\ud83d \u00e9\n\ud83d"}"#.into()).unwrap();
    assert_eq!(parsed(&raw)["stdout"], "\\ud83d é\n\u{fffd}");
}
