//! A file's content on one side of a merge or in its result, and an edit from one to another.

use std::sync::Arc;

use keelson_model::{Blob, ContentId, PathChange, RelPath};

use crate::{File, Region};

#[derive(Clone)]
pub struct Version {
    pub path: RelPath,
    /// The id of a merged version is a hash of what was merged, and is unknown to git.
    pub blob: Blob,
    pub(crate) merged_from: Option<Arc<Sides>>,
}

/// A merged text is put together only when it is read.
pub(crate) struct Sides {
    pub(crate) ours: Version,
    pub(crate) theirs: Version,
    pub(crate) regions: Arc<[Region]>,
}

impl Version {
    pub fn of_file(file: &File) -> Version {
        Version { path: file.path.clone(), blob: Blob::regular(file.id), merged_from: None }
    }

    /// Before and after.
    pub fn sides_of(change: &PathChange) -> [Option<Version>; 2] {
        let stored = |blob| Version { path: change.path.clone(), blob, merged_from: None };
        [change.before.map(stored), change.after.map(stored)]
    }

    pub(crate) fn merged(ours: &Version, theirs: &Version, regions: Arc<[Region]>) -> Version {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        hasher.update(&[ours.blob.id.as_bytes(), theirs.blob.id.as_bytes()].concat());
        for Region { ours, theirs, source, .. } in &*regions {
            let numbers = [ours.start, ours.end, theirs.start, theirs.end, *source as u32];
            hasher.update(&numbers.map(u32::to_le_bytes).concat());
        }
        let mut bytes = [0; 20];
        bytes[..16].copy_from_slice(&hasher.digest128().to_le_bytes());
        let id = ContentId::Sha1(bytes);
        let sides = Sides { ours: ours.clone(), theirs: theirs.clone(), regions };
        Version {
            path: ours.path.clone(),
            blob: Blob { id, ..ours.blob },
            merged_from: Some(Arc::new(sides)),
        }
    }
}

/// One side's change to one path.
#[derive(Clone)]
pub struct FileEdit {
    /// These three are as a rebase left them.
    pub path: RelPath,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// As its worker made it.
    pub written: PathChange,
}

impl FileEdit {
    pub(crate) fn new(written: PathChange) -> FileEdit {
        let [before, after] = Version::sides_of(&written);
        FileEdit { path: written.path.clone(), before, after, written }
    }
}
