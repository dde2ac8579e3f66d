//! Edits change only the bytes that they must.

use super::{FULL, founder, full_with, map};
use crate::{
    Failure,
    zones::{self, Case, Risk, ZoneMap, dismiss, template},
};

fn protect(text: &str, glob: &str, id: &str, risk: Option<Risk>) -> Result<String, Failure> {
    zones::protect(text, glob, &id.parse().unwrap(), &founder(), risk)
}

#[test]
fn every_layout_of_a_list_is_kept() {
    for (before, after) in [
        ("unprotected:\n  - a # why\n\n# next\nzones:\n", "unprotected:\n  - a # why\n  - \"x\"\n\n# next\nzones:\n"),
        ("unprotected:\n- a\n# b\n- 2024\nzones:", "unprotected:\n- a\n# b\n- 2024\n- \"x\"\nzones:"),
        ("unprotected:\n    - é", "unprotected:\n    - é\n    - \"x\""),
        ("unprotected: # none\nzones:\n", "unprotected: # none\n  - \"x\"\nzones:\n"),
        ("unprotected: null # none\n", "unprotected: # none\n  - \"x\"\n"),
        ("unprotected:\n  # - old\nzones:\n", "unprotected:\n  - \"x\"\n  # - old\nzones:\n"),
        ("unprotected: [] # none\n\n# next\nzones:\n", "unprotected: # none\n  - \"x\"\n\n# next\nzones:\n"),
        ("'unprotected': []\n", "'unprotected':\n  - \"x\"\n"),
        ("unprotected: 'a' # one\n", "unprotected: # one\n  - \"a\"\n  - \"x\"\n"),
        ("unprotected: [ a, '[bc]' ] # [d]\n", "unprotected: [ a, '[bc]', \"x\" ] # [d]\n"),
        ("unprotected: [\n  a,\n]\n", "unprotected: [\n  a, \"x\",\n]\n"),
        ("unprotected: [\n  a # why\n  ]\n", "unprotected: [\n  a # why\n  , \"x\"]\n"),
        ("version: 1 # é\n", "version: 1 # é\nunprotected:\n  - \"x\"\n"),
        ("# only a comment\n", "# only a comment\nunprotected:\n  - \"x\"\n"),
        ("{\"version\": 1}\n", "{\"version\": 1, \"unprotected\": [\"x\"]}\n"),
    ] {
        assert_eq!(dismiss(before, "./x").unwrap(), after);
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(dismiss(&windows(before), "x").unwrap(), windows(after));
        assert_eq!(dismiss(after, "x/").unwrap(), after);
    }
}

#[test]
fn protect_adds_to_a_zone_or_makes_one() {
    let new = "secrets: true\n  - id: pay\n    name: \"pay\"\n    risk: medium\n    owner: founder@example.com\n    \
               paths:\n      - \"x\"\n    default_policy: read-only";
    for (glob, id, risk, from, to) in [
        ("x", "schema", None, "- migrations", "- migrations\n      - \"x\""),
        ("x", "keys", None, ".env\"]", ".env\", \"x\"]"),
        ("x", "pay", None, "secrets: true", new),
        ("**/.env", "keys", Some(Risk::High), "risk: medium", "risk: high"),
        ("migrations/", "schema", None, "", ""),
    ] {
        assert_eq!(protect(FULL, glob, id, risk).unwrap(), full_with(from, to));
    }
}

#[test]
fn protect_copes_with_any_starting_point() {
    for text in [
        "",
        "version: 1",
        &template(&ZoneMap::default()),
        "zones: [{id: a, owner: a@b, paths: [a]}]",
        "zones: [{id: z, owner: a@b, paths: []}]",
        "zones:\n- id: z\n  owner: a@b\n  paths:\n",
        "zones:\n- paths: a\n  id: a\n  owner: a@b\n  description: |\n    one\n\n    # two\ngenerated: []\n",
    ] {
        let edited = map(&protect(text, "**/*.sql", "z", Some(Risk::Low)).unwrap());
        let zone = edited.zones.last().unwrap();
        assert_eq!((zone.id.as_str(), zone.risk, zone.paths[0].as_str()), ("z", Risk::Low, "**/*.sql"), "{text}");
    }
}

