//! Every stated limit. Those that the fold applies are part of format 1 (`docs/format.md`).

use crate::Span;

/// The newest format that this build writes and obeys.
pub const FORMAT: u32 = 1;

pub const BODY_BYTES: usize = 8 << 20;
pub const ENVELOPE_BYTES: usize = 16 << 10;
/// The most ids in an envelope's `after`, and in its `authority`.
pub const PARENTS: usize = 64;
pub const SEEN: usize = 8;
/// The most events of its subject that may come before a guest's. It bounds what a stranger's event costs to judge.
pub const GUEST_HISTORY: usize = 256;
/// The most grants that a writer names in one ending, so that no flood of them takes it past `BODY_BYTES`.
pub const ENDS: usize = 10_000;

pub const TITLE_CHARS: usize = 1000;
pub const FIELD_BYTES: usize = 256 << 10;
pub const LIST_ITEMS: usize = 1000;
/// What one list of paths may take of an event. Files past it are counted and hashed, not named.
pub const PATH_LIST_BYTES: usize = 3 << 20;

pub const DEFAULT_TTL: Span = Span::hours(8);
pub const DEFAULT_MAX_TTL: Span = Span::days(7);
/// The longest that an approval opens a zone for the hook.
pub const APPROVAL: Span = Span::days(7);
/// The longest that an approval covers finished work, at close and in `check`.
pub const APPROVAL_IN_REVIEW: Span = Span::days(30);
pub const SPIKE_BOX: Span = Span::days(7);
/// How far another machine's clock may run ahead before what it signed counts as not yet begun.
pub const CLOCK_SKEW: Span = Span(15 * 60);

pub const ZONE_MAP_BYTES: usize = 256 << 10;
pub const ZONES: usize = 500;
/// The most patterns in one zone map, exemptions included.
pub const PATTERNS: usize = 5000;
pub const PATTERN_BYTES: usize = 1024;
/// The most `{` in one pattern. It keeps nested alternatives within what a regex can hold.
pub const PATTERN_BRACES: usize = 16;

/// One hook payload. File contents in it are streamed past, not kept.
pub const PAYLOAD_BYTES: u64 = 256 << 20;
/// How long the hook takes at most. Harnesses let a call through once their own timeout passes.
pub const HOOK_DEADLINE: Span = Span(8);
/// The most new events that the hook reads by itself. Past it, zones close until a command catches the index up.
pub const HOOK_NEW_EVENTS: usize = 200;
