//! Passes the branches of a run's tasks to other runners, and deletes them once nothing would be lost.

use anyhow::Result;
use keelson_coord::{
    LedgerState, TaskRow, landings,
    tasks::{
        self,
        runs::{self, WORKER_PREFIX},
    },
};
use keelson_model::{Role, TaskId, TaskState};
use keelson_workspace::{BranchTip, CommitId};

use super::{shared::Shared, worktree::SafeGit};

/// Brings the base, and whatever other runners have pushed that the task may need.
pub(super) fn fetch_for(shared: &Shared, row: &TaskRow) -> Result<()> {
    let Some(remote) = &shared.remote else { return Ok(()) };
    let own = runs::worker_of(row.task.id);
    let prefix = match row.task.role {
        Role::Worker => (row.supervision.sessions > 1).then_some(own.as_str()),
        _ => Some(WORKER_PREFIX),
    };
    shared.outages.outlast(|| remote.fetch(prefix))
}

/// The work on the remote that `branch` goes on from.
///
/// Another ledger has tasks with the same numbers, so a task's branch counts only if it has what a runner
/// pushed for that task.
pub(super) fn pushed_tip(shared: &Shared, branch: &str) -> Result<Option<CommitId>> {
    let Some(remote) = &shared.remote else { return Ok(None) };
    let (tip, state) = (remote.tip(branch)?, shared.ledger.latest().state);
    let Some(id) = runs::task_of(branch) else { return Ok(tip) };
    let (repository, base) = (&shared.git.repository, shared.git.base_tip(&shared.base)?);
    let (objects, mut own) = (repository.object_reader()?, pushed_for(&state, id));
    own.retain(|&it| objects.has(it) && !repository.is_contained(it, base));
    let has_own = |&tip: &CommitId| own.iter().any(|&it| repository.is_contained(it, tip));
    Ok(tip.filter(has_own).or(own.last().copied()))
}

/// Pushes a task's branch, unless a runner elsewhere has taken the task since.
pub(super) fn publish(shared: &Shared, id: TaskId) -> Result<()> {
    let (Some(remote), branch) = (&shared.remote, runs::worker_of(id)) else { return Ok(()) };
    let (repository, base) = (&shared.git.repository, shared.git.base_tip(&shared.base)?);
    let Some(tip) = repository.branch_tip(&branch)? else { return Ok(()) };
    let own = pushed_for(&shared.ledger.latest().state, id);
    if own.is_empty() && repository.is_contained(tip, base) {
        return Ok(());
    }
    let push = || {
        // In this order, a runner that loses the task just after the check fails on the next one's push.
        let expected = remote.tip(&branch)?;
        let is_held =
            shared.transact(move |state, _| runs::note_push(state, id, &tip.to_string()))?;
        if !is_held || expected == Some(tip) {
            return Ok(());
        }
        let is_foreign = |it: &CommitId| !own.contains(it) && !repository.is_contained(*it, tip);
        if let Some(foreign) = expected.filter(is_foreign) {
            let kept = format!("{branch}-{:.12}", foreign.to_string());
            remote.replace(&kept, None, foreign)?;
            shared.front.tell(&format!(
                "someone else has pushed to `{branch}`. Their commits are no part of task {id}, and are now on the remote's `{kept}`"
            ));
        }
        remote.replace(&branch, expected, tip)
    };
    shared.outages.outlast(|| push().or_else(|_| remote.fetch(Some(&branch)).and_then(|()| push())))
}

fn pushed_for(state: &LedgerState, id: TaskId) -> Vec<CommitId> {
    let commits = tasks::get(state, id).into_iter().flat_map(|row| &row.supervision.pushed);
    commits.filter_map(|it| it.parse().ok()).collect()
}

/// Only those whose every commit has landed, or has a ref of its own.
pub(super) fn remove_finished(
    shared: &Shared,
    safe: &SafeGit,
    state: &LedgerState,
    is_busy: &dyn Fn(TaskId) -> bool,
) -> Result<()> {
    let mut tips = finished(shared, state)?;
    tips.retain(|tip| tip.remote.is_none() && !runs::task_of(&tip.name).is_some_and(is_busy));
    if !tips.is_empty() {
        // One that someone has checked out stays.
        let names = tips.iter().map(|it| it.name.as_str());
        safe.try_run(
            shared.git.directory(),
            &Vec::from_iter(["branch", "--quiet", "-D"].into_iter().chain(names)),
        )?;
    }
    Ok(())
}

/// Likewise on the remote, of those that this clone has pushed or fetched.
pub(super) fn remove_pushed(shared: &Shared) -> Result<()> {
    let Some(remote) = &shared.remote else { return Ok(()) };
    let tips = finished(shared, &shared.ledger.latest().state)?;
    let pushed = tips.iter().filter(|it| it.remote.is_some()).map(|it| (&*it.name, it.commit));
    let pushed = Vec::from_iter(pushed);
    if pushed.is_empty() { Ok(()) } else { remote.delete(&pushed) }
}

fn finished(shared: &Shared, state: &LedgerState) -> Result<Vec<BranchTip>> {
    let (repository, base) = (&shared.git.repository, shared.git.base_tip(&shared.base)?);
    let mut tips = repository.branch_tips()?;
    tips.retain(|tip| {
        let row = runs::task_of(&tip.name).and_then(|id| tasks::get(state, id));
        row.filter(|row| row.task.state.has_ended()).is_some_and(|row| {
            // A rival's own ref is in one clone only.
            let has_ref = row.task.is_rival && tip.remote.is_none();
            let commit = tip.commit.to_string();
            row.handed_in_commit() == Some(&commit)
                && (row.task.state == TaskState::Landed || has_ref)
                || landings::landed_with(state, &commit).is_some()
                || repository.is_contained(tip.commit, base)
        })
    });
    Ok(tips)
}
