//! Requests for the whole picture, from which a planner decides what to hand out next.

use serde::{Deserialize, Serialize};

use super::{BreakStatus, Filter, SwarmStatus};
use crate::{Depth, Location, RelPath};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ossified {
    #[serde(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Survey {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Codebase {
    pub history: Depth,
    /// Product code only, by path.
    pub files: Vec<FileMeasures>,
    pub crates: Vec<CrateNode>,
    /// Why some of it may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileMeasures {
    pub path: RelPath,
    #[serde(rename = "crate")]
    pub package: Option<String>,
    /// Without inline tests.
    pub lines: u32,
    /// How many commits of the history changed it.
    pub commits: usize,
    /// The same, with sweeping commits discounted.
    pub churn: f64,
    /// The workers who are changing it now.
    pub editors: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CrateNode {
    pub name: String,
    /// Positions among the crates, without dev-dependencies.
    pub dependencies: Vec<usize>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Overview {
    /// Answer only once the board's version is another than this.
    pub after: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Board {
    /// Changes with anything on the board but the time.
    pub version: String,
    #[serde(flatten)]
    pub status: SwarmStatus,
    #[serde(flatten)]
    pub queues: super::QueueReport,
    /// The open ones.
    pub breaks: Vec<BreakStatus>,
    pub waits: Vec<Wait>,
    /// The files that several workers are changing, the most crowded first.
    pub contested: Vec<Contested>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wait {
    pub worker: String,
    /// The worker whose move it is: `worker` itself, for what it has yet to act on.
    pub on: String,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Contested {
    pub path: RelPath,
    pub workers: Vec<String>,
}

/// Asks for the text of findings' locations, in whichever worker's view each is.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Quote {
    pub locations: Vec<Location>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Quotes {
    /// For each location, its lines from `line` to `end_line`, or null if its file is gone.
    pub texts: Vec<Option<String>>,
}
