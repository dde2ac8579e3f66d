use super::*;
use crate::{DecisionStatus, Priority, State};

fn files(given: &[(&str, &str)]) -> Vec<File> {
    let file = |(path, text): &(&str, &str)| {
        File::new(path.split('/').next().unwrap().parse().unwrap(), (*path).into(), text.as_bytes()).unwrap()
    };
    given.iter().map(file).collect()
}

fn records(given: &[(&str, &str)]) -> Vec<ImportEvent> {
    read(&files(given), &["schema".parse().unwrap(), "billing".parse().unwrap()]).unwrap().records
}

fn task(text: &str) -> (ImportedTask, Vec<String>) {
    let ImportEvent { body: Body::TaskImported(task), remarks, .. } = records(&[("tasks/CC-1.md", text)]).remove(0)
    else {
        panic!("not a task")
    };
    (*task, remarks)
}

#[test]
fn a_title_is_text_whether_or_not_it_is_yaml() {
    for title in ["a: b", "[API] fix #12", "\"Save\" is slow", "`x` & *y", "{a}", "> 5 s to load", "'tis", "1.10"] {
        assert_eq!(task(&format!("---\ntitle: {title}\nstate: Done\n---\n")).0.fields.title.unwrap(), title);
    }
    for (written, title) in
        [(r#""a \"b\"""#, "a \"b\""), ("'it''s'", "it's"), (">-\n  a\n  b", "a b"), ("a\n  b", "a b")]
    {
        assert_eq!(task(&format!("---\ntitle: {written}\n---\n")).0.fields.title.unwrap(), title);
    }
    assert_eq!(task("# CC-1 · One: two\n").0.fields.title.unwrap(), "One: two");
}

#[test]
fn prose_in_the_zones_line_declares_nothing() {
    for (line, claims) in [
        ("schema (write), billing (read)", "schema:write, billing:read"),
        ("`schema` (read, write) and billing.", "schema:write, billing:write"),
        ("- auth:read\n- schema (write — one table, no data)", "auth:read, schema:write"),
        ("billing (write). Maybe more, later", "billing:write"),
        ("None (unprotected paths).", ""),
        ("None; schema (write) was considered", ""),
        ("schema is left alone, docs, tests (mostly)", ""),
    ] {
        let found = task(&format!("# T\n## Affected zones\n{line}\n")).0.fields.affected_zones.unwrap();
        assert_eq!(text::list(&found), claims, "{line}");
    }
}

#[test]
fn sections_and_history_are_read_as_people_write_them() {
    let (task, remarks) = task(
        "---\nstate: Parked\npriority: High # for now\ntopics:\n  - API design\n  - db\ncreated: 01/02/2026\n---\n\
         ## Goal\nOne\n```\n## Non-goals\n```\n## Mine\nOwn\n## Acceptance Criteria\n- [x] a\n  b\n2. c\n\n---\n\
         ## History\n| When | State | Note |\n|---|---|---|\n| 2026-11-11 UTC | Triage → Todo | a \\| b |\n\
         | 2026-11-12 09:30 UTC | Waiting | c |\n| soon | In Review |\n",
    );
    assert_eq!((task.fields.goal.unwrap().as_str(), task.fields.non_goals), ("One\n```\n## Non-goals\n```", None));
    assert_eq!(task.fields.acceptance_criteria.unwrap(), ["a b", "c"]);
    assert_eq!(text::list(task.fields.topics.unwrap()), "api-design, db");
    let row =
        |it: &crate::event::ImportedStep| format!("{:?} {} {}", it.at.map(crate::Time::minute), it.state, it.note);
    assert_eq!(
        task.history.iter().map(row).collect::<Vec<_>>(),
        [
            "Some(\"2026-11-11 00:00 UTC\") todo a | b",
            "Some(\"2026-11-12 09:30 UTC\") todo Waiting · c",
            "None in_review soon"
        ]
    );
    assert_eq!((task.state, task.fields.priority), (State::InReview, Some(Priority::High)));
    assert_eq!((task.created.unwrap().date().as_str(), remarks.len()), ("2026-11-11", 2));
}

#[test]
fn decisions_that_share_a_number_or_have_a_long_name_stay_apart() {
    let long = |end| format!("decisions/0002-{}{end}.md", "long-".repeat(20));
    let found = records(&[
        ("decisions/0001-a.md", "# 0001 — A: b\n- **Status:** Accepted, at last\n- Date: 2026-11-13 UTC\n"),
        (&long("a"), "# B\n"),
        (&long("b"), "# C\n"),
    ]);
    let [a, b, c] = [0, 1, 2].map(|n| match &found[n].body {
        Body::DecisionImported(decision) => decision,
        _ => panic!("not a decision"),
    });
    assert_eq!((a.id.as_str(), a.title.as_str(), a.status), ("0001", "A: b", DecisionStatus::Accepted));
    assert_eq!(a.date.unwrap().date(), "2026-11-13");
    assert!(b.id != c.id && b.subject() != c.subject());
}

#[test]
fn no_cut_of_a_record_panics_or_loses_text() {
    let whole =
        "---\ntitle: \"é\"\ncreated: 2026-11-1é\n---\n# É · é\n## Affected zones\né (é\n## History\n|é|\n|-|\n|é|é\n";
    for (cut, _) in whole.char_indices().skip(1) {
        for text in [&whole[..cut], &whole[cut..]].into_iter().filter(|text| !text.trim().is_empty()) {
            match read(&files(&[("tasks/CC-1.md", text)]), &[]) {
                Ok(_) => assert_eq!(task(text).0.record.unwrap().trim_end(), text.trim_end()),
                Err(refusal) => assert!(refusal.summary().starts_with("tasks/CC-1.md")),
            }
        }
    }
}

#[test]
fn half_of_a_task_that_was_imported_elsewhere_is_refused() {
    let view = format!("# CC-1\n\n<!-- cycle:view {} 0 -->\n", EventId::named("a", "b"));
    let found = records(&[("tasks/CC-1.md", &view), ("audit/CC-1.md", "# CC-1 — audit record\n")]);
    assert!(found[0].novelty(None).unwrap_err().message.contains("not here"));
}
