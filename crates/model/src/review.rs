//! A review of a branch, as the ledger stores it, and what each lens has caught and cost.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::{RelPath, Rule, Sight, TaskId, Timestamp, Usage, WorkerId};

/// The name of the lens that needs no model.
pub const BUILT_IN: &str = "built-in";

/// The latest of one branch.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    pub branch: String,
    pub commit: String,
    /// Where the branch had left the base.
    pub fork: String,
    pub task: Option<TaskId>,
    /// Who is told.
    pub worker: WorkerId,
    pub block_at: u8,
    pub remarks: Vec<Remark>,
    /// A hash of the log that was read.
    pub transcript: Option<String>,
    /// The lenses that have seen all of the work up to `commit`.
    pub seen_by: Vec<String>,
    pub at: Timestamp,
}

/// What one lens says of one place.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remark {
    pub lens: String,
    pub path: RelPath,
    /// From 1, in the reviewed commit unless that deletes the file.
    pub line: u32,
    pub end_line: u32,
    pub priority: u8,
    pub text: String,
    /// The rule of `keelson check` that it repeats.
    pub rule: Option<Rule>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LensRun {
    pub name: String,
    /// Null for the built-in lens.
    pub sees: Option<Sight>,
    pub state: LensState,
    /// Why it failed or was skipped.
    pub reason: Option<String>,
    /// It saw only the new commits and its own open findings.
    pub is_rework: bool,
    pub prompts: usize,
    #[serde(flatten)]
    pub tally: LensTally,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LensState {
    Done,
    Failed,
    Skipped,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LensTally {
    pub reviews: u64,
    pub failures: u64,
    /// New findings: one that is still open after rework counts once.
    pub findings: u64,
    /// Those that no other lens had, and of them those that blocked.
    pub unique: u64,
    pub unique_blocking: u64,
    pub milliseconds: u64,
    #[serde(flatten)]
    pub usage: Usage,
    /// Null once any part of the cost is unknown.
    pub usd: Option<f64>,
}

impl Review {
    pub fn blocks(&self) -> bool {
        self.remarks.iter().any(|remark| remark.priority <= self.block_at)
    }
}

impl AddAssign<&LensTally> for LensTally {
    fn add_assign(&mut self, other: &LensTally) {
        let so_far = if self.reviews == 0 { Some(0.0) } else { self.usd };
        self.usd = so_far.zip(other.usd).map(|(a, b)| a + b);
        self.reviews += other.reviews;
        self.failures += other.failures;
        self.findings += other.findings;
        self.unique += other.unique;
        self.unique_blocking += other.unique_blocking;
        self.milliseconds += other.milliseconds;
        self.usage += other.usage;
    }
}
