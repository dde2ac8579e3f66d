//! Throwing a spike away, and losing none of it.

use std::{
    collections::HashSet,
    io::{Read, Seek, SeekFrom},
    path::Path,
    process::Stdio,
};

use cycle_core::{
    Check, Failure, Refusal,
    gate::{diff::is_setup_change_on, discard},
    paths::{self, is_record},
    setup::is_setup_file,
    task::{Grant, Task},
    text,
    zones::Config,
};
use cycle_refs::Repo;
use serde::Serialize;

use super::transitions;
use crate::{
    Context, Result, WriteContext,
    board::{signer, tasks, zone_map},
    git::{self, Backup, NewSide},
    shell,
};

/// How much of the end of a command's output is reported.
const OUTPUT_BYTES: u64 = 2000;

/// How many of a branch's latest tasks are looked at for work that came after the spike.
const LATER: usize = 16;

/// A command of the zone map, and how it went.
#[derive(Serialize)]
pub struct CommandRun {
    pub key: &'static str,
    pub command: String,
    pub passed: bool,
    pub output: String,
}

#[derive(Default, Serialize)]
pub struct Discarded {
    pub commands: Vec<CommandRun>,
    /// The ref that holds the work; `None` if the branch was gone.
    pub backup: Option<String>,
    pub reset_to: Option<String>,
    /// The files that were put back.
    pub undone: Vec<String>,
    /// The files that still have uncommitted changes.
    pub left: Vec<String>,
    /// The branches, here and on remotes, that still hold commits that the reset took away.
    pub left_on: Vec<String>,
    /// How many commits since the start stay, because the trunk has them. The spike's own may be among them.
    pub on_trunk: usize,
    /// The commands that failed. The spike has ended all the same.
    #[serde(skip)]
    pub failures: Refusal,
}

/// Output goes to a file: a server that the command leaves running would hold a pipe open.
fn run_command(command: &str, dir: &Path, config: &Config, task: &Task) -> std::io::Result<(bool, String)> {
    let mut log = tempfile::tempfile()?;
    let status = shell::command(command)
        .current_dir(dir)
        .env("CYCLE_TASK", task.id.as_str())
        .env("CYCLE_SPIKE_ENV", config.spike_env.as_deref().unwrap_or_default())
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?)
        .status()?;
    let (from, mut end) = (log.metadata()?.len().saturating_sub(OUTPUT_BYTES), Vec::new());
    log.seek(SeekFrom::Start(from))?;
    log.take(OUTPUT_BYTES).read_to_end(&mut end)?;
    Ok((status.success(), String::from_utf8_lossy(&end).trim().into()))
}

pub fn discard(cx: &mut WriteContext, id: Option<&str>, note: &str) -> Result<(Task, Discarded)> {
    let (task, root) = (tasks::find(cx, id)?, cx.work_tree()?.to_owned());
    let author = signer::signatory(cx, &signer::machine(cx)?);
    let grant = discard::judge(&task, &author, |branch| cx.store.latest_on_branch(branch, LATER))?;
    let branch = tasks::present_name(cx, &grant.branch);
    let names = [vec![branch.clone()], cx.repo().former_names(&branch)?].concat();
    for name in names.iter().filter(|name| **name != grant.branch) {
        discard::require_last(&task, grant, name, &cx.store.latest_on_branch(name, LATER)?)?;
    }
    let config = discard::config(cx.roster())?;
    if zone_map::local(cx).ok().flatten().is_some_and(|map| map.config != config) {
        cx.frontend.warn("the `config` in zones.yml is not the published one, and only published commands run");
    }
    let elsewhere = git::worktree_of(cx.repo(), &branch)?.map(|path| Repo::discover(&path)).transpose()?;
    let repo = elsewhere.flatten().unwrap_or_else(|| cx.repo().clone());

    // First, since a clean-up may delete files.
    let backup = Backup::make(&repo, &branch, grant.base.as_deref(), task.id.as_str())?;
    let mut outcome = clean_up(cx, &task, &config, repo.work_tree().unwrap_or(&root));
    if let Some(backup) = &backup {
        undo(cx, &repo, &task, grant, backup, &mut outcome).map_err(|error| {
            let message = format!("the reset failed, and the work is kept under {}: {error}", backup.name);
            Failure::of(Check::Reset, message).fix(format!("remove the cause, then cycle discard {}", task.id))
        })?;
    }
    let ran = outcome.commands.iter().map(|it| format!("; {} {}", it.key, if it.passed { "passed" } else { "failed" }));
    let kept = outcome.backup.iter().map(|name| format!("; its holder's clone keeps the work under {name}"));
    let note = format!("the spike was discarded{}\n{note}", ran.chain(kept).collect::<String>());
    Ok((transitions::cancel(cx, Some(&task.subject.to_string()), note.trim_end().into())?, outcome))
}

