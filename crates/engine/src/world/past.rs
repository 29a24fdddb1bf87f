//! The rival revisions that a worktree's own commits once had, before a merge or a rebase dropped
//! them, and the links of that time.

use std::{collections::BTreeMap, sync::Arc};

use keelson_index::{Contents, File, MAX_FILE_BYTES};
use keelson_model::RelPath;
use keelson_records::Folders;
use keelson_workspace::{Checkout, CommitId};

use super::trees::Trees;
use crate::store::{Kind, Wanted};

const MAX_COMMITS: usize = 50;

#[derive(Default)]
pub(crate) struct PastDecisions {
    /// The fork and the head for which `commits` were read.
    range: Option<(CommitId, CommitId)>,
    /// Newest first.
    commits: Vec<CommitId>,
    /// Each revised decision's distinct versions, with the newest commit that has each.
    versions: BTreeMap<RelPath, Vec<(CommitId, Arc<File>)>>,
    pub(crate) files: Vec<Arc<File>>,
}

impl PastDecisions {
    pub(super) fn follow(
        &mut self,
        fork: Option<CommitId>,
        checkout: &Checkout,
        contents: &Contents,
        folders: &Folders,
        trees: &Trees,
    ) {
        let (range, repository) = (fork.zip(checkout.head), &trees.repository);
        if self.range != range {
            *self = PastDecisions { range, ..PastDecisions::default() };
        }
        let load = |commit: CommitId, path: &RelPath| {
            let kind = Kind::of(path, &contents.graph, folders)?;
            let wanted = Wanted { path: path.clone(), id: repository.blob_at(commit, path)?, kind };
            repository.fetch_missing([wanted.id]);
            trees
                .store
                .load(vec![wanted], &|path, id| repository.source(path, id, MAX_FILE_BYTES))
                .pop()
        };
        let mut files = Vec::new();
        for (file, decision) in contents.files.decisions() {
            let revised = decision.document.as_ref().ok().filter(|it| it.rev() > 1);
            let Some((document, (fork, head))) = revised.zip(range) else { continue };
            if self.versions.is_empty() {
                self.commits = repository.commits(fork, head, MAX_COMMITS);
                let branch = checkout.branch.iter();
                self.commits.extend(branch.flat_map(|it| repository.tips_before_rebases(it, fork)));
            }
            let path = &contents.files[file].path;
            let versions = self.versions.entry(path.clone()).or_insert_with(|| {
                let loaded = self.commits.iter().filter_map(|&it| Some((it, load(it, path)?)));
                let mut versions: Vec<_> = loaded.collect();
                versions.dedup_by_key(|(_, file)| file.id);
                versions
            });
            for (commit, version) in versions {
                let earlier = version.decision().and_then(|it| it.document.as_ref().ok());
                if earlier.is_some_and(|it| document.dropped_rival(it).is_some()) {
                    let linking = contents.files.notable().filter(|it| it.1.summary().is_some());
                    files.push(version.clone());
                    files.extend(linking.filter_map(|(_, it)| load(*commit, &it.path)));
                }
            }
        }
        self.files = files;
    }
}
