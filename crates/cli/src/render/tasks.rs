//! One task, as its worker or its planner reads it, and the questions that wait for a person.

use std::{
    collections::BTreeMap,
    time::{Duration, UNIX_EPOCH},
};

use keelson_model::{
    Charge, LogEntry, Question, Task, TaskId, TaskState, count, list,
    request::{ChangedTask, Questions, TaskDetail},
};

use super::{
    lines,
    plans::{state, summary},
    table_with_heading,
};

/// `keelson task tree` has the rest.
const MAX_CHILDREN: usize = 50;

/// A task, with the end of what its agents have printed.
#[derive(serde::Serialize)]
pub(crate) struct TaskLog {
    #[serde(flatten)]
    pub(crate) detail: TaskDetail,
    pub(crate) agent_output: Option<String>,
}

pub(crate) fn changed(reply: &ChangedTask) -> String {
    reply.message.replace('\n', "\n  ")
}

pub(crate) fn detail(detail: &TaskDetail) -> String {
    let parts = [facts(detail), words(detail), below(detail), steps(detail)];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n")
}

/// In at most about `budget` characters. Only what others wrote is cut.
pub(super) fn within(detail: &TaskDetail, budget: usize) -> String {
    let cut = |text: String, room: usize| match text.char_indices().nth(room) {
        Some((end, _)) => {
            format!("{}…\n`keelson task show {}` has the rest.\n", &text[..end], detail.task.id)
        }
        None => text,
    };
    let (facts, steps) = (cut(facts(detail), budget / 2), steps(detail));
    let room = budget.saturating_sub(facts.len() + steps.len());
    // A note is newer than the brief, and so must not be the part that is cut.
    let notes = cut(notes(detail, true), room / 2);
    let brief = cut(brief(&detail.task), room.saturating_sub(notes.len()));
    [facts, brief, notes, steps].concat()
}

pub(crate) fn log(
    TaskLog { detail: TaskDetail { task, log, agent_log, .. }, agent_output }: &TaskLog,
) -> String {
    let output = agent_log.as_ref().zip(agent_output.as_ref());
    let output = output.map(|(path, end)| {
        lines([String::new(), format!("The end of its agent's log, {}:", path.display())])
            + &quoted(end)
    });
    let entry = |LogEntry { at, by, text, .. }: &LogEntry| {
        let time = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(at.0));
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        lines([format!("{time}  {}: {first}", by.as_deref().unwrap_or("Keelson"))]) + &quoted(rest)
    };
    lines([format!("Task {}: {}", task.id, task.title)])
        + &String::from_iter(log.iter().map(entry).chain(output))
}

pub(crate) fn questions(Questions { questions }: &Questions) -> String {
    if questions.is_empty() {
        return "No question waits for an answer.".to_owned();
    }
    let describe = |Question { id, text, options, task, asked_by, .. }: &Question| {
        let task = task.map(|id| format!(", for task {id}")).unwrap_or_default();
        let options = (1..).zip(options).map(|(number, option)| format!("  {number}. {option}"));
        lines([format!("{id}, from `{asked_by}`{task}: {text}")].into_iter().chain(options))
    };
    String::from_iter(questions.iter().map(describe))
        + "\nRun `keelson answer ID TEXT`. With `--keep DECISION`, it also becomes a design decision."
}