#[test]
fn an_edit_that_cannot_do_what_was_asked_is_refused() {
    for (result, cause) in [
        (dismiss("zones: [", "x"), "line"),
        (dismiss(FULL, "../x"), "not a path pattern"),
        (dismiss(FULL, "migrations/old/**"), "is in zone schema"),
        (protect(FULL, "migrations/a", "new", None), "is in zone schema"),
        (dismiss("generated: &all [a]\nunprotected: *all\n", "x"), "alias"),
    ] {
        assert!(result.unwrap_err().message.contains(cause), "{cause}");
    }
}

#[test]
fn a_stricter_zone_goes_before_the_one_around_it() {
    let (wide, strict) = ("id: wide, risk: low, owner: a@b", "id: strict, risk: high, owner: a@b");
    for text in [
        format!("zones: [{{{wide}, paths: ['**/{{a,b}}/**']}}]"),
        format!("zones: [{{{wide}, paths: [a]}}, {{{strict}, paths: ['{{x,y}}']}}]"),
        format!("zones:\n- {{{wide}, paths: [a]}}\n- {{{strict}, paths: [x]}}"),
        template(&map(&format!("zones: [{{{wide}, paths: [a]}}]"))).replace('\n', "\r\n"),
    ] {
        let edited = map(&protect(&text, "a/in/**", "strict", Some(Risk::High)).unwrap());
        let zone = |path| edited.zone_of(path, Case::Sensitive).map(|it| (it.id.as_str(), it.closes_reads()));
        assert_eq!([zone("a/in/x"), zone("a/x")], [Some(("strict", true)), Some(("wide", true))], "{text}");
    }
    let wide = "  # Wide.\n  - id: wide\n    risk: low\n    owner: a@b\n    paths: [a] # all of it";
    let strict = |paths: &str| format!("  # Strict.\n  - id: strict\n    owner: a@b\n    paths: [{paths}]");
    assert_eq!(
        protect(&format!("zones:\n{wide}\n\n{}\n# End.\n", strict("x")), "a/in", "strict", None).unwrap(),
        format!("zones:\n{}\n\n{wide}\n# End.\n", strict("x, \"a/in\""))
    );
}

#[test]
fn no_zone_takes_paths_from_one_with_a_rule_that_it_lacks() {
    let text = "zones: [{id: wide, risk: medium, owner: a@b, paths: [a], sign_off: true}]";
    let refusal = protect(text, "a/in", "new", Some(Risk::High)).unwrap_err();
    assert!(refusal.message.contains("no longer needs a sign-off"), "{}", refusal.message);

    let edited = map(&protect(text, "a/key", "secrets", Some(Risk::Low)).unwrap());
    assert_eq!(edited.zones_of("a/key", Case::Sensitive).count(), 2);
    assert_eq!(map(text).loosenings(&edited), [""; 0]);
}

#[test]
fn an_edit_of_any_valid_map_keeps_its_comments() {
    let (mut random, mut edits) = (fastrand::Rng::with_seed(1), 0);
    let slips =
        [" # c", "\n# c", "\n", "\n\n", "\n      # c", " ", "\r", "\t", "&a ", "é", "'", "\"", ",", "\n---", "\n..."];
    let starts = [FULL.to_owned(), template(&map(FULL)), template(&ZoneMap::default())];
    for _ in 0..300 {
        let mut text = random.choice(&starts).unwrap().clone();
        for _ in 0..random.usize(1..4) {
            let gaps = text.match_indices([' ', '\n', ']']).map(|(at, _)| at).collect::<Vec<_>>();
            text.insert_str(random.choice(gaps).unwrap(), random.choice(slips).unwrap());
        }
        if zones::parse(&text).is_err() {
            continue;
        }
        let id = random.choice(["schema", "keys", "new"]).unwrap();
        for edited in [dismiss(&text, "x"), protect(&text, "x", id, Some(Risk::Low))].into_iter().flatten() {
            assert_eq!(edited.matches('#').count(), text.matches('#').count(), "{text}\n{edited}");
            edits += 1;
        }
    }
    assert!(edits > 100, "{edits}");
}
