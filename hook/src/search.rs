//! Searches: one is denied only if it would read a file that is closed to reading.

use std::{
    fs,
    path::{Path, PathBuf},
};

use cycle_core::{
    Check, Failure, text,
    zones::{Access, Case, Pattern},
};
use cycle_refs::{RealPath, keys::Keys};
use gix::glob::{pattern, wildmatch::Mode};

use crate::{
    call::{Search, Touch},
    files::{Denied, Judge},
    ignored::is_ignored,
    state::{Snapshot, journal::work_trees},
    tree::{Tree, case},
};

/// The patterns of the zones that a work tree's grant leaves closed to reading.
struct Closed {
    tree: Tree,
    patterns: Vec<Pattern>,
}

/// The lines of the ignore files in one folder.
struct Ignores {
    folder: PathBuf,
    lines: Vec<gix::glob::Pattern>,
}

/// Goes where ripgrep would, but only into folders that can hold a closed file.
struct Walk<'a> {
    search: &'a Search,
    /// The program, if a command runs it.
    program: Option<&'a str>,
    root: &'a Path,
    /// A glob with a slash may start from here, or from the root.
    cwd: &'a Path,
    /// Each with whether it picks files or leaves them out.
    globs: Vec<(Pattern, bool)>,
    closed: Vec<Closed>,
    ignores: Vec<Ignores>,
}

pub(crate) fn judge(judge: &mut Judge, cwd: &Path, search: &Search) -> Result<(), Denied> {
    judge_for(judge, cwd, search, None)
}

pub(crate) fn judge_for(judge: &mut Judge, cwd: &Path, search: &Search, program: Option<&str>) -> Result<(), Denied> {
    let here = [PathBuf::new()];
    for root in if search.roots.is_empty() { &here[..] } else { &search.roots } {
        // What cannot be resolved cannot be searched either.
        let (Ok(real), Ok(cwd)) = (cwd.join(root).real_path(), cwd.real_path()) else { continue };
        // A file that is named is read, whatever ignores it. So is the folder of the keys.
        // In a broken repository there is no telling which files are skipped.
        if !real.is_dir()
            || Tree::around(&real).is_err()
            || Keys::locate().home().real_path().is_ok_and(|keys| keys == real)
        {
            judge.touch(&cwd, &Touch { path: root.clone(), access: Access::Read })?;
            continue;
        }
        let globs = search.globs.iter().filter_map(|glob| parse(glob)).collect();
        let mut walk =
            Walk { search, program, root: &real, cwd: &cwd, globs, closed: closed(&real, &cwd), ignores: Vec::new() };
        if !walk.closed.is_empty() {
            // The ignore files above the root count, up to the top of its repository.
            let top = real.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
            walk.ignores = real.ancestors().skip(1).take(top).map(|folder| Ignores::of(folder, search)).collect();
            walk.ignores.reverse();
            walk.folder(judge, &real)?;
        }
        judge.trace.push(format!("{}: the search reads no closed file in it", real.display()));
    }
    Ok(())
}

/// The hook cannot tell which file the tool would choose, so the one that is named must be there.
pub(crate) fn loose_edit(judge: &mut Judge, cwd: &Path, touch: &Touch) -> Result<(), Denied> {
    judge.touch(cwd, touch)?;
    if cwd.join(&touch.path).exists() || judge.trees().next().is_none() {
        return Ok(());
    }
    let path = text::clipped(&touch.path.to_string_lossy(), 500).to_string();
    judge.trace.push(format!("{path}: it is missing"));
    let failure = Failure::of(Check::Path, "there is no such file, and the tool would edit another of that name");
    Err(Denied {
        what: format!("writing {path}"),
        failure: failure.fix(format!("give the path from {}", cwd.display())),
    })
}

/// As in an ignore file, a glob with no slash before its end matches at any depth.
fn parse(glob: &str) -> Option<(Pattern, bool)> {
    let (glob, picks) = glob.strip_prefix('!').map_or((glob, true), |glob| (glob, false));
    let depth = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
    Some((format!("{depth}{glob}").parse().ok()?, picks))
}

