//! What git's index knows of a checkout's files.

use std::{
    fs, io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use gix::{
    ObjectId,
    index::{
        Entry,
        entry::{Flags, Mode},
    },
};
use keelson_model::{Blob, ContentId, FileMode, RelPath};
use rustc_hash::FxHashMap;

use super::{staged, stat::Stat};
use crate::{
    CommitId, Repository, is_listed,
    listing::{are_listed_bytes, may_link_to_rust},
    repository::trees::blob_of,
};

pub(super) struct Index {
    path: Option<PathBuf>,
    /// Nothing while a change could go unnoticed.
    loaded: Option<Loaded>,
    /// Only those that [`is_listed`] accepts.
    files: FxHashMap<RelPath, Tracked>,
    /// The symbolic links that a sparse checkout leaves out.
    pub(super) sparse_links: Vec<(RelPath, Box<str>)>,
    /// Each with a closing `/`, and its commit.
    pub(super) submodules: Vec<(RelPath, ContentId)>,
    /// Where it differs from the head.
    pub(super) staged: Vec<(RelPath, Option<Blob>)>,
}

/// What tells that the file, and the head that it was compared with, are as they were.
struct Loaded {
    stat: Stat,
    head: Option<CommitId>,
    /// Of a file that was so young that the next could have the same stat.
    checksum: Option<ObjectId>,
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
        self.loaded.as_ref().is_some_and(|loaded| {
            loaded.head == head
                && path.metadata().is_ok_and(|it| Stat::of(&it) == loaded.stat)
                && loaded.checksum.is_none_or(|it| ends_with(path, it).unwrap_or(false))
        })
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
        self.loaded = index.and_then(|IndexFile { file, written }| {
            let is_young = !written.is_settled_at(SystemTime::now());
            // With `index.skipHash`, git writes none.
            let checksum = if is_young { Some(file.checksum()?) } else { None };
            Some(Loaded { stat: *written, head, checksum })
        });
        self.staged = staged::between(repository, head, index.map(|it| &it.file));
        self.files.clear();
        self.sparse_links.clear();
        self.submodules.clear();
        let Some(index) = index else { return };
        let entries = index.entries(|path, entry| !is_file(entry) || are_listed_bytes(path));
        let entries = Vec::from_iter(entries);
        let listed = entries.iter().filter(|(path, _)| is_listed(path));
        let absent = listed.filter_map(|(_, it)| index.tracked(it));
        repository
            .fetch_missing(absent.filter(|it| it.is_sparse && it.mode.is_file()).map(|it| it.id));
        for (path, entry) in entries {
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
    /// A large repository has many, and few are wanted, so only those have their paths made text.
    pub(super) fn entries(
        &self,
        is_wanted: impl Fn(&[u8], &Entry) -> bool,
    ) -> impl Iterator<Item = (&str, &Entry)> {
        let wanted = staged::entries(&self.file).filter(move |(path, it)| is_wanted(path, it));
        wanted.filter_map(|(path, entry)| Some((str::from_utf8(path).ok()?, entry)))
    }

    pub(super) fn find(&self, path: &str) -> Option<Tracked> {
        self.tracked(self.file.entry_by_path(path.into())?)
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
        Some(Tracked { id, mode, stat: is_exact.then_some(stat), is_sparse: is_sparse(entry) })
    }
}

pub(super) fn is_sparse(entry: &Entry) -> bool {
    entry.flags.contains(Flags::SKIP_WORKTREE)
}

fn is_file(entry: &Entry) -> bool {
    [Mode::FILE, Mode::FILE_EXECUTABLE].contains(&entry.mode)
}

fn ends_with(index: &Path, checksum: ObjectId) -> io::Result<bool> {
    let (file, expected) = (fs::File::open(index)?, checksum.as_bytes());
    let mut last = vec![0; expected.len()];
    file.read_exact_at(&mut last, file.metadata()?.len().saturating_sub(expected.len() as u64))?;
    Ok(last == expected)
}

#[cfg(test)]
mod tests {
    use gix::index::{State, write::Options};

    use super::*;

    /// Writes an index of one file, and loads it while it is young.
    fn loaded(folder: &Path, name: &str, skip_hash: bool) -> Index {
        let (repository, path) = (Repository::discover(folder).unwrap(), folder.join("index"));
        let mut state = State::new(repository.hash_kind());
        let (id, flags) = (ObjectId::empty_blob(repository.hash_kind()), Flags::empty());
        state.dangerously_push_entry(Default::default(), id, flags, Mode::FILE, name.into());
        let options = Options { skip_hash, ..Options::default() };
        gix::index::File::from_state(state, &path).write(options, Default::default()).unwrap();
        let mut index = Index::new(Some(path));
        index.load(index.read(&repository).as_ref(), None, &repository);
        index
    }

    #[test]
    fn only_its_checksum_shows_that_a_young_index_is_the_same() {
        let folder = tempfile::tempdir().unwrap();
        assert!(!loaded(folder.path(), "a.rs", true).is_current(None));

        let mut first = loaded(folder.path(), "a.rs", false);
        assert!(first.is_current(None));
        // As where both are written within one tick of the file system's clock.
        let second = loaded(folder.path(), "b.rs", false);
        first.loaded.as_mut().unwrap().stat = second.loaded.unwrap().stat;
        assert!(!first.is_current(None));
    }
}
