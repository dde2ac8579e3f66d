#![no_main]

use cycle_fuzz::{properties::import, sow};

libfuzzer_sys::fuzz_target!(init: sow("import", import::seeds()), |input: &[u8]| import::holds(input));
