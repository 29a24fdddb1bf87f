//! What a merge reads, and what is remembered of that. All of it is keyed by content, so nothing
//! ever has to be invalidated.

use std::sync::Arc;

use keelson_model::{Blob, ContentId, Edition, GitState, MergeStyle, PathChange, Recent, RelPath};

use crate::{File, Hunk, Summary};

/// Git's objects and the worktrees' files.
pub trait MergeInputs: Sync {
    /// Sorted by path.
    fn path_changes(&self, from: &GitState, to: &GitState) -> Vec<PathChange>;

    fn blob_at(&self, tree: &GitState, path: &RelPath) -> Option<Blob>;

    /// `folder` ends with `/`.
    fn has_files_in(&self, tree: &GitState, folder: &str) -> bool;

    /// The bytes that git holds or would store. Nothing if they are gone, or too many.
    fn read(&self, path: &RelPath, id: ContentId) -> Option<Vec<u8>>;

    fn merge_style(&self, target: &GitState, path: &RelPath) -> MergeStyle;

    /// [`Summary::of`], on a stack that is large enough.
    fn summarise(&self, text: &str, edition: Edition) -> Option<Summary>;
}

#[derive(Clone, Copy)]
pub struct Merger<'a> {
    pub inputs: &'a dyn MergeInputs,
    pub cache: &'a MergeCache,
}

#[derive(Default)]
pub struct MergeCache {
    pub(super) lines: Recent<ContentId, Lines, 1024>,
    pub(super) hunks: Recent<[Option<ContentId>; 2], Arc<[Hunk]>, 8192>,
    pub(super) styles: Recent<(Option<ContentId>, RelPath), MergeStyle, 1024>,
    /// By a deleted file, and a hash of the files that it may have become.
    pub(super) renames: Recent<(ContentId, u64), Option<RelPath>, 4096>,
    pub(super) merged_files: Recent<(RelPath, ContentId, Edition), Arc<File>, 64>,
}

#[derive(Clone)]
pub(super) enum Lines {
    /// A hash of each line, with its line end.
    Text(Arc<[u32]>),
    Binary,
}
