#![no_main]

use cycle_fuzz::{properties::event, sow};

libfuzzer_sys::fuzz_target!(init: sow("event", event::seeds()), |input: &[u8]| event::holds(input));
