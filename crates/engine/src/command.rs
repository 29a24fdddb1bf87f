//! What a command may do beyond a query: run a transaction on the ledger, and write files.

use std::{collections::BTreeSet, ops::Deref, path::Path, time::Duration};

use keelson_coord::{LedgerState, landings};
use keelson_exec::{Change, Writer, own_umask};
use keelson_ledger::Origin;
use keelson_model::{Error, FileChange, RequestId, TaskId, Timestamp, request::Caller};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    analysis::Analysis,
    client::ClientId,
    engine::Engine,
    host::{Freshness, SyncRequest},
    ledger_view::{Amended, LedgerView},
    query::{QueryContext, Setup, directory_of},
    reconciler::Inputs,
};

pub(crate) struct CommandContext<'a> {
    pub(crate) query: QueryContext,
    /// Notices may have changed through what it did.
    pub(crate) has_written: bool,
    engine: &'a Engine,
    ledger: LedgerView,
    origin: Origin,
    umask: u32,
    /// The snapshot lacks files that it wrote.
    is_snapshot_stale: bool,
}

impl<'a> CommandContext<'a> {
    /// It sees every write that was made before the call, except in other worktrees that have been
    /// loading for `timeout`.
    pub(crate) fn open(
        engine: &'a Engine,
        client: ClientId,
        caller: &Caller,
        method: &str,
        (freshness, timeout): (Freshness, Duration),
    ) -> Result<CommandContext<'a>, Error> {
        let (client, path) = (Some(client), Some(directory_of(caller)?));
        let request = caller.request_id.as_deref().map(RequestId::parse).transpose()?;
        let current = engine.host.sync(SyncRequest { client, path, freshness, timeout })?;
        let ledger = LedgerView::new(&engine.ledger, engine.ledger.read());

        let mut query =
            QueryContext::new(Analysis::new(current.snapshot, ledger.reading.clone()), caller)?;
        let (location, address) = (engine.ledger.location(), ledger.reading.address.as_deref());
        query.client = client;
        query.setup = Setup {
            is_server: engine.is_server,
            state_dir: location.directory(),
            wrong_address: location.accepts_address(caller.ledger.as_deref(), address).err(),
            wrong_folder: location.accepts_folder(caller.state_dir.as_deref()).err(),
            ..Setup::default()
        };
        let origin =
            Origin { action: method.to_owned(), worker: Some(query.worker.clone()), request };
        let umask = caller.umask.unwrap_or_else(own_umask);
        let (has_written, is_snapshot_stale) = (false, false);
        Ok(CommandContext { query, has_written, engine, ledger, origin, umask, is_snapshot_stale })
    }

    /// One durable transaction. A request has at most one: if it is sent again, that is not run.
    pub(crate) fn transact<T: Serialize + DeserializeOwned>(
        &mut self,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        self.may_write_ledger()?;
        let origin = Origin { request: self.origin.request.take(), ..self.origin.clone() };
        let outcome = self.ledger.transact(self.query.saved(), origin, change);
        self.has_written |= outcome.is_ok();
        self.show_ledger();
        outcome
    }

    /// Upkeep, which never fails the request and never waits for a locked ledger. Returns whether
    /// the ledger has it.
    pub(crate) fn amend(
        &mut self,
        change: impl Fn(&mut LedgerState, Timestamp) + Send + Sync + 'static,
    ) -> bool {
        let origin = Origin { request: None, ..self.origin.clone() };
        let amended = self.ledger.amend(self.query.saved(), origin, change);
        self.show_ledger();
        !matches!(amended, Amended::Unstored(_))
    }

    /// Notes that the caller works in this worktree, which renews its claims.
    pub(crate) fn arrive(&mut self) {
        if !self.is_outside && self.may_write_ledger().is_ok() {
            self.ledger.arrive(self.query.saved(), self.query.worktree(), &self.query.worker);
            self.show_ledger();
        }
    }

    /// Waits until the ledger's notices follow from all that this request has seen and done.
    pub(crate) fn wait_for_notices(&mut self, timeout: Option<Duration>) -> Result<(), Error> {
        if self.is_snapshot_stale {
            self.read_worktree_again()?;
        }
        let inputs = Inputs {
            saved_revision: self.saved().revision,
            ledger_revision: self.ledger.stored_revision,
            now: self.now(),
        };
        self.query.setup.are_notices_behind = !self.engine.reconciler.wait_for(inputs, timeout);
        self.ledger.catch_up();
        let unstored = self.engine.reconciler.unstored();
        if let Some(amendment) = unstored.amendment {
            self.ledger.assume(&*amendment);
        }
        self.ledger.write_error = self.ledger.write_error.take().or(unstored.write_error);
        self.show_ledger();
        Ok(())
    }

    /// As [`keelson_ledger::Ledger::copy_log`].
    pub(crate) fn copy_log(&self, task: TaskId, copy: &Path) -> Result<bool, Error> {
        self.engine.ledger.copy_log(task, copy)
    }

    /// Waits until no other process writes, and then reads the worktree afresh.
    pub(crate) fn writer(&mut self) -> Result<Writer, Error> {
        if self.is_outside {
            return Err(Error::failed("this command writes files: run it inside a worktree"));
        }
        let writer = Writer::lock(self.repository(), self.umask)?;
        self.read_worktree_again()?;
        Ok(writer)
    }

    /// Changes files in the caller's worktree, all or none. The index follows before the reply.
    pub(crate) fn write(&mut self, writer: &Writer, files: &[FileChange]) -> Result<(), Error> {
        (self.has_written, self.is_snapshot_stale) = (true, true);
        let root = &self.worktree().root;
        let change = |FileChange { path, before, after }: &FileChange| {
            Change::inside(root, path, before.as_deref(), Some(after))
        };
        let changes = files.iter().map(change).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(writer.apply(root, &changes)?)
    }

    /// Has the snapshot hold the queued branches that have no worktree.
    pub(crate) fn read_queued_branches(&mut self) -> Result<(), Error> {
        let queued = BTreeSet::from_iter(landings::queued(self.ledger()).map(|it| &it.branch));
        if !queued.iter().copied().eq(&self.saved().queued) {
            self.engine.host.follow_queue(queued.into_iter().cloned().collect());
            self.read_worktree_again()?;
        }
        Ok(())
    }

    /// No answer may rest on files that a killed command left half written.
    pub(crate) fn undo_unfinished_write(&mut self) -> Result<(), Error> {
        if !self.is_outside && Writer::recover_unless_locked(self.repository(), self.umask)? {
            self.read_worktree_again()?;
        }
        Ok(())
    }

    fn read_worktree_again(&mut self) -> Result<(), Error> {
        let root = self.worktree().root.clone();
        let (path, freshness) = (Some(root.to_path_buf()), Freshness::Own);
        let request = SyncRequest { client: None, path, freshness, timeout: Duration::ZERO };
        let snapshot = self.engine.host.sync(request)?.snapshot;
        let at = snapshot.saved.worktrees.iter().position(|it| it.root == root);
        self.query.at = at.ok_or_else(|| Error::failed("the worktree has just been removed"))?;
        (self.query.analysis.snapshot, self.is_snapshot_stale) = (snapshot, false);
        Ok(())
    }

    fn show_ledger(&mut self) {
        self.query.analysis.ledger = self.ledger.reading.clone();
        self.query.setup.write_error = self.ledger.write_error.clone();
    }
}

impl Deref for CommandContext<'_> {
    type Target = QueryContext;

    fn deref(&self) -> &QueryContext {
        &self.query
    }
}
