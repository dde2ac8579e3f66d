//! Answers what `cycle_core::cover` asks of a repository.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    rc::Rc,
};

use cycle_core::{
    cover::{Commit, Edit, Repository},
    event::{ChangedFile, Entry, FileChange, FileMode, GitPath},
    limits,
};
use cycle_refs::{Error, Git, Result};

use super::{
    lines::Lines,
    objects::{Objects, is_id},
    raw,
};

const TOO_SHALLOW: &str = "the history here is too shallow to show whether a record has landed before";

/// Past this many paths git lists everything, which is quicker than matching each.
const PATHSPECS: usize = 200;

/// The mode and id of each name in a tree.
type Tree = HashMap<Vec<u8>, (String, String)>;

/// The old and the new path of each file that moved.
type Renames = Vec<(GitPath, GitPath)>;

pub struct History<'a> {
    objects: &'a Objects<'a>,
    lines: &'a Lines<'a>,
    error: RefCell<Option<Error>>,
    /// By the name that each was asked for under.
    trees: RefCell<HashMap<String, Option<Tree>>>,
    merges: RefCell<HashMap<[String; 3], Option<String>>>,
    edits: RefCell<HashMap<FileChange, Option<Edit>>>,
    sought: RefCell<HashSet<[String; 3]>>,
    renames: RefCell<HashMap<[String; 2], Renames>>,
    pairs: RefCell<HashMap<Vec<(GitPath, FileChange)>, Renames>>,
    commits: RefCell<HashMap<Vec<String>, Rc<[Commit]>>>,
}

impl Lines<'_> {
    /// Runs `rule`, whose result stands only if git answered all that it asked.
    pub fn judging<T>(&self, rule: impl FnOnce(&History) -> T) -> Result<T> {
        let (error, trees, merges, edits, sought, renames, pairs, commits) = Default::default();
        let history = History {
            objects: self.objects,
            lines: self,
            error,
            trees,
            merges,
            edits,
            sought,
            renames,
            pairs,
            commits,
        };
        let result = rule(&history);
        history.error.into_inner().map_or(Ok(result), Err)
    }
}

impl Objects<'_> {
    /// The names that a file had before it was renamed to `path`, on the first-parent line of `tip`.
    pub fn former_paths(&self, tip: &str, path: &str) -> Result<Vec<String>> {
        let log = [
            "log",
            "--follow",
            "--first-parent",
            "--find-renames",
            "--diff-filter=R",
            "--no-show-signature",
            "--format=",
        ];
        let output = self
            .git()
            .args(log)
            .args(raw::RAW)
            .args([tip, "--", path])
            .output_at_most(limits::LISTING_BYTES, "the history to read")?;
        Ok(raw::changes(&output.stdout).filter_map(|change| Some(change.from?.to_string())).collect())
    }

    /// The commits of a `git log` with these options, each with its changes under `paths`, or all.
    pub(super) fn log(&self, options: &[&str], range: &[String], paths: &[GitPath]) -> Result<Vec<Commit>> {
        commits_of(self.git().args(raw::LOG).args(raw::HEADERS).args(options).args(range), paths)
    }

    /// The same for these commits, each against the parent that it names.
    pub(super) fn with_changes(&self, commits: &[Commit], paths: &[GitPath]) -> Result<Vec<Commit>> {
        let pair = |it: &Commit| it.parent.iter().fold(it.id.clone(), |id, parent| id + " " + parent) + "\n";
        let git = self.git().args(["diff-tree", "--stdin", "-r", "--always"]).args(raw::HEADERS);
        let found = commits_of(git.input(commits.iter().map(pair).collect::<String>()), paths)?;
        Ok(found.into_iter().zip(commits).map(|(found, it)| Commit { is_merge: it.is_merge, ..found }).collect())
    }

    /// The arguments for what `tip` has and each of `since` lacks. A shallow clone first gets all of that.
    pub(super) fn revisions(&self, tip: &str, since: &[&str]) -> Result<Vec<String>> {
        let since = since.iter().filter(|id| is_id(id)).map(|id| format!("^{id}"));
        let range: Vec<_> = ["--ignore-missing".into(), tip.to_owned()].into_iter().chain(since).collect();
        // A commit whose parents were left out looks like a root.
        let roots = || self.git().args(["rev-list", "--max-parents=0", "--max-count=1"]).args(&range).arg("--").text();
        if self.repo.is_shallow() && !roots()?.is_empty() {
            self.unshallow(tip, TOO_SHALLOW)?;
        }
        Ok(range)
    }
}

