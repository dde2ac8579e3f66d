//! The rules of containment: which changes of a shell command are put back, and which command answers for a change.

use serde_json::Value;

use super::{GrantState, Guard, Reserved};
use crate::{
    Failure, Span, State, Time, limits, paths,
    setup::{guard_files, is_guard_file, only_setup_changed},
    zones::{Access, Pattern},
};

const CLAUDE_LOCAL: &str = ".claude/settings.local.json";

/// Whether an empty file that git does not know is one that a sandbox makes, to mount something over it.
pub fn is_placeholder(path: &str, is_read_only: bool) -> bool {
    let is_hidden = path.split('/').any(|name| name.starts_with('.'));
    (is_read_only && is_hidden) || (path != paths::ZONES && guard_files().any(|file| file == path))
}

impl Guard<'_> {
    /// What containment watches: the zones, the guard files and the anchor.
    pub fn watched(&self) -> Vec<Pattern> {
        let zoned = self.maps.all().flat_map(|map| &map.zones).flat_map(|zone| zone.paths.iter().cloned());
        let own = guard_files().chain([paths::ANCHOR]).filter_map(|path| Pattern::exactly(path).ok());
        let mut patterns: Vec<_> = zoned.chain(own).collect();
        patterns.sort_by(|a, b| a.as_str().cmp(b.as_str()));
        patterns.dedup();
        patterns
    }

    /// Whether a change that a command made to `path` may stay. Outside the zones it needs no task.
    pub fn allows_change(&self, path: &str) -> Result<(), Failure> {
        match Reserved::of(path) {
            None | Some(Reserved::Anchor) => self.decide(path, Access::Write, || true).verdict,
            // Git and cycle write these all the time.
            Some(_) => Ok(()),
        }
    }

    /// Whether a refused write is allowed because `path` has a merge conflict. The branch's task must be running or in
    /// review, so that its next submission records the edit.
    pub fn may_resolve(&self, path: &str, access: Access) -> bool {
        let is_zoned = !self.maps.zones_of(path).is_empty();
        let is_in_review = matches!(self.standing, GrantState::Stopped { state: State::InReview, .. });
        let may_edit = if is_in_review { !is_guard_file(path) } else { is_zoned && self.permit().is_ok() };
        access == Access::Write && Reserved::of(path).is_none() && may_edit
    }
}

/// Whether a change is one that cycle or the harness makes for itself while a command runs. `None` is a missing file.
pub fn is_housekeeping(path: &str, before: Option<&str>, after: Option<&str>) -> bool {
    // Claude Code saves a person's "don't ask again" here, after the hook has seen the call.
    let but_permissions = |text: Option<&str>| {
        let mut settings: serde_json::Map<String, Value> = serde_json::from_str(text.unwrap_or("{}")).ok()?;
        settings.remove("permissions");
        Some(settings)
    };
    match path {
        CLAUDE_LOCAL => but_permissions(after).is_some_and(|after| Some(after) == but_permissions(before)),
        paths::ANCHOR | paths::ZONES => false,
        _ => only_setup_changed(path, before, after),
    }
}

/// Why a change that git does not explain is still not taken for the command's own. It is reported, and stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    NoEnd,
    Earlier,
    ReadOnly,
    OtherGit,
    Restored,
    Ignored,
}

impl Doubt {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NoEnd => "it changed during a command whose end was not reported",
            Self::Earlier => "it changed before this command ran",
            Self::ReadOnly => "this command cannot have written it",
            Self::OtherGit => "git was at work in another call meanwhile",
            Self::Restored => "a person restored it",
            Self::Ignored => "git may have ignored it when it was written",
        }
    }
}

/// Whether a change to a file that git ignores matters. Such a file never lands, so only these do: a file that can
/// switch the hook off, and a secret of which no other copy may exist.
pub fn matters_though_ignored(path: &str, is_secret: bool, was_there: bool) -> bool {
    is_guard_file(path) || (is_secret && was_there)
}

/// Whether a change came while a call waited for permission: after its `start`, but well before the time that it `took`.
pub fn was_waiting(start: Time, took: Option<Span>, changed: Time, now: Time) -> bool {
    took.is_some_and(|took| start <= changed && changed.plus(took).plus(limits::CALL_SLACK) < now)
}

/// Until when a call that began at `start`, and whose end nobody reported, is taken to have run.
pub fn presumed_end(start: Time, now: Time) -> Time {
    now.min(start.plus(limits::CALL_REACH))
}

/// Whether a change made at `changed` waits for the end of such a call.
pub fn is_blamed_for(start: Time, changed: Time, now: Time) -> bool {
    (start..=presumed_end(start, now)).contains(&changed) && now < start.plus(limits::CALL_SWEEP)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_with_no_end_answers_only_for_what_changed_soon_and_is_found_soon() {
        let at = |seconds| Time::default().plus(Span(seconds));
        let cases = [(105, 110, true), (99, 110, false), (300, 310, false), (105, 5000, false), (120, 110, false)];
        for (changed, now, answers) in cases {
            assert_eq!(is_blamed_for(at(100), at(changed), at(now)), answers, "changed at {changed}, found at {now}");
        }
    }

    #[test]
    fn a_change_long_before_the_command_ran_came_during_the_prompt() {
        let at = |seconds| Time::default().plus(Span(seconds));
        let cases = [
            (150, Some(10), true),
            (187, Some(10), true),
            (189, Some(10), false),
            (150, None, false),
            (50, Some(10), false),
        ];
        for (changed, took, waited) in cases {
            assert_eq!(was_waiting(at(100), took.map(Span), at(changed), at(200)), waited, "{changed} {took:?}");
        }
    }

    #[test]
    fn a_saved_permission_is_housekeeping_and_switching_hooks_off_is_not() {
        let allow = r#"{"permissions": {"allow": ["Bash(ls)"]}}"#;
        assert!(is_housekeeping(CLAUDE_LOCAL, None, Some(allow)));
        assert!(!is_housekeeping(CLAUDE_LOCAL, Some(allow), Some(r#"{"disableAllHooks": true}"#)));
        assert!(!is_housekeeping(CLAUDE_LOCAL, Some("{"), Some("}")));
        assert!(!is_housekeeping(paths::ZONES, None, Some("version: 1\n")));
    }
}
