//! A task as its worker needs it: its place in the tree, its premises, and what to do next.

use keelson_coord::{TaskRow, spending, tasks};
use keelson_model::{
    RelPath, Role, TaskState,
    request::{TaskDetail, TaskSummary},
};
use keelson_records::shell_command;

use super::{advice::changed_paths, premises::Judge};
use crate::{Context, decisions};

pub fn detail(cx: &Context<'_>, row: &TaskRow) -> TaskDetail {
    let (ledger, task, areas) = (cx.swarm.ledger, &row.task, row.areas());
    let summary = |row: &TaskRow| TaskSummary::from(&row.task);
    let mut ancestors = Vec::from_iter(tasks::ancestors(ledger, row).map(summary));
    ancestors.reverse();
    let inherited = task.waits_for.iter().filter(|it| !task.after.contains(it));
    let predecessors = task.after.iter().chain(inherited).filter_map(|&id| tasks::get(ledger, id));
    let is_concerned = |path: &RelPath| {
        areas.iter().any(|area| area.covers(path))
            || row.cause.iter().any(|it| it.paths.contains(path))
    };
    let is_unfinished = !task.state.has_ended() && task.state != TaskState::Landing;
    let changes = if is_unfinished { Judge::of(cx, row).changes(row) } else { Vec::new() };
    let rivals = tasks::children(ledger, task.id).filter(|it| it.task.is_rival);
    TaskDetail {
        task: task.clone(),
        ancestors,
        children: tasks::children(ledger, task.id).map(|it| it.task.clone()).collect(),
        predecessors: predecessors.map(summary).collect(),
        decisions: decisions::governing(cx, is_concerned),
        stale_premises: changes.into_iter().map(|it| it.reason).collect(),
        log: row.log.clone(),
        spent: spending::of_task(ledger, task.id),
        spent_by_rivals: rivals
            .filter_map(|it| Some((it.task.id, spending::of_task(ledger, it.task.id)?)))
            .collect(),
        agent_log: row.supervision.agent_log.clone(),
        steps: if task.worker.as_deref() == Some(cx.worker) { steps(cx, row) } else { Vec::new() },
    }
}

/// The tasks whose last worker is this one, and that have not ended. One that it holds comes first.
pub fn own_details(cx: &Context<'_>) -> Vec<TaskDetail> {
    let own = tasks::taken_by(cx.swarm.ledger, cx.worker);
    let mut own = Vec::from_iter(own.filter(|row| row.task.worker.as_deref() == Some(cx.worker)));
    own.sort_by_key(|row| (row.holder().is_none(), std::cmp::Reverse(row.taken_at)));
    own.into_iter().map(|row| detail(cx, row)).collect()
}

fn steps(cx: &Context<'_>, row: &TaskRow) -> Vec<String> {
    let task = &row.task;
    let mut steps = match task.state {
        // Its prompt has them.
        _ if row.is_supervised() => return Vec::new(),
        TaskState::Running => preparation(cx, row),
        TaskState::Open => {
            return vec![format!(
                "You no longer hold it. To go on, run `keelson task take {}`.",
                task.id
            )];
        }
        TaskState::Blocked => {
            return vec![
                "Do not work on it now. `keelson inbox --wait` returns when there is news."
                    .to_owned(),
            ];
        }
        _ => return Vec::new(),
    };
    let own = match task.role {
        Role::Planner => [
            "Divide it into tasks with `keelson task add` or `keelson task import FILE`, each with \
             a `--scope` and an `--accept` command. Write no code.",
            "When the plan is complete, or its tasks have met the goal, commit any documents and \
             run `keelson task done`.",
        ],
        _ => [
            "Do only this task. Suggest other work with `keelson task propose TITLE`.",
            "Commit, and run `keelson task done`, which checks your work and lands it. If nothing \
             needs to change, add `--no-change --why TEXT`.",
        ],
    };
    steps.extend(own.map(str::to_owned));
    steps.push(
        "If only a person can decide something, run `keelson ask TEXT`. If it cannot be done, run \
         `keelson task fail --why TEXT`."
            .to_owned(),
    );
    steps
}

/// What the worktree needs before the work starts.
fn preparation(cx: &Context<'_>, row: &TaskRow) -> Vec<String> {
    let has_begun = cx.view.head_commit != row.start_commit.as_deref() || row.task.result.is_some();
    let Some(base) = cx.view.base.filter(|_| !has_begun) else { return Vec::new() };
    let switch =
        shell_command("git switch -c", &[&format!("task-{}", row.task.id), base.branch], "");
    let is_committed = |path: &RelPath| {
        let at = |commit: Option<&str>| commit.map(|it| cx.swarm.objects.committed(it, path));
        at(cx.view.head_commit) != at(cx.view.fork_commit)
    };
    let step = if cx.view.is_on_base() || cx.view.branch.is_none() {
        (row.task.role != Role::Planner).then(|| format!("First start a branch, with `{switch}`."))
    } else if changed_paths(cx.swarm, cx.view).iter().any(is_committed) {
        Some(format!(
            "Your branch has commits that have not landed, and they would land with this task. \
             Unless they belong to it, first run `{switch}`."
        ))
    } else {
        // After a squash the branch's own commits are not on the base, and a merge could conflict.
        let has_landed =
            cx.view.head_commit.is_some_and(|it| cx.swarm.objects.contains(base.commit, it));
        let update =
            if has_landed { shell_command("git merge", &[base.branch], "") } else { switch };
        (base.commits_ahead > 0)
            .then(|| format!("First run `{update}`, since your branch is behind."))
    };
    Vec::from_iter(step)
}
