//! This machine's clock.

pub fn now() -> cycle_core::Time {
    std::time::SystemTime::now().into()
}
