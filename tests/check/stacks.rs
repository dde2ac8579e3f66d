//! Generated stacks of tasks that rewrite, revert and redo each other's edits, and land a few at a time.
//!
//! All the work is honest, and the generator knows which tasks it has landed. `STACKS=n` and `FIRST=n` choose the seeds.

use std::{collections::BTreeMap, env, fs, panic};

use fastrand::Rng;

use super::{check, invoice::squash_onto, runner};
use crate::support::{Place, World};

/// A file, and one of its lines or else whether it exists.
type Spot = (&'static str, Option<usize>);
/// What each spot holds. 0 is a line as it was at first, or no file.
type State = BTreeMap<Spot, u32>;

const SPOTS: [Spot; 6] = [("a", Some(2)), ("a", Some(12)), ("a", Some(22)), ("b", Some(2)), ("c", None), ("d", None)];

struct Task {
    id: String,
    before: State,
    edits: State,
    tip: String,
}

struct Stack {
    dev: Place,
    rng: Rng,
    state: State,
    tasks: Vec<Task>,
    /// How many files and lines have been written that nothing else writes.
    written: u32,
}

fn write(dev: &Place, ((name, line), value): (Spot, u32)) {
    let path = format!("src/billing/{name}.rs");
    let text = |at: usize, value: u32| format!("{name}, line {at}, version {value}\n");
    match line {
        None if value == 0 => fs::remove_file(dev.dir.join(path)).unwrap(),
        None => dev.write(&path, &(0..40).map(|at| text(at, 0)).collect::<String>()),
        Some(line) => {
            let mut lines: Vec<_> = dev.read(&path).split_inclusive('\n').map(String::from).collect();
            lines[line] = text(line, value);
            dev.write(&path, &lines.concat());
        }
    }
}

impl Stack {
    fn new(seed: u64) -> Self {
        let dev = World::new().project();
        ["a", "b", "d"].into_iter().for_each(|name| write(&dev, ((name, None), 1)));
        dev.write(".zones/zones.yml", cycle_core::testing::ZONES);
        dev.set_up(&["--mode", "governance"]);
        let state = SPOTS.into_iter().map(|spot| (spot, u32::from(spot.0 == "d"))).collect();
        Self { dev, rng: Rng::with_seed(seed), state, tasks: Vec::new(), written: 1 }
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn unique(&mut self) -> u32 {
        self.written += 1;
        self.written
    }

    fn new_edits(&mut self) -> State {
        let count = 1 + usize::from(self.one_in(3));
        let spots = self.rng.choose_multiple(SPOTS, count).into_iter();
        spots.map(|spot| (spot, if spot.1.is_some() { self.unique() } else { 1 - self.state[&spot] })).collect()
    }

    /// New edits, or those of an earlier task: again, undone, undone in part, or undone beside new ones.
    fn some_edits(&mut self) -> State {
        let (new, kind) = (self.new_edits(), self.rng.u8(..6));
        let Some(task) = self.rng.choice(&self.tasks) else { return new };
        let undone = task.edits.keys().map(|spot| (*spot, task.before[spot]));
        let mut edits: State = match kind {
            0 => State::new(),
            1 => task.edits.clone(),
            2 => self.rng.choose_multiple(undone, 1).into_iter().collect(),
            3 => new.clone().into_iter().chain(undone).collect(),
            _ => undone.collect(),
        };
        edits.retain(|spot, value| self.state[spot] != *value);
        if edits.is_empty() { new } else { edits }
    }

    fn add_task(&mut self) {
        let (dev, before) = (self.dev.clone(), self.state.clone());
        let branch: &[_] = if !self.tasks.is_empty() && self.one_in(3) { &["--here"] } else { &["--base", "HEAD"] };
        let id = dev.start(&format!("Work {}", self.unique()), &[&["--zone", "billing"], branch].concat());
        let (edits, tried) = (self.some_edits(), if self.one_in(3) { self.some_edits() } else { State::new() });
        println!("{id} {branch:?} tries {tried:?}, and writes {edits:?}");
        for version in [&tried, &before].into_iter().filter(|_| !tried.is_empty()) {
            tried.keys().for_each(|spot| write(&dev, (*spot, version[spot])));
            dev.commit("A trial");
        }
        for edit in edits.clone() {
            write(&dev, edit);
            if self.one_in(2) {
                dev.commit("A step");
            }
        }
        if self.one_in(3) {
            dev.write(&format!("notes-{}.txt", self.unique()), "A note\n");
        }
        dev.ok(&["submit"]);
        dev.commit("Work");
        self.state.extend(edits.clone());
        self.tasks.push(Task { id, before, edits, tip: dev.git(&["rev-parse", "HEAD"]) });
    }

    /// Lands another task, which edits a line that the stack leaves alone.
    fn move_the_trunk(&mut self) {
        let number = self.unique();
        self.dev.start(&format!("Other {number}"), &["--zone", "billing", "--base", "origin/main"]);
        write(&self.dev, (("a", Some(32)), number));
        self.dev.ok(&["submit"]);
        self.dev.commit("Other");
        squash_onto(&self.dev, "main");
    }

    /// Lands the tasks from `first` up to `end`, and says whether it was by a squash.
    fn land(&mut self, first: usize, end: usize, root: &str) -> bool {
        let (dev, way) = (self.dev.clone(), self.rng.choice(["merge", "squash", "rebase"]).unwrap());
        let has_moved = self.one_in(2);
        if has_moved {
            self.move_the_trunk();
        }
        println!("tasks {first}..{end} land by a {way}; the trunk has moved: {has_moved}");
        let base = first.checked_sub(1).map_or(root, |below| &self.tasks[below].tip);
        let rebase = || dev.git(&["rebase", "--quiet", "--onto", "origin/main", base]);
        dev.git(&["switch", "--quiet", "--detach", &self.tasks[end - 1].tip]);
        if !dev.git(&["rev-list", base, "^origin/main"]).is_empty() {
            rebase();
        }
        dev.git(&["push", "--quiet", "--force", "origin", "HEAD:refs/heads/pull"]);
        dev.ok(&["sync"]);
        check(&runner(&dev.world, &format!("ci-{first}"), "pull"), &[]).ok();
        match way {
            "squash" => squash_onto(&dev, "main"),
            "merge" => super::invoice::merge(&dev),
            _ => {
                dev.git(&["rebase", "--quiet", "origin/main"]);
                dev.git(&["push", "--quiet", "origin", "HEAD:main"]);
            }
        }
        dev.git(&["push", "--quiet", "origin", ":pull"]);
        way == "squash"
    }

    fn require_all_on_time(&mut self) {
        let name = format!("auditor-{}", self.unique());
        let report = self.dev.world.clone_as(&name).json(&["audit"]);
        assert!(report["changes"].as_array().unwrap().iter().all(|row| row["late"] == false), "{report}");
    }

    /// The state after this many tasks.
    fn after(&self, count: usize) -> &State {
        self.tasks.get(count).map_or(&self.state, |task| &task.before)
    }

    /// A landed task's edits, where they have been undone and no waiting task makes them, must not land again.
    fn require_no_replay(&self, landed: usize) {
        let (dev, (done, waiting)) = (&self.dev, self.tasks.split_at(landed));
        for task in done {
            let is_undone = |spot| self.after(landed)[spot] == task.before[spot];
            if task.edits.keys().all(|spot| is_undone(spot) && waiting.iter().all(|it| !it.edits.contains_key(spot))) {
                println!("a replay of {}", task.id);
                dev.git(&["switch", "--quiet", "--detach", "origin/main"]);
                task.edits.clone().into_iter().for_each(|edit| write(dev, edit));
                dev.commit("Again");
                check(dev, &["--offline"]).exits(1);
            }
        }
    }

    fn run(&mut self) {
        let (root, count) = (self.dev.git(&["rev-parse", "HEAD"]), self.rng.usize(2..=4));
        (0..count).for_each(|_| self.add_task());
        let mut first = 0;
        while first < count {
            let end = self.rng.usize(first + 1..=count);
            let is_squash = self.land(first, end, &root);
            self.require_all_on_time();
            self.dev.ok(&["sync"]);
            let is_done = |task: &Task| self.dev.json(&["show", &task.id])["state"] == "done";
            assert!(!self.tasks[end..].iter().any(is_done), "a task that has not landed was closed");
            // Some tasks that together change nothing leave no trace in a squash.
            if is_squash && (first..end).any(|one| (one + 1..=end).any(|other| self.after(one) == self.after(other))) {
                return;
            }
            assert!(self.tasks[..end].iter().all(is_done), "a task that has landed was not closed");
            self.require_all_on_time();
            self.require_no_replay(end);
            first = end;
        }
    }
}

#[test]
fn each_task_of_a_stack_lands_once_and_closes_when_it_does() {
    let number = |name, default| env::var(name).map_or(default, |value| value.parse().unwrap());
    let (first, count) = (number("FIRST", 0), number("STACKS", 6));
    let fails = |seed: &u64| {
        println!("FIRST={seed}");
        panic::catch_unwind(|| Stack::new(*seed).run()).is_err()
    };
    let failed: Vec<_> = (first..first + count).filter(fails).collect();
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}
