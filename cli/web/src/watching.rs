//! The switch that has the board sync by itself, and how that is going.

use std::sync::{
    Mutex, PoisonError,
    atomic::{AtomicBool, Ordering::Relaxed},
};

#[derive(Default)]
pub(crate) struct Watching {
    is_on: AtomicBool,
    /// Why the latest polls have failed.
    trouble: Mutex<Option<String>>,
}

impl Watching {
    pub(crate) fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    pub(crate) fn set(&self, is_on: bool) {
        self.is_on.store(is_on, Relaxed);
    }

    pub(crate) fn trouble(&self) -> Option<String> {
        self.trouble.lock().unwrap_or_else(PoisonError::into_inner).clone().filter(|_| self.is_on())
    }

    pub(crate) fn set_trouble(&self, trouble: Option<String>) {
        *self.trouble.lock().unwrap_or_else(PoisonError::into_inner) = trouble;
    }

    /// Changes when a page would.
    pub(crate) fn version(&self) -> &'static str {
        match (self.is_on(), self.trouble()) {
            (false, _) => "",
            (true, None) => ".watching",
            (true, Some(_)) => ".failing",
        }
    }
}
