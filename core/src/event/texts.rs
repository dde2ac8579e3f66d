//! The text in a body that a person or an agent chose: free text, topics, and the names of branches and paths.
//!
//! The credential check and redaction see only what is listed here. Every field of every body is named, so a new one
//! does not compile until it is listed, as text or as none. `docs/format.md` lists the same keys.

use super::{Body, authority::*, diff::*, memory::*, task::*};
use crate::{
    Topic,
    scope::{Fields, TaskRef},
    zones::ZoneClaim,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextKind {
    Prose,
    Topic,
    /// A path that a lesson cites. It is a [`TextKind::Name`] too.
    Citation,
    /// A branch, or any path.
    Name,
}

/// Is given each text of the `wanted` kind, after its JSON pointer.
struct Visitor<'a> {
    wanted: TextKind,
    each: &'a mut dyn FnMut(&str, &mut String),
}

/// A text, or an option or a list of texts.
trait Text {
    fn visit_text(&mut self, pointer: &str, visitor: &mut Visitor);
}

/// A body or a part of one, whose fields may be texts.
trait HasTexts {
    fn visit(&mut self, pointer: &str, visitor: &mut Visitor);
}

/// Lists each struct's fields. Before the `;` come those with text, each with its [`TextKind`], or `Nested` for another
/// listed struct, and with `as` if its JSON key differs. After it come those with none, such as ids and counts.
macro_rules! fields {
    ($($type:ident { $($field:ident $(as $key:literal)?: $kind:ident),*; $($other:ident),* })+) => {$(
        impl HasTexts for $type {
            fn visit(&mut self, _pointer: &str, _visitor: &mut Visitor) {
                // If rustc asks for `..` here, a struct has a field that is missing from the list below. Add it there.
                let Self { $($field,)* $($other: _,)* } = self;
                $(fields!(@visit $kind, $field, &format!("{_pointer}/{}", [$($key,)? stringify!($field)][0]), _visitor);)*
            }
        }
    )+};
    (@visit Nested, $field:ident, $pointer:expr, $visitor:ident) => {
        $field.visit($pointer, $visitor)
    };
    (@visit $kind:ident, $field:ident, $pointer:expr, $visitor:ident) => {
        if $visitor.wanted == TextKind::$kind {
            $field.visit_text($pointer, $visitor);
        }
    };
}

fields! {
    Filing { fields: Nested, note: Prose; key }
    Scoping { fields: Nested, note: Prose; }
    Fields {
        title: Prose, goal: Prose, non_goals: Prose, acceptance_criteria: Prose, affected_zones: Nested,
        topics: Topic, after: Nested;
        priority, quality_gate, mode
    }
    ZoneClaim { ; id, mode }
    TaskRef { ; subject, id }
    Note { text: Prose; }
    Start { branch: Name, zones: Nested, carried: Name, note: Prose; base, mode, ttl, ends }
    Renewal { note: Prose; grant, ttl }
    Observation { paths: Name, reverted: Name, resolved: Name, shown: Name; stream, mutations, blocks }
    Observations { observed: Nested; }
    Ending { note: Prose, observed: Nested; ends }
    Evidence { location: Prose; hash, by, at }
    Submission { diff: Nested, observed: Nested, evidence: Nested, guard_change: Prose, note: Prose; ends }
    Exception { text: Prose; kind, owner, at }
    Lesson { topic: Topic, text: Prose; position }
    Closing {
        diff: Nested, evidence: Nested, exceptions: Nested, guard_change: Prose,
        overridden as "override": Prose, lessons: Nested, note: Prose;
        on_merge, grant, ends, mode, mutations, blocks
    }
    Ask { branch: Name, reason: Prose, alternative: Prose, paths: Name; zone, mode }
    Approval { break_glass: Prose; request, ttl }
    Denial { reason: Prose; request }
    ImportedTask {
        fields: Nested, branch: Name, history: Nested, touched: Name, record: Prose, audit: Prose;
        id, state, owner, created
    }
    ImportedStep { note: Prose; at, state }
    Diff { files: Nested, unlisted: Nested, steps: Nested; source, base, head }
    ChangedFile { path: Name, before: Nested; status, blob, zones, observed, mode, path_hex, edit }
    Entry { ; mode, blob }
    Unlisted { ; files, zones, digest, changes }
    Claim { text: Prose, cites: Nested; position }
    Feeding { topic: Topic, claims: Nested; always }
    Review { topic: Topic, lessons: Nested; action }
    LessonRef { ; event, position }
    Redaction { ; event, field, offset, length }
    ImportedPlaybook { topic: Topic, record: Prose; }
    Proposal { title: Prose, consequence: Prose, suggestion: Prose, evidence: Prose, source: Prose; finding }
    Ruling { grounds: Prose; accepted }
    ImportedDecision { title: Prose, record: Prose; id, file, status, date }
    Founding { founder: Nested, policy: Nested; }
    Enrolment { keys: Nested; email }
    EnrolledKey { ; key, role, consent, passphrase }
    Admission { member: Nested; admin, promotes }
    Removal { ; keys, stands, retires }
    // `zones` is a copy of a file that is committed anyway.
    Policy { ; format, mode, zones, max_ttl, memory_grants, requires, protected_keys }
}

