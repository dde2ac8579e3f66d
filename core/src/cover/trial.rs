//! Chooses the records that cover each file of a landing, so that each of them lands whole.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use super::{
    case::Case,
    judge::{Judge, LIKELY},
    record::{Record, RecordKind},
    replay::Replay,
    rules::{Entitlement, Need, too_few_sign_offs},
    verdict::{Cover, Uncovered, Verdicts, shortfall},
};
use crate::{
    Check, Failure,
    event::{ChangedFile, FileChange, GitPath},
    zones::ZoneId,
};

/// How many records without authority are merged, to say why a file is not covered.
const EXPLAINED: usize = 16;

impl Case<'_> {
    /// Whether a sign-off of `path`, with the others of the same change, is all that its zones need.
    pub(super) fn has_enough_sign_offs(&self, replay: &Replay, record: usize, path: &GitPath, need: &Need) -> bool {
        Trial { case: self, replay, needs: &BTreeMap::new() }.agreement(record, path, need, &Incomplete::new()).is_ok()
    }

    /// A verdict for each change that needs authority.
    pub(super) fn verdicts(&self) -> Verdicts {
        let needs = self.landing.changes.iter().map(|(path, change)| (path, self.need(path, change)));
        let needs: BTreeMap<_, _> =
            needs.filter(|(path, need)| self.is_asked_about(path) || !need.is_empty()).collect();
        let mut paths: BTreeSet<_> = needs.keys().map(|path| (*path).clone()).collect();
        loop {
            let verdicts = self.with_records_of(&paths, &needs);
            if self.tasks == LIKELY {
                return verdicts;
            }
            // Other records may know a file by another name, or take out what is missing of a partial one.
            let count = paths.len();
            for (path, verdict) in verdicts.iter().filter(|(_, it)| !it.as_ref().is_ok_and(|cover| !cover.is_late)) {
                let missing = if let Err(Uncovered::Partial(_, missing)) = verdict { missing.as_ref() } else { None };
                paths.extend(missing.cloned());
                // A late close lacks the files of its submission that a record on top took out.
                for late in verdict.iter().flat_map(|cover| &cover.records) {
                    let own = self.judge.naming(path, self.tasks);
                    let own = own.iter().filter(|it| it.task.subject == late.task.subject);
                    paths.extend(own.flat_map(|it| it.guarded_paths()));
                }
                for path in [path].into_iter().chain(missing) {
                    if self.landing.changes.get(path).is_none_or(|change| change.before.is_some()) {
                        paths.extend(self.judge.other_names(path, self.line));
                    }
                }
            }
            if paths.len() == count {
                return verdicts;
            }
        }
    }

    fn with_records_of(&self, paths: &BTreeSet<GitPath>, needs: &BTreeMap<&GitPath, Need>) -> Verdicts {
        let (mut seen, mut records) = (HashSet::new(), Vec::new());
        for path in paths {
            let all = self.judge.naming(path, self.tasks);
            let may_count = all.iter().filter(|it| self.is_after_base(it) && seen.insert(it.event));
            records.extend(may_count.cloned());
        }
        // A sign-off says more than an approval of the goal, so it is tried first. A stack lands from its bottom.
        records.sort_by_cached_key(|it| {
            let stacked = (self.span.is_some() && !Judge::is_based_on(it, self.line)).then_some(it.at);
            (it.kind != RecordKind::SignOff, stacked, std::cmp::Reverse((it.at, it.event)))
        });
        let mut replay = Replay::new(self.judge.git, self.landing, &records);
        let zoned = needs.iter().filter(|(_, need)| !need.zones.is_empty()).map(|(path, _)| *path);
        replay.name_the_unnamed(&zoned.collect::<Vec<_>>());

        let verdicts = Trial { case: self, replay: &replay, needs }.verdicts();
        // Anyone may edit a file outside the zones, so a rename must not carry such edits into one.
        let zones = |path: &GitPath| needs.get(path).map_or(&[][..], |need| &need.zones);
        let may_carry = |old: &GitPath, new: &GitPath| zones(new).iter().all(|zone| zones(old).contains(zone));
        if self.tasks == LIKELY
            || shortfall(&verdicts) == (0, 0)
            || !replay.follow_renames(may_carry, |path| self.judge.other_names(path, self.line))
        {
            return verdicts;
        }
        std::cmp::min_by_key(Trial { case: self, replay: &replay, needs }.verdicts(), verdicts, shortfall)
    }
}

