//! The whole result of an operation.

use crate::{Frontend, advice::Advice};

/// A value with its warnings and next steps. The value can be had only by handing those to the frontend.
#[must_use]
pub struct Outcome<T> {
    value: T,
    advice: Vec<Advice>,
}

impl<T> Outcome<T> {
    pub(crate) fn new(value: T, advice: impl IntoIterator<Item = Advice>) -> Self {
        Self { value, advice: advice.into_iter().collect() }
    }

    /// The same advice with another value.
    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Outcome<U> {
        Outcome { value: change(self.value), advice: self.advice }
    }

    pub fn deliver(self, frontend: &dyn Frontend) -> T {
        self.advice.into_iter().for_each(|advice| frontend.advise(advice));
        self.value
    }

    /// As [`Outcome::deliver`], for a caller that goes on to another operation, which makes these steps out of date.
    pub fn deliver_without_steps(mut self, frontend: &dyn Frontend) -> T {
        self.advice.retain(|advice| matches!(advice, Advice::Warning(_) | Advice::Note(_)));
        self.deliver(frontend)
    }
}
