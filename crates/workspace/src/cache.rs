//! A folder of bounded size, with a checksummed file for each entry. Any of it can be deleted or
//! damaged at any time, so every fault here is only a miss.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io::Write,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
};

use keelson_model::Timestamp;
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Repository, files::read_regular};

/// The least that a file takes on disk.
const BLOCK_BYTES: u64 = 4096;

pub struct Cache {
    repository: Repository,
    folder: PathBuf,
    max_bytes: u64,
    /// Seeds each checksum, so that no build trusts what another one wrote.
    build: u64,
    written_since_trim: AtomicU64,
}

impl Cache {
    pub fn open(repository: Repository, folder: PathBuf, max_bytes: u64) -> Option<Cache> {
        let binary = std::env::current_exe().and_then(fs::metadata).ok()?;
        let build = Timestamp::from(binary.modified().ok()?).0 ^ binary.len().rotate_left(40);
        // The first write of a process trims, since most processes write little.
        Some(Cache {
            repository,
            folder,
            max_bytes,
            build,
            written_since_trim: AtomicU64::new(max_bytes),
        })
    }

    pub fn load<T: DeserializeOwned>(&self, entry: &str) -> Option<T> {
        postcard::from_bytes(&self.load_bytes(entry)?).ok()
    }

    pub fn store(&self, entry: &str, value: &impl Serialize) -> Option<()> {
        self.store_bytes(entry, postcard::to_allocvec(value).ok()?)
    }

    pub fn load_bytes(&self, entry: &str) -> Option<Vec<u8>> {
        let mut bytes = read_regular(&self.folder.join(entry), self.headroom()).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        (self.checksum(entry, body) == *checksum).then_some(())?;
        bytes.truncate(body.len());
        Some(bytes)
    }

    pub fn store_bytes(&self, entry: &str, mut bytes: Vec<u8>) -> Option<()> {
        bytes.extend(self.checksum(entry, &bytes));
        self.make_room((bytes.len() as u64).next_multiple_of(BLOCK_BYTES))?;
        let path = self.folder.join(entry);
        // Whatever stands there is replaced and never opened: it could be a pipe or a link.
        let replace = |_| {
            _ = fs::remove_file(&path);
            self.repository.create_state_folder(&self.folder).and_then(|()| File::create_new(&path))
        };
        File::create_new(&path).or_else(replace).and_then(|mut it| it.write_all(&bytes)).ok()
    }

    /// What a trim leaves free, and so the most that one entry can take.
    fn headroom(&self) -> u64 {
        self.max_bytes / 8
    }

    fn make_room(&self, size: u64) -> Option<()> {
        if size > self.headroom() {
            return None;
        }
        let is_due = |written| written + size > self.headroom();
        let count = |written| Some(if is_due(written) { size } else { written + size });
        let before =
            self.written_since_trim.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count);
        if before.is_ok_and(is_due) {
            self.trim();
        }
        Some(())
    }

    /// Removes the oldest entries.
    fn trim(&self) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut entries: Vec<_> =
            entries.filter_map(|it| Some((it.metadata().ok()?, it.path()))).collect();
        entries.sort_by_key(|(metadata, _)| Reverse(metadata.modified().ok()));
        let mut kept = 0;
        for (metadata, path) in entries {
            kept += metadata.len().next_multiple_of(BLOCK_BYTES);
            if kept > self.max_bytes - self.headroom() {
                _ = fs::remove_file(path);
            }
        }
    }

    /// It covers the name too, so that one entry never passes for another.
    fn checksum(&self, entry: &str, body: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(body, xxh3_64_with_seed(entry.as_bytes(), self.build)).to_le_bytes()
    }
}
