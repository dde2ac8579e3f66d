//! Which branch a checkout is. CI detaches HEAD, and says so in variables.

use std::path::Path;

use cycle_core::{Check, Failure, gate::check};
use cycle_refs::Repo;

use crate::Result;

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The source branch of the pull or merge request that CI is building.
fn proposed() -> Option<String> {
    ["GITHUB_HEAD_REF", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME"]
        .into_iter()
        .find_map(variable)
        .or_else(|| variable("BITBUCKET_PR_ID").and(variable("BITBUCKET_BRANCH")))
        .or_else(|| variable("SYSTEM_PULLREQUEST_SOURCEBRANCH").map(|name| branch(&name).unwrap_or(name)))
}

fn branch(full_name: &str) -> Option<String> {
    full_name.strip_prefix("refs/heads/").map(str::to_owned)
}

/// The branch that CI is building. A tag has none, and a merge queue's is nobody's.
pub(super) fn in_ci() -> Option<String> {
    let is_queue = variable("GITHUB_EVENT_NAME").is_some_and(|event| event == "merge_group");
    let pushed = || branch(&variable("GITHUB_REF").filter(|_| !is_queue).or(variable("BUILD_SOURCEBRANCH"))?);
    proposed().or_else(pushed).or_else(|| variable("CI_COMMIT_BRANCH")).or_else(|| variable("BITBUCKET_BRANCH"))
}

/// The branch, here or on a remote, that a revision is the name of.
pub(super) fn named(repo: &Repo, revision: &str) -> Result<Option<String>> {
    let ask = ["rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", revision];
    let Some(name) = repo.git(ask).ok()? else { return Ok(None) };
    let tracked = || Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
    Ok(name.strip_prefix("refs/heads/").or_else(tracked).map(str::to_owned))
}

pub struct Deploy {
    pub branch: Option<String>,
    pub production: String,
    /// `CC_ALLOW_BRANCH_DEPLOY=1`
    pub overridden: bool,
    pub refusal: Option<Failure>,
}

/// Whether the checkout at `dir` may be deployed. It needs no board, and in CI no repository.
pub fn guard_deploy(dir: &Path) -> Result<Deploy> {
    let production = variable("CC_PRODUCTION_BRANCH").unwrap_or_else(|| "main".into());
    let overridden = variable("CC_ALLOW_BRANCH_DEPLOY").is_some_and(|value| value == "1");
    let checked_out = Repo::discover(dir)?.map(|repo| repo.branch()).transpose()?.flatten();
    let branch = proposed().or(checked_out).or_else(in_ci);
    let refusal = match &branch {
        _ if overridden => None,
        Some(branch) => check::deploy(branch, proposed().is_some(), &production).err(),
        None => {
            let message = "no branch is checked out, and no variable of CI names one";
            return Err(Failure::of(Check::Branch, message).fix("check out the branch that is being deployed").into());
        }
    };
    Ok(Deploy { branch, production, overridden, refusal })
}
