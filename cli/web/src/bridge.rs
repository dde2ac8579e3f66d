//! `POST /v1/<tenant>/<repo>/tasks`: lets a program, such as a chat bot, file tasks. Its token permits nothing else.

use axum::{
    Json,
    extract::{Path, Request, State, rejection::PathRejection},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use cycle_core::{Anchor, Check, Digest, Failure, limits, task::Fields, text, views::json};
use cycle_ops::{
    Error, Result,
    commands::work::{self, Edit},
};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    guards::{header_text, read_body},
    response::{blocking, json_error},
    state::{Board, Caller, Shared},
};

pub(crate) const TOKEN: &str = "CYCLE_INTAKE_TOKEN";

#[derive(Deserialize)]
struct TaskRequest {
    title: String,
    note: Option<String>,
    #[serde(default)]
    allow_secret: bool,
    /// This route cannot scope a task. The response lists any other keys as ignored.
    #[serde(flatten)]
    ignored: Map<String, Value>,
}

/// What follows `/v1/`.
pub(crate) fn path(anchor: &Anchor) -> String {
    format!("{}/{}/tasks", anchor.tenant, anchor.repo)
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

pub(crate) async fn post(
    State(board): Shared,
    given: Result<Path<String>, PathRejection>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let Some(token) = &board.intake_token else {
        let failure = Failure::of(Check::Route, "intake is off").fix(format!("start `cycle board` with {TOKEN} set"));
        return json_error(StatusCode::NOT_FOUND, failure);
    };
    if !bearer(&head.headers).is_some_and(|given| token.is(given)) {
        let failure = Failure::of(Check::Token, "the token is missing or wrong")
            .fix(format!("send `Authorization: Bearer` and the value of {TOKEN}"));
        return ([(header::WWW_AUTHENTICATE, "Bearer")], json_error(StatusCode::UNAUTHORIZED, failure)).into_response();
    }
    let bytes = match read_body(body, limits::INTAKE_BYTES).await {
        Ok(bytes) => bytes,
        Err((status, failure)) => return json_error(status, failure),
    };
    let posted_to = given.ok().filter(|_| head.method == Method::POST).map(|Path(given)| given);
    let key = head.headers.get("idempotency-key").map(HeaderValue::as_bytes).filter(|key| !key.is_empty());
    let key = key.map(Digest::of);
    blocking(move || {
        // 503, because the request was valid and the client should retry.
        file(&board, posted_to, &bytes, key)
            .unwrap_or_else(|why| json_error(StatusCode::SERVICE_UNAVAILABLE, why.refusal()))
    })
    .await
}

fn parse(bytes: &[u8]) -> Result<TaskRequest, Failure> {
    let bad = |why: &dyn std::fmt::Display| {
        Failure::of(Check::Input, format!("the body is not a task: {:.200}", why.to_string()))
            .fix(r#"send JSON in UTF-8, such as {"title": "Send reminders"}"#)
    };
    let text = str::from_utf8(bytes).map_err(|why| bad(&why))?;
    serde_json::from_str(text::without_bom(text)).map_err(|why| bad(&why))
}

fn file(board: &Board, posted_to: Option<String>, bytes: &[u8], key: Option<Digest>) -> Result<Response> {
    let caller = Caller::new(board);
    caller.write(|cx| {
        let ours = path(cx.anchor());
        if posted_to.as_ref() != Some(&ours) {
            let failure = Failure::of(Check::Route, "there is no such route").fix(format!("POST /v1/{ours}"));
            return Ok(json_error(StatusCode::NOT_FOUND, failure));
        }
        let TaskRequest { title, note, allow_secret, ignored } = match parse(bytes) {
            Ok(request) => request,
            Err(failure) => return Ok(json_error(StatusCode::BAD_REQUEST, failure)),
        };
        let is_about_input =
            |failure: &Failure| [Check::Title, Check::Limit, Check::Credential].iter().any(|it| failure.is(*it));
        cx.allow_secrets(allow_secret);
        let mut task =
            match work::intake(cx, Edit { fields: Fields::titled(title), after: None }, note.unwrap_or_default(), key)
                .map(|it| it.deliver(cx.frontend))
            {
                Ok(task) => json::task(&task),
                Err(Error::Refused(refusal)) if refusal.failures.iter().any(is_about_input) => {
                    return Ok(json_error(StatusCode::BAD_REQUEST, refusal));
                }
                Err(other) => return Err(other),
            };
        if !ignored.is_empty() {
            task["ignored"] = ignored.keys().cloned().collect();
        }
        Ok((StatusCode::CREATED, Json(task)).into_response())
    })
}
