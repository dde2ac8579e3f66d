//! The index against the plain fold, and the questions that it answers.

use cycle_core::{
    Name, Priority, State,
    authority::Gap,
    event::ImportedTask,
    playbook::Playbook,
    task::Task,
    testing::{answered, random},
};

use super::*;
use crate::{HitKind, Order, peek};

#[track_caller]
pub(super) fn assert_equals_fold(store: &Store, history: &History) {
    let board = history.board();
    assert!(store.authority().accepted().eq(board.authority.accepted()));
    let mut expected: Vec<_> = board.tasks().cloned().collect();
    expected.sort_by_key(|task| (task.created, task.subject));
    let mut tasks = Vec::new();
    store.each_task(|task| Result::<_>::Ok(task).map(|task| tasks.push(task))).unwrap();
    assert_eq!(tasks, expected);
    let listed = store.tasks(&Query { order: Order::Oldest, ..Query::default() }).unwrap();
    assert_eq!(listed, expected.iter().map(Task::summary).collect::<Vec<_>>());
    for (state, count) in store.counts().unwrap() {
        assert_eq!(count, expected.iter().filter(|task| task.state == state).count());
    }
    assert_eq!(store.running().unwrap().len(), expected.iter().filter(|task| task.running().next().is_some()).count());
    for (topic, _) in store.topics().unwrap() {
        let fed = board.subjects.get(&topic.subject()).and_then(|folded| match &folded.state {
            Some(cycle_core::fold::Subject::Playbook(fed)) => Some(fed.clone()),
            _ => None,
        });
        let lessons =
            expected.iter().flat_map(|task| &task.lessons).filter(|lesson| lesson.topic == topic).cloned().collect();
        assert_eq!(store.playbook(&topic).unwrap(), Playbook::assemble(topic, fed, lessons, board.authority.now()));
    }
    let report = store.fsck().unwrap();
    assert_eq!((report.index_mismatch, report.problems.len()), (vec![], board.problems().count()));
}

#[test]
fn shuffled_and_duplicated_histories_give_the_index_of_a_fresh_fold() {
    for seed in 0..6 {
        let (sandbox, history, mut rng) = (Sandbox::new(), random(seed, 70), fastrand::Rng::with_seed(seed));
        let mut events = history.raw.clone();
        events.extend(history.raw.iter().filter(|_| rng.u8(..4) == 0).cloned());
        rng.shuffle(&mut events);
        let mut store = Store::open(sandbox.init("a"), history.anchor.clone()).unwrap();
        for batch in events.chunks(rng.usize(3..20)) {
            store.ingest(batch.iter().cloned()).unwrap();
        }
        assert_equals_fold(&store, &history);
        crate::index::Index::discard(store.repo()).unwrap();
        assert_equals_fold(&reopen(&store).unwrap(), &history);
    }
}

#[test]
fn a_copy_with_a_broken_signature_claims_no_id() {
    let (sandbox, mut history) = (Sandbox::new(), History::team(Mode::Memory));
    let mut store = holding(sandbox.init("a"), &history);
    history.file(&user("dev").machine, Fields::titled("Real"));
    let real = history.raw.last().unwrap().clone();
    let mut forged = serde_json::to_value(&real).unwrap();
    forged["signature"] = "0".repeat(128).into();
    store.ingest([serde_json::from_value(forged).unwrap()]).unwrap();
    assert!(titles(&store).is_empty());
    store.ingest([real]).unwrap();
    assert_eq!((titles(&store), store.fsck().unwrap().bad_commits.len()), (vec!["Real".into()], 1));
}

#[test]
fn lists_filter_order_and_page() {
    let (sandbox, mut history, dev) = (Sandbox::new(), History::team(Mode::Memory), user("dev").machine);
    let first = history.file(&dev, answered("First", &["billing"]));
    let after = Some(vec![history.task(first).reference()]);
    history.file(&dev, Fields { after, priority: Some(Priority::Urgent), ..answered("Second", &[]) });
    history.file(&user("owner").machine, Fields::titled("Third"));
    let mut store = holding(sandbox.init("a"), &history);
    let list = |store: &Store, query| {
        store.tasks(&query).unwrap().into_iter().map(|task| task.title).collect::<Vec<_>>().join(" ")
    };
    let all = Query::default;

    assert_eq!(list(&store, all()), "Second First Third");
    assert_eq!(list(&store, Query { order: Order::Newest, offset: 1, limit: Some(1), ..all() }), "Second");
    assert_eq!(list(&store, Query { states: vec![State::Triage], ..all() }), "Third");
    assert_eq!(list(&store, Query { zone: "billing".parse().ok(), title: Some("First".into()), ..all() }), "First");
    assert_eq!(list(&store, Query { owner: Some("Owner@example.com".into()), ..all() }), "Third");
    assert_eq!(list(&store, Query { ready: true, ..all() }), "First");

    history.start(&dev, first, "work");
    history.close(&dev, first, &["src/a.rs", "src2/b.rs"]);
    store.ingest(history.raw.iter().cloned()).unwrap();
    assert_eq!(list(&store, Query { ready: true, ..all() }), "Second");
    assert_eq!(store.latest_on_branch("work", 1).unwrap(), [history.task(first)]);
    assert_eq!(["src/a.rs", "src/", "", "sr"].map(|path| store.latest_touching(path, 9).unwrap().1), [1, 1, 1, 0]);
}

