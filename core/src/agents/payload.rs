//! The steps of reading a payload that are the same for every agent.

use std::path::PathBuf;

use serde_json::Value;

use super::{
    agent::{NoAction, Tool},
    call::{Action, Event, Host, Phase, Turn},
    fields::Fields,
    registry::Harness,
    results, tools, unknown,
};
use crate::{Digest, Span, limits, secrets};

/// What a payload says about a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    /// The agent that sent it.
    pub harness: Harness,
    pub phase: Phase,
    /// The same for each delivery of one call, before and after, if the payload is enough to tell.
    pub id: Option<Digest>,
    /// What relative paths start from. It says nothing about which repository they are in.
    pub cwd: PathBuf,
    pub action: Action,
    /// The tool's name, if the agent's module does not list it. `action` is then a guess.
    pub unknown_tool: Option<String>,
    pub turn: Turn,
    /// After a call, how long the tool ran, without the wait for a person's permission.
    pub took: Option<Span>,
    /// Before a call, whether its arguments hold the marker of a masked secret.
    pub has_marker: bool,
    /// The command goes on after its end is reported.
    pub is_background: bool,
    /// It runs as a part of another call, and no event reports its own end.
    pub is_inside_another: bool,
}

impl Harness {
    /// The agent that sent a payload to this agent's entry. Several agents run Claude Code's entries.
    pub fn sender(self, payload: &Fields) -> Self {
        let sent = |other: &Self| other.agent().payloads.sent_to_claude_entry.is_some_and(|sent| sent(payload));
        if self == Self::ClaudeCode { Self::ALL.iter().copied().find(sent).unwrap_or(self) } else { self }
    }

    /// The event of a payload that this agent sent, if it names one. The payload may be incomplete.
    pub fn event(self, payload: &Fields) -> Option<Event> {
        let phase = (self.agent().payloads.phase)(payload)?;
        Some(Event { phase, name: payload.text(&["hook_event_name"]), tool_failed: payload.has("error") })
    }

    /// The call in a complete payload that this agent sent, or why there is none.
    pub fn call(self, phase: Phase, payload: &Fields, host: &Host) -> Result<ToolCall, String> {
        let Tool { action, mut cwd, input } = (self.agent().payloads.tool)(payload, host);
        let (action, unknown_tool) = match action {
            Ok(action) => (Ok(action), None),
            Err(NoAction::Malformed(why)) => (Err(why), None),
            Err(NoAction::UnknownTool(name)) => {
                let guess = tools::as_run_on(host, unknown::of_tool(&name, &input));
                cwd.extend(input.text(&tools::FOLDER).filter(|_| matches!(guess, Action::Shell(_))));
                (Ok(guess), Some(name))
            }
        };
        let session_id = payload
            .text(&["session_id", "sessionId", "conversation_id", "conversationId", "trajectory_id"])
            .unwrap_or_default();
        let prompt = payload.text(&["prompt_id", "turn_id", "generation_id"]).map(|id| Digest::of(id.as_bytes()));
        let turn = Turn { session: Digest::of(session_id.as_bytes()), prompt };
        let took = payload.get::<u64>("duration_ms").map(|millis| Span(millis.div_ceil(1000)));
        let action = match phase {
            Phase::Before => within_limits(action?)?,
            Phase::After => action.unwrap_or(Action::Opaque(Vec::new())),
            Phase::SessionStart | Phase::TurnEnd | Phase::Other => {
                return Ok(ToolCall {
                    harness: self,
                    phase,
                    id: None,
                    cwd,
                    action: Action::Other,
                    unknown_tool: None,
                    turn,
                    took,
                    has_marker: false,
                    is_background: false,
                    is_inside_another: false,
                });
            }
        };
        let given = payload.text(&["tool_use_id"]).map(|call| Digest::of(format!("{session_id}\n{call}").as_bytes()));
        // Two identical edits count as one call. Two identical commands do not: each needs its own snapshot.
        let same_edit = || matches!(action, Action::Files(_) | Action::LooseEdit(_)).then(|| input.digest(&session_id));
        let has_marker = phase == Phase::Before && input.any(secrets::has_marker);
        let is_background = ["run_in_background", "is_background", "isBackground", "background"]
            .iter()
            .any(|key| input.get(key) == Some(true));
        let is_inside_another =
            payload.text(&["hook_event_name"]).is_some_and(|name| name == super::claude::IN_A_SKILL);
        let id = given.or_else(same_edit);
        Ok(ToolCall {
            harness: self,
            phase,
            id,
            cwd,
            action,
            unknown_tool,
            turn,
            took,
            has_marker,
            is_background,
            is_inside_another,
        })
    }

    /// What the tool returned, if the payload says.
    pub fn result(self, payload: &Fields) -> Option<Value> {
        payload.raw(self.agent().results.keys).map(results::parsed)
    }

    /// The response that sends this call's command through `cycle mask`, if no hook will see its output.
    pub fn filter(self, payload: &Fields) -> Option<Value> {
        (self.agent().results.filter)(payload)
    }

    /// The session's log, if it has results that no hook sees. [`Self::logged_result`] reads its lines.
    pub fn log(self, payload: &Fields) -> Option<PathBuf> {
        self.agent()
            .results
            .logged
            .and_then(|_| payload.text(&["transcript_path", "transcriptPath"]))
            .map(PathBuf::from)
    }
}

fn within_limits(action: Action) -> Result<Action, String> {
    if action.touches().iter().any(|touch| touch.path.as_os_str().len() > limits::HOOK_PATH_BYTES) {
        return Err(format!("a path is over the limit of {} KiB", limits::HOOK_PATH_BYTES >> 10));
    }
    Ok(action)
}

#[test]
fn on_windows_only_claude_codes_bash_is_read_as_bash() {
    let host = Host { exists: |_| false, home: || None, is_windows: true };
    let read = |harness: Harness, tool: &str| {
        let call = serde_json::json!({
            "tool_name": tool, "tool_input": {"command": r"rm db\1.sql"},
            "agent_action_name": "pre_run_command", "tool_info": {"command_line": r"rm db\1.sql"},
        });
        let (mut payload, text) = (Fields::default(), call.to_string());
        serde::Deserializer::deserialize_map(&mut serde_json::Deserializer::from_str(&text), &mut payload).unwrap();
        harness.call(Phase::Before, &payload, &host).unwrap().action
    };
    assert_eq!(read(Harness::ClaudeCode, "Bash"), Action::Shell(r"rm db\1.sql".into()));
    for (harness, tool) in [
        (Harness::ClaudeCode, "PowerShell"),
        (Harness::ClaudeCode, "NewTerminal"),
        (Harness::Codex, "Bash"),
        (Harness::Copilot, "Bash"),
        (Harness::Copilot, "run_in_terminal"),
        (Harness::Cursor, "Shell"),
        (Harness::Gemini, "run_shell_command"),
        (Harness::OpenCode, "bash"),
        (Harness::Qwen, "run_shell_command"),
        (Harness::Windsurf, ""),
    ] {
        assert_eq!(read(harness, tool), Action::Shell("rm -r 'db/1.sql'".into()), "{harness} {tool}");
    }
}
