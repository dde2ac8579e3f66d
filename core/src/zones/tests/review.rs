//! Which changes to a map loosen it, and what a map is warned about.

use super::{FULL, files, full_with, map};

#[test]
fn every_loosening_is_named() {
    let first = "zones:\n  - {id: mine, owner: a@b, paths: migrations/new}";
    for (from, to, loosening) in [
        ("id: keys", "id: other", "zone keys is removed"),
        ("risk: high", "risk: low", "zone schema drops from high to low risk"),
        ("secrets: true", "secrets: false", "zone keys opens to reading"),
        ("open\n    secrets: true", "deny", "zone keys is no longer marked as secrets"),
        ("owner: dba@example.com", "owner: [dba@example.com, a@b]", "zone schema gains the owner a@b"),
        ("ops@example.com, ", "", "zone keys loses the owner ops@example.com"),
        ("- migrations", "- migrations/old", "zone schema no longer lists migrations"),
        ("zones:", first, "zone mine comes before schema and may take its paths"),
        ("Cargo.lock", "src", "src is no longer asked about at the close"),
        ("docs/**", "**", "** is no longer asked about at the close"),
        ("local", "production", "spike_env is changed"),
        ("make clean", "make drop", "spike_cleanup is changed"),
        ("spike_verify: null", "spike_verify: make", "spike_verify is changed"),
        ("make seed", "make drop", "extra_commands is changed"),
    ] {
        assert_eq!(map(FULL).loosenings(&map(&full_with(from, to))).first().map(String::as_str), Some(loosening));
    }
    let mut swapped = map(FULL);
    swapped.zones.reverse();
    assert_eq!(map(FULL).loosenings(&swapped), ["zone keys comes before schema and may take its paths"]);
}

#[test]
fn tightening_and_rewording_loosen_nothing() {
    for (from, to) in [
        ("Tables", "Database"),
        ("- migrations", "- migrations\n      - app"),
        ("risk: medium", "risk: high"),
        ("read-only", "deny"),
        ("\"**/.env\"", "\"**/.env\", keys"),
        ("docs/**", "docs/api/*.md"),
        ("  - Cargo.lock\n", ""),
        ("secrets: true", "secrets: true\n  - {id: rest, owner: a@b, paths: '**'}"),
    ] {
        assert_eq!(map(FULL).loosenings(&map(&full_with(from, to))), [""; 0], "{to}");
    }
    let (a, b) = ("{id: a, owner: a@b, paths: 'src/a/**'}", "{id: b, owner: a@b, paths: 'src/b/**'}");
    assert_eq!(map(&format!("zones: [{a}, {b}]")).loosenings(&map(&format!("zones: [{b}, {a}]"))), [""; 0]);
}

#[test]
fn dead_patterns_and_shadowed_zones_are_warned_about() {
    let tree = files("db/a.sql db/b.txt src/a.rs app/[id]/page.tsx");
    let shadowed = "zone b is shadowed by a: the first zone that matches a path wins";
    for (glob, warnings) in [
        ("src", &[][..]),
        ("**/a.*", &[]),
        ("lib", &["zone b: lib matches no file"]),
        ("SRC", &["zone b: SRC matches no file (src/a.rs differs in letter case)"]),
        ("*.rs", &["zone b: *.rs matches no file (did you mean **/*.rs?)"]),
        ("app/[id]", &["zone b: app/[id] matches no file (did you mean app/\\[id]?)"]),
        ("**/*.sql", &[shadowed]),
        ("db/new", &["zone b: db/new matches no file", shadowed]),
    ] {
        let map = map(&format!("zones: [{{id: a, owner: a@b, paths: db}}, {{id: b, owner: a@b, paths: '{glob}'}}]"));
        assert_eq!(map.warnings(&tree), warnings, "{glob}");
    }
    assert_eq!(map(FULL).warnings(&files("migrations/1.sql")), [""; 0], "secrets are not expected in the tree");
}

#[test]
fn nothing_shadows_a_secrets_zone_or_opens_a_part_of_it() {
    let warnings = |first: &str| {
        let secrets = "{id: b, owner: a@b, paths: '**/.env*', secrets: true}";
        let zones = map(&format!("zones: [{{id: a, owner: a@b, default_policy: open, paths: {first}}}, {secrets}]"));
        zones.warnings(&files("app/.env.example app/main.rs"))
    };
    assert_eq!(warnings("app"), [""; 0]);
    assert_eq!(
        warnings("app/.env.example"),
        ["zone a opens nothing to reading: b holds secrets, and applies wherever it matches"]
    );
}
