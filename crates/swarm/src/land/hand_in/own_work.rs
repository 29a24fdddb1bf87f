//! Tells whether the commits at `HEAD` are the task's: all of its own, and none of another's.

use anyhow::Result;
use keelson_coord::{TaskRow, tasks};
use keelson_model::{RelPath, Role, TaskState, list};
use keelson_records::shell_command;
use keelson_workspace::CommitId;

use super::{Delivery, refusal};
use crate::{
    git::{self, Git},
    history::History,
};

/// Entries of a worktree's reflog in which the task's commits are looked for.
const REFLOG_ENTRIES: &str = "--max-count=200";

impl Delivery<'_> {
    /// A task that came back must not end with the work of the one that its worker took meanwhile.
    pub(super) fn require_same_work(
        &self,
        git: &Git,
        head: CommitId,
        branch: Option<&str>,
    ) -> Result<()> {
        let task = &self.row.task;
        let Some((earlier, home)) = self.row.handed_in_commit().zip(task.branch.as_deref()) else {
            return Ok(());
        };
        let earlier = earlier.parse()?;
        if self.request.why.is_some() || git.repository.is_contained(earlier, head) {
            return Ok(());
        }
        let paths = self.unlanded_paths(git, earlier)?;
        let is_rewritten = branch == Some(home) && paths.iter().any(|it| self.changes(it));
        if paths.is_empty() || is_rewritten {
            return Ok(());
        }
        Err(refusal(format!(
            "the work for {} is commit {earlier:.7} of branch `{home}`, and your `HEAD` lacks it. Run \
             `{}` and try again. If what you have replaces that work, add `--why TEXT`",
            task.label(),
            shell_command("git switch", &[home], ""),
            earlier = earlier.to_string()
        )))
    }

    /// What an earlier task left on the branch would land without its checks.
    pub(super) fn require_no_leftovers(&self, git: &Git, head: CommitId) -> Result<()> {
        let Some(start) = self.row.start_commit.as_deref() else { return Ok(()) };
        let start = start.parse()?;
        let is_expected = self.request.why.is_some() || self.row.cause.is_some();
        if is_expected || !git.repository.is_contained(start, head) {
            return Ok(());
        }
        let mut paths = self.unlanded_paths(git, start)?;
        paths.retain(|it| self.changes(it));
        if paths.is_empty() {
            return Ok(());
        }
        let state = self.ledger.latest().state;
        let is_left =
            |it: &&TaskRow| !it.task.state.has_succeeded() && it.task.state != TaskState::Landing;
        let Some(TaskRow { task: other, .. }) =
            tasks::worked_on_before(&state, &self.row).filter(is_left)
        else {
            return Ok(());
        };
        Err(refusal(format!(
            "your branch also changes {} for {}, whose state is `{}`, and that would land too. To \
             leave it out, run `{}`. If it belongs to this task, add `--why TEXT`",
            list(&paths),
            other.label(),
            other.state,
            shell_command("git rebase --onto", &[&self.base()?, &start.to_string()], "")
        )))
    }

    /// For a worker who has no change, and has not said that none is needed.
    pub(super) fn require_nothing_to_do(&self, git: &Git) -> Result<()> {
        let advice = "If nothing needs to change, run `keelson task done --no-change --why TEXT`";
        if self.row.cause.as_ref().is_some_and(|it| !it.is_gone && !it.paths.is_empty()) {
            return Err(refusal(format!(
                "the problem of {} is still there, and your branch changes nothing. {advice}",
                self.row.task.label()
            )));
        }
        if self.row.task.role == Role::Planner {
            return Ok(());
        }
        let (stashes, branch) = (
            git.text(&["stash", "list", "--format=%ct %gs"]).unwrap_or_default(),
            self.row.task.branch.as_deref(),
        );
        let is_own = |stash: &str| {
            let (seconds, subject) = stash.split_once(' ').unwrap_or_default();
            seconds.parse().is_ok_and(|it: u64| it >= self.row.taken_at.0 / 1000)
                && branch.is_some_and(|it| subject.contains(&format!("n {it}:")))
        };
        if stashes.lines().any(is_own) {
            return Err(refusal(format!(
                "your branch has no change, but you have stashed one: bring that back with `git stash pop`. {advice}"
            )));
        }
        let Some(commit) = self.last_commit_made() else { return Ok(()) };
        let paths = self.unlanded_paths(git, commit)?;
        if paths.is_empty() {
            return Ok(());
        }
        Err(refusal(format!(
            "your `HEAD` has no change, but since you took the task you made commit {:.7}, which \
             changes {}. Switch to its branch, and try again. {advice}",
            commit.to_string(),
            list(&paths)
        )))
    }

    /// In its worktree, since the task was taken.
    fn last_commit_made(&self) -> Option<CommitId> {
        let log =
            ["log", "--walk-reflogs", REFLOG_ENTRIES, "--date=unix", "--format=%H %gd %gs", "HEAD"];
        let log = git::stdout(git::program("git", &self.checked.root).args(log)).ok()?;
        let read = |line: &str| {
            let (commit, rest) = line.split_once(" HEAD@{")?;
            let (seconds, action) = rest.split_once("} ")?;
            let is_new = seconds.parse::<u64>().ok()? >= self.row.taken_at.0 / 1000
                && self.row.start_commit.as_deref() != Some(commit);
            commit.parse().ok().filter(|_| is_new && action.starts_with("commit"))
        };
        let log = String::from_utf8_lossy(&log);
        log.lines().take_while(|it| !it.ends_with(git::RUN_ACTION)).find_map(read)
    }

    fn unlanded_paths(&self, git: &Git, commit: CommitId) -> Result<Vec<RelPath>> {
        let changes =
            History::read(git, git.base_tip(&self.base()?)?, &[commit])?.changes(commit)?;
        Ok(changes.iter().map(|it| String::from_utf8_lossy(&it.path).into_owned().into()).collect())
    }

    fn changes(&self, path: &RelPath) -> bool {
        self.checked.changed.contains(path)
    }
}
