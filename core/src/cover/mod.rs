//! The one judge of what lands. A zoned change may land only if someone entitled signed that exact change, and nothing
//! has taken that back. `check` asks before a merge and `audit` afterwards. The close, `why` and the web board ask it
//! where a task landed.
//!
//! A record is found by its content, never by a branch's name, an author or a message. The caller supplies blobs, merges
//! and history through [`Repository`], and records through [`Records`].
//!
//! | File | The question that it answers |
//! |---|---|
//! | `ancestry` | Which parent of a merge did a branch come from? |
//! | `line` | Which commits are on a branch, and which of them had an event's signer seen? |
//! | `edit` | What identifies a change whose blobs are gone? |
//! | `replay` | Do these records give this content? |
//! | `arrival` | Where on a branch did a record land? |
//! | `on_top` | Which records were made on top of another, and may hide it? |
//! | `undone` | Has a record landed if the same landing took its change out again? |
//! | `repeats` | Which of two records of the same change did a commit bring? |
//! | `rules` | Had the record the authority for that, at that point? |
//! | `case` | Which files of one landing need a record, and may this record count there? |
//! | `trial` | Which records cover each file, so that each lands whole? |
//! | `steps` | Did a record name the versions between the commits of a landing? |
//! | `walk` | Which commits make up each landing along a branch? |
//! | `anchor` | Does a change to `board.json` weaken the guard? |
//! | `merged` | Which commits hold a task's merged work? |
//! | `own` | Which part of a diff is a task's own work? |

mod ancestry;
mod anchor;
mod arrival;
mod case;
pub mod diff;
mod edit;
mod judge;
mod line;
mod memo;
mod merged;
mod on_top;
mod own;
mod record;
mod repeats;
mod replay;
mod repository;
mod rules;
mod steps;
mod trial;
mod undone;
mod verdict;
mod walk;

pub use ancestry::{Parents, line_parents};
pub(crate) use anchor::unsigned_change;
pub use edit::Edit;
pub use judge::Judge;
pub use line::Line;
pub use merged::TaskLanding;
pub use own::OwnWork;
pub use record::{Record, RecordKind, Records};
pub use repository::{Commit, Landing, Repository};
pub use rules::{Agreement, Ground};
pub(crate) use rules::{may_close_for, too_few_sign_offs, unsigned_loosening};
pub use verdict::{Cover, Uncovered, Verdicts};
pub use walk::Audited;
