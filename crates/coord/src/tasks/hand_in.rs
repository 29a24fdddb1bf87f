//! A worker hands its task in, once its work has passed the checks.

use keelson_model::{
    Error, ErrorCode, LandingState, Question, QueueEntry, Role, Task, TaskId, TaskResult,
    TaskState, Timestamp, list,
};

use super::{
    actor::Actor,
    lease::{expire, resume},
    lookup::{children, find, get, ids, unfinished_children, update},
    queue::follow_queue,
    steering::{abandon, wrong_state},
    transitions::{Event, conclude, enter, need_for_planner, put_question, settle},
};
use crate::{LedgerState, TaskRow, landings, messages::checked_text};

/// After so many reviews that block it, a task goes to a person.
const MAX_ROUNDS: u32 = 3;
/// The answer that lands it even so.
pub(super) const LAND: &str = "land";

#[derive(Debug, Clone)]
pub enum HandIn {
    /// With the reason, and a branch that has only notes for the field guide.
    NoChange(String, Option<Box<QueueEntry>>),
    /// It has nothing to land, as a plan has not.
    Nothing,
    /// Its worker has landed the branch already.
    Landed,
    Commit(Box<(QueueEntry, TaskResult)>),
    /// Its review has these findings, which block it.
    Blocked(Box<(QueueEntry, TaskResult)>, String),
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
    if let Some(commit) = row
        .handed_in_commit()
        .filter(|_| !matches!(work, HandIn::Commit(_)) && row.task.state == TaskState::Landing)
    {
        landings::withdraw(state, commit);
    }
    let event = Event { reason: note.as_deref(), ..Event::by(&actor.worker, now) };
    update(state, id, |row| {
        let supervision = &mut row.supervision;
        if supervision.declared.take().is_some() && row.task.role == Role::Planner {
            (supervision.failures, supervision.wakings) = (0, supervision.wakings + 1);
        }
    });
    match work {
        HandIn::NoChange(why, notes) => {
            landings::enqueue(state, notes.into_iter().map(|it| *it).collect(), now);
            conclude(
                state,
                id,
                TaskState::NoChange,
                event.because(&checked_text(&why, "the reason")?),
            );
        }
        HandIn::Nothing => {
            let failed = ids(children(state, id).filter(|it| it.task.state == TaskState::Failed));
            let reason = format!("its planner ended it, and below it {} failed", list(&failed));
            let is_silent = note.is_none() && !failed.is_empty();
            conclude(
                state,
                id,
                TaskState::Done,
                if is_silent { event.because(&reason) } else { event },
            );
        }
        HandIn::Landed => conclude(state, id, TaskState::Landed, event),
        HandIn::Commit(work) => {
            let entry = keep(state, id, *work, event);
            update(state, id, |row| row.blocked_reviews = 0);
            pass(state, id, entry, Event::by(&actor.worker, now))?;
        }
        HandIn::Blocked(work, findings) => {
            keep(state, id, *work, event);
            let round = row.blocked_reviews + 1;
            update(state, id, |row| {
                row.blocked_reviews = round;
                row.note(
                    None,
                    format!("review blocked it, in round {round} of {MAX_ROUNDS}:\n{findings}"),
                    now,
                );
            });
            if round < MAX_ROUNDS {
                resume(state, id, Event::at(now).because("review blocked it"));
            } else {
                appeal(state, actor, &row.task, now);
            }
        }
    }
    follow_queue(state, now);
    Ok(find(state, id)?.task.clone())
}

/// Stores what was handed in.
fn keep(
    state: &mut LedgerState,
    id: TaskId,
    (entry, result): (QueueEntry, TaskResult),
    event: Event<'_>,
) -> QueueEntry {
    update(state, id, |row| {
        (row.task.branch, row.task.result) = (Some(entry.branch.clone()), Some(result));
        row.why = entry.why.clone();
        if let Some(note) = event.reason {
            row.note(event.by, note.to_owned(), event.now);
        }
    });
    entry
}

/// For work that review has passed, or that a person has.
pub(super) fn pass(
    state: &mut LedgerState,
    id: TaskId,
    entry: QueueEntry,
    event: Event<'_>,
) -> Result<(), Error> {
    let row = find(state, id)?;
    let Some(contest) = row.task.parent.filter(|_| row.task.is_rival && !row.is_picked) else {
        return enqueue(state, id, entry, event);
    };
    enter(state, id, TaskState::Review, event.because("it waits to be picked"));
    settle(state, contest, event.now);
    Ok(())
}

fn appeal(state: &mut LedgerState, actor: &Actor, task: &Task, now: Timestamp) {
    let text = format!(
        "Review has blocked {} {MAX_ROUNDS} times, and `keelson task show {}` has the findings. Should \
         it land as it is? Any other answer goes to its worker as a note.",
        task.label(),
        task.id
    );
    let options = vec![LAND.to_owned(), "fix the findings".to_owned()];
    let question = Question {
        text,
        options,
        task: Some(task.id),
        asked_by: actor.worker.clone(),
        ..Question::default()
    };
    let id = put_question(state, question, Event::at(now)).id;
    update(state, task.id, |row| (row.appeal, row.blocked_reviews) = (Some(id), 0));
}

/// The entry for what a task has handed in. `draft` says who queues it, and from where.
pub(super) fn entry_of(row: &TaskRow, draft: QueueEntry) -> Option<QueueEntry> {
    let (result, branch) = row.task.result.as_ref().zip(row.task.branch.as_ref())?;
    Some(QueueEntry {
        branch: branch.clone(),
        owner: branch.as_str().into(),
        base: result.base.clone(),
        tip: result.commit.clone(),
        why: row.why.clone(),
        includes: Vec::from_iter(row.cause.as_ref().and_then(|it| it.commit.clone())),
        ..draft
    })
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
    let entry = entry_of(&row, draft).filter(|_| row.task.state == TaskState::Review);
    let entry = entry.ok_or_else(|| wrong_state("pick", &row.task))?;
    let obstacle = |row: &TaskRow| row.task.result.as_ref().and_then(|it| it.obstacle.clone());
    let sound = children(state, contest)
        .find(|it| it.task.state == TaskState::Review && obstacle(it).is_none());
    if let Some((obstacle, sound)) = obstacle(&row).zip(sound) {
        let message = format!(
            "task {id} would not land, and picking it would cancel task {0}, which would. Send it back with `keelson task redirect {id} \
             TEXT`, or first run `keelson task cancel {0}`. Its obstacle: {obstacle}",
            sound.task.id
        );
        return Err(Error::new(ErrorCode::TaskState, message));
    }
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
    update(state, id, |row| row.supervision.has_passed = true);
    Ok(())
}
