//! The zone map: which paths are guarded, and by whom. Its JSON is signed into the policy, so its shape is permanent.

pub mod codeowners;
mod edit;
mod map;
mod names;
mod parse;
mod pattern;
mod propose;
mod quorum;
mod recognize;
mod reorder;
mod review;
mod shortfall;
mod template;
#[cfg(test)]
mod tests;
pub(crate) mod yaml;

pub use edit::{dismiss, protect};
pub use map::{Config, Zone, ZoneMap};
pub use names::{Access, Email, ReadPolicy, Risk, ZoneClaim, ZoneId};
pub use parse::{Parsed, parse};
pub use pattern::{Case, Pattern, folded};
pub(crate) use propose::LOCK_FILES;
pub use propose::{propose, propose_with};
pub use quorum::{Feature, Quorum};
pub use recognize::{TreeFiles, is_tool_folder, usual_secrets};
pub use template::template;
pub use yaml::MapError;
