//! Runs `cycle` under strace, which can stop it or fail it at any one system call.

use std::{collections::BTreeMap, fs};

use crate::support::{CYCLE, Place, Run};

/// The calls that change a file. Those with `?` are not on every processor.
const CHANGES: &str = "write,pwrite64,ftruncate,fsync,fdatasync,?rename,?renameat,renameat2,?link,linkat,?unlink,\
                       unlinkat,?mkdir,mkdirat";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// SIGKILL, to cycle alone.
    Kill,
    /// SIGKILL, to each process that gets as far: cycle, its gits, and those of the remote.
    KillGit,
    /// ENOSPC.
    FullDisk,
}

/// The `nth` time that a process makes `call`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step {
    call: String,
    nth: usize,
}

fn traced(place: &Place, options: &[&str], args: &[&str]) -> (Run, String) {
    let log = place.home.join("strace.log");
    let run = place.run("strace", &[&["-o", log.to_str().unwrap()], options, &[CYCLE], args].concat());
    (run, fs::read_to_string(log).unwrap())
}

/// What a command that succeeds does to files, a call a line, with each descriptor's path.
pub fn changes(place: &Place, options: &[&str], args: &[&str]) -> (Run, String) {
    let (run, log) = traced(place, &[&["-y", "-e", &format!("trace={CHANGES}")], options].concat(), args);
    (run.ok(), log)
}

impl Fault {
    fn reach(self) -> &'static [&'static str] {
        if self == Self::KillGit { &["-f"] } else { &[] }
    }

    /// Runs the command unharmed, and returns the steps at which this fault could have struck.
    pub fn steps(self, place: &Place, args: &[&str]) -> (Run, Vec<Step>) {
        let (run, log) = changes(place, self.reach(), args);
        let (mut counts, mut steps) = (BTreeMap::new(), Vec::new());
        for (head, rest) in log.lines().filter(|line| !line.contains("resumed>")).filter_map(|it| it.split_once('(')) {
            let (process, call) = head.rsplit_once(' ').unwrap_or(("", head));
            let nth = *counts.entry((process, call)).and_modify(|nth| *nth += 1).or_insert(1);
            let target = rest.split(',').next().unwrap_or_default();
            let takes_space = !call.starts_with("unlink") && !target.contains("<pipe:");
            steps.extend((takes_space || self != Self::FullDisk).then(|| Step { call: call.into(), nth }));
        }
        steps.sort();
        steps.dedup();
        (run, steps)
    }

    /// Returns the run, and whether it got as far as the step.
    pub fn strike(self, place: &Place, Step { call, nth }: &Step, args: &[&str]) -> (Run, bool) {
        let (effect, sign) = match self {
            Self::Kill | Self::KillGit => (format!("signal=KILL:when={nth}"), "killed by SIGKILL"),
            // The disk stays full, but later writes include those to pipes.
            Self::FullDisk if call == "write" => (format!("error=ENOSPC:when={nth}"), "(INJECTED)"),
            Self::FullDisk => (format!("error=ENOSPC:when={nth}+"), "(INJECTED)"),
        };
        let (trace, inject) = (format!("trace={call}"), format!("inject={call}:{effect}"));
        let (run, log) = traced(place, &[self.reach(), &["-e", &trace, "-e", &inject]].concat(), args);
        (run, log.contains(sign))
    }
}
