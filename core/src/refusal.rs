//! Refusals: every failed check at once, each with its fix.

use std::fmt;

use serde::Serialize;

use crate::Check;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    /// Scripts see its name.
    pub check: Check,
    pub message: String,
    /// What to do about it: a whole command where there is one.
    pub fix: Option<String>,
}

/// The failed checks of one attempt. An empty one is no refusal: see [`Refusal::into_result`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Refusal {
    pub failures: Vec<Failure>,
}

impl Failure {
    pub fn of(check: Check, message: impl Into<String>) -> Self {
        Self { check, message: message.into(), fix: None }
    }

    pub fn is(&self, check: Check) -> bool {
        self.check == check
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

impl Refusal {
    pub fn push(&mut self, failure: Failure) {
        if !self.failures.contains(&failure) {
            self.failures.push(failure);
        }
    }

    /// Adds the failures of another check.
    pub fn absorb<T>(&mut self, result: Result<T, impl Into<Self>>) {
        self.extend(result.err().map(Into::into).unwrap_or_default());
    }

    pub fn has(&self, check: Check) -> bool {
        self.failures.iter().any(|failure| failure.is(check))
    }

    /// Replaces the fix of each failure of `check`, for a caller that knows a better one.
    pub fn with_fix(self, check: Check, fix: &str) -> Self {
        let refixed = |failure: Failure| if failure.is(check) { failure.fix(fix) } else { failure };
        Self { failures: self.into_iter().map(refixed).collect() }
    }

    pub fn into_result(self) -> Result<(), Self> {
        if self.failures.is_empty() { Ok(()) } else { Err(self) }
    }

    /// For showing: a fix that several failures in a row share stays only with the last of them.
    pub fn without_repeated_fixes(&self) -> Self {
        let mut failures = self.failures.clone();
        for (failure, next) in failures.iter_mut().zip(self.failures.iter().skip(1)) {
            failure.fix.take_if(|fix| Some(&*fix) == next.fix.as_ref());
        }
        Self { failures }
    }

    /// The messages on one line, without the fixes.
    pub fn summary(&self) -> String {
        self.failures.iter().map(|failure| failure.message.as_str()).collect::<Vec<_>>().join("; ")
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self { failures: vec![failure] }
    }
}

impl Extend<Failure> for Refusal {
    fn extend<T: IntoIterator<Item = Failure>>(&mut self, failures: T) {
        failures.into_iter().for_each(|failure| self.push(failure));
    }
}

impl IntoIterator for Refusal {
    type Item = Failure;
    type IntoIter = std::vec::IntoIter<Failure>;
    fn into_iter(self) -> Self::IntoIter {
        self.failures.into_iter()
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, failure) in self.failures.iter().enumerate() {
            write!(f, "{}error: {}", if position == 0 { "" } else { "\n" }, failure.message)?;
            if let Some(fix) = &failure.fix {
                write!(f, "\nhint: {fix}")?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Refusal {}

/// Fails with `message` unless `holds`.
pub(crate) fn require(holds: bool, check: Check, message: &str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::of(check, message)) }
}
