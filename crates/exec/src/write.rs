//! The one way to write a user's files.
//!
//! A file is replaced only if it is still what was read. Several files change together or not at
//! all: each is recorded in a journal first, so any later process can undo what a killed one began.

mod change;
mod entry;
mod file;
mod journal;
mod line_ends;
mod transaction;

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

use anyhow::{Result, bail};
use keelson_workspace::Repository;
use rustix::fs::Mode;

use self::journal::Folder;
pub use self::{
    change::Change,
    transaction::{Recovery, Transaction},
};
use crate::{Deadline, Lock};

/// The journal of the writes that are made in one step, under the lock.
const JOURNAL: &str = "write";
/// A holder that lives needs the lock for a moment. One that is stopped must not block others.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

/// The right to write in a repository. No other Keelson process has it meanwhile, so take it before
/// reading what is to be changed.
pub struct Writer {
    repository: Repository,
    umask: u32,
    /// On the folder that all worktrees share.
    _lock: Lock,
}

impl Writer {
    /// Waits for the lock, then undoes what a killed process left half written. New files obey
    /// `umask`.
    pub fn lock(repository: &Repository, umask: u32) -> Result<Writer> {
        let deadline = Deadline::after(LOCK_TIMEOUT);
        let announce = |wait: &str| tracing::info!("{wait}");
        let lock =
            Lock::acquire(repository.identity(), "a turn to write files", &deadline, announce)?;
        let writer = Writer { repository: repository.clone(), umask, _lock: lock };
        writer.undo_and_free(JOURNAL)?;
        Ok(writer)
    }

    /// Undoes what a killed process left half written, and returns whether it did. It never waits:
    /// whoever holds the lock has undone that already.
    pub fn recover_unless_locked(repository: &Repository, umask: u32) -> Result<bool> {
        if Folder::find(repository, JOURNAL).is_none() {
            return Ok(false);
        }
        let Some(lock) = Lock::try_acquire(repository.identity())? else { return Ok(false) };
        Writer { repository: repository.clone(), umask, _lock: lock }.undo_and_free(JOURNAL)?;
        Ok(true)
    }

    /// Makes all of the changes, or none. `root` is the worktree that they are made from.
    pub fn apply(&self, root: &Path, changes: &[Change]) -> Result<()> {
        let mut transaction = self.begin(JOURNAL, root);
        let Err(error) = transaction.write(self, changes) else { return transaction.commit() };
        match transaction.roll_back(self).and_then(|_| self.undo_and_free(JOURNAL)) {
            Ok(()) => Err(error),
            Err(stuck) => bail!("{error:#}; and {stuck:#}"),
        }
    }

    /// Starts a transaction that outlasts this lock. Only one process may use `name` at a time.
    pub fn begin(&self, name: &str, root: &Path) -> Transaction {
        Transaction::new(&self.repository, name, root)
    }

    /// Undoes the transaction called `name`, if a killed process has left it unfinished.
    pub fn recover(&self, name: &str) -> Result<Recovery> {
        match Transaction::left_over(&self.repository, name)? {
            Some(transaction) => transaction.recover(self),
            None => Ok(Recovery::Undone(Vec::new())),
        }
    }

    /// Frees `name` for another transaction. If the last cannot be undone, this fails once.
    pub fn undo_and_free(&self, name: &str) -> Result<()> {
        let recovery = self.recover(name)?;
        if let Some(folder) = Folder::find(&self.repository, name) {
            folder.remove(name)?;
        }
        recovery.into_result().map(drop)
    }

    /// A folder outside every worktree, for what a command must remember of its writes.
    pub fn private_folder(&self) -> Result<PathBuf> {
        Ok(Folder::writable(&self.repository)?.path)
    }
}

/// This process's umask. It can only be read by setting it, so call this before starting threads.
pub fn own_umask() -> u32 {
    static UMASK: OnceLock<u32> = OnceLock::new();
    *UMASK.get_or_init(|| {
        let umask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
        rustix::process::umask(umask);
        #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
        umask.bits().into()
    })
}

#[cfg(test)]
mod tests;