/// `root` may hold linked work trees, or lie above the one that the agent is in.
fn closed(root: &Path, cwd: &Path) -> Vec<Closed> {
    let around = |path: &Path| Tree::around(path).ok().flatten();
    let own = around(root);
    let clone = own.as_ref().map(|tree| tree.repo.clone()).or_else(|| Some(around(cwd)?.repo));
    let tops = clone.and_then(|repo| work_trees(&repo).ok()).unwrap_or_default();
    let is_own = |top: &Path| own.as_ref().is_some_and(|tree| tree.repo.work_tree() == Some(top));
    let below: Vec<_> = tops.iter().filter(|top| top.starts_with(root) && !is_own(top)).collect();
    let (keys, now) = (Keys::locate(), cycle_refs::now());
    let of = |tree: Tree| {
        let snapshot = Snapshot::of(&tree, tree.repo.work_tree()?, &keys);
        let guard = snapshot.guard(&tree.repo, now);
        let zones = guard.maps.all().flat_map(|map| &map.zones).filter(|zone| guard.keeps_from_reading(zone));
        let patterns: Vec<_> = zones.flat_map(|zone| zone.paths.clone()).collect();
        (!patterns.is_empty()).then_some(Closed { tree, patterns })
    };
    below.into_iter().filter_map(|top| around(top)).chain(own).filter_map(of).collect()
}

fn inside(path: &Path, folder: &Path) -> Option<String> {
    path.strip_prefix(folder).ok().map(cycle_refs::slashed)
}

impl Ignores {
    fn of(folder: &Path, search: &Search) -> Self {
        let mut lines = Vec::new();
        for text in search.ignore_files.iter().filter_map(|name| fs::read(folder.join(name)).ok()) {
            lines.extend(gix::ignore::parse(&text, false).map(|(line, ..)| line));
        }
        Self { folder: folder.to_owned(), lines }
    }

    /// What the last line that matches says, if any does.
    fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let path = inside(path, &self.folder)?;
        let (name, case) = (path.rfind('/').map(|at| at + 1), pattern::Case::Sensitive);
        let matches = |line: &&gix::glob::Pattern| {
            line.matches_repo_relative_path((*path).into(), name, Some(is_folder), case, Mode::NO_MATCH_SLASH_LITERAL)
        };
        self.lines.iter().rfind(matches).map(|line| !line.is_negative())
    }
}

impl Closed {
    fn may_lie_under(&self, folder: &Path) -> bool {
        let case = case(&self.tree.repo);
        match self.tree.relative(folder) {
            Some(folder) => self.patterns.iter().any(|pattern| pattern.may_match_under(&folder, case)),
            None => self.tree.repo.work_tree().is_some_and(|top| top.starts_with(folder)),
        }
    }

    /// The pattern that covers `file`, and the file's path in the work tree.
    fn covers(&self, file: &Path) -> Option<(&Closed, &Pattern, String)> {
        let (path, case) = (self.tree.relative(file)?, case(&self.tree.repo));
        Some((self, self.patterns.iter().find(|pattern| pattern.matches(&path, case))?, path))
    }
}