/// A case with a fixed list of records, which are named by their positions.
struct Trial<'a> {
    case: &'a Case<'a>,
    replay: &'a Replay<'a>,
    needs: &'a BTreeMap<&'a GitPath, Need>,
}

/// For each record that cannot be used, the path of its change that does not land.
type Incomplete = HashMap<usize, Option<GitPath>>;

impl Trial<'_> {
    fn record(&self, position: usize) -> &Rc<Record> {
        &self.replay.records[position]
    }

    fn verdicts(&self) -> Verdicts {
        let mut incomplete = Incomplete::new();
        let chains = loop {
            let chain = |path, need| self.chain(path, &self.replay.sides(path), need, &incomplete, None);
            let chains: BTreeMap<_, _> = self.needs.iter().map(|(path, need)| (*path, chain(path, need))).collect();
            match self.first_incomplete(&chains, &incomplete) {
                Some((record, path)) => incomplete.insert(record, path),
                None => break chains,
            };
        };
        let verdict = |path: &GitPath, need: &Need| {
            let chain = chains[path].as_ref().ok_or_else(|| self.why_not(path, need, &incomplete))?;
            let mut cover =
                Cover { records: chain.iter().map(|it| self.record(*it).clone()).collect(), ..Cover::default() };
            let agreed = chain.iter().flat_map(|record| self.agreement(*record, path, need, &incomplete)).flatten();
            agreed.for_each(|(record, entitlement)| cover.add(self.record(record), entitlement));
            Ok(cover)
        };
        self.needs.iter().map(|(path, need)| ((*path).clone(), verdict(path, need))).collect()
    }

    /// A resubmission takes a sign-off back, unless it leaves this file's change alone, as a clean rebase does.
    fn require_not_reworked(&self, record: usize, path: &GitPath) -> Result<(), Failure> {
        let (signed, rules) = (self.record(record), self.case.rules(path));
        let since: Vec<_> =
            signed.task.history.iter().map(|it| it.event).skip_while(|it| *it != signed.event).collect();
        let mut again =
            signed.task.all_submissions().filter(|it| since.contains(&it.event) && rules.binds(signed, it.event));
        let (Some(again), Some(own)) = (again.next_back(), signed.files.get(path)) else { return Ok(()) };
        let sides = self.replay.sides(path);
        let gives =
            |change: &FileChange| self.replay.apply(signed, &sides.before, change, std::slice::from_ref(&sides.after));
        let is_same = |file: &ChangedFile| {
            file.git_path() == *path
                && (file.blob == own.blob || gives(&file.change()).is_some_and(|it| Some(it) == gives(&own.change())))
        };
        if again.submission.diff.files.iter().any(is_same) {
            return Ok(());
        }
        let message = format!("this was signed off before {} submitted other content", signed.task.id);
        Err(Failure::of(Check::Zone, message))
    }

    fn entitlement(&self, record: usize, path: &GitPath, need: &Need) -> Result<(usize, Entitlement), Failure> {
        let entitlement = self.case.entitlement(self.record(record), path, need)?;
        if self.record(record).kind == RecordKind::SignOff {
            self.require_not_reworked(record, path)?;
        }
        Ok((record, entitlement))
    }

    /// The record's authority for `path`. For a sign-off, that includes the other sign-offs that its zones need.
    fn agreement(
        &self,
        record: usize,
        path: &GitPath,
        need: &Need,
        incomplete: &Incomplete,
    ) -> Result<Vec<(usize, Entitlement)>, Failure> {
        let (rules, mut found) = (self.case.rules(path), vec![self.entitlement(record, path, need)?]);
        let mut zones = rules.zones_asked_of(self.record(record), path, need).into_iter();
        if self.record(record).kind != RecordKind::SignOff {
            let lacking = zones.find(|zone| rules.needs_sign_off(zone, need.is_in_base));
            return lacking.map_or(Ok(found), |zone| Err(too_few_sign_offs(rules.maps, zone, 0)));
        }
        let given = |found: &[(usize, Entitlement)], zone: &ZoneId| {
            let agreed = found.iter().flat_map(|(_, it)| &it.agreed).filter(|it| it.zone == *zone);
            agreed.map(|it| &it.by).collect::<BTreeSet<_>>().len()
        };
        for zone in zones {
            let needed = rules.maps.quorum(zone).approvals;
            if given(&found, zone) < needed {
                let peers = self.replay.alike(record, path).into_iter();
                let peers =
                    peers.filter(|peer| !incomplete.contains_key(peer) && !self.case.is_spent(self.record(*peer)));
                let mut peers: Vec<_> = peers.flat_map(|peer| self.entitlement(peer, path, need)).collect();
                peers.sort_by_key(|(_, it)| it.is_late);
                for peer in peers {
                    let is_wanted = !peer.1.is_late || given(&found, zone) < needed;
                    found.extend(is_wanted.then_some(peer));
                }
            }
            if given(&found, zone) < needed {
                return Err(too_few_sign_offs(rules.maps, zone, given(&found, zone)));
            }
        }
        Ok(found)
    }

    /// The records that give `wanted`, among those that have the authority and have not landed before. Late ones are
    /// used only if it takes them.
    fn chain(
        &self,
        path: &GitPath,
        wanted: &FileChange,
        need: &Need,
        incomplete: &Incomplete,
        through: Option<usize>,
    ) -> Option<Vec<usize>> {
        let lateness = |record: usize| match Some(record) == through {
            true => Some(false),
            false => Some(self.agreement(record, path, need, incomplete).ok()?.iter().any(|(_, it)| it.is_late)),
        };
        let is_unspent = |record: &usize| Some(*record) == through || !self.case.is_spent(self.record(*record));
        let holders = || self.replay.holders(path).filter(|record| !incomplete.contains_key(record));
        // Most landings are exactly one record, and then no other is looked at.
        let mut exact = holders().filter(|it| {
            through.is_none_or(|through| through == *it) && self.replay.change(*it, path).as_ref() == Some(wanted)
        });
        if let Some(record) = exact.find(|record| lateness(*record) == Some(false) && is_unspent(record)) {
            return Some(vec![record]);
        }
        let among = |may_be_unspent: &dyn Fn(&usize) -> bool| {
            // The oldest first, so that the history is read in one piece.
            let mut usable: Vec<_> = holders()
                .rev()
                .filter_map(|it| Some((it, lateness(it)?)))
                .filter(|(it, _)| may_be_unspent(it))
                .collect();
            usable.reverse();
            let chain = |late: bool| {
                let usable: Vec<_> = usable.iter().filter(|(_, is_late)| late || !is_late).map(|it| it.0).collect();
                self.replay.chain(path, wanted, &usable, through)
            };
            chain(false).or_else(|| usable.iter().any(|(_, is_late)| *is_late).then(|| chain(true))?)
        };
        // A record whose old side is gone seldom takes part, and the search for its landing is the longest.
        let ends: HashSet<_> = holders().filter_map(|it| Some(self.replay.change(it, path)?.after)).collect();
        let is_stray = |record: &usize| {
            self.case.span.is_none()
                && self.case.judge.window(self.record(*record), self.case.line) > 0
                && self
                    .replay
                    .change(*record, path)
                    .is_some_and(|it| !ends.contains(&it.before) && self.replay.is_lost(&it.before))
        };
        let chain = among(&|record| is_stray(record) || is_unspent(record))?;
        if chain.iter().all(is_unspent) { Some(chain) } else { among(&is_unspent) }
    }

    /// A used record with a change that neither lands now nor is there already. Half of a change was never agreed to.
    fn first_incomplete(
        &self,
        chains: &BTreeMap<&GitPath, Option<Vec<usize>>>,
        incomplete: &Incomplete,
    ) -> Option<(usize, Option<GitPath>)> {
        if self.case.is_excerpt() {
            return None;
        }
        let with_peers = |path: &GitPath, record: usize| match self.record(record).kind {
            RecordKind::SignOff => self
                .agreement(record, path, &self.needs[path], incomplete)
                .into_iter()
                .flatten()
                .map(|it| it.0)
                .collect(),
            RecordKind::Submission | RecordKind::Close => vec![record],
        };
        let mut due: Vec<_> = chains
            .iter()
            .flat_map(|(path, chain)| chain.iter().flatten().flat_map(|it| with_peers(path, *it)))
            .collect();
        let (mut seen, mut stacks) = (HashSet::new(), Vec::from_iter(chains.values().flatten().cloned()));
        while let Some(record) = due.pop() {
            if !seen.insert(record) {
                continue;
            }
            if self.replay.lacks_unnamed(record) {
                return Some((record, None));
            }
            for path in self.replay.paths(record) {
                // A path that nothing covers fails a check by itself. An audit has a verdict on each file to give.
                let is_accounted_for = |chain: &Option<Vec<usize>>| match chain {
                    Some(chain) => self.accounts_for(chain, record) || self.replay.went_through(chain, record, path),
                    None => self.case.span.is_none(),
                };
                let Some(change) =
                    self.replay.change(record, path).filter(|_| !chains.get(path).is_some_and(is_accounted_for))
                else {
                    continue;
                };
                let (need, sides) = (self.case.need(path, &change), self.replay.sides(path));
                // The base lacks a change that has yet to land, and that does not give it the change's revert.
                let is_revert = || {
                    let below = stacks.iter().filter_map(|it| Some(&it[..it.iter().position(|it| *it == record)?]));
                    let mut below = below.flatten().filter_map(|it| self.replay.change(*it, path));
                    below.any(|it| self.replay.takes_out(&change, &it) && self.replay.contains(&sides.after, &it))
                };
                if need.zones.is_empty() || (self.replay.contains(&sides.before, &change) && !is_revert()) {
                    continue;
                }
                match self.chain(path, &sides, &need, incomplete, Some(record)) {
                    Some(chain) => {
                        due.extend(&chain);
                        stacks.push(chain);
                    }
                    None => return Some((record, Some(path.clone()))),
                }
            }
        }
        None
    }

    /// Whether `chain` has the record, or one that stands in for it: another of its task, an owner's sign-off of the
    /// content as it lands, or a later one-sided record, which counts from its base whatever lay on top of that.
    fn accounts_for(&self, chain: &[usize], position: usize) -> bool {
        let record = self.record(position);
        let stands_in = |other: &Record| {
            other.task.subject == record.task.subject
                || other.kind == RecordKind::SignOff
                || (other.at > record.at && other.is_one_sided())
        };
        chain.contains(&position)
            || (record.kind != RecordKind::SignOff && chain.iter().any(|it| stands_in(self.record(*it))))
    }

    fn why_not(&self, path: &GitPath, need: &Need, incomplete: &Incomplete) -> Uncovered {
        let (sides, mut all) = (self.replay.sides(path), self.replay.holders(path).collect::<Vec<_>>());
        // Another zone's sign-off says less about the cause than the task's own record does. One of too few says most.
        let is_short = |record| self.agreement(record, path, need, incomplete).is_err_and(|it| it.is(Check::SignOff));
        all.sort_by_cached_key(|record| {
            let rank = match self.record(*record).kind {
                RecordKind::SignOff if is_short(*record) => 0,
                RecordKind::Submission | RecordKind::Close => 1,
                RecordKind::SignOff => 2,
            };
            (
                self.replay.change(*record, path).as_ref() != Some(&sides),
                rank,
                !self.record(*record).replaced_by.is_empty(),
            )
        });
        all.truncate(EXPLAINED);
        let fault = |position: usize| {
            let record = self.record(position).clone();
            let spent = || self.case.is_spent(&record).then(|| Uncovered::Spent(record.clone()));
            let refused = || {
                self.agreement(position, path, need, incomplete).err().map(|it| Uncovered::Refused(record.clone(), it))
            };
            spent()
                .or_else(refused)
                .or_else(|| Some(Uncovered::Partial(record.clone(), incomplete.get(&position)?.clone())))
        };
        let mut chain = self.replay.simple_chain(path, &sides, &all).into_iter().flatten();
        let blocked =
            || incomplete.iter().filter(|(it, _)| self.replay.change(**it, path).is_some()).map(|(it, _)| *it).min();
        chain.find_map(fault).or_else(|| fault(blocked()?)).unwrap_or(Uncovered::NoRecord)
    }
}
