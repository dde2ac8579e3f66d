//! Runs the command in `git config cycle.notify` for each piece of news, once in each clone.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    process::Stdio,
};

use cycle_core::limits;

use super::{News, waiting};
use crate::{Result, Session};

const SETTING: &str = "cycle.notify";

impl Session<'_> {
    /// Only the clone's own file is read: an included one could be committed.
    fn notifier(&self) -> Option<String> {
        self.repo().local_config(SETTING).filter(|command| !command.trim().is_empty())
    }

    pub(super) fn notify(&self, news: &[News]) {
        let Some(command) = self.notifier().filter(|_| !news.is_empty()) else { return };
        for item in news.iter().filter(|item| self.claim(item)).take(limits::NOTIFICATIONS) {
            if let Err(error) = self.run_notifier(&command, item) {
                self.frontend.warn(&format!("{SETTING} did not run: {error}"));
            }
        }
    }

    /// Tells the owners of this machine's requests, which the caller has just shared.
    pub(crate) fn notify_owners(&self) -> Result<()> {
        let Some(key) = self.keys.machine_id()?.filter(|_| self.notifier().is_some()) else { return Ok(()) };
        let local = self.local_map();
        for task in self.store.tasks_with_pending_requests()? {
            let own = task.pending().filter(|request| request.by.key == key);
            self.notify(&own.map(|request| waiting::request(&task, request, &self.maps(&local))).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Whether this process is the first to have the item. Creating a file is atomic, so `watch` and `sync` need no lock.
    fn claim(&self, item: &News) -> bool {
        let folder = self.repo().local_dir().join("notified");
        fs::create_dir_all(&folder).and_then(|()| File::create_new(folder.join(&item.id))).is_ok()
    }

    /// It gets no pipe of ours and is not waited for, so it can hold nothing up. An agent may have set the command, so it
    /// runs as an agent's.
    fn run_notifier(&self, command: &str, item: &News) -> io::Result<()> {
        let (repo, mut input, mut document) = (self.repo(), tempfile::tempfile()?, serde_json::json!(item));
        document["repo"] = self.store.anchor().repo.clone().into();
        self.hidden_names().hide_json(&mut document);
        writeln!(input, "{document}")?;
        input.rewind()?;
        let mut shell = crate::shell::detached(command);
        shell.current_dir(repo.work_tree().unwrap_or(repo.git_dir())).env("CYCLE_AGENT", "1");
        let log = File::create(repo.local_dir().join("notify.log"))?;
        let mut child = shell.stdin(input).stdout(Stdio::null()).stderr(log).spawn()?;
        std::thread::spawn(move || child.wait());
        Ok(())
    }
}
