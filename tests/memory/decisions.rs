//! `challenge`, and the order of work: `--after` and `list --ready`.

use serde_json::{Value, json};

use crate::{
    support::{ANSWERS, Place, World},
    work::closing::ask,
};

fn each(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().into()).collect()
}

fn open(place: &Place) -> Vec<String> {
    each(&place.json(&["challenge"])["open"], "finding")
}

fn tip(place: &Place) -> String {
    place.git(&["rev-parse", "refs/cycle/decisions"])
}

#[test]
fn anyone_proposes_and_only_a_persons_ruling_makes_a_file() {
    let admin = World::new().board();
    let guest = admin.world.clone_as("guest");
    guest.ok(&["pull"]);
    let propose = ["challenge", "propose", "Keep money in cents", "--evidence", "- a cent \u{1b}[2Jwent missing"];
    let id = guest.json(&propose)["id"].as_str().unwrap().to_owned();
    assert_eq!(guest.json(&propose)["id"], json!(id));
    guest.cycle(&["challenge", "propose", " "]).refused("the title is empty");
    guest.ok(&["pair"]);
    guest.cycle(&["challenge", "accept", &id]).refused("a guest may not");
    guest.ok(&["sync"]);

    admin.ok(&["sync"]);
    admin.ok(&["pull", "--write-missing"]);
    assert!(!admin.has(".zones/decisions"));
    admin.ok(&["challenge"]).says(&id).says("guest@example.com (guest)").never_says("\u{1b}");
    admin.agent().cycle(&["challenge", "accept", &id]).refused("only a person");
    admin.cycle(&["challenge", "accept", "D-UUU"]).refused("cycle challenge --all");

    let file = format!(".zones/decisions/{id}-keep-money-in-cents.md");
    let reject = ["challenge", "reject", &id[2..6].to_lowercase(), "--reason", "Too late"];
    assert_eq!(admin.json(&reject)["record"], json!(file));
    assert_eq!(admin.json(&reject)["rulings"].as_array().unwrap().len(), 1);
    assert_eq!(admin.git(&["diff", "--cached", "--name-only"]), file);
    admin.cycle(&["challenge", "propose", "keep money in cents"]).refused("Too late");
    admin.ok(&["challenge"]).says("No proposal is open");

    admin.ok(&["challenge", "accept", &id]).never_says("warning");
    admin.ok(&["sync"]);
    guest.ok(&["sync"]);
    assert!(admin.read(&file).contains("Status: accepted") && guest.read(&file) == admin.read(&file));
    guest.ok(&["show", &id[..5]]).says("Too late").says("accepted");
    assert_eq!(each(&guest.json(&["challenge", "--all"]), "status"), ["accepted"]);
    guest.cycle(&["show", "D-UUU"]).refused("no decision");
}

#[test]
fn a_finding_is_raised_once_across_clones_and_never_after_a_rejection() {
    let admin = World::new().governed();
    let dev = admin.world.member(&admin, "dev");
    admin.git(&["rm", "--quiet", "-r", "migrations"]);
    assert!(open(&admin).is_empty(), "the trunk still has the zone's files");
    admin.commit("Drop the migrations");
    admin.git(&["push", "--quiet"]);
    dev.git(&["pull", "--quiet"]);
    dev.write(".git/info/exclude", "migrations/\n");
    dev.write("migrations/local.sql", "");
    assert!(open(&dev).is_empty(), "an ignored file is in the zone");
    std::fs::remove_dir_all(dev.dir.join("migrations")).unwrap();

    let guest = admin.world.clone_as("guest");
    guest.cycle(&["challenge"]).refused("not fetched");
    guest.ok(&["pull"]);
    assert_eq!(each(&guest.json(&["challenge"])["unraised"], "finding"), ["unmatched:schema"]);

    let id = each(&admin.json(&["challenge"])["open"], "id").remove(0);
    let raised = tip(&admin);
    admin.ok(&["challenge"]).says(&id).never_says("[new]");
    assert_eq!(tip(&admin), raised);
    dev.agent().ok(&["challenge"]).says(&id).says("[new]");
    admin.ok(&["challenge", "reject", &id]);
    for place in [&admin, &dev, &admin] {
        place.ok(&["sync"]);
    }
    assert!(open(&dev).is_empty() && open(&admin).is_empty());
    assert_eq!(each(&dev.json(&["challenge", "--all"]), "status"), ["rejected"]);
    admin.ok(&["fsck"]);
}

