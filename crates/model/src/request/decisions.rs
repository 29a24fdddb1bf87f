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
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Supersede {
    pub old: Vec<String>,
    pub by: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AckDecision {
    pub id: String,
    /// With none, every file that no other worker owns.
    #[serde(default)]
    pub paths: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListDecisions {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decisions {
    pub decisions: Vec<DecisionSummary>,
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
    pub revisions: Vec<Revision>,
    pub sites: Vec<LinkedSite>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revision {
    pub rev: u32,
    pub why: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LinkedSite {
    #[serde(flatten)]
    pub location: Location,
    pub rev: u32,
    pub owners: Vec<String>,
}
