#![no_main]

use cycle_fuzz::{properties::markers, sow};

libfuzzer_sys::fuzz_target!(init: sow("markers", markers::seeds()), |input: &[u8]| markers::holds(input));
