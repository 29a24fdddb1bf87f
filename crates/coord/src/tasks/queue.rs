//! Tasks follow the landing queue: they land with their commits, go back to their workers, or get a
//! resolver.

use keelson_model::{
    LandingState, QueueEntry, Role, Task, TaskId, TaskState, Timestamp, list, one_line,
};
use keelson_records::shell_command;

use super::{
    causes::{self, Problem},
    lease::resume,
    lookup::{get, ids, in_state, rows, update, with_causes},
    transitions::{Event, conclude},
};
use crate::{Cause, LedgerState, TaskRow, landings, messages::Update, table::IndexKey};

/// Of each task's brief, a resolver's quotes this many characters.
const QUOTED_CHARS: usize = 2_000;
const MAX_OTHER_TASKS: usize = 3;

/// It changes nothing the second time, and visits every entry of the queue.
pub fn follow_queue(state: &mut LedgerState, now: Timestamp) {
    for id in ids(in_state(state, TaskState::Landing)) {
        follow(state, id, now);
    }
    let is_unresolved = |it: &&QueueEntry| it.state == LandingState::Conflict && it.task.is_none();
    for entry in Vec::from_iter(state.landings.values().filter(is_unresolved).cloned()) {
        if rows(state, IndexKey::Commit(entry.tip[..].into()))
            .all(|it| it.task.state != TaskState::Landing)
        {
            causes::ensure(state, &conflict(state, &entry, None), now);
        }
    }
    for row in Vec::from_iter(with_causes(state).cloned()) {
        if let Some(reason) = why_needless(state, &row) {
            causes::dismiss(state, row.task.id, &reason, now);
        }
    }
}

/// Notes that a commit is on the base, however it got there.
pub(super) fn note_merged(state: &mut LedgerState, commit: &str, now: Timestamp) {
    landings::note_landed(state, commit, None, now);
    let handed_in = rows(state, IndexKey::Commit(commit.into()));
    for id in ids(handed_in.filter(|row| row.task.state == TaskState::Landing)) {
        conclude(state, id, TaskState::Landed, Event::at(now).because("its commit was merged"));
    }
}

fn follow(state: &mut LedgerState, id: TaskId, now: Timestamp) {
    let Some(row) = get(state, id).cloned() else { return };
    let (Some(result), Some(branch)) = (&row.task.result, &row.task.branch) else { return };
    let latest = landings::of_branch(state, &result.base, branch).cloned();
    let own = latest.as_ref().filter(|entry| entry.holds(&result.commit));
    if let Some(entry) = landings::landed_with(state, &result.commit) {
        let reason =
            format!("on `{}`, at {:.7}", entry.base, entry.commit.as_deref().unwrap_or_default());
        return conclude(state, id, TaskState::Landed, Event::at(now).because(&reason));
    }
    let resolver = with_causes(state).find(|it| it.task.role == Role::Resolver && is_for(it, &row));
    let resolver = resolver.map(|it| it.task.clone());
    let reason = own.and_then(|entry| entry.reason.clone());
    match (own.map(|entry| entry.state), resolver) {
        (Some(LandingState::Queued | LandingState::PullRequest | LandingState::Landed), _) => {
            update(state, id, |row| row.task.reason = reason);
        }
        (Some(LandingState::Conflict), None) if row.task.role != Role::Resolver => {
            let Some(entry) = own else { return };
            let entry = QueueEntry { tip: result.commit.clone(), ..entry.clone() };
            let resolver = causes::ensure(state, &conflict(state, &entry, Some(&row.task)), now);
            update(state, resolver, |it| {
                it.is_from_agent = row.is_from_agent;
                (it.task.accept, it.unblocks) = (row.task.accept.clone(), row.unblocks + 1);
                (it.task.relies_on, it.why) = (row.task.relies_on.clone(), row.why.clone());
            });
            update(state, id, |row| row.task.reason = Some(awaits(resolver)));
        }
        // Its worker may have gone on to another task, on the same branch.
        (Some(LandingState::Conflict) | None, Some(resolver))
            if !resolver.state.has_ended()
                && (own.is_some() || latest.as_ref().is_some_and(|it| it.task.is_some())) =>
        {
            update(state, id, |row| row.task.reason = Some(awaits(resolver.id)));
        }
        (_, Some(resolver)) if resolver.state.has_ended() => {
            let said = resolver.reason.as_deref().map(|it| format!(" ({it})")).unwrap_or_default();
            let reason = format!(
                "its resolver, task {}, ended as `{}`{said}, so merge the base branch yourself\n{}",
                resolver.id,
                resolver.state,
                reason.unwrap_or_default()
            );
            send_back(state, &row, &reason, now);
        }
        (Some(_), _) => send_back(state, &row, &reason.unwrap_or_default(), now),
        (None, _) => {
            let reason =
                "its commit was taken out of the landing queue, or replaced there by another";
            send_back(state, &row, reason, now);
        }
    }
}

