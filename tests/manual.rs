//! The manual is true: its transcripts run, and its links lead somewhere.

mod transcript;

use std::{fs, path::Path};

use regex_lite::Regex;

use crate::support::{Place, World};

/// A clone of `name`'s, with the files that the transcripts speak of, pushed.
fn shop(world: &World, name: &str) -> Place {
    let place = world.clone_as(name);
    for path in ["src/invoices.py", "migrations/0001_init.sql"] {
        place.write(path, "\n");
    }
    place.commit("Begin");
    place.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
    place
}

#[test]
fn the_readme_runs() {
    let you = shop(&World::new(), "you");
    transcript::run(include_str!("../README.md"), &[("agent", you.agent()), ("", you)]);
}

#[test]
fn the_team_guide_runs() {
    let world = World::new();
    let (lead, dev) = (shop(&world, "lead"), world.clone_as("dev"));
    transcript::run(include_str!("../docs/team.md"), &[("lead", lead), ("agent", dev.agent()), ("dev", dev)]);
}

/// As GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let titles =
        page.lines().filter_map(|line| line.strip_prefix('#')).map(|title| title.trim_start_matches('#').trim());
    titles
        .map(|title| title.to_lowercase().replace(' ', "-").replace(|c: char| c != '-' && !c.is_alphanumeric(), ""))
        .collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let (root, link) = (Path::new(env!("CARGO_MANIFEST_DIR")), Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap());
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs: Vec<_> = docs.filter(|path| path.extension().is_some_and(|it| it == "md")).collect();
    for name in docs.iter().map(|path| path.file_name().unwrap().display()) {
        assert!(include_str!("../README.md").contains(&format!("(docs/{name})")), "the README leaves out {name}");
    }
    for page in docs.iter().chain([&root.join("README.md")]) {
        for found in link.captures_iter(&fs::read_to_string(page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |anchor: &str| anchors(&fs::read_to_string(&target).unwrap()).iter().any(|it| it == anchor);
            let leads = target.exists() && found.get(2).is_none_or(|anchor| has(anchor.as_str()));
            assert!(leads, "{}: {} leads nowhere", page.display(), &found[0]);
        }
    }
}

#[test]
#[should_panic(expected = "but it printed")]
fn a_transcript_that_is_wrong_fails() {
    let page = "```console\n$ printf 'CC-%s CC-%s' AAAAAA BBBBBB\nCC-7K3M9Q CC-7K3M9Q\n```";
    transcript::run(page, &[("", World::new().user("you"))]);
}
