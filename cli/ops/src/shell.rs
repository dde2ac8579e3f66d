//! Runs a command line that a user configured, in the system's own shell.

use std::process::Command;

#[cfg(windows)]
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

#[cfg(unix)]
pub(crate) fn command(line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", line]);
    shell
}

/// `cmd` does not read the escapes that other programs' arguments get. With `/S` it takes off only the outer quotes.
#[cfg(windows)]
pub(crate) fn command(line: &str) -> Command {
    let mut shell = Command::new("cmd");
    std::os::windows::process::CommandExt::raw_arg(&mut shell, format!("/D /S /C \"{line}\""));
    shell
}

/// As [`command`], but Ctrl-C in this terminal does not reach it.
pub(crate) fn detached(line: &str) -> Command {
    let mut shell = command(line);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut shell, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut shell, CREATE_NEW_PROCESS_GROUP);
    shell
}
