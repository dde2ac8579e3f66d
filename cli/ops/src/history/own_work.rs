//! A task's own changes on its branch, without what came in from the trunk.

use std::collections::HashSet;

use cycle_core::{Time, event::ChangedFile};
use cycle_refs::{Repo, Result};

use crate::git::{NewSide, Trunk, between, commit_of, is_ancestor, split};

pub struct Work<'a> {
    pub repo: &'a Repo,
    pub branch: &'a str,
    /// The base that the start recorded.
    pub base: Option<&'a str>,
    pub since: Time,
    /// The branch's commit; `None` before its first.
    pub tip: Option<&'a str>,
    /// Paths that are known to be the task's, such as those that the hook saw written.
    pub known: HashSet<String>,
}

impl Work<'_> {
    /// The base that the changes are told from, and the changes.
    ///
    /// A file is the task's if it differs from everything that the branch shares with the trunk and its base. Once the
    /// work is on the trunk too, that finds nothing, so the files of the commits made here on the branch count as well.
    pub fn changes(mut self, target: &NewSide) -> Result<(Option<String>, Vec<ChangedFile>)> {
        let repo = self.repo;
        let base = self.base.map(|base| commit_of(repo, base)).transpose()?.flatten();
        let commits = self.commits()?;
        let trunk = Trunk::find(repo)?;
        let is_on_trunk = trunk.as_ref().is_some_and(|trunk| trunk.name == self.branch);
        let mut others = trunk
            .map(|trunk| match is_on_trunk && commits.is_none() {
                true => trunk.tips.into_iter().skip(1).collect(),
                false => trunk.tips,
            })
            .unwrap_or_default();
        others.extend(base.clone());
        let shared = match self.tip.filter(|_| !others.is_empty()) {
            Some(tip) => repo.git(["merge-base", "--all", tip]).args(&others).ok()?.unwrap_or_default(),
            None => String::new(),
        };
        let nearest = shared.lines().next().or(base.as_deref());
        let mut files = between(repo, nearest, target)?;
        for other in shared.lines().skip(1) {
            let differing: HashSet<_> = between(repo, Some(other), target)?.into_iter().map(|file| file.path).collect();
            files.retain(|file| differing.contains(&file.path));
        }

        let is_upstream =
            |commit: &&String| nearest.is_some_and(|nearest| is_ancestor(repo, commit, nearest).unwrap_or(false));
        let mut commits = commits.unwrap_or_default();
        if let Some((tip, base)) = self.tip.zip(base.as_ref()).filter(|_| nearest == self.tip && commits.is_empty()) {
            // A merge commit took the branch in, so its commits are those that the trunk's own line lacks.
            let line = |tips: &[String]| {
                repo.git(["rev-list", "--first-parent", &format!("^{base}")]).args(tips).arg("--").text()
            };
            let (own, trunk) = (line(&[tip.into()])?, line(&others)?);
            commits.extend(own.lines().filter(|commit| !trunk.contains(commit)).map(String::from));
        }
        let landed = nearest != base.as_deref()
            && (commits.iter().take(50).any(|it| is_upstream(&it)) || (nearest == self.tip && files.is_empty()));
        if !landed {
            return Ok((nearest.map(str::to_owned), files));
        }
        let list = ["diff-tree", "--stdin", "-r", "--root", "--name-only", "-z", "--no-renames", "--no-commit-id"];
        let committed: HashSet<_> = split(&repo.git(list).input(commits.join("\n") + "\n").run()?).collect();
        // Commits that are made on the trunk are there at once, and the record still has to hold them.
        files.retain(|file| !is_on_trunk || !committed.contains(&file.path));
        self.known.extend(committed);
        files.iter().for_each(|file| _ = self.known.remove(&file.path));
        files
            .extend(between(repo, base.as_deref(), target)?.into_iter().filter(|file| self.known.contains(&file.path)));
        Ok((base, files))
    }

    /// The commits made in this clone on the branch since the start, newest first; `None` where git keeps no reflog.
    fn commits(&self) -> Result<Option<Vec<String>>> {
        let log = ["log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs"];
        let log =
            self.repo.git(log).arg(format!("refs/heads/{}", self.branch)).arg("--").ok()?.filter(|log| !log.is_empty());
        let Some(log) = log else { return Ok(None) };
        let entries = log.lines().filter_map(|line| {
            let (commit, rest) = line.split_once(' ')?;
            let (selector, action) = rest.split_once("} ")?;
            Some((commit, selector.rsplit_once('{')?.1.parse::<u64>().ok()?, action))
        });
        let since_start =
            entries.take_while(|(commit, at, _)| Some(*commit) != self.base && *at >= self.since.seconds());
        let is_new_work =
            |action: &str| ["commit", "cherry-pick", "revert", "am"].iter().any(|verb| action.starts_with(verb));
        Ok(Some(since_start.filter(|(.., action)| is_new_work(action)).map(|(commit, ..)| commit.into()).collect()))
    }
}
