//! Set-up, as text in and text out.

mod markers;
mod pieces;
