//! Where a task landed, what its own work is, and which records cover a commit.

mod changes;
mod coverage;
mod judging;
mod landed;
mod overlap;
mod own_work;
mod surroundings;

pub use changes::Changes;
pub(crate) use changes::{changes_of, of_commit, warn_if_branch_differs, without_own_output};
pub use coverage::CoverageRow;
pub(crate) use coverage::{first_with_board, history_of, rows};
pub(crate) use judging::ask_judge;
pub(crate) use landed::{landing, landings};
pub(crate) use overlap::{changed_so_far, overlaps, overlaps_with};
pub(crate) use surroundings::surroundings;
