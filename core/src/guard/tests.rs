//! The decision, on signed histories.

use super::*;
use crate::{
    EventId, Span,
    authority::Gap,
    event::Policy,
    testing::{History, ZONES, answered, user, zone_map},
    zones::{self, Case, ZoneMap},
};

/// What `dev` meets on the branch `work`. Git ignores `target/`, `.env` and Claude Code's local settings.
struct Scene {
    history: History,
    branch: Option<&'static str>,
    local: Result<ZoneMap, Failure>,
    gap: Option<Gap>,
    fault: bool,
}

impl Scene {
    fn new(mode: Mode) -> Self {
        Self { history: History::team(mode), branch: Some("work"), local: Ok(zone_map()), gap: None, fault: false }
    }

    /// The task and its grant.
    fn start(&mut self, by: &str, zones: &[&str]) -> (EventId, EventId) {
        let task = self.history.file(&user(by).machine, answered("A task", zones));
        (task, self.history.start(&user(by).machine, task, "work"))
    }

    fn rule(&self, path: &str, access: Access) -> Judgement {
        let board = self.history.board();
        let (roster, tasks) = (board.authority.now(), Vec::from_iter(board.tasks().cloned()));
        let standing = match self.branch {
            _ if self.fault => GrantState::Fault { why: "the disk failed".into(), fix: "cycle status".into() },
            Some(branch) => GrantState::of(&tasks, branch, Some(user("dev").machine.id()), roster),
            None => GrantState::Vacant,
        };
        let maps = Maps::new(roster, self.local.as_ref().map(Some).map_err(Clone::clone), self.gap, Case::Sensitive);
        let guard =
            Guard { maps, mode: roster.mode(), branch: self.branch, standing: &standing, now: self.history.clock };
        guard.decide(path, access, || path.starts_with("target/") || path.ends_with(".env") || path.contains(".local."))
    }

    /// The failed check, or `ok`.
    fn check(&self, path: &str, access: Access) -> &'static str {
        self.rule(path, access).verdict.map_or_else(|failure| failure.check.as_str(), |()| "ok")
    }

    fn write(&self, path: &str) -> &'static str {
        self.check(path, Access::Write)
    }

    fn read(&self, path: &str) -> &'static str {
        self.check(path, Access::Read)
    }

    fn fix(&self, path: &str) -> String {
        self.rule(path, Access::Write).verdict.unwrap_err().fix.unwrap()
    }
}

#[test]
fn without_a_task_only_open_reads_and_ignored_unzoned_writes_pass() {
    for mode in Mode::ALL {
        let scene = Scene::new(*mode);
        assert_eq!(["src/a.rs", "target/a", ".env"].map(|path| scene.write(path)), ["no_task", "ok", "no_task"]);
        assert_eq!(["src/a.rs", "migrations/1.sql", ".env"].map(|path| scene.read(path)), ["ok", "ok", "no_task"]);
    }
}

#[test]
fn the_command_for_no_task_is_whole() {
    let mut scene = Scene::new(Mode::Governance);
    assert_eq!(scene.fix("src/a.rs"), format!("{} --here", grant_state::START));
    assert_eq!(scene.fix("src/billing/a.rs"), format!("{} --here --zone billing", grant_state::START));
    scene.branch = None;
    assert_eq!(scene.fix("src/a.rs"), format!("{} --base HEAD", grant_state::START));
}

#[test]
fn the_command_takes_up_the_branchs_own_task() {
    let (mut scene, dev) = (Scene::new(Mode::Memory), user("dev").machine);
    let (task, grant) = scene.start("dev", &[]);
    let id = scene.history.task(task).id;
    scene.history.pause(&dev, task, grant);
    assert_eq!(scene.fix("a"), format!("cycle start {id}"));
    let grant = scene.history.start(&dev, task, "work");
    scene.history.submit(&dev, task, grant, &["a"]);
    assert_eq!(scene.fix("a"), format!("cycle start {id} --reason 'what the review asked for'"));
    scene.history.close(&dev, task, &["a"]);
    assert!(scene.fix("a").ends_with("--here"));
}

