//! The engine's part in landing: it admits branches to the queue, and judges merges without building them.

mod changed_files;
mod inspector;
mod submission;

use std::{os::unix::process::CommandExt, path::Path, process::Stdio, sync::Arc, thread};

use keelson_ledger::Ledger;
use keelson_model::{Config, Error, request::Caller};
use keelson_workspace::{CommitId, Repository};

pub use keelson_index::line_follower;

pub use self::{
    inspector::{Awaited, Candidate, Examination, Inspector},
    submission::{Submission, base_of},
};
use crate::{ledger_setup, options::Options, world::CommitReader};

/// For a process that works through the queue, which needs no analysis of worktrees to do so.
pub fn open_ledger(
    repository: &Repository,
    options: &Options,
    caller: &Caller,
) -> Result<Ledger, Error> {
    let ledger = Ledger::open(ledger_setup::location(repository, options))?;
    let (reading, location) = (ledger.read(), ledger.location());
    location.accepts_folder(caller.state_dir.as_deref())?;
    location.accepts_address(caller.ledger.as_deref(), reading.address.as_deref())?;
    reading.error.map_or(Ok(ledger), Err)
}

/// The `keelson.toml` of one commit.
pub fn config_at(repository: &Repository, commit: CommitId) -> Result<Arc<Config>, Error> {
    let mut reader = CommitReader::default();
    reader.configure(repository, commit)?;
    reader.config().cloned().map_err(Error::failed)
}

/// Starts a process that lands what is queued for `base`, and then ends.
pub fn start_lander(repository: &Repository, directory: &Path, base: &str) -> Result<(), Error> {
    // The caller's worktree may be removed before that is done.
    let first = repository.checkouts()?.into_iter().next().map(|it| it.root);
    let mut command =
        keelson_exec::keelson_in(first.as_deref().unwrap_or(directory)).map_err(Error::failed)?;
    command.args(["land", &format!("--work-queue={base}")]).current_dir("/").process_group(0);
    let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mut child = spawned.map_err(|error| {
        Error::failed(format!("cannot start a process to land the queue: {error}"))
    })?;
    thread::spawn(move || child.wait());
    Ok(())
}
