//! A line of the bill.

use serde::{Deserialize, Serialize};

use crate::{Charge, Role, TaskId};

/// What one role has spent on one task with one model.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Expense {
    /// Null for the review of a branch that has no task.
    pub task: Option<TaskId>,
    pub role: Role,
    pub model: String,
    #[serde(flatten)]
    pub charge: Charge,
    pub price_from: PriceSource,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PriceSource {
    #[default]
    Unknown,
    /// `[prices]` in keelson.toml.
    Config,
    /// The list inside the binary.
    Bundled,
    /// The agent's own figure.
    Client,
}
