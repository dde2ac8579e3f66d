//! Keeps the block in AGENTS.md equal to the board. Only `init` adds one.

use std::{fs, path::Path};

use cycle_core::{Check, Failure, paths, setup::markers, views};
use cycle_refs::{RealPath, write_atomic};

use super::writer::stage;
use crate::{Context, Error, Result};

/// What goes between the markers.
pub(crate) fn block_text(cx: &Context) -> Result<String> {
    let always_on: Vec<_> =
        cx.store.topics()?.into_iter().filter_map(|(topic, always)| always.then_some(topic)).collect();
    Ok(views::block(cx.roster(), &always_on))
}

/// Rewrites the block, conflicted or not, if AGENTS.md has one. True if the file changed.
pub(crate) fn refresh_block(cx: &Context) -> Result<bool> {
    rewrite_block(cx, false)
}

/// As [`refresh_block`], and stages the file if it had no edits. `git pull` then fast-forwards over the
/// same block from someone else, where an unstaged change would stop it.
pub(crate) fn refresh_and_stage_block(cx: &Context) -> Result<bool> {
    rewrite_block(cx, true)
}

fn rewrite_block(cx: &Context, may_stage: bool) -> Result<bool> {
    // A block rendered from a part of the board could take back what the file rightly says.
    let Some(root) = cx.repo().work_tree().filter(|_| cx.store.gap().is_none()) else { return Ok(false) };
    let link = root.join(paths::AGENTS);
    if !link.is_file() {
        return Ok(false);
    }
    let file = link.real_path().map_err(Error::io(&link))?;
    let old = fs::read(&file).map_err(Error::io(&file))?;
    if markers::block(&old) == Ok(None) {
        return Ok(false);
    }
    let new = markers::with_block(&old, &block_text(cx)?).map_err(Failure::from)?;
    let new = if markers::is_spaced(&old) { markers::spaced(&new) } else { new };
    if markers::say_the_same(&new, &old) {
        return Ok(false);
    }
    let inside = file.strip_prefix(root).ok().filter(|path| !path.starts_with(".git"));
    let outside =
        || Failure::of(Check::Symlink, format!("{} leads out of the work tree, to {}", paths::AGENTS, file.display()));
    let path = inside.ok_or_else(outside)?;
    let is_staged = may_stage && is_as_staged(cx, path)?;
    write_atomic(&file, new)?;
    stage(cx, is_staged.then(|| cycle_refs::slashed(path)).as_slice())?;
    Ok(true)
}

/// Git lists an untracked file never, and an edited or conflicted one more than once.
fn is_as_staged(cx: &Context, path: &Path) -> Result<bool> {
    let git = cx.repo().git(["--literal-pathspecs", "ls-files", "--cached", "--modified", "--"]);
    Ok(git.arg(path).text()?.lines().count() == 1)
}
