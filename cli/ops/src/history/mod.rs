//! Where a task landed, what its own work is, and which records cover a commit.

mod candidates;
mod changes;
mod coverage;
mod fast_forward;
mod landed;
mod merged;
mod overlap;
mod own_work;
mod surroundings;

pub(crate) use candidates::Candidates;
pub use changes::Changes;
pub(crate) use changes::{changes_of, warn_if_branch_differs, without_own_output};
pub use coverage::CoverageRow;
pub(crate) use coverage::{commits_since_board, history_of, judge_history};
pub(crate) use landed::{has_landed, merged_work};
pub(crate) use overlap::{changed_so_far, overlaps, overlaps_with};
pub(crate) use surroundings::surroundings;
