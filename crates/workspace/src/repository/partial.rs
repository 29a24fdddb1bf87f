//! Fetches the objects that a partial clone lacks, as git would, but in one batch.

use std::{
    env,
    time::{Duration, Instant},
};

use keelson_model::{ContentId, lock};

use super::Repository;
use crate::git_program::GitProgram;

/// After a failure, since each attempt may make the whole server wait.
const PAUSE: Duration = Duration::from_secs(60);

const FETCH: [&str; 10] = [
    "-c",
    "fetch.negotiationAlgorithm=noop",
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
    "--filter=blob:none",
    "--stdin",
];

impl Repository {
    /// Each id must be one that a commit names. Returns how many are still missing, which in a
    /// complete clone is taken to be none.
    pub fn fetch_missing(&self, ids: impl IntoIterator<Item = ContentId>) -> usize {
        let Some(remote) = self.promisor() else { return 0 };
        let missing = Vec::from_iter(ids.into_iter().filter(|&id| !self.has_blob(id)));
        let mut failure = lock(&self.0.failed_fetch);
        let is_forbidden = env::var("GIT_NO_LAZY_FETCH").is_ok_and(|it| it == "1" || it == "true");
        if missing.is_empty()
            || is_forbidden
            || failure.as_ref().is_some_and(|it| it.0.elapsed() < PAUSE)
        {
            return missing.len();
        }
        let input: String = missing.iter().map(|id| format!("{id}\n")).collect();
        let fetch = GitProgram::new(self.home(), &[&FETCH[..], &["--", &remote]].concat());
        *failure =
            fetch.input(input.into()).run().err().map(|it| (Instant::now(), format!("{it:#}")));
        missing.iter().filter(|&&id| !self.has_blob(id)).count()
    }

    /// Why an object that a commit names may be missing.
    pub(super) fn why_missing(&self) -> Option<String> {
        let cause = lock(&self.0.failed_fetch).as_ref().map(|it| format!(" ({})", it.1));
        let remote = self.promisor()?;
        Some(format!(
            "this partial clone could not fetch it from `{remote}`{}",
            cause.unwrap_or_default()
        ))
    }

    fn promisor(&self) -> Option<String> {
        let is_promisor = |name: &String| self.is_set(&format!("remote.{name}.promisor"));
        let named = || self.git()?.remote_names().iter().map(|it| it.to_string()).find(is_promisor);
        self.setting("extensions.partialClone").or_else(named)
    }
}
