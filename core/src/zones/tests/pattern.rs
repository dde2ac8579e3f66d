//! What a pattern means, and that the fast paths agree with globset.

use proptest::{prelude::*, sample::select};

use super::{FULL, full_with, map, seeded};
use crate::zones::{Case::*, Pattern};

fn pattern(text: &str) -> Pattern {
    text.parse().unwrap()
}

#[test]
fn patterns_match_what_their_authors_meant() {
    let folder = ("migrations migrations/1.sql migrations/a/.b", "migrations2 db/migrations/1.sql Migrations/1.sql");
    for (glob, (hits, misses)) in [
        ("migrations", folder),
        ("migrations/", folder),
        ("./migrations/", folder),
        ("/migrations", folder),
        ("db/**", ("db/a db/a/b db/.a db/a\nb", "db dbx/a")),
        ("db/*", ("db/a db/.a", "db db/a/b")),
        ("db/*/", ("db/a/b", "db/a")),
        ("*.sql", ("a.sql .sql", "db/a.sql a.sql/b")),
        ("**/.env", (".env a/b/.env", ".env.example a.env")),
        ("apps/*/auth", ("apps/web/auth/a.ts", "apps/a/b/auth/a.ts")),
        ("**/*.{pem,key}", ("a.pem b/c.key", "a.pub")),
        ("{a,b/c}", ("a/x b/c b/c/x", "b")),
        ("v[0-9]/?.rs", ("v1/a.rs", "vx/a.rs v1/ab.rs")),
        (".", ("a a/b", "")),
    ] {
        for (paths, expected) in [(hits, true), (misses, false)] {
            for path in paths.split_terminator(' ') {
                assert_eq!(pattern(glob).matches(path, Sensitive), expected, "{glob} on {path}");
            }
        }
    }
}

#[test]
fn case_is_ignored_on_request_beyond_ascii_too() {
    for (glob, path) in
        [("db", "DB/a"), ("**/*.sql", "A/B.SQL"), ("día/*", "DÍA/a"), ("keys", "keyſ/a"), ("é[a-c]", "ÉB")]
    {
        assert!(pattern(glob).matches(path, Insensitive) && !pattern(glob).matches(path, Sensitive), "{glob}");
    }
}

#[test]
fn an_accent_matches_whether_or_not_it_is_composed() {
    for glob in ["_", "_/**", "*/a_.sql", "{_,b}", "_/[a-z]*.sql", "**/*_*"] {
        for (written, stored) in [("é", "e\u{301}"), ("e\u{301}", "é"), ("한", "\u{1112}\u{1161}\u{11ab}")] {
            let (glob, path) = (pattern(&glob.replace('_', written)), format!("{stored}/a{stored}.sql"));
            assert!(glob.matches(&path, Sensitive) && glob.matches(&path.to_uppercase(), Insensitive), "{glob:?}");
            assert!(glob.may_match_under(stored, Sensitive) && !glob.matches("e/ae.sql", Insensitive), "{glob:?}");
        }
    }
}

#[test]
fn a_pattern_that_cannot_be_meant_says_why() {
    let (long, nested) = ("a".repeat(1025), "{".repeat(300) + &"}".repeat(300));
    for (glob, why) in [
        ("", "empty"),
        ("!docs", "negate"),
        ("../a", "`..`"),
        ("src\\auth", "between folders"),
        ("a[", "unclosed"),
        ("{a,b", "unclosed"),
        ("a\n", "control"),
        (&long, "1024 bytes"),
        (&nested, "over 16"),
    ] {
        assert!(glob.parse::<Pattern>().unwrap_err().contains(why), "{glob}");
    }
}

#[test]
fn an_exact_pattern_takes_glob_syntax_as_text() {
    for path in ["app/[id]/page.tsx", "!a", "a{b}*?", "a\\b"] {
        assert!(Pattern::exactly(path).unwrap().matches(path, Sensitive), "{path}");
    }
    assert!(!Pattern::exactly("app/[id]").unwrap().matches("app/i", Sensitive));
}

#[test]
fn a_walk_skips_only_folders_that_cannot_match() {
    for (glob, literal, enter, skip) in [
        ("db/migrations", "db/migrations", "db", "db/seeds"),
        ("apps/*/auth/**", "apps", "apps/web", "apps/web/ui"),
        ("*.sql", "", "", "db"),
        ("db/v[12]/*", "db", "db/v1", "src"),
    ] {
        let glob = pattern(glob);
        assert_eq!(glob.literal_dir(), literal);
        assert!(glob.may_match_under(enter, Sensitive) && !glob.may_match_under(skip, Sensitive), "{glob}");
    }
}

#[test]
fn a_secrets_zone_applies_behind_any_other() {
    let zones = map("zones:
      - {id: a, owner: a@b, paths: a}
      - {id: keys, owner: a@b, paths: '**/*.key', secrets: true}
      - {id: vault, owner: a@b, paths: '*/vault', secrets: true}
      - {id: rest, owner: a@b, paths: '**'}");
    for (path, ids) in
        [("a/x", "a"), ("a/x.key", "a, keys"), ("a/vault/x.key", "a, keys, vault"), ("x.key", "keys"), ("x", "rest")]
    {
        assert_eq!(crate::text::list(zones.zones_of(path, Sensitive).map(|zone| &zone.id)), ids, "{path}");
    }
}

#[test]
fn the_first_zone_wins_and_no_list_exempts_its_files() {
    assert_eq!(map(FULL).zone_of("migrations/.env", Sensitive).unwrap().id.as_str(), "schema");
    let map = map(&full_with("Cargo.lock", "migrations/a"));
    let exempt = ["docs/a", "docs/.env", "migrations/a", "src/a"].map(|path| map.is_exempt(path, Sensitive));
    assert_eq!(exempt, [true, false, false, false]);
}

fn joined(segments: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::collection::vec(select(segments), 1..5).prop_map(|segments| segments.join("/"))
}

fn globs() -> impl Strategy<Value = Pattern> {
    let segments =
        &["a", "a", "B", "É", "*", "**", "**", "a*", "*a*b", "a**", "***", "{a,ab}", "*{a,b}", "[!a]", "?", ""];
    joined(segments).prop_filter_map("a pattern", |text| text.parse().ok())
}

fn paths() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(joined(&["a", "a", "A", "b", "B", "ab", "aab", ".a", "É"]), 60)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_fast_paths_agree_with_globset(glob in globs(), paths in paths()) {
        let (exact, folded) = (glob.compile(Sensitive).unwrap(), glob.compile(Insensitive).unwrap());
        prop_assert_eq!(&pattern(glob.as_str()), &glob);
        for path in &paths {
            let plain = exact.is_match(path);
            prop_assert_eq!(glob.matches(path, Sensitive), plain, "{}", path);
            prop_assert_eq!(glob.matches(path, Insensitive), plain || folded.is_match(path.to_lowercase()), "{}", path);
        }
    }

    #[test]
    fn the_shortcuts_never_lose_a_match(glob in globs(), other in globs(), paths in paths(), case in select(&[Sensitive, Insensitive][..])) {
        for path in paths.iter().filter(|path| glob.matches(path, case)) {
            for (end, _) in path.match_indices('/') {
                prop_assert!(glob.may_match_under(&path[..end], case), "{}", path);
            }
            let holds = if other.matches(path, case) { other.may_overlap(&glob) } else { !other.covers(&glob) };
            prop_assert!(holds, "{}", path);
        }
    }
}
