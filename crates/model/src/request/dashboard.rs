//! Requests for whoever watches over a swarm: its queues, what waits for a person, and its agents.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::TaskSummary;
use crate::{
    Budget, Charge, Question, QueueEntry, Review, Role, Task, TaskId, TaskState, Timestamp,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Queues {}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct QueueReport {
    /// Execution, validation and decision.
    pub queues: Vec<QueueStatus>,
    /// The name of the longest. Null if nothing waits.
    pub scarcest: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct QueueStatus {
    pub name: String,
    pub waiting: usize,
    /// Zero if nothing waits.
    pub oldest_seconds: u64,
    pub trend: Trend,
    /// Its length at each minute of the last half hour, ending with now.
    pub history: Vec<usize>,
    /// What would shorten it.
    pub relief: String,
}

/// Over the last ten minutes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trend {
    Growing,
    Steady,
    Shrinking,
}

/// Answers once the ledger's version differs from `after`, or after two seconds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AwaitChange {
    pub after: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LedgerVersion {
    pub version: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Situation {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SwarmSituation {
    pub now: Timestamp,
    #[serde(flatten)]
    pub queues: QueueReport,
    pub questions: Vec<Question>,
    /// The branches that wait for a person's approval.
    pub approvals: Vec<QueueEntry>,
    /// The tasks whose rivals have all finished.
    pub contests: Vec<Task>,
    /// Those that have failed or have a stale premise, and that no planner will see to.
    pub stuck: Vec<Task>,
    /// How many tasks are in each state.
    pub states: BTreeMap<TaskState, usize>,
    /// The latest.
    pub run: Option<RunStatus>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunStatus {
    pub budget: Budget,
    pub spent: Charge,
    /// How often one of its agents has ended without reporting all that it used.
    pub incomplete: u32,
    pub started_at: Timestamp,
    /// A run that was killed never says so.
    pub has_ended: bool,
}

/// One page of the tree. With a filter, the tasks above a match are shown too.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct OutlineTasks {
    /// In a title, a worker's name or an id.
    pub text: String,
    pub state: Option<TaskState>,
    pub offset: usize,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskOutline {
    /// Each after its parent.
    pub rows: Vec<OutlineRow>,
    pub total: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OutlineRow {
    #[serde(flatten)]
    pub task: TaskSummary,
    pub depth: usize,
    pub role: Role,
    pub is_ready: bool,
    pub since: Timestamp,
    /// With the tasks below it.
    pub spent: Option<Charge>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListAgents {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agents {
    /// Those who hold a task first, and then the most recently active.
    pub agents: Vec<AgentStatus>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AgentStatus {
    pub name: String,
    /// The host name of its runner, if that works in another clone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    pub path: Option<PathBuf>,
    pub branch: Option<String>,
    pub task: Option<TaskSummary>,
    pub changed_files: usize,
    pub last_action: Option<Action>,
    pub agent_log: Option<PathBuf>,
    /// On its task.
    pub spent: Option<Charge>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Action {
    pub at: Timestamp,
    pub text: String,
}

/// Where runners share a ledger, it first copies the log to this machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FindLog {
    pub id: TaskId,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LogFile {
    /// Null if no run has started an agent for the task.
    pub path: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListReviews {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reviews {
    /// The last of each branch that has yet to land, if it has findings. The newest first.
    pub reviews: Vec<Review>,
}

/// Leaves a note, and has it acted on: work that was handed in goes back, and a run's agent starts again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RedirectTask {
    pub id: TaskId,
    pub text: String,
    /// The task's `since`, as the caller saw it. If that has changed, the request is refused.
    pub seen: Option<Timestamp>,
}

/// For exactly the commit that the caller has looked at.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ApproveLanding {
    pub branch: String,
    pub tip: String,
}
