//! Summaries and history on disk, a file for each entry. Any of it can be deleted or damaged at any
//! time, so every fault here is only a miss.

use std::{
    fs,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
};

use keelson_index::Summary;
use keelson_model::{ContentId, Edition, Timestamp};
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const MAX_BYTES: u64 = 512 << 20;

pub(crate) struct Cache {
    folder: PathBuf,
    /// Seeds each checksum, so that no build trusts what another one wrote.
    build: u64,
    written_since_trim: AtomicU64,
}

impl Cache {
    pub(crate) fn open(folder: PathBuf) -> Option<Cache> {
        let binary = std::env::current_exe().and_then(fs::metadata).ok()?;
        let build = Timestamp::from(binary.modified().ok()?).0 ^ binary.len().rotate_left(40);
        // The first write of a process trims, since most processes write little.
        Some(Cache { folder, build, written_since_trim: AtomicU64::new(MAX_BYTES / 8) })
    }

    pub(crate) fn get(&self, id: ContentId, edition: Edition) -> Option<Summary> {
        self.load(&summary_entry(id, edition))
    }

    pub(crate) fn put(&self, id: ContentId, edition: Edition, summary: &Summary) -> Option<()> {
        self.store(&summary_entry(id, edition), summary)
    }

    pub(crate) fn load<T: DeserializeOwned>(&self, entry: &str) -> Option<T> {
        let bytes = fs::read(self.folder.join(entry)).ok()?;
        let (body, checksum) = bytes.split_last_chunk()?;
        (self.checksum(body) == *checksum).then(|| postcard::from_bytes(body).ok())?
    }

    pub(crate) fn store(&self, entry: &str, value: &impl Serialize) -> Option<()> {
        let mut bytes = postcard::to_allocvec(value).ok()?;
        bytes.extend(self.checksum(&bytes));
        let size = bytes.len() as u64;
        let is_due = |written| written >= MAX_BYTES / 8;
        let count = |written| Some(if is_due(written) { size } else { written + size });
        if self
            .written_since_trim
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, count)
            .is_ok_and(is_due)
        {
            self.trim();
        }
        fs::create_dir_all(&self.folder).ok()?;
        fs::write(self.folder.join(entry), bytes).ok()
    }

    /// Removes the oldest entries beyond the limit.
    fn trim(&self) {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut entries: Vec<_> =
            entries.filter_map(|it| Some((it.metadata().ok()?, it.path()))).collect();
        entries.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
        let mut kept = 0;
        for (metadata, path) in entries {
            kept += metadata.len();
            if kept > MAX_BYTES - MAX_BYTES / 8 {
                let _ = fs::remove_file(path);
            }
        }
    }

    fn checksum(&self, body: &[u8]) -> [u8; 8] {
        xxh3_64_with_seed(body, self.build).to_le_bytes()
    }
}

fn summary_entry(id: ContentId, edition: Edition) -> String {
    format!("{id}-{}", edition as u8)
}
