//! Tells the person who watches each time that one of the run's tasks changes its state.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use keelson_coord::{LedgerState, TaskRow, landings, tasks};
use keelson_model::{Role, Task, TaskId, TaskState};
use rustc_hash::FxHashMap;

use super::shared::Shared;

/// Counting the ready tasks visits them all.
const SHOW_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Progress {
    /// The state that was last told of each task that the run has touched, until that ends.
    followed: BTreeMap<TaskId, TaskState>,
    landed: usize,
    shown_at: Option<Instant>,
}

impl Progress {
    pub(super) fn follow(&mut self, row: &TaskRow) {
        self.followed.entry(row.task.id).or_insert(row.task.state);
    }

    pub(super) fn report(&mut self, shared: &Shared, state: &LedgerState) {
        self.followed.retain(|&id, told| {
            let Some(TaskRow { task, .. }) = tasks::get(state, id) else { return false };
            if std::mem::replace(told, task.state) != task.state {
                self.landed += usize::from(task.state == TaskState::Landed);
                shared.front.tell(&describe(task));
            }
            !task.state.has_ended()
        });
    }

    /// `jobs` has, for each, whether it is being checked.
    pub(super) fn show(
        &mut self,
        shared: &Shared,
        state: &LedgerState,
        jobs: &FxHashMap<TaskId, bool>,
    ) {
        if self.shown_at.is_some_and(|it| it.elapsed() < SHOW_INTERVAL) {
            return;
        }
        self.shown_at = Some(Instant::now());
        let checking = jobs.values().filter(|&&it| it).count();
        let spent = state.runs.get(&shared.id).map(|it| it.spent).unwrap_or_default();
        let cost = spent.usd().filter(|_| shared.budget.usd.is_some());
        shared.front.show(&format!(
            "{} ready, {} working, {} landing, {} landed; {} of {}",
            tasks::ready(state).count(),
            jobs.len() - checking,
            checking + landings::queued(state).count(),
            self.landed,
            cost.map_or_else(|| format!("{} tokens", spent.usage.total()), |it| it.to_string()),
            shared.budget
        ));
    }
}

fn describe(task: &Task) -> String {
    let reason = task.reason.as_deref().and_then(|it| it.lines().next()).unwrap_or_default();
    let news = match task.state {
        TaskState::Running if !reason.is_empty() => "has come back",
        TaskState::Running if task.attempts > 1 && task.role != Role::Planner => {
            return format!(
                "{} has its {}, for attempt {}",
                task.label(),
                task.role,
                task.attempts
            );
        }
        TaskState::Running => return format!("{} has its {}", task.label(), task.role),
        TaskState::Landed if reason.starts_with("on `") => {
            return format!("{} has landed {reason}", task.label());
        }
        TaskState::Landed => "has landed",
        TaskState::Open => "is open again",
        TaskState::Waiting => "waits for the tasks below it",
        TaskState::Blocked => "is blocked",
        TaskState::Review => "is finished",
        TaskState::Landing => "is queued for landing",
        TaskState::NoChange => "needed no change",
        TaskState::Done => "is done",
        TaskState::Failed => "has failed",
        TaskState::Cancelled => "was cancelled",
    };
    format!("{} {news}{}{reason:.300}", task.label(), if reason.is_empty() { "" } else { ": " })
}
