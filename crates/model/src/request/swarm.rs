//! Requests about workers, ownership and inboxes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::TaskSummary;
use crate::{Claim, Notice, RelPath, Timestamp};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Init {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Status {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SwarmStatus {
    pub server: ServerStatus,
    pub now: Timestamp,
    pub base: Option<String>,
    /// The database that holds the ledger. Null for a file on this machine.
    #[serde(default)]
    pub ledger: Option<String>,
    pub workers: Vec<WorkerStatus>,
    pub claims: Vec<Claim>,
    pub freezes: Vec<FrozenFile>,
    /// What is not working, such as a ledger that cannot be read.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ServerStatus {
    /// Null where no server runs.
    pub pid: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WorkerStatus {
    pub name: String,
    pub path: Option<PathBuf>,
    pub branch: Option<String>,
    pub changed_files: usize,
    pub notices: usize,
    pub group: Option<String>,
    pub idle: bool,
    /// The one that it holds.
    #[serde(default)]
    pub task: Option<TaskSummary>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClaimPaths {
    /// Crate names, paths or globs. All are granted, or none.
    pub patterns: Vec<String>,
    pub ttl_ms: Option<u64>,
    /// Claims them for this worker instead, inside the caller's own claims.
    #[serde(rename = "for")]
    pub borrower: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claimed {
    pub now: Timestamp,
    pub claims: Vec<Claim>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Release {
    /// With none, all of the caller's claims.
    pub patterns: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Owners {
    /// A path or a crate's name.
    pub path: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ownership {
    pub path: RelPath,
    pub owners: Vec<String>,
    pub source: Option<OwnerSource>,
    /// The handles that CODEOWNERS gives the path.
    pub labels: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OwnerSource {
    Claim,
    Config,
    Change,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Compete {
    /// With none, the caller leaves its group.
    pub group: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inbox {
    /// Acknowledge these notices first.
    pub ack: Vec<String>,
    /// Answer only once there is a notice.
    pub wait: bool,
    /// When a wait ends even with none.
    pub until: Option<Timestamp>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Notices {
    pub notices: Vec<Notice>,
    /// Why some of it may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FrozenFile {
    pub path: RelPath,
    pub splitter: String,
    pub why: String,
    pub expires_at: Timestamp,
    /// The workers whose edits were under way, and those whom it has stopped.
    pub exempt: Vec<String>,
    pub waiting: Vec<String>,
}

impl From<&crate::Freeze> for FrozenFile {
    fn from(freeze: &crate::Freeze) -> FrozenFile {
        FrozenFile {
            path: freeze.path.clone(),
            splitter: freeze.splitter.to_string(),
            why: freeze.why.clone(),
            expires_at: freeze.expires_at,
            exempt: freeze.exempt.values().map(ToString::to_string).collect(),
            waiting: freeze.waiting.iter().map(ToString::to_string).collect(),
        }
    }
}
