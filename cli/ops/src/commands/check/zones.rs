//! Asks the judge about a landing's zoned files, and words what it refuses.

use std::collections::HashSet;

use cycle_core::{
    Check, Failure, Name, State,
    access::{Maps, Permit},
    cover::{Landing, Line, Repository, Verdicts},
    gate::check::{self, Finding, Origin},
    paths,
    task::Task,
};
use cycle_refs::{Order, Query, now};

use super::{
    range::Range,
    report::{CheckOptions, Checked},
};
use crate::{
    Context, Result,
    board::tasks,
    git::{Branch, Lines, Merge, Objects, Protected, unfetched},
    history::ask_judge,
};

/// How many of a branch's tasks are named. The trunk may have very many.
const NAMED: usize = 4;

pub(super) struct ZoneCheck<'a> {
    pub cx: &'a Context<'a>,
    pub objects: &'a Objects<'a>,
    pub asked: &'a CheckOptions,
    pub range: &'a Range,
    pub maps: &'a Maps<'a>,
    pub remote: Option<&'a str>,
}

fn is_covered(verdicts: &Verdicts) -> bool {
    verdicts.values().all(Result::is_ok)
}

impl ZoneCheck<'_> {
    pub(super) fn judge(&self, merge: Merge, checked: &mut Checked) -> Result<()> {
        let named = self.named_tasks(checked.branch.as_deref())?;
        checked.tasks.clone_from(&named);
        let landing = Landing::new(Some(&self.range.base), Some(&self.range.head), &merge.files);
        let is_enforced = check::is_enforced(self.maps, self.cx.roster());
        let is_only_branch = self.range.is_remote_branch
            && Protected::is_only(self.objects.repo, self.cx.anchor(), &self.range.base_name);
        // Another protected branch may cover a record or show that it is spent. A change that needs none needs no fetch.
        let (zones, early) = ask_judge(&self.cx.store, self.objects, &[], |judge, git| {
            let (zones, line) =
                (judge.zones_of(&landing), Line::new(&self.range.base_name, Some(&self.range.base), git));
            let may_do = is_enforced && (is_only_branch || zones.is_empty());
            (zones, may_do.then(|| judge.check(&line, &landing)).filter(|it| is_only_branch || it.is_empty()))
        })?;
        checked.zones = zones;
        if !is_enforced {
            return Ok(());
        }
        let protected = match early {
            Some(_) => Vec::new(),
            None => Protected::fetch(self.objects, Some(self.cx.anchor())).map_err(unfetched)?.branches,
        };
        let mut verdicts = early.map_or_else(|| self.verdicts(&landing, &protected), Ok)?;
        // A branch on top of a squashed parent conflicts with it, and its own record begins at what the base has.
        if !is_covered(&verdicts) && !merge.conflicts.is_empty() {
            let other = self.verdicts(&self.onto_base(landing.clone(), &merge)?, &protected)?;
            verdicts = if is_covered(&other) { other } else { verdicts };
        }
        let used = verdicts.values().flatten().flat_map(|cover| &cover.records);
        checked.tasks.extend(used.map(|record| record.task.id.clone()));
        let mut seen = HashSet::new();
        checked.tasks.retain(|id| seen.insert(id.clone()));
        checked.findings.extend(self.united(&merge, &verdicts)?);
        if is_covered(&verdicts) {
            return Ok(());
        }

        let mut named = named.iter().map(|id| self.cx.store.find_task(id.as_str())).collect::<Result<Vec<_>, _>>()?;
        named.extend(tasks::of_files(self.cx, &merge.files));
        let is_unsubmitted = |task: &&Task| matches!(task.state, State::InProgress | State::Todo);
        let unsubmitted = named.first().filter(is_unsubmitted);
        let open = unsubmitted.and_then(|task| Some(Permit::new(task, task.latest_grant()?, self.cx.roster())));
        checked.unsubmitted = open.iter().map(|permit| permit.task.clone()).collect();
        let (tasks, head) = (named.iter().collect::<Vec<_>>(), self.name_of_head(checked.branch.as_deref())?);
        let origin = Origin { tasks: &tasks, open: open.as_ref(), head: &head, fork: &merge.fork };
        // A forged anchor has a finding of its own, and no record would let it in.
        if checked.findings.iter().any(|finding| finding.failure.is(Check::Anchor)) {
            verdicts.remove(&paths::ANCHOR.into());
        }
        checked.findings.extend(check::findings(&landing, &verdicts, &origin, self.maps, now()));
        Ok(())
    }

    fn verdicts(&self, landing: &Landing, protected: &[Branch]) -> Result<Verdicts> {
        let name = self.name_of_base(protected);
        ask_judge(&self.cx.store, self.objects, protected, |judge, git| {
            judge.check(&Line::new(&name, Some(&self.range.base), git), landing)
        })
    }

    /// The protected branch that the base is, or else the name that it was given.
    fn name_of_base(&self, protected: &[Branch]) -> String {
        let given = &self.range.base_name;
        let named = protected
            .iter()
            .find(|it| it.name == *given)
            .or_else(|| protected.iter().find(|it| it.tip == self.range.base));
        named.map_or(given, |branch| &branch.name).clone()
    }

    fn onto_base(&self, mut landing: Landing, merge: &Merge) -> Result<Landing> {
        for (path, change) in landing.changes.iter_mut().filter(|(path, _)| merge.conflicts.contains(path)) {
            change.before =
                Lines::new(self.objects, &self.cx.store).judging(|git| git.entry(&self.range.base, path))?.flatten();
        }
        Ok(landing)
    }

    /// With `merge=union`, a host may merge both sides of a conflict into content that nobody signed.
    fn united(&self, merge: &Merge, verdicts: &Verdicts) -> Result<Vec<Finding>> {
        let judged: Vec<_> =
            merge.conflicts.iter().filter(|path| verdicts.get(path).is_some_and(Result::is_ok)).collect();
        let commits = [self.range.base.as_str(), &self.range.head];
        let grep = self.objects.repo.git(["--no-replace-objects", "grep", "--quiet", "--fixed-strings", "merge=union"]);
        if judged.is_empty() || grep.args(commits).args(["--", ":(top)*.gitattributes"]).ok()?.is_none() {
            return Ok(Vec::new());
        }
        let failure =
            Failure::of(Check::Content, "this conflicts, and .gitattributes may have the host keep both sides")
                .fix("merge the base into the branch, and submit again");
        Ok(judged.into_iter().map(|path| Finding::at(&path.text(), failure.clone())).collect())
    }

    /// The tasks that the caller or the branch names. They choose the wording, and never the verdict.
    fn named_tasks(&self, branch: Option<&str>) -> Result<Vec<Name>> {
        Ok(match (&self.asked.task, branch) {
            (Some(id), _) => vec![self.cx.store.find_task(id)?.id],
            (None, Some(branch)) => {
                let query = Query {
                    branch: Some(branch.into()),
                    limit: Some(NAMED),
                    order: Order::Updated,
                    ..Query::default()
                };
                self.cx.store.tasks(&query)?.into_iter().map(|task| task.id).collect()
            }
            (None, None) => Vec::new(),
        })
    }

    /// The branch, if this repository has the head under that name, or else the commit.
    fn name_of_head(&self, branch: Option<&str>) -> Result<String> {
        if let Some(branch) = branch.filter(|branch| !branch.starts_with('-')) {
            for name in
                [format!("refs/remotes/{}/{branch}", self.remote.unwrap_or("origin")), format!("refs/heads/{branch}")]
            {
                if self.objects.commit(&name)?.as_ref() == Some(&self.range.head) {
                    return Ok(branch.into());
                }
            }
        }
        Ok(format!("{:.12}", self.range.head))
    }
}