fn commits_of(git: Git, paths: &[GitPath]) -> Result<Vec<Commit>> {
    let specs: Option<Vec<_>> =
        paths.iter().map(|path| str::from_utf8(&path.0).ok().filter(|it| !it.contains('\0'))).collect();
    let specs = specs.filter(|specs| specs.len() <= PATHSPECS).unwrap_or_default();
    let git = git.args(raw::RAW).args(["--no-renames", "--"]).args(specs);
    Ok(raw::commits(&git.run_at_most(limits::LISTING_BYTES, "the history to read")?))
}

impl History<'_> {
    fn keep<T: Default>(&self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| {
            self.error.borrow_mut().get_or_insert(error);
            T::default()
        })
    }

    /// A commit that a record names, fetched if need be.
    fn obtain(&self, commit: &str) -> Result<Option<String>> {
        if commit != "HEAD" && !is_id(commit) {
            return Ok(None);
        }
        match self.objects.commit(commit)? {
            None if self.objects.try_fetch(commit) => self.objects.commit(commit),
            found => Ok(found),
        }
    }

    /// The outer `None` is a tree that is not here.
    fn child(&self, tree: &str, name: &[u8]) -> Result<Option<Option<(String, String)>>> {
        if !self.trees.borrow().contains_key(tree) {
            let id = self.objects.info(tree)?.map(|info| info.id).unwrap_or_default();
            let bytes = self.objects.read(tree, "tree", limits::LISTING_BYTES, "a folder's listing")?;
            self.trees.borrow_mut().insert(tree.into(), bytes.map(|bytes| parse_tree(&bytes, id.len() / 2)));
        }
        Ok(self.trees.borrow().get(tree).and_then(|tree| Some(tree.as_ref()?.get(name).cloned())))
    }

    fn find(&self, commit: &str, path: &GitPath) -> Result<Option<Option<Entry>>> {
        let root = format!("{commit}^{{tree}}");
        if !self.trees.borrow().contains_key(&root) && self.obtain(commit)?.is_none() {
            self.trees.borrow_mut().insert(root.clone(), None);
        }
        let (mut mode, mut id) = ("40000".to_owned(), root);
        for name in path.0.split(|byte| *byte == b'/') {
            if mode != "40000" {
                return Ok(Some(None));
            }
            (mode, id) = match self.child(&id, name)? {
                Some(Some(child)) => child,
                absent => return Ok(absent.map(|_| None)),
            };
        }
        Ok(Some(mode.parse::<FileMode>().ok().map(|mode| Entry { mode, blob: id })))
    }

    fn merged(&self, blobs: [&str; 3]) -> Result<Option<String>> {
        let key = blobs.map(str::to_owned);
        if let Some(merged) = self.merges.borrow().get(&key) {
            return Ok(merged.clone());
        }
        // A missing blob is not remembered, since it may yet be recovered.
        let Some(merged) = self.objects.merge_blobs(blobs)? else { return Ok(None) };
        self.merges.borrow_mut().insert(key, merged.clone());
        Ok(merged)
    }

    fn find_commit(&self, id: &str, tip: &str) -> Result<bool> {
        if is_id(id) && self.objects.repo.is_shallow() && self.objects.commit(id)?.is_none() {
            self.objects.unshallow(tip, TOO_SHALLOW)?;
        }
        Ok(is_id(id) && self.obtain(id)?.is_some())
    }

    fn find_renames(&self, from: &str, to: &str) -> Result<Vec<(GitPath, GitPath)>> {
        let Some((from, to)) = self.obtain(from)?.zip(self.obtain(to)?) else { return Ok(Vec::new()) };
        let git = self.objects.git().args(["diff-tree", "-r", "--diff-filter=R"]).args(raw::RENAMES).args(raw::RAW);
        let output = git.args([&from, &to]).run_at_most(limits::LISTING_BYTES, "the list of renamed files")?;
        Ok(raw::changes(&output).filter_map(|change| Some((change.from?, change.path))).collect())
    }
}

