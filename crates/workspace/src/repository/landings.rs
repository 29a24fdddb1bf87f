//! Reads what a commit did to Rust files. It needs trees only: blobs merely sharpen renames.

use anyhow::{Context, Result};
use gix::{ObjectId, bstr::ByteSlice, objs::TreeRefIter};
use keelson_model::{ContentId, Landing, RelPath, Touch};
use rustc_hash::FxHashMap;

use super::{CommitId, Repository, renames, trees::MAX_DEPTH};
use crate::files::raw_id;

/// Reads commits one after another, fastest from newest to oldest.
pub struct Landings<'a> {
    repository: &'a Repository,
    git: gix::Repository,
    /// The tree last read at each folder: one commit's old side is the next one's new side.
    last_read: FxHashMap<String, (ObjectId, Vec<u8>)>,
}

/// A file as it was and as it is. At least one side exists.
struct Difference {
    path: RelPath,
    old: Option<ContentId>,
    new: Option<ContentId>,
}

impl Repository {
    /// Nothing for a folder without git.
    pub fn landings(&self) -> Option<Landings<'_>> {
        Some(Landings { repository: self, git: self.git()?, last_read: FxHashMap::default() })
    }
}

impl Landings<'_> {
    /// The commit's first parent, and its difference from it. Fails where a shallow or partial
    /// clone lacks either side.
    pub fn read(&mut self, commit: CommitId) -> Result<(Option<CommitId>, Landing)> {
        let (new, parent) = self.tree_and_parent(commit)?;
        let old = parent.map(|parent| self.tree_and_parent(parent)).transpose()?;
        let mut differences = Vec::new();
        self.compare("", old.map(|(tree, _)| tree), Some(new), &mut differences)?;

        let (mut touches, mut removed, mut added) = (Vec::new(), Vec::new(), Vec::new());
        for Difference { path, old, new } in differences {
            match (old, new) {
                (Some(before), Some(_)) => touches.push(Touch::Edited { path, before }),
                (Some(id), None) => removed.push((path, id)),
                (None, id) => added.extend(id.map(|id| (path, id))),
            }
        }
        touches.extend(renames::pair(removed, added, self.repository));
        Ok((parent, Landing { touches }))
    }

    fn tree_and_parent(&self, commit: CommitId) -> Result<(ObjectId, Option<CommitId>)> {
        let commit = self.git.find_commit(commit.oid())?;
        let parent = commit.parent_ids().next().map(|parent| CommitId(raw_id(&parent)));
        Ok((commit.tree_id()?.detach(), parent))
    }

    fn compare(
        &mut self,
        folder: &str,
        old: Option<ObjectId>,
        new: Option<ObjectId>,
        differences: &mut Vec<Difference>,
    ) -> Result<()> {
        let new_bytes = match self.last_read.remove(folder) {
            Some((id, bytes)) if Some(id) == new => bytes,
            _ => self.tree_bytes(new)?,
        };
        let old_bytes = self.tree_bytes(old)?;
        let entries = |bytes| {
            let all = TreeRefIter::from_bytes(bytes, self.git.object_hash()).entries();
            all.ok().context("a tree is damaged")
        };
        let (old_entries, new_entries) = (entries(&old_bytes)?, entries(&new_bytes)?);
        let (mut olds, mut news) = (old_entries.iter().peekable(), new_entries.iter().peekable());
        loop {
            // Entries order by name as git does, which tells a folder from a file.
            let order = match (olds.peek(), news.peek()) {
                (Some(old), Some(new)) => old.cmp(new),
                (old, new) => old.is_none().cmp(&new.is_none()),
            };
            let sides = [olds.next_if(|_| order.is_le()), news.next_if(|_| order.is_ge())];
            let Some(entry) = sides[1].or(sides[0]) else { break };
            let [old, new] = sides.map(|side| Some(side?.oid.to_owned()));
            if old == new {
                continue;
            }
            let Ok(name) = entry.filename.to_str() else { continue };
            if entry.mode.is_tree() && folder.matches('/').count() < MAX_DEPTH {
                self.compare(&format!("{folder}{name}/"), old, new, differences)?;
            } else if entry.mode.is_blob() && name.ends_with(".rs") {
                let path = self.repository.intern(&format!("{folder}{name}"));
                let [old, new] = [old, new].map(|id| Some(ContentId(raw_id(&id?))));
                differences.push(Difference { path, old, new });
            }
        }
        self.last_read.extend(old.map(|id| (folder.to_owned(), (id, old_bytes))));
        Ok(())
    }

    fn tree_bytes(&self, tree: Option<ObjectId>) -> Result<Vec<u8>> {
        let Some(tree) = tree else { return Ok(Vec::new()) };
        Ok(std::mem::take(&mut self.git.find_tree(tree)?.data))
    }
}
