//! The digest of an edit. A rebase leaves it the same, and the digests of several edits add up to that of their sum. So
//! it identifies a record's change where the record's blobs are gone, as after a forced push or a squash.
//!
//! A file is cut into parts at the lines that occur only once, and those parts determine it. Each part is hashed to a
//! point of a curve, and an edit is the points that come less those that go. A sum of plain hashes would let anyone find
//! other content with the same sum.

use std::{
    collections::{HashMap, HashSet},
    ops::Add,
};

use curve25519_dalek::{EdwardsPoint, edwards::CompressedEdwardsY};

use crate::{
    Digest,
    access::Maps,
    event::{ChangedFile, Diff, FileMode},
    limits,
};

/// The default changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Edit(EdwardsPoint);

/// A file's mode and text, or `None` for no file.
type Content<'a> = Option<(FileMode, &'a [u8])>;

/// The mode, and each run of lines from one line that occurs only once to the next.
fn parts(content: Content) -> HashSet<Vec<u8>> {
    let Some((mode, text)) = content else { return HashSet::new() };
    let lines = || text.split_inclusive(|byte| *byte == b'\n');
    let mut counts = HashMap::<_, usize>::new();
    lines().for_each(|line| *counts.entry(line).or_default() += 1);
    let (mut parts, mut part) = (HashSet::from([mode.to_string().into_bytes()]), vec![0]);
    for line in lines().chain([&[][..]]) {
        if counts.get(line).is_some_and(|count| *count > 1) {
            part.extend(line);
        } else {
            parts.insert([&part, &[0][..], line].concat());
            part = [line, &[0]].concat();
        }
    }
    parts
}

/// About half of all 32 bytes spell a point.
fn point(part: &[u8]) -> EdwardsPoint {
    let mut digest = Digest::of(part);
    loop {
        match CompressedEdwardsY(digest.0).decompress() {
            Some(point) => return point,
            None => digest = Digest::of(&digest.0),
        }
    }
}

impl Edit {
    /// `None` for a link, a binary file, or an edit that is too large.
    pub fn between(old: Content, new: Content) -> Option<Self> {
        if old.iter().chain(&new).any(|(mode, text)| !mode.is_regular() || text.contains(&0)) {
            return None;
        }
        let (old, new) = (parts(old), parts(new));
        let only = |one: &HashSet<Vec<u8>>, other| one.difference(other).map(|it| point(it)).sum::<EdwardsPoint>();
        (old.symmetric_difference(&new).count() <= limits::EDIT_PARTS)
            .then(|| Self(only(&new, &old) - only(&old, &new)))
    }

    pub fn digest(self) -> Digest {
        Digest(self.0.compress().0)
    }

    pub(super) fn from_digest(digest: Digest) -> Option<Self> {
        CompressedEdwardsY(digest.0).decompress().map(Self)
    }
}

impl Add for Edit {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Diff {
    /// Takes out the digests of its edits. One that was copied from another record may stand for content that this signer
    /// has not seen.
    pub fn forget_edits(&mut self) {
        self.files.iter_mut().chain(&mut self.steps).for_each(|file| file.edit = None);
    }

    /// The files and steps that should have the digest of their edit. A secret file has none, since a few lines are
    /// easier to guess from a digest than a whole file is.
    pub fn edited(&mut self, maps: &Maps) -> impl Iterator<Item = &mut ChangedFile> {
        let is_named = |file: &&mut ChangedFile| {
            let zones = maps.zones_of(&file.path);
            !zones.is_empty() && zones.iter().all(|zone| !zone.secrets)
        };
        self.files.iter_mut().chain(&mut self.steps).filter(is_named).take(limits::EDITS_OF_RECORD)
    }
}
