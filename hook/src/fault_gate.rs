//! Which calls go ahead when the hook has crashed or run out of time.

use std::path::{Path, PathBuf};

use cycle_core::zones::Access;

use crate::{
    call::{Action, Call},
    fault::may_be_closed,
    shell::{self, Finding},
};

/// Whether a fault must stop the call. Reading what is open is allowed, so that the agent can find out what is wrong.
pub(crate) fn stops(call: &Call) -> bool {
    let searches = |from: &Path, roots: &[PathBuf]| match roots {
        [] => may_be_closed(from),
        roots => roots.iter().any(|root| may_be_closed(&from.join(root))),
    };
    let reads_closed = |finding: &Finding| match finding {
        Finding::Use(used) => may_be_closed(&used.path),
        Finding::Search { dir, search, .. } => searches(dir, &search.roots),
        _ => false,
    };
    match &call.action {
        Action::Files(touches) => {
            touches.iter().any(|touch| touch.access == Access::Write || may_be_closed(&call.cwd.join(&touch.path)))
        }
        Action::Shell(command) => !shell::scan(&call.cwd, command)
            .is_ok_and(|analysis| analysis.is_harmless() && !analysis.findings.iter().any(reads_closed)),
        Action::Search(search) => searches(&call.cwd, &search.roots),
        Action::LooseEdit(_) | Action::Opaque(_) => true,
        Action::Other => false,
    }
}
