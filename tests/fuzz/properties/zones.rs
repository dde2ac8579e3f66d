//! A `zones.yml`.

use cycle_core::{
    testing,
    zones::{self, Case, ZoneMap},
};

pub fn seeds() -> Vec<Vec<u8>> {
    let aliased =
        "generated: &all ['**/*.{lock,sum}', 'a[0-9]/?']\nunprotected: *all\nconfig: {spike_env: \"a\\tb\"}\n";
    let sample = std::fs::read(super::tests().join("import/sample/zones.yml")).unwrap();
    vec![testing::ZONES.into(), zones::template(&testing::zone_map()).into(), aliased.into(), sample]
}

pub fn holds(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let map = match zones::parse(&text) {
        Ok(parsed) => parsed.map,
        Err(error) => return assert!(error.line.is_some_and(|line| line > 0), "an error has its line"),
    };
    assert_eq!(zones::parse(&zones::template(&map)).map(|it| it.map).as_ref(), Ok(&map), "it can be written");
    let signed: ZoneMap = serde_json::from_str(&serde_json::to_string(&map).unwrap()).unwrap();
    assert_eq!(signed, map, "every clone reads what was published");
    assert_eq!(map.loosenings(&signed), [""; 0]);

    for pattern in map.zones.iter().flat_map(|zone| &zone.paths) {
        let path = pattern.as_str().replace(['*', '?'], "a");
        for (case, folder) in [Case::Sensitive, Case::Insensitive].into_iter().zip(path.rsplit_once('/').iter().cycle())
        {
            let is_path = path.split('/').all(|name| !["", ".", ".."].contains(&name));
            let is_found = pattern.may_match_under(folder.0, case);
            assert!(!is_path || is_found || !pattern.matches(&path, case), "a walk skips {path}");
        }
    }
    let (id, owner) = ("new".parse().unwrap(), "owner@example.com".parse().unwrap());
    if let Ok(edited) = zones::protect(&text, "new/**", &id, &owner, None) {
        assert!(zones::parse(&edited).unwrap().map.zone_of("new/file", Case::Sensitive).is_some());
    }
}
