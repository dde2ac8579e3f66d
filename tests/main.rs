//! End-to-end tests: the real binary and real git, in scratch repositories with a sealed environment.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod check;
mod contract;
mod faults;
mod format;
mod frontends;
mod fuzz;
#[cfg(unix)]
mod histories;
mod hook;
mod import;
mod imports;
mod install;
mod layout;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
mod memory;
mod platforms;
mod records;
mod setup;
mod story;
mod support;
mod sync;
mod trust;
mod twins;
mod waiting;
mod work;
