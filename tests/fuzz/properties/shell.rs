//! A shell command. It is read, and never run.

use std::path::{Path, PathBuf};

use cycle_core::{limits, zones::Access};

const CWD: &str = "/no/such/folder";
/// The parser backtracks, and a reader that the hook gives up on runs until the process ends.
const OPENERS: usize = 6;

pub fn seeds() -> Vec<Vec<u8>> {
    let corpora = String::from_utf8(super::files("corpus").concat()).unwrap();
    corpora.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(Vec::from).collect()
}

/// `None` if the parser gave up, which the hook outlives. The code that walks its tree may not crash.
fn read(command: &str) -> Option<(Vec<(Access, PathBuf)>, bool)> {
    let read = cycle_hook::testing::command(Path::new(CWD), command);
    read.inspect_err(|why| assert!(why.contains("brush-parser") || why.contains("no answer"), "{why}")).ok()
}

pub fn holds(input: &[u8]) {
    let command = String::from_utf8_lossy(input);
    let Ok(quoted) = shlex::try_quote(&command) else { return };
    if command.matches(['(', '{', '[']).count() > OPENERS || command.len() > limits::HOOK_PATH_BYTES / 2 {
        return;
    }
    let Some((files, is_harmless)) = read(&command) else { return };
    assert!(files.iter().all(|(_, path)| path.is_absolute()));
    assert!(!is_harmless || files.iter().all(|(access, _)| *access == Access::Read));

    if let Some((_, is_harmless)) = read(&format!("echo x > first\n{command}")) {
        assert!(!is_harmless, "nothing hides an earlier write");
    }
    if let Some((wrapped, _)) = read(&format!("bash -c -- {quoted}")) {
        assert_eq!(wrapped, files, "a shell in a shell does the same");
    }
    if let Some((named, _)) = read(&format!("echo x > a{quoted}")) {
        assert_eq!(named, [(Access::Write, Path::new(CWD).join(format!("a{command}")))], "quoted text is one name");
    }
}
