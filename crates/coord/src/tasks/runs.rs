//! The tasks that `keelson run` holds for its agents: which comes next, and what an attempt costs.

use std::path::PathBuf;

use keelson_model::{
    CheckoutId, Error, QueueEntry, Role, Task, TaskId, TaskState, Timestamp, WorkerId, count,
    request::DeclareDone,
};

use super::{
    actor::Actor,
    hand_in::check_hand_in,
    lease::{Taker, expire, start},
    lookup::{find, get, in_state, ready, update},
    specs,
    take::{Changes, best_among},
    transitions::{Event, end, enter},
};
use crate::{
    LedgerState, TaskRow,
    claims::{self, Claimant},
    landings,
    messages::{KEELSON, checked_text},
    spending,
    table::keys,
};

pub const WORKER_PREFIX: &str = "keelson-task-";
/// For each job, how much work may wait for validation before more is held back, however much is ready.
const BACKLOG_PER_JOB: usize = 4;

/// Where a task is to run.
#[derive(Clone)]
pub struct Seat {
    pub run: String,
    pub checkout: CheckoutId,
    pub agent_log: PathBuf,
    pub lease_ms: u64,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub attempts: u32,
    pub wakings: u32,
}

/// Why a task leaves its agent unfinished.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Setback {
    /// It uses an attempt, and the next agent reads the reason.
    Failed(String),
    /// It is not the agent's doing, and costs nothing.
    Excused(String),
    /// Review has blocked it, and counts its own rounds.
    Rework,
}

/// The name of a task's worker, and of its branch.
pub fn worker_of(id: TaskId) -> WorkerId {
    format!("{WORKER_PREFIX}{id}").as_str().into()
}

pub fn task_of(branch: &str) -> Option<TaskId> {
    branch.strip_prefix(WORKER_PREFIX)?.parse().ok()
}

/// The running tasks that a run in this clone has taken.
pub fn held(state: &LedgerState) -> impl Iterator<Item = &TaskRow> {
    in_state(state, TaskState::Running).filter(|row| is_held_here(row))
}

/// Whether runners in other clones hold a task, or one of theirs has yet to land.
pub fn are_others_busy(state: &LedgerState, base: &str) -> bool {
    let is_moving =
        |it: &QueueEntry| it.base == base && !it.is_settled() && task_of(&it.branch).is_some();
    in_state(state, TaskState::Running).any(TaskRow::is_run_elsewhere)
        || landings::queued(state).any(is_moving)
}

fn is_held_here(row: &TaskRow) -> bool {
    row.holder().is_some() && row.is_supervised() && !row.is_run_elsewhere()
}

/// The task for a free job. Those that free other work come first, and new work is held back while
/// validation is the longer queue.
pub fn next(
    state: &LedgerState,
    jobs: usize,
    may_start: &dyn Fn(TaskId, Role) -> bool,
    changes: &Changes,
    now: Timestamp,
) -> Option<TaskId> {
    let best = |is_new_work: bool| {
        let is_wanted = |id, role| (role == Role::Worker) == is_new_work && may_start(id, role);
        best_among(state, &KEELSON.into(), &is_wanted, changes, now)
    };
    let is_own = |it: &&QueueEntry| !it.is_settled() && !it.checkout.is_in_another_clone();
    let validation = landings::queued(state).filter(is_own).count();
    let execution = ready(state).take(BACKLOG_PER_JOB * jobs).count();
    best(false).or_else(|| (validation <= execution.max(jobs)).then(|| best(true))?)
}

/// Returns false if the task is no longer free, or has been ended since it is past a limit.
pub fn take(
    state: &mut LedgerState,
    id: TaskId,
    seat: &Seat,
    limits: Limits,
    changes: &Changes,
    now: Timestamp,
) -> bool {
    expire(state, now);
    if !super::take::is_free(state, &KEELSON.into(), id, changes, now)
        || fail_if_past(state, id, limits, now)
    {
        return false;
    }
    let worker = worker_of(id);
    let claimant =
        Claimant { worker: worker.clone(), checkout: seat.checkout.clone(), follows_branch: false };
    let taker =
        Taker { claimant, branch: Some(worker.to_string()), head: None, ttl_ms: seat.lease_ms };
    update(state, id, |row| row.task.result = None);
    start(state, id, &taker, Event::by(&worker, now));
    update(state, id, |row| {
        (row.start_commit, row.taken_at) = (None, now);
        row.task.attempts += 1;
        row.supervision.sessions += 1;
        (row.supervision.run, row.supervision.agent_log) =
            (Some(seat.run.clone()), Some(seat.agent_log.clone()));
    });
    true
}

/// For work that was declared done, and whose checks a run has yet to finish.
pub fn resume_checks(state: &mut LedgerState, id: TaskId, seat: &Seat, now: Timestamp) {
    if !get(state, id).is_some_and(is_held_here) {
        return;
    }
    update(state, id, |row| {
        (row.supervision.run, row.checkout) = (Some(seat.run.clone()), seat.checkout.clone());
        row.task.expires_at = row.task.expires_at.map(|_| now.after(row.ttl()));
    });
}

