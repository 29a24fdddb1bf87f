//! Lists a checkout's files as they are on disk, reading only those that changed.

mod index;
mod stat;
mod walk;

use std::{
    collections::BTreeSet,
    fs::Metadata,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Result, ensure};
use gix::bstr::ByteSlice;
use keelson_model::{ContentId, RelPath, Timestamp};
use rustc_hash::FxHashMap;

pub use self::walk::is_ignored;
use self::{index::Index, stat::Stat};
use crate::{Checkout, Listing, ReadError, Repository, content_id, files::read_regular};

pub struct Scanner {
    repository: Repository,
    root: PathBuf,
    max_bytes: u64,
    index: Index,
    seen: FxHashMap<RelPath, Seen>,
    folders: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy)]
struct Seen {
    stat: Stat,
    id: ContentId,
    /// It was old enough when it was read that any later write changes its stat.
    is_settled: bool,
}

impl Scanner {
    /// A file of more than `max_bytes` is never read: its id is made from its stat.
    pub fn new(repository: &Repository, checkout: &Checkout, max_bytes: u64) -> Scanner {
        Scanner {
            repository: repository.clone(),
            root: checkout.root.clone(),
            max_bytes,
            index: Index::new(checkout.git_dir.as_ref().map(|it| it.join("index"))),
            seen: FxHashMap::default(),
            folders: BTreeSet::new(),
        }
    }

    /// What git would commit with `--all` and the untracked files, sparse ones included.
    pub fn scan(&mut self) -> Result<Listing> {
        ensure!(self.root.is_dir(), "{} is gone", self.root.display());
        self.index.refresh(&self.repository);
        let started = SystemTime::now();
        let mut seen = FxHashMap::default();
        let mut folders = walk::walk(&self.repository, &self.root, |path, metadata| {
            if let Some(file) = self.identify(path, metadata, started) {
                seen.insert(self.repository.intern(path), file);
            }
        });

        let mut files = Vec::new();
        for (path, tracked) in self.index.files() {
            if seen.contains_key(path) {
                continue;
            }
            if let Some(metadata) = self.metadata_without_links(path) {
                seen.extend(self.identify(path, &metadata, started).map(|it| (path.clone(), it)));
                folders.insert(self.root.join(path.folder().trim_end_matches('/')));
            } else if tracked.is_sparse {
                files.push((path.clone(), tracked.id));
            }
        }
        files.extend(seen.iter().map(|(path, file)| (path.clone(), file.id)));
        files.sort_unstable();
        (self.seen, self.folders) = (seen, folders);
        Ok(Listing(files))
    }

    /// Those that the last scan walked.
    pub fn folders(&self) -> Vec<PathBuf> {
        self.folders.iter().cloned().collect()
    }

    /// As of the last scan.
    pub fn modified(&self, path: &str) -> Option<Timestamp> {
        self.seen.get(path).map(|file| file.stat.modified())
    }

    /// As of the last scan, and zero for a file that it did not see.
    pub fn size(&self, path: &str) -> u64 {
        self.seen.get(path).map_or(0, |file| file.stat.size())
    }

    pub fn read(&self, path: &str, id: ContentId) -> Result<Vec<u8>, ReadError> {
        read_version(&self.repository, &self.root.join(path), id, self.max_bytes)
    }

    fn identify(&self, path: &str, metadata: &Metadata, started: SystemTime) -> Option<Seen> {
        if metadata.is_dir() || metadata.is_symlink() {
            return None;
        }
        let stat = Stat::of(metadata);
        if let Some(&known) = self.seen.get(path).filter(|it| it.is_settled && it.stat == stat) {
            return Some(known);
        }
        let tracked = self.index.get(path);
        if let Some(tracked) = tracked.filter(|it| it.stat == Some(stat)) {
            return Some(Seen { stat, id: tracked.id, is_settled: true });
        }
        let id = match read_regular(&self.root.join(path), self.max_bytes) {
            Ok(bytes) => id_near(&bytes, tracked.map(|it| it.id)),
            Err(ReadError::Missing) => return None,
            // It stays listed, so that whoever reads it can report why it is skipped.
            Err(_) => content_id(format!("\0{path}\0{stat:?}").as_bytes()),
        };
        Some(Seen { stat, id, is_settled: stat.is_settled_at(started) })
    }

    fn metadata_without_links(&self, path: &str) -> Option<Metadata> {
        let path = self.root.join(path);
        let metadata = path.symlink_metadata().ok()?;
        (path.canonicalize().ok()? == path).then_some(metadata)
    }
}

/// From the disk if the file there still has this id, and otherwise from git.
pub fn read_version(
    repository: &Repository,
    file: &Path,
    id: ContentId,
    max_bytes: u64,
) -> Result<Vec<u8>, ReadError> {
    let failure = match read_regular(file, max_bytes) {
        Ok(bytes) if id_near(&bytes, Some(id)) == id => return Ok(bytes),
        Ok(_) => ReadError::Missing,
        Err(error) => error,
    };
    let stored = repository.blob(id, max_bytes);
    stored.map_err(|error| if error == ReadError::Missing { failure } else { error })
}

/// The id of `bytes`, or `stored` if they differ from that blob only by the line ends that git
/// converts on checkout.
fn id_near(bytes: &[u8], stored: Option<ContentId>) -> ContentId {
    let id = content_id(bytes);
    let is_converted = |stored: &ContentId| {
        *stored != id
            && bytes.contains(&b'\r')
            && content_id(&bytes.replace("\r\n", "\n")) == *stored
    };
    stored.filter(is_converted).unwrap_or(id)
}
