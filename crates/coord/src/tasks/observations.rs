//! Brings the tasks into line with what the analyzers have seen in the code.

use keelson_model::{LandingState, QueueEntry, TaskId, TaskState, Timestamp};
use rustc_hash::FxHashSet;

use super::{
    causes::{self, Problem},
    lookup::{get, ids, in_state, update, with_causes},
    queue::{follow_queue, note_merged},
    runs,
    transitions::{Event, enter, need_for_planner, settle, wake_planner},
};
use crate::{Cause, LedgerState, TaskRow};

#[derive(Default)]
pub struct Observations {
    /// Every problem that calls for a task now.
    pub problems: Vec<Problem>,
    /// Tasks whose problems have gone only because their workers are fixing them.
    pub at_work: Vec<TaskId>,
    /// Every task that nobody holds, and whose premise is stale.
    pub stale: Vec<Staleness>,
    /// Commits that wait to land, and that the base has.
    pub merged: Vec<String>,
}

pub struct Staleness {
    pub task: TaskId,
    /// The task's `since`, so that one that has changed meanwhile is left alone.
    pub since: Timestamp,
    pub reason: String,
}

impl Observations {
    /// `read_at` is when the files were read, if all were. Returns whether some task is newer than
    /// that, and so must be judged again.
    pub(crate) fn apply(
        &self,
        state: &mut LedgerState,
        read_at: Option<Timestamp>,
        now: Timestamp,
    ) -> bool {
        for commit in &self.merged {
            note_merged(state, commit, now);
        }
        follow_queue(state, now);
        // While a break's branch moves from a run's worktree to the queue and on to the base, the
        // files show it late or not at all.
        let is_break_in = |state: &LedgerState, cause: &Cause, wanted: LandingState| {
            let is_it =
                |it: &QueueEntry| it.state == wanted && Some(&it.branch) == cause.branch.as_ref();
            cause.branch.is_some()
                && state.landings.values().any(|it| {
                    is_it(it)
                        && (wanted == LandingState::Queued
                            || read_at.is_none_or(|at| it.since >= at))
                })
        };
        let problems = Vec::from_iter(
            self.problems.iter().filter(|it| !is_break_in(state, &it.cause, LandingState::Landed)),
        );
        let current =
            FxHashSet::from_iter(problems.into_iter().map(|it| causes::ensure(state, it, now)));
        self.stale.iter().for_each(|staleness| block(state, staleness, now));
        let Some(read_at) = read_at else { return false };

        let is_solved = |row: &&TaskRow| {
            let is_in_code =
                row.cause.as_ref().is_some_and(|it| it.task.is_none() && it.commit.is_none());
            let id = row.task.id;
            is_in_code
                && row.owning_clone.is_none()
                && !row.cause.as_ref().is_some_and(|it| {
                    it.branch.as_deref().and_then(runs::task_of).is_some()
                        && is_break_in(state, it, LandingState::Queued)
                })
                && !current.contains(&id)
                && !self.at_work.contains(&id)
        };
        // Another clone may see a revision that this one has not fetched.
        let stale = FxHashSet::from_iter(self.stale.iter().map(|it| it.task));
        let is_sound =
            |row: &&TaskRow| row.is_stale && !state.is_shared && !stale.contains(&row.task.id);
        let (solved, sound) = (
            ids(with_causes(state).filter(is_solved)),
            ids(in_state(state, TaskState::Blocked).filter(is_sound)),
        );
        let mut needs_recheck = false;
        for id in solved.iter().chain(&sound).copied() {
            let Some(task) = get(state, id).map(|row| row.task.clone()) else { continue };
            if (read_at..=now).contains(&task.since) {
                needs_recheck = true;
            } else if solved.contains(&id) {
                causes::dismiss(state, id, "its cause has gone", now);
            } else {
                enter(
                    state,
                    id,
                    TaskState::Open,
                    Event::at(now).because("its premises hold again"),
                );
                task.parent.into_iter().for_each(|parent| settle(state, parent, now));
            }
        }
        needs_recheck
    }
}

fn block(state: &mut LedgerState, Staleness { task, since, reason }: &Staleness, now: Timestamp) {
    // Nobody planned a task that Keelson made, so its worker is told instead.
    let is_unchanged = |row: &TaskRow| {
        row.task.state == TaskState::Open && row.task.since == *since && row.task.added_by.is_some()
    };
    if !get(state, *task).is_some_and(is_unchanged) {
        return;
    }
    enter(state, *task, TaskState::Blocked, Event::at(now).because(reason));
    update(state, *task, |row| row.is_stale = true);
    if let Some(row) = get(state, *task).cloned()
        && let Some(need) = need_for_planner(state, &row)
    {
        wake_planner(state, &row, &need, Event::at(now));
    }
}
