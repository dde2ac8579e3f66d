//! What a check finds, and the repairs that are safe to make unasked.

use std::{fs, path::PathBuf};

use cycle_core::{Check, Failure};
use serde::Serialize;

use super::subject::Subject;
use crate::{
    Error, Result,
    install::CloneSetting,
    views::{self, Projection},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

/// A check returns `Row<()>`, and whoever runs it adds its name with [`Row::of_check`].
#[derive(Clone, Debug, Serialize)]
pub struct Row<Name = ()> {
    /// A stable name for scripts. A check may give several rows.
    pub check: Name,
    pub status: Status,
    pub message: String,
    pub fix: Option<String>,
    #[serde(skip)]
    pub(super) remedy: Option<Remedy>,
}

/// None of these reaches a remote, signs, stages, or loses a byte of the user's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Remedy {
    Install(CloneSetting),
    Unlock(PathBuf),
    Refs,
    Block,
    Records,
}

impl Row {
    pub(super) fn ok(message: impl Into<String>) -> Self {
        Self { check: (), status: Status::Ok, message: message.into(), fix: None, remedy: None }
    }

    pub(super) fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::ok(message) }
    }

    pub(super) fn failed(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Failed, ..Self::warning(message, fix) }
    }

    pub(super) fn remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub(super) fn of_check(self, check: Check) -> Row<Check> {
        Row { check, status: self.status, message: self.message, fix: self.fix, remedy: self.remedy }
    }
}

impl Row<Check> {
    /// Whether `--fix` would try to repair it.
    pub fn is_fixable(&self) -> bool {
        self.remedy.is_some()
    }

    pub fn failure(&self) -> Option<Failure> {
        let failure = || Failure { check: self.check, message: self.message.clone(), fix: self.fix.clone() };
        (self.status == Status::Failed).then(failure)
    }
}

impl From<Failure> for Row {
    fn from(failure: Failure) -> Self {
        Self { status: Status::Failed, fix: failure.fix, ..Self::ok(failure.message) }
    }
}

/// `rows`, or one that says that all is well.
pub(super) fn or_ok(rows: Vec<Row>, message: impl Into<String>) -> Vec<Row> {
    if rows.is_empty() { vec![Row::ok(message)] } else { rows }
}

impl Remedy {
    /// Says what it changed.
    pub fn apply(&self, subject: &Subject) -> Result<Vec<String>> {
        let done = match (self, subject.board()) {
            (Self::Install(item), _) => item.install(&subject.repo)?.is_none().then(|| format!("installed {item}")),
            (Self::Unlock(path), _) => {
                fs::remove_file(path).map_err(Error::io(path))?;
                Some(format!("removed {}", path.display()))
            }
            (Self::Refs, _) => return Ok(cycle_refs::sync::repair(&subject.repo, None)?),
            (Self::Block, Some(cx)) => views::refresh_block(cx)?.then(|| "rendered the block in AGENTS.md".into()),
            (Self::Records, Some(cx)) => {
                let written = views::project(cx, Projection::Restore)?.written;
                (written > 0).then(|| format!("wrote {}", cycle_core::text::count(written, "record")))
            }
            (Self::Block | Self::Records, None) => None,
        };
        Ok(done.into_iter().collect())
    }
}
