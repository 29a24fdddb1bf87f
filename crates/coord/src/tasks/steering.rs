//! Giving up on a task, trying it again, and saying things about it.

use keelson_model::{
    Error, ErrorCode, Premise, Task, TaskId, TaskState, Timestamp, WorkerId, list, one_line,
};

use super::{
    actor::Actor,
    add::already_decided,
    graph::{adjust_ranks, find_cycle},
    lease::expire,
    lookup::{children, decider, find, get, ids, subtree, update},
    queue::follow_queue,
    transitions::{Event, end, enter, need_for_planner, settle, wake_planner},
};
use crate::{
    LedgerState, TaskRow, landings,
    messages::{Update, checked_text},
    spending,
    table::{IndexKey, keys},
};

pub fn fail(
    state: &mut LedgerState,
    actor: &Actor,
    id: Option<TaskId>,
    why: &str,
    now: Timestamp,
) -> Result<Task, Error> {
    expire(state, now);
    let (id, why) = (actor.held(state, id)?.task.id, checked_text(why, "the reason")?);
    end(state, id, TaskState::Failed, Event::by(&actor.worker, now).because(&why));
    follow_queue(state, now);
    Ok(find(state, id)?.task.clone())
}

/// Cancels a task and all below it. Returns it, and how many were cancelled.
pub fn cancel(
    state: &mut LedgerState,
    actor: &Actor,
    id: TaskId,
    why: Option<&str>,
    now: Timestamp,
) -> Result<(Task, usize), Error> {
    expire(state, now);
    let (row, why) = (find(state, id)?, why.map(|it| checked_text(it, "the reason")).transpose()?);
    actor.require_planner_of(state, row)?;
    if row.task.state.has_succeeded() {
        return Err(wrong_state("cancel", &row.task));
    }
    let unfinished = ids(subtree(state, row).into_iter().filter(|it| !it.task.state.has_ended()));
    let event = Event { reason: why.as_deref(), ..Event::by(&actor.worker, now) };
    // It says that nobody is to try it again.
    let (has_failed, parent) = (row.task.state == TaskState::Failed, row.task.parent);
    if has_failed {
        enter(state, id, TaskState::Cancelled, event);
        parent.into_iter().for_each(|parent| settle(state, parent, now));
        adjust_ranks(state, &[id], -1);
    }
    for &id in &unfinished {
        abandon(state, id, event);
    }
    adjust_ranks(state, &unfinished, -1);
    follow_queue(state, now);
    Ok((find(state, id)?.task.clone(), unfinished.len() + usize::from(has_failed)))
}

/// Cancels one task, takes its branch out of the landing queue, and tells its worker.
pub(super) fn abandon(state: &mut LedgerState, id: TaskId, event: Event<'_>) {
    let Some(row) = get(state, id).filter(|it| !it.task.state.has_ended()).cloned() else { return };
    if let Some(commit) = row.handed_in_commit().filter(|_| row.task.state == TaskState::Landing) {
        landings::withdraw(state, commit);
    }
    end(state, id, TaskState::Cancelled, event);
    if let Some(worker) = &row.task.worker {
        let reason = event.reason.map(|it| format!(": {}", one_line(it))).unwrap_or_default();
        let news = format!("{} was cancelled{reason}", row.task.label());
        let help = "stop work on it. Start your next task on a new branch from the base branch, so \
                    that this work does not land with it";
        Update { task: id, from: event.by, news, help: help.to_owned() }
            .send(state, worker, event.now);
    }
}

/// Opens a task that has failed, was cancelled or is blocked. `current` gives each decision as it
/// stands now, or nothing for one that no longer holds.
pub fn retry(
    state: &mut LedgerState,
    actor: &Actor,
    id: TaskId,
    current: &dyn Fn(&Premise) -> Option<Premise>,
    now: Timestamp,
) -> Result<Task, Error> {
    expire(state, now);
    let row = find(state, id)?;
    actor.require_planner_of(state, row)?;
    let (parent, is_stuck) = (row.task.parent, |it: &TaskRow| {
        it.task.rivals > 0 && children(state, id).any(|it| it.is_stale)
    });
    if !may_retry(row) && !is_stuck(row) {
        return Err(wrong_state("retry", &row.task));
    }
    if let Some(TaskRow { task, .. }) = parent.and_then(|it| get(state, it))
        && task.state.has_ended()
    {
        let next = match task.state.has_succeeded() {
            true => "add the work again with `keelson task add`".to_owned(),
            false => format!("run `keelson task retry {}` first", task.id),
        };
        let message = format!("cannot retry task {id}, since its parent has ended: {next}");
        return Err(Error::new(ErrorCode::TaskState, message));
    }
    if !actor.is_agent(state) {
        spending::grant_again(state, id);
    }
    reopen(state, id, &actor.worker, current, now)?;
    if let Some(cycle) = find_cycle(state, [id]) {
        let message =
            format!("cannot retry task {id}: tasks {} would wait for each other", list(cycle));
        return Err(Error::new(ErrorCode::TaskState, message));
    }
    let reopened = Vec::from_iter(subtree(state, find(state, id)?).into_iter().cloned());
    for row in reopened.iter().filter(|it| !it.task.state.has_ended() && !it.task.is_rival) {
        if let Some(need) = need_for_planner(state, row) {
            wake_planner(state, row, &need, Event::by(&actor.worker, now));
        }
    }
    let groups = ids(reopened.iter().rev()).into_iter().chain(parent);
    for group in Vec::from_iter(groups.chain(parents_of_successors(state, id))) {
        settle(state, group, now);
    }
    Ok(find(state, id)?.task.clone())
}

