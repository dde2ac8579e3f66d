//! Gathers the records and the open grants that bear on a landing, for the verdict on its zoned files.

use std::collections::{BTreeSet, HashSet};

use cycle_core::{
    Name,
    access::{Maps, Permit},
    cover::{AsOf, Cover, Landing, Repository, Rules, cover},
    event::{ChangedFile, Entry},
    gate::{
        check::{self, Finding, Origin},
        diff::{alters_agent_settings, is_setup_change},
    },
    limits,
    paths::is_record,
    setup::is_setup_file,
    task::{Grant, Task},
};

use super::{
    range::Range,
    report::{CheckOptions, Checked},
};
use crate::{
    Context, Error, Result,
    git::{Merge, Objects},
    history::Candidates,
    now,
};

/// How many of a branch's tasks are tried before all of them. The trunk may have very many.
const LIKELY: usize = 4;

pub(super) struct ZoneCheck<'a> {
    pub cx: &'a Context<'a>,
    pub objects: &'a Objects<'a>,
    pub asked: &'a CheckOptions,
    pub range: &'a Range,
    pub maps: &'a Maps<'a>,
    pub remote: Option<&'a str>,
}

#[derive(Default)]
struct Verdict {
    findings: Vec<Finding>,
    used: Vec<Name>,
    unsubmitted: BTreeSet<Name>,
}

