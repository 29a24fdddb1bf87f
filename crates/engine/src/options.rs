//! How a front end sets an engine up.

use std::path::PathBuf;

use keelson_ledger::LedgerUrl;

#[derive(Default)]
pub struct Options {
    pub state_dir: Option<PathBuf>,
    pub ledger: Option<LedgerUrl>,
    /// `status` reports this process as the server.
    pub is_server: bool,
    /// Follow the disk between requests.
    pub watch: bool,
    pub progress: Option<OnProgress>,
    /// Gives the system the memory that the calling thread has freed. Each of the engine's threads
    /// calls it once work has paused.
    pub release_memory: Option<fn()>,
}

pub(crate) type OnProgress = Box<dyn Fn(Progress) + Send + Sync>;

/// How many files of a large batch are indexed. The last report has `done == total`.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}
