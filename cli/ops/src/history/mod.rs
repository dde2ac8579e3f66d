//! Where a task landed, what its own work is, and which records cover a commit.

mod changes;
mod coverage;
mod judging;
mod landed;
mod overlap;
mod own_work;
mod sign_offs;
mod surroundings;

pub use changes::Changes;
pub(crate) use changes::{TaskChanges, changes_of, of_commit, warn_if_branch_differs, without_own_output};
pub use coverage::CoverageRow;
pub(crate) use coverage::{first_with_board, history_of, rows};
pub(crate) use judging::{ask_judge, ask_judge_on};
pub(crate) use landed::{is_covered, landing, landings, merged, merged_into, unfinished};
pub(crate) use overlap::{changed_so_far, overlaps, overlaps_with};
pub use sign_offs::SignOffDue;
pub(crate) use sign_offs::sign_offs_due;
pub(crate) use surroundings::surroundings;