fn facts(
    TaskDetail { task, ancestors, predecessors, decisions, stale_premises, spent, .. }: &TaskDetail,
) -> String {
    let reason =
        task.reason.as_deref().and_then(|it| it.lines().next()).map(|it| format!(": {it}"));
    let mut facts = vec![
        format!("Task {}: {}", task.id, task.title),
        format!("State: {}{}", state(task), reason.unwrap_or_default()),
        format!(
            "Role: {}{}",
            task.role,
            if task.is_rival { ", as one of several rivals" } else { "" }
        ),
    ];
    let mut add = |name: &str, values: Vec<String>| {
        facts.extend(values.iter().map(|it| format!("{name}: {it}")))
    };
    add(
        "Part of",
        ancestors.iter().rev().map(|it| format!("task {} (\"{}\")", it.id, it.title)).collect(),
    );
    add("After", predecessors.iter().map(summary).collect());
    add("Scope", Vec::from_iter((!task.scope.is_empty()).then(|| task.scope.join(", "))));
    add("Must pass", task.accept.clone());
    add(
        "Relies on",
        task.relies_on
            .iter()
            .map(|it| format!("decision `{}`, revision {} ({})", it.decision, it.rev, it.path))
            .collect(),
    );
    let governing =
        decisions.iter().filter(|it| task.relies_on.iter().all(|premise| premise.path != it.path));
    add(
        "Its code follows",
        governing
            .map(|it| format!("decision `{}`, revision {} ({})", it.id, it.rev, it.path))
            .collect(),
    );
    add("Budget", Vec::from_iter(task.budget_usd.map(|it| it.to_string())));
    add("Spent", Vec::from_iter(spent.map(super::spending::charge)));
    add("It alone decides", task.decides.clone());
    let is_news = |it: &&String| task.reason.as_ref() != Some(*it);
    add("Changed since it was planned", stale_premises.iter().filter(is_news).cloned().collect());
    lines(facts)
}

fn words(detail: &TaskDetail) -> String {
    brief(&detail.task) + &notes(detail, false)
}

fn brief(task: &Task) -> String {
    if task.brief.is_empty() { String::new() } else { format!("Brief:\n{}", quoted(&task.brief)) }
}

fn notes(detail: &TaskDetail, newest_first: bool) -> String {
    let note = |LogEntry { by, text, .. }: &LogEntry| {
        let author = by.as_ref().map_or("Keelson".to_owned(), |it| format!("`{it}`"));
        lines([format!("Note from {author}:")]) + &quoted(text)
    };
    let mut notes = Vec::from_iter(detail.log.iter().filter(|it| it.is_note).map(note));
    if newest_first {
        notes.reverse();
    }
    notes.concat()
}

fn below(TaskDetail { task, children, spent_by_rivals, .. }: &TaskDetail) -> String {
    if task.rivals > 0 {
        return rivals(children, spent_by_rivals);
    }
    let child = |it: &Task| {
        let outcome =
            it.reason.as_deref().and_then(|it| it.lines().next()).map(|it| format!(": {it}"));
        format!("  {}, {}{}", it.label(), state(it), outcome.unwrap_or_default())
    };
    let heading = (!children.is_empty()).then(|| "Tasks below it:".to_owned());
    let rest = (children.len() > MAX_CHILDREN)
        .then(|| format!("  and more: run `keelson task tree {}`", task.id));
    lines(heading.into_iter().chain(children.iter().take(MAX_CHILDREN).map(child)).chain(rest))
}

fn rivals(rivals: &[Task], spent: &BTreeMap<TaskId, Charge>) -> String {
    let row = |task: &Task| {
        let [size, findings, checks] = task.result.as_ref().map_or_else(Default::default, |it| {
            let obstacle = it.obstacle.as_deref().and_then(|it| it.lines().next());
            [
                format!("{}, +{} -{}", count(it.files, "file"), it.lines_added, it.lines_removed),
                it.findings.to_string(),
                obstacle.unwrap_or("passed").to_owned(),
            ]
        });
        [
            task.id.to_string(),
            state(task),
            size,
            findings,
            spent.get(&task.id).map(|&it| super::spending::charge(it)).unwrap_or_default(),
            checks,
        ]
    };
    let mut text = table_with_heading(
        ["RIVAL", "STATE", "SIZE", "FINDINGS", "COST", "LANDING CHECKS"],
        rivals.iter().map(row),
    );
    let finished = rivals.iter().filter(|it| it.state == TaskState::Review);
    let finished = Vec::from_iter(
        finished.filter_map(|it| Some(format!("{} at {:.12}", it.id, it.result.as_ref()?.commit))),
    );
    if !finished.is_empty() {
        text += &format!(
            "Read one with `git log -p ..COMMIT`, and land it with `keelson task pick ID`. Finished: {}.\n",
            list(finished)
        );
    }
    text
}

fn steps(detail: &TaskDetail) -> String {
    lines(detail.steps.iter().map(|step| format!("- {step}")))
}

/// Each line after a margin, so that none can pass for Keelson's own.
fn quoted(text: &str) -> String {
    lines(text.lines().map(|line| format!("  | {line}").trim_end().to_owned()))
}
