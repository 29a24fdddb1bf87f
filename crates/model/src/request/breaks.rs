//! Requests for a break's life.

use std::{ops::RangeInclusive, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::{CrateGraph, Location, RelPath};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DeclareBreak {
    pub id: String,
    pub why: String,
    pub migrate: Option<String>,
    /// Names or paths of the items to license. With none, every change that has no licence yet.
    #[serde(default)]
    pub items: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListBreaks {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Breaks {
    pub breaks: Vec<BreakStatus>,
    /// As in [`Findings`](super::Findings).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BreakStatus {
    pub id: String,
    pub author: String,
    pub why: String,
    pub migrate: Option<String>,
    /// `open` or `closed`.
    pub status: String,
    /// The branch that holds it, until it has reached the base.
    pub branch: Option<String>,
    /// Those whose API it changes.
    #[serde(rename = "crates")]
    pub packages: Vec<String>,
    pub items: Vec<String>,
    /// In the order in which the crates must be fixed.
    pub open: Vec<OpenSites>,
}

/// One owner's open sites in one crate.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OpenSites {
    #[serde(rename = "crate")]
    pub package: String,
    pub owner: String,
    /// The owner's view contains the change. Until it does, the sites are pending.
    pub due: bool,
    pub sites: Vec<Location>,
}

/// The first half of `break verify`. Compiling takes long, so it is left to the caller's process.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanVerify {
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct VerifyPlan {
    pub id: String,
    /// The base's commit, if there is one.
    pub base: Option<String>,
    /// The worktrees to merge into it, the author's first.
    pub parts: Vec<VerifyPart>,
    pub graph: CrateGraph,
    /// The packages whose API the break changes.
    pub packages: Vec<String>,
    /// Keelson's own folder for the scratch merge's lock and builds.
    pub scratch: PathBuf,
    /// The open sites, to hand back once the compiler has accepted their crates.
    pub sites: Vec<SiteKey>,
    #[serde(default)]
    pub edited: Vec<EditedSite>,
    /// The files with a site in a doctest, open or edited, each with its package.
    #[serde(default)]
    pub doctests: Vec<(String, RelPath)>,
    /// Why some of it may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct VerifyPart {
    pub worker: String,
    pub root: PathBuf,
    /// The tip of a branch that has no worktree. `root` is then the caller's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SiteKey {
    #[serde(rename = "crate")]
    pub package: String,
    pub path: RelPath,
    pub key: String,
    /// What must hold, beyond its file being built, for the compiler to see it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    /// A predicate, as in `all(unix, feature = "io")`.
    Cfg(String),
    Doctest,
    /// A macro decides, which only its expansion could tell.
    Unknown,
}

/// A site that an edit has closed, or that is only possible. An error there makes it open and certain.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EditedSite {
    pub key: String,
    pub path: RelPath,
    /// From 1.
    pub lines: RangeInclusive<u32>,
}

/// The second half of `break verify`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordVerify {
    /// The keys of the open sites in crates that compiled, and in those that did not.
    pub accepted: Vec<String>,
    pub rejected: Vec<String>,
    /// Those of the edited sites that have errors.
    #[serde(default)]
    pub reopened: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CloseBreak {
    pub id: String,
    /// Close it though some code could not be read.
    #[serde(default)]
    pub force: bool,
}

/// Asks which of the compiler's errors a break caused.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExplainErrors {
    pub errors: Vec<CompilerError>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CompilerError {
    pub code: Option<String>,
    pub message: String,
    /// The primary span first.
    pub spans: Vec<CompilerSpan>,
}

/// Lines and columns start at 1, and columns count characters.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CompilerSpan {
    /// As the compiler gives it: absolute, or from its workspace's root.
    pub file: PathBuf,
    pub start: (u32, u32),
    pub end: (u32, u32),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Explanations {
    /// For each error in turn, the breaks that caused it.
    pub reasons: Vec<Vec<Reason>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    pub id: String,
    pub author: String,
    pub why: String,
    pub migrate: Option<String>,
    pub record: RelPath,
}
