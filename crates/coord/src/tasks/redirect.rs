//! A person sends a task back to work with a note, and acts only on what they have seen.

use keelson_model::{Error, ErrorCode, Task, TaskId, TaskState, Timestamp};

use super::{
    actor::Actor,
    lease::{expire, resume},
    lookup::{find, update},
    queue::follow_queue,
    steering::{tell, wrong_state},
    transitions::{Event, enter},
};
use crate::{
    LedgerState, landings,
    table::{IndexKey, keys},
};

/// `seen` is when the task came into the state in which the caller saw it.
pub fn require_unchanged(
    state: &LedgerState,
    id: TaskId,
    seen: Option<Timestamp>,
) -> Result<(), Error> {
    let task = &find(state, id)?.task;
    if seen.is_none_or(|it| it == task.since) {
        return Ok(());
    }
    let reason =
        task.reason.as_deref().and_then(|it| it.lines().next()).map(|it| format!(" ({it})"));
    let message = format!(
        "{} has changed since you looked, so nothing was done. Its state is now `{}`{}",
        task.label(),
        task.state,
        reason.unwrap_or_default()
    );
    Err(Error::new(ErrorCode::TaskState, message))
}

pub fn redirect(
    state: &mut LedgerState,
    actor: &Actor,
    id: TaskId,
    text: &str,
    now: Timestamp,
) -> Result<Task, Error> {
    expire(state, now);
    let row = find(state, id)?.clone();
    actor.require_planner_of(state, &row)?;
    if row.task.state.has_ended() {
        return Err(wrong_state("redirect", &row.task));
    }
    let is_appealed =
        state.questions.find(IndexKey::Task(id)).any(|(_, it)| Some(&it.id) == row.appeal.as_ref());
    let is_handed_in =
        matches!(row.task.state, TaskState::Review | TaskState::Landing) || is_appealed;
    if let Some(commit) = row.handed_in_commit().filter(|_| row.task.state == TaskState::Landing) {
        landings::withdraw(state, commit);
    }
    for key in keys(state.questions.find(IndexKey::Task(id)).filter(|_| is_appealed)) {
        state.questions.remove(&key);
    }
    let event = Event::by(&actor.worker, now).because("it was redirected");
    // A run's agent may have no hook through which to hear of a note, so it is started again.
    if row.is_supervised() && (is_handed_in || row.holder().is_some()) {
        update(state, id, |row| {
            row.task.attempts = row.task.attempts.saturating_sub(1);
            row.supervision.declared = None;
        });
        enter(state, id, TaskState::Open, event);
    } else if is_handed_in {
        resume(state, id, event);
    } else if row.task.state == TaskState::Waiting && !row.is_group && row.task.rivals == 0 {
        enter(state, id, TaskState::Open, event);
    }
    follow_queue(state, now);
    tell(state, actor, id, text, now)
}
