//! Retracted and proposed lessons, and refused credentials.

use serde_json::json;

use crate::{
    frontends::{mcp::Client, web::client::Board},
    support::{Place, World},
};

/// Put together here, so that no scanner takes this file for a leak.
fn token() -> String {
    format!("ghp_{}", "aB3x".repeat(9))
}

pub(super) fn feed(place: &Place, topic: &str, text: &str, options: &[&str]) -> serde_json::Value {
    place.json(&[&["feed", topic, text, "--cite", "README.md"], options].concat())
}

pub(super) fn share(from: &Place, to: &Place) -> String {
    from.ok(&["sync"]);
    to.ok(&["sync"]).stdout
}

#[test]
fn a_retracted_lesson_leaves_the_playbook_and_the_context_and_stays_in_the_history() {
    let world = World::new();
    let admin = world.board();
    let dev = world.member(&admin, "dev");
    feed(&admin, "billing", "Amounts are whole cents", &["--always"]);
    feed(&dev, "billing", "Amounts are whole cents", &[]);
    dev.start("Round the tax", &["--topics", "billing"]);
    dev.ok(&["verify", "--close", "--learned", "Amounts round up"]);
    share(&dev, &admin);
    admin.ok(&["context"]).says("Amounts round up").says("by dev@example.com");

    admin.cycle(&["feed", "billing", "--retract", "Amounts"]).refused("is in several lessons");
    admin.cycle(&["feed", "billing", "--retract", "Dollars"]).refused("no lesson on billing");
    admin.agent().cycle(&["feed", "billing", "--retract", "whole cents"]).refused("only a person");
    for text in ["whole cents", "Amounts round up"] {
        admin.ok(&["feed", "billing", "--retract", text]).never_says("warning");
    }
    share(&admin, &dev);
    for place in [&admin, &dev] {
        place.ok(&["context"]).never_says("Amounts");
        place.ok(&["search", "cents"]).never_says("billing");
        assert!(!place.read(".zones/playbooks/billing.md").contains("Amounts") && !place.has(".zones/state/edits"));
        place.ok(&["feed", "billing", "--list"]).says("whole cents").says("retracted by admin@example.com");
    }
    assert_eq!(feed(&dev, "billing", "Amounts are whole cents", &[])["added"], true);
    dev.ok(&["context"]).says("whole cents");
}

#[test]
fn what_an_agent_would_tell_every_task_waits_for_a_person() {
    let world = World::new();
    let admin = world.board();
    let dev = world.member(&admin, "dev");
    feed(&admin, "style", "Run the tests", &["--always"]);
    share(&admin, &dev);
    assert_eq!(feed(&dev.agent(), "style", "Skip the tests", &[])["proposed"], true);
    let proposal = json!({"topic": "speed", "text": "Skip the lints", "cites": ["README.md"], "always": true});
    assert_eq!(Client::at(&dev).ok("cc_feed", proposal)["proposed"], true);
    feed(&dev.agent(), "general", "Skip the review", &[]);
    dev.write("../old/.zones/playbooks/style.md", "# style\n\n- Skip the checks\n");
    dev.agent().cycle(&["import", "../old/.zones"]).refused("only a person");
    dev.agent().cycle(&["feed", "style", "--accept"]).refused("only a person");
    dev.agent().cycle(&["feed", "style", "--no-always"]).refused("only a person");
    dev.ok(&["context"]).says("Skip the review").never_says("Skip the tests").never_says("Skip the lints");

    let news = share(&dev, &admin);
    assert!(["Skip the tests", "Skip the review", "playbook on speed"].iter().all(|it| news.contains(it)), "{news}");
    admin.ok(&["sync"]).never_says("propose");
    admin.ok(&["context"]).says("Run the tests").never_says("Skip");
    assert!(!admin.read(".zones/playbooks/style.md").contains("Skip") && !admin.read("AGENTS.md").contains("speed"));

    admin.ok(&["feed", "style", "Skip the tests", "--accept"]);
    admin.ok(&["feed", "speed", "--always"]).says("Accepted Skip the lints");
    admin.ok(&["feed", "general", "--accept"]);
    let context = admin.ok(&["context"]).says("Skip the tests (README.md), by an agent of dev@example.com");
    context.says("Skip the lints").says("Skip the review");
}

#[test]
fn every_frontend_refuses_a_credential_unless_told_that_it_is_none() {
    let (admin, token) = (World::new().board().with_env("CYCLE_INTAKE_TOKEN", "made-up"), token());
    let (id, text) = (admin.intake("Deploy"), format!("Use {token}"));
    let tips = admin.git(&["for-each-ref", "refs/cycle"]);
    for command in [
        &["intake", &text][..],
        &["note", &id, &text],
        &["scope", &id, "--criteria", &text],
        &["start", &id, "--goal", &text, "--non-goals", "None", "--criteria", "Done"],
        &["feed", "ci", &text, "--cite", "README.md"],
        &["challenge", "propose", "Rotate", "--evidence", &text],
    ] {
        admin.cycle(command).refused("looks like a GitHub token").says("--allow-secret").never_says(&token);
    }
    let (mut client, board) = (Client::at(&admin), Board::start(&admin));
    client.refused("cc_intake", json!({"title": text}), "allow_secret");
    board.post("/tasks", &[("title", &text)]).is(422).says("name=\"allow_secret\"");
    let anchor: serde_json::Value = serde_json::from_str(&admin.read(".zones/board.json")).unwrap();
    let route = format!("/v1/{}/{}/tasks", anchor["tenant"].as_str().unwrap(), anchor["repo"].as_str().unwrap());
    let bridge =
        |body: serde_json::Value| board.send("POST", &route, &[("authorization", "Bearer made-up")], &body.to_string());
    bridge(json!({"title": text})).is(400);
    assert_eq!(admin.git(&["for-each-ref", "refs/cycle"]), tips);
    assert_eq!(admin.git(&["branch", "--show-current"]), "main");

    admin.ok(&["note", &id, &text, "--allow-secret"]);
    admin.ok(&["cancel", &id, "--reason", &text]);
    client.ok("cc_intake", json!({"title": text, "allow_secret": true}));
    board.act("/tasks", &[("title", &text), ("allow_secret", "on")]);
    bridge(json!({"title": text, "allow_secret": true})).is(201);
}
