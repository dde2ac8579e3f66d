//! Runs work that may hang or panic, on an isolated thread.

use std::{
    cell::Cell,
    panic,
    sync::{Arc, Once, atomic::AtomicBool, mpsc},
    thread,
    time::Duration,
};

use cycle_core::Span;

/// As much as a main thread usually has.
pub(crate) const STACK_BYTES: usize = 8 << 20;

type Report = Box<dyn FnOnce(String)>;

thread_local!(static ON_PANIC: Cell<Option<Report>> = const { Cell::new(None) });

/// A release build aborts once the panic handler returns, so on an isolated thread it reports and then parks.
fn install_panic_handler() {
    let others = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        let Some(report) = ON_PANIC.take() else { return others(panic) };
        report(format!("it crashed: {panic}"));
        loop {
            thread::park();
        }
    }));
}

/// A stack overflow or a failed allocation aborts the whole process, and an agent then runs the call. While the
/// returned flag is set, the process exits with the status of a denial instead, after the runtime prints its message.
pub(crate) fn deny_on_abort() -> Arc<AtomicBool> {
    let denies = Arc::new(AtomicBool::new(true));
    _ = signal_hook::flag::register_conditional_shutdown(signal_hook::consts::SIGABRT, 2, Arc::clone(&denies));
    denies
}

/// The result of `work`, or why there is none. Its thread is left behind if it fails.
pub(crate) fn run<T: Send + 'static>(
    limit: Span,
    stack_bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(install_panic_handler);
    let (results, result) = mpsc::channel();
    let worker = thread::Builder::new().stack_size(stack_bytes).spawn(move || {
        let crashes = results.clone();
        ON_PANIC.set(Some(Box::new(move |why| _ = crashes.send(Err(why)))));
        _ = results.send(Ok(work()));
    });
    worker.map_err(|error| format!("it could not start a thread: {error}"))?;
    result.recv_timeout(Duration::from_secs(limit.0)).map_err(|_| format!("it had no answer after {limit}"))?
}

#[cfg(test)]
mod tests {
    use std::{env, hint::black_box, process::Command};

    use super::*;

    fn descend(depth: u64) -> u64 {
        if depth == 0 { 0 } else { black_box(descend(depth - 1)) + 1 }
    }

    #[test]
    fn a_stack_overflow_ends_the_process_as_a_denial() {
        const CHILD: &str = "CYCLE_TEST_OVERFLOW";
        if env::var_os(CHILD).is_some() {
            deny_on_abort();
            return drop(run(Span(60), 1 << 20, || descend(u64::MAX)));
        }
        let mut child = Command::new(env::current_exe().unwrap());
        let child = child.arg("a_stack_overflow_ends_the_process").env(CHILD, "1").output().unwrap();
        assert_eq!(child.status.code(), Some(2), "{child:?}");
        assert!(String::from_utf8_lossy(&child.stderr).contains("overflowed its stack"));
    }
}
