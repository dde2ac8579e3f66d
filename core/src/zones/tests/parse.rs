//! Reading `zones.yml` as people save it, and the JSON that it is stored as.

use proptest::prelude::*;
use serde_json::json;

use super::{FULL, full_with, map, seeded};
use crate::{
    Failure, limits,
    zones::{Email, ZoneClaim, ZoneId, ZoneMap, parse, template},
};

#[test]
fn the_stored_json_is_fixed() {
    let stored = json!({
        "config": {"spike_env": "local", "spike_cleanup": "make clean", "spike_verify": null, "extra_commands": ["make seed"]},
        "generated": ["Cargo.lock"],
        "unprotected": ["docs/**"],
        "zones": [
            {"id": "schema", "name": "Tables", "risk": "high", "owners": ["dba@example.com"], "description": "migrations",
             "paths": ["migrations"], "default_policy": "read-only", "secrets": false},
            {"id": "keys", "name": "keys", "risk": "medium", "owners": ["ops@example.com", "dba@example.com"],
             "description": "", "paths": ["**/.env"], "default_policy": "open", "secrets": true},
        ],
    });
    assert_eq!(serde_json::to_string(&map(FULL)).unwrap(), stored.to_string());
    assert_eq!(serde_json::from_value::<ZoneMap>(stored).unwrap(), map(FULL));
}

#[test]
fn names_are_lower_cased_and_checked() {
    assert_eq!(" My_Zone-1".parse::<ZoneId>().unwrap().as_str(), "my_zone-1");
    assert_eq!("Root@LocalHost".parse::<Email>().unwrap().as_str(), "root@localhost");
    assert!(["", "../a", "a b", "a:b"].iter().all(|id| id.parse::<ZoneId>().is_err()));
    assert!(["", "a b@example.com", "a\u{1b}@example.com"].iter().all(|email| email.parse::<Email>().is_err()));
    for (written, meant) in [
        (json!("DB"), Some("db:write")),
        (json!("db:Read"), Some("db:read")),
        (json!({"id": "db"}), Some("db:write")),
        (json!({"id": "db", "mode": "read"}), Some("db:read")),
        (json!("db:all"), None),
    ] {
        assert_eq!(serde_json::from_value::<ZoneClaim>(written).ok().map(|claim| claim.to_string()).as_deref(), meant);
    }
    assert_eq!(json!("db".parse::<ZoneClaim>().unwrap()), json!({"id": "db", "mode": "write"}));
}

#[test]
fn other_spellings_give_the_same_map() {
    for text in [
        format!("\u{feff}{}", FULL.replace('\n', "\r\n")),
        format!("---\n{FULL}...\n"),
        full_with("version: 1\n", ""),
        full_with("risk: high", "Risk: High"),
        full_with("default_policy: read-only", "default-policy: read_only"),
        full_with("owner: dba@example.com", "owners: [DBA@Example.com, dba@example.com]"),
        full_with("[ops@example.com, dba@example.com]", "ops@example.com, dba@example.com"),
        full_with("\n      - migrations", " ./migrations/"),
        full_with("secrets: true", "secrets: yes"),
        format!("x-base: &base {{risk: high, name: Other}}\n{}", full_with("risk: high", "<<: *base")),
    ] {
        let parsed = parse(&text).unwrap();
        assert_eq!((parsed.map, parsed.warnings), (map(FULL), vec![]), "{text}");
    }
    for empty in ["", "\u{feff}", "# nothing\n", "---\n", "zones:\n", "zones: []\nconfig:\ngenerated: ~"] {
        assert_eq!(map(empty), ZoneMap::default(), "{empty}");
    }
}

#[test]
fn what_is_unclear_but_safe_is_a_warning() {
    for (from, to, warning) in [
        ("unprotected", "unprotcted", "line 10: unknown key `unprotcted`: did you mean `unprotected`?"),
        ("default_policy", "policy", "line 20: unknown key `policy`: did you mean `default_policy`?"),
        ("description", "colour", "line 17: unknown key `colour` is ignored"),
        ("    risk: high\n", "", "line 13: zone schema has no `risk`, so it counts as high"),
        ("      - migrations\n", "", "line 13: zone schema lists no paths, so it protects nothing"),
        ("dba@example.com", "'@dba'", "line 16: @dba does not look like an email: an owner is a git `user.email`"),
    ] {
        assert_eq!(parse(&full_with(from, to)).unwrap().warnings, [warning]);
    }
}