#[test]
fn a_path_gives_the_latest_records_whatever_was_noted_since() {
    let (sandbox, mut history, dev) = (Sandbox::new(), History::team(Mode::Memory), user("dev").machine);
    let [first, second, _] = ["First", "Second", "Idle"].map(|title| history.file(&dev, answered(title, &[])));
    for (task, branch, files) in [(second, "b", &["src/a.rs", "src/b.rs"]), (first, "a", &["src/a.rs", "docs/a.md"])] {
        history.start(&dev, task, branch);
        history.close(&dev, task, files);
    }
    let mut store = holding(sandbox.init("a"), &history);
    append(&mut store, Some(second), noting("Later")).unwrap();
    assert_eq!(store.latest_touching("src", 1).unwrap(), (vec![first], 2));
    assert_eq!(store.latest_touching("src/a.rs", 9).unwrap().0, [first, second]);
    assert_eq!(
        store.changes(first, "src").unwrap()[0].files.iter().map(|it| &it.path).collect::<Vec<_>>(),
        ["src/a.rs"]
    );
    assert!(store.changes(second, "docs").unwrap().is_empty());
    assert_eq!(store.tasks(&Query { has_record: true, ..Query::default() }).unwrap().len(), 2);
}

fn import(store: &mut Store, id: &str) {
    let id: Name = id.parse().unwrap();
    let (subject, fields) = (ImportedTask::subject(&id), Fields::titled("Old"));
    let (owner, branch, created, history, touched, record, audit) = Default::default();
    let task = ImportedTask { id, fields, state: State::Todo, owner, branch, created, history, touched, record, audit };
    append(store, Some(subject), Body::TaskImported(Box::new(task))).unwrap();
}

#[test]
fn ids_are_found_by_any_unique_prefix_and_grow_when_they_collide() {
    let sandbox = Sandbox::new();
    let mut store = holding(sandbox.init("a"), &History::team(Mode::Memory));
    let subject = file(&mut store, "New");
    let short = store.task(subject).unwrap().unwrap().id;
    assert_eq!(store.find_task(&short.as_str()[..5].to_lowercase()).unwrap().subject, subject);
    assert_eq!(checks(store.find_task("CC-")), ["unknown_id"]);

    let version = store.version();
    for id in ["UI-1", "UI-10", "UI-11", short.as_str()] {
        import(&mut store, id);
    }
    assert_eq!(store.find_task("ui-1").unwrap().id.as_str(), "UI-1");
    assert_eq!(checks(store.find_task("ui")), ["ambiguous_id"]);
    assert!(store.find_task(short.as_str()).unwrap().imported.is_some());
    let longer = store.summary(subject).unwrap().unwrap().id;
    assert_eq!((longer.as_str().len(), store.find_task(longer.as_str()).unwrap().id), (10, longer.clone()));
    assert!(store.changed_since(version).unwrap().contains(&subject));
}

#[test]
fn search_ignores_case_and_accents_and_knows_no_syntax() {
    let (sandbox, mut history, dev) = (Sandbox::new(), History::team(Mode::Memory), user("dev").machine);
    let task = history.file(&dev, Fields::titled("Tidy up"));
    history.note(&dev, task, "The café menu is NOT cached");
    history.file(&dev, Fields::titled("Café opening hours"));
    history.feed(&dev, "caching", "Invalidate on write", 0);
    history.propose(&dev, "Invalidate less");
    let store = holding(sandbox.init("a"), &history);
    let found = |text| store.search(text, 10).unwrap().into_iter().map(|hit| hit.title).collect::<Vec<_>>();

    assert_eq!(found("CAFE"), ["Café opening hours", "Tidy up"]);
    assert_eq!(found("cafe open"), ["Café opening hours"]);
    assert_eq!(found("\"menu NOT (cached*"), ["Tidy up"]);
    assert_eq!((found("menu hours").len(), store.related("menu hours", 5).unwrap().len()), (0, 1));
    assert!(found("title: - ^ \0").is_empty() && found(" ").is_empty());
    let kinds: Vec<_> = store.search("invalidate", 10).unwrap().into_iter().map(|hit| hit.kind).collect();
    assert_eq!(kinds, [HitKind::Decision, HitKind::Playbook]);
}

#[test]
fn a_keys_newest_events_are_one_for_each_subject() {
    let (sandbox, mut history, dev) = (Sandbox::new(), History::team(Mode::Memory), user("dev").machine);
    let task = history.file(&dev, Fields::titled("One"));
    history.note(&user("owner").machine, task, "Between");
    let last = history.note(&dev, task, "Last");
    assert_eq!(holding(sandbox.init("a"), &history).events_by(dev.id()).unwrap(), [last]);
}

#[test]
fn the_hook_sees_a_fetched_event_without_writing_and_gives_up_past_its_limit() {
    let (sandbox, dev) = (Sandbox::new(), user("dev").machine);
    let (_, mut a) = sandbox.team("");
    let mut history = History::team(Mode::Memory);
    let task = history.file(&dev, answered("Work", &["billing"]));
    let grant = history.start(&dev, task, "work");
    a.ingest(history.raw.iter().cloned()).unwrap();
    a.sync("origin").unwrap();
    let b = sandbox.teammate("b", "", a.anchor());
    crate::sync::install_refspec(b.repo(), "origin").unwrap();
    let look = |max_new| peek(b.repo(), b.anchor(), "work", &[], max_new).unwrap();
    assert_eq!((look(0).gap, look(0).tasks[0].task.running_ids()), (None, vec![grant]));

    history.pause(&dev, task, grant);
    a.ingest(history.raw.last().cloned()).unwrap();
    a.sync("origin").unwrap();
    git(b.repo(), "fetch");
    let tips = b.repo().tips().unwrap();
    assert_eq!((look(1).gap, &look(1).tasks[0].task), (None, &history.task(task)));
    assert_eq!((look(0).gap, look(0).tips), (Some(Gap::Behind), tips));

    crate::index::Index::discard(b.repo()).unwrap();
    assert_eq!((look(200).gap, &look(200).tasks[0].task), (None, &history.task(task)));
}
