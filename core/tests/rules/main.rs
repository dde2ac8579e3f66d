//! The rules, tested as data: a signed history in a few lines, then what it must add up to.
#![cfg(test)]

mod access;
mod authority;
mod cast;
mod challenge;
mod check;
mod ci;
mod close;
mod cover;
mod edit;
mod envelope;
mod flood;
mod fold;
mod keys;
mod model;
mod properties;
mod quorum;
mod seed;
mod text;
