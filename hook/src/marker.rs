//! Stops a call that would write the marker of a masked secret into a file, in place of the secret.

use std::path::Path;

use cycle_core::{secrets, zones::Access};
use cycle_refs::read_text;

use crate::{
    call::{Action, Call},
    files::Denied,
    mask::Site,
    shell,
};

pub(crate) fn judge(call: &Call) -> Result<(), Denied> {
    if !call.has_marker {
        return Ok(());
    }
    // A file that holds one already must stay open to edits, or the marker could never be taken out.
    let has_none = |file: &Path| !read_text(file).ok().flatten().is_some_and(|text| secrets::has_marker(&text));
    let written = call.action.touches().iter().filter(|touch| touch.access == Access::Write);
    let file = written.map(|touch| call.cwd.join(&touch.path)).find(|file| !file.is_file() || has_none(file));
    let what = match (&call.action, &file) {
        (Action::Shell(command), _) if !shell::scan(&call.cwd, command).is_ok_and(|it| it.is_only_git()) => {
            "this command".into()
        }
        (_, Some(file)) => format!("writing {}", file.display()),
        _ => return Ok(()),
    };
    match Site::around(file.as_ref().unwrap_or(&call.cwd)).is_empty() {
        true => Ok(()),
        false => Err(Denied { what, failure: secrets::refusal_of_marker() }),
    }
}
