//! Only the board's remote gets events, unless the user names another.

use super::event_refs;
use crate::support::{Place, Run, World};

/// A board with an unshared event, and an empty repository that is its remote `public`.
fn with_public_remote() -> (Place, Place) {
    let admin = World::new().board();
    admin.git(&["init", "--quiet", "--bare", "../public.git"]);
    admin.git(&["remote", "add", "public", "../public.git"]);
    admin.intake("Private");
    let public = admin.at("../public.git");
    (admin, public)
}

fn push(place: &Place, args: &[&str]) -> Run {
    place.commit("Work");
    place.run("git", &[&["push", "--quiet"], args].concat()).ok()
}

pub(super) fn is_shared(place: &Place) -> bool {
    event_refs(place) == event_refs(&place.world.remote())
}

#[test]
fn another_remote_gets_no_events_however_the_push_names_it() {
    let (admin, public) = with_public_remote();
    push(&admin, &["public", "main"]).says("not to the board's remote, origin");
    push(&admin, &["../public.git", "main"]);
    push(&admin, &["--set-upstream", "public", "main"]);
    admin.ok(&["doctor", "--fix"]);
    push(&admin, &[]);
    admin.git(&["branch", "--set-upstream-to", "origin/main"]);
    admin.git(&["config", "remote.pushDefault", "public"]);
    push(&admin, &[]);
    assert_eq!(public.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    assert!(!is_shared(&admin));

    push(&admin, &["origin", "main"]).never_says("warning");
    assert!(is_shared(&admin));
    push(&admin, &[]).never_says("warning");
}

#[test]
fn a_push_url_of_another_repository_gets_no_events() {
    let (admin, public) = with_public_remote();
    admin.git(&["config", "remote.origin.pushurl", "../public.git"]);
    push(&admin, &[]).says("pushes to a different repository");
    admin.git(&["config", "--add", "remote.origin.pushurl", &admin.world.remote_url()]);
    push(&admin, &[]).never_says("warning");
    assert!(is_shared(&admin));

    admin.git(&["config", "--unset-all", "remote.origin.pushurl"]);
    admin.git(&["remote", "set-url", "--add", "origin", "../public.git"]);
    admin.intake("Also private");
    push(&admin, &[]);
    assert!(is_shared(&admin));
    assert_eq!(event_refs(&public), "");
}

#[test]
fn the_boards_remote_is_the_one_that_was_set_up_or_named() {
    let (admin, public) = with_public_remote();
    admin.git(&["remote", "rename", "origin", "team"]);
    admin.git(&["remote", "rename", "public", "origin"]);
    push(&admin, &["origin", "main"]).says("the board's remote, team");
    admin.git(&["config", "cycle.remote", "misspelt"]);
    push(&admin, &["origin", "main"]).says("git config cycle.remote NAME");
    assert_eq!(event_refs(&public), "");
    admin.git(&["config", "cycle.remote", "origin"]);
    push(&admin, &["origin", "main"]);
    assert_eq!(event_refs(&public), event_refs(&admin));
}

#[test]
fn one_repository_over_two_protocols_is_one_remote() {
    let admin = World::new().board();
    admin.intake("Waiting");
    // Only the hook's choice is tested: with no protocol allowed, git connects to nothing.
    let admin = admin.with_env("GIT_ALLOW_PROTOCOL", "none");
    admin.git(&["remote", "set-url", "origin", "https://host.example/team/app"]);
    for (push_url, outcome) in [
        ("git@host.example:team/app.git", "the push goes on"),
        ("ssh://git@HOST.example:2222/team/app.git/", "the push goes on"),
        ("git@host.example:fork/app.git", "a different repository"),
        ("git@mirror.example:team/app.git", "a different repository"),
    ] {
        admin.git(&["config", "remote.origin.pushurl", push_url]);
        admin.ok(&["sync", "--from-hook", "origin"]).says(outcome);
    }
}

#[test]
fn a_branch_that_tracks_another_remote_does_not_move_the_board() {
    let (admin, public) = with_public_remote();
    let dev = admin.world.member(&admin, "dev");
    push(&admin, &["--set-upstream", "public", "main"]);
    admin.intake("Also private");
    assert_eq!(admin.json(&["sync"])["remote"], "origin");
    dev.intake("Of dev");
    dev.ok(&["sync"]);
    assert_eq!(admin.json(&["pull"])["received"], 1);
    admin.git(&["remote", "set-url", "--add", "origin", "../public.git"]);
    admin.intake("Past a second push URL");
    admin.ok(&["sync"]).says("origin");
    assert!(is_shared(&admin) && event_refs(&public).is_empty());

    admin.git(&["config", "remote.origin.pushurl", "../public.git"]);
    admin.intake("Past a fork");
    admin.cycle(&["sync"]).refused("git config cycle.remote origin");
    admin.git(&["config", "cycle.remote", "misspelt"]);
    admin.cycle(&["sync"]).refused("git config cycle.remote NAME");
    assert_eq!(event_refs(&public), "");
    admin.ok(&["sync", "public"]);
    assert_eq!(event_refs(&public), event_refs(&admin));
}

#[test]
fn a_fork_finds_the_board_where_its_branch_comes_from() {
    let world = World::new();
    world.board();
    let dev = world.clone_with("dev", &["--origin", "upstream"]);
    dev.git(&["init", "--quiet", "--bare", "../fork.git"]);
    dev.git(&["remote", "add", "origin", "../fork.git"]);
    dev.ok(&["pair"]);
    assert_eq!(dev.json(&["sync"])["remote"], "upstream");
}

/// The refs of a repository, apart from its branches.
fn other_refs(place: &Place) -> Vec<String> {
    let names = place.git(&["for-each-ref", "--format=%(refname)"]);
    names.lines().filter(|name| !name.starts_with("refs/heads/")).map(str::to_owned).collect()
}

#[test]
fn a_push_that_would_send_the_events_elsewhere_is_stopped() {
    let (admin, public) = with_public_remote();
    for args in [
        &["--mirror", "public"][..],
        &["--mirror", "../public.git"],
        &["public", "refs/*:refs/*"],
        &["public", "refs/cycle/tasks:refs/heads/notes"],
        &["public", "refs/cycle-remotes/*:refs/copies/*"],
    ] {
        admin.run("git", &[&["push"], args].concat()).refused("would send the board's events");
    }
    assert_eq!(public.git(&["for-each-ref"]), "");
    admin.ok(&["sync"]);
    admin.git(&["push", "--quiet", "--mirror", "origin"]);
    admin.ok(&["sync", "public"]);
    admin.git(&["push", "--quiet", "public", "--delete", "refs/cycle/tasks"]);
}

#[test]
fn the_commands_that_a_stopped_mirror_prints_run_as_they_are() {
    let settings = [("remote.public.mirror", "true", "public"), ("remote.origin.url", "../public.git", "origin")];
    for (key, value, remote) in settings {
        let (admin, public) = with_public_remote();
        admin.git(&["config", "--add", key, value]);
        let stopped = admin.run("git", &["push", "--mirror", remote]).refused("to mirror the code alone");
        let commands: Vec<_> = stopped.stderr.lines().filter(|line| line.starts_with("  git ")).collect();
        admin.run("sh", &["-c", commands[0]]).ok();
        assert_eq!(public.git(&["rev-parse", "main"]), admin.git(&["rev-parse", "main"]));
        assert!(other_refs(&public).is_empty());
        admin.run("sh", &["-c", commands[1]]).ok();
        admin.git(&["push", "--quiet", "--mirror", remote]);
        assert_eq!(event_refs(&public), event_refs(&admin));
    }
}
