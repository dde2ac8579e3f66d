//! The zone map and the mode: editing, publishing, and files as people save them.

use cycle_core::testing::ZONES;
use serde_json::{Value, json};

use crate::support::{Place, World};

const FILE: &str = ".zones/zones.yml";

fn zone_of(place: &Place, path: &str) -> Value {
    place.json(&["zones", path])[0]["zones"][0]["id"].clone()
}

fn floor(place: &Place) -> Value {
    serde_json::from_str::<Value>(&place.read(".zones/board.json")).unwrap()["floor"].clone()
}

#[test]
fn governance_proposes_zones_from_the_tree_and_codeowners() {
    let admin = World::new().project();
    admin.write(".github/CODEOWNERS", "/migrations/ dba@example.com\n");
    admin.ok(&["init", "--mode", "governance"]).says("owned by dba@example.com").says("the owners of schema run");
    let schema = &admin.json(&["zones", "migrations"])[0]["zones"][0];
    assert_eq!((&schema["id"], &schema["owners"]), (&json!("schema"), &json!(["dba@example.com"])));
    assert_eq!(
        (zone_of(&admin.at("src"), "billing/new.rs"), zone_of(&admin, "README.md")),
        (json!("billing"), Value::Null)
    );
    assert_eq!(admin.json(&["zones"])["published"], true);
    admin.ok(&["zones"]).says("zone schema: no owner is a member yet");
    admin.cycle(&["zones", "../elsewhere"]).refused("outside the repository");
}

#[test]
fn a_map_means_the_same_however_it_was_saved() {
    let admin = World::new().project();
    let saved =
        format!("\u{feff}{ZONES}").replace('\n', "\r\n").replace("high", "High").replace("read-only", "read_only");
    let saved = saved.replace("owner@example", "Owner@Example").replace("migrations/**", "./migrations/**");
    admin.write(FILE, &saved);
    assert_eq!(admin.json(&["init"])["mode"], "governance");
    assert_eq!(admin.read(FILE), saved);
    admin.write(FILE, ZONES);
    assert_eq!(admin.json(&["zones"])["published"], true);
}

#[test]
fn a_broken_map_is_named_with_its_line_and_a_doubtful_one_is_warned_of() {
    let admin = World::new().project();
    let broken = ZONES.replace("risk: medium", "risk: middling");
    admin.write(FILE, &broken);
    admin.cycle(&["init"]).refused("line 5");
    admin.write(FILE, ZONES);
    admin.ok(&["init"]);
    admin.write(FILE, &broken);
    for command in [&["zones"][..], &["zones", "publish"], &["protect", "src/**", "--zone", "code"]] {
        admin.cycle(command).refused("line 5");
    }
    assert_eq!(admin.read(FILE), broken);
    let more =
        "  - {id: late, risk: low, owner: a@example.com, descripton: x, paths: [migrations/*.sql, nowhere/**]}\n";
    admin.write(FILE, &format!("{ZONES}{more}"));
    admin.ok(&["zones"]).says("descripton").says("nowhere/** matches no file").says("shadowed by schema");
}

#[test]
fn protect_and_dismiss_keep_comments_and_publish_for_an_admin_alone() {
    let world = World::new();
    let admin = world.board();
    let dev = world.member(&admin, "dev");
    for place in [&dev, &admin.agent()] {
        place.ok(&["protect", "src/billing/**", "--zone", "billing"]).says("an admin (admin@example.com)");
        assert_eq!((zone_of(place, "src/billing/a.rs"), floor(place)), (json!("billing"), json!([])));
    }
    dev.cycle(&["zones", "publish"]).refused("ask admin@example.com");

    admin.write(FILE, &format!("# Ours.\n{}", admin.read(FILE)));
    let report =
        admin.json(&["protect", "migrations/**", "--zone", "schema", "--risk", "high", "--owner", "dev@example.com"]);
    assert_eq!((&report["published"], &report["zones"][1]["owners"]), (&json!(true), &json!(["dev@example.com"])));
    let first = floor(&admin);
    assert_eq!(admin.json(&["dismiss", "docs/**"])["published"], true);
    assert_eq!(admin.json(&["zones", "docs/a.md"])[0]["exempt"], true);
    assert!(first != json!([]) && floor(&admin) != first);
    assert!(admin.read(FILE).starts_with("# Ours.\n") && admin.read("AGENTS.md").contains("`schema` (high risk"));
    admin.cycle(&["dismiss", "migrations/**"]).refused("schema");
}