#[test]
fn every_error_names_its_line_and_cause() {
    for (from, to, line, cause) in [
        ("zones:", "zone:", 12, "did you mean `zones`"),
        ("zones:", "areas:", 12, "zones go under `zones`"),
        ("    paths:", "    path:", 18, "did you mean `paths`"),
        ("secrets:", "secret:", 26, "did you mean `secrets`"),
        ("    secrets:", "secrets:", 26, "indentation"),
        ("owner:", "onwer:", 16, "did you mean `owner`"),
        ("    paths: [\"**/.env\"]\n", "", 21, "has no `paths`"),
        ("id: keys", "name: keys", 21, "has no `id`"),
        ("id: keys", "id: Schema", 21, "already a zone"),
        ("risk: medium", "risk: severe", 22, "low, medium, high"),
        ("risk: medium", "risk: [low]", 22, "not a list"),
        ("name: Tables", "risk: low", 15, "twice"),
        ("secrets: true", "secrets: maybe", 26, "neither"),
        ("version: 1", "version: 2", 2, "version: 1"),
        ("- migrations", "- **/migrations", 19, "put quotes"),
        ("- migrations", "- !migrations", 19, "quotes"),
        ("- migrations", "- 'a['", 19, "unclosed"),
        ("- migrations", "- 1.10", 18, "put quotes"),
        ("    name:", "\tname:", 14, "tabs"),
        ("Tables", "Ta\0bles", 14, "control character"),
        ("zones:", "---\nzones:", 13, "second YAML document"),
    ] {
        for newline in ["\n", "\r\n"] {
            let error = parse(&full_with(from, to).replace('\n', newline)).unwrap_err();
            assert!(error.line == Some(line) && error.message.contains(cause), "{to}: {error}");
        }
    }
    let failure = Failure::from(parse("zones: 3").unwrap_err());
    assert!(failure.message.starts_with(".zones/zones.yml, line 1: `zones` must be a list"));
}

#[test]
fn limits_hold_and_aliases_cannot_blow_up() {
    let zones =
        |n| (0..n).fold("zones:\n".to_owned(), |text, n| text + &format!("- {{id: z{n}, owner: a@b, paths: a}}\n"));
    let patterns = |n| format!("generated:\n{}", "- a\n".repeat(n));
    assert_eq!(map(&zones(limits::ZONES)).zones.len(), limits::ZONES);
    assert_eq!(map(&patterns(limits::PATTERNS)).generated.len(), limits::PATTERNS);
    let doubling: String = (1..60).map(|n| format!("x-{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (text, cause) in [
        (zones(limits::ZONES + 1), "500 zones"),
        (patterns(limits::PATTERNS + 1), "5000 patterns"),
        ("#".repeat(limits::ZONE_MAP_BYTES + 1), "256 KiB"),
        (format!("x-0: &a0 a\n{doubling}"), "limit"),
        (format!("x-a: &a {}\nx-b: [{}]", "a".repeat(100_000), "*a,".repeat(1000)), "expand too far"),
        ("x-a: &a [*a]".into(), "limit"),
        ("[".repeat(200_000), "too deep"),
    ] {
        let error = parse(&text).unwrap_err();
        assert!(error.message.contains(cause), "{cause}: {error}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_template_parses_back_whatever_text_it_holds(text in r#"[a-c0-9 :#"'\\\[\]{}*&!\n\té\x00\x85-]{0,12}"#, id in "null|007|1e3|-|true|a_b") {
        let mut full = map(FULL);
        (full.zones[0].id, full.zones[0].name, full.zones[0].description) = (id.parse().unwrap(), text.clone(), text.clone());
        full.generated.extend(text.parse());
        (full.config.spike_verify, full.config.extra_commands) = (Some(text.clone()), vec![text]);
        prop_assert_eq!(map(&template(&full)), full);
    }

    #[test]
    fn a_damaged_file_parses_or_names_a_line(at in 0..FULL.len(), cut in 0..9_usize, junk in r#"[ :#"'\[\]{}*&!|>\n\té-]{0,4}"#) {
        let text = [&FULL[..at], &junk, FULL.get(at + cut..).unwrap_or_default()].concat();
        match parse(&text) {
            Err(error) => prop_assert!(error.line.is_some_and(|line| line <= text.lines().count() + 1), "{}", error),
            Ok(parsed) => prop_assert_eq!(map(&template(&parsed.map)), parsed.map),
        }
    }
}

#[test]
fn an_owner_may_be_written_as_git_prints_one() {
    assert_eq!(map(&full_with("owner: dba@example.com", "owner: The DBA <DBA@example.com>")), map(FULL));
    assert_eq!(map(&full_with("[ops@example.com, dba@example.com]", "<ops@example.com>; dba@example.com")), map(FULL));
}

#[test]
fn a_slip_of_yaml_is_named_with_its_fix() {
    for (from, to, line, advice) in [
        ("- migrations", "- “migrations/**”", 19, "curly quotes"),
        ("- migrations", "- migrations/**, db/**", 19, "several patterns"),
        ("owner: dba@example.com", "owner: @dba", 16, "not an `@handle`"),
        ("name: Tables", "name: DB: tables", 14, "quotes around text"),
        ("risk: high", "risk:high", 16, "a plain space"),
        ("zones:", "<<<<<<< HEAD\nzones:", 12, "merge conflict"),
    ] {
        let error = parse(&full_with(from, to)).unwrap_err();
        assert!(error.line == Some(line) && error.message.contains(advice), "{to}: {error}");
    }
}
