//! Reads the whole log without trusting the index, and reports what has no effect or is damaged.

use std::collections::{BTreeMap, HashMap, HashSet};

use cycle_core::{
    Check, EventId, EventRef, Failure, Refusal,
    authority::{Authority, Gap},
    fold::Problem,
};

use super::{
    pipeline,
    refold::Dirty,
    state::{Progress, Reader, reread},
};
use crate::{
    Error, Result,
    index::{Entry, Index},
    log::{Commit, Oid, Refs, Walk},
};

/// A commit that holds no event of this board.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadCommit {
    pub event_ref: EventRef,
    pub commit: String,
    pub why: String,
}

/// An event that another says it saw, and that is not in the log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CutOut {
    pub event: EventId,
    pub seen_by: EventId,
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub commits: usize,
    /// Distinct events whose signatures verify.
    pub events: usize,
    pub bad_commits: Vec<BadCommit>,
    /// Events that were rejected, or that wait.
    pub problems: Vec<Problem>,
    pub cut_out: Vec<CutOut>,
    /// Subjects on which the index and the log disagree. The index was discarded, and will be rebuilt.
    pub index_mismatch: Vec<EventId>,
    /// Refs and objects that cannot be read, by name.
    pub damage: Vec<Failure>,
    pub gap: Option<Gap>,
}

impl Report {
    /// What is wrong with this clone's copy of the log. A stranger's bad events are not: anyone who can push can add
    /// them.
    pub fn faults(&self) -> Refusal {
        let mut faults = Refusal::default();
        faults.extend(self.damage.iter().cloned().chain(self.gap.map(Failure::from)));
        faults.failures.extend(self.cut_out.iter().map(|CutOut { event, seen_by }| {
            Failure::of(Check::CutOut, format!("event {seen_by:.12} saw event {event:.12}, which is not in the log"))
                .fix("cycle sync, here and in a clone that has it")
        }));
        faults.extend((!self.index_mismatch.is_empty()).then(|| {
            Failure::of(Check::Index, "the index disagreed with the log, and was set aside")
                .fix("cycle fsck, which builds it again")
        }));
        faults
    }
}

/// The commit of every event that the scan has found.
#[derive(Default)]
struct Scan {
    subjects: HashMap<EventId, Vec<(EventId, Oid)>>,
    order: Dirty,
    ids: HashSet<EventId>,
    /// Each `seen` id that has not turned up yet, and an event that names it.
    missing: BTreeMap<EventId, EventId>,
}

impl Reader {
    pub fn fsck(&self) -> Result<Report> {
        let (mut report, mut scan) = (Report { gap: self.gap(), ..Report::default() }, Scan::default());
        let (refs, broken) = Refs::read_damaged(&self.repo)?;
        let mut damage: Vec<_> =
            broken.iter().map(|name| Error::BrokenRef(self.repo.common_dir().join(name))).collect();
        for event_ref in EventRef::ALL {
            self.scan(*event_ref, &mut scan, &mut report, &mut damage)?;
        }
        report.events = scan.ids.len();
        // An event behind a damaged commit is unreachable, but was not removed.
        let missing = scan.missing.into_iter().filter(|(id, _)| *id != self.anchor.board && damage.is_empty());
        report.cut_out = missing.map(|(event, seen_by)| CutOut { event, seen_by }).collect();

        let board = self.anchor.board;
        let mut events = vec![self.anchor.founding_event()?];
        for (id, commit) in scan.subjects.remove(&board).unwrap_or_default() {
            events.push(reread(&self.objects.commit(commit)?, id)?.1);
        }
        let authority = Authority::fold(&self.anchor, &events);
        report.problems.extend_from_slice(authority.problems());
        report.index_mismatch.extend((!authority.accepted().eq(self.authority().accepted())).then_some(board));

        let subjects: Vec<_> = scan.order.in_order().into_iter().filter(|subject| *subject != board).collect();
        let events_of = |subject| Ok(scan.subjects.get(&subject).cloned().unwrap_or_default());
        let digest = |subject, folded| (subject, Entry::new(subject, &folded), folded.problems);
        self.fold_each("checking", &subjects, events_of, digest, |(subject, entry, problems)| {
            report.problems.extend(problems);
            report.index_mismatch.extend((!self.index.agrees(&entry)?).then_some(subject));
            Ok(())
        })?;
        report
            .index_mismatch
            .extend(self.index.subjects()?.into_iter().filter(|id| *id != board && !scan.subjects.contains_key(id)));
        // The two are expected to differ if part of the log is unreadable, or if another process wrote meanwhile.
        if !damage.is_empty() || refs != self.stamp.refs || refs != Refs::read(&self.repo)? {
            report.index_mismatch.clear();
        } else if !report.index_mismatch.is_empty() {
            Index::discard(&self.repo).ok();
        }
        damage.iter().for_each(|error| crate::log::record_damage(&self.repo, error));
        report.damage = damage.into_iter().flat_map(|error| error.refusal().failures).collect();
        Ok(report)
    }

    fn scan(&self, event_ref: EventRef, scan: &mut Scan, report: &mut Report, damage: &mut Vec<Error>) -> Result<()> {
        let mut walk = Walk::new(&self.repo, self.stamp.heads.get(&event_ref).cloned().unwrap_or_default())?;
        let mut visited = HashSet::new();
        let read = || loop {
            match walk.next(|id| Ok(visited.insert(id))) {
                Err(error) if error.is_damage() => damage.push(error),
                next => return next,
            }
        };
        let check = |commit: Commit| (commit.id, commit.is_intact(), commit.is_join(), commit.verify());
        let mut altered = Vec::new();
        pipeline::run(read, check, |(commit, is_intact, is_join, verdict)| {
            report.commits += 1;
            if report.commits.is_multiple_of(1024) {
                (self.progress)(Progress { stage: "verifying events", done: report.commits, total: None });
            }
            let mut bad = |why| report.bad_commits.push(BadCommit { event_ref, commit: commit.to_string(), why });
            match verdict {
                _ if !is_intact => altered.push(self.objects.broken(commit, "its content does not have its hash")),
                _ if is_join => {}
                Err(why) => bad(why.to_string()),
                Ok(event) if event.board() != self.anchor.board => {
                    bad(format!("its event is of board {:.12}", event.board()))
                }
                Ok(event) if scan.ids.insert(event.id) => {
                    scan.subjects.entry(event.subject()).or_default().push((event.id, commit));
                    scan.order.add(&event);
                    scan.missing.remove(&event.id);
                    scan.missing.extend(
                        event.envelope.seen.iter().filter(|id| !scan.ids.contains(id)).map(|id| (*id, event.id)),
                    );
                }
                Ok(_) => {}
            }
            Ok(())
        })?;
        damage.append(&mut altered);
        Ok(())
    }
}
