//! Playbooks, decisions, the AGENTS.md block and exports.

use insta::assert_snapshot;

use super::*;
use crate::{
    Topic,
    decision::Decision,
    fold::Subject,
    playbook::Playbook,
    setup::markers,
    task::Task,
    views::{
        self,
        export::{self, Format},
        is_decision_of, is_playbook_of,
    },
};

fn playbook(history: &History) -> Playbook {
    let topic: Topic = "db".parse().unwrap();
    let Some(Subject::Playbook(fed)) = history.folded(topic.subject()).state else { panic!("no playbook") };
    Playbook::assemble(topic, Some(fed), Vec::new(), history.authority().now())
}

fn decision(history: &History, subject: EventId) -> Decision {
    let Some(Subject::Decision(decision)) = history.folded(subject).state else { panic!("no decision") };
    *decision
}

#[test]
fn a_playbook_only_grows() {
    let (mut history, dev) = (History::team(Mode::Memory), user("dev").machine);
    history.feed(&dev, "db", "Amounts are whole cents", 0);
    let (before, old) = (playbook(&history), views::playbook(&playbook(&history)));
    history.feed(&dev, "db", HOSTILE, 1);
    history.feed(&user("guest").machine, "db", "Not admitted", 2);
    let new = views::playbook(&playbook(&history));
    assert!(new.starts_with(&old) && is_playbook_of(&playbook(&history), &old) && !is_playbook_of(&before, &new));
    assert_inert(&new);
    assert_snapshot!(new);
}

#[test]
fn a_decision_keeps_every_ruling() {
    let (mut history, owner) = (History::team(Mode::Memory), user("owner").person);
    let subject = history.propose(&user("dev").machine, HOSTILE);
    history.decide(&owner, subject, true);
    let accepted = decision(&history, subject);
    history.decide(&owner, subject, false);
    let rejected = decision(&history, subject);
    let file = views::decision(&rejected);
    assert!(is_decision_of(&rejected, &views::decision(&accepted)) && !is_decision_of(&accepted, &file));
    assert_inert(&file);
    assert_snapshot!(format!("{}\n\n{file}", views::decision_path(&rejected)));
}

#[test]
fn the_block_in_each_mode() {
    for &mode in Mode::ALL {
        let block = views::block(History::found(mode).authority().now(), &["db".parse().unwrap()]);
        let file = markers::with_block(b"", &block).unwrap();
        assert_eq!(markers::block(&file), Ok(Some(block.as_bytes())));
        assert_snapshot!(format!("the_block_in_{mode}"), block);
    }
}

#[test]
fn the_block_stays_under_2560_bytes_with_its_zones() {
    let topics: Vec<Topic> = (0..1000).map(|number| format!("{number:064}").parse().unwrap()).collect();
    let block = views::block(History::found(Mode::Governance).authority().now(), &topics);
    let file = markers::with_block(b"", &block).unwrap();
    assert!(file.len() < 2560 && block.contains("992 more"), "{}", file.len());
}

fn exported(format: Format, tasks: &[Task], playbooks: &[Playbook], audits: bool) -> String {
    let mut board = export::Board::new(format, audits);
    tasks.iter().map(|task| board.task(task)).collect::<String>() + &board.finish(&[], playbooks)
}

#[test]
fn an_export_is_one_document() {
    let (mut history, first) = closed("Send reminders");
    let second = history.file(&user("guest").machine, Fields::titled(HOSTILE));
    history.feed(&user("dev").machine, "db", "Amounts are whole cents", 0);
    let (tasks, playbooks) = ([history.task(first), history.task(second)], [playbook(&history)]);
    assert_snapshot!(exported(Format::Markdown, &tasks, &playbooks, false));
    assert!(exported(Format::Markdown, &tasks, &playbooks, true).contains(&export::task(Format::Markdown, &tasks[0])));

    let json = |tasks, audits| {
        serde_json::from_str::<serde_json::Value>(&exported(Format::Json, tasks, &playbooks, audits)).unwrap()
    };
    assert_eq!(json(&tasks, true)["tasks"], serde_json::json!(tasks.each_ref().map(views::json::task)));
    assert_eq!(json(&tasks, false)["tasks"][0].get("audits"), None);
    assert_eq!(json(&[], false)["playbooks"][0]["bullets"][0]["cites"][0], "README.md");
}