/// Each entry is its mode, a space, its name, a NUL, and the bytes of its id.
fn parse_tree(mut bytes: &[u8], id_bytes: usize) -> Tree {
    let next = || {
        let (entry, rest) = bytes.split_at_checked(bytes.iter().position(|byte| *byte == 0)? + 1 + id_bytes)?;
        bytes = rest;
        let (head, id) = entry.split_at(entry.len() - id_bytes);
        let (mode, name) = head.strip_suffix(b"\0")?.split_at(head.iter().position(|byte| *byte == b' ')?);
        let id = id.iter().map(|byte| format!("{byte:02x}")).collect();
        Some((name.get(1..)?.to_vec(), (String::from_utf8_lossy(mode).into(), id)))
    };
    std::iter::from_fn(next).collect()
}

impl Repository for History<'_> {
    fn entry(&self, commit: &str, path: &GitPath) -> Option<Option<Entry>> {
        self.keep(self.find(commit, path))
    }

    fn has_blob(&self, id: &str) -> bool {
        self.keep(self.objects.blob_size(id)).is_some()
    }

    fn text(&self, id: &str) -> Option<String> {
        match self.objects.text(id, id) {
            Err(Error::Refused(_)) => None,
            text => self.keep(text),
        }
    }

    fn merge(&self, base: &str, ours: &str, theirs: &str) -> Option<String> {
        self.keep(self.merged([base, ours, theirs]))
    }

    fn edit(&self, change: &FileChange) -> Option<Edit> {
        if let Some(edit) = self.edits.borrow().get(change) {
            return *edit;
        }
        let edit = self.keep(self.objects.edit(change))?;
        *self.edits.borrow_mut().entry(change.clone()).or_insert(edit)
    }

    fn seek_part(&self, from: &str, to: &str, wanted: &str) {
        // A missing blob may yet be recovered, so such a try is not remembered.
        let is_here = |id| self.keep(self.objects.is_mergeable(id));
        if from != to
            && is_here(from)
            && is_here(to)
            && self.sought.borrow_mut().insert([from, to, wanted].map(str::to_owned))
        {
            self.keep(self.objects.seek_part(from, to, wanted));
        }
    }

    fn has_commit(&self, id: &str, tip: &str) -> bool {
        self.keep(self.find_commit(id, tip))
    }

    fn line(&self, branch: &str, tip: &str, since: Option<&str>, only: &[GitPath]) -> Vec<Commit> {
        self.keep(self.lines.read(branch, tip, since, only))
    }

    fn count(&self, branch: &str, tip: &str, since: &str) -> usize {
        self.keep(self.lines.outline(branch, tip, Some(since))).len()
    }

    fn adding_or_deleting(&self, tip: &str, path: &GitPath) -> Vec<Commit> {
        let options = ["--first-parent", "--diff-merges=first-parent", "--diff-filter=AD", "--max-count=4"];
        self.keep(
            self.objects
                .revisions(tip, &[])
                .and_then(|range| self.objects.log(&options, &range, std::slice::from_ref(path))),
        )
    }

    fn commits(&self, head: &str, bases: &[&str]) -> Rc<[Commit]> {
        let read = || {
            let Some(head) = self.obtain(head)? else { return Ok(Vec::new()) };
            self.objects.log(
                &["--reverse", "--topo-order", "--diff-merges=first-parent"],
                &self.objects.revisions(&head, bases)?,
                &[],
            )
        };
        let key = [head].iter().chain(bases).map(|it| (*it).into()).collect();
        self.commits.borrow_mut().entry(key).or_insert_with(|| self.keep(read()).into()).clone()
    }

    fn rebase(&self, head: &str, onto: &str, own: &dyn Fn(&str) -> bool) -> Option<String> {
        self.keep(self.objects.rebase(head, onto, own))
    }

    fn renames(&self, from: &str, to: &str) -> Vec<(GitPath, GitPath)> {
        let mut known = self.renames.borrow_mut();
        known.entry([from.into(), to.into()]).or_insert_with(|| self.keep(self.find_renames(from, to))).clone()
    }

    fn renames_among(&self, files: Vec<(GitPath, FileChange)>) -> Vec<(GitPath, GitPath)> {
        let find = |files: &Vec<(GitPath, FileChange)>| {
            let files: Vec<_> = files.iter().map(|(path, change)| ChangedFile::new(path, change.clone())).collect();
            // A record may name paths that no tree can hold, and must not stop the judging of others.
            self.objects.renames_among(&files).unwrap_or_default().into_iter().map(|(new, old)| (old, new)).collect()
        };
        self.pairs.borrow_mut().entry(files).or_insert_with_key(find).clone()
    }
}
