//! Many tasks at once: lists, trees, and what adding them found.

use std::collections::BTreeMap;

use keelson_model::{
    Role, Task, TaskId, TaskState, count, list as names,
    request::{AddedTask, Advice, ImportedTasks, TaskSummary},
};

use super::{lines, place, table, table_with_heading};

const NO_TASKS: &str = "There are no tasks. `keelson task add TITLE` adds one.";
/// An import shows this many of its tasks.
const MAX_SHOWN: usize = 200;

pub(crate) fn list(tasks: &[Task], only_ready: bool) -> String {
    if tasks.is_empty() {
        return if only_ready { "No task is ready." } else { NO_TASKS }.to_owned();
    }
    let row = |task: &Task| {
        [
            task.id.to_string(),
            state(task),
            task.role.to_string(),
            task.scope.join(" "),
            task.title.clone(),
        ]
    };
    table_with_heading(["ID", "STATE", "ROLE", "SCOPE", "TITLE"], tasks.iter().map(row))
}

pub(crate) fn tree(tasks: &[Task]) -> String {
    if tasks.is_empty() {
        return NO_TASKS.to_owned();
    }
    let mut children = BTreeMap::<Option<TaskId>, Vec<&Task>>::from_iter(
        tasks.iter().map(|it| (Some(it.id), Vec::new())),
    );
    for task in tasks {
        let parent = task.parent.filter(|_| children.contains_key(&task.parent));
        children.entry(parent).or_default().push(task);
    }
    let mut unvisited = Vec::from_iter(children[&None].iter().rev().map(|&task| (task, 0)));
    let mut rows = Vec::new();
    while let Some((task, depth)) = unvisited.pop() {
        let role = (task.role != Role::Worker).then(|| format!(" ({})", task.role));
        let rival = task.is_rival.then(|| " (rival)".to_owned());
        let name = format!(
            "{}{} {}{}",
            "  ".repeat(depth),
            task.id,
            task.title,
            rival.or(role).unwrap_or_default()
        );
        rows.push([name, state(task)]);
        unvisited.extend(children[&Some(task.id)].iter().rev().map(|&child| (child, depth + 1)));
    }
    table(rows)
}

pub(crate) fn added(AddedTask { task, advice: found, .. }: &AddedTask) -> String {
    let rivals = (task.rivals > 0).then(|| {
        format!(", to be tried by tasks {} to {}", task.id.0 + 1, task.id.0 + task.rivals)
    });
    let mut text = lines([format!("Added {}{}.", task.label(), rivals.unwrap_or_default())]);
    text += &advice(found);
    if may_be_needless(found) {
        text += &format!("If it is not needed, run `keelson task cancel {}`.", task.id);
    }
    text
}

pub(crate) fn imported(
    ImportedTasks { tasks, advice: found, unadvised, dry_run, .. }: &ImportedTasks,
) -> String {
    let verb = if *dry_run { "This would add" } else { "Added" };
    let mut text = format!(
        "{verb} {}:\n{}",
        count(tasks.len(), "task"),
        tree(&tasks[..tasks.len().min(MAX_SHOWN)])
    );
    for entry in found {
        let label =
            tasks.iter().find(|task| task.id == entry.task).map(Task::label).unwrap_or_default();
        text += &format!("\n{}{}", lines([format!("About {label}:")]), advice(&entry.advice));
    }
    if *unadvised > 0 {
        text += &format!(
            "\nThe last {unadvised} are not shown, and were not compared with the code or with other tasks.\n"
        );
    }
    if !dry_run && found.iter().any(|it| may_be_needless(&it.advice)) {
        text += "\nIf one is not needed, run `keelson task cancel ID`.";
    }
    text
}

/// With whom or what it is for.
pub(super) fn state(task: &Task) -> String {
    match (task.state, &task.worker) {
        (TaskState::Open, _) if task.is_ready() => "open, ready".to_owned(),
        (TaskState::Open, _) => {
            format!("open, after {}", names(&task.waits_for).replace('`', ""))
        }
        (state, Some(worker)) if state.is_under_way() => format!("{state}, with `{worker}`"),
        (state, _) => state.to_string(),
    }
}

pub(super) fn summary(TaskSummary { id, title, state, worker }: &TaskSummary) -> String {
    let worker =
        worker.as_ref().filter(|_| state.is_under_way()).map(|it| format!(", with `{it}`"));
    format!("task {id} (\"{title}\"), {state}{}", worker.unwrap_or_default())
}

fn may_be_needless(advice: &Advice) -> bool {
    !advice.similar.is_empty() || !advice.similar_tasks.is_empty()
}

fn advice(Advice { similar, similar_tasks, collides_with, workers_in_scope }: &Advice) -> String {
    let code = similar.iter().map(|it| format!("{}: {}", place(&it.location), it.signature));
    let sections = [
        ("This code may do it already:", Vec::from_iter(code)),
        ("These tasks may be the same work:", similar_tasks.iter().map(summary).collect()),
        (
            "It cannot run beside these tasks, whose scopes overlap its own:",
            collides_with.iter().map(summary).collect(),
        ),
        (
            "These workers have claimed or are changing files in its scope:",
            workers_in_scope.iter().map(|it| format!("`{it}`")).collect(),
        ),
    ];
    let filled = sections.into_iter().filter(|(_, entries)| !entries.is_empty());
    lines(filled.flat_map(|(heading, entries)| {
        [heading.to_owned()].into_iter().chain(entries.into_iter().map(|it| format!("  {it}")))
    }))
}
