//! A branch in the landing queue, as the ledger stores it and as `keelson land` prints it.

use serde::{Deserialize, Serialize};

use crate::{CheckoutId, RelPath, TaskId, Timestamp, WorkerId};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueEntry {
    /// As it was given, such as `parser` or `origin/parser`.
    pub branch: String,
    pub state: LandingState,
    /// The base's commit that holds it, once it has landed.
    pub commit: Option<String>,
    /// Why it has not landed. A queued branch has one only while it waits for someone.
    pub reason: Option<String>,
    /// The workers whose migrations it waits for.
    pub waits_for: Vec<String>,
    pub base: String,
    /// The commit that was queued. Later ones land only if the branch is queued again.
    pub tip: String,
    /// The branch's own worker.
    pub owner: WorkerId,
    pub queued_by: WorkerId,
    /// Where it was queued. Only that clone is sure to have its commits.
    pub checkout: CheckoutId,
    /// The reason for any check that it weakens.
    pub why: Option<String>,
    pub is_approved: bool,
    /// The lowest lands first.
    pub position: u64,
    /// When it was queued, or when it ended.
    pub since: Timestamp,
    /// The task for which it was handed in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// Commits in its history that were queued by themselves, and land with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub includes: Vec<String>,
    /// The files in which it conflicts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<RelPath>,
    /// The queued commits that changed those files when they landed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts_with: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LandingState {
    #[default]
    Queued,
    Landed,
    Conflict,
    Failed,
    PullRequest,
}

impl QueueEntry {
    /// How its `reason` starts while only approval is missing.
    pub const UNAPPROVED: &str = "it waits for a person to run";

    pub fn awaits_approval(&self) -> bool {
        self.state == LandingState::Queued
            && !self.is_approved
            && self.reason.as_ref().is_some_and(|it| it.starts_with(Self::UNAPPROVED))
    }

    pub fn holds(&self, commit: &str) -> bool {
        self.tip == commit || self.includes.iter().any(|it| it == commit)
    }

    /// Nothing more happens to it until someone acts.
    pub fn is_settled(&self) -> bool {
        self.state != LandingState::Queued || self.reason.is_some()
    }
}
