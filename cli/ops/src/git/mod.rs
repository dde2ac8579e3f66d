//! What the operations ask of git about the user's code: branches, diffs and history.

mod backup;
mod batch;
mod blobs;
mod branch;
mod commits;
mod diff;
mod edits;
mod files;
mod history;
mod lines;
mod merge;
mod objects;
mod patch;
mod protected;
mod raw;
mod rebase;
mod repo;
mod revisions;
mod trunk;

pub(crate) use backup::Backup;
pub(crate) use branch::{Place, current_name, require_no_conflict_or_rebase, switch, uncommitted, worktree_of};
pub(crate) use commits::{commit_of, is_ancestor};
pub(crate) use diff::{NewSide, between};
pub(crate) use files::{ignored_files, listed_files, split, text_at};
pub(crate) use lines::Lines;
pub(crate) use merge::Merge;
pub(crate) use objects::{Missing, Objects, is_id};
pub(crate) use protected::{Branch, Protected, latest_remote_branches};
pub use repo::find_repo;
pub(crate) use repo::{email, required_email};
pub(crate) use revisions::{Revisions, require_commit, unfetched};
pub(crate) use trunk::Trunk;
