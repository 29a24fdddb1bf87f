//! Every path of a tree as git sees it, including the files that no analyzer reads.

use std::{collections::BTreeMap, sync::Arc};

use crate::{ContentId, RelPath};

/// A commit, and the paths at which a tree differs from it. Nothing else is listed, so a worktree
/// costs what it has changed and not what the repository holds.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct GitState {
    pub commit: Option<ContentId>,
    /// Nothing for a path that is deleted.
    pub uncommitted: Arc<BTreeMap<RelPath, Option<Blob>>>,
}

/// What git stores at one path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Blob {
    pub id: ContentId,
    pub mode: FileMode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FileMode {
    Regular,
    Executable,
    Symlink,
    Submodule,
}

/// At least one side exists, and the two differ.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathChange {
    pub path: RelPath,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

/// How git merges two edits of a file, as its `merge` attribute says.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum MergeStyle {
    #[default]
    Text,
    /// Where the sides conflict, the lines of both are kept.
    Union,
    /// Any two edits conflict.
    Binary,
    /// One side is kept whole, as the driver `true` does.
    KeepOne,
    /// A program decides. Keelson never runs it.
    Driver(String),
}

impl GitState {
    pub fn of_commit(commit: ContentId) -> GitState {
        GitState { commit: Some(commit), uncommitted: Arc::default() }
    }

    /// The same, with other contents in some regular files.
    #[must_use]
    pub fn with(&self, files: impl IntoIterator<Item = (RelPath, ContentId)>) -> GitState {
        let mut uncommitted = (*self.uncommitted).clone();
        uncommitted.extend(files.into_iter().map(|(path, id)| (path, Some(Blob::regular(id)))));
        GitState { commit: self.commit, uncommitted: Arc::new(uncommitted) }
    }
}

impl Blob {
    pub fn regular(id: ContentId) -> Blob {
        Blob { id, mode: FileMode::Regular }
    }
}

impl FileMode {
    pub fn is_file(self) -> bool {
        matches!(self, FileMode::Regular | FileMode::Executable)
    }
}
