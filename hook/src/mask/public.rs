//! Which values of a secret file the repository's readable files hold too, such as a default in `.env.example`. Masking
//! those would hide nothing, and would garble the files.
//!
//! Only tracked files count, and those that the task wrote count as they were when it began. Otherwise a test that logs
//! a secret would make it public.

use std::collections::{BTreeMap, BTreeSet};

use cycle_core::{Time, limits, secrets::Fingerprint};
use cycle_refs::{Repo, Result};
use gix::bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{Site, cache};
use crate::{
    contain::{disk, git::git, index, window::Window},
    isolate,
    state::journal::{self, Kind},
};

const CACHE: &str = "public-values";
const GREP: [&str; 8] =
    ["grep", "--fixed-strings", "--only-matching", "-I", "-z", "--no-color", "--no-line-number", "--no-column"];

/// Git is asked about a value only once it has turned up in a result.
#[derive(Default, Serialize, Deserialize)]
struct Answers {
    /// A hash of the grant and the closed zones. The answers hold while those stay the same.
    asked_under: [u8; blake3::OUT_LEN],
    public: BTreeSet<Fingerprint>,
    /// These hold only while the index stays the same.
    secret: BTreeSet<Fingerprint>,
    index: Option<String>,
}

/// The public ones among `values`. If git gives no answer in time, none is.
pub(super) fn among(site: &Site, values: &BTreeMap<Fingerprint, &[u8]>) -> Vec<Fingerprint> {
    let Some(repo) = site.repo.as_ref().filter(|_| !values.is_empty()) else { return Vec::new() };
    let under = serde_json::to_vec(&(site.permit.as_ref().map(|permit| permit.grant), site.closed_zones()));
    let (asked_under, index) = (blake3::hash(&under.unwrap_or_default()).into(), index::state(repo));
    let mut answers =
        Some(cache::read::<Answers>(site, CACHE)).filter(|it| it.asked_under == asked_under).unwrap_or_default();
    if answers.index != index {
        answers.secret.clear();
    }
    let new = values.iter().filter(|(value, _)| !answers.public.contains(value) && !answers.secret.contains(value));
    let new: Vec<_> = new.collect();
    if !new.is_empty() {
        let held = held_by_readable_files(site, repo, &gix::bstr::join("\n", new.iter().map(|(_, text)| text)));
        for (value, text) in new {
            // Git reports only the longest of the values that begin at one place.
            match held.iter().any(|held| held.contains_str(text)) {
                true => answers.public.insert(*value),
                false => answers.secret.insert(*value),
            };
        }
        answers = Answers { asked_under, index, ..answers };
        cache::write(site, CACHE, &answers);
    }
    values.keys().copied().filter(|value| answers.public.contains(value)).collect()
}

fn held_by_readable_files(site: &Site, repo: &Repo, values: &[u8]) -> BTreeSet<Vec<u8>> {
    let holders = grep(repo, values, vec!["--".into()]).into_iter().filter(|(path, _)| site.is_public(path));
    let was_written = written_by_agent(site, repo);
    let (written, mut held): (BTreeMap<_, _>, BTreeMap<_, _>) = holders.partition(|(path, _)| was_written(path));
    if !written.is_empty() {
        let base = site.permit.as_ref().map_or(Some("HEAD"), |permit| permit.base.as_deref());
        let within = |base: &str| [base.to_owned(), "--".into()].into_iter().chain(written.into_keys()).collect();
        let base = base.filter(|base| base.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        held.extend(base.into_iter().zip([within]).flat_map(|(base, within)| grep(repo, values, within(base))));
    }
    held.into_values().flatten().collect()
}

/// Whether a call of the running task, or one that has not ended, made the last change to a file.
fn written_by_agent<'a>(site: &'a Site, repo: &Repo) -> impl Fn(&str) -> bool + use<'a> {
    let entries = site.permit.iter().flat_map(|it| journal::read(&site.root, &it.task, it.subject).unwrap_or_default());
    let (entries, running): (Vec<_>, Option<Time>) = (entries.collect(), Window::all(repo).first().map(|it| it.start));
    move |path| {
        let changed = disk::last_change(&site.root, path);
        running.is_some_and(|start| start <= changed)
            || entries.iter().any(|entry| match entry.kind {
                Kind::Ran(until) => (entry.at..=until).contains(&changed),
                kind => kind == Kind::Mutation && entry.path == path,
            })
    }
}

/// The values that each file holds. They go to git on its standard input, where no other process sees them.
fn grep(repo: &Repo, values: &[u8], within: Vec<String>) -> BTreeMap<String, BTreeSet<Vec<u8>>> {
    let grep = git(repo, &GREP).args(["-f", "-"]).args(within).input(values);
    let run = move || -> Result<_> { Ok({ grep }.output_at_most(limits::LISTING_BYTES, "what git found")?.stdout) };
    let listed =
        isolate::run(limits::MASK_GIT_TIME, isolate::STACK_BYTES, run).ok().and_then(Result::ok).unwrap_or_default();
    let (mut rest, mut found) = (&listed[..], BTreeMap::<_, BTreeSet<_>>::new());
    while let Some((path, (value, after))) =
        rest.split_once_str("\0").and_then(|(a, b)| Some((a, b.split_once_str("\n")?)))
    {
        found.entry(path.to_str_lossy().into_owned()).or_default().insert(value.to_owned());
        rest = after;
    }
    found
}
