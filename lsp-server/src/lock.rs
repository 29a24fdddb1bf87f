//! Locks between processes, which end with their holder and leave no file behind.

use std::{
    fs::{self, File, Metadata, TryLockError},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

pub(crate) struct FileLock {
    file: File,
    path: PathBuf,
}

impl FileLock {
    /// Polls, because a blocking `flock` has no deadline and the holder may be suspended.
    pub(crate) fn acquire(path: PathBuf, timeout: Duration) -> Result<FileLock> {
        let deadline = Instant::now() + timeout;
        let cannot_lock = || format!("cannot lock {}", path.display());
        loop {
            let file = File::options().create(true).append(true).open(&path);
            let file = file.with_context(cannot_lock)?;
            match file.try_lock() {
                // The last holder removes the file, and a lock on a removed file excludes nobody.
                Ok(()) if is_at(&file.metadata()?, &path) => return Ok(FileLock { file, path }),
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(5)),
                Err(TryLockError::Error(error)) => return Err(error).with_context(cannot_lock),
            }
            ensure!(Instant::now() < deadline, "another process holds {}", path.display());
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        if self.file.metadata().is_ok_and(|it| is_at(&it, &self.path)) {
            _ = fs::remove_file(&self.path);
        }
    }
}

/// Whether `path` still names the file that `known` describes.
pub(crate) fn is_at(known: &Metadata, path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|now| (now.dev(), now.ino()) == (known.dev(), known.ino()))
}
