//! Requests that list findings or search the code.

use serde::{Deserialize, Serialize};

use crate::{Depth, Finding, Location};

/// Narrows a list of findings.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    /// With a location in this crate.
    #[serde(rename = "crate")]
    pub package: Option<String>,
    /// With a location that this path or glob matches.
    pub path: Option<String>,
    pub owner: Option<String>,
    pub limit: Option<usize>,
    /// How many of the first findings of each rule and severity get the text of their lines.
    pub excerpts: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    /// Only what this worker introduced or must act on.
    pub changed: bool,
    /// Leave out every editor's unsaved text, as an exit status must.
    pub saved: bool,
    #[serde(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Duplicates {
    pub by: Option<Grouping>,
    /// Include test code.
    pub tests: bool,
    /// Also list the matches that are too slight or too doubtful to report.
    pub include_weak: bool,
    #[serde(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    Module,
    Crate,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Megafiles {
    #[serde(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Impact {
    #[serde(flatten)]
    pub filter: Filter,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Most important first.
    pub findings: Vec<Finding>,
    pub worker: String,
    /// How many Rust files the view holds.
    pub files: usize,
    /// How many findings there are before `limit`.
    pub total: usize,
    /// From `duplicates`: how many more findings `include_weak` would list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weak_left_out: Option<usize>,
    /// The history that the list rests on, for the queries that need one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history: Option<Depth>,
    /// Why some findings may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Similar {
    /// Words, a signature or a snippet.
    pub text: String,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Matches {
    pub matches: Vec<Match>,
    /// As in [`Findings`](super::Findings).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Match {
    #[serde(flatten)]
    pub location: Location,
    pub signature: String,
    /// From 0 to 1.
    pub score: f32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Compare {
    /// As `PATH:LINE`.
    pub first: String,
    /// Without it, the first is compared with the items that are closest to it.
    pub second: Option<String>,
    /// Include test code.
    #[serde(default)]
    pub tests: bool,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pairs {
    pub pairs: Vec<Pair>,
    /// Why some of it may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pair {
    pub locations: [Location; 2],
    pub family: ItemFamily,
    pub verdict: Likeness,
    /// Why they are no twins, whatever they score.
    pub objection: Option<String>,
    /// How likely they are to do one job.
    pub score: f32,
    /// How likely a maintainer is to act on them, if they are twins.
    pub worth: f32,
    /// As twins, and with no third, they are reported in settled code.
    pub is_worth_a_look: bool,
    pub is_waived: bool,
    pub measures: Vec<Measure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ItemFamily {
    Function,
    Type,
    Table,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Likeness {
    Twins,
    /// They match, but too loosely to be reported in settled code.
    Possible,
    /// They match, but share so few rare terms that a scan does not compare them.
    Overlooked,
    Unlike,
}

/// One term of the sums that are a pair's score and worth.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Measure {
    pub name: String,
    pub meaning: String,
    pub value: f32,
    pub score_weight: f32,
    pub worth_weight: f32,
}
