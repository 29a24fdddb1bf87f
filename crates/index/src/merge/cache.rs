//! What a merge reads, and what is remembered of that. All of it is keyed by content, so nothing
//! ever has to be invalidated.

use std::{
    hash::Hash,
    sync::{Arc, Mutex, PoisonError},
};

use hashlink::LruCache;
use keelson_model::{ContentId, Edition, GitState, MergeStyle, PathChange, RelPath};

use crate::{File, Hunk, Summary};

/// Git's objects and the worktrees' files.
pub trait MergeInputs {
    /// Sorted by path.
    fn path_changes(&self, from: &GitState, to: &GitState) -> Vec<PathChange>;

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

pub struct MergeCache {
    pub(super) lines: Recent<ContentId, Lines>,
    pub(super) hunks: Recent<[Option<ContentId>; 2], Arc<[Hunk]>>,
    pub(super) styles: Recent<(Option<ContentId>, RelPath), MergeStyle>,
    /// By a deleted file, and a hash of the files that it may have become.
    pub(super) renames: Recent<(ContentId, u64), Option<RelPath>>,
    pub(super) merged_files: Recent<(RelPath, ContentId, Edition), Arc<File>>,
}

#[derive(Clone)]
pub(super) enum Lines {
    /// A hash of each line, with its line end.
    Text(Arc<[u32]>),
    Binary,
}

pub(super) struct Recent<K, V>(Mutex<LruCache<K, V>>);

impl Default for MergeCache {
    fn default() -> MergeCache {
        MergeCache {
            lines: Recent::new(128),
            hunks: Recent::new(8192),
            styles: Recent::new(1024),
            renames: Recent::new(4096),
            merged_files: Recent::new(64),
        }
    }
}

impl<K: Hash + Eq, V: Clone> Recent<K, V> {
    fn new(capacity: usize) -> Recent<K, V> {
        Recent(Mutex::new(LruCache::new(capacity)))
    }

    /// The lock is not held meanwhile, and a failure is not remembered.
    pub(super) fn get_or(&self, key: K, compute: impl FnOnce() -> Option<V>) -> Option<V> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = lock().get(&key).cloned();
        known.or_else(|| compute().inspect(|value| _ = lock().insert(key, value.clone())))
    }
}
