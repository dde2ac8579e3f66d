#![no_main]

use cycle_fuzz::{properties::patch, sow};

libfuzzer_sys::fuzz_target!(init: sow("patch", patch::seeds()), |input: &[u8]| patch::holds(input));
