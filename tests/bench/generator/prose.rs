//! Seeded text and paths, as unevenly common as real ones: the nth most common has a share of 1/n.

use std::ops::RangeInclusive;

use cycle_core::{Topic, task::Fields};

use crate::Result;

const WORDS: usize = 20_000;
const FILES: usize = 1200;
const VERBS: [&str; 8] = ["Fix", "Add", "Remove", "Update", "Rename", "Test", "Document", "Split"];
const COMMON: &str = "the to a of in for when user error page request invoice cache login retry export";
const TOPICS: &str = "search mail billing auth schema api build docs mobile admin reports storage";

pub struct Prose {
    pub random: fastrand::Rng,
    /// The commonest first.
    pub words: Vec<String>,
    /// The most often changed first.
    pub files: Vec<String>,
    topics: Vec<Topic>,
    /// The running sum of 1/n.
    shares: Vec<f64>,
}

impl Prose {
    /// The words and files are the same for every seed.
    pub fn new(seed: u64) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(0);
        let mut words: Vec<_> = COMMON.split(' ').map(str::to_owned).collect();
        let mut made = std::collections::HashSet::new();
        while words.len() < WORDS {
            let letters = (0..random.usize(3..=4)).flat_map(|_| [&b"bcdfglmnprstv"[..], b"aeiou"]);
            let word: String = letters.map(|from| char::from(from[random.usize(..from.len())])).collect();
            words.extend(made.insert(word.clone()).then_some(word));
        }
        let topics: Vec<Topic> = TOPICS.split(' ').map(str::parse).collect::<std::result::Result<_, _>>()?;
        let files = (0..FILES).map(|n| format!("src/{}/{}.rs", topics[n % topics.len()], words[1000 + n])).collect();
        let shares = (1..=WORDS).scan(0.0, |sum, n| {
            *sum += 1.0 / n as f64;
            Some(*sum)
        });
        Ok(Self { random: fastrand::Rng::with_seed(seed), words, files, topics, shares: shares.collect() })
    }

    fn rank(&mut self, among: usize) -> usize {
        let point = self.random.f64() * self.shares[among - 1];
        self.shares.partition_point(|share| *share < point)
    }

    pub fn text(&mut self, length: RangeInclusive<usize>) -> String {
        let ranks: Vec<_> = (0..self.random.usize(length)).map(|_| self.rank(WORDS)).collect();
        ranks.iter().map(|rank| self.words[*rank].as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn file(&mut self) -> String {
        let rank = self.rank(FILES);
        self.files[rank].clone()
    }

    pub fn topic(&mut self) -> Topic {
        self.topics[self.random.usize(..self.topics.len())].clone()
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    /// A title, answers and topics, of about 75 words in all.
    pub fn task(&mut self) -> Fields {
        let title = format!("{} {}", VERBS[self.random.usize(..VERBS.len())], self.text(3..=9));
        let mut topics: Vec<_> = (0..self.random.usize(1..=2)).map(|_| self.topic()).collect();
        topics.dedup();
        Fields {
            goal: Some(self.text(15..=50)),
            non_goals: Some(self.text(5..=15)),
            acceptance_criteria: Some((0..self.random.usize(1..=4)).map(|_| self.text(6..=14)).collect()),
            topics: Some(topics),
            ..Fields::titled(title)
        }
    }
}
