//! `feed`, `seed`, and the citations that `doctor` watches.

use serde_json::json;

use crate::support::{Place, World};

const BILLING: &str = ".zones/playbooks/billing.md";

fn feed(place: &Place, text: &str) {
    place.ok(&["feed", "billing", text, "--cite", "src/billing/invoice.rs"]);
}

#[test]
fn a_claim_cites_what_exists_or_writes_nothing() {
    let a = World::new().board();
    a.write(".git/info/exclude", &(a.read(".git/info/exclude") + "/local.txt\n"));
    a.write("local.txt", "");
    a.cycle(&["feed", "billing", "Cents"]).refused("no task to cite");
    a.cycle(&["feed", "billing", " ", "--cite", "src"]).refused("the claim is empty");
    a.cycle(&["feed", "billing", "--always"]).refused("no playbook on billing");
    let cites = ["gone.rs", "CC-ZZZZZZ", "../out", "local.txt"].map(|cite| ["--cite", cite]).concat();
    let refused = a.cycle(&[&["feed", "../x", "Cents"], &cites[..]].concat()).refused("is not a topic");
    refused.says("gone.rs").says("CC-ZZZZZZ").says("outside the repository").says("nothing that git would commit");
    assert!(!a.has(".zones/playbooks") && a.git(&["for-each-ref", "refs/cycle/playbooks"]).is_empty());

    let id = a.start("Round", &[]);
    let fed = a.json(&["feed", "Billing", "Round once"]);
    assert_eq!((&fed["cites"], &fed["records"]), (&json!([id]), &json!([BILLING])));
    let again = ["feed", "billing", "Cents\n# <b>", "--cite", "billing/invoice.rs:12", "--cite", &id.to_lowercase()];
    assert_eq!([(); 2].map(|()| a.at("src").json(&again)["added"].clone()), [true, false]);
    assert!(
        a.read(BILLING).ends_with(&format!("- Round once ({id})\n- Cents # &lt;b> (src/billing/invoice.rs, {id})\n"))
    );
}

#[test]
fn the_block_names_a_playbook_while_it_is_always_on() {
    let a = World::new().board();
    let before = a.read("AGENTS.md");
    a.ok(&["feed", "billing", "Cents", "--cite", "src", "--always"]).says("Every task");
    assert!(a.read("AGENTS.md").contains(BILLING));
    a.ok(&["feed", "billing", "--no-always"]);
    assert_eq!(a.read("AGENTS.md"), before);
}

#[test]
fn a_guests_claim_waits_until_it_is_admitted() {
    let world = World::new();
    let (admin, guest) = (world.board(), world.clone_as("guest"));
    guest.ok(&["sync"]);
    guest.cycle(&["feed", "billing", "Cents", "--cite", "src", "--always"]).refused("only a member");
    guest.ok(&["feed", "billing", "Cents", "--cite", "src"]).says("wait until an admin admits you");
    let paired = guest.json(&["pair"]);
    admin.ok(&["sync"]);
    assert!(!guest.has(BILLING) && !admin.has(BILLING));
    admin.ok(&["members", "add", "guest@example.com", "--key", paired["fingerprint"].as_str().unwrap(), "--yes"]);
    admin.ok(&["sync"]);
    assert!(admin.read(BILLING).ends_with("- Cents (src)\n"));
}

