#![no_main]

use cycle_fuzz::{properties::zones, sow};

libfuzzer_sys::fuzz_target!(init: sow("zones", zones::seeds()), |input: &[u8]| zones::holds(input));
