//! `cycle mask`: masks a program's output as it comes. Claude Code lets no hook replace the output of a command that
//! fails or runs in the background, so its shell runs each command through this.

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use cycle_core::{agents::Harness, limits, text};
use gix::bstr::ByteSlice;

use super::{Masker, Site};
use crate::isolate;

/// How long a program's output is masked by one look at the secret files and the grant.
const FRESH: Duration = Duration::from_secs(1);
/// The longest part of a line that waits for the rest.
const HELD_BYTES: usize = 64 << 10;

/// Makes the shell of a session that begins in `cwd` run each command through `cycle mask`, if the agent offers a way.
/// The script starts the shell again as a child, with the same command. Git Bash would rewrite the paths in it.
pub(crate) fn install(harness: Harness, cwd: &Path) {
    let script = harness.shell_script_variable().and_then(env::var_os).filter(|it| cfg!(unix) && !it.is_empty());
    let Some((script, cycle)) = script.filter(|_| !Site::around(cwd).is_empty()).zip(env::current_exe().ok()) else {
        return;
    };
    let (cycle, command) = (text::shell(&cycle.to_string_lossy()), "${BASH_EXECUTION_STRING-${ZSH_EXECUTION_STRING-}}");
    let shell = "${BASH:-${ZSH_ARGZERO-}}";
    let lines = format!(
        "if [ \"${{CYCLE_MASKED-}}\" != \"$PPID\" ] && [ -n \"{command}\" ] && [ -x {cycle} ]; then\n  \
         export CYCLE_MASKED=$$\n  exec {cycle} mask -- \"{shell}\" -c \"{command}\"\nfi\n"
    );
    if !fs::read_to_string(&script).is_ok_and(|present| present.contains(&lines)) {
        _ = fs::File::options()
            .append(true)
            .create(true)
            .open(script)
            .and_then(|mut it| it.write_all(lines.as_bytes()));
    }
}

/// Runs `program` in `cwd`, and writes its standard output and error to `output`, masked. It returns the status when
/// the program has ended, and leaves what the program's background jobs print to another `cycle mask`.
pub fn mask_program(cwd: &Path, program: &OsString, arguments: &[OsString], output: impl Write) -> io::Result<u8> {
    let (mut pipe, mut writer) = io::pipe()?;
    let mut child = Command::new(program)
        .args(arguments)
        .current_dir(cwd)
        .stdout(writer.try_clone()?)
        .stderr(writer.try_clone()?)
        .spawn()?;
    // Background jobs keep the pipe open, so a line that no program prints marks where this one's output ends.
    let end = format!("\0{:016x}\n", getrandom::u64().map_err(io::Error::other)?);
    let mark = end.clone();
    let waiter = thread::spawn(move || child.wait().inspect(|_| _ = writer.write_all(mark.as_bytes())));
    let command = arguments.iter().chain([program]).map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    Filter { cwd: cwd.into(), command, masker: None }.copy(&mut pipe, output, Some(end.as_bytes()))?;
    _ = env::current_exe()
        .and_then(|cycle| Command::new(cycle).arg("mask").current_dir(cwd).stdin(pipe).stderr(Stdio::null()).spawn());
    waiter.join().map_err(|_| io::Error::other("it could not be waited for"))?.map(code)
}

/// As a shell reports it.
fn code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(u8::MAX);
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

/// Copies `input` to `output`, masked as in `cwd`.
pub fn mask_input(cwd: &Path, input: impl Read, output: impl Write) -> io::Result<()> {
    Filter { cwd: cwd.into(), command: "git".into(), masker: None }.copy(input, output, None)
}

struct Filter {
    cwd: PathBuf,
    command: String,
    /// With the time when it was made. The inner `None` is for a folder where nothing is masked.
    masker: Option<(Instant, Option<Masker>)>,
}

impl Filter {
    /// Until the end of `input`, or until `end` comes in it.
    fn copy(mut self, mut input: impl Read, mut output: impl Write, end: Option<&[u8]>) -> io::Result<()> {
        let (mut held, mut buffer) = (Vec::new(), vec![0; HELD_BYTES]);
        loop {
            let count = match input.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                count => count?,
            };
            let searched = held.len().saturating_sub(end.map_or(0, <[u8]>::len));
            held.extend(&buffer[..count]);
            let mark =
                end.and_then(|end| held[searched..].find(end).map(|at| searched + at..searched + at + end.len()));
            let is_last = count == 0 || mark.is_some();
            held.drain(mark.unwrap_or_default());
            // No value spans lines. Of a long line, as much is held as a value may take.
            let ready = match held.rfind_byteset(b"\n\r") {
                _ if is_last => held.len(),
                Some(at) => at + 1,
                None if held.len() > HELD_BYTES => held.len() - limits::SECRET_BYTES,
                None => 0,
            };
            if ready > 0 {
                let (text, taken) = self.mask(&held, ready);
                output.write_all(&text).and_then(|()| output.flush())?;
                held.drain(..taken);
            }
            if is_last {
                return Ok(());
            }
        }
    }

    /// The first `ready` bytes of `text` masked, and how many were taken: more, if a secret begins among them.
    fn mask(&mut self, text: &[u8], ready: usize) -> (Vec<u8>, usize) {
        if self.masker.as_ref().is_none_or(|(made, _)| made.elapsed() > FRESH) {
            let ([usual, at_fault], command) =
                ([self.cwd.clone(), self.cwd.clone()], std::mem::take(&mut self.command));
            let masker =
                isolate::run(limits::HOOK_DEADLINE, isolate::STACK_BYTES, move || Masker::around(&usual, &command))
                    .or_else(|_| {
                        isolate::run(limits::FAULT_TIME, isolate::STACK_BYTES, move || Masker::at_fault(&at_fault))
                    });
            match masker {
                Ok(masker) => self.masker = Some((Instant::now(), masker)),
                Err(why) => return (super::answer::withholding(&why).into_bytes(), ready),
            }
        }
        let Some((_, Some(masker))) = &mut self.masker else { return (text[..ready].into(), ready) };
        let secrets = if ready < text.len() { masker.secrets_in(text) } else { Vec::new() };
        let taken =
            secrets.iter().fold(ready, |taken, (at, _)| if at.start < taken { taken.max(at.end) } else { taken });
        (masker.masked(&text[..taken]).unwrap_or_else(|| text[..taken].into()), taken)
    }
}
