//! What the pre-push hook does: it shares events with the board's remote, and keeps git from sending them to another.

use std::{fs, path::Path, process::Command};

use cycle_core::{Check, Failure, Mode, Refusal, setup::pre_push, text};
use cycle_refs::{
    Repo,
    sync::{BACKUP, SYNCING, board_remote, holds_events, is_same_repository, may_receive_events},
};

use super::sync;
use crate::{
    Context, Frontend, Result, board::zone_map, git::find_repo, history, install::PushHook, transport::Peer, write,
};

/// What the hook knows of a push that is under way.
pub struct Push {
    /// A remote's name, or a URL.
    remote: String,
    /// The push URL in use. Git runs the hook once for each.
    url: String,
    /// Git's list of the refs to update. `None` if the hook's line does not pass it on.
    updates: Option<String>,
    /// The id of the process that ran the hook.
    parent: Option<u32>,
}

impl Push {
    /// Reads what [`pre_push::LINE`] passes.
    pub fn from_hook(remote: &str) -> Self {
        let read = |file| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
        Self {
            remote: remote.into(),
            url: std::env::var("CYCLE_PUSH_URL").ok().filter(|url| !url.is_empty()).unwrap_or_else(|| remote.into()),
            updates: std::env::var_os("CYCLE_PUSH_REFS").map(read),
            parent: std::env::var("CYCLE_PUSH_PID").ok().and_then(|id| id.parse().ok()),
        }
    }

    /// Why the push must stop, if it would send events to a remote that is neither the board's nor a backup.
    pub fn refusal(&self, dir: &Path) -> Option<Refusal> {
        let repo = find_repo(dir).ok().filter(|repo| self.sends_events(repo))?;
        if may_receive_events(&repo, &self.remote, &self.url).unwrap_or(false) {
            return None;
        }
        let board = board_remote(&repo);
        // The board's remote may have a mirror as a second push URL.
        let target = without_login(if board == Ok(Some(self.remote.clone())) { &self.url } else { &self.remote });
        let (quoted, mut refusal) = (text::shell(&target), Refusal::default());
        let message = format!("this push would send the board's events to {target}, which is not the board's remote");
        let steps = format!(
            "to mirror the code alone, run\n  {}\nto allow it as a backup of the board, run this and push again\n  \
             git config --add {BACKUP} {quoted}",
            mirror_command(&repo, &target)
        );
        refusal.push(Failure::of(Check::Remote, message).fix(steps));
        refusal.extend(board.err());
        Some(refusal)
    }

    fn sends_events(&self, repo: &Repo) -> bool {
        match self.updates.as_deref() {
            None => false,
            // Git LFS reads the list first where the hook is its own. What git was asked to push is then all there is.
            Some("") => {
                let configured = repo.git(["config", "--get-all", &format!("remote.{}.push", self.remote)]).ok();
                let words = [self.parent.and_then(command_line), configured.ok().flatten()];
                is_mirror(repo, &self.remote)
                    || words.iter().flatten().flat_map(|it| it.split([' ', '\n', '\0'])).any(selects_events)
            }
            // Each line has the local ref, its id, the remote ref and its id.
            Some(list) => {
                list.lines().filter(|line| !line.starts_with("(delete) ")).any(|line| line.split(' ').any(holds_events))
            }
        }
    }

    /// `check` will refuse zoned work that is not submitted.
    fn warn_if_unsubmitted(&self, cx: &Context) -> Result<()> {
        let Some(branch) = cx.repo().branch()?.filter(|_| cx.roster().mode() == Mode::Governance) else {
            return Ok(());
        };
        let is_pushed = |list: &str| {
            list.is_empty() || list.lines().any(|it| it.split(' ').nth(2) == Some(&format!("refs/heads/{branch}")))
        };
        let Some(task) = cx.store.running_on(&branch)?.pop().filter(|_| self.updates.as_deref().is_none_or(is_pushed))
        else {
            return Ok(());
        };
        let local = zone_map::local(cx);
        let maps = zone_map::maps(cx, &local);
        if history::changed_so_far(cx, cx.repo(), &task)?.iter().any(|path| !maps.zones_of(path).is_empty()) {
            let id = &task.id;
            cx.frontend.warn(&format!(
                "{id} changes a zone and is not submitted, so its check fails until: cycle submit {id}"
            ));
        }
        Ok(())
    }

