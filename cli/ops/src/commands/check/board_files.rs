//! What a change does to the board's own files: the anchor, the zone map, the audit records and the events.

use cycle_core::{
    Failure, TASK_PREFIX,
    event::ChangedFile,
    gate::check::{self, Finding},
    paths,
    task::Task,
    typed_code, views,
    zones::ZoneMap,
};

use crate::{
    Context, Result,
    board::zone_map::{LocalMap, parse},
    git::Objects,
    transport::read_event,
};

pub(super) fn check_board_files(
    cx: &Context,
    objects: &Objects,
    files: &[ChangedFile],
    base: &LocalMap,
) -> Result<Vec<Finding>> {
    let is = |file: &ChangedFile, path: &str| file.path.eq_ignore_ascii_case(path);
    let is_judged = |file: &&ChangedFile| {
        is(file, paths::ANCHOR) || is(file, paths::ZONES) || check::audit_name(&file.path).is_some()
    };
    let mut findings = Vec::new();
    for file in files.iter().filter(|file| paths::event_of(&file.path).is_some()) {
        let read = file.blob.as_ref().map(|blob| read_event(objects, &file.path, blob)).transpose()?;
        findings.extend(read.and_then(|(event, _)| event.err()).map(|failure| Finding::at(&file.path, failure)));
    }
    let files: Vec<_> = files.iter().filter(is_judged).collect();
    let is_uninstall = files.iter().any(|file| is(file, paths::ANCHOR) && file.blob.is_none());
    for file in files {
        let text = match file.blob.as_ref().map(|blob| objects.text(blob, "this file")).transpose() {
            Ok(text) => text.map(Option::unwrap_or_default),
            Err(cycle_refs::Error::Refused(too_large)) => {
                findings.extend(too_large.into_iter().map(|failure| Finding::at(&file.path, failure)));
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        let finding = match (check::audit_name(&file.path), text) {
            (Some(name), Some(view)) => check::audit_view(&file.path, &view, task_of_view(cx, name, &view)?),
            (Some(_), None) => None,
            // The anchor's finding says what to do. Publishing the map that goes with it would open every zone.
            (None, text) if is(file, paths::ZONES) => check_map(cx, base, text.as_deref())
                .map(|it| if is_uninstall { Failure { fix: None, ..it.failure }.into() } else { it }),
            (None, text) => check::anchor(cx.store.anchor(), text.as_deref(), cx.store.authority()),
        };
        findings.extend(finding.map(|finding| Finding::at(&file.path, finding.failure)));
    }
    Ok(findings)
}

fn check_map(cx: &Context, base: &LocalMap, head: Option<&str>) -> Option<Finding> {
    let head = match parse(head) {
        Ok(head) => head.unwrap_or_else(ZoneMap::default),
        Err(broken) => return Some(broken.into()),
    };
    match base {
        Ok(Some(base)) => check::map(base, &head, cx.roster()),
        _ => cx.roster().policies().find_map(|policy| check::map(&policy.zones, &head, cx.roster())),
    }
}

/// The stamp only tells apart the tasks that the name could mean.
fn task_of_view(cx: &Context, name: &str, view: &str) -> Result<Option<Task>> {
    let code = typed_code(TASK_PREFIX, name);
    if let Some((subject, _)) = views::stamp_of(view).filter(|(subject, _)| subject.code().starts_with(&code)) {
        return Ok(cx.store.task(subject)?);
    }
    match cx.store.find_task(name) {
        Err(cycle_refs::Error::Refused(_)) => Ok(None),
        found => Ok(found.map(Some)?),
    }
}