impl HasTexts for ContentAsk {
    fn visit(&mut self, pointer: &str, visitor: &mut Visitor) {
        let Self { ask, content, zones: _ } = self;
        ask.visit(pointer, visitor);
        content.visit(&format!("{pointer}/content"), visitor);
    }
}

impl HasTexts for Citation {
    fn visit(&mut self, pointer: &str, visitor: &mut Visitor) {
        match self {
            Self::Path(path) if matches!(visitor.wanted, TextKind::Citation | TextKind::Name) => {
                path.visit_text(&format!("{pointer}/path"), visitor);
            }
            Self::Path(_) | Self::Task { subject: _, id: _ } => {}
        }
    }
}

impl HasTexts for Body {
    fn visit(&mut self, pointer: &str, visitor: &mut Visitor) {
        let data: &mut dyn HasTexts = match self {
            Self::Founded(it) => &mut **it,
            Self::Admitted(it) => it,
            Self::Removed(it) => it,
            Self::Published(it) => &mut **it,
            Self::JoinRequested(it) => it,
            Self::Filed(it) => &mut **it,
            Self::TaskImported(it) => &mut **it,
            Self::Scoped(it) => &mut **it,
            Self::Noted(it) => it,
            Self::Started(it) => &mut **it,
            Self::Renewed(it) => it,
            Self::Observed(it) => it,
            Self::Paused(it) | Self::Canceled(it) => it,
            Self::Submitted(it) => &mut **it,
            Self::Requested(it) => it,
            Self::ContentRequested(it) => &mut **it,
            Self::Approved(it) => it,
            Self::Denied(it) => it,
            Self::Redacted(it) => it,
            Self::Closed(it) => &mut **it,
            Self::Proposed(it) => &mut **it,
            Self::DecisionImported(it) => &mut **it,
            Self::Decided(it) => it,
            Self::Fed(it) => it,
            Self::PlaybookImported(it) => it,
            Self::Reviewed(it) => it,
            Self::Unreadable(_) => return,
        };
        data.visit(pointer, visitor);
    }
}

impl<T: HasTexts> HasTexts for Option<T> {
    fn visit(&mut self, pointer: &str, visitor: &mut Visitor) {
        self.iter_mut().for_each(|it| it.visit(pointer, visitor));
    }
}

impl<T: HasTexts> HasTexts for Vec<T> {
    fn visit(&mut self, pointer: &str, visitor: &mut Visitor) {
        self.iter_mut().enumerate().for_each(|(at, it)| it.visit(&format!("{pointer}/{at}"), visitor));
    }
}

impl Text for String {
    fn visit_text(&mut self, pointer: &str, visitor: &mut Visitor) {
        if !self.is_empty() {
            (visitor.each)(pointer, self);
        }
    }
}

impl Text for Topic {
    fn visit_text(&mut self, pointer: &str, visitor: &mut Visitor) {
        let mut name = self.to_string();
        name.visit_text(pointer, visitor);
        *self = name.parse().unwrap_or_else(|_| self.redacted());
    }
}

impl<T: Text> Text for Option<T> {
    fn visit_text(&mut self, pointer: &str, visitor: &mut Visitor) {
        self.iter_mut().for_each(|it| it.visit_text(pointer, visitor));
    }
}

impl<T: Text> Text for Vec<T> {
    fn visit_text(&mut self, pointer: &str, visitor: &mut Visitor) {
        self.iter_mut().enumerate().for_each(|(at, it)| it.visit_text(&format!("{pointer}/{at}"), visitor));
    }
}

impl Body {
    /// Each free text, after its JSON pointer.
    pub fn prose(&self) -> Vec<(String, String)> {
        self.texts(TextKind::Prose)
    }

