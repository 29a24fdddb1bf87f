//! A worker hands its task in, once its work has passed the checks.

use keelson_model::{
    Error, ErrorCode, LandingState, QueueEntry, Task, TaskId, TaskResult, TaskState, Timestamp,
};

use super::{
    actor::Actor,
    lease::expire,
    lookup::{children, find, get, ids, unfinished_children, update},
    queue::follow_queue,
    steering::{abandon, wrong_state},
    transitions::{Event, conclude, enter, need_for_planner, settle},
};
use crate::{LedgerState, TaskRow, landings, messages::checked_text};

#[derive(Debug, Clone)]
pub enum HandIn {
    /// With the reason.
    NoChange(String),
    /// It has nothing to land, as a plan has not.
    Nothing,
    /// Its worker has landed the branch already.
    Landed,
    Commit(Box<(QueueEntry, TaskResult)>),
}

/// The task that the caller may hand in: one that it holds, or one that it has handed in before and
/// that has yet to land.
pub fn check_hand_in<'a>(
    state: &'a LedgerState,
    actor: &Actor,
    id: Option<TaskId>,
) -> Result<&'a TaskRow, Error> {
    let row = actor.own(state, id)?;
    if !row.task.state.is_under_way() || row.task.worker.as_ref() != Some(&actor.worker) {
        return Err(actor.not_holder(row));
    }
    match unfinished_children(state, row.task.id).find_map(|it| need_for_planner(state, it)) {
        None => Ok(row),
        Some(need) => Err(Error::new(
            ErrorCode::NotAccepted,
            format!("{} is not done, since {need}", row.task.label()),
        )),
    }
}

pub fn hand_in(
    state: &mut LedgerState,
    actor: &Actor,
    id: TaskId,
    work: HandIn,
    note: Option<&str>,
    now: Timestamp,
) -> Result<Task, Error> {
    expire(state, now);
    let row = check_hand_in(state, actor, Some(id))?.clone();
    let note = note.map(|it| checked_text(it, "a note")).transpose()?;
    if let Some(commit) = row.handed_in_commit().filter(|_| !matches!(work, HandIn::Commit(_))) {
        landings::withdraw(state, commit);
    }
    let event = Event { reason: note.as_deref(), ..Event::by(&actor.worker, now) };
    match work {
        HandIn::NoChange(why) => {
            conclude(
                state,
                id,
                TaskState::NoChange,
                event.because(&checked_text(&why, "the reason")?),
            );
        }
        HandIn::Nothing => conclude(state, id, TaskState::Done, event),
        HandIn::Landed => conclude(state, id, TaskState::Landed, event),
        HandIn::Commit(work) => {
            let (entry, result) = *work;
            update(state, id, |row| {
                (row.task.branch, row.task.result) = (Some(entry.branch.clone()), Some(result));
                row.why = entry.why.clone();
                if let Some(note) = note.clone() {
                    row.note(Some(&actor.worker), note, now);
                }
            });
            match row.task.parent.filter(|_| row.task.is_rival && !row.is_picked) {
                Some(contest) => {
                    enter(state, id, TaskState::Review, event.because("it waits to be picked"));
                    settle(state, contest, now);
                }
                None => enqueue(state, id, entry, Event::by(&actor.worker, now))?,
            }
        }
    }
    follow_queue(state, now);
    Ok(find(state, id)?.task.clone())
}

/// Queues one rival's work, and cancels the others. `draft` says who queues it, and from where.
pub fn pick(
    state: &mut LedgerState,
    actor: &Actor,
    id: TaskId,
    draft: QueueEntry,
    now: Timestamp,
) -> Result<Task, Error> {
    expire(state, now);
    let row = find(state, id)?.clone();
    actor.require_planner_of(state, &row)?;
    let Some(contest) = row.task.parent.filter(|_| row.task.is_rival) else {
        let message = format!(
            "{} is not a rival: `keelson task show ID` lists the rivals of a task that has them",
            row.task.label()
        );
        return Err(Error::new(ErrorCode::TaskState, message));
    };
    let (TaskState::Review, Some(result), Some(branch)) =
        (row.task.state, &row.task.result, &row.task.branch)
    else {
        return Err(wrong_state("pick", &row.task));
    };
    let entry = QueueEntry {
        branch: branch.clone(),
        owner: branch.as_str().into(),
        base: result.base.clone(),
        tip: result.commit.clone(),
        why: row.why.clone(),
        ..draft
    };
    let (event, reason) =
        (Event::by(&actor.worker, now), format!("its rival, task {id}, was picked"));
    update(state, id, |row| row.is_picked = true);
    enqueue(state, id, entry, event)?;
    for rival in ids(children(state, contest).filter(|it| it.task.id != id)) {
        abandon(state, rival, event.because(&reason));
    }
    follow_queue(state, now);
    Ok(find(state, id)?.task.clone())
}

fn enqueue(
    state: &mut LedgerState,
    id: TaskId,
    entry: QueueEntry,
    event: Event<'_>,
) -> Result<(), Error> {
    // The queue has one entry for each branch.
    let earlier = landings::find(state, &entry).filter(|it| it.state == LandingState::Queued);
    let displaced = earlier.filter(|it| !entry.holds(&it.tip)).and_then(|it| get(state, it.task?));
    if let Some(TaskRow { task, .. }) = displaced.filter(|it| it.task.id != id) {
        let message = format!(
            "branch `{}` is still queued for {}, whose commit this work lacks. Try again once \
             that has landed",
            entry.branch,
            task.label()
        );
        return Err(Error::new(ErrorCode::TaskState, message));
    }
    landings::enqueue(state, vec![QueueEntry { task: Some(id), ..entry }], event.now);
    enter(state, id, TaskState::Landing, event);
    Ok(())
}
