//! Every limit that `docs/limits.md` states. Those that the fold applies are part of the format (`docs/format.md`).

use std::ops::RangeInclusive;

use crate::Span;

/// The newest format that this build reads. It reads every earlier one too, and writes the board's own.
pub const FORMAT: u32 = 2;
/// The format of a new board, unless its map or its founder's key needs a later one.
pub const FIRST_FORMAT: u32 = 1;

pub const BODY_BYTES: usize = 8 << 20;
/// A signature in OpenSSH's format, in base 64.
pub(crate) const SSH_SIGNATURE_BYTES: usize = 2 << 10;
pub const ENVELOPE_BYTES: usize = 16 << 10;
/// The most ids in an envelope's `after`, and in its `authority`.
pub(crate) const PARENTS: usize = 64;
pub const SEEN: usize = 8;
/// The most events of its subject that may come before a guest's. It bounds what a stranger's event costs to judge.
pub const GUEST_HISTORY: usize = 256;
/// The most grants that a writer names in one ending, so that no flood of them takes it past `BODY_BYTES`.
pub const ENDS: usize = 10_000;

pub const TITLE_CHARS: usize = 1000;
pub const FIELD_BYTES: usize = 256 << 10;
pub const LIST_ITEMS: usize = 1000;
/// What one list of paths may take of an event. Files past it are counted and hashed, not named.
pub(crate) const PATH_LIST_BYTES: usize = 3 << 20;

/// One file of another tool's records. A task's two files and its fields must fit one body.
pub const IMPORTED_FILE_BYTES: usize = 1 << 20;
/// All the files of one import, without those that cycle rendered. They are held until the one write.
pub(crate) const IMPORT_BYTES: usize = 128 << 20;
/// The input of `intake --from`. Each line of it is at most `BODY_BYTES`.
pub const BULK_BYTES: usize = 128 << 20;
pub const BULK_TASKS: usize = 100_000;
/// Any file of settings or records that is read whole. A link to a device would otherwise be read for ever.
pub const TEXT_FILE_BYTES: usize = 64 << 20;

/// One message from an MCP client. Once parsed, a list of small values takes over 100 times its size.
pub const MCP_BYTES: usize = 2 << 20;
/// The most changed files that one list in an MCP result names. A client cuts a long result short.
pub const MCP_FILES: usize = 50;
/// One form that is posted to the web board.
pub const FORM_BYTES: usize = 8 << 20;
/// One request of a bridge.
pub const INTAKE_BYTES: usize = 512 << 10;

pub const DEFAULT_TTL: Span = Span::hours(8);
pub(crate) const DEFAULT_MAX_TTL: Span = Span::days(7);
/// The longest that an approval opens a zone for the hook.
pub const APPROVAL: Span = Span::days(7);
/// The longest that an approval covers finished work, at close and in `check`.
pub(crate) const APPROVAL_IN_REVIEW: Span = Span::days(30);
/// After a ref moves, the next hook call folds the branch's task again. For a longer history than this, the command does.
pub const LONG_HISTORY: usize = 100;

/// The most closed tasks whose records one sync adds to a work tree. `cycle doctor --fix` adds the older ones.
pub const SYNCED_RECORDS: usize = 500;

/// The most merges that one search for the records of one path tries.
pub(crate) const MERGES_OF_PATH: usize = 2000;
/// The most commits in a row that `audit` takes for one rebased landing.
pub const REBASED_COMMITS: usize = 100;
/// The largest file for which a record holds the digest of its edit.
pub const EDITED_FILE_BYTES: usize = 1 << 20;
/// How many parts of a file such an edit may change. Each is about a line, and takes some microseconds.
pub const EDIT_PARTS: usize = 5000;
/// For how many files and steps a record holds one.
pub const EDITS_OF_RECORD: usize = 256;
/// Among how many records those are sought whose edits add up to one change. Each doubles the number of sums.
pub const SUMMED_RECORDS: usize = 12;
/// The largest file that is merged or shown, to compare it with a record.
pub const MERGED_FILE_BYTES: usize = 64 << 20;
/// The most that git may list of one change or one history.
pub const LISTING_BYTES: usize = 96 << 20;
/// The lengths that an owner may give an approval.
pub const APPROVAL_HOURS: RangeInclusive<u64> = 1..=APPROVAL_IN_REVIEW.0 / 3600;
/// How long `--wait` waits unless it is told. Codex gives an MCP tool 60 seconds, and Claude Code a command 120.
pub const WAIT: Span = Span(50);
/// How long after the end of a turn an answer still wakes the model.
pub const WAKE: Span = Span(8 * 60 * 60);
/// How often `watch` polls unless it is told.
pub const WATCH_EVERY: Span = Span(10);
/// The most paths of one running task, and of all of them, that are compared to find tasks that touch the same files.
pub const WORKING_PATHS: usize = 1000;
/// The most times that one command runs `cycle.notify`.
pub const NOTIFICATIONS: usize = 50;
pub const SPIKE_BOX: Span = Span::days(7);
/// How far another machine's clock may run ahead before what it signed counts as not yet begun.
pub(crate) const CLOCK_SKEW: Span = Span(15 * 60);
/// The most authors that a clone warns about for dating events further ahead than that.
pub(crate) const AUTHORS_AHEAD: usize = 20;

