//! What each action does, and what it then says.

use cycle_core::{Check, Failure, Mode, Span, authority::Wanted, event::Ruling, limits, task::Scope, text};
use cycle_ops::{
    Context, Frontend, Peer, Result, WriteContext,
    board::tasks,
    commands::{
        access, decisions, members, playbooks, policy, queries,
        redact::{self, Redacted},
        review, sign_off, sync,
        work::{self, Completion},
    },
    history::Changes,
    write_repairing,
};

use super::action::Action;
use crate::{form::Form, seen::Seen, state::Caller};

pub(super) struct Done {
    pub text: String,
    /// Where to go, if not back to the form's page.
    pub page: Option<String>,
}

impl From<String> for Done {
    fn from(text: String) -> Self {
        Self { text, page: None }
    }
}

pub(super) fn run(action: &Action, form: &mut Form, caller: &Caller) -> Result<Done> {
    match action {
        Action::Sync => {
            write_repairing(&caller.board.dir, caller, Peer::Remote(None), |cx| act_and_share(action, form, cx, caller))
        }
        _ => caller.write(|cx| act_and_share(action, form, cx, caller)),
    }
}

fn act_and_share(action: &Action, form: &mut Form, cx: &mut WriteContext, caller: &Caller) -> Result<Done> {
    require_seen(action, form, cx)?;
    let Done { text, page } = act(action, form, cx, caller)?;
    let is_decision = !matches!(
        action,
        Action::File | Action::Scope(_) | Action::Note(_) | Action::Sync | Action::Fetch(_) | Action::Watch
    );
    let sharing = match is_decision && cx.has_remote() && queries::unshared(cx)? > 0 {
        false => "",
        true if !caller.board.watching.is_on() => " Sync, so that it reaches the others.",
        true => match sync::exchange(cx, Peer::Remote(None)).failure.into_result() {
            Ok(()) => " It is shared.",
            Err(why) => {
                caller.warn(&why.summary());
                " It is not shared yet, and the board will try again."
            }
        },
    };
    Ok(Done { text: text + sharing + &caller.remarks.take().concat(), page })
}

/// No `_`, so that a new action has to say which state it answers.
fn require_seen(action: &Action, form: &mut Form, cx: &Context) -> Result<()> {
    if let Action::Scope(id) = action {
        form.require_seen(&tasks::find(cx, Some(id))?.scope)?;
    }
    let Some(mark) = form.filled("seen") else { return Ok(()) };
    let seen = match action {
        Action::Approve(id) | Action::Deny(id) => Seen::request(&access::request(cx, id)?.request),
        Action::Decide { id, .. } => {
            let Some(decision) = decisions::decisions(cx)?.into_iter().find(|it| it.id.to_string() == *id) else {
                return Ok(());
            };
            Seen::decision(&decision)
        }
        Action::Cancel(id) | Action::SendBack(id) => Seen::task(&tasks::find(cx, Some(id))?),
        Action::Close(id) => {
            let verified = work::verify(
                cx,
                Completion { id: Some(id.clone()), changes: Changes::Branch, ..Completion::default() },
            )?
            .deliver_without_steps(cx.frontend);
            Seen::work(&verified.task, &verified.audit.closing.diff)
        }
        Action::Admit | Action::Remove | Action::Mode => Seen::authority(cx)?,
        // A sign-off compares the very content that it signs. The rest only add, or name the text that they act on.
        Action::SignOff(_)
        | Action::Scope(_)
        | Action::File
        | Action::Note(_)
        | Action::Sync
        | Action::Fetch(_)
        | Action::Watch
        | Action::Redact(_)
        | Action::Retract(_)
        | Action::AcceptLesson(_) => return Ok(()),
    };
    Ok(seen.require(Some(&mark))?)
}

