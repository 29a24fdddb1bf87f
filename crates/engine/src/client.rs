//! What passes between the engine and an editor.

use std::{path::PathBuf, sync::Arc};

use keelson_model::Finding;

/// One connection, whether or not it is an editor's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub(crate) u64);

#[derive(Debug, Clone)]
pub struct Buffer {
    pub text: Arc<str>,
    pub version: i32,
}

/// All that an editor should show now.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Published {
    /// For each worktree that the editor has entered, by its root.
    pub worktrees: Vec<(PathBuf, Vec<Finding>)>,
    /// What cannot be read, and so may hide findings.
    pub blind_spots: Vec<String>,
    /// A line for each task that its worker holds.
    pub tasks: Vec<String>,
    /// The versions of its open files that the findings are for.
    pub versions: Vec<(PathBuf, i32)>,
}