pub const ZONE_MAP_BYTES: usize = 256 << 10;
pub const ZONES: usize = 500;
/// The most patterns in one zone map, exemptions included.
pub const PATTERNS: usize = 5000;
pub const PATTERN_BYTES: usize = 1024;
/// The most `{` in one pattern. It keeps nested alternatives within what a regex can hold.
pub const PATTERN_BRACES: usize = 16;

/// One hook payload. The hook may hold a few copies of it.
pub const PAYLOAD_BYTES: u64 = 64 << 20;
/// The longest path that the hook follows: twice what Linux takes. Judging one takes time quadratic in its length.
pub const HOOK_PATH_BYTES: usize = 8 << 10;
/// How long the hook takes at most. Harnesses let a call through once their own timeout passes.
pub const HOOK_DEADLINE: Span = Span(8);
/// How long an agent's session waits for its context. Past it, the session begins without.
pub const CONTEXT_DEADLINE: Span = Span(2);
/// The most new events about members, policy or the branch's tasks that the hook verifies by itself.
pub const HOOK_NEW_EVENTS: usize = 200;

/// The shortest value that is masked. A shorter one turns up in ordinary text.
pub const SECRET_CHARS: usize = 8;
/// A longer value is masked in pieces.
pub const SECRET_BYTES: usize = 4 << 10;
/// How much of one secret file is read for values.
pub const SECRET_FILE_BYTES: u64 = 4 << 20;
/// The most folders that are searched for secret files, the shallowest first.
pub const SECRET_FOLDERS: usize = 20_000;
/// How many of the newest commits are searched for other versions of secret files.
pub const SECRET_COMMITS: usize = 300;
/// How long a value is still masked after it has left its file.
pub const SECRET_KEPT: Span = Span::days(7);
/// How long git may take over one question that masking has.
pub const MASK_GIT_TIME: Span = Span(2);
/// How long the hook takes to keep secrets closed once its usual work has failed.
pub const FAULT_TIME: Span = Span(3);

/// The longest shell command that the hook parses. Past this or any `SHELL_` limit, a command is contained, not denied.
pub const SHELL_BYTES: usize = 256 << 10;
/// The most brackets, `!` and opening keywords in a command, quoted or not. It bounds how deep the parser recurses.
pub const SHELL_OPENERS: usize = 4096;
/// How deep `sh -c`, `eval`, wrappers and command substitutions are followed.
pub const SHELL_DEPTH: usize = 16;
/// How long reading a command may take. The parser backtracks.
pub const SHELL_TIME: Span = Span(1);
/// The most words that one word expands to, paths that one command names, and files looked at in its folders.
pub const SHELL_PATHS: usize = 10_000;
/// The most text that the braces of one word expand to.
pub const SHELL_EXPANSION_BYTES: usize = 1 << 20;

/// How long a call whose end nobody reported is taken to have run.
pub(crate) const CALL_REACH: Span = Span(2 * 60);
/// How long after its start such a call's changes are still put back.
pub(crate) const CALL_SWEEP: Span = Span(15 * 60);
/// How long a harness may take to report the end of a call.
pub(crate) const CALL_SLACK: Span = Span(2);
/// How long the hook waits for the report of a call's end.
pub const CALL_KEPT: Span = Span::hours(12);
/// The largest file that containment can put back.
pub const CONTAINED_FILE_BYTES: u64 = 64 << 20;
/// The most that containment holds in copies of watched files that git does not have.
pub const CONTAINED_COPY_BYTES: u64 = 512 << 20;
/// The most events that one commit may bring as files, and their size together. Those that a clone has do not count.
pub const BRANCH_EVENTS: usize = 1000;
pub const BRANCH_EVENT_BYTES: usize = 16 << 20;

/// How many patterns one request for access may name.
pub const REQUESTED_PATHS: usize = 32;

/// How many bytes of lessons the hook gives after one tool call.
pub const LESSON_BYTES: usize = 1000;

/// For how long after its command a background job is taken to write. No agent reports its end.
pub const BACKGROUND_JOB: Span = Span(3600);

/// The largest settings file that is parsed to see whether only `init` changed it. Parsed, it takes 100 times as much.
pub const SETTINGS_BYTES: usize = 1 << 20;

pub const ANCHOR_BYTES: usize = 4 << 20;

/// How many changed files a check or an audit takes in one change.
pub const CHANGED_FILES: usize = 200_000;
/// How many of the latest tasks that changed a file `check` searches for its records.
pub const CHECKED_TASKS: usize = 1000;
