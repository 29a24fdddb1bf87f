//! Requests about review.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Finding, LensRun, LensState, LensTally};

/// Runs every lens on a branch's commits, and answers when they have ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReviewBranch {
    /// A branch or a commit. With none, the caller's `HEAD`.
    pub branch: Option<String>,
    /// With none, the base branch.
    pub base: Option<String>,
    /// The worker's log.
    pub transcript: Option<PathBuf>,
    /// The reason for any check that it weakens.
    pub why: Option<String>,
    /// Reviews all of it, even after rework.
    pub all: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Verdict {
    pub branch: String,
    pub base: String,
    pub commit: String,
    /// Pooled by place, the most urgent first.
    pub findings: Vec<Finding>,
    /// Some finding is at or above the bar.
    pub blocks: bool,
    pub lenses: Vec<LensRun>,
    /// What the lenses could not be shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CountCatches {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Catches {
    /// By name.
    pub lenses: BTreeMap<String, LensTally>,
}

impl Verdict {
    /// A lens that failed is no approval.
    pub fn failures(&self) -> impl Iterator<Item = &LensRun> {
        self.lenses.iter().filter(|lens| lens.state == LensState::Failed)
    }
}
