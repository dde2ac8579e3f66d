//! The hook's parsers of payloads and of shell commands, for the fuzz targets. They judge nothing.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use cycle_core::{agents::Harness, zones::Access};

use crate::{
    Response,
    call::{self, Received},
    shell,
};

/// What was understood of a call.
#[derive(Debug, PartialEq, Eq)]
pub struct Reading {
    /// The files that it plainly names.
    pub files: Vec<(Access, PathBuf)>,
    /// The other facts that the hook would use.
    pub rest: String,
}

/// The call in a payload, and the answer that its sender would get if the hook failed.
pub fn payload(harness: Harness, input: impl Read) -> (Result<Reading, String>, Response) {
    let Received { sender, event, call, .. } = call::read(harness, input);
    let reading = call.map(|call| {
        let files = call.action.touches().iter().map(|touch| (touch.access, touch.path.clone())).collect();
        Reading { files, rest: format!("{:?}", (call.phase, &call.cwd, &call.action)) }
    });
    let why = reading.as_ref().err().map_or("a fault", String::as_str);
    let answer = Response::fault(why).worded_for(sender, &event);
    (reading, answer)
}

/// The files that a command plainly uses and whether it is known to be harmless, or why the reader failed.
pub fn command(cwd: &Path, command: &str) -> Result<(Vec<(Access, PathBuf)>, bool), String> {
    let found = shell::scan(cwd, command)?;
    let files = found.findings.iter().filter_map(|finding| match finding {
        shell::Finding::Use(used) => Some((used.access, used.path.clone())),
        _ => None,
    });
    Ok((files.collect(), found.is_harmless()))
}