#[test]
fn the_record_raises_findings_whose_commands_work() {
    let admin = World::new().board();
    admin.ok(&["protect", "migrations/**", "--zone", "schema", "--risk", "high"]);
    admin.ok(&["mode", "governance"]);
    admin.commit("Govern");
    for round in 0..5 {
        admin.start(&format!("Task {round}"), &["--here"]);
        admin.ok(&["approve", &ask(&admin, "schema")]);
        admin.write(&format!("app/[id]/page{round}.ts"), "new");
        admin.ok(&["verify", "--close"]);
        admin.commit("Work");
    }
    let raised = admin.json(&["challenge"])["open"].take();
    assert_eq!(each(&raised, "finding"), [r"unzoned:app/\[id]/**", "always-approved:schema"]);
    assert_eq!(raised[0]["evidence"].as_array().unwrap().len(), 5);
    for suggestion in each(&raised, "suggestion") {
        admin.run("sh", &["-c", suggestion.split('`').nth(1).unwrap()]).ok();
    }
    assert_eq!(admin.json(&["zones", "app/[id]/page0.ts"])[0]["zones"][0]["id"], "app-id");
    assert_eq!(admin.json(&["zones"])["zones"][0]["risk"], "medium");
    assert_eq!(admin.json(&["challenge"])["open"][0]["outdated"], true);

    admin.write(".zones/zones.yml", "zones: [");
    admin.ok(&["challenge"]).says("the record was not examined").says("always approved").never_says("outdated");
}

fn todo(place: &Place, title: &str, options: &[&str]) -> String {
    let id = place.intake(title);
    place.ok(&[&["scope", &id], &ANSWERS[..], options].concat());
    id
}

fn ready(place: &Place) -> Vec<String> {
    each(&place.json(&["list", "--ready"]), "title")
}

#[test]
fn ready_tasks_wait_for_nothing_open_and_come_by_priority() {
    let dev = World::new().board();
    dev.intake("Unanswered");
    let (first, dropped) =
        (todo(&dev, "First", &["--priority", "low"]), todo(&dev, "Dropped", &["--priority", "high"]));
    let last = todo(&dev, "Last", &["--priority", "urgent", "--after", &first, "--after", &dropped]);
    todo(&dev, "Plain", &[]);
    assert_eq!(ready(&dev), ["Dropped", "First", "Plain"]);
    let after_last = todo(&dev, "After last", &["--after", &last]);
    dev.cycle(&["scope", &first, "--after", &after_last]).refused("loop");
    dev.cycle(&["scope", &first, "--after", &first]).refused("loop");

    dev.ok(&["start", &first, "--here"]);
    assert_eq!(ready(&dev), ["Dropped", "Plain"]);
    dev.write("README.md", "done");
    dev.ok(&["verify", "--close"]);
    assert_eq!(ready(&dev), ["Dropped", "Plain"]);
    dev.ok(&["cancel", &dropped, "--reason", "Not needed"]);
    assert_eq!(ready(&dev), ["Last", "Plain"]);
}

#[test]
fn a_loop_made_in_two_clones_is_named_and_can_be_cut() {
    let admin = World::new().board();
    let (a, b) = (todo(&admin, "A", &[]), todo(&admin, "B", &[]));
    let dev = admin.world.member(&admin, "dev");
    admin.ok(&["scope", &a, "--after", &b]);
    dev.ok(&["scope", &b, "--after", &a]);
    admin.ok(&["sync"]);
    dev.ok(&["sync"]);
    let c = todo(&dev, "C", &["--after", &a]);
    dev.ok(&["list", "--ready"]).says("No task is ready");
    dev.ok(&["show", &a]).says(&format!("cycle scope {a} --no-after"));
    dev.ok(&["show", &c]).never_says("loop");
    dev.ok(&["scope", &a, "--no-after"]);
    assert_eq!(ready(&dev), ["A"]);
}
