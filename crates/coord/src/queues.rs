//! The three things that work can wait for: an agent, its checks, or a person.

use std::time::Duration;

use keelson_model::{
    QueueEntry, Role, TaskState, Timestamp,
    request::{QueueReport, QueueStatus, Trend},
};

use crate::{LedgerState, TaskRow, landings, tasks};

const KEY: &str = "";
const MINUTE: Duration = Duration::from_mins(1);
const HISTORY_MINUTES: u64 = 30;
const TREND_MINUTES: usize = 10;

/// Each one's name, and what would shorten it.
const QUEUES: [(&str, &str); 3] = [
    (
        "execution",
        "Start `keelson run`, or give it more `--jobs`. Narrower scopes let more tasks run at once.",
    ),
    (
        "validation",
        "Shorten `land.gate`, or drop a lens that `keelson review stats` shows to catch little. `keelson land --list` says what each branch waits for.",
    ),
    (
        "decision",
        "Answer, approve or pick what waits: `keelson dashboard` lists it. `keelson answer --keep` stops a question from coming again.",
    ),
];

/// It visits every task that is ready or under way.
pub fn report(state: &LedgerState, now: Timestamp) -> QueueReport {
    let samples = state.queue_lengths.get(KEY).map_or(&[][..], |it| &it.0);
    let describe = |(at, waiting): (usize, Vec<Timestamp>)| {
        // A length holds until the next sample. Before the first, nothing waited.
        let length_at = |minutes_ago: u64| {
            let earlier = samples.iter().rfind(|it| now.since(it.0) >= MINUTE * minutes_ago as u32);
            if minutes_ago == 0 { waiting.len() } else { earlier.map_or(0, |it| it.1[at]) }
        };
        let history = Vec::from_iter((0..=HISTORY_MINUTES).rev().map(length_at));
        QueueStatus {
            name: QUEUES[at].0.to_owned(),
            waiting: waiting.len(),
            oldest_seconds: waiting.iter().min().map_or(0, |&since| now.since(since).as_secs()),
            trend: match waiting.len().cmp(&history[history.len() - 1 - TREND_MINUTES]) {
                std::cmp::Ordering::Greater => Trend::Growing,
                std::cmp::Ordering::Equal => Trend::Steady,
                std::cmp::Ordering::Less => Trend::Shrinking,
            },
            history,
            relief: QUEUES[at].1.to_owned(),
        }
    };
    let queues = Vec::from_iter(waiting_since(state).into_iter().enumerate().map(describe));
    let scarcest =
        queues.iter().filter(|it| it.waiting > 0).max_by_key(|it| (it.waiting, it.oldest_seconds));
    QueueReport { scarcest: scarcest.map(|it| it.name.clone()), queues }
}

/// Notes the lengths, unless that was done within a minute or nothing has ever waited.
pub fn sample(state: &mut LedgerState, now: Timestamp) {
    let mut samples = state.queue_lengths.get(KEY).cloned().unwrap_or_default();
    let last = samples.0.last().copied();
    if last.is_some_and(|it| now.since(it.0) < MINUTE) {
        return;
    }
    let lengths = waiting_since(state).map(|it| it.len());
    if lengths != [0; 3] || last.is_some_and(|it| it.1 != lengths) {
        samples.0.drain(..samples.0.len().saturating_sub(HISTORY_MINUTES as usize));
        samples.0.push((now, lengths));
        state.queue_lengths.put(KEY, samples);
    }
}

/// The tasks whose rivals have all finished.
pub fn contests(state: &LedgerState) -> Vec<&TaskRow> {
    let mut parents =
        Vec::from_iter(tasks::in_state(state, TaskState::Review).filter_map(|row| row.task.parent));
    parents.sort_unstable();
    parents.dedup();
    let is_finished =
        |row: &TaskRow| row.task.state == TaskState::Review || row.task.state.has_ended();
    parents.retain(|&id| tasks::children(state, id).all(is_finished));
    parents.into_iter().filter_map(|id| tasks::get(state, id)).collect()
}

