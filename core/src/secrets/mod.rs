//! Masking: which texts in a secret file are secrets, where they occur in a tool's result, and what replaces them.

mod fingerprint;
mod marker;
mod values;

pub use fingerprint::{Finder, Fingerprint, Match};
pub use marker::{Origin, has_marker, masked, refusal_of_marker};
pub use values::values_of;
