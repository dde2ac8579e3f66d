//! Finds values in a text by their hashes. The hook can then remember what to mask without keeping a secret.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The bytes at each end of a value that are hashed to rule out most places quickly. No value is shorter.
const EDGE: usize = size_of::<u64>();
const _: () = assert!(EDGE <= crate::limits::SECRET_CHARS);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fingerprint {
    start: u16,
    length: u16,
    end: u16,
    digest: [u8; 16],
}

/// One occurrence of a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    pub at: Range<usize>,
    pub value: Fingerprint,
}

pub struct Finder {
    /// A bit for each [`Fingerprint::start`] that some value has.
    starts: Vec<u64>,
    sorted: Vec<Fingerprint>,
}

fn tag(edge: &[u8; EDGE]) -> u16 {
    (u64::from_le_bytes(*edge).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u16
}

impl Fingerprint {
    /// `None` for a value that is too short or too long to be one of [`super::values_of`].
    pub fn of(value: &[u8]) -> Option<Self> {
        Some(Self {
            start: tag(value.first_chunk()?),
            length: value.len().try_into().ok()?,
            end: tag(value.last_chunk()?),
            digest: *blake3::hash(value).as_bytes().first_chunk()?,
        })
    }

    fn begins(self, text: &[u8]) -> bool {
        let value = text.get(..self.length.into()).filter(|value| value.last_chunk().map(tag) == Some(self.end));
        value.and_then(Self::of) == Some(self)
    }
}

impl Finder {
    pub fn new(values: impl IntoIterator<Item = Fingerprint>) -> Self {
        let (mut starts, mut sorted) = (vec![0; (1 << u16::BITS) / 64], Vec::from_iter(values));
        sorted.sort_unstable();
        sorted.dedup();
        sorted.iter().for_each(|value| starts[usize::from(value.start / 64)] |= 1 << (value.start % 64));
        Self { starts, sorted }
    }

    /// Every occurrence, overlapping ones too, in the order that they begin. It takes time linear in the text.
    pub fn find(&self, text: &[u8]) -> Vec<Match> {
        let mut found = Vec::new();
        for (at, edge) in text.array_windows().enumerate() {
            let start = tag(edge);
            if self.starts[usize::from(start / 64)] & (1 << (start % 64)) == 0 {
                continue;
            }
            let candidates = self.sorted[self.sorted.partition_point(|value| value.start < start)..].iter();
            let here = candidates.take_while(|value| value.start == start).filter(|value| value.begins(&text[at..]));
            found.extend(here.map(|&value| Match { at: at..at + usize::from(value.length), value }));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_plain_search_finds() {
        let (mut rng, mut occurrences) = (fastrand::Rng::with_seed(21), 0);
        for _ in 0..200 {
            let mut word = |lengths| (0..rng.usize(lengths)).map(|_| rng.u8(b'a'..=b'b')).collect::<Vec<_>>();
            let (values, text): (Vec<_>, _) = ((0..20).map(|_| word(8..12)).collect(), word(0..300));
            let found = Finder::new(values.iter().filter_map(|value| Fingerprint::of(value))).find(&text);
            let places = (0..text.len()).flat_map(|start| (8..12).map(move |length| start..start + length));
            let is_value = |at: &Range<usize>| text.get(at.clone()).is_some_and(|it| values.contains(&it.to_vec()));
            let expected: Vec<_> = places.filter(is_value).collect();
            occurrences += expected.len();
            assert_eq!(found.into_iter().map(|it| it.at).collect::<Vec<_>>(), expected);
        }
        assert!(occurrences > 500);
    }
}
