//! What follows when a task leaves its worker or ends: for its claims, its successors and its parent.

use keelson_model::{Question, Role, TaskId, TaskState, Timestamp, WorkerId, one_line};

use super::lookup::{building, children, get, ids, successors_of, unfinished_children, update};
use crate::{
    LedgerState, TaskRow, freezes,
    messages::{self, Update},
    state::Counter,
    table::{IndexKey, keys},
};

/// How a task comes into a state.
#[derive(Clone, Copy)]
pub(super) struct Event<'a> {
    /// Nobody, where Keelson does it.
    pub(super) by: Option<&'a WorkerId>,
    pub(super) reason: Option<&'a str>,
    pub(super) now: Timestamp,
}

impl<'a> Event<'a> {
    pub(super) fn at(now: Timestamp) -> Event<'a> {
        Event { by: None, reason: None, now }
    }

    pub(super) fn by(worker: &'a WorkerId, now: Timestamp) -> Event<'a> {
        Event { by: Some(worker), reason: None, now }
    }

    pub(super) fn because(self, reason: &'a str) -> Event<'a> {
        Event { reason: Some(reason), ..self }
    }
}

/// Every change of state goes through here. Work that is no longer under way gives up its scope.
pub(super) fn enter(state: &mut LedgerState, id: TaskId, next: TaskState, event: Event<'_>) {
    let Some(row) = get(state, id).cloned() else { return };
    if !next.is_under_way() {
        release_scope(state, &row, next, event.now);
    }
    if let Some(worker) = &row.task.worker {
        messages::withdraw(state, worker, id);
    }
    update(state, id, |row| {
        row.enter(next, event.reason.map(str::to_owned), event.now);
        let text = event.reason.map_or(next.to_string(), |reason| format!("{next}: {reason}"));
        row.record(event.by, text, event.now);
    });
}

pub(super) fn release_scope(
    state: &mut LedgerState,
    row: &TaskRow,
    next: TaskState,
    now: Timestamp,
) {
    let Some(worker) = row.task.worker.as_ref().filter(|_| row.task.state.is_under_way()) else {
        return;
    };
    let claims = state.claims.find(IndexKey::Worker(worker.clone()));
    for key in keys(claims.filter(|(_, claim)| claim.task == Some(row.task.id))) {
        state.claims.remove(&key);
    }
    // A freeze lifts by itself once its split has landed, and tells where each item went.
    let is_given_up = row.task.role == Role::Splitter && next != TaskState::Landed;
    for path in row.cause.iter().filter(|_| is_given_up).flat_map(|cause| &cause.paths) {
        if state.live_freeze(path, now).is_some_and(|freeze| freeze.splitter == *worker) {
            freezes::end(state, path, worker);
        }
    }
}

pub(super) fn end(state: &mut LedgerState, id: TaskId, outcome: TaskState, event: Event<'_>) {
    let Some(row) = get(state, id).cloned() else { return };
    enter(state, id, outcome, event);
    for key in keys(state.questions.find(IndexKey::Task(id))) {
        state.questions.remove(&key);
    }
    if outcome == TaskState::Landed {
        mark_built(state, &row);
    }
    let successors = ids(successors_of(state, id));
    if outcome.has_succeeded() {
        for successor in successors {
            update(state, successor, |row| row.task.waits_for.retain(|&it| it != id));
        }
    } else {
        report_failure(state, &row, &successors, outcome, event);
    }
    if let Some(parent) = row.task.parent {
        settle(state, parent, event.now);
    }
}

/// Gives a question its id, stores it, and blocks its task.
pub(super) fn put_question(
    state: &mut LedgerState,
    question: Question,
    event: Event<'_>,
) -> Question {
    // A question goes with its task, and its id must not come to mean another.
    const COUNTER: &str = "questions";
    let number = state.counters.get(COUNTER).map_or(1, |count| count.0 + 1);
    let question = Question { id: format!("q{number}"), asked_at: event.now, ..question };
    state.counters.put(COUNTER, Counter(number));
    state.questions.put(&question_row_key(number), question.clone());
    if let Some(task) = question.task {
        let reason =
            format!("it waits for the answer to question {}: {}", question.id, question.text);
        enter(state, task, TaskState::Blocked, event.because(&reason));
    }
    question
}

pub(super) fn question_row_key(number: u32) -> String {
    format!("{number:010}")
}

/// For a task whose own work is over. It ends, unless it must wait for its children.
pub(super) fn conclude(state: &mut LedgerState, id: TaskId, outcome: TaskState, event: Event<'_>) {
    let Some(row) = get(state, id) else { return };
    let has_landed = row.has_landed || outcome == TaskState::Landed;
    let is_over = unfinished_children(state, id).next().is_none();
    // A run's planner has not waited for its tasks, however soon they have ended.
    let is_news =
        |it: &TaskRow| it.task.since >= row.taken_at && it.task.state != TaskState::Cancelled;
    let has_news =
        row.is_supervised() && row.task.role == Role::Planner && children(state, id).any(is_news);
    if is_over && !has_news {
        return end(state, id, if has_landed { TaskState::Landed } else { outcome }, event);
    }
    let need = unfinished_children(state, id).find_map(|child| need_for_planner(state, child));
    let need = need.or_else(|| is_over.then(|| "the tasks below it have ended".to_owned()));
    match need {
        Some(need) => enter(state, id, TaskState::Open, Event::at(event.now).because(&need)),
        None => enter(state, id, TaskState::Waiting, event),
    }
    update(state, id, |row| {
        (row.has_landed, row.is_group) = (has_landed, row.task.role != Role::Planner);
    });
}

/// Why a task cannot go on until its planner acts, with the commands for that.
pub(super) fn need_for_planner(state: &LedgerState, row: &TaskRow) -> Option<String> {
    let (id, label) = (row.task.id, row.task.label());
    let mut predecessors = row.task.waits_for.iter().filter_map(|&it| get(state, it));
    if let Some(TaskRow { task: dead, .. }) = predecessors.find(|it| it.task.state.has_ended()) {
        return Some(format!(
            "{label} comes after task {0}, whose state is `{1}`: run `keelson task retry {0}` or \
             `keelson task cancel {id}`",
            dead.id, dead.state
        ));
    }
    if row.is_stale {
        return Some(format!(
            "{label} is blocked, since {}: run `keelson task retry {id}` if it still holds, or \
             `keelson task cancel {id}`",
            row.task.reason.as_deref().unwrap_or_default()
        ));
    }
    if row.task.rivals == 0 {
        return None;
    }
    let is_in_review = |rival: &TaskRow| rival.task.state == TaskState::Review;
    let rivals = Vec::from_iter(unfinished_children(state, id));
    if !rivals.is_empty() && rivals.iter().all(|rival| is_in_review(rival)) {
        return Some(format!(
            "the rivals for {label} have finished: compare them with `keelson task show {id}`, \
             and run `keelson task pick ID`"
        ));
    }
    rivals.iter().find_map(|rival| need_for_planner(state, rival))
}

/// Tells whoever planned `row`, and reopens its parent if that is waiting.
pub(super) fn wake_planner(state: &mut LedgerState, row: &TaskRow, news: &str, event: Event<'_>) {
    let mut parent = row.task.parent.and_then(|id| get(state, id));
    if row.task.is_rival {
        parent = parent.and_then(|it| get(state, it.task.parent?));
    }
    let parent = parent.filter(|it| !it.task.state.has_ended()).cloned();
    let mut help = format!("`keelson task show {}` has the details", row.task.id);
    if let Some(TaskRow { task, .. }) = &parent {
        update(state, task.id, |row| row.note(event.by, news.to_owned(), event.now));
        if task.state == TaskState::Waiting {
            let reason = format!("task {} needs its planner", row.task.id);
            enter(state, task.id, TaskState::Open, Event::at(event.now).because(&reason));
        }
        if matches!(task.state, TaskState::Waiting | TaskState::Open) && task.worker.is_some() {
            help = format!("to go on planning, run `keelson task take {}`", task.id);
        }
    }
    if let Some(planner) = parent.and_then(|it| it.task.worker).or(row.task.added_by.clone()) {
        let update = Update { task: row.task.id, from: event.by, news: one_line(news), help };
        update.send_lasting(state, &planner, event.now);
    }
}

/// Brings a task that waits for its children into line with them.
pub(super) fn settle(state: &mut LedgerState, id: TaskId, now: Timestamp) {
    let Some(row) = get(state, id).cloned() else { return };
    let is_unplanned = row.is_group && row.task.state == TaskState::Open;
    if row.task.state != TaskState::Waiting && !is_unplanned {
        return;
    }
    if row.task.rivals > 0 {
        return settle_rivals(state, &row, now);
    }
    let has_failure = |state: &LedgerState| {
        children(state, id).any(|it| it.task.state.has_ended() && !it.task.state.has_succeeded())
    };
    if unfinished_children(state, id).next().is_some() {
        let is_troubled = |state: &LedgerState| {
            has_failure(state)
                || unfinished_children(state, id).any(|it| need_for_planner(state, it).is_some())
        };
        if is_unplanned && !row.has_proposal && !is_troubled(state) {
            enter(state, id, TaskState::Waiting, Event::at(now));
        }
    } else if row.is_group && !row.has_proposal && !has_failure(state) {
        let outcome = if row.has_landed { TaskState::Landed } else { TaskState::Done };
        end(state, id, outcome, Event::at(now).because("the tasks below it have succeeded"));
    } else if !is_unplanned {
        enter(state, id, TaskState::Open, Event::at(now).because("the tasks below it have ended"));
        if let Some(planner) = &row.task.worker {
            let news = format!("the tasks below {} have ended", row.task.label());
            let help = format!("run `keelson task take {id}`, and check that its goal is met");
            Update { task: id, from: None, news, help }.send(state, planner, now);
        }
    }
}

fn settle_rivals(state: &mut LedgerState, row: &TaskRow, now: Timestamp) {
    let id = row.task.id;
    let states = Vec::from_iter(children(state, id).map(|it| it.task.state));
    if states.iter().all(|it| it.has_ended()) {
        let (outcome, reason) = match states.iter().filter(|it| it.has_succeeded()).min() {
            Some(TaskState::Landed) => (TaskState::Landed, "the rival that was picked has landed"),
            Some(&outcome) => (outcome, "no rival has a change to land"),
            None => (TaskState::Failed, "no rival has succeeded"),
        };
        end(state, id, outcome, Event::at(now).because(reason));
    } else if states.iter().all(|&it| it.has_ended() || it == TaskState::Review)
        && let Some(need) = need_for_planner(state, row)
    {
        wake_planner(state, row, &need, Event::at(now));
    }
}

fn report_failure(
    state: &mut LedgerState,
    row: &TaskRow,
    successors: &[TaskId],
    outcome: TaskState,
    event: Event<'_>,
) {
    let parent = row.task.parent.and_then(|id| get(state, id));
    if !row.task.is_rival && parent.is_none_or(|it| it.task.state != TaskState::Cancelled) {
        let verb = if outcome == TaskState::Failed { "has failed" } else { "was cancelled" };
        let reason = event.reason.map(|it| format!(": {it}")).unwrap_or_default();
        wake_planner(state, row, &format!("{} {verb}{reason}", row.task.label()), event);
    }
    let mut told = Vec::new();
    for successor in Vec::from_iter(successors.iter().filter_map(|&it| get(state, it).cloned())) {
        let planner = (successor.task.parent, successor.task.added_by.clone());
        if !successor.task.is_rival
            && !told.contains(&planner)
            && let Some(need) = need_for_planner(state, &successor)
        {
            wake_planner(state, &successor, &need, event);
            told.push(planner);
        }
    }
}

/// The other tasks that were to build the same thing in the same place have a stale premise.
fn mark_built(state: &mut LedgerState, landed: &TaskRow) {
    let areas = landed.areas();
    let is_same_work = |other: &&TaskRow| {
        !other.is_rival_of(landed)
            && !other.task.waits_for.contains(&landed.task.id)
            && (areas.is_empty()
                || other.territories.is_empty()
                || other.areas().iter().any(|area| areas.iter().any(|it| it.overlaps(area))))
    };
    let alike = landed.subjects.iter().flat_map(|subject| building(state, subject));
    for id in ids(alike.filter(is_same_work)) {
        update(state, id, |row| row.built_by = Some(landed.task.id));
    }
}
