//! Requests about the landing queue.

use serde::{Deserialize, Serialize};

use crate::QueueEntry;

/// Queues branches, and starts a process that lands them. It does not wait for that.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Land {
    /// With none, the branch of the caller's worktree.
    pub branches: Vec<String>,
    /// The reason for any check that they weaken.
    pub why: Option<String>,
    /// Gives a person's approval to their present commits.
    pub approve: bool,
    /// Merges and gates them instead, changes nothing, and answers when that is done.
    pub dry_run: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ListLandings {
    /// With none, the whole queue, and the branches that have lately left it.
    pub branches: Vec<String>,
    /// Answers once each has ended or waits for someone.
    pub wait: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CancelLanding {
    pub branches: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Landings {
    pub landings: Vec<QueueEntry>,
    /// Nothing was changed. A branch that would land is `queued`, and has no `reason`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}
