//! Looks up exact paths in git's trees, whatever bytes their names have.

use anyhow::{Context, Result};
use keelson_model::ContentId;

use super::{CommitId, Repository};
use crate::files::{id_of, oid};

const CACHE_BYTES: usize = 32 << 20;

/// What a tree holds at one path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TreeEntry {
    /// Git's, such as `0o100644`.
    pub mode: u16,
    pub id: ContentId,
}

/// It remembers the objects that it has read.
pub struct ObjectReader(gix::Repository);

impl TreeEntry {
    pub fn is_folder(self) -> bool {
        self.mode == 0o040000
    }

    pub fn is_file(self) -> bool {
        self.mode & 0o170000 == 0o100000
    }
}

impl Repository {
    pub fn object_reader(&self) -> Result<ObjectReader> {
        let mut git = self.git().context("this folder is not in a git repository")?;
        git.object_cache_size(CACHE_BYTES);
        Ok(ObjectReader(git))
    }
}

impl ObjectReader {
    pub fn has(&self, commit: CommitId) -> bool {
        self.0.has_object(commit.oid())
    }

    pub fn tree_of(&self, commit: CommitId) -> Result<ContentId> {
        Ok(id_of(&self.0.find_commit(commit.oid())?.tree_id()?))
    }

    pub fn entry(&self, tree: ContentId, path: &[u8]) -> Result<Option<TreeEntry>> {
        let entry = self.0.find_tree(oid(tree))?.lookup_entry(path.split(|&it| it == b'/'))?;
        Ok(entry.map(|it| TreeEntry { mode: it.mode().kind() as u16, id: id_of(it.oid()) }))
    }

    /// As the commit has it: a name, an address and a time.
    pub fn author(&self, commit: CommitId) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        self.0.find_commit(commit.oid())?.author()?.write_to(&mut line)?;
        Ok(line)
    }
}
