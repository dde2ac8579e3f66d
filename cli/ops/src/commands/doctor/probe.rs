//! Runs a hook as its harness would, on a write that is denied in every mode and under any grant.

use std::{
    env,
    io::{self, Write},
    path::Path,
    process::{Output, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use cycle_core::{
    agents::Harness,
    limits,
    setup::{OnFailure, hook_command},
    text,
};
use cycle_hook::PROBE;

use crate::shell;

/// Where the `cycle` on PATH is, for a shell in `dir`.
pub(super) fn on_path(dir: &Path) -> io::Result<Option<String>> {
    if cfg!(windows) {
        let path = env::var_os("PATH").unwrap_or_default();
        // npm installs the second.
        let mut files = env::split_paths(&path).flat_map(|folder| ["cycle.exe", "cycle.cmd"].map(|it| folder.join(it)));
        return Ok(files.find(|file| file.is_file()).map(|file| file.display().to_string()));
    }
    let found = shell("command -v cycle", dir, "")?;
    let first = String::from_utf8_lossy(&found.stdout).lines().next().map(str::to_owned);
    Ok(first.filter(|_| found.status.success()))
}

/// Runs `script` in the system's shell. It is killed well past the hook's own deadline: the `cycle` on PATH may be another program.
fn shell(script: &str, dir: &Path, input: &str) -> io::Result<Output> {
    let deadline = Instant::now() + Duration::from_secs(2 * limits::HOOK_DEADLINE.0);
    let mut command = shell::command(script);
    command.current_dir(dir).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    // The write fails if the script exits without reading. Its output then says why.
    _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    while child.try_wait()?.is_none() {
        if Instant::now() > deadline {
            child.kill()?;
            return child.wait().and(Err(io::ErrorKind::TimedOut.into()));
        }
        sleep(Duration::from_millis(2));
    }
    child.wait_with_output()
}

/// Runs the command that `init` writes for these choices, so that no text of the repository's reaches a shell. `Err`
/// says what came in place of the denial.
pub(super) fn run(harness: Harness, on_failure: OnFailure, root: &Path) -> Result<(), String> {
    let input = harness.probe(root, PROBE).to_string();
    // Which shell an agent uses on Windows depends on what is installed, so there the hook is run by itself.
    let script =
        if cfg!(windows) { format!("cycle hook --harness {harness}") } else { hook_command(harness, on_failure) };
    let output = shell(&script, root, &input).map_err(|error| format!("sh: {error}"))?;
    let printed = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    // A hook that fails closed exits 2 as well, but without having read the path.
    if output.status.code() == Some(2) && printed.contains(PROBE) {
        return Ok(());
    }
    let first = printed.lines().next().map(|line| format!(": {}", text::clipped(line, 200)));
    Err(format!("{}{}", output.status, first.unwrap_or_default()))
}
