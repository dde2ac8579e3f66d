//! Tests on real repositories, with real git.

mod damage;
mod gc;
mod index;
mod packs;
mod repo;
mod simulation;
mod sync;
mod writes;

use std::{path::PathBuf, process::Command};

use cycle_core::{
    Anchor, EventId, Mode,
    event::{Body, Filing, Note},
    task::Fields,
    testing::{History, Key, user},
};

use crate::{Author, Query, Reader, RealPath, Repo, Result, Store};

pub(crate) const SEALED: [(&str, &str); 6] = [
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_AUTHOR_NAME", "Dev"),
    ("GIT_AUTHOR_EMAIL", "dev@example.com"),
    ("GIT_COMMITTER_NAME", "Dev"),
    ("GIT_COMMITTER_EMAIL", "dev@example.com"),
];

/// Whether `FAULTS=long` asks for the long form of a test.
fn is_long() -> bool {
    std::env::var("FAULTS").is_ok_and(|form| form == "long")
}

/// A scratch folder of repositories.
struct Sandbox(tempfile::TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().real_path().unwrap().join(name)
    }

    /// Runs a git command that makes the repository `name`, its last argument.
    fn make(&self, command: &str, name: &str) -> Repo {
        let output =
            Command::new("git").envs(SEALED).current_dir(&self.0).args(command.split(' ')).arg(name).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        Repo::discover(&self.path(name)).unwrap().unwrap()
    }

    fn init(&self, name: &str) -> Repo {
        self.make("init -b main", name)
    }

    /// A repository with `remote` as its origin.
    fn linked(&self, name: &str, options: &str) -> Repo {
        let repo = self.make(&format!("init -b main{options}"), name);
        git(&repo, &format!("remote add origin {}", self.url()));
        repo
    }

    fn url(&self) -> String {
        format!("file://{}", self.path("remote").display())
    }

    /// A bare remote, and a clone that has pushed a team's board to it.
    fn team(&self, options: &str) -> (Repo, Store) {
        let remote = self.make(&format!("init --bare -b main{options}"), "remote");
        let mut store = holding(self.linked("a", options), &History::team(Mode::Memory));
        store.sync("origin").unwrap();
        (remote, store)
    }

    fn teammate(&self, name: &str, options: &str, anchor: &Anchor) -> Store {
        let mut store = Store::open(self.linked(name, options), anchor.clone()).unwrap();
        store.pull("origin").unwrap();
        store
    }
}

fn git(repo: &Repo, command: &str) -> String {
    repo.git(command.split(' ')).text().unwrap()
}

fn holding(repo: Repo, history: &History) -> Store {
    let mut store = Store::open(repo, history.anchor.clone()).unwrap();
    store.ingest(history.raw.iter().cloned()).unwrap();
    store
}

fn reopen(store: &Store) -> Result<Store> {
    Store::open(store.repo().clone(), store.anchor().clone())
}

fn author(key: &Key) -> Author<'_> {
    Author { signer: &key.secret, by: Some(key.email.clone()), agent: false }
}

fn filing(title: &str) -> Body {
    Body::Filed(Box::new(Filing { fields: Fields::titled(title), ..Filing::default() }))
}

fn noting(text: &str) -> Body {
    Body::Noted(Note { text: text.into() })
}

fn append(store: &mut Store, subject: Option<EventId>, body: Body) -> Result<EventId> {
    store.write(|tx| tx.append(&author(&user("dev").machine), subject, body))
}

fn file(store: &mut Store, title: &str) -> EventId {
    append(store, None, filing(title)).unwrap()
}

fn titles(store: &Reader) -> Vec<String> {
    let mut titles: Vec<_> = store.tasks(&Query::default()).unwrap().into_iter().map(|task| task.title).collect();
    titles.sort();
    titles
}

/// The names of the checks that failed.
fn checks<T>(result: Result<T>) -> Vec<&'static str> {
    result.err().into_iter().flat_map(|error| error.refusal().failures).map(|failure| failure.check.as_str()).collect()
}

#[track_caller]
fn assert_sound(store: &Store) {
    let report = store.fsck().unwrap();
    assert!(
        report.bad_commits.is_empty() && report.problems.is_empty() && report.faults().failures.is_empty(),
        "{report:?}"
    );
    git(store.repo(), "fsck --strict --no-dangling");
}
