//! What each screen shows. Every list is a page of bounded length.

use std::ops::Range;

use anyhow::Result;
use keelson_model::{Error, ErrorCode, Task, TaskState, request::*};
use keelson_swarm::patch::{self, Patch, Source};
use minijinja::{Value, context};
use serde::Serialize;

use super::{fields::Fields, logs};
use crate::{backend::Backend, html};

const ROWS: usize = 100;
const DIFF_LINES: usize = 600;
/// Of the agents on the first screen, and of each rival's lines.
const GLIMPSE: usize = 12;
const RIVAL_LINES: usize = 200;

/// `/api/state`.
#[derive(Serialize)]
pub(super) struct State {
    #[serde(flatten)]
    situation: SwarmSituation,
    tasks: Vec<Task>,
    #[serde(flatten)]
    agents: Agents,
    #[serde(flatten)]
    landings: Landings,
    #[serde(flatten)]
    reviews: Reviews,
    cost: Bill,
}

pub(super) fn state(backend: &mut Backend) -> Result<State> {
    Ok(State {
        situation: backend.query(Situation {})?,
        tasks: backend.query(ListTasks::default())?.tasks,
        agents: backend.query(ListAgents {})?,
        landings: backend.query(ListLandings::default())?,
        reviews: backend.query(ListReviews {})?,
        cost: backend.query(Cost::default())?,
    })
}

/// Its template, and the values for that.
pub(super) fn screen(
    backend: &mut Backend,
    path: &str,
    query: &Fields,
) -> Result<(&'static str, Value)> {
    let situation = backend.query(Situation {})?;
    let page = query.optional::<usize>("page")?.unwrap_or(1).clamp(1, u32::MAX as usize);
    let mut screen = Screen { backend, query, page };
    let (template, values) = match Vec::from_iter(path.split('/').skip(1))[..] {
        [""] => ("overview.html", screen.agents(GLIMPSE)?),
        ["tasks"] => ("tasks.html", screen.tasks()?),
        ["tasks", "new"] => ("new-task.html", context! {}),
        ["tasks", id] => ("task.html", screen.task(id, "")?),
        ["tasks", id, tab @ ("diff" | "log")] => ("task.html", screen.task(id, tab)?),
        ["agents"] => ("agents.html", screen.agents(ROWS)?),
        ["agent"] => ("agent.html", screen.agent(&query.required::<String>("name")?)?),
        ["landing"] => {
            ("landing.html", screen.paged(|it| Ok(it.query(ListLandings::default())?.landings))?)
        }
        ["landing", "diff"] => {
            ("landing-diff.html", screen.landing(&query.required::<String>("branch")?)?)
        }
        ["review"] => {
            let catches = screen.backend.query(CountCatches {})?;
            (
                "review.html",
                context! { catches, ..screen.paged(|it| Ok(it.query(ListReviews {})?.reviews))? },
            )
        }
        ["cost"] => ("cost.html", screen.cost()?),
        ["code"] => {
            let (codebase, breaks) = (
                screen.backend.query(Survey {})?,
                screen.backend.query(Overview::default())?.breaks,
            );
            ("code.html", html::pictures(&codebase, &breaks))
        }
        _ => return Err(missing("there is no such screen")),
    };
    Ok((template, context! { situation, now => situation.now, page, ..values }))
}

struct Screen<'a> {
    backend: &'a mut Backend,
    query: &'a Fields,
    /// From 1.
    page: usize,
}

