//! Kills, a full disk, races and damage. `FAULTS=long` runs the long forms; docs/testing.md has the commands.

mod damage;
mod kills;
mod races;
mod trace;

use crate::support::Place;

fn is_long() -> bool {
    std::env::var("FAULTS").is_ok_and(|form| form == "long")
}

/// Both cycle and git find every event whole, and the index agrees with the log.
#[track_caller]
fn assert_sound(place: &Place) {
    place.ok(&["fsck"]).says(" 0 without effect, no damage");
    place.git(&["fsck", "--strict", "--no-dangling"]);
}
