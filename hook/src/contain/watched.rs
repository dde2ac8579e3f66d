//! Which files the watched patterns match, for a walk. The work for one file or folder does not grow with their number.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use aho_corasick::AhoCorasick;
use cycle_core::zones::{Case, Pattern, folded};

/// Up to this many patterns with wildcards are tried one by one.
const FEW: usize = 8;

pub(crate) struct Watched<'a> {
    case: Case,
    /// By the folder or file that they begin with.
    by_start: HashMap<Cow<'a, str>, Vec<&'a Pattern>>,
    /// Those beginnings, and the folders above them.
    named: HashSet<String>,
    /// The patterns with wildcards, by text that each of their matches must hold.
    by_text: Vec<(&'a str, Vec<&'a Pattern>)>,
    texts: Option<AhoCorasick>,
}

/// What can match under one folder.
#[derive(Clone, Default)]
pub(crate) struct Reach<'a> {
    /// The patterns that have begun, and that may stop matching further down.
    patterns: Vec<&'a Pattern>,
    /// Whether one that has begun can match at any depth.
    is_unbounded: bool,
    is_all: bool,
    /// Whether a pattern names this folder, or one around it, with no wildcard.
    pub is_in_zone_folder: bool,
}

/// The same text for all the names of one file.
pub(crate) fn spelling(path: &str, case: Case) -> Cow<'_, str> {
    let path = folded(path, case);
    if case == Case::Sensitive { path } else { path.to_ascii_lowercase().into() }
}

/// What comes after the pattern's beginning.
fn rest(pattern: &Pattern) -> &str {
    pattern.as_str()[pattern.literal_dir().len()..].trim_start_matches('/')
}

/// The longest stretch of plain ASCII in a pattern. Text inside brackets or braces is optional, and does not count.
fn text(pattern: &Pattern) -> &str {
    // The letter before a combining accent is not in the composed name.
    let text = Some(pattern.as_str()).filter(|text| folded(text, Case::Sensitive) == *text).unwrap_or_default();
    let before = text.split(['[', '{', '\\']).next().unwrap_or_default();
    let after = text.rsplit([']', '}', '\\']).next().unwrap_or_default();
    let parts = [before, after].into_iter().flat_map(|part| part.split(|it: char| "*?".contains(it) || !it.is_ascii()));
    parts.map(|part| part.trim_matches('/')).max_by_key(|part| part.len()).unwrap_or_default()
}

impl<'a> Watched<'a> {
    pub(crate) fn new(patterns: &'a [Pattern], case: Case) -> Self {
        let (by_start, named, by_text) = Default::default();
        let (mut watched, mut by_text): (_, HashMap<_, Vec<_>>) =
            (Self { case, by_start, named, by_text, texts: None }, HashMap::new());
        for pattern in patterns {
            let start = watched.key(pattern.literal_dir());
            watched
                .named
                .extend(start.match_indices('/').map(|(at, _)| &start[..at]).chain([&*start]).map(str::to_owned));
            watched.by_start.entry(start).or_default().push(pattern);
            if !["", "**"].contains(&rest(pattern)) {
                by_text.entry(text(pattern)).or_default().push(pattern);
            }
        }
        watched.by_text = by_text.into_iter().collect();
        let texts = watched.by_text.iter().map(|(text, _)| text);
        let build = || AhoCorasick::builder().ascii_case_insensitive(case == Case::Insensitive).build(texts).ok();
        watched.texts = (watched.by_text.len() > FEW).then(build).flatten();
        watched
    }

    fn key<'p>(&self, path: &'p str) -> Cow<'p, str> {
        spelling(path, self.case)
    }

    pub(crate) fn root(&self) -> Reach<'a> {
        self.begin(Reach::default(), "")
    }

    /// Adds the patterns that begin with `folder`.
    fn begin(&self, mut reach: Reach<'a>, folder: &str) -> Reach<'a> {
        for pattern in self.by_start.get(&*self.key(folder)).into_iter().flatten() {
            reach.is_in_zone_folder |= !folder.is_empty();
            match rest(pattern) {
                "" | "**" => reach.is_all = true,
                rest if rest.starts_with("**/") => reach.is_unbounded = true,
                _ => reach.patterns.push(pattern),
            }
        }
        reach
    }

    /// `None` if nothing under `folder` can match. `above` is of its parent.
    pub(crate) fn enter(&self, above: &Reach<'a>, folder: &str) -> Option<Reach<'a>> {
        let is_open = above.is_all || above.is_unbounded;
        let patterns = above.patterns.iter().copied().filter(|it| !is_open && it.may_match_under(folder, self.case));
        let reach = self.begin(Reach { patterns: patterns.collect(), ..*above }, folder);
        (is_open || !reach.patterns.is_empty() || self.names(folder)).then_some(reach)
    }

    /// Whether a pattern begins with `folder`, or with something under it.
    pub(crate) fn names(&self, folder: &str) -> bool {
        self.named.contains(&*self.key(folder))
    }

    /// Whether a pattern matches a file in the folder that `reach` is of.
    pub(crate) fn has(&self, reach: &Reach, file: &str) -> bool {
        let any = |patterns: &[&Pattern]| patterns.iter().any(|pattern| pattern.matches(file, self.case));
        let by_wildcard = || match &self.texts {
            Some(texts) if file.is_ascii() => {
                texts.find_overlapping_iter(file).any(|it| any(&self.by_text[it.pattern().as_usize()].1))
            }
            _ => self.by_text.iter().any(|(text, patterns)| {
                (self.case == Case::Insensitive || !file.is_ascii() || file.contains(text)) && any(patterns)
            }),
        };
        reach.is_all
            || ((reach.is_unbounded || !reach.patterns.is_empty()) && by_wildcard())
            || self.by_start.get(&*self.key(file)).is_some_and(|patterns| any(patterns))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_finds_exactly_the_files_that_some_pattern_matches() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (names, wild) = (["a", "B", "c.d", "é", "e\u{301}"], ["*", "**", "*.d", "{a,B}", "[aB]", "?", "c*"]);
        let path = |rng: &mut fastrand::Rng, words: &[&str]| {
            (0..rng.usize(1..4)).map(|_| words[rng.usize(..words.len())]).collect::<Vec<_>>().join("/")
        };
        for round in 0..300 {
            let case = if round % 2 == 0 { Case::Sensitive } else { Case::Insensitive };
            let words = [&names[..], &names, &wild].concat();
            let patterns: Vec<Pattern> = (0..rng.usize(1..40))
                .map(|_| format!("{}/{}", path(&mut rng, &words), path(&mut rng, &words)).parse().unwrap())
                .collect();
            let watched = Watched::new(&patterns, case);
            for _ in 0..30 {
                let file = [0, 1].map(|_| path(&mut rng, &["a", "B", "b", "c.d", "é", "É", "e\u{301}"])).join("/");
                let reach = file
                    .match_indices('/')
                    .try_fold(watched.root(), |reach, (at, _)| watched.enter(&reach, &file[..at]));
                let expected = patterns.iter().any(|pattern| pattern.matches(&file, case));
                assert_eq!(
                    reach.is_some_and(|reach| watched.has(&reach, &file)),
                    expected,
                    "{file} {patterns:?} {case:?}"
                );
            }
        }
    }
}
