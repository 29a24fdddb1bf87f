//! What revised decisions have been in a worktree's own commits. Only that shows a revision which a
//! merge has since dropped.

use std::{collections::BTreeSet, sync::Arc};

use keelson_index::{Contents, File, MAX_FILE_BYTES};
use keelson_records::Folders;
use keelson_workspace::CommitId;

use super::Trees;
use crate::store::{Kind, Wanted};

const MAX_COMMITS: usize = 50;

#[derive(Default)]
pub(crate) struct PastDecisions {
    /// The fork and the head for which they were read.
    range: Option<(CommitId, CommitId)>,
    pub(crate) files: Vec<Arc<File>>,
}

impl PastDecisions {
    pub(super) fn follow(
        &mut self,
        range: Option<(CommitId, CommitId)>,
        contents: &Contents,
        folders: &Folders,
        trees: &mut Trees,
    ) {
        if std::mem::replace(&mut self.range, range) == range {
            return;
        }
        let repository = &trees.repository;
        let commits = range
            .map(|(fork, head)| repository.commits(fork, head, MAX_COMMITS))
            .unwrap_or_default();
        let mut wanted = Vec::new();
        for (file, decision) in contents.files.decisions() {
            let path = &contents.files[file].path;
            if decision.document.as_ref().is_ok_and(|document| document.rev() > 1)
                && let Some(kind) = Kind::of(path, &contents.graph, folders)
            {
                let ids: BTreeSet<_> =
                    commits.iter().filter_map(|&commit| repository.blob_at(commit, path)).collect();
                wanted.extend(ids.into_iter().map(|id| Wanted {
                    path: path.clone(),
                    id,
                    kind: kind.clone(),
                }));
            }
        }
        self.files = trees.store.load(wanted, &|_, id| repository.blob(id, MAX_FILE_BYTES));
    }
}
