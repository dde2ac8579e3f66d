//! Keeps a closed secret out of an agent's commit. Git says which files a `git add` or a `git commit` would take.

use std::path::Path;

use cycle_core::{Check, Failure, text, zones::Access};
use cycle_refs::keys::Keys;

use super::{
    args::Args,
    findings::{Finding, Staging, Takes},
    state::{Shell, UNKNOWN},
};
use crate::{
    contain::{git::fields, marks::is_merging},
    dependencies::Dependencies,
    files::Denied,
    state::Snapshot,
    tree::Tree,
};

const COMMIT_VALUES: &str = "-m -F -C -c -t -S? -u? --message --file --reuse-message --reedit-message --template \
                             --author --date --fixup --squash --cleanup --trailer --pathspec-from-file";
const WHOLE_TREE: &str = ":/";

impl Shell {
    pub(super) fn note_staging(&mut self, command: &str, rest: &[&str]) {
        let is_commit = command == "commit";
        let args = Args::parse(rest, if is_commit { COMMIT_VALUES } else { "--pathspec-from-file" });
        let has_paths = !args.operands.is_empty() || args.has("--pathspec-from-file");
        let takes = match command {
            "commit" if has_paths || args.has("-a --all") => Takes::Tracked,
            "commit" => Takes::Nothing,
            "add" | "stage" if args.has("-n") || !(has_paths || args.has("-A --all -u --update")) => return,
            "add" | "stage" if args.has("-u --update") => Takes::Tracked,
            "add" | "stage" if args.has("-f --force") => Takes::Ignored,
            "add" | "stage" => Takes::Untracked,
            _ => return,
        };
        // An earlier part of the command, such as `git reset`, may unstage the file.
        let commits = is_commit && !self.analysis.shown.git.rewrites && (!has_paths || args.has("-i --include"));
        let is_certain =
            self.cwd.is_some() && !args.operands.is_empty() && !args.operands.iter().any(|word| word.contains(UNKNOWN));
        let pathspecs = if is_certain { args.operands } else { vec![WHOLE_TREE] }.into_iter().map(Into::into).collect();
        self.note(Finding::Stages(Staging { dir: self.cwd.clone(), pathspecs, takes, commits }));
    }
}

impl Staging {
    pub(super) fn judge(&self, cwd: &Path) -> Result<(), Denied> {
        let dir = self.dir.as_deref().unwrap_or(cwd);
        let Ok(Some(tree)) = Tree::around(dir) else { return Ok(()) };
        let Some((repo, root)) = tree.repo.work_tree().map(|root| (&tree.repo, root)) else { return Ok(()) };
        let snapshot = Snapshot::of(&tree, root, &Keys::locate());
        let guard = snapshot.guard(repo, cycle_refs::now());
        if !guard.is_governed() || !guard.maps.zones().iter().any(|zone| zone.secrets) {
            return Ok(());
        }
        let untracked = if self.takes >= Takes::Untracked { "--untracked-files=all" } else { "--untracked-files=no" };
        let status = repo.git(["--no-optional-locks", "-C"]).arg(std::path::absolute(dir).unwrap_or_default());
        let status = status.args(["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules", untracked]);
        let status = status.args((self.takes == Takes::Ignored).then_some("--ignored")).arg("--").args(&self.pathspecs);
        let (listed, dependencies) = (status.run().unwrap_or_default(), Dependencies::of(root, &guard.maps));
        let is_closed_secret = |path: &str| {
            guard.maps.zones_of(path).iter().any(|zone| zone.secrets)
                && !dependencies.holds(path)
                && guard.decide(path, Access::Write, || true).verdict.is_err()
        };
        let (mut taken, mut staged) = (Vec::new(), Vec::new());
        for (state, path) in fields(&listed).filter_map(|line| line.split_at_checked(3)) {
            let list = match state.as_bytes() {
                // It is in conflict, or a deletion.
                [b'A', b'A', _] | [b'U', ..] | [_, b'U' | b'D', _] => continue,
                [b'A' | b'M' | b'T', ..] if self.commits && !is_merging(repo) => &mut staged,
                [_, b'A' | b'M' | b'T' | b'?' | b'!', _] if self.takes > Takes::Nothing => &mut taken,
                _ => continue,
            };
            list.extend(Some(path).filter(|path| is_closed_secret(path)));
        }
        let words = |magic: &str, paths: &[&str]| {
            paths.iter().map(|path| format!(" {}", text::shell(&format!(":({magic}){path}")))).collect::<String>()
        };
        let (paths, fix) = match (&staged[..], &taken[..]) {
            ([], []) => return Ok(()),
            ([], taken) => {
                let own: String = self.pathspecs.iter().map(|word| format!(" {}", text::shell(word))).collect();
                let flag = match self.takes {
                    Takes::Nothing | Takes::Tracked => "--update",
                    Takes::Untracked => "--all",
                    Takes::Ignored => "--force",
                };
                (taken, format!("git add {flag} --{own}{}", words("top,literal,exclude", taken)))
            }
            (staged, _) => (staged, format!("git reset --quiet --{}", words("top,literal", staged))),
        };
        let zones = paths.iter().flat_map(|path| guard.maps.zones_of(path)).filter(|zone| zone.secrets);
        let zones = text::list(zones.map(|zone| &zone.id).collect::<std::collections::BTreeSet<_>>());
        let why = format!(
            "it is a secret of the closed zone {zones}, so leave it out and then run a plain git commit, or have git ignore it in an earlier command"
        );
        Err(Denied {
            what: format!("committing {}", text::some_of(paths)),
            failure: Failure::of(Check::Zone, why).fix(fix),
        })
    }
}
