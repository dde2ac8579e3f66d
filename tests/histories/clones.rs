//! Clones other than the team's, and the requirement that every clone gives the same verdict.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

use super::{checkouts::Pull, history::History};
use crate::support::{CYCLE, Place, Run};

const JSON: [&str; 2] = ["--format", "json"];

/// The exit status, and some keys of each entry of a list in the report.
fn verdict(run: &Run, list: &str, keys: &[&str]) -> (Option<i32>, BTreeSet<String>) {
    let report = run.json();
    let entries = report[list].as_array().unwrap_or_else(|| panic!("{report}"));
    let describe = |entry: &serde_json::Value| keys.iter().map(|key| format!("{key}={} ", entry[key])).collect();
    (run.code, entries.iter().map(describe).collect())
}

impl History {
    /// A clone with no key and no events, which has only what the host's branches reach.
    pub fn fresh_clone(&self, runner: &Place, options: &[&str]) -> Place {
        self.clone_into(runner, "ci", options)
    }

    fn clone_into(&self, runner: &Place, folder: &str, options: &[&str]) -> Place {
        self.repo.publish();
        fs::remove_dir_all(runner.dir.join(folder)).ok();
        let url = format!("file://{}/remote.git", runner.dir.display());
        runner.git(&[&["clone", "--quiet", "--template="], options, &[&url, folder]].concat());
        runner.at(folder)
    }

    /// A second clone of a member's. It has everything so far, and fetches nothing more unless `cycle` does.
    pub fn laptop(&self, person: &Place) -> Place {
        let mut laptop = person.clone();
        laptop.dir = self.clone_into(&self.team.runner, "laptop", &[]).dir;
        laptop.ok(&["pair"]);
        laptop.ok(&["sync"]);
        laptop
    }

    /// Brings a laptop's events to the remote and to the team's clone.
    pub fn sync_with(&mut self, laptop: &Place) {
        self.step("the laptop syncs".into());
        self.repo.switch("main", &self.trunk());
        self.repo.publish();
        laptop.ok(&["sync"]);
        self.team.owner.ok(&["sync"]);
    }

    /// The host deletes the branches that have landed, and every commit that no ref reaches.
    pub fn prune_the_host(&mut self) {
        self.step("the host prunes old commits".into());
        for branch in self.landed.iter().filter(|branch| *branch != "main") {
            self.repo.host(branch, None);
        }
        self.repo.write_ref("pull/1/head", None);
        self.repo.publish();
        let remote = self.team.runner.at("remote.git");
        remote.git(&["repack", "-adnq"]);
        remote.git(&["prune", "--expire=now"]);
        self.compare_audits();
    }

    pub fn compare_checks(&mut self, pull: &Pull) {
        let [full, shallow] = self.two_runners();
        let runs = [
            self.check_offline(pull, &JSON),
            self.check_in_ci(&full, pull, &[], &JSON),
            self.check_in_ci(&shallow, pull, &["--depth=1"], &JSON),
        ];
        // A clone that still has the blobs of a replaced record may explain a refusal by other files.
        self.compare("check", &runs, "findings", &[]);
    }

    pub fn compare_audits(&mut self) {
        let [full, shallow] = self.two_runners();
        let audit = |place: &Place| place.cycle(&[&["audit"], &JSON[..]].concat());
        self.repo.publish();
        let runs = [
            audit(&self.team.owner),
            audit(&self.fresh_clone(&full, &[])),
            audit(&self.fresh_clone(&shallow, &["--depth=1"])),
        ];
        self.compare("audit", &runs, "changes", &["branch", "commit", "path", "zone", "covered", "late", "tasks"]);
    }

    /// `runs` are of the team's clone, which has an index, of a fresh clone and of a shallow one.
    fn compare(&mut self, command: &str, runs: &[Run; 3], list: &str, keys: &[&str]) {
        self.step(format!("  compare the {command} in three clones"));
        let [indexed, fresh, shallow] = runs.each_ref().map(|run| verdict(run, list, keys));
        for (clone, other) in [("fresh", fresh), ("shallow", shallow)] {
            if other == indexed {
                self.outcomes.push(format!("same {command} in a {clone} clone"));
                continue;
            }
            let [only_indexed, only_other] =
                [(&indexed.1, &other.1), (&other.1, &indexed.1)].map(|(a, b)| Vec::from_iter(a.difference(b)));
            self.fault(format!(
                "{command} differs between clones\nindexed: exit {:?}, {only_indexed:#?}\n{clone}: exit {:?}, {only_other:#?}",
                indexed.0, other.0
            ));
        }
    }

    /// One of the two has the git in `OTHER_GIT`, if that is set.
    fn two_runners(&mut self) -> [Place; 2] {
        let mut runners = [self.team.runner.clone(), self.team.runner.clone()];
        let chosen = &mut runners[self.rng.usize(..2)];
        if let Some(folder) = env::var_os("OTHER_GIT").map(PathBuf::from) {
            let has_git = folder.join(format!("git{}", env::consts::EXE_SUFFIX)).is_file();
            assert!(folder.is_absolute() && has_git, "OTHER_GIT must be the absolute path of a folder with a git");
            let (first, path) = ([folder, Path::new(CYCLE).parent().unwrap().into()], env::var_os("PATH").unwrap());
            let path = env::join_paths(first.into_iter().chain(env::split_paths(&path)));
            *chosen = chosen.with_env("PATH", path.unwrap());
        }
        runners
    }
}
