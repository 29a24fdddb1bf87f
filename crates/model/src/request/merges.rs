//! Requests that keep workers out of each other's way: collisions and freezes.

use serde::{Deserialize, Serialize};

use super::{Filter, Findings};
use crate::RelPath;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Collisions {
    #[serde(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MergeOutlook {
    /// Between any two workers, and between a worker and the base.
    #[serde(flatten)]
    pub findings: Findings,
    /// The workers who have a change, in the order in which they had best land.
    pub merge_order: Vec<MergePosition>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MergePosition {
    pub worker: String,
    /// How many commits the base has gained since it forked, up to 1,000.
    pub behind: usize,
    pub collides_with: Vec<String>,
    /// The workers whose branches it is stacked on, or whose changes it must migrate to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// What would fail though git merges it: unmigrated uses and stale links.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacles: Vec<String>,
}

/// Asks for all that a neutral party needs to settle two workers' collisions.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BriefResolver {
    /// The second may be the base, as `base:main`.
    pub workers: (String, String),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ResolverBrief {
    pub markdown: String,
    /// Why some of it may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FreezeFile {
    pub path: String,
    pub why: String,
    /// With none, the caller.
    pub splitter: Option<String>,
    pub ttl_ms: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Thaw {
    pub path: String,
    /// Lift a freeze that is another worker's.
    #[serde(default)]
    pub force: bool,
}

/// Is refused if one of the changes is to a file that is frozen for the caller.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GuardCommit {
    pub staged: Vec<Staged>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Staged {
    pub path: RelPath,
    /// Git's ids for the file at HEAD and in the index. Nothing where it is absent.
    pub before: Option<String>,
    pub after: Option<String>,
}
