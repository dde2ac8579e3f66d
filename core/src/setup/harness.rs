//! The coding agents that cycle hooks into: where each keeps its hooks, and the command that they run.

use crate::{Mode, words::words};

words! {
    Harness "a harness" {
        ClaudeCode = "claude-code" | "claude", Codex = "codex", Gemini = "gemini" | "gemini-cli", Cursor = "cursor",
        Windsurf = "windsurf", Copilot = "copilot" | "copilot-cli",
    }
    /// Whether a tool call runs when the hook cannot: `cycle` is missing, crashes or hangs. Ordered by strictness.
    OnFailure "a choice for a failed hook" { Open = "open", Closed = "closed", }
}

impl From<Mode> for OnFailure {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Memory => Self::Open,
            Mode::Governance => Self::Closed,
        }
    }
}

impl Harness {
    /// The file that holds the project's hooks.
    pub const fn hooks_path(self) -> &'static str {
        match self {
            Self::ClaudeCode => ".claude/settings.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
            Self::Cursor => ".cursor/hooks.json",
            Self::Windsurf => ".windsurf/hooks.json",
            Self::Copilot => ".github/hooks/cycle.json",
        }
    }

    /// The events that come before a tool call, and can stop it.
    pub(super) fn pre_events(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode | Self::Codex => &["PreToolUse"],
            Self::Gemini => &["BeforeTool"],
            Self::Cursor | Self::Copilot => &["preToolUse"],
            Self::Windsurf => &["pre_read_code", "pre_write_code", "pre_run_command", "pre_mcp_tool_use"],
        }
    }

    /// After a call, after a failed one, at the start of a session and, last, at the end of a turn.
    pub(super) fn other_events(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &["PostToolUse", "PostToolUseFailure", "SessionStart", "Stop"],
            Self::Codex => &["PostToolUse", "SessionStart", "Stop"],
            Self::Gemini => &["AfterTool", "SessionStart", "AfterAgent"],
            Self::Cursor => &["postToolUse", "postToolUseFailure", "sessionStart", "stop"],
            Self::Windsurf => &["post_write_code", "post_run_command", "post_mcp_tool_use", "post_cascade_response"],
            Self::Copilot => &["postToolUse", "postToolUseFailure", "sessionStart", "agentStop"],
        }
    }

    /// Whether it follows Claude Code's contract: hooks come in groups, and `systemMessage` reaches the user.
    pub(super) fn is_like_claude(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini)
    }
}

/// Worded as a condition, because Claude Code quotes the whole command to the model in every denial.
const ADVICE: &str = "Needs cycle on PATH. If missing, run cargo install --locked --path . in a clone of its source.";
pub(super) const BLOCK: &str = "exit 2";

/// Built into the shell, as `exec` is, so that most entries fork nothing.
const FOUND: &str = "command -v cycle >/dev/null &&";

/// The POSIX shell command for the events before a tool call.
pub fn hook_command(harness: Harness, on_failure: OnFailure) -> String {
    let hook = format!("cycle hook --harness {harness}");
    let launch = format!("{FOUND} exec {hook};");
    // Open means exit 0: Copilot blocks on any other status, and it runs Claude Code's entries too.
    match (on_failure, harness) {
        // They have no setting that blocks when a hook is killed, so the shell stays to see it.
        (OnFailure::Closed, Harness::Gemini | Harness::Windsurf) => {
            format!("{FOUND} {{ {hook}; case $? in 0) exit;; 2) {BLOCK};; esac; }}; echo '{ADVICE}' >&2; {BLOCK}")
        }
        (OnFailure::Closed, _) => format!("{launch} echo '{ADVICE}' >&2; {BLOCK}"),
        _ if harness.is_like_claude() => format!(r#"{launch} echo '{{"systemMessage":"{ADVICE}"}}'"#),
        (_, Harness::Cursor) => format!(r#"{launch} echo '{ADVICE}' >&2; echo '{{"permission":"allow"}}'"#),
        _ => format!("{launch} echo '{ADVICE}' >&2"),
    }
}

/// The command for `event`. That for the end of a turn cannot fail: status 2 there makes an agent go on for ever, and
/// a hook that gets no payload does not know where it is.
pub(super) fn event_command(harness: Harness, event: &str, on_failure: OnFailure) -> String {
    match harness.other_events().last() == Some(&event) {
        true => format!("{FOUND} cycle hook --harness {harness}; exit 0"),
        false => hook_command(harness, on_failure),
    }
}

/// Whether `command` begins as those that `init` writes do.
pub(super) fn is_generated(harness: Harness, command: &str) -> bool {
    let start = |way: &str| format!("{FOUND} {way}cycle hook --harness {harness};");
    ["exec ", "{ ", ""].iter().any(|way| command.starts_with(&start(way)))
}