#[test]
fn a_grant_is_for_one_holder_one_branch_and_a_time() {
    let mut scene = Scene::new(Mode::Memory);
    scene.start("owner", &[]);
    assert_eq!(scene.write("a"), "held");
    let (task, grant) = scene.start("dev", &[]);
    assert_eq!(scene.write("a"), "ok");
    scene.history.clock = scene.history.clock.plus(Span::hours(9));
    assert_eq!([scene.write("a"), scene.read("a"), scene.write("target/a")], ["expired", "ok", "ok"]);
    scene.history.renew(&user("dev").machine, task, grant);
    assert_eq!(scene.write("a"), "ok");
    scene.branch = Some("other");
    assert_eq!(scene.write("a"), "no_task");
}

#[test]
fn reserved_files_are_closed_under_any_grant() {
    for mode in Mode::ALL {
        let mut scene = Scene::new(*mode);
        scene.start("dev", &[]);
        for path in [".zones/state/x", ".ZONES/Board.json", ".zones/audit/CC-1.md", ".git", "lib/.git/config"] {
            assert_eq!([scene.write(path), scene.read(path)], ["reserved", "ok"], "{path}");
        }
        for path in [".gitignore", ".github/ci.yml", ".zones/statement.md"] {
            assert_eq!(scene.write(path), "ok", "{path}");
        }
    }
    assert!(Reserved::Key.allows(Access::Read).is_err());
}

#[test]
fn a_memory_grant_relaxes_zones_only_while_the_board_is_whole() {
    let mut scene = Scene::new(Mode::Memory);
    scene.start("dev", &[]);
    assert_eq!([scene.write("migrations/1.sql"), scene.read(".env"), scene.write(".mcp.json")], ["ok"; 3]);
    scene.gap = Some(Gap::Behind);
    let checks = ["migrations/1.sql", ".mcp.json", "a"].map(|path| scene.write(path));
    assert_eq!(checks, ["behind", "guard_file", "ok"]);
}

#[test]
fn governance_opens_what_was_declared_or_approved() {
    let (mut scene, owner) = (Scene::new(Mode::Governance), user("owner").person);
    let (task, _) = scene.start("dev", &["billing"]);
    assert_eq!(
        [scene.write("src/billing/a.rs"), scene.write("migrations/1.sql"), scene.read(".env")],
        ["ok", "zone", "zone"]
    );
    let request = scene.history.ask(&user("dev").machine, task, "schema", "work");
    scene.history.approve(&owner, task, request);
    let Judgement { verdict, trace } = scene.rule("migrations/1.sql", Access::Write);
    assert_eq!(
        (verdict, trace[0].as_str(), trace[2].as_str()),
        (Ok(()), "it is in zone schema", "the grant opens schema to write")
    );
    scene.history.deny(&owner, task, request);
    assert_eq!(scene.write("migrations/1.sql"), "zone");
}

#[test]
fn a_guard_file_opens_only_through_a_published_zone() {
    let mut scene = Scene::new(Mode::Governance);
    assert_eq!(scene.write(".claude/settings.local.json"), "guard_file");
    let map = format!("{ZONES}  - {{id: guard, risk: low, owner: owner@example.com, paths: [.mcp.json, .claude/**]}}");
    let map = zones::parse(&map).unwrap().map;
    scene.local = Ok(map.clone());
    scene.start("dev", &["guard"]);
    assert_eq!(scene.write(".mcp.json"), "guard_file");
    scene.history.publish(&user("admin").person, Policy::new(Mode::Governance, map));
    assert_eq!([scene.write(".mcp.json"), scene.write(".zones/zones.yml")], ["ok", "guard_file"]);
    scene.start("dev", &[]);
    assert_eq!(scene.write(".mcp.json"), "zone");
}

#[test]
fn the_map_on_disk_never_loosens_and_a_broken_one_closes_only_zones() {
    let mut scene = Scene::new(Mode::Governance);
    scene.start("dev", &["billing"]);
    scene.local = Ok(ZoneMap::default());
    assert_eq!(scene.write("migrations/1.sql"), "zone");
    scene.local = Err(zones::parse("zones: 3").unwrap_err().into());
    assert_eq!([scene.write("src/billing/a.rs"), scene.write("src/a.rs")], ["zone_map", "ok"]);
}

#[test]
fn a_fault_stops_every_write_and_opens_no_read() {
    let scene = Scene { fault: true, ..Scene::new(Mode::Memory) };
    assert_eq!(
        [scene.write("a"), scene.write("target/a"), scene.read(".env"), scene.read("a")],
        ["fault", "fault", "fault", "ok"]
    );
}
