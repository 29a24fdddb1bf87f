//! File locks whose waits end, and say who holds them.

use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::MetadataExt,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};

use crate::Deadline;

const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// A shorter wait is not worth a message.
const ANNOUNCE_AFTER: Duration = Duration::from_secs(1);

/// The system lifts it however the process ends.
pub struct Lock {
    file: File,
}

impl Lock {
    /// Locks a file or folder that exists. `purpose` names the work that it guards, and `announce`
    /// hears once of a long wait.
    pub fn acquire(
        path: &Path,
        purpose: &str,
        deadline: &Deadline,
        announce: impl FnOnce(&str),
    ) -> Result<Lock> {
        let cannot = || format!("cannot lock {}", path.display());
        let awaited = || format!("{purpose}: {} holds {}", holder_of(path), path.display());
        let file = File::open(path).with_context(cannot)?;
        let (started, mut announce) = (Instant::now(), Some(announce));
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { file }),
                Err(TryLockError::Error(error)) => return Err(error).with_context(cannot),
                Err(TryLockError::WouldBlock) => deadline.check(awaited)?,
            }
            if let Some(announce) = announce.take_if(|_| started.elapsed() > ANNOUNCE_AFTER) {
                announce(&format!("waiting for {}", awaited()));
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    /// The lock lasts for as long as any process has this file open.
    pub(crate) fn share(&self) -> std::io::Result<File> {
        self.file.try_clone()
    }

    /// Nothing if another holds it.
    pub fn try_acquire(path: &Path) -> Result<Option<Lock>> {
        let cannot = || format!("cannot lock {}", path.display());
        let file = File::open(path).with_context(cannot)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock { file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(cannot),
        }
    }
}

/// As in "`keelson` (process 7, in /work/pager)". Only Linux tells who holds a lock.
pub fn holder_of(path: &Path) -> String {
    let described = || {
        let inode = format!(":{}", path.metadata().ok()?.ino());
        let locks = fs::read_to_string("/proc/locks").ok()?;
        let pid =
            locks.lines().find_map(
                |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
                    [_, _, _, _, pid, file, _, _] if file.ends_with(&inode) => Some(pid),
                    _ => None,
                },
            )?;
        let name = fs::read_to_string(format!("/proc/{pid}/comm")).ok()?;
        let folder = fs::read_link(format!("/proc/{pid}/cwd"));
        let folder = folder.map(|it| format!(", in {}", it.display())).unwrap_or_default();
        Some(format!("`{}` (process {pid}{folder})", name.trim_end()))
    };
    described().unwrap_or_else(|| "another process".to_owned())
}
