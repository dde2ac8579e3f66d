//! Checks of what `init` and `pair` gave this clone, and of what a killed git leaves in it.

use std::{fs, path::PathBuf};

use cycle_core::{Span, paths, setup::Piece, text};
use cycle_refs::read_text;

use super::{
    row::{Remedy, Row, or_ok},
    subject::Subject,
};
use crate::{
    Result,
    install::{self, CloneSetting, PushHook},
    now,
};

/// Git holds the lock of a ref for milliseconds, and for some seconds in a large fetch.
const STALE: Span = Span(600);

pub(super) fn settings(subject: &Subject) -> Result<Vec<Row>> {
    let (wanted, mut rows) = (CloneSetting::wanted(&subject.repo), Vec::new());
    for item in &wanted {
        if item.is_installed(&subject.repo)? {
            continue;
        }
        let missing = |effect: &str| format!("this clone lacks {item}, so {effect}");
        let fix = "cycle doctor --fix";
        let row = match item {
            CloneSetting::Refspec(_) => Row::failed(missing("`git fetch` brings no events"), fix),
            CloneSetting::MergeDriver => Row::failed(missing("AGENTS.md and the records will conflict"), fix),
            CloneSetting::Excludes => Row::warning(missing("records can stop a `git pull`"), fix),
            CloneSetting::PrePush => Row::warning(missing("`git push` shares no events"), fix),
        };
        rows.push(match item.by_hand(&subject.repo)? {
            Some(step) => Row { fix: Some(step), ..row },
            None => row.remedy(Remedy::Install(item.clone())),
        });
    }
    rows.extend(displaced_hook(&PushHook::find(&subject.repo)?));
    Ok(or_ok(rows, text::list(&wanted)))
}

/// Another tool's hook that does not run.
fn displaced_hook(hook: &PushHook) -> Option<Row> {
    let (fix, remedy) = ("cycle doctor --fix", Remedy::Install(CloneSetting::PrePush));
    let Some(found) = hook.displaced() else {
        let problem = "cycle's pre-push hook uploads large files, but keeps Git LFS from installing its other hooks";
        return hook.can_make_way_for_lfs().then(|| Row::warning(problem, fix).remedy(remedy));
    };
    Some(match found.by_hand {
        None => Row::failed(found.problem, fix).remedy(remedy),
        Some(step) if found.is_by_cycle => Row::failed(found.problem, step),
        Some(step) => Row::warning(found.problem, step),
    })
}

/// The committed files that git and the hook rely on.
pub(super) fn files(subject: &Subject) -> Result<Vec<Row>> {
    let Some(root) = subject.repo.work_tree() else { return Ok(Vec::new()) };
    if let Ok(None) = subject.repo.anchor_on_disk() {
        let fix = "merge the trunk, or run `cycle init`; if cycle was uninstalled, `cycle uninstall --local`";
        return Ok(vec![Row::warning(format!("this checkout has no {}", paths::ANCHOR), fix)]);
    }
    let mut rows = Vec::new();
    for piece in [Piece::GitAttributes, Piece::GitIgnore] {
        if !piece.is_installed(&read_text(&root.join(piece.path()))?.unwrap_or_default()) {
            rows.push(Row::warning(format!("{} lacks cycle's lines", piece.path()), "cycle init"));
        }
    }
    let is_there = |piece: &Piece| {
        read_text(&root.join(piece.path())).is_ok_and(|it| it.is_some_and(|it| piece.is_installed(&it)))
    };
    let hooks = Piece::all().into_iter().filter(|piece| matches!(piece, Piece::Hooks(..))).filter(is_there);
    for path in install::ignored(&subject.repo, &hooks.map(Piece::path).collect::<Vec<_>>())? {
        let message = format!("git ignores {path}, so other clones and new work trees have no hook");
        rows.push(Row::warning(message, format!("git add --force {}", text::shell(&path))));
    }
    Ok(rows)
}

/// Cycle's own locks die with their process. Those of refs are files, which stay.
pub(super) fn locks(subject: &Subject) -> Result<Vec<Row>> {
    let mut folders: Vec<PathBuf> =
        ["refs/cycle", "refs/cycle-remotes", "reftable"].map(|name| subject.repo.common_dir().join(name)).into();
    let mut rows = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, Ok(found)) = (entry.path(), entry.metadata()) else { continue };
            if found.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it == "lock") {
                let age = found.modified().map_or(Span(0), |time| now().since(time.into()));
                let message = format!("{} has been there for {}, and stops writes", path.display(), age.rough());
                let fix = format!("if no git is running: rm {}", text::shell(&path.to_string_lossy()));
                rows.push(match age < STALE {
                    true => Row::warning(message, fix),
                    false => Row::failed(message, fix).remedy(Remedy::Unlock(path)),
                });
            }
        }
    }
    Ok(rows)
}
