//! The text of the git hook that makes `git push` carry events.

/// Git's list of refs goes through a file, so that the rest of the hook can read it too.
macro_rules! line {
    () => {
        concat!(
            r#"if command -v cycle >/dev/null; then cycle_refs=$(mktemp) && { [ -t 0 ] || cat >"$cycle_refs"; } && "#,
            r#"exec <"$cycle_refs"; cycle_status=0; CYCLE_PUSH_REFS="$cycle_refs" CYCLE_PUSH_URL="$2" "#,
            r#"CYCLE_PUSH_PID=$PPID cycle sync --from-hook "$1" </dev/null || cycle_status=$?; rm -f "$cycle_refs"; "#,
            r#"[ $cycle_status -ne 3 ] || exit 1; fi"#
        )
    };
}

macro_rules! sharing {
    () => {
        concat!(
            "# Added by cycle: shares the board's events, and stops a push that sends them elsewhere.\n",
            line!(),
            "\n"
        )
    };
}

macro_rules! other_tools {
    () => {
        r#"# Git LFS and husky 4 install no pre-push hook where there is one already, so this one runs them.
if git config filter.lfs.clean >/dev/null &&
    { git config lfs.storage || ls "$(git rev-parse --git-common-dir)/lfs/objects"; } 2>/dev/null | grep -q .; then
    git lfs pre-push "$@" || exit
fi
if [ -f "$(dirname "$0")/husky.sh" ]; then . "$(dirname "$0")/husky.sh"; fi
"#
    };
}

/// For the top of a hook that the user already has. It leaves the list of refs on stdin for the lines after it.
pub const LINE: &str = line!();
/// The exit status at which [`LINE`] stops the push. No other failure of cycle's does.
pub const STOP: u8 = 3;
/// The whole hook, where there is none.
pub const SCRIPT: &str = concat!("#!/bin/sh\n", sharing!(), other_tools!());
/// What is left of [`SCRIPT`] after an uninstall, if another tool relies on it.
pub const OTHER_TOOLS_ONLY: &str = concat!("#!/bin/sh\n", other_tools!());
/// For a hook of the user's that does not run Git LFS.
pub const LFS_LINE: &str = r#"git lfs pre-push "$@" || exit"#;

/// Where [`LINE`] goes for lefthook, which skips a `run` command when the push changes no file, but not a script.
pub const LEFTHOOK_SCRIPT: &str = ".lefthook-local/pre-push/cycle.sh";
/// Has lefthook run [`LEFTHOOK_SCRIPT`]. It is one line, because `doctor` prints a fix on one.
pub const LEFTHOOK_SETTINGS: &str = "pre-push: {scripts: {cycle.sh: {runner: sh, use_stdin: true}}}";

/// Git LFS knows its hook by this many leading bytes, without the white space around them (`lfs/hook.go`).
const READ_BY_LFS: usize = 1024;
const AFTER_LFS: &str = concat!(
    "\n# Git LFS reads only the start of this file. The spaces above let it know the hook as its own.\n",
    "[ $? -eq 0 ] || exit 1\n",
);
/// Cycle's lines in the hooks that releases wrote before one could stop a push.
const EARLIER: &str = r#"# Added by cycle: shares the board's events, and never stops the push.
if command -v cycle >/dev/null; then cycle sync --from-hook "$1" </dev/null || true; fi
"#;

/// Git LFS's hook, followed by cycle's line. `git lfs install` still accepts the result.
pub fn after_lfs(hook: &str) -> String {
    format!("{hook}{}{AFTER_LFS}{}", " ".repeat(READ_BY_LFS.saturating_sub(hook.len())), sharing!())
}

/// Undoes [`after_lfs`], of any release. `None` for any other text.
pub fn lfs_part(text: &str) -> Option<&str> {
    let text = text.strip_suffix(sharing!()).unwrap_or(text);
    Some(text.strip_suffix(EARLIER).unwrap_or(text).strip_suffix(AFTER_LFS)?.trim_end_matches(' '))
}

/// Whether the hook begins as one that an earlier release wrote whole.
pub fn begins_as_earlier(text: &str) -> bool {
    text.strip_prefix("#!/bin/sh\n").is_some_and(|rest| rest.starts_with(EARLIER))
}

/// How an unedited hook of an earlier release is brought up to date.
pub struct Update {
    /// What a shell that is running the old hook has yet to run, for that push to get all that the new one does.
    pub rest: &'static str,
    pub hook: String,
}

/// `None` if the hook is up to date, or not cycle's. An update that stopped after adding [`Update::rest`] is made again.
pub fn update(text: &str) -> Option<Update> {
    let (before, after) = text.split_once(EARLIER)?;
    let rest = match after {
        "" if before == "#!/bin/sh\n" => concat!(sharing!(), other_tools!()),
        "" | other_tools!() => sharing!(),
        sharing!() | concat!(sharing!(), other_tools!()) | concat!(other_tools!(), sharing!()) => "",
        _ => return None,
    };
    let hook = if before == "#!/bin/sh\n" { SCRIPT.into() } else { after_lfs(lfs_part(text)?) };
    Some(Update { rest, hook })
}
