//! The GET handlers: pages, exports, and the version that a page polls.

use axum::{
    extract::{Query, RawQuery, State},
    http::{HeaderMap, HeaderName, StatusCode, Uri, header},
    response::{Html, IntoResponse, Response},
};
use cycle_core::{Check, Failure, views::export::Format};
use cycle_ops::{
    Progress, Result,
    commands::{export, queries},
};

use crate::{
    address,
    guards::header_text,
    pages::{self, Notice, Period, Route, Viewer, Watch},
    response::{blocking, failed, problem},
    state::{Caller, Shared},
};

pub(crate) fn render(
    caller: &Caller,
    status: StatusCode,
    route: &Route,
    notice: Option<Notice>,
    typed: Vec<(String, String)>,
    headers: &HeaderMap,
) -> Response {
    let drafts = header_text(headers, HeaderName::from_static("x-cycle-drafts")).unwrap_or_default().split(' ');
    let refused = typed.iter().filter(|(name, _)| name == "action").map(|(_, action)| action.as_str());
    let drafts = refused.chain(drafts).take(20).map(str::to_owned).collect();
    let watching = &caller.board.watching;
    let watch = Watch { is_on: watching.is_on(), trouble: watching.trouble(), version: watching.version() };
    let (person, csrf) = (!caller.board.is_agent, caller.board.csrf.reveal().into());
    let mut viewer = Viewer {
        person,
        csrf,
        exported: false,
        notice,
        warnings: caller.warnings.take(),
        typed,
        drafts,
        watch,
        page: route.path(),
    };
    let page = caller.open().and_then(|cx| {
        let page = pages::render(&cx, route, &viewer)?;
        // What a review warns of, such as a branch that has moved past its submission, belongs above the decision.
        let mut found = caller.warnings.take();
        found.retain(|warning| matches!(route, Route::Review(_)) && !viewer.warnings.contains(warning));
        found.dedup();
        if found.is_empty() {
            return Ok(page);
        }
        viewer.warnings.extend(found);
        pages::render(&cx, route, &viewer)
    });
    match (page, viewer.notice) {
        (Ok(page), _) => (status, Html(page.into_string())).into_response(),
        (Err(error), Some(Notice::Refused(mut refusal))) => {
            refusal.extend(error.refusal());
            failed(refusal.into())
        }
        (Err(error), _) => failed(error),
    }
}

pub(crate) async fn page(State(board): Shared, route: Route, uri: Uri, headers: &HeaderMap) -> Response {
    let headers = headers.clone();
    let (done, warnings) = address::notice(&uri).and_then(|number| board.notices.take(number)).unzip();
    blocking(move || {
        let caller = Caller { warnings: warnings.unwrap_or_default().into(), ..Caller::new(&board) };
        render(&caller, StatusCode::OK, &route, done.map(Notice::Done), Vec::new(), &headers)
    })
    .await
}

/// Changes when a page would: after a new event, a plain `git fetch`, or a push that lowers the count of unshared events.
pub(crate) async fn version(State(board): Shared) -> Response {
    blocking(move || {
        let caller = Caller::new(&board);
        let version = caller.open().and_then(|it| Ok(queries::version(&it)? + board.watching.version()));
        version.map_or_else(failed, IntoResponse::into_response)
    })
    .await
}

#[derive(serde::Deserialize)]
pub(crate) struct Sides {
    old: Option<String>,
    new: Option<String>,
}

/// The difference between two blobs, for a review to load when a file is opened.
pub(crate) async fn diff(State(board): Shared, Query(Sides { old, new }): Query<Sides>) -> Response {
    if board.is_agent {
        return problem(
            StatusCode::FORBIDDEN,
            Failure::of(Check::Person, "a board that an agent started shows no file"),
        );
    }
    blocking(move || {
        let caller = Caller::new(&board);
        let page = caller.open().and_then(|it| pages::diff_page(&it, old.as_deref(), new.as_deref()));
        page.map_or_else(failed, |page| Html(page.into_string()).into_response())
    })
    .await
}

pub(crate) async fn audit_csv(State(board): Shared, Query(period): Query<Period>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"audit.csv\""),
    ];
    blocking(move || {
        let caller = Caller::new(&board);
        caller
            .open()
            .and_then(|it| Ok(it.hidden_names().hide(&period.report(&it)?.csv()).into_owned()))
            .map_or_else(failed, |csv| (headers, csv).into_response())
    })
    .await
}

pub(crate) async fn export(State(board): Shared, RawQuery(query): RawQuery) -> Response {
    let query = query.unwrap_or_default();
    let asked = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "format");
    let (format, kind, extension) = match asked.as_ref().map_or("html", |(_, format)| format) {
        "html" => (None, "text/html; charset=utf-8", "html"),
        "markdown" => (Some(Format::Markdown), "text/markdown; charset=utf-8", "md"),
        "json" => (Some(Format::Json), "application/json", "json"),
        other => {
            let failure =
                Failure::of(Check::Input, format!("{other:.80?} is not a format")).fix("use html, markdown or json");
            return problem(StatusCode::BAD_REQUEST, failure);
        }
    };
    let name = format!("attachment; filename=\"board.{extension}\"");
    blocking(move || match document(&Caller::new(&board), format) {
        Ok(text) => ([(header::CONTENT_TYPE, kind), (header::CONTENT_DISPOSITION, &name)], text).into_response(),
        Err(error) => failed(error),
    })
    .await
}

/// The text of an export. With no format it is HTML.
fn document(caller: &Caller, format: Option<Format>) -> Result<String> {
    let (cx, mut text) = (caller.open()?, String::new());
    let what = export::plan_export(&cx, None, true)?;
    let write = |piece: &str| {
        text.push_str(piece);
        Ok(())
    };
    match format {
        Some(format) => export::export(&cx, &what, format, &Progress::hidden(), write)?,
        None => pages::export_html(&cx, &what, &Progress::hidden(), write)?,
    }
    Ok(text)
}
