//! The branches of a run's tasks on the remote, through which runners pass work to each other.

use anyhow::{Context, Result, ensure};
use keelson_coord::tasks::runs::{self, WORKER_PREFIX};
use keelson_model::QueueEntry;
use keelson_workspace::CommitId;

use crate::git::{self, Git};

#[derive(Clone)]
pub(crate) struct TaskBranches {
    git: Git,
    remote: String,
    base: String,
}

impl TaskBranches {
    pub(crate) fn of(git: &Git, base: &str) -> Result<TaskBranches> {
        Ok(TaskBranches { remote: git.remote_of(base)?, git: git.clone(), base: base.to_owned() })
    }

    /// Fetches the base, and the branches whose names start with `prefix`.
    pub(crate) fn fetch(&self, prefix: Option<&str>) -> Result<()> {
        // Git takes it for an error if a name is missing, but not if a pattern matches nothing.
        let names = [self.base.clone()].into_iter().chain(prefix.map(|it| format!("{it}*")));
        let refspecs = names.map(|it| format!("+refs/heads/{it}:{}", self.tracking(&it)));
        let fetch = self.git.command(&git::FETCH).args(["--prune", "--", &self.remote]);
        let _turn = git::fetch_turn();
        git::stdout(fetch.args(refspecs))
            .with_context(|| format!("cannot fetch from `{}`", self.remote))?;
        Ok(())
    }

    /// Fetches the commits that runners in other clones have queued.
    pub(crate) fn fetch_for(&self, entries: &[QueueEntry]) -> Result<()> {
        let objects = self.git.repository.object_reader()?;
        let is_missing = |it: &QueueEntry| {
            runs::task_of(&it.branch).is_some() && it.tip.parse().is_ok_and(|tip| !objects.has(tip))
        };
        if entries.iter().any(is_missing) { self.fetch(Some(WORKER_PREFIX)) } else { Ok(()) }
    }

    /// As it was last fetched or pushed.
    pub(crate) fn tip(&self, branch: &str) -> Result<Option<CommitId>> {
        self.git.resolve(&self.tracking(branch))
    }

    /// Only if the remote's branch is still at `expected`.
    pub(crate) fn replace(
        &self,
        branch: &str,
        expected: Option<CommitId>,
        commit: CommitId,
    ) -> Result<()> {
        let pushed = self.push(&[(branch, expected, Some(commit))])?;
        ensure!(
            pushed.status.success(),
            "cannot push `{branch}` to `{}`: {}",
            self.remote,
            git::stderr(&pushed)
        );
        // A clone of a single branch would not note it.
        self.git.text(&["update-ref", &self.tracking(branch), &commit.to_string()]).map(drop)
    }

    /// Each only if it is still at its commit. Another runner may have been first, so no failure counts.
    pub(crate) fn delete(&self, branches: &[(&str, CommitId)]) -> Result<()> {
        let updates = branches.iter().map(|&(branch, tip)| (branch, Some(tip), None));
        self.push(&Vec::from_iter(updates))?;
        let deletions = branches.iter().map(|it| format!("delete {}\n", self.tracking(it.0)));
        let update = self.git.command(&["update-ref", "--stdin"]);
        git::output(update.input(String::from_iter(deletions).into())).map(drop)
    }

    /// Each update is a branch, its expected tip and its new one.
    fn push(
        &self,
        updates: &[(&str, Option<CommitId>, Option<CommitId>)],
    ) -> Result<std::process::Output> {
        let spelt = |commit: &Option<CommitId>| commit.map(|it| it.to_string()).unwrap_or_default();
        let leases = updates.iter().map(|(branch, expected, _)| {
            format!("--force-with-lease=refs/heads/{branch}:{}", spelt(expected))
        });
        let refspecs =
            updates.iter().map(|(branch, _, new)| format!("{}:refs/heads/{branch}", spelt(new)));
        let push = self.git.command(&["push", "--quiet", "--no-follow-tags"]);
        git::output(push.args(leases).args(["--", &self.remote]).args(refspecs))
    }

    fn tracking(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.remote)
    }
}
