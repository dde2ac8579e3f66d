//! What each clone needs for itself, because git carries neither settings nor hooks.

use std::{fmt, path::PathBuf};

use cycle_core::{paths, setup::MERGE_DRIVER};
use cycle_refs::{Repo, read_text, sync, write_atomic};

use super::push_hook::PushHook;
use crate::Result;

const DRIVER_KEY: &str = "merge.cc-agents.driver";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CloneSetting {
    /// Has `git fetch` bring this remote's events.
    Refspec(String),
    MergeDriver,
    /// Keeps the views out of git's way: an untracked file stops a pull, and an ignored one does not.
    Excludes,
    PrePush,
}

impl fmt::Display for CloneSetting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refspec(remote) => write!(f, "the refspec for {remote}"),
            Self::MergeDriver => f.write_str("the merge driver"),
            Self::Excludes => f.write_str("the exclude patterns"),
            Self::PrePush => f.write_str("the pre-push hook"),
        }
    }
}

/// What an earlier release installs. It works, with markers of the usual length.
fn earlier_driver() -> String {
    MERGE_DRIVER.replace("CYCLE_MARKER_SIZE=%L ", "").replace("--marker-size=%L ", "")
}

fn exclude_file(repo: &Repo) -> PathBuf {
    repo.common_dir().join("info/exclude")
}

fn exclude_lines() -> Vec<String> {
    // The files, not the folder: in an excluded folder `git add` fails even on a tracked file.
    let folders = paths::VIEWS.into_iter().chain([paths::STATE]).map(|folder| format!("/{folder}/*"));
    ["# Added by cycle".into()].into_iter().chain(folders).collect()
}

impl CloneSetting {
    /// What this clone should have.
    pub fn wanted(repo: &Repo) -> Vec<Self> {
        let refspec = sync::board_remote(repo).ok().flatten().map(Self::Refspec);
        refspec.into_iter().chain([Self::MergeDriver, Self::Excludes, Self::PrePush]).collect()
    }

    pub fn is_installed(&self, repo: &Repo) -> Result<bool> {
        Ok(match self {
            Self::Refspec(remote) => sync::has_refspec(repo, remote)?,
            Self::MergeDriver => {
                repo.local_config(DRIVER_KEY).is_some_and(|driver| driver == MERGE_DRIVER || driver == earlier_driver())
            }
            Self::Excludes => {
                let text = read_text(&exclude_file(repo))?.unwrap_or_default();
                exclude_lines().iter().all(|wanted| text.lines().any(|line| line == wanted))
            }
            Self::PrePush => PushHook::find(repo)?.is_installed(),
        })
    }

    /// What the user must do to install it, if its file is their own.
    pub fn by_hand(&self, repo: &Repo) -> Result<Option<String>> {
        let Self::PrePush = self else { return Ok(None) };
        Ok(PushHook::find(repo)?.by_hand())
    }

    /// What the user added by hand, and must take away the same way. To be asked after [`CloneSetting::remove`].
    pub(crate) fn left_by_hand(repo: &Repo) -> Result<Option<String>> {
        let file = PushHook::find(repo)?.file_that_shares();
        Ok(file.map(|file| format!("remove the line that runs `cycle sync` from {}", file.display())))
    }

    /// Where the file is the user's own, this touches nothing and returns what they should do.
    pub fn install(&self, repo: &Repo) -> Result<Option<String>> {
        if self.is_installed(repo)? {
            if *self == Self::PrePush {
                PushHook::find(repo)?.update()?;
            } else if *self == Self::MergeDriver && repo.local_config(DRIVER_KEY) == Some(earlier_driver()) {
                repo.git(["config", "--local", "--replace-all", DRIVER_KEY, MERGE_DRIVER]).run()?;
            }
            return Ok(None);
        }
        if let Some(step) = self.by_hand(repo)? {
            return Ok(Some(step));
        }
        // From git, a sandbox's read-only `.git` would come back as prose, in the user's language.
        tempfile::tempfile_in(repo.common_dir()).map_err(cycle_refs::Error::writing(repo.common_dir()))?;
        match self {
            Self::Refspec(remote) => _ = sync::install_refspec(repo, remote)?,
            Self::MergeDriver => {
                _ = repo.git(["config", "--local", "--replace-all", DRIVER_KEY, MERGE_DRIVER]).run()?
            }
            Self::Excludes => {
                let (theirs, ours) = (without_excludes(repo)?, exclude_lines().join("\n") + "\n");
                // Ahead of a last line with no newline, which then needs none.
                let (first, last) = theirs.split_at(theirs.rfind('\n').map_or(0, |end| end + 1));
                write_atomic(exclude_file(repo), [first, &ours, last].concat())?;
            }
            Self::PrePush => PushHook::find(repo)?.install()?,
        }
        Ok(None)
    }

    /// Takes away only what [`CloneSetting::install`] added. True if there was any.
    pub fn remove(&self, repo: &Repo) -> Result<bool> {
        match self {
            Self::Refspec(remote) => Ok(sync::remove_refspec(repo, remote)?),
            Self::MergeDriver => Ok(repo.git(["config", "--local", "--unset-all", DRIVER_KEY]).ok()?.is_some()),
            Self::Excludes => {
                let theirs = without_excludes(repo)?;
                let is_changed = read_text(&exclude_file(repo))?.is_some_and(|text| text != theirs);
                Ok(is_changed
                    .then(|| write_atomic(exclude_file(repo), theirs))
                    .transpose()
                    .map(|done| done.is_some())?)
            }
            Self::PrePush => PushHook::find(repo)?.remove(),
        }
    }
}

fn without_excludes(repo: &Repo) -> Result<String> {
    let (text, ours) = (read_text(&exclude_file(repo))?.unwrap_or_default(), exclude_lines());
    Ok(text.split_inclusive('\n').filter(|line| !ours.iter().any(|own| own == line.trim_end())).collect())
}

/// Installs all that is wanted, and returns what is left for the user to do.
pub(crate) fn install_all(repo: &Repo) -> Result<Vec<String>> {
    CloneSetting::wanted(repo).iter().filter_map(|item| item.install(repo).transpose()).collect()
}