pub fn declare_done(
    state: &mut LedgerState,
    actor: &Actor,
    declared: DeclareDone,
    now: Timestamp,
) -> Result<Task, Error> {
    expire(state, now);
    let id = actor.held(state, declared.id)?.task.id;
    if !check_hand_in(state, actor, Some(id))?.is_supervised() {
        return Err(Error::failed("no run holds this task: send `keelson/task/done`"));
    }
    for text in [&declared.note, &declared.no_change, &declared.why].into_iter().flatten() {
        checked_text(text, "a note or a reason")?;
    }
    specs::note_planned(state, id);
    update(state, id, |row| {
        row.supervision.declared = Some(declared);
        row.record(Some(&actor.worker), "said that it is done".to_owned(), now);
        row.task.reason = Some("its agent has finished, and its work is to be checked".to_owned());
    });
    Ok(find(state, id)?.task.clone())
}

/// So that the file is not committed as the planner's work.
pub fn note_import(state: &mut LedgerState, actor: &Actor, file: &str) {
    let own = actor.held(state, None).ok().filter(|row| row.is_supervised());
    if let Some(id) = own
        .filter(|row| !row.supervision.imported.iter().any(|it| it == file))
        .map(|row| row.task.id)
    {
        update(state, id, |row| row.supervision.imported.push(file.to_owned()));
    }
}

/// Returns false if a runner elsewhere has taken the task, so that nothing may be pushed for it.
pub fn note_push(state: &mut LedgerState, id: TaskId, commit: &str) -> Result<bool, Error> {
    if find(state, id)?.is_run_elsewhere() {
        return Ok(false);
    }
    update(state, id, |row| {
        row.supervision.pushed.retain(|it| it != commit);
        row.supervision.pushed.push(commit.to_owned());
    });
    Ok(true)
}

/// Opens a task that a run holds, or ends it if it has had its last attempt.
pub fn give_back(
    state: &mut LedgerState,
    id: TaskId,
    setback: &Setback,
    limits: Limits,
    now: Timestamp,
) {
    if !get(state, id).is_some_and(is_held_here) {
        return;
    }
    let mut reason = "review blocked it";
    update(state, id, |row| {
        row.supervision.declared = None;
        match setback {
            Setback::Failed(cause) => {
                row.supervision.failures += 1;
                row.note(None, format!("attempt {} failed: {cause}", row.task.attempts), now);
                reason = cause.lines().next().unwrap_or_default();
            }
            Setback::Excused(cause) => {
                row.task.attempts = row.task.attempts.saturating_sub(1);
                reason = cause;
            }
            Setback::Rework => {}
        }
    });
    enter(state, id, TaskState::Open, Event::at(now).because(reason));
    fail_if_past(state, id, limits, now);
}

/// Its work is checked again, since its agent could do nothing about that. It still counts as an attempt.
pub fn note_failed_review(
    state: &mut LedgerState,
    id: TaskId,
    cause: &str,
    limits: Limits,
    now: Timestamp,
) {
    if !get(state, id).is_some_and(is_held_here) {
        return;
    }
    update(state, id, |row| {
        row.supervision.failures += 1;
        row.task.reason = Some(cause.to_owned());
        row.record(None, cause.to_owned(), now);
    });
    fail_if_past(state, id, limits, now);
}

/// Its worktree goes to another task, which must inherit nothing.
pub fn leave_worktree(state: &mut LedgerState, id: TaskId, now: Timestamp) -> Result<(), Error> {
    if find(state, id)?.is_run_elsewhere() {
        return Ok(());
    }
    let worker = worker_of(id);
    let own = state.claims_of(&worker, now).filter(|claim| claim.task.is_none());
    let own = Vec::from_iter(own.map(|claim| vec![claim.pattern.clone()]));
    if !own.is_empty() {
        claims::release(state, &worker, &own, now)?;
    }
    for path in keys(state.freezes.iter().filter(|(_, freeze)| freeze.splitter == worker)) {
        state.freezes.update(&path, |freeze| freeze.follows_branch = false);
    }
    Ok(())
}

fn fail_if_past(state: &mut LedgerState, id: TaskId, limits: Limits, now: Timestamp) -> bool {
    let Some(TaskRow { task, supervision, .. }) = get(state, id) else { return false };
    let reason = if supervision.failures >= limits.attempts {
        let last =
            task.reason.as_deref().map(|it| format!(". In the last, {it}")).unwrap_or_default();
        format!("it has used its {}{last}", count(limits.attempts as usize, "attempt"))
    } else if supervision.wakings >= limits.wakings {
        format!(
            "its planner has been started {}, and its goal is not met",
            count(limits.wakings as usize, "time")
        )
    } else if let Some(TaskRow { task: payer, .. }) = spending::exhausted(state, id) {
        format!(
            "task {} has spent its budget of {}. A person can grant that again, with `keelson task retry {id}`",
            payer.id,
            payer.budget_usd.unwrap_or_default()
        )
    } else {
        return false;
    };
    end(state, id, TaskState::Failed, Event::at(now).because(&reason));
    super::queue::follow_queue(state, now);
    true
}
