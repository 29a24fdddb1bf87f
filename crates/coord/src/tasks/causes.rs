//! The tasks that Keelson makes for problems: one for each, which ends if its problem goes.

use keelson_model::{Role, Task, TaskId, TaskState, Timestamp, one_line};

use super::{
    lookup::{get, next_id, rows, successors_of, update},
    transitions::{Event, conclude, enter},
};
use crate::{Cause, LedgerState, TaskRow, messages::Update, table::IndexKey};

/// Something that a task must put right.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub role: Role,
    pub title: String,
    pub brief: String,
    pub cause: Cause,
}

/// The task for a problem. One that has ended is not made again while the problem lasts.
pub(super) fn ensure(state: &mut LedgerState, problem: &Problem, now: Timestamp) -> TaskId {
    let key = problem.cause.key.as_str();
    let current = rows(state, IndexKey::Cause(key.into())).next();
    // A stash or a rebase takes a problem away for a moment.
    let is_reusable = |row: &&TaskRow| {
        !row.task.state.has_ended()
            || row.takers.is_empty() && row.task.state == TaskState::NoChange
    };
    let former = || rows(state, IndexKey::FormerCause(key.into())).last().filter(is_reusable);
    let Some(row) = current.or_else(former).cloned() else {
        let id = next_id(state);
        let task = Task { id, role: problem.role, since: now, ..Task::default() };
        // Until it is done, others' work cannot land.
        let mut row = TaskRow { task, unblocks: 1, ..TaskRow::default() };
        describe(&mut row, problem);
        row.record(None, "added".to_owned(), now);
        state.tasks.put(&TaskRow::key(id), row);
        return id;
    };
    let (id, is_back) = (row.task.id, row.cause.is_some_and(|cause| cause.is_gone));
    if is_back && row.task.state.has_ended() {
        enter(state, id, TaskState::Open, Event::at(now).because("its cause is back"));
    }
    if is_back || row.task.state == TaskState::Open && row.owning_clone.is_none() {
        update(state, id, |row| describe(row, problem));
    }
    id
}

/// Notes that a task's problem has gone, and ends the task unless its work has been handed in.
pub(super) fn dismiss(state: &mut LedgerState, id: TaskId, reason: &str, now: Timestamp) {
    let Some(row) = get(state, id).cloned() else { return };
    let is_awaited = successors_of(state, id).next().is_some();
    update(state, id, |row| {
        row.cause.iter_mut().for_each(|cause| cause.is_gone = true);
        // Others go on because it has ended, so it must never open again.
        row.cause.take_if(|_| is_awaited);
    });
    if !matches!(row.task.state, TaskState::Open | TaskState::Running | TaskState::Blocked) {
        return;
    }
    conclude(state, id, TaskState::NoChange, Event::at(now).because(reason));
    if let Some(holder) = row.holder() {
        let news = format!("{} has ended, since {reason}", row.task.label());
        let help = "stop work on it, and run `keelson task take`".to_owned();
        Update { task: id, from: None, news, help }.send(state, holder, now);
    }
}

fn describe(row: &mut TaskRow, Problem { title, brief, cause, .. }: &Problem) {
    (row.task.title, row.task.brief) = (format!("{:.200}", one_line(title)), brief.clone());
    row.cause = Some(cause.clone());
}
