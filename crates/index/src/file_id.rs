//! One id for each path, which is the same in every tree.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    sync::{LazyLock, PoisonError, RwLock},
};

use keelson_model::RelPath;
use rustc_hash::FxHashMap;

/// Ids sort and hash by their paths, so no result depends on the order in which files were seen.
#[derive(Clone, Copy)]
pub struct FileId(&'static Interned);

struct Interned {
    path: RelPath,
    index: u32,
    hash: u64,
}

/// A path is never forgotten. That costs about 100 bytes for each that any tree has held.
static IDS: LazyLock<RwLock<FxHashMap<RelPath, FileId>>> = LazyLock::new(RwLock::default);

impl FileId {
    pub(crate) fn new(path: &RelPath) -> FileId {
        FileId::find(path).unwrap_or_else(|| {
            let mut ids = IDS.write().unwrap_or_else(PoisonError::into_inner);
            let (index, hash) = (ids.len() as u32, xxhash_rust::xxh3::xxh3_64(path.as_bytes()));
            let intern =
                || FileId(Box::leak(Box::new(Interned { path: path.clone(), index, hash })));
            *ids.entry(path.clone()).or_insert_with(intern)
        })
    }

    /// Nothing for a path that no tree has held.
    pub(crate) fn find(path: &str) -> Option<FileId> {
        IDS.read().unwrap_or_else(PoisonError::into_inner).get(path).copied()
    }

    pub fn path(self) -> &'static RelPath {
        &self.0.path
    }

    /// Counted from 0 over all trees.
    pub(crate) fn index(self) -> usize {
        self.0.index as usize
    }
}

impl PartialEq for FileId {
    fn eq(&self, other: &FileId) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for FileId {}

impl Ord for FileId {
    fn cmp(&self, other: &FileId) -> Ordering {
        if self == other { Ordering::Equal } else { self.path().cmp(other.path()) }
    }
}

impl PartialOrd for FileId {
    fn partial_cmp(&self, other: &FileId) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for FileId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash.hash(state);
    }
}

impl fmt::Debug for FileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().as_str().fmt(f)
    }
}
