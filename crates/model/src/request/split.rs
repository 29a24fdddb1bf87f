//! The request that plans how to divide a file into modules.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Edition, Package, RelPath};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanSplit {
    pub file: String,
    /// With none, Keelson chooses the parts.
    pub plan: Option<PlanFile>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlanFile {
    /// What messages call it.
    pub name: String,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SplitPlan {
    #[serde(flatten)]
    pub proposal: Proposal,
    /// Nothing for a file that no package compiles.
    pub package: Option<Package>,
    pub subject: SplitSubject,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub file: RelPath,
    pub lines: usize,
    /// How many commits showed which items change together.
    pub commits: usize,
    /// The file itself, with what stays in it, and then the new ones.
    pub parts: Vec<Part>,
    /// The Cargo commands that accepted it. There are none until it is applied.
    pub checks: Vec<String>,
    /// What is left to do by hand.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The text of the plan file that gives these parts.
    pub plan: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Part {
    pub path: RelPath,
    pub lines: usize,
    /// As in `Page`, `Page::read` and `impl Debug for Page`.
    pub items: Vec<String>,
}

/// All that a split depends on: the same subject always gives the same files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SplitSubject {
    pub path: RelPath,
    pub text: String,
    pub edition: Edition,
    /// Its module's path from the crate's root.
    pub module: Vec<String>,
    /// Where its child modules go, as a prefix.
    pub folder: String,
    /// The compiler would not look for them there, so each needs a `#[path]`.
    pub needs_paths: bool,
    /// The names of the files and folders that are there already.
    pub taken: BTreeSet<String>,
    /// The names that its existing child modules may reach through it.
    pub reached: BTreeSet<String>,
    /// Every name that those modules mention.
    pub mentioned: BTreeSet<String>,
    /// The names that it mentions, and that the workspace declares or imports under a `cfg`. In
    /// another build, a glob may give them another meaning.
    pub optional: BTreeSet<String>,
    /// For each name that it imports and the workspace defines, whether that may be a trait.
    pub traits: BTreeMap<String, bool>,
    /// The `macro_rules!` of other files that it may call.
    pub macros: Vec<String>,
    /// `#[macro_use]` may carry its macros to other modules.
    pub lends_macros: bool,
    pub max_lines: usize,
    /// For each recent commit to the file, the items that it changed, as in `Page::read`.
    pub commits: Vec<Vec<String>>,
    pub plan: Option<PlanFile>,
}