    /// Each text of one kind, after its JSON pointer.
    pub(crate) fn texts(&self, wanted: TextKind) -> Vec<(String, String)> {
        let mut found = Vec::new();
        let each = &mut |pointer: &str, text: &mut String| found.push((pointer.into(), text.clone()));
        self.clone().visit("", &mut Visitor { wanted, each });
        found
    }

    /// The same body, with each text of one kind put through `change`.
    pub(crate) fn with_texts(mut self, wanted: TextKind, change: impl Fn(&str) -> String) -> Self {
        self.visit("", &mut Visitor { wanted, each: &mut |_, text| *text = change(text) });
        self
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The strings under `keys`, found in the JSON as `docs/format.md` describes.
    fn under(keys: &str, skipped: &str, value: &Value, pointer: &str, is_wanted: bool) -> Vec<(String, String)> {
        let is_in = |list: &str, key: &str| list.split_whitespace().any(|it| it == key);
        let down = |key: &str, item, is_wanted| under(keys, skipped, item, &format!("{pointer}/{key}"), is_wanted);
        match value {
            Value::String(text) if is_wanted && !text.is_empty() => vec![(pointer.into(), text.clone())],
            Value::Array(items) => {
                items.iter().enumerate().flat_map(|(at, it)| down(&at.to_string(), it, is_wanted)).collect()
            }
            Value::Object(map) => map
                .iter()
                .filter(|(key, _)| !is_in(skipped, key))
                .flat_map(|(key, it)| down(key, it, is_in(keys, key)))
                .collect(),
            _ => Vec::new(),
        }
    }

    #[test]
    fn the_texts_are_those_that_the_format_lists() {
        let prose = "acceptance_criteria alternative audit break_glass consequence evidence goal grounds guard_change \
            location non_goals note override reason record source suggestion text title";
        let names = "branch carried path paths resolved reverted shown touched";
        let (id, at, x) = ("a".repeat(64), "2026-01-01T00:00:00.000000Z", ["x"]);
        let diff = json!({"source": "history", "files": [{"path": "x", "status": "A"}]});
        let seen =
            json!([{"stream": id, "mutations": 1, "blocks": 0, "paths": x, "reverted": x, "resolved": x, "shown": x}]);
        let evidence = json!([{"location": "x", "at": at}]);
        let fields = json!({"title": "x", "goal": "x", "non_goals": "x", "acceptance_criteria": x, "topics": x});
        let written = json!({
            "task.submitted": {"ends": [], "diff": diff, "observed": seen, "evidence": evidence, "guard_change": "x", "note": "x"},
            "task.closed": {"ends": [], "mode": "memory", "diff": diff, "mutations": 0, "blocks": 0, "evidence": evidence,
                "exceptions": [{"kind": "k", "text": "x", "owner": "o", "at": at}], "guard_change": "x", "override": "x",
                "lessons": [{"topic": "x", "text": "x", "position": 0}], "note": "x"},
            "task.imported": {"id": "CC-1", "fields": fields, "state": "todo", "branch": "x", "touched": x,
                "history": [{"state": "todo", "note": "x"}], "record": "x", "audit": "x"},
            "access.requested": {"zone": "z", "mode": "write", "branch": "x", "reason": "x", "alternative": "x", "content": diff},
            "playbook.fed": {"topic": "x", "claims": [{"text": "x", "cites": [{"path": "x"}], "position": 0}]},
            "decision.proposed": {"title": "x", "consequence": "x", "suggestion": "x", "evidence": x, "source": "x"},
        });
        let written = written.as_object().unwrap().iter().map(|(kind, data)| Body::parse(kind, &data.to_string()));
        let written: Vec<_> = written.inspect(|body| assert_ne!(body.kind(), "unknown", "{body:?}")).collect();
        let random = (0..5).flat_map(|seed| crate::testing::random(seed, 60).events).map(|event| event.body);
        for body in random.chain(written).filter(|body| body.event_ref() != crate::EventRef::Authority) {
            let json = serde_json::to_value(&body).unwrap();
            for (kind, keys, skipped) in [
                (TextKind::Prose, prose, "diff content observed"),
                (TextKind::Citation, "path", "diff content observed"),
                (TextKind::Topic, "topic topics", ""),
                (TextKind::Name, names, ""),
            ] {
                assert_eq!(body.texts(kind), under(keys, skipped, &json, "", false), "{json}");
            }
        }
    }
}
