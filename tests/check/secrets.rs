//! A secret inside another zone needs both zones: in the hook, the close, `check` and `audit`.

use serde_json::{Value, json};

use super::{PASSES, findings, invoice::land, push};
use crate::support::{Place, World};

const SECRET: &str = "src/billing/.env";

/// Starts a task that declares billing, on a new branch, and writes the secret behind the hook's back.
fn write_secret(dev: &Place) {
    dev.git(&["switch", "--quiet", "--create", "work"]);
    dev.start("Billing", &["--here", "--zone", "billing"]);
    dev.write(SECRET, "TOKEN=made-up\n");
}

fn audited(place: &Place) -> Vec<Value> {
    let report = place.cycle(&["audit", "--format", "json"]).json();
    report["changes"].as_array().unwrap().iter().map(|it| json!([it["zone"], it["covered"]])).collect()
}

#[test]
fn declaring_the_wider_zone_does_not_open_it() {
    let dev = World::new().governed();
    write_secret(&dev);
    let zones = dev.json(&["zones", SECRET]);
    let ids: Vec<_> = zones[0]["zones"].as_array().unwrap().iter().map(|zone| &zone["id"]).collect();
    assert_eq!(ids, ["billing", "secrets"]);
    dev.hook("Read", json!({"file_path": dev.dir.join(SECRET)})).exits(2).says("zone secrets");
    dev.edit(SECRET, "TOKEN=other\n").exits(2).says("zone secrets");
    dev.edit("src/billing/invoice.rs", "new\n").ok();
    dev.cycle(&["verify", "--close"]).refused("zone secrets");

    dev.ok(&["submit"]);
    push(&dev, "work");
    assert_eq!(findings(&dev, &[]), [format!("zone {SECRET}")]);
    land(&dev);
    assert!(audited(&dev).contains(&json!(["secrets", false])));
}

#[test]
fn the_sign_offs_of_both_zones_cover_it() {
    let world = World::new();
    let admin = world.project();
    let zones = cycle_core::testing::ZONES.replace("medium, owner: owner@", "medium, owner: admin@");
    admin.write(".zones/zones.yml", &zones);
    admin.set_up(&["--mode", "governance"]);
    let (owner, bot) = (world.member(&admin, "owner"), world.clone_as("bot"));
    bot.write(SECRET, "TOKEN=made-up\n");
    push(&bot, "rotate");
    let sign_off = |place: &Place| {
        place.git(&["fetch", "--quiet"]);
        _ = [&["sync"][..], &["sign-off", "rotate", "--yes"], &["sync"]].map(|command| place.ok(command));
    };
    sign_off(&admin);
    assert_eq!(findings(&bot, &[]), [format!("sign_off {SECRET}")]);
    sign_off(&owner);
    assert_eq!(findings(&bot, &[]), PASSES);
    land(&bot);
    assert_eq!(audited(&bot), [json!(["billing", true]), json!(["secrets", true])]);
}

#[test]
fn what_landed_under_a_record_of_a_release_stays_covered() {
    for format in [1, 2] {
        let dev = World::new().frozen(&format!("{format}/secret.bundle"));
        dev.git(&["switch", "--quiet", "work"]);
        assert_eq!(findings(&dev, &[]), [format!("zone {SECRET}")], "it has yet to land");
        land(&dev);
        assert_eq!(audited(&dev), [json!(["billing", true]), json!(["secrets", true])]);
    }
}
