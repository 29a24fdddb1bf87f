//! Compares two trees, reading only the folders in which they differ.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result};
use gix::{ObjectId, bstr::ByteSlice, objs::TreeRefIter};
use keelson_model::{GitState, PathChange};
use rustc_hash::FxHashMap;

use super::{
    CommitId, Repository,
    trees::{MAX_DEPTH, blob_of, is_plain},
};

const MAX_REMEMBERED_CHANGES: usize = 64;

pub(super) struct Comparer<'a> {
    pub(super) repository: &'a Repository,
    pub(super) git: gix::Repository,
    /// The tree last read at each folder: along a history, one old side is the next new side.
    last_read: FxHashMap<String, (ObjectId, Vec<u8>)>,
}

impl Repository {
    /// Sorted by path.
    pub fn path_changes(&self, old: &GitState, new: &GitState) -> Result<Vec<PathChange>> {
        let [old_commit, new_commit] = [old, new].map(|it| it.commit.map(CommitId));
        let committed = self.changes_between(old_commit, new_commit)?;
        let mut sides: BTreeMap<_, _> =
            committed.iter().map(|it| (it.path.clone(), [it.before, it.after])).collect();
        for (side, state) in [old, new].into_iter().enumerate() {
            for (path, &blob) in &*state.uncommitted {
                let mut both = match (sides.get(path), old_commit) {
                    (Some(&known), _) => known,
                    (None, Some(commit)) => [self.entry_at(commit, path)?; 2],
                    (None, None) => [None; 2],
                };
                both[side] = blob;
                sides.insert(path.clone(), both);
            }
        }
        let changed = sides.into_iter().filter(|(_, [before, after])| before != after);
        Ok(changed.map(|(path, [before, after])| PathChange { path, before, after }).collect())
    }

    fn changes_between(
        &self,
        old: Option<CommitId>,
        new: Option<CommitId>,
    ) -> Result<Arc<[PathChange]>> {
        if old == new && self.is_git() {
            return Ok(Arc::default());
        }
        if let Some(known) = self.0.comparisons.get(&[old, new]) {
            return Ok(known);
        }
        let mut comparer = Comparer::new(self).context("this folder is not in a git repository")?;
        for commit in [old, new].into_iter().flatten() {
            self.fetched_tree(&comparer.git, commit)?;
        }
        let changes: Arc<[_]> = comparer.between(old, new, |_| true)?.into();
        if changes.len() <= MAX_REMEMBERED_CHANGES {
            self.0.comparisons.insert([old, new], changes.clone());
        }
        Ok(changes)
    }

    /// `folder` ends with `/`.
    pub fn has_files_in(&self, state: &GitState, folder: &str) -> bool {
        let is_kept = |it: &PathChange| !state.uncommitted.contains_key(&it.path);
        let committed = || {
            let mut comparer = Comparer::new(self)?;
            let commit = comparer.git.find_commit(CommitId(state.commit?).oid()).ok()?;
            let entry = commit.tree().ok()?.lookup_entry_by_path(folder.trim_end_matches('/'));
            let tree = entry.ok()??.object_id();
            drop(commit);
            let mut files = Vec::new();
            comparer.compare(folder, None, Some(tree), |_| true, &mut files).ok()?;
            Some(files)
        };
        state.uncommitted.iter().any(|(path, blob)| blob.is_some() && path.starts_with(folder))
            || committed().is_some_and(|files| files.iter().any(is_kept))
    }
}

impl Comparer<'_> {
    pub(super) fn new(repository: &Repository) -> Option<Comparer<'_>> {
        Some(Comparer { repository, git: repository.git()?, last_read: FxHashMap::default() })
    }

    pub(super) fn between(
        &mut self,
        old: Option<CommitId>,
        new: Option<CommitId>,
        is_wanted: fn(&str) -> bool,
    ) -> Result<Vec<PathChange>> {
        let mut changes = Vec::new();
        if old != new {
            let [old, new] = [old, new].map(|it| it.map(|it| self.tree_of(it)).transpose());
            self.compare("", old?, new?, is_wanted, &mut changes)?;
        }
        Ok(changes)
    }

    fn tree_of(&self, commit: CommitId) -> Result<ObjectId> {
        Ok(self.git.find_commit(commit.oid())?.tree_id()?.detach())
    }

    fn compare(
        &mut self,
        folder: &str,
        old: Option<ObjectId>,
        new: Option<ObjectId>,
        is_wanted: fn(&str) -> bool,
        changes: &mut Vec<PathChange>,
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
            let [old, new] = sides.map(|side| side.map(|it| (it.mode, it.oid)));
            if old == new {
                continue;
            }
            let Some(name) = entry.filename.to_str().ok().filter(|it| is_plain(it)) else {
                continue;
            };
            let path = format!("{folder}{name}");
            if entry.mode.is_tree() {
                if folder.matches('/').count() < MAX_DEPTH {
                    let [old, new] = [old, new].map(|side| side.map(|(_, id)| id.to_owned()));
                    self.compare(&(path + "/"), old, new, is_wanted, changes)?;
                }
            } else if is_wanted(&path) {
                let [before, after] = [old, new].map(|it| it.and_then(|it| blob_of(it.0, it.1)));
                changes.push(PathChange { path: self.repository.intern(&path), before, after });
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
