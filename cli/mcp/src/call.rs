//! One tool call: its working folder, and the warnings and notes that go with its result.

use std::{
    cell::RefCell,
    path::{Path, PathBuf},
};

use cycle_core::{Check, Failure, HiddenNames, Refusal, limits, text};
use cycle_ops::{
    Advice, Context, Frontend, RealPath, Repo, Result, WriteContext, commands::queries, find_repo, read_text,
};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Value, json};

/// How much of the records' text one result holds. Clients truncate long results.
const RECORD_BYTES: usize = 24 << 10;

#[derive(Default)]
pub(crate) struct Call {
    pub dir: PathBuf,
    allows_secret: bool,
    warnings: RefCell<Vec<String>>,
    notes: RefCell<Vec<String>>,
    refusal: RefCell<Refusal>,
    hidden: RefCell<HiddenNames>,
}

impl Frontend for Call {
    fn is_agent(&self) -> bool {
        true
    }

    fn allows_secret(&self) -> bool {
        self.allows_secret
    }

    fn hide(&self, names: HiddenNames) {
        self.hidden.replace(names);
    }

    fn warn(&self, message: &str) {
        self.warnings.borrow_mut().push(message.into());
    }

    fn advise(&self, advice: Advice) {
        match advice {
            Advice::Warning(text) => self.warn(&text),
            Advice::Note(text) => self.note(text),
            Advice::Next(step) => self.note(format!("next: {step}")),
            // The note on unshared events says this, and what to do in a sandbox.
            Advice::Share(_) => {}
        }
    }
}

/// The folder to work in. The server runs outside the agent's sandbox, so if it was started in a repository, it
/// refuses a folder of any other.
fn folder(server_dir: &Path, given: Option<Value>) -> Result<PathBuf> {
    let Some(given) = given else { return Ok(server_dir.into()) };
    let dir = server_dir.join(given.as_str().ok_or_else(|| Failure::of(Check::Usage, "dir: expected a string"))?);
    let common = |repo: Repo| repo.common_dir().real_path().ok();
    let theirs = common(find_repo(&dir)?);
    if Repo::discover(server_dir)?.is_some_and(|ours| common(ours) != theirs) {
        let message = format!("{} is not in the repository that this server began in", dir.display());
        return Err(Failure::of(Check::Dir, message)
            .fix("name a folder of `git worktree list`, or leave dir out")
            .into());
    }
    Ok(dir)
}

/// Truncates each list of changed files, and returns whether any was too long.
fn shorten(value: &mut Value) -> bool {
    let cut = |(key, item): (&String, &mut Value)| match item {
        Value::Array(files) if ["touched", "files"].contains(&key.as_str()) => {
            files.drain(limits::MCP_FILES.min(files.len())..).next().is_some()
        }
        item => shorten(item),
    };
    match value {
        Value::Object(keys) => keys.iter_mut().map(cut).fold(false, |any, cut| any | cut),
        Value::Array(items) => items.iter_mut().map(shorten).fold(false, |any, cut| any | cut),
        _ => false,
    }
}

impl Call {
    /// Runs a tool. A refusal is a tool error, whose first block is the refusal as the terminal words it.
    pub(crate) fn run(
        server_dir: &Path,
        dir: Option<Value>,
        allows_secret: bool,
        tool: impl FnOnce(&Self) -> Result<Value>,
    ) -> CallToolResult {
        let mut call = Self { allows_secret, ..Self::default() };
        let outcome = folder(server_dir, dir).and_then(|dir| {
            call.dir = dir;
            tool(&call)
        });
        let (mut value, refusal) = match outcome {
            Ok(value) => (value, call.refusal.take()),
            Err(error) => (json!({}), error.refusal()),
        };
        if shorten(&mut value) {
            call.note(format!("Only the first {} changed files are named: `cycle show` has more.", limits::MCP_FILES));
        }
        let (warnings, notes) = (call.warnings.take(), call.notes.take());
        let mut document = json!({});
        if !refusal.failures.is_empty() {
            (document["error"], document["failures"]) = (refusal.summary().into(), json!(refusal.failures));
        }
        (document["warnings"], document["notes"]) = (json!(warnings), json!(notes));
        // Errors, warnings and notes come first, so that they survive if the client truncates the result.
        value.as_object_mut().into_iter().flatten().for_each(|(key, item)| document[key] = item.take());
        let hidden = call.hidden.take();
        hidden.hide_json(&mut document);
        if refusal.failures.is_empty() {
            return CallToolResult::structured(document);
        }
        let remarks = warnings.iter().map(|it| format!("warning: {it}")).chain(notes);
        let mut result = CallToolResult::structured_error(document);
        let message = refusal.without_repeated_fixes().to_string();
        result.content = [message].into_iter().chain(remarks).map(|it| ContentBlock::text(hidden.hide(&it))).collect();
        result
    }

    pub(crate) fn open(&self) -> Result<Box<Context<'_>>> {
        cycle_ops::open(&self.dir, self)
    }

    pub(crate) fn write<T>(&self, operation: impl FnOnce(&mut WriteContext) -> Result<T>) -> Result<T> {
        cycle_ops::write(&self.dir, self, operation)
    }

    /// Runs `work`, then adds the count of unshared events.
    pub(crate) fn with_board(&self, work: impl FnOnce(&mut WriteContext) -> Result<Value>) -> Result<Value> {
        self.write(|cx| {
            let mut value = work(cx)?;
            let unshared = queries::unshared(cx)?;
            value["unshared"] = unshared.into();
            self.note_unshared(unshared, cx.has_remote());
            Ok(value)
        })
    }

    pub(crate) fn note_unshared(&self, events: usize, has_remote: bool) {
        if events > 0 && has_remote {
            self.note(format!(
                "Not shared yet: {}. `cycle sync` or `git push` shares them; in a sandbox, ask a person to run it. After `cycle sync --in-branch`, commit and push.",
                text::count(events, "event")
            ));
        }
    }

    /// Tells the model something that it should act on, or pass on.
    pub(crate) fn note(&self, note: impl Into<String>) {
        self.notes.borrow_mut().push(note.into());
    }

    /// Makes the result an error that still has its JSON, unless there is no failure.
    pub(crate) fn refuse(&self, refusal: Refusal) {
        self.refusal.replace(refusal);
    }

    /// The files that an operation wrote and staged in the context's work tree, each with its text.
    pub(crate) fn records(&self, cx: &Context, paths: &[String]) -> Value {
        let (root, mut room) = (cx.repo().work_tree().unwrap_or(&cx.dir), RECORD_BYTES);
        let record = |path: &String| {
            let content = cx.or_warn(read_text(&root.join(path)), "a record was not read back");
            let content = content.filter(|content| content.len() <= room);
            match &content {
                Some(content) => room -= content.len(),
                None => self.note(format!("The text of {path} is left out: read the file.")),
            }
            json!({"path": path, "content": content})
        };
        paths.iter().map(record).collect()
    }
}
