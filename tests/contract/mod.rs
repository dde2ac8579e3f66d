//! A program that follows the manual of the last release keeps working.
//!
//! `flags.txt` and `keys.json` were taken from the release 4f1ae6f. Commands may gain flags and keys. Take a line out of
//! either file only together with an upgrade step in `docs/changelog.md`.

mod board;
mod commands;
mod flags;
