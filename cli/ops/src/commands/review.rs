//! What a reviewer does besides closing: reading a file's two versions, and sending the work back.

use cycle_core::{
    Check, Failure, Span, State,
    event::{Body, Ending, Start},
    task::Task,
};

use crate::{
    Context, Result, WriteContext,
    board::{hook_state, signer, tasks},
    git::{Missing, Objects},
};

/// The largest file whose text is given.
const TEXT_BYTES: usize = 512 << 10;

pub enum Version {
    Text(String),
    Binary,
    /// With its size in bytes.
    Huge(usize),
    /// This clone lacks the object.
    Missing,
}

/// Reads blobs through one git process, and fetches nothing.
pub struct Blobs<'a>(Objects<'a>);

impl Blobs<'_> {
    /// `id` may be shortened. With none, the file is empty.
    pub fn version(&self, id: Option<&str>) -> Result<Version> {
        let Some(id) = id else { return Ok(Version::Text(String::new())) };
        let is_id = id.len() >= 12 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        Ok(match is_id.then(|| self.0.info(id)).transpose()?.flatten().filter(|it| it.kind == "blob") {
            None => Version::Missing,
            Some(info) if info.size > TEXT_BYTES => Version::Huge(info.size),
            Some(info) => match self.0.read(&info.id, "blob", TEXT_BYTES, "the file")?.unwrap_or_default() {
                bytes if bytes.contains(&0) => Version::Binary,
                bytes => Version::Text(String::from_utf8_lossy(&bytes).into()),
            },
        })
    }
}

pub fn blobs<'a>(cx: &'a Context) -> Blobs<'a> {
    Blobs(Objects::new(cx.repo(), Missing::Refuse))
}

/// Takes a task out of review and leaves it in Todo, for its holder to start again. No branch is checked out.
pub fn send_back(cx: &mut WriteContext, id: &str, reason: &str) -> Result<Task> {
    let (subject, signer) = (tasks::find(cx, Some(id))?.subject, signer::machine(cx)?);
    if reason.trim().is_empty() {
        return Err(Failure::of(Check::Reason, "say why the work goes back").into());
    }
    cx.transact(|tx| {
        let task = tasks::load(tx, subject)?;
        let Some(grant) = task.latest_grant().filter(|_| task.state == State::InReview) else {
            return Err(Failure::of(Check::State, format!("{} is not in review", task.id)).into());
        };
        let start = Start {
            branch: grant.branch.clone(),
            base: grant.base.clone(),
            zones: task.scope.affected_zones.clone(),
            mode: tx.authority().now().mode(),
            // A grant that lasts no time does not make the work its holder's.
            ttl: Span(0),
            carried: Vec::new(),
            ends: Vec::new(),
            note: reason.into(),
        };
        let started = tx.append(&signer.author(), Some(subject), Body::Started(Box::new(start)))?;
        let ending = Ending { ends: vec![started], observed: Vec::new(), note: "Sent back from review".into() };
        Ok(tx.append(&signer.author(), Some(subject), Body::Paused(ending))?)
    })?;
    hook_state::refresh(cx);
    tasks::load(&cx.store, subject)
}
