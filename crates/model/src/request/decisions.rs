//! Requests for a decision's life. An id may be shortened to its number where that is unique.

use serde::{Deserialize, Serialize};

use crate::{Location, RelPath};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NewDecision {
    pub id: String,
    pub title: Option<String>,
    /// The question that it settles.
    pub decides: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SealDecision {
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReviseDecision {
    pub id: String,
    /// With none, the edit is editorial.
    pub why: Option<String>,
    /// Its old links only warn, until it is enforced.
    #[serde(default)]
    pub gradual: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EnforceDecision {
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Supersede {
    pub old: Vec<String>,
    pub by: String,
    pub why: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AckDecision {
    pub id: String,
    /// With none, every file that no other worker owns.
    #[serde(default)]
    pub paths: Vec<String>,
    /// Say what would move, and write nothing.
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DiffDecision {
    pub id: String,
}

/// What has changed since the oldest of the caller's links, or else in the last revision.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DecisionDiff {
    pub from: DecisionVersion,
    pub to: DecisionVersion,
    pub reasons: Vec<String>,
    /// The lines of the text, each after `-`, `+` or a space. A lone `…` stands for unchanged ones.
    pub lines: Vec<String>,
    /// False if no commit has the earlier text, so that `lines` hold all of the later.
    pub is_complete: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DecisionVersion {
    pub id: String,
    pub rev: u32,
    /// Who has it, if the caller has not merged it yet.
    pub worker: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListDecisions {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decisions {
    pub decisions: Vec<DecisionSummary>,
    /// The live decisions that no code links to.
    pub unlinked: Vec<String>,
    /// The crates that link to no decision.
    pub crates_without_links: Vec<String>,
    /// Why some of it may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DecisionSummary {
    pub id: String,
    pub path: RelPath,
    pub title: Option<String>,
    pub status: String,
    pub superseded_by: Option<String>,
    pub rev: u32,
    pub sealed: bool,
    pub links: usize,
    /// Those of this view that fail, or only warn under a gradual revision.
    pub links_behind: usize,
    /// Why the record cannot be read, where that is so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreadable: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ShowDecision {
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DecisionDetail {
    #[serde(flatten)]
    pub summary: DecisionSummary,
    /// The text differs from its last seal.
    pub edited: bool,
    pub why_superseded: Option<String>,
    pub revisions: Vec<Revision>,
    pub sites: Vec<LinkedSite>,
    /// Why some of it may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revision {
    pub rev: u32,
    pub why: Option<String>,
    /// It is gradual, and not enforced yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gradual: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LinkedSite {
    #[serde(flatten)]
    pub location: Location,
    pub rev: u32,
    pub owners: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GoverningDecision {
    pub id: String,
    pub path: RelPath,
    pub title: Option<String>,
    pub rev: u32,
}
