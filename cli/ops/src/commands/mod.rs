//! One function for each operation. A frontend opens a context, calls one of them, and shows what it returns.

pub mod access;
pub mod audit;
pub mod briefing;
pub mod check;
pub mod close_merged;
pub mod decisions;
pub mod doctor;
pub mod export;
pub mod format;
pub mod import;
pub mod ledger;
pub mod members;
pub mod playbooks;
pub mod policy;
pub mod push;
pub mod queries;
pub mod redact;
pub mod reverted;
pub mod review;
pub mod setup;
pub mod sign_off;
pub mod sync;
pub mod wait;
pub mod watch;
pub mod work;
