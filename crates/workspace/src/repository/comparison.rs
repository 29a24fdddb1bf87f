//! Compares two commits, reading only the folders in which they differ.

use anyhow::{Context, Result};
use gix::{ObjectId, bstr::ByteSlice, objs::TreeRefIter};
use keelson_model::{ContentId, RelPath};
use rustc_hash::FxHashMap;

use super::{
    CommitId, Repository,
    trees::{MAX_DEPTH, is_plain},
};
use crate::{files::raw_id, is_listed};

/// A file as it was and as it is. At least one side exists.
pub struct Difference {
    pub path: RelPath,
    pub old: Option<ContentId>,
    pub new: Option<ContentId>,
}

pub(super) struct Comparer<'a> {
    pub(super) repository: &'a Repository,
    pub(super) git: gix::Repository,
    /// The tree last read at each folder: along a history, one old side is the next new side.
    last_read: FxHashMap<String, (ObjectId, Vec<u8>)>,
}

impl Repository {
    /// Of the files that a listing holds.
    pub fn differences(&self, old: CommitId, new: CommitId) -> Result<Vec<Difference>> {
        let comparer = Comparer::new(self);
        comparer.context("this folder is not in a git repository")?.between(Some(old), new)
    }
}

impl Comparer<'_> {
    pub(super) fn new(repository: &Repository) -> Option<Comparer<'_>> {
        Some(Comparer { repository, git: repository.git()?, last_read: FxHashMap::default() })
    }

    pub(super) fn between(
        &mut self,
        old: Option<CommitId>,
        new: CommitId,
    ) -> Result<Vec<Difference>> {
        let (old, new) = (old.map(|it| self.tree_of(it)).transpose()?, self.tree_of(new)?);
        let mut differences = Vec::new();
        self.compare("", old, Some(new), &mut differences)?;
        Ok(differences)
    }

    fn tree_of(&self, commit: CommitId) -> Result<ObjectId> {
        Ok(self.git.find_commit(commit.oid())?.tree_id()?.detach())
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
            // A link or a submodule is not a file.
            let sides = sides.map(|side| side.filter(|it| it.mode.is_tree() || it.mode.is_blob()));
            let [old, new] = sides.map(|side| Some(side?.oid.to_owned()));
            if old == new {
                continue;
            }
            let Some(name) = entry.filename.to_str().ok().filter(|it| is_plain(it)) else {
                continue;
            };
            let path = format!("{folder}{name}");
            if entry.mode.is_tree() {
                if folder.matches('/').count() < MAX_DEPTH {
                    self.compare(&(path + "/"), old, new, differences)?;
                }
            } else if is_listed(&path) {
                let path = self.repository.intern(&path);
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
