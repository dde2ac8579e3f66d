#![no_main]

use cycle_fuzz::{properties::payload, sow};

libfuzzer_sys::fuzz_target!(init: sow("payload", payload::seeds()), |input: &[u8]| payload::holds(input));
