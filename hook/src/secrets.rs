//! Which files are this user's keys.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use cycle_refs::keys::Keys;

use crate::target::Target;

pub(crate) fn is_key(keys: &Keys, target: &Target) -> bool {
    let home = keys.home().canonicalize().ok();
    // Not all that lies below the folder: `CYCLE_HOME` may be one that holds repositories too.
    let is_in_home = |path: &Path| {
        let inside = home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        inside.is_some_and(|inside| inside.iter().count() <= 1 || inside.to_string_lossy().starts_with("retired-"))
    };
    let chosen = fs::read_to_string(keys.home().join("person.path")).ok().map(|path| PathBuf::from(path.trim()));
    let mut elsewhere = chosen.into_iter().chain(env::var_os("CYCLE_MACHINE_KEY").map(PathBuf::from));
    is_in_home(&target.real)
        || target.aliases.iter().any(|alias| is_in_home(&alias.path))
        || elsewhere.any(|path| path.canonicalize().is_ok_and(|path| path == target.real))
}
