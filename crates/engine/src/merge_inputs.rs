//! What merges in memory read: git's objects, and the text that only a worktree or an editor has.

use std::path::Path;

use keelson_index::{MAX_FILE_BYTES, MergeInputs, Summary, Tree};
use keelson_model::{Blob, ContentId, Edition, GitState, MergeStyle, PathChange, RelPath};
use keelson_workspace::{CommitId, Repository, read_version};

use crate::store;

pub(crate) struct Inputs<'a> {
    pub(crate) repository: &'a Repository,
    /// The trees that may hold what git does not, each with its worktree if it has one.
    pub(crate) trees: Vec<(Tree<'a>, Option<&'a Path>)>,
}

impl Inputs<'_> {
    /// Exactly as it was saved or typed, with the state of the tree that holds it.
    pub(crate) fn uncommitted(
        &self,
        path: &RelPath,
        id: ContentId,
    ) -> Option<(&GitState, Vec<u8>)> {
        self.trees.iter().find_map(|&(tree, root)| {
            let contents = tree.contents();
            contents.git.uncommitted.get(path).filter(|blob| blob.is_some_and(|it| it.id == id))?;
            let bytes = match contents.text(id) {
                Some(text) => text.as_bytes().to_vec(),
                None => read_version(self.repository, (root?, path), id, MAX_FILE_BYTES).ok()?,
            };
            Some((&contents.git, bytes))
        })
    }
}

impl MergeInputs for Inputs<'_> {
    fn path_changes(&self, from: &GitState, to: &GitState) -> Vec<PathChange> {
        if from == to {
            return Vec::new();
        }
        self.repository.path_changes(from, to).unwrap_or_else(|error| {
            tracing::warn!("cannot compare two trees: {error:#}");
            Vec::new()
        })
    }

    fn blob_at(&self, tree: &GitState, path: &RelPath) -> Option<Blob> {
        let committed = || self.repository.entry(CommitId(tree.commit?), path);
        tree.uncommitted.get(path).map_or_else(committed, |&blob| blob)
    }

    fn has_files_in(&self, tree: &GitState, folder: &str) -> bool {
        self.repository.has_files_in(tree, folder)
    }

    fn read(&self, path: &RelPath, id: ContentId) -> Option<Vec<u8>> {
        match self.uncommitted(path, id) {
            Some((worktree, bytes)) => Some(self.repository.as_stored(worktree, path, bytes)),
            None => {
                self.repository.fetch_missing([id]);
                self.repository.source(path, id, MAX_FILE_BYTES).ok()
            }
        }
    }

    fn merge_style(&self, target: &GitState, path: &RelPath) -> MergeStyle {
        self.repository.merge_style(target, path)
    }

    fn summarise(&self, text: &str, edition: Edition) -> Option<Summary> {
        store::summarise(text, edition)
    }
}