fn act(action: &Action, form: &Form, cx: &mut WriteContext, caller: &Caller) -> Result<Done> {
    Ok(match action {
        Action::File => {
            let mut edit = form.edit(&Scope::default())?;
            edit.fields.title = Some(form.text("title"));
            let id = work::intake(cx, edit, form.text("note"), None)?.deliver(cx.frontend).id;
            Done { text: format!("Filed {id}."), page: Some(format!("/tasks/{id}")) }
        }
        Action::Scope(id) => {
            let before = tasks::find(cx, Some(id))?;
            let note = form.filled("note").unwrap_or_else(|| form.replaced(&before.scope));
            let task = work::scope(cx, Some(id), form.edit(&before.scope)?, note)?.deliver(cx.frontend);
            match task.history.len() == before.history.len() {
                true => "Nothing was changed.".to_owned().into(),
                false => format!("Saved {}. Its state is {}.", task.id, task.state.label()).into(),
            }
        }
        Action::Note(id) => format!("Noted on {}.", work::note(cx, Some(id), form.text("text"))?.id).into(),
        Action::Cancel(id) => format!("Canceled {}.", work::cancel(cx, Some(id), form.text("reason"))?.id).into(),
        Action::Close(id) => close(cx, id, form)?,
        Action::Approve(id) => {
            let request =
                access::approve(cx, id, hours(form)?, form.filled("break_glass"))?.deliver(cx.frontend).request;
            let tally = request.tally().map(|it| format!(" Approvals: {it}.")).unwrap_or_default();
            format!("Approved {}.{tally}", request.name()).into()
        }
        Action::Deny(id) => {
            let had_approval = !access::request(cx, id)?.request.approvers().is_empty();
            let name = access::deny(cx, id, form.text("reason"))?.deliver(cx.frontend).request.name();
            format!("{} {name}.", if had_approval { "Withdrew the approval of" } else { "Denied" }).into()
        }
        &Action::Decide { ref id, accepted } => {
            let id = decisions::decide(cx, id, Ruling { accepted, grounds: form.text("reason") })?
                .deliver(cx.frontend)
                .decision
                .id;
            format!("{} {id}.", if accepted { "Accepted" } else { "Rejected" }).into()
        }
        Action::Admit => {
            let (email, key) = (form.value("email")?, form.filled("key"));
            let wanted = Wanted { email: &email, key: key.as_deref(), admin: form.is_ticked("admin") };
            match members::admit(cx, &wanted, true)?.deliver(cx.frontend).changed {
                true => format!("Admitted {email}{}.", if wanted.admin { " as an admin" } else { "" }).into(),
                false => format!("{email} is a member already.").into(),
            }
        }
        Action::Remove => {
            if !form.is_ticked("sure") {
                return Err(Failure::of(Check::Input, "a removal cannot be undone, so tick “for good” first").into());
            }
            let keys = members::remove_member(cx, &form.text("key"), false, None, true)?.deliver(cx.frontend).keys;
            format!("Removed {}.", text::count(keys.len(), "key")).into()
        }
        Action::Mode => match policy::set_mode(cx, Some(form.value("mode")?), None)?.deliver(cx.frontend) {
            report if report.changed => {
                let zones = text::list(cx.roster().policies().flat_map(|it| &it.zones.zones).map(|it| &it.id));
                let bound = format!(
                    " The published zones are: {zones}. Tasks that run now stay unbound until they start again."
                );
                let bound = if report.mode == Mode::Governance { &bound } else { "" };
                format!("The mode is {}.{bound}", report.mode).into()
            }
            report => format!("The mode is {} already.", report.mode).into(),
        },
        Action::Sync => sync(cx, caller)?.into(),
        Action::SignOff(id) => {
            let (task, proposed) = (tasks::find(cx, Some(id))?, sign_off::propose_sign_off(cx, Some(id), None)?);
            Seen::work(&task, &proposed.content).require(form.filled("seen").as_deref())?;
            format!(
                "Signed off {} in {}.",
                text::list(&proposed.zones),
                sign_off::sign_off(cx, &proposed)?.deliver(cx.frontend).id
            )
            .into()
        }
        Action::SendBack(id) => {
            let id = review::send_back(cx, id, &form.text("reason"))?.id;
            Done { text: format!("Sent {id} back."), page: Some(format!("/tasks/{id}")) }
        }
        Action::Fetch(_) => sync::fetch_branches(cx).map(|()| "Fetched the branches.".to_owned())?.into(),
        Action::Redact(id) => {
            let Redacted { id, .. } = redact::redact(cx, id, &form.text("redact"), true)?.deliver(cx.frontend);
            format!("The text is hidden in {id}.").into()
        }
        Action::Retract(topic) => {
            format!("Retracted a lesson of {}.", playbooks::retract(cx, topic, &form.text("key"))?.topic).into()
        }
        Action::AcceptLesson(topic) => {
            format!("Accepted a lesson of {}.", playbooks::accept_lessons(cx, topic, Some(&form.text("key")))?.topic)
                .into()
        }
        Action::Watch => {
            caller.board.watching.set(form.is_ticked("on"));
            format!(
                "The board syncs {}.",
                if form.is_ticked("on") { "by itself now" } else { "only when you press Sync" }
            )
            .into()
        }
    })
}

fn hours(form: &Form) -> Result<Option<Span>, Failure> {
    let (least, most) = limits::APPROVAL_HOURS.into_inner();
    let span = |typed: String| match typed.parse() {
        Ok(hours) if limits::APPROVAL_HOURS.contains(&hours) => Ok(Span::hours(hours)),
        _ => {
            Err(Failure::of(Check::Input, format!("hours: {typed:.80?} is not a whole number from {least} to {most}"))
                .fix("leave it empty to approve for 7 days"))
        }
    };
    form.filled("hours").map(span).transpose()
}

fn close(cx: &mut WriteContext, id: &str, form: &Form) -> Result<Done> {
    let closed = work::close(
        cx,
        Completion {
            id: Some(id.into()),
            changes: Changes::Branch,
            evidence: form.lines("evidence"),
            guard_change: form.filled("guard_change"),
            learned: form.lines("learned"),
            overridden: form.filled("override"),
            note: form.text("note"),
        },
        false,
    )?
    .deliver(cx.frontend);
    closed.refusal.into_result()?;
    let staged = match closed.records.as_slice() {
        [] => String::new(),
        records => format!(" Staged for your next commit: {}.", text::list(records)),
    };
    let id = closed.task.id;
    Ok(Done { text: format!("Closed {id}.{staged}"), page: Some(format!("/tasks/{id}/audit")) })
}

fn sync(cx: &mut WriteContext, caller: &Caller) -> Result<String> {
    let shared = sync::sync(cx, Peer::Remote(None))?;
    shared.news.iter().for_each(|news| caller.warn(&news.message));
    shared.failure.into_result()?;
    let mut summary = match shared.peer {
        Some(peer) => {
            format!("Synced with {peer}: {} received, {} sent.", text::count(shared.received, "event"), shared.sent)
        }
        None => "This repository has no remote, so no events were exchanged.".into(),
    };
    if !shared.views.staged.is_empty() {
        summary += &format!(" Staged for your next commit: {}.", text::some_of(&shared.views.staged));
    }
    if shared.block_changed {
        summary += " The block in AGENTS.md changed, and is yours to commit.";
    }
    Ok(summary)
}