fn awaits(resolver: TaskId) -> String {
    format!("it conflicts with the base branch, and lands with its resolver, task {resolver}")
}

fn is_for(resolver: &TaskRow, original: &TaskRow) -> bool {
    resolver.cause.as_ref().is_some_and(|cause| {
        cause.task == Some(original.task.id)
            && cause.commit.as_deref() == original.handed_in_commit()
    })
}

fn send_back(
    state: &mut LedgerState,
    TaskRow { task, .. }: &TaskRow,
    reason: &str,
    now: Timestamp,
) {
    let (id, reason) =
        (task.id, reason.trim_end().replace("`keelson land` again", "`keelson task done` again"));
    resume(state, id, Event::at(now).because("it did not land"));
    update(state, id, |row| row.note(None, format!("it did not land: {reason}"), now));
    if let Some(worker) = &task.worker {
        let news = format!("{} did not land, and is yours again: {reason}", task.label());
        let branch = task.branch.as_deref().unwrap_or_default();
        let help =
            format!("fix that on branch `{branch}`, commit, and run `keelson task done {id}`");
        Update { task: id, from: None, news, help }.send(state, worker, now);
    }
}

/// For the causes that lie in the ledger itself.
fn why_needless(state: &LedgerState, row: &TaskRow) -> Option<String> {
    let cause = row.cause.as_ref()?;
    match (cause.task.and_then(|id| get(state, id)), &cause.commit) {
        (Some(TaskRow { task, .. }), _) if task.state.has_ended() => {
            Some(format!("task {} has ended", task.id))
        }
        (Some(original), Some(_)) => {
            let has_moved_on = original.task.state != TaskState::Landing || !is_for(row, original);
            has_moved_on
                .then(|| format!("the worker of task {} has taken it up again", original.task.id))
        }
        (None, Some(commit)) => {
            let mut entries = state.landings.find(IndexKey::Commit(commit[..].into()));
            let is_open = |it: &QueueEntry| {
                it.tip == *commit
                    && matches!(it.state, LandingState::Conflict | LandingState::Queued)
            };
            (!entries.any(|(_, it)| is_open(it)))
                .then(|| "the branch no longer waits to land".to_owned())
        }
        (_, None) => None,
    }
}

fn conflict(state: &LedgerState, entry: &QueueEntry, original: Option<&Task>) -> Problem {
    let QueueEntry { branch, base, tip, conflicts, conflicts_with, .. } = entry;
    let mut brief = format!(
        "Branch `{branch}` could not land on `{base}`. Merge the two so that both sides keep what \
         they meant. Favour neither, and change nothing else.\n\n\
         1. On a branch with no other work, run `{}`, then `git -c merge.conflictStyle=diff3 merge \
         {tip}`. Each conflict then shows all three versions.\n\
         2. Resolve the conflicts, run the tests, and commit.\n\
         3. Run `keelson task done`. `{branch}` lands with your branch.\n",
        shell_command("git merge", &[base], "")
    );
    let others = conflicts_with.iter().flat_map(|it| rows(state, IndexKey::Commit(it[..].into())));
    let others = others.take(MAX_OTHER_TASKS).map(|row| (base, &row.task));
    for (side, task) in original.map(|task| (branch, task)).into_iter().chain(others) {
        brief += &format!("\n`{side}` has the work of {}", task.label());
        brief += if task.brief.is_empty() { ".\n" } else { ":\n" };
        let quoted = format!("{:.QUOTED_CHARS$}", task.brief);
        brief.extend(quoted.lines().map(|line| format!("  | {}\n", one_line(line))));
        if !task.relies_on.is_empty() {
            brief += &format!("It relies on {}.\n", list(task.relies_on.iter().map(|it| &it.path)));
        }
    }
    // The last line tells the branch's own worker what to do.
    let reason = entry.reason.as_deref().unwrap_or_default();
    brief +=
        &format!("\nWhy it did not land: {}", reason.rsplit_once('\n').map_or(reason, |it| it.0));
    Problem {
        role: Role::Resolver,
        title: format!("Resolve the conflict between `{branch}` and `{base}`"),
        brief,
        cause: Cause {
            key: format!("conflict {base} {tip} {}", original.map(|it| it.id).unwrap_or_default()),
            paths: conflicts.clone(),
            task: original.map(|task| task.id),
            commit: Some(tip.clone()),
            ..Cause::default()
        },
    }
}
