//! The rows of the ledger. They are stored as JSON, so a new field needs a default.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use crate::{CheckoutId, CloneId, Location, NoticeId, RelPath, Rule, TaskId, Timestamp, WorkerId};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub worker: WorkerId,
    /// A crate's name, or a glob.
    pub pattern: String,
    /// The paths that it covers, and those of them that belong to nested crates.
    pub globs: Vec<String>,
    pub except: Vec<String>,
    pub checkout: CheckoutId,
    pub ttl_ms: u64,
    pub expires_at: Timestamp,
    /// Its worker is named after the checkout's branch, so it passes to the next branch there.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_branch: bool,
    /// Who claimed some of its paths after it had expired. No clock can then bring it back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_by: Option<WorkerId>,
    /// The task whose scope it is, and with which it ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    /// The worker inside whose claim it lies, who has agreed to that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lent_by: Option<WorkerId>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Freeze {
    pub path: RelPath,
    pub why: String,
    pub splitter: WorkerId,
    pub frozen_by: WorkerId,
    /// The freeze goes with this worktree.
    pub checkout: CheckoutId,
    pub frozen_at: Timestamp,
    pub expires_at: Timestamp,
    /// How long it was given when it was last made or extended.
    pub ttl_ms: u64,
    /// The checkouts that were already changing the file, each with its worker.
    pub exempt: BTreeMap<CheckoutId, WorkerId>,
    /// The workers whom it has stopped.
    pub waiting: BTreeSet<WorkerId>,
    /// The file's items when it was frozen.
    pub items: Vec<String>,
    /// Its contents on the base then and before, newest first, and then those that landed unsplit.
    pub earlier_versions: Vec<String>,
    /// The base's tip then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_commit: Option<String>,
    /// Its latest contents in the splitter's change.
    pub drafts: Vec<String>,
    /// The split has landed. The row stays, to tell those who waited.
    pub is_lifted: bool,
    /// As in [`Claim`], of its splitter.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_branch: bool,
}

/// A worker's last request from a checkout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence {
    pub worker: WorkerId,
    pub checkout: CheckoutId,
    /// The name that the worktree went by: its branch, unless it was detached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<WorkerId>,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub id: NoticeId,
    pub rule: Rule,
    pub from: String,
    pub message: String,
    pub locations: Vec<Location>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NoticeRow {
    pub worker: WorkerId,
    pub notice: Notice,
    pub created_at: Timestamp,
    pub acknowledged: bool,
    /// With the worker and the rule, it decides when two notices are one. Schema 1 stored none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// The worktree whose branch gives the worker its name, so that the notice follows a rename.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkout: Option<CheckoutId>,
    /// The other clone that updates and ends it, unless this one does.
    #[serde(rename = "keeper", default, skip_serializing_if = "Option::is_none")]
    pub owning_clone: Option<CloneId>,
    /// Its cause is gone. The row stays, so that a clone that has not seen that cannot repeat it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_resolved: bool,
    /// Its worker can do nothing about it yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_waiting: bool,
}

/// What is known of one version of an item that uses a broken one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SiteMark {
    /// It was seen in a view that lacked the break, so it was written for the old API.
    Unmigrated,
    /// The compiler accepted it together with the break.
    Verified,
    /// Its worker edited it, and the compiler still found an error in it.
    Reopened,
}

impl Claim {
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.taken_by.is_none() && self.expires_at > now
    }

    pub fn ttl(&self) -> Duration {
        Duration::from_millis(self.ttl_ms)
    }
}

impl Freeze {
    pub fn is_live(&self, now: Timestamp) -> bool {
        !self.is_lifted && self.expires_at > now
    }

    /// Ends it before its time. The row stays, to tell those who waited.
    pub fn end(&mut self) {
        self.expires_at = self.frozen_at;
    }

    /// It was thawed, or its worktree was removed.
    pub fn was_ended(&self) -> bool {
        self.expires_at == self.frozen_at
    }

    pub fn is_held_by(&self, worker: &WorkerId) -> bool {
        *worker == self.splitter || *worker == self.frozen_by
    }

    pub fn note_draft(&mut self, draft: Option<String>) {
        const KEPT: usize = 50;
        if let Some(draft) = draft.filter(|it| !self.drafts.contains(it)) {
            self.drafts.insert(0, draft);
            self.drafts.truncate(KEPT);
        }
    }
}

impl NoticeRow {
    pub fn is_open(&self) -> bool {
        !self.acknowledged && !self.is_resolved
    }
}
