//! What git's index knows of a checkout's files.

use std::{path::PathBuf, time::SystemTime};

use gix::{
    bstr::ByteSlice,
    index::entry::{Flags, Mode},
};
use keelson_model::{ContentId, RelPath};
use rustc_hash::FxHashMap;

use super::stat::Stat;
use crate::{Repository, files::raw_id, is_listed};

pub(super) struct Index {
    path: Option<PathBuf>,
    /// The stat of the file that `files` came from, once that is sure to tell of a change.
    loaded: Option<Stat>,
    files: FxHashMap<RelPath, Tracked>,
}

pub(super) struct Tracked {
    pub(super) id: ContentId,
    /// A file with this stat has this id.
    pub(super) stat: Option<Stat>,
    /// It belongs to the checkout even though it is not on disk.
    pub(super) is_sparse: bool,
}

impl Index {
    pub(super) fn new(path: Option<PathBuf>) -> Index {
        Index { path, loaded: None, files: FxHashMap::default() }
    }

    /// An index that is missing or damaged knows nothing, and the disk answers instead.
    pub(super) fn refresh(&mut self, repository: &Repository) {
        let Some(path) = &self.path else { return };
        let stat = path.metadata().ok().map(|metadata| Stat::of(&metadata));
        if stat.is_some() && stat == self.loaded {
            return;
        }
        self.files.clear();
        self.loaded = stat.filter(|stat| stat.is_settled_at(SystemTime::now()));
        let index = gix::index::File::at(path, gix::hash::Kind::Sha1, true, Default::default());
        let (Some(written), Ok(index)) = (stat, index) else { return };
        for entry in index.entries() {
            let Ok(path) = entry.path(&index).to_str() else { continue };
            if entry.mode.is_sparse() {
                let folder = repository.list_tree(path, entry.id).unwrap_or_default();
                let absent = |(path, id)| (path, Tracked { id, stat: None, is_sparse: true });
                self.files.extend(folder.0.into_iter().map(absent));
            } else if [Mode::FILE, Mode::FILE_EXECUTABLE].contains(&entry.mode) && is_listed(path) {
                let stat = Stat::of_entry(&entry.stat);
                // Git zeroes the size of an entry that it must check again.
                let is_exact = entry.stage_raw() == 0
                    && entry.stat.size != 0
                    && !entry.flags.contains(Flags::INTENT_TO_ADD)
                    && stat.precedes(written);
                let tracked = Tracked {
                    id: ContentId(raw_id(&entry.id)),
                    stat: is_exact.then_some(stat),
                    is_sparse: entry.flags.contains(Flags::SKIP_WORKTREE),
                };
                self.files.insert(repository.intern(path), tracked);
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
