//! `check`: gathers a change and the signed record, for the gate in CI. It reads no work tree and needs no key.

mod board_files;
mod branch;
mod range;
mod zones;

use std::{collections::BTreeSet, path::Path};

pub use branch::guard_deploy;
use cycle_core::{
    Anchor, Check, Failure, Mode, Name,
    access::Maps,
    authority::Gap,
    gate::check::{self, Finding},
    paths,
    task::Task,
    text,
    zones::{Case, ZoneId},
};
use cycle_refs::{
    Repo, Store,
    sync::{board_remote, default_remote},
};
use range::{Range, unfetched};
use serde::Serialize;

use super::{
    Error, Frontend, Result, Session, find_repo,
    git::{Missing, Objects},
    in_branch::{self, Arrivals},
    session::{parse_map, watcher},
};

/// What to check.
pub struct Checking {
    pub base: String,
    pub head: Option<String>,
    pub branch: Option<String>,
    pub task: Option<String>,
    pub offline: bool,
}

#[derive(Default, Serialize)]
pub struct Checked {
    pub base: String,
    pub head: String,
    pub branch: Option<String>,
    /// `None` if the base has no board, so that nothing was checked.
    pub mode: Option<Mode>,
    pub tasks: Vec<Name>,
    pub files: usize,
    pub zones: BTreeSet<ZoneId>,
    /// The tasks whose grant covers a file although their work is not submitted yet.
    pub unsubmitted: Vec<Name>,
    /// The paths at which the merge conflicts. The branch's own change to each was judged.
    pub conflicts: Vec<String>,
    pub findings: Vec<Finding>,
    pub warnings: Vec<String>,
    /// Those of `tasks`.
    #[serde(skip)]
    pub details: Vec<Task>,
}

pub fn check(dir: &Path, frontend: &dyn Frontend, asked: &Checking) -> Result<Checked> {
    let repo = find_repo(dir)?;
    // A CI checkout is thrown away, so an index of the whole board would be built for one answer. More tasks can only
    // cover more, so a pass stands. Only the whole board can show that no task covers a file.
    if repo.work_tree().is_some() && !Store::is_indexed(&repo) {
        match check_with(Extent::NamedTasks, dir, repo.clone(), frontend, asked) {
            Ok(checked) if checked.findings.is_empty() => return Ok(checked),
            Err(Error::Refused(why)) if why.failures.iter().any(|it| it.is(Check::Remote)) => return Err(why.into()),
            Ok(_) | Err(_) => {}
        }
    }
    check_with(Extent::WholeBoard, dir, repo, frontend, asked)
}

/// Which tasks are verified and folded.
#[derive(Clone, Copy)]
enum Extent {
    /// Those that the change, its branch or the caller names.
    NamedTasks,
    WholeBoard,
}

fn check_with(extent: Extent, dir: &Path, repo: Repo, frontend: &dyn Frontend, asked: &Checking) -> Result<Checked> {
    let usual = default_remote(&repo);
    let remote = usual.as_deref().filter(|_| !asked.offline && repo.quarantine().is_none());
    let mut objects = Objects::new(&repo, remote.map_or(Missing::Refuse, Missing::Fetch));
    let range =
        objects.range(usual.as_deref().unwrap_or("origin"), &asked.base, asked.head.as_deref().unwrap_or("HEAD"))?;
    let branch = branch_of(&repo, asked, &range)?;
    let mut checked = Checked { base: range.base.clone(), head: range.head.clone(), branch, ..Checked::default() };
    let Some(anchor) = range.anchor.as_deref().map(Anchor::parse).transpose()?.flatten() else { return Ok(checked) };
    objects.deepen(&range)?;

    let (mut session, merge) = std::thread::scope(|scope| {
        let (objects, range) = (&mut objects, &range);
        let changes = scope.spawn(move || objects.merge(&range.base, &range.head));
        let mut session = Session::with_store(dir, frontend, |bar| match extent {
            Extent::NamedTasks => Store::open_partial(repo.clone(), anchor, checked.branch.as_deref(), watcher(bar)),
            Extent::WholeBoard => Store::open_with(repo.clone(), anchor, watcher(bar)),
        })?;
        if let Some(remote) = &remote {
            let board = board_remote(&repo).ok().flatten();
            checked.warnings = session.store.pull(board.as_deref().unwrap_or(remote)).map_err(unfetched)?.warnings;
        }
        Ok::<_, Error>((session, changes.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
    })?;
    session.version = None;
    let views =
        merge.files.iter().filter_map(|file| check::audit_name(&file.path).or(Some(paths::view_name(&file.path)?.1)));
    session.store.include(views.chain(asked.task.as_deref()))?;
    let mut arrivals = Arrivals::default();
    for commit in [&range.base, &range.head] {
        match arrivals.add(&session.store, &objects, commit) {
            Err(Error::Refused(why)) if *commit == range.base => checked.warnings.push(why.summary()),
            read => read?,
        }
    }
    session.store.suppose(&arrivals.events)?;
    let (store, roster) = (&session.store, session.roster());
    let unshared = match in_branch::is_on(&repo) {
        true if repo.work_tree().is_some() => session.staged_events()?,
        _ if remote.is_some() => store.unshared()?,
        _ => 0,
    };
    if unshared > 0 {
        let events = text::count(unshared, "event");
        let step = if in_branch::is_on(&repo) { "`git commit`" } else { "`git push` or `cycle sync`" };
        checked.warnings.push(format!("this clone has {events} that CI will not see until {step}"));
    }
    checked.findings.extend(store.gap().map(|gap| match (gap, &remote) {
        (Gap::NotFetched, Some(_)) => {
            Failure::from(gap).fix("the remote lacks them: cycle sync, in a clone that has them").into()
        }
        _ => Finding::from(Failure::from(gap)),
    }));
    checked.findings.extend(check::waiting(&store.waiting()?, roster));

    let local = parse_map(range.zones.as_deref());
    checked.warnings.extend(local.as_ref().err().map(|broken| format!("at the base, {}", broken.message)));
    let maps =
        Maps::new(roster, local.as_ref().map(Option::as_ref).map_err(Failure::clone), store.gap(), Case::Insensitive);
    checked.findings.extend(session.check_board_files(&objects, &merge.files, &local)?);
    (checked.mode, checked.files) = (Some(roster.mode()), merge.files.len());
    checked.conflicts = merge.conflicts.iter().map(|path| text::clipped(&path.text(), 500)).collect();
    if !checked.conflicts.is_empty() {
        let paths = text::some_of(&checked.conflicts);
        checked.warnings.push(format!("the merge conflicts in {paths}, so the branch's own diff is judged there"));
    }
    let inquiry = zones::Inquiry {
        session: &session,
        objects: &objects,
        asked,
        range: &range,
        maps: &maps,
        remote: usual.as_deref(),
    };
    inquiry.judge(merge, &mut checked)?;
    checked.details = checked.tasks.iter().filter_map(|id| store.find_task(id.as_str()).ok()).collect();
    Ok(checked)
}

fn branch_of(repo: &Repo, asked: &Checking, range: &Range) -> Result<Option<String>> {
    if let Some(given) = &asked.branch {
        return Ok(Some(given.strip_prefix("refs/heads/").unwrap_or(given).into()));
    }
    // The name is only a hint, so one that is not text is left out.
    let named = asked.head.as_deref().map(|head| branch::named(repo, head)).transpose()?.flatten();
    Ok(named.or(repo.branch().unwrap_or_default().filter(|_| range.is_checked_out)).or_else(branch::in_ci))
}
