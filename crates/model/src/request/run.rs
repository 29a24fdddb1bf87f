//! Requests about the agents that `keelson run` starts, and about what agents spend.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::TaskSummary;
use crate::{Budget, PriceSource, Question, RelPath, TaskId, Usage, Usd, WorkerId};

/// What `task done` sends for an agent that a run has started. The run does the rest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeclareDone {
    pub id: Option<TaskId>,
    pub note: Option<String>,
    pub no_change: Option<String>,
    pub why: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListChanges {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskChanges {
    /// The files that the worker of each task that is under way has changed.
    pub changes: BTreeMap<WorkerId, Vec<RelPath>>,
}

/// Charges tokens to the caller's task.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AddUsage {
    pub model: String,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UsageAdded {
    /// Null if the model has no price.
    pub usd: Option<Usd>,
    /// The run is about to stop the caller.
    pub is_over_budget: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cost {
    pub by: CostGrouping,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CostGrouping {
    #[default]
    Role,
    Model,
    Task,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bill {
    pub by: CostGrouping,
    /// Null if any price is unknown.
    pub total_usd: Option<Usd>,
    pub usd_per_landed_task: Option<Usd>,
    /// Of the tokens that have a price.
    pub known_usd: Usd,
    pub landed: usize,
    /// How often an agent has ended without reporting all that it used.
    pub incomplete: u32,
    pub groups: Vec<BillGroup>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BillGroup {
    /// A role, a model, or a task's id.
    pub name: String,
    /// A task's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub usd: Option<Usd>,
    #[serde(flatten)]
    pub usage: Usage,
    pub prices_from: Vec<PriceSource>,
}

/// What one `keelson run` did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunSummary {
    pub ended_by: RunEnd,
    pub landed: usize,
    pub no_change: usize,
    /// Those whose agent said `done` with nothing to land, other than planners.
    pub empty: usize,
    /// Those that needed a resolver.
    pub conflicts: usize,
    /// On the base branch.
    pub lines_added: usize,
    pub lines_removed: usize,
    pub budget: Budget,
    /// Null if any price is unknown.
    pub total_usd: Option<Usd>,
    pub usd_per_landed_task: Option<Usd>,
    pub known_usd: Usd,
    pub tokens: u64,
    pub incomplete: u32,
    /// Each task that has not succeeded.
    pub unfinished: Vec<Unfinished>,
    pub questions: Vec<Question>,
    /// The specifications whose files differ from what was planned for.
    pub changed_specs: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunEnd {
    NothingLeft,
    Budget,
    Signal,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unfinished {
    #[serde(flatten)]
    pub task: TaskSummary,
    pub reason: Option<String>,
}