#[test]
fn a_path_as_the_shell_completes_it_is_not_published_as_a_pattern() {
    let admin = World::new().board();
    admin.at("src").cycle(&["protect", "billing/**", "--zone", "billing"]).refused("write it as 'src/billing/**'");
    admin.cycle(&["dismiss", admin.dir.join("src").to_str().unwrap()]).refused("write it as src");
    admin.at("src").ok(&["protect", "/src/billing", "--zone", "billing"]).says("not enforced");
}

#[test]
fn a_loosening_waits_for_zones_publish_and_rides_with_nothing_else() {
    let admin = World::new().governed();
    admin.start("Change the schema", &["--here"]);
    admin.write(FILE, &ZONES.lines().filter(|line| !line.contains("schema")).collect::<Vec<_>>().join("\n"));
    admin.ok(&["mode", "--max-ttl", "1d"]);
    admin.ok(&["protect", "docs/**", "--zone", "docs"]).says("waits: zone schema is removed");
    admin.edit("migrations/0002.sql", "").exits(2);
    admin.ok(&["zones", "publish"]).says("loosened: zone schema is removed");
    admin.edit("migrations/0002.sql", "").ok();

    let published = admin.git(&["rev-parse", "refs/cycle/authority"]);
    admin.ok(&["zones", "publish"]);
    assert_eq!(admin.git(&["rev-parse", "refs/cycle/authority"]), published);
    assert_eq!(admin.json(&["mode"])["max_ttl_seconds"], 86400);
}

#[test]
fn a_memory_grant_outlives_the_switch_and_later_publishes_but_not_its_renewal() {
    let admin = World::new().project();
    admin.write(FILE, ZONES);
    admin.set_up(&["--mode", "memory"]);
    admin.start("Begun in memory mode", &["--here"]);
    assert_eq!(admin.json(&["mode", "governance"])["memory_grants"], 1);
    assert!(admin.read("AGENTS.md").contains("**governance**") && floor(&admin) != json!([]));
    admin.ok(&["dismiss", "docs/**"]);
    admin.edit("migrations/0002.sql", "").ok();
    admin.ok(&["renew"]);
    admin.edit("migrations/0002.sql", "").exits(2);
}

#[test]
fn two_maps_published_at_once_both_apply_until_one_replaces_them() {
    let world = World::new();
    let admin = world.board();
    admin.at("..").git(&["clone", "--quiet", &world.remote_url(), "second"]);
    let second = admin.at("../second");
    second.ok(&["pair"]);
    second.ok(&["protect", "src/**", "--zone", "code"]);
    admin.ok(&["protect", "migrations/**", "--zone", "schema"]);
    second.ok(&["sync"]);
    admin.ok(&["sync"]);
    assert_eq!(zone_of(&admin, "src/lib.rs"), "code");
    admin.cycle(&["mode", "governance"]).refused("cycle zones publish");
    admin.ok(&["zones", "publish"]).says("zone code is removed");
    admin.ok(&["mode", "governance"]);
}

#[test]
fn the_proposal_closes_ignored_secrets_and_doctor_names_later_ones() {
    let admin = World::new().project();
    admin.write(".gitignore", ".env*\n*.env\n/secrets/\nnode_modules/\n");
    let found = [".env.qa", "secrets/gcp.json"];
    found.iter().chain(&["node_modules/a.env"]).for_each(|path| admin.write(path, "made-up\n"));
    admin.set_up(&["--mode", "governance"]);
    assert_eq!(found.map(|path| zone_of(&admin, path)), ["secrets"; 2]);
    admin.ok(&["doctor"]).never_says("named like");

    _ = ["src/billing/stripe.env", "src/login.rs"].map(|path| admin.write(path, "made-up\n"));
    admin.ok(&["doctor"]).says("cycle protect src/billing/stripe.env --zone secrets").says("in no zone: src/login.rs");
    admin.ok(&["protect", "src/billing/stripe.env", "--zone", "secrets"]);
    admin.ok(&["dismiss", "src/login.rs"]);
    admin.ok(&["doctor"]).never_says("named like");
}

#[test]
fn a_person_puts_a_stricter_zone_inside_a_wider_one() {
    let admin = World::new().governed();
    let protect = |risk| ["protect", "src/billing/refunds/**", "--zone", "refunds", "--risk", risk];
    admin.cycle(&protect("low")).refused("only a stricter zone");
    admin.agent().cycle(&protect("high")).refused("person");
    assert_eq!(admin.json(&protect("high"))["published"], true);
    admin.start("Billing", &["--here", "--zone", "billing"]);
    admin.edit("src/billing/refunds/a.rs", "new\n").exits(2).says("zone refunds");
    admin.edit("src/billing/a.rs", "new\n").ok();
}
