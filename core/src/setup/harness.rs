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

    /// After a call, after a failed one, at the start of a session and at the end of a turn, where it has them.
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

/// How every command that `init` writes begins. Both words are built into the shell, so it forks nothing.
pub(super) fn launch(harness: Harness) -> String {
    format!("command -v cycle >/dev/null && exec cycle hook --harness {harness};")
}

/// The POSIX shell command for the events before a tool call. Other events always get the open one: blocking the end
/// of a turn makes an agent go on for ever.
pub fn hook_command(harness: Harness, on_failure: OnFailure) -> String {
    let launch = launch(harness);
    // Open means exit 0: Copilot blocks on any other status, and it runs Claude Code's entries too.
    match on_failure {
        OnFailure::Closed => format!("{launch} echo '{ADVICE}' >&2; {BLOCK}"),
        OnFailure::Open if harness.is_like_claude() => format!(r#"{launch} echo '{{"systemMessage":"{ADVICE}"}}'"#),
        OnFailure::Open => format!("{launch} echo '{ADVICE}' >&2"),
    }
}
