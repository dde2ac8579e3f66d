//! The inputs of a page: which one it is, and who is viewing it.

use cycle_core::{Check, Refusal, State};
use serde::Deserialize;

/// A page. A task is named by its id, as typed.
#[derive(Clone, Debug)]
pub(crate) enum Route {
    Board(Filters),
    New,
    Task(String),
    Review(String),
    Audit(String),
    Inbox,
    Coverage(Period),
    Zones,
    Playbooks,
    Settings,
}

impl Route {
    /// Where it is served.
    pub(crate) fn path(&self) -> String {
        match self {
            Self::Board(filters) => filters.path(),
            Self::New => "/new".into(),
            Self::Task(id) => format!("/tasks/{}", encoded(id)),
            Self::Review(id) => format!("/tasks/{}/review", encoded(id)),
            Self::Audit(id) => format!("/tasks/{}/audit", encoded(id)),
            Self::Inbox => "/inbox".into(),
            Self::Coverage(period) => format!("/audit{}", period.query()),
            Self::Zones => "/zones".into(),
            Self::Playbooks => "/playbooks".into(),
            Self::Settings => "/settings".into(),
        }
    }

    /// The id of its section in an export: `board`, `zones`, `CC-4F2K9Q`, `CC-4F2K9Q-audit`.
    pub(crate) fn anchor(&self) -> String {
        match self {
            Self::Board(_) => "board".into(),
            Self::Coverage(_) => "audit".into(),
            Self::Task(id) => id.clone(),
            Self::Review(id) => format!("{id}-review"),
            Self::Audit(id) => format!("{id}-audit"),
            Self::New | Self::Inbox | Self::Zones | Self::Playbooks | Self::Settings => self.path().replace('/', ""),
        }
    }
}

/// The query of the board, as typed. An empty field filters nothing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Filters {
    pub q: String,
    pub topic: String,
    pub zone: String,
    pub owner: String,
    pub priority: String,
    /// With a state, its tasks are listed a page at a time.
    pub state: String,
    pub page: String,
    /// The position that the page begins after.
    pub after: String,
}

impl Filters {
    pub(crate) fn conditions(&self) -> impl Iterator<Item = (&str, &String)> {
        let Self { q, topic, zone, owner, priority, state: _, page: _, after: _ } = self;
        let all = [("q", q), ("topic", topic), ("zone", zone), ("owner", owner), ("priority", priority)];
        all.into_iter().filter(|(_, value)| !value.trim().is_empty())
    }

    fn path(&self) -> String {
        let given = self.conditions().chain([("state", &self.state), ("page", &self.page), ("after", &self.after)]);
        let pair = |(name, value): (_, &String)| (!value.is_empty()).then(|| format!("{name}={}", encoded(value)));
        let pairs: Vec<_> = given.filter_map(pair).collect();
        if pairs.is_empty() { "/".into() } else { format!("/?{}", pairs.join("&")) }
    }

    /// The path of the same search in one state, or in the columns.
    pub(crate) fn view(&self, state: Option<State>, after: Option<cycle_ops::Position>) -> String {
        let state = state.map(|state| state.to_string()).unwrap_or_default();
        Self { state, page: String::new(), after: after.map(|it| it.to_string()).unwrap_or_default(), ..self.clone() }
            .path()
    }
}

/// Who is viewing the page, and the outcome of their last action.
#[derive(Clone, Debug, Default)]
pub(crate) struct Viewer {
    /// False in an agent's shell.
    pub person: bool,
    pub csrf: String,
    /// An exported page has no forms, relative times or data local to this clone, and its links are anchors.
    pub exported: bool,
    pub notice: Option<Notice>,
    pub warnings: Vec<String>,
    /// The values of a form that was refused.
    pub typed: Vec<(String, String)>,
    /// The actions of the forms that hold unsent text.
    pub drafts: Vec<String>,
    pub watch: Watch,
    /// The path of the page.
    pub page: String,
}

/// Whether the board syncs by itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Watch {
    pub is_on: bool,
    pub trouble: Option<String>,
    pub version: &'static str,
}

#[derive(Clone, Debug)]
pub(crate) enum Notice {
    Done(String),
    Refused(Refusal),
}

impl Viewer {
    pub(crate) fn link(&self, route: &Route) -> String {
        if self.exported { format!("#{}", route.anchor()) } else { route.path() }
    }

    /// Whether the form that posts to `action` was just refused.
    pub(crate) fn retries(&self, action: &str) -> bool {
        self.value("action") == Some(action)
    }

    pub(crate) fn was_refused_for(&self, check: Check) -> bool {
        matches!(&self.notice, Some(Notice::Refused(refusal)) if refusal.failures.iter().any(|it| it.is(check)))
    }

    /// A copy that keeps the typed values only if they came from the form that posts to `action`.
    pub(crate) fn for_form(&self, action: &str) -> Self {
        Self { typed: if self.retries(action) { self.typed.clone() } else { Vec::new() }, ..self.clone() }
    }

    /// What the refused form had in this field.
    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        self.typed.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_str())
    }
}

/// Percent-encodes a path segment or a query value.
pub(super) fn encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, RESERVED).to_string()
}

const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// The query of the page, as typed.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Period {
    pub zone: String,
    pub since: String,
    pub until: String,
}

impl Period {
    pub(super) fn query(&self) -> String {
        let given = [("zone", &self.zone), ("since", &self.since), ("until", &self.until)];
        let pairs =
            given.into_iter().filter(|(_, it)| !it.is_empty()).map(|(name, it)| format!("{name}={}", encoded(it)));
        pairs.enumerate().map(|(at, pair)| format!("{}{pair}", if at == 0 { '?' } else { '&' })).collect()
    }
}
