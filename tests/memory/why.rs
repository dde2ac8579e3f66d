//! `why`: who changed a path, under what permission, and who agreed.

use serde_json::json;

use crate::{support::World, work::closing::ask};

#[test]
fn why_names_the_task_the_grant_and_who_agreed() {
    let dev = World::new().governed();
    let id = dev.start("Reminders", &["--zone", "billing"]);
    let request = ask(&dev, "schema");
    dev.ok(&["approve", &request, "--break-glass", "The owner is away"]);
    for path in ["migrations/0002 é.sql", "src/billing/remind.rs", "src/billing.rs"] {
        dev.edit(path, "new").ok();
    }
    dev.ok(&["submit"]);
    dev.ok(&["why", "src/billing.rs"]).says("has not passed the closing gate");
    dev.ok(&["verify", "--close"]);
    dev.ok(&["sync"]);

    // A clone with no key.
    let reader = dev.world.clone_as("reader");
    reader.cycle(&["why", "migrations"]).refused("not fetched");
    reader.ok(&["pull"]);
    let why = reader.at("src").json(&["why", "../migrations/0002 é.sql"]);
    let (change, zone) = (&why["changes"][0], &why["changes"][0]["zones"][0]);
    assert_eq!((&why["zones"], &change["id"], &change["record"]), (&json!(["schema"]), &json!(id), &json!("audit")));
    assert_eq!(
        (&change["grant"]["holder"], &change["grant"]["mode"]),
        (&json!("admin@example.com"), &json!("governance"))
    );
    assert_eq!((&zone["basis"], &zone["approvals"][0]["request"]), (&json!("approved"), &json!(request)));
    reader.ok(&["why", "migrations/"]).says("added by an approval").says("breaking the glass: The owner is away");
    let folder = reader.json(&["why", "./src/billing"])["changes"][0].take();
    assert_eq!(folder["files"], json!([{"path": "src/billing/remind.rs", "status": "A", "observed": true}]));
    assert_eq!(folder["zones"], json!([{"zone": "billing", "basis": "declared", "declared": true, "approvals": []}]));
}

#[test]
fn why_lists_the_latest_first_and_says_what_it_left_out() {
    let dev = World::new().board();
    let ids = ["One", "Two"].map(|title| {
        let id = dev.start(title, &["--here"]);
        dev.write("README.md", title);
        dev.ok(&["verify", "--close"]);
        dev.commit(title);
        id
    });
    let why = dev.json(&["why", "."]);
    assert_eq!((&why["changes"][0]["id"], &why["changes"][1]["id"]), (&json!(ids[1]), &json!(ids[0])));
    dev.ok(&["why", "README.md", "--limit", "1"]).says("1 more task").says("No hook observed").never_says(&ids[0]);
    dev.ok(&["why", "READ"]).says("No submitted or closed task");
    dev.cycle(&["why", "../elsewhere"]).refused("outside the repository");
}
