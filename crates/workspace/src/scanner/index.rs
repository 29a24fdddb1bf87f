//! What git's index knows of a checkout's files.

use std::{path::PathBuf, time::SystemTime};

use gix::index::{Entry, entry::Flags};
use keelson_model::{Blob, ContentId, FileMode, RelPath};
use rustc_hash::FxHashMap;

use super::{staged, stat::Stat};
use crate::{
    CommitId, Repository, is_listed, listing::may_link_to_rust, repository::trees::blob_of,
};

pub(super) struct Index {
    path: Option<PathBuf>,
    /// The file's stat and the head when it was read, once that stat is sure to tell of a change.
    loaded: Option<(Stat, Option<CommitId>)>,
    /// Only those that [`is_listed`] accepts.
    files: FxHashMap<RelPath, Tracked>,
    /// The symbolic links that a sparse checkout leaves out.
    pub(super) sparse_links: Vec<(RelPath, Box<str>)>,
    /// Each with a closing `/`, and its commit.
    pub(super) submodules: Vec<(RelPath, ContentId)>,
    /// Where it differs from the head.
    pub(super) staged: Vec<(RelPath, Option<Blob>)>,
}

/// The whole index, which is too large to keep for each worktree.
pub(super) struct IndexFile {
    pub(super) file: gix::index::File,
    written: Stat,
}

#[derive(Clone, Copy)]
pub(super) struct Tracked {
    pub(super) id: ContentId,
    pub(super) mode: FileMode,
    /// A file with this stat has this id.
    pub(super) stat: Option<Stat>,
    /// It belongs to the checkout even though it is not on disk.
    pub(super) is_sparse: bool,
}

impl Index {
    pub(super) fn new(path: Option<PathBuf>) -> Index {
        let (files, sparse_links, submodules, staged) = Default::default();
        Index { path, loaded: None, files, sparse_links, submodules, staged }
    }

    pub(super) fn is_current(&self, head: Option<CommitId>) -> bool {
        let Some(path) = &self.path else { return true };
        let stat = path.metadata().ok().map(|metadata| Stat::of(&metadata));
        stat.is_some_and(|stat| Some((stat, head)) == self.loaded)
    }

    /// An index that is missing or damaged knows nothing, and the disk answers instead.
    pub(super) fn read(&self, repository: &Repository) -> Option<IndexFile> {
        let path = self.path.as_ref()?;
        let written = Stat::of(&path.metadata().ok()?);
        let file = gix::index::File::at(path, repository.hash_kind(), true, Default::default());
        Some(IndexFile { file: file.ok()?, written })
    }

    pub(super) fn load(
        &mut self,
        index: Option<&IndexFile>,
        head: Option<CommitId>,
        repository: &Repository,
    ) {
        let settled = index.map(|it| it.written).filter(|it| it.is_settled_at(SystemTime::now()));
        self.loaded = settled.map(|stat| (stat, head));
        self.staged = staged::between(repository, head, index.map(|it| &it.file));
        self.files.clear();
        self.sparse_links.clear();
        self.submodules.clear();
        let Some(index) = index else { return };
        let absent = index
            .entries()
            .filter(|(path, _)| is_listed(path))
            .filter_map(|(_, it)| index.tracked(it));
        repository
            .fetch_missing(absent.filter(|it| it.is_sparse && it.mode.is_file()).map(|it| it.id));
        for (path, entry) in index.entries() {
            if entry.mode.is_sparse() {
                let folder = repository.list_tree(path, entry.id).unwrap_or_default();
                let (mode, stat) = (FileMode::Regular, None);
                let absent = |(path, id)| (path, Tracked { id, mode, stat, is_sparse: true });
                self.files.extend(folder.files.into_iter().map(absent));
                self.sparse_links.extend(folder.links);
            } else if let Some(tracked) = index.tracked(entry) {
                if tracked.mode.is_file() && is_listed(path) {
                    self.files.insert(repository.intern(path), tracked);
                } else if tracked.mode == FileMode::Submodule {
                    self.submodules.push((format!("{path}/").into(), tracked.id));
                } else if tracked.mode == FileMode::Symlink
                    && tracked.is_sparse
                    && may_link_to_rust(path)
                {
                    let target = repository.link_target(tracked.id);
                    self.sparse_links.extend(target.map(|it| (repository.intern(path), it)));
                }
            }
        }
    }

    pub(super) fn get(&self, path: &str) -> Option<&Tracked> {
        self.files.get(path)
    }

    pub(super) fn files(&self) -> impl Iterator<Item = (&RelPath, &Tracked)> {
        self.files.iter()
    }
}

impl IndexFile {
    pub(super) fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        staged::entries(&self.file)
    }

    /// Nothing for a folder of a sparse index.
    pub(super) fn tracked(&self, entry: &Entry) -> Option<Tracked> {
        let Blob { id, mode } = blob_of(entry.mode.to_tree_entry_mode()?, &entry.id)?;
        let stat = Stat::of_entry(&entry.stat);
        // Git zeroes the size of an entry that it must check again.
        let is_exact = entry.stage_raw() == 0
            && entry.stat.size != 0
            && !entry.flags.contains(Flags::INTENT_TO_ADD)
            && stat.precedes(self.written);
        let is_sparse = entry.flags.contains(Flags::SKIP_WORKTREE);
        Some(Tracked { id, mode, stat: is_exact.then_some(stat), is_sparse })
    }
}
