//! Deletes the branches of a run's tasks once nothing would be lost with them.

use anyhow::Result;
use keelson_coord::{
    LedgerState, landings,
    tasks::{self, runs},
};
use keelson_model::{TaskId, TaskState};

use super::{shared::Shared, worktree::SafeGit};

/// Only those whose every commit has landed, or has a ref of its own.
pub(super) fn remove_finished(
    shared: &Shared,
    safe: &SafeGit,
    state: &LedgerState,
    is_busy: &dyn Fn(TaskId) -> bool,
) -> Result<()> {
    let (git, base) = (&shared.git, shared.git.base_tip(&shared.base)?);
    let mut tips = git.repository.branch_tips()?;
    tips.retain(|tip| {
        let row = runs::task_of(&tip.name)
            .filter(|id| tip.remote.is_none() && !is_busy(*id))
            .and_then(|id| tasks::get(state, id));
        row.filter(|row| row.task.state.has_ended()).is_some_and(|row| {
            let commit = tip.commit.to_string();
            row.handed_in_commit() == Some(&commit)
                && (row.task.state == TaskState::Landed || row.task.is_rival)
                || landings::landed_with(state, &commit).is_some()
                || git.repository.is_contained(tip.commit, base)
        })
    });
    if !tips.is_empty() {
        // One that someone has checked out stays.
        let names = tips.iter().map(|it| it.name.as_str());
        safe.try_run(
            git.directory(),
            &Vec::from_iter(["branch", "--quiet", "-D"].into_iter().chain(names)),
        )?;
    }
    Ok(())
}