impl Walk<'_> {
    /// Like the tools, it follows no symlink.
    fn folder(&mut self, judge: &mut Judge, folder: &Path) -> Result<(), Denied> {
        self.ignores.push(Ignores::of(folder, self.search));
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            if kind.is_file() {
                self.file(judge, &path)?;
            } else if kind.is_dir()
                && entry.file_name() != ".git"
                && self.closed.iter().any(|closed| closed.may_lie_under(&path))
                && self.picked(&path).unwrap_or_else(|| self.ignored(&path, true) != Some(true))
                && !judge.is_dependency(&path)
            {
                self.folder(judge, &path)?;
            }
        }
        self.ignores.pop();
        Ok(())
    }

    fn file(&self, judge: &mut Judge, file: &Path) -> Result<(), Denied> {
        let Some((closed, pattern, path)) = self.closed.iter().find_map(|closed| closed.covers(file)) else {
            return Ok(());
        };
        let is_of_type = |list: &str| list.split(' ').any(|extension| file.extension() == Some(extension.as_ref()));
        let is_read = match self.picked(file) {
            // In ripgrep a glob that matches outranks every ignore file.
            Some(picks) => picks && (self.search.is_ripgrep || !self.skips(&closed.tree, file)),
            None => {
                self.globs.iter().all(|(_, picks)| !picks)
                    && self.search.extensions.is_none_or(is_of_type)
                    && !self.skips(&closed.tree, file)
            }
        };
        if !is_read {
            return Ok(());
        }
        judge.touch(file, &Touch { path: file.to_owned(), access: Access::Read }).map_err(
            |Denied { failure, .. }| {
                let advice = format!("To search the rest, {}", self.way_around(pattern, &path));
                let failure = Failure { message: format!("{}. {advice}", failure.message), ..failure };
                Denied { what: format!("a search that would read {}", text::clipped(&path, 500)), failure }
            },
        )
    }

    /// How to leave out the file at `path`, which `pattern` covers.
    fn way_around(&self, pattern: &Pattern, path: &str) -> String {
        let name = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
        let folder = Some(pattern.literal_dir())
            .filter(|it| *it != path && !it.is_empty() && pattern.matches(&format!("{it}/x"), Case::Sensitive));
        let glob =
            Some(name(pattern.as_str())).filter(|it| !it.contains(['{', '\\']) && it.chars().any(|it| it != '*'));
        let file =
            glob.filter(|_| !pattern.matches(&format!("{path}/x"), Case::Sensitive)).unwrap_or_else(|| name(path));
        match (self.program, folder) {
            (None, _) => format!("name a folder or a glob that leaves out {}", pattern.as_str()),
            (Some("rg"), folder) => format!("add --glob {}", text::shell(&format!("!{}", folder.map_or(file, name)))),
            (Some("git grep"), folder) => format!("add {}", text::shell(&format!(":!{}", folder.map_or(file, name)))),
            (Some("diff"), folder) => format!("add --exclude={}", text::shell(&folder.map_or(file, name))),
            (Some(_), Some(folder)) => format!("add --exclude-dir={}", text::shell(&name(folder))),
            (Some(_), None) => format!("add --exclude={}", text::shell(&file)),
        }
    }

    /// What the last glob that matches says, if any does.
    fn picked(&self, path: &Path) -> Option<bool> {
        let paths = || [self.cwd, self.root].into_iter().filter_map(|base| inside(path, base));
        let last = self.globs.iter().rfind(|(glob, _)| paths().any(|path| glob.matches(&path, Case::Sensitive)));
        last.map(|(_, picks)| *picks)
    }

    /// Whether the tool takes `file` for ignored. Git knows of ignore files beyond the work tree.
    fn skips(&self, tree: &Tree, file: &Path) -> bool {
        let git_ignores = |path, end: &str| {
            tree.relative(path).is_some_and(|path| !path.is_empty() && is_ignored(&tree.repo, &(path + end)))
        };
        let heeds_git = !self.search.ignore_files.is_empty() && !self.slips_through(file);
        // Ripgrep does search an ignored folder that it is given.
        let is_asked_for = || self.search.is_ripgrep && git_ignores(self.root, "/");
        self.ignored(file, false).unwrap_or_else(|| heeds_git && git_ignores(file, "") && !is_asked_for())
    }

    /// Given a subfolder, the ripgrep in Claude Code holds no ignore file from above against a dotfile directly in it.
    fn slips_through(&self, path: &Path) -> bool {
        self.search.is_ripgrep
            && path.parent() == Some(self.root)
            && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            && !self.root.join(".git").exists()
    }

    fn ignored(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let levels = if self.slips_through(path) { 1 } else { self.ignores.len() };
        self.ignores.iter().rev().take(levels).find_map(|ignores| ignores.ignores(path, is_folder))
    }
}