fn clean_up(cx: &Context, task: &Task, config: &Config, dir: &Path) -> Discarded {
    let mut outcome = Discarded::default();
    for (check, command) in [(Check::SpikeCleanup, &config.spike_cleanup), (Check::SpikeVerify, &config.spike_verify)] {
        let key = check.as_str();
        let Some(command) = command.clone().filter(|command| !command.trim().is_empty()) else { continue };
        let progress = cx.frontend.progress(key, 1);
        progress.show(key, 0, 1);
        let (passed, output) =
            run_command(&command, dir, config, task).unwrap_or_else(|error| (false, error.to_string()));
        if !passed {
            let place = config.spike_env.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
            let message = format!("{key} failed, so something of the spike may be left{place}");
            outcome.failures.push(Failure::of(check, message).fix(format!("remove the cause, then run: {command}")));
        }
        outcome.commands.push(CommandRun { key, command, passed, output });
    }
    outcome
}

/// Resets the branch. What is not the spike's stays on disk: edits from before its start, what `init` wrote, and
/// other tasks' records.
fn undo(cx: &Context, repo: &Repo, task: &Task, grant: &Grant, backup: &Backup, outcome: &mut Discarded) -> Result<()> {
    let carried: HashSet<_> = grant.carried.iter().collect();
    let (mut kept, mut records) = (Vec::new(), Vec::new());
    for file in git::between(repo, backup.target.as_deref(), &NewSide::Commit(backup.commit.clone()))? {
        let path = file.path;
        let is_setup = is_setup_file(&path) && {
            let before =
                backup.target.as_deref().map(|target| git::text_at(cx.repo(), target, &path)).transpose()?.flatten();
            is_setup_change_on(
                cx.store.authority(),
                &path,
                before.as_deref(),
                git::text_at(cx.repo(), &backup.commit, &path)?.as_deref(),
            )
        };
        if is_record(&path) {
            records.extend((path != paths::task(&task.id)).then_some(path));
        } else if backup.has_work_tree() && (is_setup || carried.contains(&path)) {
            kept.push(path);
        } else {
            outcome.undone.push(path);
        }
    }
    backup.reset(&kept, &records)?;
    (outcome.backup, outcome.reset_to) = (Some(backup.name.clone()), backup.target.clone());
    if backup.has_work_tree() {
        outcome.left = git::uncommitted(repo)?.into_iter().map(|it| it.0).filter(|path| !is_record(path)).collect();
    }
    if let Some((base, target)) = grant.base.as_ref().zip(backup.target.as_ref()) {
        outcome.on_trunk = repo.git(["rev-list", target, &format!("^{base}"), "--"]).text()?.lines().count();
    }
    if let Some(tip) = &backup.tip {
        let own = repo.git(["rev-list", "--reverse", tip]).args(backup.target.iter().map(|it| format!("^{it}")));
        if let Some(first) = own.arg("--").text()?.lines().next() {
            let list = ["for-each-ref", "--format=%(refname:short)", "--contains", first, "refs/heads", "refs/remotes"];
            outcome.left_on = repo.git(list).text()?.lines().map(text::line).collect();
        }
    }
    Ok(())
}
