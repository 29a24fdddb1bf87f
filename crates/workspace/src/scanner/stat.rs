//! What tells that a file has not changed, without reading it.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    time::{Duration, SystemTime},
};

use keelson_model::Timestamp;

/// The coarsest tick of any file system's clock.
const TICK: Duration = Duration::from_secs(2);

/// Each field is cut to 32 bits, as in git's index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stat {
    /// In nanoseconds.
    modified: u64,
    /// No program can set this time back.
    changed: u64,
    size: u32,
    inode: u32,
}

impl Stat {
    pub(super) fn of(metadata: &Metadata) -> Stat {
        Stat {
            modified: time(metadata.mtime() as u32, metadata.mtime_nsec() as u32),
            changed: time(metadata.ctime() as u32, metadata.ctime_nsec() as u32),
            size: metadata.len() as u32,
            inode: metadata.ino() as u32,
        }
    }

    pub(super) fn of_entry(stat: &gix::index::entry::Stat) -> Stat {
        Stat {
            modified: time(stat.mtime.secs, stat.mtime.nsecs),
            changed: time(stat.ctime.secs, stat.ctime.nsecs),
            size: stat.size,
            inode: stat.ino,
        }
    }

    pub(super) fn modified(self) -> Timestamp {
        Timestamp(0).after(Duration::from_nanos(self.modified))
    }

    pub(super) fn size(self) -> u64 {
        self.size.into()
    }

    /// A file that is written twice within one tick keeps its stat, so a young one proves nothing.
    pub(super) fn is_settled_at(self, now: SystemTime) -> bool {
        SystemTime::UNIX_EPOCH + Duration::from_nanos(self.changed) + TICK < now
    }

    /// Whether the clock ticked between this file's last change and the writing of `other`.
    pub(super) fn precedes(self, other: Stat) -> bool {
        self.changed < other.modified
    }
}

fn time(seconds: u32, nanoseconds: u32) -> u64 {
    u64::from(seconds) * 1_000_000_000 + u64::from(nanoseconds)
}
