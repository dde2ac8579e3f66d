//! `check`: gathers a change and the signed record, for the gate in CI. It reads no work tree and needs no key.

mod board_files;
mod branch;
mod range;
mod report;
mod zones;

use std::path::Path;

pub use branch::guard_deploy;
use cycle_core::{
    Anchor, Check, Failure,
    access::Maps,
    authority::Gap,
    gate::check::{self, Finding},
    paths, text,
    zones::Case,
};
use cycle_refs::{
    Preview, Reader, Repo, Store,
    sync::{board_remote, default_remote},
};
use range::{Range, unfetched};
pub use report::{CheckOptions, Checked};

use crate::{
    Error, Frontend, Result,
    board::zone_map::parse,
    context::preview,
    git::{Missing, Objects, find_repo},
    transport::CarriedEvents,
};

pub fn check(dir: &Path, frontend: &dyn Frontend, asked: &CheckOptions) -> Result<Checked> {
    let repo = find_repo(dir)?;
    // A CI checkout is thrown away, so an index of the whole board would be built for one answer. More tasks can only
    // cover more, so a pass stands. Only the whole board can show that no task covers a file.
    if repo.work_tree().is_some() && !Reader::is_indexed(&repo) {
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

fn check_with(
    extent: Extent,
    dir: &Path,
    repo: Repo,
    frontend: &dyn Frontend,
    asked: &CheckOptions,
) -> Result<Checked> {
    let usual = default_remote(&repo);
    let remote = usual.as_deref().filter(|_| !asked.offline && repo.quarantine().is_none());
    let mut objects = Objects::new(&repo, remote.map_or(Missing::Refuse, Missing::Fetch));
    let range =
        objects.range(usual.as_deref().unwrap_or("origin"), &asked.base, asked.head.as_deref().unwrap_or("HEAD"))?;
    let branch = branch_of(&repo, asked, &range)?;
    let mut checked = Checked { base: range.base.clone(), head: range.head.clone(), branch, ..Checked::default() };
    let Some(anchor) = range.anchor.as_deref().map(Anchor::parse).transpose()?.flatten() else { return Ok(checked) };
    objects.deepen(&range)?;

    let (mut cx, merge) = std::thread::scope(|scope| {
        let (objects, range) = (&mut objects, &range);
        let changes = scope.spawn(move || objects.merge(&range.base, &range.head));
        let mut cx = preview(dir, frontend, |bar| match extent {
            Extent::NamedTasks => Preview::open_partial(repo.clone(), anchor, checked.branch.as_deref(), bar),
            Extent::WholeBoard => Store::open_with(repo.clone(), anchor, bar).map(Preview::from),
        })?;
        if let Some(remote) = &remote {
            let board = board_remote(&repo).ok().flatten();
            checked.warnings = cx.store.pull(board.as_deref().unwrap_or(remote)).map_err(unfetched)?.warnings;
        }
        Ok::<_, Error>((cx, changes.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
    })?;
    let cx = &mut cx;
    let views =
        merge.files.iter().filter_map(|file| check::audit_name(&file.path).or(Some(paths::view_name(&file.path)?.1)));
    cx.store.include(views.chain(asked.task.as_deref()))?;
    let mut carried = CarriedEvents::default();
    for commit in [&range.base, &range.head] {
        match carried.add(&cx.store, &objects, commit) {
            Err(Error::Refused(why)) if *commit == range.base => checked.warnings.push(why.summary()),
            read => read?,
        }
    }
    cx.store.add_events(&carried.events)?;
    let (store, roster) = (&cx.store, cx.roster());
    checked.warnings.extend(cx.transport.missing_from_ci(store, remote.is_some())?);
    checked.findings.extend(store.gap().map(|gap| match (gap, &remote) {
        (Gap::NotFetched, Some(_)) => {
            Failure::from(gap).fix("the remote lacks them: cycle sync, in a clone that has them").into()
        }
        _ => Finding::from(Failure::from(gap)),
    }));
    checked.findings.extend(check::waiting(&store.waiting()?, roster));

    let local = parse(range.zones.as_deref());
    checked.warnings.extend(local.as_ref().err().map(|broken| format!("at the base, {}", broken.message)));
    let maps =
        Maps::new(roster, local.as_ref().map(Option::as_ref).map_err(Failure::clone), store.gap(), Case::Insensitive);
    checked.findings.extend(board_files::check_board_files(cx, &objects, &merge.files, &local)?);
    (checked.mode, checked.files) = (Some(roster.mode()), merge.files.len());
    checked.conflicts = merge.conflicts.iter().map(|path| text::clipped(&path.text(), 500)).collect();
    if !checked.conflicts.is_empty() {
        let paths = text::some_of(&checked.conflicts);
        checked.warnings.push(format!("the merge conflicts in {paths}, so the branch's own diff is judged there"));
    }
    let inquiry =
        zones::ZoneCheck { cx, objects: &objects, asked, range: &range, maps: &maps, remote: usual.as_deref() };
    inquiry.judge(merge, &mut checked)?;
    checked.details = checked.tasks.iter().filter_map(|id| store.find_task(id.as_str()).ok()).collect();
    Ok(checked)
}

fn branch_of(repo: &Repo, asked: &CheckOptions, range: &Range) -> Result<Option<String>> {
    if let Some(given) = &asked.branch {
        return Ok(Some(given.strip_prefix("refs/heads/").unwrap_or(given).into()));
    }
    // The name is only a hint, so one that is not text is left out.
    let named = asked.head.as_deref().map(|head| branch::named(repo, head)).transpose()?.flatten();
    Ok(named.or(repo.branch().unwrap_or_default().filter(|_| range.is_checked_out)).or_else(branch::in_ci))
}
