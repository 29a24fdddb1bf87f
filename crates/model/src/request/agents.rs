//! Requests that keep an agent informed in few words: its brief, its news and the field guide.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{FrozenFile, GoverningDecision, TaskDetail};
use crate::{Claim, Finding, Notice, RelPath, Timestamp};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Briefing {
    pub worker: String,
    pub base: Option<String>,
    pub now: Timestamp,
    /// Those that it has taken, and that have not ended or gone to another worker.
    #[serde(default)]
    pub tasks: Vec<TaskDetail>,
    /// Whether some task is ready for a worker who holds none.
    #[serde(default)]
    pub has_ready_task: bool,
    pub claims: Vec<Claim>,
    /// All that is open, as for a reader who has heard nothing.
    #[serde(flatten)]
    pub open: NewsReply,
    /// Those that the code it owns or is changing links to, the most linked first.
    pub decisions: Vec<GoverningDecision>,
    pub freezes: Vec<FrozenFile>,
    /// The nearest first.
    pub neighbours: Vec<Neighbour>,
    pub guide: Vec<Note>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Neighbour {
    pub worker: String,
    pub claims: Vec<String>,
    /// Those that it is changing.
    #[serde(rename = "crates")]
    pub packages: Vec<String>,
    /// The files that both workers are changing.
    pub shared_files: Vec<RelPath>,
}

/// Asks for the worker's own findings and notices, less those that the asker has heard.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct News {
    /// The `marks` of earlier replies.
    pub heard: BTreeSet<String>,
    /// Only errors, and no notices.
    pub errors: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct NewsReply {
    pub notices: Vec<Notice>,
    /// Most important first.
    pub findings: Vec<Finding>,
    /// One for each notice and finding. It changes when what the worker must do changes.
    pub marks: Vec<String>,
    /// Why some of it may be missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
}

/// Is refused if one of the files, which the caller is about to edit, is frozen for it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GuardEdit {
    pub paths: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AddNote {
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListNotes {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Guide {
    pub notes: Vec<Note>,
    pub max_lines: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Note {
    pub path: RelPath,
    pub text: String,
    /// What it takes of the budget.
    pub lines: usize,
    /// Set where the note is in another worker's change, and not yet in this view.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
}

/// Asks what works for this caller, even where other requests would fail.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Examine {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Health {
    pub worker: String,
    pub base: Option<String>,
    /// How many Rust files and crates the view holds.
    pub files: usize,
    pub crates: usize,
    /// The shared server's process, if it is what answered.
    pub server: Option<u32>,
    pub config_error: Option<String>,
    /// Why the ledger takes no write from this caller.
    pub ledger_error: Option<String>,
    /// Code links to decisions, and Cargo's configuration lacks what `init` adds for that.
    pub needs_init: bool,
    /// What else `status` reports.
    pub problems: Vec<String>,
}
