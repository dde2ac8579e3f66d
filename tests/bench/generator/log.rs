//! Signs events, and has `git fast-import` write each as the commit that `docs/format.md` describes.

use std::{
    collections::BTreeMap,
    io::{BufWriter, Write},
    process::{Child, ChildStdin, Command, Stdio},
};

use cycle_core::{
    Anchor, Digest, EventId, EventRef, Salt, Span, Time,
    event::{Body, Draft, Sign},
    zones::Email,
};

use crate::Result;

/// The time between two events.
pub const STEP: Span = Span(30);

pub struct Log {
    git: Child,
    stream: BufWriter<ChildStdin>,
    newest: BTreeMap<EventRef, EventId>,
    pub board: EventId,
    pub clock: Time,
    pub events: usize,
}

/// A subject, and its newest event. Both are `None` before its first.
#[derive(Clone, Copy, Default)]
pub struct Thread {
    pub subject: Option<EventId>,
    pub head: Option<EventId>,
    /// A concurrent event that the next one follows too.
    pub joined: Option<EventId>,
}

impl Log {
    /// Goes on from a board that holds only its founding event.
    pub fn open(anchor: &Anchor, clock: Time) -> Result<Self> {
        let mut git = Command::new("git").args(["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
        let mut stream = BufWriter::new(git.stdin.take().ok_or("git has no input")?);
        writeln!(stream, "reset refs/cycle/authority\nfrom refs/cycle/authority^0")?;
        let newest = BTreeMap::from([(EventRef::Authority, anchor.board)]);
        Ok(Self { git, stream, newest, board: anchor.board, clock, events: 1 })
    }

    pub fn append(&mut self, signer: &dyn Sign, by: &Email, thread: &mut Thread, body: Body) -> Result<EventId> {
        let (event_ref, kind, authority) = (body.event_ref(), body.kind(), self.newest[&EventRef::Authority]);
        let is_unnamed = |id: &EventId| *id != authority && Some(*id) != thread.head;
        (self.clock, self.events) = (self.clock.plus(STEP), self.events + 1);
        let draft = Draft {
            tips: None,
            board: Some(self.board),
            time: self.clock,
            subject: thread.subject,
            after: thread.head.into_iter().chain(thread.joined).collect(),
            authority: vec![authority],
            seen: self.newest.values().copied().filter(is_unnamed).collect(),
            salt: Salt(Digest::of(&self.events.to_le_bytes()).0[..16].try_into()?),
            by: Some(by.clone()),
            agent: false,
            body,
        };
        let raw = draft.sign(signer).map_err(|failure| failure.message)?;
        let (id, message, seconds) = (raw.id(), raw.to_message(kind), self.clock.seconds());
        writeln!(self.stream, "commit refs/cycle/{event_ref}\ncommitter cycle <cycle@invalid> {seconds} +0000")?;
        writeln!(self.stream, "data {}\n{message}", message.len())?;
        self.newest.insert(event_ref, id);
        *thread = Thread { subject: thread.subject.or(Some(id)), head: Some(id), joined: None };
        Ok(id)
    }

    pub fn finish(mut self) -> Result {
        drop(self.stream.into_inner()?);
        if self.git.wait()?.success() { Ok(()) } else { Err("git fast-import failed".into()) }
    }
}
