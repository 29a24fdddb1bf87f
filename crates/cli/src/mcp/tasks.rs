//! Three tools for tasks, so that a client can give a worker only the two that it needs.

use std::path::PathBuf;

use anyhow::Result;
use keelson_engine::Requester;
use keelson_model::{TaskId, request::*};
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Tool, needed,
    paging::{Page, whole},
    workers::ttl_ms,
};
use crate::{backend::Backend, render, tasks};

/// Models write an id as a number as often as not.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Id(TaskId);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Task {
    #[serde(default)]
    action: TaskAction,
    /// The default is your own task, and for `take` the best one.
    #[schemars(with = "Option<String>")]
    id: Option<Id>,
    /// The note for `done` or `hand`, the reason for `no_change` or `fail`, or the title for `propose`.
    text: Option<String>,
    /// For `take`: only a task of this role, such as `worker`.
    role: Option<String>,
    /// For `take`: how long it stays yours after your last activity. The default is `30m`.
    ttl: Option<String>,
    /// For `hand`: the worker.
    to: Option<String>,
    /// For `done`: needed if your change deletes or ignores tests.
    why: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum TaskAction {
    #[default]
    Show,
    Take,
    Done,
    NoChange,
    Fail,
    Propose,
    Hand,
    Log,
}

impl Tool for Task {
    const NAME: &'static str = "task";
    const DESCRIPTION: &'static str = "Your task. `take` gets the next one, and `show` repeats it. \
        Commit, then call `done`: it runs the task's checks and lands your branch, which can take \
        minutes. `no_change` ends a task that needed none, and `fail` gives it up. `propose` \
        suggests other work to its planner, and `hand` passes it on.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let Task { action, id, text, role, ttl, to, why } = self;
        let id = id.map(|it| it.0);
        let mut finish = |request| {
            tasks::finish(backend, &request, true, &|step| tracing::info!(step, "handing in"))
                .map(|it| it.0)
        };
        let reply = match action {
            TaskAction::Done => {
                finish(FinishTask { id, note: text, why, ..FinishTask::default() })?
            }
            TaskAction::NoChange => finish(FinishTask {
                id,
                no_change: Some(needed(text.or(why), "text")?),
                ..FinishTask::default()
            })?,
            TaskAction::Fail => {
                backend.send(FailTask { id, why: needed(text.or(why), "text")? })?
            }
            TaskAction::Propose => {
                backend.send(ProposeTask { title: needed(text, "text")?, brief: String::new() })?
            }
            TaskAction::Hand => backend.send(HandTask { id, to: needed(to, "to")?, note: text })?,
            TaskAction::Take => {
                let request = TakeTask {
                    id,
                    role: role.map(|it| it.parse()).transpose()?,
                    ttl_ms: ttl_ms(ttl)?,
                };
                let detail = tasks::take(backend, request, false)?;
                return Ok(described(&detail.task, &render::tasks::detail(&detail)));
            }
            TaskAction::Show => {
                let detail = backend.query(ShowTask { id })?;
                return Ok(described(&detail.task, &render::tasks::detail(&detail)));
            }
            TaskAction::Log => {
                let log = tasks::log(backend, id)?;
                return Ok(described(&log.detail.task, &render::tasks::log(&log)));
            }
        };
        Ok(described(&reply.task, &reply.message))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Plan {
    #[serde(default)]
    action: PlanAction,
    /// The task to steer, or the parent for `add` and `import`.
    #[schemars(with = "Option<String>")]
    id: Option<Id>,
    /// The Markdown for `add`, the note for `tell`, or the reason for `cancel`.
    text: Option<String>,
    /// For `import`: a plan in Markdown or TOML.
    file: Option<PathBuf>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum PlanAction {
    #[default]
    List,
    Ready,
    Add,
    Import,
    Tell,
    Retry,
    Cancel,
    Pick,
}

impl Tool for Plan {
    const NAME: &'static str = "plan";
    const DESCRIPTION: &'static str = "The task tree, which only planners change. `add` takes a \
        Markdown list with a task in each item, and answers with existing code and tasks that look \
        like them. Indent an item's brief below it, with any of these lines: `scope: CRATE`, \
        `accept: COMMAND`, `after: TITLE` or `after: #ID`, `role: planner`, `relies-on: DECISION`, \
        `decides: QUESTION`, `rivals: N`. `tell` leaves a note on a task, and `pick` lands a rival.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let Plan { action, id, text, file, page } = self;
        let id = id.map(|it| it.0);
        let reply = match action {
            PlanAction::List | PlanAction::Ready => {
                let ready = matches!(action, PlanAction::Ready);
                let tasks = backend.query(ListTasks { ready, under: id })?.tasks;
                let text = if ready {
                    render::plans::list(&tasks, ready)
                } else {
                    render::plans::tree(&tasks)
                };
                return page.of_lines(json!({ "tasks": Vec::from_iter(text.lines()) }));
            }
            PlanAction::Add | PlanAction::Import => {
                let request = match action {
                    PlanAction::Add => {
                        ImportTasks { text: needed(text, "text")?, ..ImportTasks::default() }
                    }
                    _ => tasks::import_request(&backend.directory, &needed(file, "file")?)?,
                };
                let reply = backend.send(ImportTasks { parent: id, ..request })?;
                let text = render::with_problems(&render::plans::imported(&reply), &reply.problems);
                return Ok(json!({ "text": render::printable(&text) }));
            }
            PlanAction::Tell => {
                backend.send(TellTask { id: needed(id, "id")?, text: needed(text, "text")? })
            }
            PlanAction::Retry => backend.send(RetryTask { id: needed(id, "id")?, seen: None }),
            PlanAction::Cancel => {
                backend.send(CancelTask { id: needed(id, "id")?, why: text, seen: None })
            }
            PlanAction::Pick => backend.send(PickRival { id: needed(id, "id")?, seen: None }),
        }?;
        Ok(described(&reply.task, &reply.message))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Talk {
    action: TalkAction,
    /// The message, question or answer.
    text: Option<String>,
    /// The worker for `tell`, or the question's id for `answer`.
    to: Option<String>,
    /// For `ask`: answers to choose from.
    #[serde(default)]
    options: Vec<String>,
    /// For `answer`: also write it as a decision with this id.
    keep: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum TalkAction {
    Tell,
    Ask,
    Questions,
    Answer,
}

impl Tool for Talk {
    const NAME: &'static str = "talk";
    const DESCRIPTION: &'static str = "`tell` sends a message to another worker's inbox. `ask` puts \
        a question to a person, and blocks your task until the answer reaches your inbox. \
        `questions` lists the open ones. Use `answer` only to pass on your user's own answer.";
    const IS_READ_ONLY: bool = false;

    fn call(self, backend: &mut Backend) -> Result<Value> {
        let Talk { action, text, to, options, keep } = self;
        let reply = match action {
            TalkAction::Tell => {
                return whole(
                    backend.send(Tell { to: needed(to, "to")?, text: needed(text, "text")? })?,
                );
            }
            TalkAction::Questions => {
                let text = render::tasks::questions(&backend.query(ListQuestions {})?);
                return Ok(json!({ "text": render::printable(&text) }));
            }
            TalkAction::Ask => backend.send(Ask { text: needed(text, "text")?, options })?,
            TalkAction::Answer => {
                backend.send(Answer { id: needed(to, "to")?, text: needed(text, "text")?, keep })?
            }
        };
        Ok(json!({ "id": reply.question.id, "text": reply.message }))
    }
}

/// Words cost an agent less context than every field of the task.
fn described(task: &keelson_model::Task, text: &str) -> Value {
    json!({ "task": TaskSummary::from(task), "text": render::printable(text) })
}

impl TryFrom<Value> for Id {
    type Error = keelson_model::Error;

    fn try_from(value: Value) -> Result<Id, Self::Error> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map(Id)
    }
}
