//! `cycle search`.

use serde_json::{Value, json};

use crate::support::{Place, World};

fn titles(place: &Place, query: &str) -> Vec<String> {
    let hits = place.json(&["search", "--", query]);
    hits.as_array().unwrap().iter().map(|hit| hit["title"].as_str().unwrap().into()).collect()
}

fn file(place: &Place, tasks: impl IntoIterator<Item = Value>) {
    let lines: String = tasks.into_iter().map(|task| format!("{task}\n")).collect();
    place.cycle_with(&["intake", "--from", "-"], lines).ok();
}

#[test]
fn it_finds_tasks_records_playbooks_and_decisions() {
    let dev = World::new().board();
    let id = dev.start("Round totals", &[]);
    dev.write("src/billing/tax_rates.rs", "x\n");
    dev.ok(&["verify", "--close", "--learned", "Amounts are whole cents"]);
    dev.ok(&["feed", "money", "Never keep cents in a float", "--cite", "src/lib.rs"]);
    let decision = dev.json(&["challenge", "propose", "Show cents everywhere"])["id"].clone();

    let hits = dev.json(&["search", "cents"]);
    let found: Vec<_> = hits.as_array().unwrap().iter().map(|hit| &hit["id"]).collect();
    assert_eq!(found, [&decision, &json!("money"), &json!(id)]);
    assert_eq!((&hits[0]["status"], &hits[2]["state"]), (&json!("proposed"), &json!("done")));
    assert_eq!(hits[2]["snippet"], "Amounts are whole cents");
    for query in ["billing/tax_rates.rs", &id, &id.to_lowercase()[..6], &id[3..]] {
        assert_eq!(titles(&dev, query), ["Round totals"], "{query}");
    }
    assert_eq!(titles(&dev, decision.as_str().unwrap()), ["Show cents everywhere"]);
    assert!(titles(&dev, "tax_rates/billing").is_empty());
    dev.ok(&["search", "whole", "cents"]).says(&format!("{id} (Done)")).says("  Amounts are whole cents");
    assert_eq!(dev.json(&["search", "cents", "--limit", "1"]).as_array().unwrap().len(), 1);
}

#[test]
fn case_accents_and_syntax_are_ignored_in_any_script() {
    let dev = World::new().board();
    let cases = [
        ("Re\u{301}sume\u{301} upload", "RÉSUMÉ"),
        ("Straße in Łódź", "strasse lodz"),
        ("Διόρθωση λάθους", "ΛΑΘΟΥΣ"),
        ("Учёт времени", "учет"),
        ("請求書の丸め誤差を修正", "誤差"),
        ("修复OAuth登录", "oauth 登录"),
        ("แก้ไขใบแจ้งหนี้", "แจ้งหนี้"),
        ("결제를 고친다", "결제"),
        ("Send a reminder", "reminders"),
        ("Migration runner", "migr run"),
        ("Cats NOT dogs", "cats NOT (dogs* \""),
        ("Title: near \u{1b}[31m", "-title: NEAR( ^"),
    ];
    file(&dev, cases.map(|(title, _)| json!({"title": title})));
    for (title, query) in cases {
        assert_eq!(titles(&dev, query), [title], "{query}");
    }
    for query in ["cats OR reminder", "差誤", "*", "'; DROP TABLE search; --", &"word ".repeat(5000)] {
        assert!(titles(&dev, query).is_empty(), "{query}");
    }
    dev.ok(&["search", "near"]).never_says("\u{1b}");
    dev.cycle(&["search", " "]).refused("nothing to search for");
}

#[test]
fn an_old_title_beats_hundreds_of_newer_matches() {
    let dev = World::new().board();
    let old = json!({"title": "Invoice rounding", "goal": "Keep cents"});
    let newer = |n| json!({"title": format!("Move invoice report {n}"), "goal": "The rounding of cents stays"});
    file(&dev, [old].into_iter().chain((0..520).map(newer)));
    for query in ["invoice", "rounding", "invoice rounding cents", "roun"] {
        assert_eq!(titles(&dev, query)[0], "Invoice rounding", "{query}");
    }
}

#[test]
fn it_follows_a_new_title_and_marks_a_guest() {
    let world = World::new();
    let admin = world.board();
    let guest = world.clone_as("guest");
    let id = guest.intake("Paint the shed");
    guest.ok(&["scope", &id, "--title", "Paint the long fence"]);
    guest.ok(&["sync"]);
    admin.ok(&["sync"]);
    assert!(titles(&guest, "shed").is_empty());
    assert_eq!(titles(&guest, "paint"), ["Paint the long fence"]);
    admin.ok(&["search", "fence"]).says("[guest]");
    world.clone_as("newcomer").cycle(&["search", "fence"]).refused("cycle pull");
}
