//! Runs work that may hang or panic, without sharing its fate.

use std::{
    cell::Cell,
    panic,
    sync::{Once, mpsc},
    thread,
    time::Duration,
};

use cycle_core::Span;

type Report = Box<dyn FnOnce(String)>;

thread_local!(static ON_PANIC: Cell<Option<Report>> = const { Cell::new(None) });

/// A release build aborts once the panic handler returns, so on these threads it reports and never returns.
fn hold_panics() {
    let others = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let Some(report) = ON_PANIC.take() else { return others(panic) };
        report(format!("it crashed: {panic}"));
        loop {
            thread::park();
        }
    }));
}

/// The result of `work`, or why there is none. Its thread is left behind if it fails.
pub(crate) fn run<T: Send + 'static>(
    limit: Span,
    stack_bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    static HOLD: Once = Once::new();
    HOLD.call_once(hold_panics);
    let (results, result) = mpsc::channel();
    let worker = thread::Builder::new().stack_size(stack_bytes).spawn(move || {
        let crashes = results.clone();
        ON_PANIC.set(Some(Box::new(move |why| _ = crashes.send(Err(why)))));
        _ = results.send(Ok(work()));
    });
    worker.map_err(|error| format!("it could not start a thread: {error}"))?;
    result.recv_timeout(Duration::from_secs(limit.0)).map_err(|_| format!("it had no answer after {limit}"))?
}
