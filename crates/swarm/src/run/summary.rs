//! What a run has done, from the ledger and the base at its start and at its end.

use anyhow::Result;
use keelson_coord::{LedgerState, TaskRow, spending, tasks};
use keelson_model::{
    Role, TaskId, TaskState, Timestamp,
    request::{RunEnd, RunSummary, Unfinished},
};
use keelson_workspace::CommitId;

use super::shared::Shared;

pub(super) struct Outset {
    pub(super) at: Timestamp,
    pub(super) base: CommitId,
}

impl Outset {
    /// `root` is the planner of the specification that was given.
    pub(super) fn summary(
        &self,
        shared: &Shared,
        root: Option<TaskId>,
        ended_by: RunEnd,
    ) -> Result<RunSummary> {
        let state = shared.ledger.read().state;
        let touched = Vec::from_iter(state.tasks.values().filter(|row| row.task.since >= self.at));
        let count =
            |is_counted: fn(&TaskRow) -> bool| touched.iter().filter(|row| is_counted(row)).count();
        let (run, landed) = (
            state.runs.get(&shared.id).cloned().unwrap_or_default(),
            count(spending::is_landed_change),
        );
        let (lines_added, lines_removed) = shared
            .git
            .lines_changed(&format!("{}..{}", self.base, shared.git.base_tip(&shared.base)?))?
            .1;
        let unfinished = state.tasks.values().filter(|row| self.is_unfinished(&state, row, root));
        Ok(RunSummary {
            ended_by,
            landed,
            no_change: count(|row| row.task.state == TaskState::NoChange && row.task.rivals == 0),
            empty: count(|row| {
                row.task.state == TaskState::Done
                    && row.is_supervised()
                    && row.task.role != Role::Planner
            }),
            conflicts: count(|row| row.task.role == Role::Resolver),
            lines_added,
            lines_removed,
            budget: run.budget,
            total_usd: run.spent.usd(),
            usd_per_landed_task: run.spent.usd().and_then(|usd| usd.shared_by(landed)),
            known_usd: run.spent.known_usd,
            tokens: run.spent.usage.total(),
            incomplete: run.incomplete,
            unfinished: unfinished
                .map(|row| Unfinished { task: (&row.task).into(), reason: row.task.reason.clone() })
                .collect(),
            changed_specs: super::spec::changed(shared, &state),
            questions: tasks::questions::open(&state).into_iter().cloned().collect(),
        })
    }

    /// A rival that lost, or a task that its planner could do without, is no failure. Nor is what
    /// failed long ago for another specification.
    fn is_unfinished(&self, state: &LedgerState, row: &TaskRow, root: Option<TaskId>) -> bool {
        let (is_recent, mut above) = (row.task.since >= self.at, tasks::ancestors(state, row));
        match row.task.state {
            state if state.has_succeeded() => false,
            TaskState::Failed | TaskState::Cancelled if row.task.is_rival => false,
            TaskState::Cancelled => {
                (is_recent || root == Some(row.task.id))
                    && !above.any(|it| it.task.state.has_succeeded())
            }
            TaskState::Failed => {
                is_recent || root.is_none_or(|root| above.last().unwrap_or(row).task.id == root)
            }
            _ => true,
        }
    }
}
