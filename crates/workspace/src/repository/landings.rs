//! Reads what a commit did to Rust files. It needs trees only: blobs merely sharpen renames.

use anyhow::Result;
use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use keelson_model::{Blob, Landing, PathChange, Touch};

use super::{CommitId, Repository, comparison::Comparer, renames};
use crate::files::id_of;

const DELTA_BASE_BYTES: usize = 2 << 20;

/// Reads commits one after another, fastest from newest to oldest.
pub struct Landings<'a>(Comparer<'a>);

impl Repository {
    /// Nothing for a folder without git.
    pub fn landings(&self) -> Option<Landings<'_>> {
        let mut comparer = Comparer::new(self)?;
        // Git packs each version of a tree as its difference from a neighbour, which was just read.
        comparer
            .git
            .objects
            .set_pack_cache(|| Box::new(MemoryCappedHashmap::new(DELTA_BASE_BYTES)));
        Some(Landings(comparer))
    }
}

impl Landings<'_> {
    /// The commit's first parent, and its difference from it. Fails where a shallow or partial
    /// clone lacks either side.
    pub fn read(&mut self, commit: CommitId) -> Result<(Option<CommitId>, Landing)> {
        let parent = self.first_parent(commit)?;
        let changes = self.0.between(parent, Some(commit), |path| path.ends_with(".rs"))?;

        let (mut touches, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
        let content = |blob: Option<Blob>| blob.filter(|it| it.mode.is_file()).map(|it| it.id);
        for PathChange { path, before, after } in changes {
            match (content(before), content(after)) {
                (before, after) if before == after => {}
                (Some(before), Some(_)) => touches.push(Touch::Edited { path, before }),
                (Some(id), None) => removed.push((path, id)),
                (None, id) => added.extend(id.map(|id| (path, id))),
            }
        }
        touches.extend(renames::pair(removed, added, self.0.repository));
        Ok((parent, Landing { touches }))
    }

    fn first_parent(&self, commit: CommitId) -> Result<Option<CommitId>> {
        let commit = self.0.git.find_commit(commit.oid())?;
        Ok(commit.parent_ids().next().map(|parent| CommitId(id_of(&parent))))
    }
}
