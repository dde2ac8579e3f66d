//! Masking: replaces the values of closed secret files in what a tool returns, before the model gets it.
//!
//! `folders` finds the secret files, `known` keeps the fingerprints of their values, and `public` picks out the values
//! that are no secrets. `answer` masks a result for the hook, and `stream` masks a program's output as it comes.

pub(crate) mod answer;
mod cache;
mod folders;
mod history;
mod known;
mod public;
mod site;
pub(crate) mod stream;

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    path::Path,
};

use cycle_core::secrets::{Finder, Fingerprint, Origin, masked};
use known::Source;
use serde_json::Value;
pub(crate) use site::Site;

const ESCAPE: u8 = 0x1b;

/// A file from which a value was found in a text.
#[derive(Clone)]
struct Secret {
    origin: Origin,
    path: String,
}

pub(crate) struct Masker {
    sites: Vec<(Site, Vec<Source>)>,
    finder: Finder,
    /// Each value that has been found so far. `None` if it may be shown.
    found: HashMap<Fingerprint, Option<Secret>>,
}

/// Whether a command may print other versions of a file than the one in the work tree.
fn runs_git(command: &str) -> bool {
    command.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| word == "git")
}

impl Masker {
    /// For the output of `command`, which is empty for any other tool. `None` if no board around `cwd` is governed.
    fn around(cwd: &Path, command: &str) -> Option<Self> {
        Self::of(Site::around(cwd), runs_git(command))
    }

    /// With none of the hook's state, so every secrets zone counts as closed.
    fn at_fault(cwd: &Path) -> Option<Self> {
        Self::of(Site::at_fault(cwd), false)
    }

    fn of(sites: Vec<Site>, with_history: bool) -> Option<Self> {
        let with_sources = |site| {
            let sources = known::sources(&site, with_history);
            (site, sources)
        };
        let sites: Vec<_> = sites.into_iter().map(with_sources).collect();
        let values = sites.iter().flat_map(|(_, sources)| sources).flat_map(|source| &source.values);
        (!sites.is_empty()).then(|| Finder::new(values.copied())).map(|finder| Self {
            sites,
            finder,
            found: HashMap::new(),
        })
    }

    /// Where the secrets in `text` are, in the order that they begin.
    fn secrets_in(&mut self, text: &[u8]) -> Vec<(Range<usize>, &Origin)> {
        let matches = self.finder.find(text);
        let new = matches.iter().filter(|it| !self.found.contains_key(&it.value));
        let new: BTreeMap<_, _> = new.map(|it| (it.value, &text[it.at.clone()])).collect();
        self.found.extend(new.keys().map(|value| (*value, None)));
        for (site, sources) in self.sites.iter().filter(|_| !new.is_empty()) {
            self.found.extend(secrets_among(&new, site, sources).into_iter().map(|(value, it)| (value, Some(it))));
        }
        matches.into_iter().filter_map(|it| Some((it.at, &self.found.get(&it.value)?.as_ref()?.origin))).collect()
    }

    /// `text` masked, if it holds a secret. It loses its colours if those split one, as `grep --color` does.
    fn masked(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let mut once = |text: &[u8]| Some(self.secrets_in(text)).filter(|it| !it.is_empty()).map(|it| masked(text, it));
        let first = once(text);
        let coloured = Some(first.as_deref().unwrap_or(text)).filter(|text| text.contains(&ESCAPE));
        coloured.and_then(|text| once(&anstream::adapter::strip_bytes(text).into_vec())).or(first)
    }

    /// Masks each text in a result.
    fn mask(&mut self, result: &mut Value) {
        match result {
            Value::String(text) => {
                if let Some(masked) = self.masked(text.as_bytes()) {
                    *text = String::from_utf8_lossy(&masked).into_owned();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask(item)),
            Value::Object(keys) => keys.values_mut().for_each(|value| self.mask(value)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// The files whose secrets were found since the last time that this was asked.
    fn take_found(&mut self) -> Vec<String> {
        let mut paths: Vec<_> = self.found.drain().filter_map(|(_, secret)| Some(secret?.path)).collect();
        paths.sort();
        paths.dedup();
        paths
    }
}

/// Those of `values` that a closed file holds or has held, and no file that the agent may read.
fn secrets_among(
    values: &BTreeMap<Fingerprint, &[u8]>,
    site: &Site,
    sources: &[Source],
) -> HashMap<Fingerprint, Secret> {
    let (mut secrets, mut open) = (HashMap::new(), Vec::new());
    for source in sources {
        let mut held = source.values.iter().copied().filter(|value| values.contains_key(value)).peekable();
        match held.peek().is_some().then(|| source.origin(site)).flatten() {
            Some(origin) => {
                secrets.extend(held.map(|it| (it, Secret { origin: origin.clone(), path: source.path.clone() })))
            }
            None if site.is_open_secret(&source.path) => open.extend(held),
            None => {}
        }
    }
    let asked = values.iter().filter(|(value, _)| secrets.contains_key(value)).map(|(value, text)| (*value, *text));
    let since =
        |value: &Fingerprint| sources.iter().filter(|it| it.values.contains(value)).filter_map(|it| it.since).min();
    for value in public::among(site, &asked.collect(), since).into_iter().chain(open) {
        secrets.remove(&value);
    }
    secrets
}
