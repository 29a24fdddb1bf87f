//! Requests about tasks, questions for a person, and messages between workers.
//!
//! Where a request's `id` may be left out, it means the task that the caller holds.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{GoverningDecision, Match};
use crate::{
    Charge, Finding, LogEntry, Question, RelPath, Role, Task, TaskId, TaskState, Timestamp, Usd,
};

pub const MAX_PLAN_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AddTask {
    pub title: String,
    pub brief: String,
    pub role: Role,
    /// With none, an agent's goes under its own task.
    pub parent: Option<TaskId>,
    pub after: Vec<TaskId>,
    /// Crate names, paths or globs.
    pub scope: Vec<String>,
    pub accept: Vec<String>,
    /// Decisions' ids.
    pub relies_on: Vec<String>,
    pub decides: Vec<String>,
    /// How many workers try it, each in its own way.
    pub rivals: Option<u32>,
    pub budget_usd: Option<Usd>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AddedTask {
    pub task: Task,
    #[serde(flatten)]
    pub advice: Advice,
    /// Why some of the advice may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

/// Whether a new task is needed, and what it will meet.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Advice {
    /// Code that may do it already.
    pub similar: Vec<Match>,
    /// Tasks that may be the same work.
    pub similar_tasks: Vec<TaskSummary>,
    /// Tasks with an overlapping scope, which cannot run at the same time.
    pub collides_with: Vec<TaskSummary>,
    /// The workers who have claimed or are changing files in its scope.
    pub workers_in_scope: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskSummary {
    pub id: TaskId,
    pub title: String,
    pub state: TaskState,
    pub worker: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ImportTasks {
    /// The plan, in Markdown or TOML.
    pub text: String,
    /// Its file's name, for messages. One that ends in `.toml` makes it TOML.
    pub name: String,
    pub parent: Option<TaskId>,
    /// Answers as usual, and adds nothing.
    pub dry_run: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ImportedTasks {
    pub tasks: Vec<Task>,
    /// For each task that there is something to say about.
    pub advice: Vec<TaskAdvice>,
    /// How many of the last tasks were not compared with the code and the other tasks.
    pub unadvised: usize,
    pub dry_run: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskAdvice {
    pub task: TaskId,
    #[serde(flatten)]
    pub advice: Advice,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListTasks {
    /// Only those that are ready, in the order in which they are offered.
    pub ready: bool,
    /// Only this task and those below it.
    pub under: Option<TaskId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tasks {
    pub tasks: Vec<Task>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ShowTask {
    pub id: Option<TaskId>,
}

/// A task, with all that its worker needs to know.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskDetail {
    pub task: Task,
    /// From the root down to its parent.
    pub ancestors: Vec<TaskSummary>,
    pub children: Vec<Task>,
    /// Those of `task.after` and `task.waits_for`.
    pub predecessors: Vec<TaskSummary>,
    /// Those that the code in its scope links to.
    pub decisions: Vec<GoverningDecision>,
    /// What has changed since it was planned.
    pub stale_premises: Vec<String>,
    pub log: Vec<LogEntry>,
    /// With the tasks below it.
    pub spent: Option<Charge>,
    pub spent_by_rivals: BTreeMap<TaskId, Charge>,
    /// The file that has what its agent printed, if `keelson run` started one.
    pub agent_log: Option<PathBuf>,
    /// What its holder should do, if that is the caller.
    pub steps: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TakeTask {
    /// With none, the best one that is ready.
    pub id: Option<TaskId>,
    pub role: Option<Role>,
    pub ttl_ms: Option<u64>,
}

/// Answers once the caller could take a task, or no task is left that could lead to one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AwaitTask {
    pub role: Option<Role>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Availability {
    pub can_take: bool,
    pub is_worth_waiting: bool,
}

/// Checks the caller's work, runs the task's `accept` commands, and queues the branch for landing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FinishTask {
    pub id: Option<TaskId>,
    pub note: Option<String>,
    /// Why the task needs no change.
    pub no_change: Option<String>,
    /// The reason for any check that the change weakens.
    pub why: Option<String>,
    /// The worker's log, for review.
    pub transcript: Option<PathBuf>,
}

/// The first step of [`FinishTask`], which runs nothing. It is refused if the change has an error.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckTask {
    pub id: Option<TaskId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckedTask {
    pub task: Task,
    pub worker: String,
    pub root: PathBuf,
    /// Every path that the caller's work changes, committed or not.
    pub changed: Vec<RelPath>,
    /// Those of them that are Rust, manifests, decisions or Keelson's records.
    pub sources: Vec<RelPath>,
    pub warnings: Vec<Finding>,
    /// A run has started its worker, and does the rest once that has sent [`super::DeclareDone`].
    pub is_supervised: bool,
}

/// The reply of a request that changes one task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChangedTask {
    pub task: Task,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FailTask {
    pub id: Option<TaskId>,
    pub why: String,
}

/// Suggests more work to the planner of the caller's task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProposeTask {
    pub title: String,
    #[serde(default)]
    pub brief: String,
}

/// Leaves a note for whoever works on a task, now or later.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TellTask {
    pub id: TaskId,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RetryTask {
    pub id: TaskId,
    /// As in [`super::RedirectTask`].
    pub seen: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CancelTask {
    pub id: TaskId,
    /// As in [`super::RedirectTask`].
    pub seen: Option<Timestamp>,
    pub why: Option<String>,
}

/// Queues one rival's work for landing, and cancels the other rivals.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PickRival {
    pub id: TaskId,
    /// As in [`super::RedirectTask`].
    pub seen: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HandTask {
    pub id: Option<TaskId>,
    pub to: String,
    pub note: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tell {
    pub to: String,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ask {
    pub text: String,
    #[serde(default)]
    pub options: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListQuestions {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Questions {
    pub questions: Vec<Question>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    pub id: String,
    /// The answer, or the number of one of the options.
    pub text: String,
    /// Also writes the answer as a decision with this id, in the caller's worktree.
    pub keep: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChangedQuestion {
    pub question: Question,
    pub task: Option<Task>,
    pub message: String,
}

impl Advice {
    pub fn is_empty(&self) -> bool {
        self.similar.is_empty()
            && self.similar_tasks.is_empty()
            && self.collides_with.is_empty()
            && self.workers_in_scope.is_empty()
    }
}

impl From<&Task> for TaskSummary {
    fn from(Task { id, title, state, worker, .. }: &Task) -> TaskSummary {
        let worker = worker.as_ref().map(ToString::to_string);
        TaskSummary { id: *id, title: title.clone(), state: *state, worker }
    }
}
