//! Finds tasks by index.

use std::{cmp::Reverse, iter::successors};

use keelson_model::{Error, ErrorCode, Role, TaskId, TaskState};
use keelson_records::question_key;

use crate::{LedgerState, TaskRow, table::IndexKey};

pub(super) const FIRST_READY: IndexKey =
    IndexKey::Ready { rank: Reverse(u32::MAX), id: TaskId(0), role: Role::Planner, scope: 0 };

pub fn get(state: &LedgerState, id: TaskId) -> Option<&TaskRow> {
    state.tasks.get(&TaskRow::key(id))
}

pub fn find(state: &LedgerState, id: TaskId) -> Result<&TaskRow, Error> {
    get(state, id).ok_or_else(|| {
        let message = format!("there is no task {id}: `keelson task list` shows them");
        Error::new(ErrorCode::NoSuchTask, message)
    })
}

/// Its parent first.
pub fn ancestors<'a>(
    state: &'a LedgerState,
    row: &TaskRow,
) -> impl Iterator<Item = &'a TaskRow> + use<'a> {
    let parent = |row: &TaskRow| get(state, row.task.parent?);
    successors(parent(row), move |&row| parent(row))
}

pub fn children(state: &LedgerState, id: TaskId) -> impl Iterator<Item = &TaskRow> {
    rows(state, IndexKey::Parent(id))
}

/// The task, and then all below it, each before its children.
pub fn subtree<'a>(state: &'a LedgerState, root: &'a TaskRow) -> Vec<&'a TaskRow> {
    let below = children(state, root.task.id).flat_map(|child| subtree(state, child));
    [root].into_iter().chain(below).collect()
}

/// In the order in which they are offered.
pub fn ready(state: &LedgerState) -> impl Iterator<Item = &TaskRow> {
    state.tasks.find_onwards(FIRST_READY).map(|(_, row)| row)
}

/// For `blocked`, and the states of a task that is under way.
pub fn in_state(state: &LedgerState, wanted: TaskState) -> impl Iterator<Item = &TaskRow> {
    rows(state, IndexKey::State(wanted))
}

pub fn under_way(state: &LedgerState) -> impl Iterator<Item = &TaskRow> {
    let states = TaskState::ALL.iter().filter(|it| it.is_under_way());
    states.flat_map(|&it| in_state(state, it))
}

/// Those that have not ended, whether or not it still holds them.
pub fn taken_by<'a>(
    state: &'a LedgerState,
    worker: &str,
) -> impl Iterator<Item = &'a TaskRow> + use<'a> {
    rows(state, IndexKey::Worker(worker.into()))
}

/// More than one only if a task was sent back after its worker had taken the next.
pub fn held_by<'a>(state: &'a LedgerState, worker: &'a str) -> impl Iterator<Item = &'a TaskRow> {
    taken_by(state, worker).filter(move |row| row.holder().is_some_and(|it| it.as_str() == worker))
}

/// The task whose work is on this branch, and has yet to land. The latest, if there are several.
pub fn on_branch<'a>(state: &'a LedgerState, branch: &str) -> Option<&'a TaskRow> {
    let begun = under_way(state).chain(in_state(state, TaskState::Blocked));
    begun.filter(|row| row.task.branch.as_deref() == Some(branch)).max_by_key(|row| row.taken_at)
}

/// The task during which the worktree's `HEAD` came to where `row` began. It visits every task.
pub fn worked_on_before<'a>(state: &'a LedgerState, row: &TaskRow) -> Option<&'a TaskRow> {
    let is_earlier = |it: &&TaskRow| {
        !it.takers.is_empty()
            && it.checkout == row.checkout
            && it.taken_at <= row.taken_at
            && it.start_commit != row.start_commit
    };
    state.tasks.values().filter(is_earlier).max_by_key(|it| it.taken_at)
}

pub fn decider<'a>(state: &'a LedgerState, question: &str) -> Option<&'a TaskRow> {
    rows(state, IndexKey::Question(question_key(question).into())).next()
}

/// The paths of the decisions that open tasks rely on.
pub fn premises(state: &LedgerState) -> impl Iterator<Item = &str> {
    let first_from = |start: IndexKey| match state.tasks.entries_from(start).next() {
        Some(IndexKey::Premise(path, _)) => Some(&**path),
        _ => None,
    };
    let first = first_from(IndexKey::Premise("".into(), 0));
    successors(first, move |&path| first_from(IndexKey::Premise(path.into(), u32::MAX)))
}

/// The open tasks that rely on a revision of this decision below `rev`.
pub fn relying_on<'a>(
    state: &'a LedgerState,
    path: &'a str,
    rev: u32,
) -> impl Iterator<Item = &'a TaskRow> {
    let rest = state.tasks.find_from(IndexKey::Premise(path.into(), 0));
    let is_older = move |entry: &IndexKey| matches!(entry, IndexKey::Premise(at, older) if **at == *path && *older < rev);
    rest.take_while(move |(entry, ..)| is_older(entry)).map(|(.., row)| row)
}

/// Of what the unfinished tasks are to build, one subject for each way to start with so many letters.
pub fn subjects(state: &LedgerState, letters: usize) -> impl Iterator<Item = &str> {
    let first_from =
        |start: String| match state.tasks.entries_from(IndexKey::Subject(start.into())).next() {
            Some(IndexKey::Subject(subject)) => Some(&**subject),
            _ => None,
        };
    let next = move |subject: &&str| {
        let end = if subject.chars().count() < letters { '\0' } else { char::MAX };
        first_from(format!("{subject:.letters$}{end}"))
    };
    successors(first_from(String::new()), next)
}

pub fn building<'a>(
    state: &'a LedgerState,
    subject: &str,
) -> impl Iterator<Item = &'a TaskRow> + use<'a> {
    rows(state, IndexKey::Subject(subject.into()))
}

/// The unfinished tasks whose work another task has done.
pub fn built_by_others(state: &LedgerState) -> impl Iterator<Item = &TaskRow> {
    rows(state, IndexKey::Built)
}

/// The tasks that Keelson made for problems that are still there.
pub fn with_causes(state: &LedgerState) -> impl Iterator<Item = &TaskRow> {
    state.tasks.find_onwards(IndexKey::Cause("".into())).map(|(_, row)| row)
}

pub(super) fn unfinished_children(
    state: &LedgerState,
    id: TaskId,
) -> impl Iterator<Item = &TaskRow> {
    rows(state, IndexKey::UnfinishedUnder(id))
}

/// The unfinished tasks that wait for it.
pub(super) fn successors_of(state: &LedgerState, id: TaskId) -> impl Iterator<Item = &TaskRow> {
    rows(state, IndexKey::Task(id))
}

pub(super) fn rows(state: &LedgerState, entry: IndexKey) -> impl Iterator<Item = &TaskRow> {
    state.tasks.find(entry).map(|(_, row)| row)
}

/// So that the tasks can be changed while they are visited.
pub(super) fn ids<'a>(rows: impl Iterator<Item = &'a TaskRow>) -> Vec<TaskId> {
    rows.map(|row| row.task.id).collect()
}

pub(super) fn next_id(state: &LedgerState) -> TaskId {
    TaskId(state.tasks.last_key().and_then(|key| key.parse::<u32>().ok()).unwrap_or(0) + 1)
}

pub(super) fn update(state: &mut LedgerState, id: TaskId, change: impl FnOnce(&mut TaskRow)) {
    state.tasks.update(&TaskRow::key(id), change);
}