impl Screen<'_> {
    fn tasks(&mut self) -> Result<Value> {
        let state =
            TaskState::ALL.iter().copied().find(|it| Some(it.name()) == self.query.get("state"));
        let text = self.query.get("find").unwrap_or_default().to_owned();
        let TaskOutline { rows, total } = self.backend.query(OutlineTasks {
            text,
            state,
            offset: self.range(ROWS).start,
            limit: Some(ROWS),
        })?;
        Ok(context! { rows, pages => total.div_ceil(ROWS) })
    }

    fn task(&mut self, id: &str, tab: &str) -> Result<Value> {
        let detail = self.backend.query(ShowTask { id: Some(id.parse()?) })?;
        let task = &detail.task;
        let review = self
            .backend
            .query(ListReviews {})?
            .reviews
            .into_iter()
            .find(|it| it.task == Some(task.id));
        let values = match tab {
            "diff" => diff_values(self.diff_of(task, self.range(DIFF_LINES))?),
            "log" => {
                let end = self.query.optional("end")?;
                let LogFile { path } = self.backend.query(FindLog { id: task.id })?;
                context! { log => path.and_then(|path| logs::page(&path, end)) }
            }
            _ => {
                let rivals = detail.children.iter().filter(|it| it.is_rival);
                let rivals = rivals.map(|task| Ok(context! { task, patch => self.diff_of(task, 0..RIVAL_LINES)?, spent => detail.spent_by_rivals.get(&task.id) }));
                context! { rivals => rivals.collect::<Result<Vec<_>>>()? }
            }
        };
        Ok(context! { tab, task, review, detail, ..values })
    }

    fn diff_of(&mut self, task: &Task, lines: Range<usize>) -> Result<Patch> {
        let holder = task.worker.as_ref().filter(|_| task.state == TaskState::Running);
        let worktree =
            holder.map(|name| self.find_agent(name)).transpose()?.flatten().and_then(|it| it.path);
        let is_handed_in = task.state.has_succeeded()
            || matches!(task.state, TaskState::Review | TaskState::Landing)
            || task.is_rival;
        let source = match (&worktree, task.result.as_ref().filter(|_| is_handed_in), &task.branch)
        {
            (Some(root), ..) => Source::Worktree(root),
            (_, Some(result), _) => Source::Commit { fork: &result.fork, commit: &result.commit },
            (_, _, Some(branch)) if !task.state.has_succeeded() => Source::Branch(branch),
            _ => return Ok(Patch::default()),
        };
        self.read(&source, lines)
    }

    fn agents(&mut self, count: usize) -> Result<Value> {
        let Agents { mut agents, problems } = self.backend.query(ListAgents {})?;
        let text = self.query.get("find").unwrap_or_default().trim().to_lowercase();
        agents.retain(|it| {
            format!("{} {}", it.name, it.task.as_ref().map_or("", |task| &task.title))
                .to_lowercase()
                .contains(&text)
        });
        let total = agents.len();
        agents.retain(|it| count != GLIMPSE || it.task.is_some() || it.changed_files > 0);
        let rows = Vec::from_iter(
            agents.into_iter().skip(self.range(count).start).take(count).map(with_logged_action),
        );
        Ok(context! { rows, total, problems, pages => total.div_ceil(count) })
    }

    fn agent(&mut self, name: &str) -> Result<Value> {
        let agent =
            self.find_agent(name)?.ok_or_else(|| missing("that agent is no longer at work"))?;
        let source = agent
            .path
            .as_deref()
            .map_or(Source::Branch(agent.branch.as_deref().unwrap_or_default()), Source::Worktree);
        Ok(context! { agent, ..diff_values(self.read(&source, self.range(DIFF_LINES))?) })
    }

    /// The commit that is queued, and not whatever its branch has since.
    fn landing(&mut self, branch: &str) -> Result<Value> {
        let request = ListLandings { branches: vec![branch.to_owned()], ..ListLandings::default() };
        let entry = self
            .backend
            .query(request)?
            .landings
            .into_iter()
            .next()
            .ok_or_else(|| missing("it has left the queue"))?;
        Ok(
            context! { entry, ..diff_values(self.read(&Source::Tip(&entry.tip), self.range(DIFF_LINES))?) },
        )
    }

    fn cost(&mut self) -> Result<Value> {
        let by = match self.query.get("by") {
            Some("model") => CostGrouping::Model,
            Some("task") => CostGrouping::Task,
            _ => CostGrouping::Role,
        };
        let mut bill = self.backend.query(Cost { by })?;
        let mut groups = std::mem::take(&mut bill.groups);
        groups.sort_by_key(|it| std::cmp::Reverse((it.usd.is_none(), it.usd)));
        Ok(context! { bill, ..self.paged(|_| Ok(groups))? })
    }

    fn find_agent(&mut self, name: &str) -> Result<Option<AgentStatus>> {
        Ok(self.backend.query(ListAgents {})?.agents.into_iter().find(|it| it.name == name))
    }

    fn read(&self, source: &Source<'_>, lines: Range<usize>) -> Result<Patch> {
        patch::read(&self.backend.repository, &self.backend.directory, source, lines)
    }

    fn paged<T: Serialize>(
        &mut self,
        list: impl FnOnce(&mut Backend) -> Result<Vec<T>>,
    ) -> Result<Value> {
        let all = list(self.backend)?;
        Ok(
            context! { rows => Vec::from_iter(all.iter().skip(self.range(ROWS).start).take(ROWS)), pages => all.len().div_ceil(ROWS) },
        )
    }

    fn range(&self, length: usize) -> Range<usize> {
        (self.page - 1) * length..self.page * length
    }
}

fn diff_values(patch: Patch) -> Value {
    context! { patch, pages => patch.total_lines.div_ceil(DIFF_LINES) }
}

fn with_logged_action(agent: AgentStatus) -> AgentStatus {
    AgentStatus {
        last_action: agent.agent_log.as_deref().and_then(logs::last_action).max(agent.last_action),
        ..agent
    }
}

fn missing(message: &str) -> anyhow::Error {
    Error::new(ErrorCode::NoSuchTask, message).into()
}