/// Leaves a note on a task, and sends it to whoever has the task now.
pub fn tell(
    state: &mut LedgerState,
    actor: &Actor,
    id: TaskId,
    text: &str,
    now: Timestamp,
) -> Result<Task, Error> {
    expire(state, now);
    let (row, text) = (find(state, id)?.clone(), checked_text(text, "a note")?);
    if row.task.state.has_succeeded() {
        return Err(wrong_state("leave a note on", &row.task));
    }
    let rivals = children(state, id).filter(|it| it.task.is_rival).cloned();
    for TaskRow { task, .. } in Vec::from_iter(rivals.chain([row])) {
        update(state, task.id, |row| row.note(Some(&actor.worker), text.clone(), now));
        if let Some(worker) = task.worker.as_ref().filter(|_| !task.state.has_ended()) {
            let news = format!("about {}: {}", task.label(), one_line(&text));
            let help =
                format!("take it into account; `keelson task show {}` has every note", task.id);
            Update { task: task.id, from: Some(&actor.worker), news, help }
                .send_lasting(state, worker, now);
        }
    }
    Ok(find(state, id)?.task.clone())
}

/// Puts an idea for a task before the planner of the caller's own.
pub fn propose(
    state: &mut LedgerState,
    actor: &Actor,
    (title, brief): (&str, &str),
    now: Timestamp,
) -> Result<Task, Error> {
    expire(state, now);
    let (row, title) =
        (actor.own(state, None)?.clone(), one_line(&checked_text(title, "a title")?));
    let proposal = checked_text(&format!("\"{title}\". {}", brief.trim()), "a proposal")?;
    let news = format!("the worker of {} proposes a new task: {proposal}", row.task.label());
    if let Some(parent) = row.task.parent.filter(|_| !row.task.is_rival) {
        update(state, parent, |parent| parent.has_proposal = parent.holder().is_none());
    }
    wake_planner(state, &row, &news, Event::by(&actor.worker, now));
    update(state, row.task.id, |row| {
        row.record(Some(&actor.worker), format!("proposed {proposal}"), now)
    });
    Ok(row.task)
}

fn may_retry(row: &TaskRow) -> bool {
    matches!(row.task.state, TaskState::Failed | TaskState::Cancelled | TaskState::Blocked)
}

/// What was cancelled with a task comes back with it.
fn reopen(
    state: &mut LedgerState,
    id: TaskId,
    by: &WorkerId,
    current: &dyn Fn(&Premise) -> Option<Premise>,
    now: Timestamp,
) -> Result<(), Error> {
    let row = find(state, id)?.clone();
    for question in &row.task.decides {
        if let Some(other) = decider(state, question).filter(|it| it.task.id != id) {
            return Err(already_decided(question, &other.task));
        }
    }
    let comes_back = |child: &&TaskRow| match child.task.is_rival {
        true => may_retry(child),
        false => child.task.state == TaskState::Cancelled && child.task.since == row.task.since,
    };
    let children = ids(children(state, id).filter(comes_back));
    let is_unfinished =
        |id: &TaskId| get(state, *id).is_some_and(|it| !it.task.state.has_succeeded());
    let waits_for = Vec::from_iter(row.task.waits_for.iter().copied().filter(is_unfinished));
    let waits = row.task.rivals > 0 || row.is_group;
    let next = if waits { TaskState::Waiting } else { TaskState::Open };
    enter(state, id, next, Event::by(by, now).because("it is to be tried again"));
    update(state, id, |reopened| {
        if let Some(reason) =
            row.task.reason.as_ref().filter(|_| row.task.state != TaskState::Cancelled)
        {
            reopened.note(None, format!("its state was `{}`: {reason}", row.task.state), now);
        }
        (reopened.supervision.failures, reopened.supervision.wakings) = (0, 0);
        reopened.task.waits_for = waits_for;
        reopened.task.relies_on = row.task.relies_on.iter().filter_map(current).collect();
        if row.is_stale {
            (reopened.subjects, reopened.built_by) = (Vec::new(), None);
        }
    });
    for key in keys(state.questions.find(IndexKey::Task(id))) {
        state.questions.remove(&key);
    }
    if row.task.state == TaskState::Cancelled {
        adjust_ranks(state, &[id], 1);
    }
    children.into_iter().try_for_each(|child| reopen(state, child, by, current, now))
}

fn parents_of_successors(state: &LedgerState, id: TaskId) -> Vec<TaskId> {
    let successors = state.tasks.find(IndexKey::Task(id));
    let mut parents = Vec::from_iter(successors.filter_map(|(_, row)| row.task.parent));
    parents.dedup();
    parents
}

pub(super) fn wrong_state(deed: &str, task: &Task) -> Error {
    let message = format!("cannot {deed} {}: its state is `{}`", task.label(), task.state);
    Error::new(ErrorCode::TaskState, message)
}