impl ZoneCheck<'_> {
    pub(super) fn judge(&self, merge: Merge, checked: &mut Checked) -> Result<()> {
        let (store, branch) = (&self.cx.store, checked.branch.as_deref());
        let mut tasks = Candidates::new(store);
        match (&self.asked.task, branch) {
            (Some(id), _) => tasks.add(store.find_task(id)?),
            (None, Some(branch)) => store.latest_on_branch(branch, LIKELY)?.into_iter().for_each(|it| tasks.add(it)),
            (None, None) => {}
        }
        checked.tasks = tasks.iter().map(|task| task.id.clone()).collect();
        let work = self.work(&merge.files)?;
        let zones = |file: &ChangedFile| self.maps.zones_written(&file.path, &file.change());
        checked.zones = work.iter().flat_map(zones).collect();
        let alters_settings = |file: &ChangedFile| alters_agent_settings(&file.path, &file.change());
        if !check::is_enforced(self.maps, self.cx.roster())
            || (checked.zones.is_empty() && !work.iter().any(alters_settings))
        {
            return Ok(());
        }

        if self.asked.task.is_none() {
            tasks.add_named_by(&merge.files)?;
        }
        let (named, mut landing) = (tasks.len(), Landing::new(Some(&self.range.base), Some(&self.range.head), &work));
        let mut verdict = self.verdict(&landing, &tasks, named, branch, &merge)?;
        if !verdict.findings.is_empty() && self.asked.task.is_none() {
            for task in branch.map(|branch| store.running_on(branch)).transpose()?.into_iter().flatten() {
                tasks.add(task);
            }
            let failed: Vec<_> = verdict.findings.iter().filter_map(|finding| finding.path.clone()).collect();
            tasks.add_touching(failed.iter().map(String::as_str), limits::TASKS_OF_PATH)?;
            // Another record's edit may have followed one of these to its new name.
            let deleted = work.iter().filter(|file| file.blob.is_none()).take(limits::TASKS_OF_PATH);
            tasks.add_touching(deleted.map(|file| file.path.as_str()), limits::TASKS_OF_PATH)?;
            tasks.add_touching(self.former_paths(&failed)?.iter().map(String::as_str), limits::TASKS_OF_PATH)?;
            verdict = self.verdict(&landing, &tasks, named, branch, &merge)?;
        }
        // A branch on top of a squashed parent conflicts with it, and its own record begins at what the base has.
        if !verdict.findings.is_empty() && !merge.conflicts.is_empty() {
            for (path, change) in landing.changes.iter_mut().filter(|(path, _)| merge.conflicts.contains(path)) {
                change.before = self.objects.judging(|git| git.entry(&self.range.base, path))?.flatten();
            }
            let other = self.verdict(&landing, &tasks, named, branch, &merge)?;
            verdict = if other.findings.is_empty() { other } else { verdict };
        }
        let mut seen = HashSet::new();
        checked.tasks.extend(verdict.used);
        checked.tasks.retain(|id| seen.insert(id.clone()));
        checked.unsubmitted = verdict.unsubmitted.into_iter().collect();
        checked.findings.extend(verdict.findings);
        Ok(())
    }

    /// As at a close, what cycle renders and what `init` writes are nobody's work.
    fn work(&self, files: &[ChangedFile]) -> Result<Vec<ChangedFile>> {
        let mut work = Vec::new();
        for file in files {
            let change = file.change();
            let text =
                |side: &Option<Entry>| side.as_ref().map_or(Ok(None), |it| self.objects.text(&it.blob, &file.path));
            let is_ours = !change.has_link()
                && (is_record(&file.path)
                    || (is_setup_file(&file.path)
                        && is_setup_change(
                            &file.path,
                            text(&change.before)?.as_deref(),
                            text(&change.after)?.as_deref(),
                        )));
            work.extend((!is_ours).then(|| file.clone()));
        }
        Ok(work)
    }

    /// What the base's files were called before, under which a record may know them.
    fn former_paths(&self, paths: &[String]) -> Result<Vec<String>> {
        const FOLLOWED: usize = 8;
        let former = paths.iter().take(FOLLOWED).map(|path| self.objects.former_paths(&self.range.base, path));
        Ok(former.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// The first `named` tasks are those that the change or its branch names.
    fn verdict(
        &self,
        landing: &Landing,
        tasks: &Candidates,
        named: usize,
        branch: Option<&str>,
        merge: &Merge,
    ) -> Result<Verdict> {
        let (roster, now) = (self.cx.roster(), now());
        let mut open = Vec::new();
        for task in tasks.iter() {
            for grant in check::unsubmitted_grants(task) {
                let is_named = branch.map_or(self.asked.task.is_some(), |branch| grant.branch == branch);
                if is_named && self.is_head_of(grant, merge)? {
                    open.push(Permit::new(task, grant, roster));
                }
            }
        }
        // The reason why a member's grant does not open a zone says more than a stranger's.
        open.sort_by_key(|permit| !permit.guest);
        let rules = Rules { maps: self.maps, roster, as_of: AsOf::Now(now), guards_settings: true };
        let verdicts = self.objects.judging(|git| cover(landing, &tasks.records(), &open, rules, git))?;
        let mut verdict = Verdict::default();
        for cover in verdicts.values().flatten() {
            match cover {
                Cover::Records(records, _) => verdict.used.extend(records.iter().map(|record| record.task.id.clone())),
                Cover::Unsubmitted(task) => _ = verdict.unsubmitted.insert(task.clone()),
            }
        }
        verdict.used.extend(verdict.unsubmitted.iter().cloned());
        if verdicts.values().any(std::result::Result::is_err) {
            let (named, head): (Vec<&Task>, _) = (tasks.iter().take(named).collect(), self.name_of_head(branch)?);
            let is_on_branch = |task: &&Task| task.grants.iter().any(|grant| Some(&*grant.branch) == branch);
            let is_claimed = self.asked.task.is_some() || named.iter().any(is_on_branch);
            let origin = Origin { tasks: &named, is_claimed, open: &open, head: &head, fork: &merge.fork };
            verdict.findings = check::findings(landing, &verdicts, &origin, self.maps, now);
        }
        Ok(verdict)
    }

    /// Whether the head is the grant's branch in this repository. A fork can have a branch of any name.
    fn is_head_of(&self, grant: &Grant, merge: &Merge) -> Result<bool> {
        let (repo, head) = (self.objects.repo, &self.range.head);
        // Anyone may push to the trunk, so a grant there says nothing about whose push this is.
        if repo.quarantine().is_some() {
            let base = self.asked.base.strip_prefix("refs/heads/").unwrap_or(&self.asked.base);
            return Ok(grant.branch != base && repo.branch().unwrap_or_default().as_ref() != Some(&grant.branch));
        }
        // A CI job may give any commit a local branch, so that counts only for the holder, or where it is the origin.
        let is_origin = self.remote.is_none() || repo.work_tree().is_none();
        let is_holder = self.cx.keys.machine_id().ok().flatten() == Some(grant.holder.key);
        let local = format!("refs/heads/{}", grant.branch);
        let is_branch = || Ok::<_, Error>(repo.git(["check-ref-format", &local]).ok()?.is_some());
        if (is_origin || is_holder) && self.objects.commit(&local)?.as_ref() == Some(head) && is_branch()? {
            return Ok(true);
        }
        let tip = self.remote.map(|remote| self.objects.remote_tip(remote, &grant.branch)).transpose()?.flatten();
        // A host may check out its own trial merge of the branch, which lands the same.
        tip.map_or(
            Ok(false),
            |tip| Ok(tip == *head || self.objects.merge(&self.range.base, &tip)?.files == merge.files),
        )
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
