#![no_main]

use cycle_fuzz::{properties::shell, sow};

libfuzzer_sys::fuzz_target!(init: sow("shell", shell::seeds()), |input: &[u8]| shell::holds(input));
