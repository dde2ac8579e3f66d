//! `check`: gathers a change and the signed record, for the gate in CI. It judges only commits, and needs no key.

mod board_files;
mod branch;
mod range;
mod report;
mod zones;

use std::path::Path;

pub use branch::guard_deploy;
use cycle_core::{
    Failure,
    access::Maps,
    authority::Gap,
    gate::check::{self, Finding},
    text,
    zones::Case,
};
use cycle_refs::{
    Preview, Repo, Store,
    sync::{board_remote, default_remote},
};
use range::Range;
pub use report::{CheckOptions, Checked};

use crate::{
    Error, Frontend, Result,
    board::zone_map::parse,
    context::preview,
    git::{Missing, Objects, find_repo, unfetched},
    transport::CarriedEvents,
};

pub fn check(dir: &Path, frontend: &dyn Frontend, asked: &CheckOptions) -> Result<Checked> {
    let repo = find_repo(dir)?;
    let usual = default_remote(&repo);
    let remote = usual.as_deref().filter(|_| !asked.offline && repo.quarantine().is_none());
    let mut objects = Objects::new(&repo, remote.map_or(Missing::Refuse, Missing::Fetch));
    let range = objects.range(&asked.base, asked.head.as_deref().unwrap_or("HEAD"))?;
    let branch = branch_of(&repo, asked, &range)?;
    let mut checked = Checked { base: range.base.clone(), head: range.head.clone(), branch, ..Checked::default() };
    let Some(anchor) = objects.anchor_for(&range)? else { return Ok(checked) };
    objects.deepen(&range)?;

    let (mut cx, merge) = std::thread::scope(|scope| {
        let (objects, range) = (&mut objects, &range);
        let changes = scope.spawn(move || objects.merge(&range.base, &range.head));
        let mut cx = preview(dir, frontend, |bar| Store::open_with(repo.clone(), anchor, bar).map(Preview::from))?;
        if let Some(remote) = &remote {
            let board = board_remote(&repo).ok().flatten();
            checked.warnings = cx.store.pull(board.as_deref().unwrap_or(remote)).map_err(unfetched)?.warnings;
        }
        Ok::<_, Error>((cx, changes.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
    })?;
    let cx = &mut cx;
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
    if merge.files.is_empty() && range.is_checked_out && has_uncommitted_work(&repo) {
        checked.warnings.push("only commits are checked, and the work here is not committed".into());
    }
    checked.conflicts = merge.conflicts.iter().map(|path| text::clipped(&path.text(), 500)).collect();
    if !checked.conflicts.is_empty() {
        let paths = text::some_of(&checked.conflicts);
        checked.warnings.push(format!("the merge conflicts in {paths}, so the branch's own diff is judged there"));
    }
    let inquiry =
        zones::ZoneCheck { cx, objects: &objects, asked, range: &range, maps: &maps, remote: usual.as_deref() };
    inquiry.judge(merge, &mut checked)?;
    for task in checked.tasks.iter().filter(|_| asked.details).filter_map(|id| store.find_task(id.as_str()).ok()) {
        let exceptions = super::work::exceptions(cx, &task, &maps).unwrap_or_else(|error| {
            checked.warnings.push(format!("the exceptions of {} are not known: {error}", task.id));
            Vec::new()
        });
        checked.details.push((task, exceptions));
    }
    Ok(checked)
}

fn has_uncommitted_work(repo: &Repo) -> bool {
    let status = ["--no-optional-locks", "-c", "core.fsmonitor=false", "status", "--porcelain"];
    repo.work_tree().is_some() && repo.git(status).text().is_ok_and(|listed| !listed.is_empty())
}

fn branch_of(repo: &Repo, asked: &CheckOptions, range: &Range) -> Result<Option<String>> {
    if let Some(given) = &asked.branch {
        return Ok(Some(given.strip_prefix("refs/heads/").unwrap_or(given).into()));
    }
    // The name is only a hint, so one that is not text is left out.
    let named = asked.head.as_deref().map(|head| branch::named(repo, head)).transpose()?.flatten();
    Ok(named.or(repo.branch().unwrap_or_default().filter(|_| range.is_checked_out)).or_else(branch::in_ci))
}