    /// Exchanges events if the push is to the board's remote.
    pub fn share(&self, dir: &Path, frontend: &dyn Frontend) -> Result<()> {
        if std::env::var_os(SYNCING).is_some() {
            return Ok(());
        }
        let repo = find_repo(dir)?;
        let hook = PushHook::find(&repo)?;
        let is_updated = hook.update().unwrap_or_else(|error| {
            frontend.warn(&format!("cycle did not update its pre-push hook: {error}"));
            false
        });
        if let Some(found) = hook.displaced().filter(|found| found.is_by_cycle) {
            frontend.warn(&format!("{}; see `cycle doctor`", found.problem));
        }
        if repo.anchor()?.is_none() {
            return Ok(());
        }
        let Some(board) = board_remote(&repo)? else { return Ok(()) };
        let is_to_board = is_same_repository(&repo, &board, &self.remote)?;
        if !is_to_board && is_updated {
            // The hook's new line runs next, and says what there is to say.
            return Ok(());
        }
        if let Some(file) = hook.file_that_shares().filter(|_| !is_to_board && self.updates.is_none()) {
            let step = format!("put this in place of cycle's line in {}:\n{}", file.display(), pre_push::LINE);
            frontend.warn(&format!("the hook cannot stop a push that sends the board's events; {step}"));
        }
        write(dir, frontend, |cx| {
            cx.or_warn(self.warn_if_unsubmitted(cx), "the branch's task was not read");
            if !cx.transport.sends_on_sync() {
                cx.transport.missing_from_push(&repo)?.inspect(|warning| frontend.warn(warning));
            } else if is_to_board {
                sync::exchange(cx, Peer::Remote(None)).failure.into_result()?;
            } else if cx.store.unshared()? > 0 && !self.sends_events(&repo) {
                frontend
                    .warn(&format!("cycle did not share its events: this push is not to the board's remote, {board}"));
            }
            Ok(())
        })
    }
}

fn is_mirror(repo: &Repo, remote: &str) -> bool {
    let setting = repo.git(["config", "--type=bool", "--get", &format!("remote.{remote}.mirror")]).ok();
    setting.ok().flatten().is_some_and(|value| value == "true")
}

/// Whether an argument of `git push` is `--mirror`, which git lets one shorten, or a refspec that takes in events.
fn selects_events(word: &str) -> bool {
    let source = word.trim_start_matches('+').split(':').next().unwrap_or_default();
    let is_wider = |(start, _): (&str, &str)| "refs/cycle-".starts_with(start) || "refs/cycle/".starts_with(start);
    (word.len() > 2 && "--mirror".starts_with(word))
        || holds_events(source)
        || source.split_once('*').is_some_and(is_wider)
}

fn command_line(process: u32) -> Option<String> {
    let listed = || Command::new("ps").args(["-ww", "-o", "args=", "-p", &process.to_string()]).output();
    let bytes = fs::read(format!("/proc/{process}/cmdline")).or_else(|_| listed().map(|output| output.stdout));
    bytes.ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// The push that mirrors branches and tags, and no other ref.
fn mirror_command(repo: &Repo, target: &str) -> String {
    // Git takes no refspec for a remote that is set to mirror.
    let setting = text::shell(&format!("remote.{target}.mirror=false"));
    let git = if is_mirror(repo, target) { format!("git -c {setting}") } else { "git".into() };
    let branches = repo.git(["for-each-ref", "--format=%(refname)", "refs/heads"]).text().unwrap_or_default();
    let except = if branches.lines().any(holds_events) { " '^refs/heads/cycle-events/*'" } else { "" };
    format!("{git} push --prune {} 'refs/heads/*:refs/heads/*' 'refs/tags/*:refs/tags/*'{except}", text::shell(target))
}

/// An HTTP URL may hold a password or a token.
fn without_login(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://").filter(|(scheme, _)| scheme.starts_with("http")) else {
        return address.into();
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_that_take_in_events() {
        for word in ["--mirror", "--mi", "+refs/*:refs/*", "*:*", "refs/cycle/tasks:refs/x", "refs/cycle-remotes/*:x/*"]
        {
            assert!(selects_events(word), "{word}");
        }
        for word in ["", "--", "--all", "main", "refs/heads/*:refs/heads/*", ":refs/cycle/tasks", "cycle/x"] {
            assert!(!selects_events(word), "{word}");
        }
    }

    #[test]
    fn a_login_is_not_repeated() {
        assert_eq!(without_login("https://me:pw@host.example/a@b.git"), "https://host.example/a@b.git");
        assert_eq!(without_login("ssh://git@host.example/app"), "ssh://git@host.example/app");
    }
}