/// Whether it cannot go on, and only a person will see to that.
pub fn is_stuck(state: &LedgerState, row: &TaskRow) -> bool {
    let is_seen_to = |above: &TaskRow| {
        above.task.state.has_ended() || above.task.role == Role::Planner && !above.is_group
    };
    (row.is_stale || row.task.state == TaskState::Failed && !row.task.is_rival)
        && !tasks::ancestors(state, row).any(is_seen_to)
}

/// Whether it came back to a run that has ended, and so waits for the next.
fn has_no_run(state: &LedgerState, row: &TaskRow) -> bool {
    let run = row.supervision.run.as_ref().filter(|_| row.is_supervised());
    run.is_some_and(|id| state.runs.get(id).is_none_or(|run| run.has_ended))
}

fn waiting_since(state: &LedgerState) -> [Vec<Timestamp>; 3] {
    let ready_since = |row: &TaskRow| {
        let before = row.task.after.iter().filter_map(|&id| tasks::get(state, id));
        before.map(|it| it.task.since).fold(row.task.since, Timestamp::max)
    };
    let (approvals, landing): (Vec<&QueueEntry>, Vec<_>) =
        landings::queued(state).partition(|it| it.awaits_approval());
    let running = || tasks::in_state(state, TaskState::Running);
    let left = running().filter(|row| has_no_run(state, row));
    let checked =
        running().filter(|row| row.supervision.declared.is_some() && !has_no_run(state, row));
    let declared_at = |row: &TaskRow| row.log.last().map_or(row.task.since, |it| it.at);
    let stale = tasks::in_state(state, TaskState::Blocked).filter(|row| is_stuck(state, row));
    let finished_at = |row: &TaskRow| {
        tasks::children(state, row.task.id)
            .map(|it| it.task.since)
            .fold(row.task.since, Timestamp::max)
    };
    let questions = tasks::questions::open(state).into_iter().map(|it| it.asked_at);
    [
        tasks::ready(state).map(ready_since).chain(left.map(|it| it.task.since)).collect(),
        landing.iter().map(|it| it.since).chain(checked.map(declared_at)).collect(),
        questions
            .chain(approvals.iter().map(|it| it.since))
            .chain(contests(state).into_iter().map(finished_at))
            .chain(stale.map(|it| it.task.since))
            .collect(),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tasks::{Actor, Draft};

    #[test]
    fn a_queue_has_its_age_and_its_trend_over_ten_minutes() {
        let (mut state, person) =
            (LedgerState::default(), Actor { worker: "person".into(), started_for: None });
        let at = |minute: u64| Timestamp(minute * 60_000);
        sample(&mut state, at(0));
        assert!(report(&state, at(0)).scarcest.is_none() && !state.has_changes());
        for minute in [1, 2] {
            let draft = Draft { title: "Work".to_owned(), ..Draft::default() };
            assert!(tasks::add(&mut state, &person, &[draft], at(minute)).unwrap().is_ok());
            sample(&mut state, at(minute));
        }
        tasks::questions::ask(&mut state, &person, "Why?", &[], at(3)).unwrap();
        let execution = |state: &LedgerState, minute| {
            let QueueReport { queues, scarcest } = report(state, at(minute));
            (queues[0].waiting, queues[0].oldest_seconds, queues[0].trend, scarcest.unwrap())
        };
        assert_eq!(execution(&state, 3), (2, 120, Trend::Growing, "execution".to_owned()));
        assert_eq!(execution(&state, 12).2, Trend::Steady);
        tasks::cancel(&mut state, &person, keelson_model::TaskId(1), None, at(12)).unwrap();
        tasks::cancel(&mut state, &person, keelson_model::TaskId(2), None, at(12)).unwrap();
        assert_eq!(execution(&state, 13), (0, 0, Trend::Shrinking, "decision".to_owned()));
    }
}
