//! Which git objects go into the evidence. No content of a zone that is closed to reading does, under any name.

use std::collections::{BTreeSet, HashSet};

use cycle_core::{
    access::Maps,
    event::{Entry, FileChange, FileMode},
    zones::Case,
};

use crate::{
    Context, Result,
    board::zone_map::{self, LocalMap},
    commands::audit::Report,
    git::{Objects, is_id},
    history::CoverageRow,
};

pub enum RowDiff {
    /// In the spelling of `text::exact`.
    Patch(String),
    /// Its zone is closed to reading.
    Withheld,
    /// It is too long, or this clone lacks it.
    Unavailable,
}

pub(super) struct Selection<'a> {
    cx: &'a Context<'a>,
    objects: &'a Objects<'a>,
    map: LocalMap,
    /// The names that have been looked up.
    asked: HashSet<String>,
    included: BTreeSet<String>,
    withheld: BTreeSet<String>,
}

fn blobs(change: &FileChange) -> impl Iterator<Item = &String> {
    let sides = change.before.iter().chain(&change.after);
    sides.filter(|side| side.mode != FileMode::Submodule && is_id(&side.blob)).map(|Entry { blob, .. }| blob)
}

fn change_of(row: &CoverageRow) -> FileChange {
    let none = FileChange { before: None, after: None };
    row.basis.commits[2].changes.get(&row.basis.path).cloned().unwrap_or(none)
}

impl<'a> Selection<'a> {
    pub(super) fn new(cx: &'a Context<'a>, objects: &'a Objects<'a>, report: &Report) -> Result<Self> {
        let included = report.branches.iter().flat_map(|branch| branch.commits.iter().cloned()).collect();
        let map = zone_map::at_commit(cx, Some(&report.head))?;
        Ok(Self { cx, objects, map, asked: HashSet::new(), included, withheld: BTreeSet::new() })
    }

    /// By today's zones. A zone that has gone since may have been closed.
    fn is_closed(&self, path: &str, row: &CoverageRow) -> bool {
        let maps = Maps { case: Case::Insensitive, ..zone_map::maps(self.cx, &self.map) };
        let named = row.zone.as_ref().map(|zone| maps.named(zone));
        let is_gone = named.as_ref().is_some_and(Vec::is_empty);
        is_gone || named.into_iter().flatten().chain(maps.zones_of(path)).any(|zone| zone.closes_reads())
    }

    /// The object's id, if it is here and was not asked for before.
    fn find(&mut self, name: String) -> Result<Option<String>> {
        Ok(if self.asked.insert(name.clone()) { self.objects.info(&name)?.map(|it| it.id) } else { None })
    }

    /// The commit, and each tree from its root down to the folder of `path`.
    fn add_trees(&mut self, commit: &str, path: &str) -> Result<()> {
        let folders = path.match_indices('/').map(|(at, _)| format!("{commit}:{}/", &path[..at]));
        for name in [commit.into(), format!("{commit}^{{tree}}")].into_iter().chain(folders) {
            let found = self.find(name)?;
            self.included.extend(found);
        }
        Ok(())
    }

    fn add_blob(&mut self, name: String, is_closed: bool) -> Result<()> {
        let found = self.objects.info(&name)?.filter(|it| it.kind == "blob").map(|it| it.id);
        match is_closed {
            true => self.withheld.extend(found.or(is_id(&name).then_some(name))),
            false => self.included.extend(found),
        }
        Ok(())
    }

    pub(super) fn add(&mut self, row: &CoverageRow) -> Result<()> {
        let (basis, is_closed) = (&row.basis, self.is_closed(&row.path, row));
        let mut seen = HashSet::new();
        for commit in basis.commits.iter().filter(|commit| seen.insert(&commit.id)) {
            commit.parent.iter().chain([&commit.id]).try_for_each(|id| self.add_trees(id, &row.path))?;
            let mut ids = commit.changes.get(&basis.path).into_iter().flat_map(blobs);
            ids.try_for_each(|id| self.add_blob(id.clone(), is_closed))?;
        }
        for record in &basis.cover.records {
            for file in record.changes_for(&basis.path) {
                let is_closed = is_closed || (file.path != row.path && self.is_closed(&file.path, row));
                blobs(&file.change()).try_for_each(|id| self.add_blob(id.clone(), is_closed))?;
                if let Some(base) = record.base.as_deref().filter(|base| is_id(base) && !file.has_both_sides()) {
                    self.add_trees(base, &file.path)?;
                    self.add_blob(format!("{base}:{}", file.path), is_closed)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn withheld(&self) -> &BTreeSet<String> {
        &self.withheld
    }

    pub(super) fn pack(&self) -> Result<Vec<u8>> {
        Ok(self.objects.pack(self.included.difference(&self.withheld))?)
    }

    pub(super) fn diffs(&self, rows: &[CoverageRow]) -> Vec<RowDiff> {
        let is_open = |change: &FileChange| !blobs(change).any(|id| self.withheld.contains(id));
        let changes: Vec<_> = rows.iter().map(change_of).collect();
        let mut patches =
            self.objects.patches(&changes.iter().filter(|it| is_open(it)).cloned().collect::<Vec<_>>()).into_iter();
        let diff = |change| match is_open(change) {
            true => patches.next().flatten().map_or(RowDiff::Unavailable, RowDiff::Patch),
            false => RowDiff::Withheld,
        };
        changes.iter().map(diff).collect()
    }
}