#[test]
fn two_clones_feed_offline_and_merge_with_no_conflict() {
    let world = World::new();
    let a = world.board();
    let b = world.member(&a, "b");
    // In the first round both sides add the file, and git merges before the events have met.
    for (round, syncs_first) in [(1, false), (2, true)] {
        let before = if a.has(BILLING) { a.read(BILLING) } else { String::new() };
        for (place, name) in [(&a, "a"), (&b, "b")] {
            feed(place, &format!("From {name}, {round}"));
            place.commit("Feed");
        }
        let sides = a.read(BILLING) + &b.read(BILLING);
        a.git(&["push", "--quiet"]);
        a.ok(&["sync"]);
        if syncs_first {
            b.ok(&["sync"]);
            b.git(&["pull", "--quiet"]);
        } else {
            b.git(&["fetch", "--quiet", "--refmap=", "origin", "main"]);
            b.git(&["merge", "--quiet", "FETCH_HEAD"]);
        }
        let merged = b.read(BILLING);
        assert!(merged.starts_with(&before) && sides.lines().all(|line| merged.contains(line)), "{merged}");
        assert_eq!((merged.matches("\n- ").count(), merged.matches("# billing").count()), (2 * round, 1), "{merged}");

        b.ok(&["pull"]).never_says("warning");
        b.commit("Render");
        b.git(&["push", "--quiet"]);
        b.ok(&["sync"]);
        a.git(&["pull", "--quiet"]);
        a.ok(&["pull"]);
        assert_eq!((a.read(BILLING), a.git(&["status", "--porcelain"])), (b.read(BILLING), String::new()));
    }
}

#[test]
fn seed_writes_only_when_told_and_only_once() {
    let a = World::new().board();
    a.ok(&["seed", "--yes"]).says("Nothing was found to cite");
    a.write("go.mod", "module example.com/shop\n");
    a.write("package.json", "{");
    let change = |n: usize| {
        ["src/lib.rs", "README.md"].iter().for_each(|path| a.write(path, &n.to_string()));
        a.commit("Change both");
    };
    (0..5).for_each(change);
    a.ok(&["seed"]).says("example.com/shop").says("Nothing was written").says("nothing is drawn from package.json");
    assert!(!a.has(".zones/playbooks"));
    assert_eq!(a.json(&["seed", "--topics", "build", "--yes"])["records"], json!([".zones/playbooks/build.md"]));
    a.at("src").ok(&["seed", "--yes"]).says("5 of its last 5 commits").says("1 claim to 1 playbook");

    let tip = a.git(&["rev-parse", "refs/cycle/playbooks"]);
    change(5);
    a.ok(&["seed", "--yes"]).says("Nothing to add");
    assert_eq!(a.git(&["rev-parse", "refs/cycle/playbooks"]), tip);
}

#[test]
fn a_drafts_claims_are_dropped_if_a_citation_fails() {
    let a = World::new().board();
    let draft = json!({"claims": [
        {"topic": "billing", "text": "Cents", "cites": ["src/billing/"]},
        {"topic": "billing", "text": "Cents", "cites": ["src/billing"]},
        {"topic": "billing", "text": "Half made up", "cites": ["README.md", "src/tax.rs"]},
        {"topic": "auth", "text": "Uncited"},
        {"topic": "../x", "text": "Astray", "cites": ["README.md"]},
    ]});
    let seed = |input: &str| a.at("src").cycle_with(&["seed", "--from", "-", "--yes"], input);
    seed("{\"claims\": [").refused("the draft cannot be read");
    seed(r#"{"claims": [{"topic": "a", "text": "b", "cites": ["c"]}]}"#).refused("every claim");
    let run = seed(&format!("\u{feff}{draft:#}").replace('\n', "\r\n")).ok().says("1 claim to 1 playbook");
    run.says("dropped: \"Half made up\": the citation \"src/tax.rs\"").says("\"Uncited\"").says("\"Astray\"");
    assert!(a.read(BILLING).ends_with("\n\n- Cents (src/billing)\n") && !a.has(".zones/playbooks/auth.md"));
    seed(&draft.to_string()).ok().says("Nothing to add");
}

#[test]
fn doctor_lists_a_stale_citation_until_a_later_claim_explains_it() {
    let a = World::new().board();
    feed(&a, "Cents");
    a.cycle(&["doctor"]).says("no playbook has a stale citation");
    std::fs::rename(a.dir.join("src/billing/invoice.rs"), a.dir.join("src/bill.rs")).unwrap();
    a.cycle(&["doctor"]).says("billing cites src/billing/invoice.rs, which is not here");
    a.ok(&["feed", "billing", "`src/billing/invoice.rs` is now src/bill.rs", "--cite", "src/bill.rs"]);
    a.cycle(&["doctor"]).says("no playbook has a stale citation");
}
