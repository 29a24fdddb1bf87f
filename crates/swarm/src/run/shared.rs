//! What every thread of a run reads.

use std::{ffi::OsString, path::PathBuf, sync::Arc};

use anyhow::Result;
use keelson_coord::{LedgerState, tasks::runs::Limits};
use keelson_ledger::{Ledger, Origin, is_outage};
use keelson_model::{
    Budget, Config, Error, RelPath, TaskId, Timestamp,
    request::{Caller, CheckedTask, TaskChanges},
};
use serde::{Serialize, de::DeserializeOwned};

use super::{crew::Crew, heartbeat::Heartbeat, outages::Outages};
use crate::{control::Control, git::Git, land::LandCommand, task_branches::TaskBranches};

/// The command that started the run: its way to the server, and to the person who watches.
pub trait Front: Send + Sync {
    /// As that person.
    fn landing<'a>(&self, announce: &'a (dyn Fn(&str) + Sync)) -> Result<LandCommand<'a>, Error>;

    /// The agent's task and its brief, in words.
    fn brief(&self, agent: &Caller) -> Result<String, Error>;

    fn check(&self, agent: &Caller, id: TaskId) -> Result<CheckedTask, Error>;

    fn freeze(&self, agent: &Caller, path: &RelPath, why: &str) -> Result<(), Error>;

    fn changes(&self) -> Result<TaskChanges, Error>;

    /// Returns once the server has added every task that the code calls for.
    fn catch_up(&self) -> Result<(), Error>;

    /// Something that has happened.
    fn tell(&self, line: &str);

    /// How things stand. It replaces the last.
    fn show(&self, line: &str);
}

pub(super) struct Shared {
    /// The run's, which every runner shares.
    pub(super) id: String,
    pub(super) front: Arc<dyn Front>,
    pub(super) control: Arc<Control>,
    pub(super) heartbeat: Heartbeat,
    pub(super) outages: Arc<Outages>,
    /// Where runners in other clones may take part.
    pub(super) remote: Option<TaskBranches>,
    pub(super) git: Git,
    pub(super) ledger: Ledger,
    pub(super) base: String,
    /// The base's, when the run began.
    pub(super) config: Arc<Config>,
    pub(super) budget: Budget,
    pub(super) jobs: usize,
    pub(super) crew: Crew,
    /// A folder that every agent may read.
    pub(super) files: PathBuf,
    /// Agents' `PATH`.
    pub(super) path: OsString,
    pub(super) agents_lock: PathBuf,
}

impl Shared {
    pub(super) fn limits(&self) -> Limits {
        Limits { attempts: self.config.run.attempts.get(), wakings: self.config.run.wakings.get() }
    }

    pub(super) fn is_over_budget(&self, state: &LedgerState) -> bool {
        keelson_coord::spending::has_spent_budget(state, &self.id)
    }

    pub(super) fn log_of(&self, id: TaskId) -> PathBuf {
        self.ledger.location().directory().join(format!("logs/task-{id}.log"))
    }

    /// Whether `error` comes from a database that is away, and may return. It pauses if so.
    pub(super) fn may_retry(&self, error: &anyhow::Error) -> bool {
        let reading = self.ledger.read();
        let is_outage = reading.is_unreachable || error.downcast_ref().is_some_and(is_outage);
        reading.state.is_shared && is_outage && self.outages.wait_after(error)
    }

    /// Runs `ask` again for as long as [`Shared::may_retry`].
    pub(super) fn patiently<T>(&self, ask: impl Fn() -> Result<T, Error>) -> Result<T> {
        loop {
            match ask().map_err(anyhow::Error::from) {
                Err(error) if self.may_retry(&error) => {}
                outcome => return outcome,
            }
        }
    }

    /// A transaction that cannot be refused.
    pub(super) fn apply(
        &self,
        change: impl FnOnce(&mut LedgerState, Timestamp) + Clone + Send + 'static,
    ) -> Result<()> {
        Ok(self.transact(|state, now| {
            change(state, now);
            Ok(())
        })?)
    }

    pub(super) fn transact<T: Serialize + DeserializeOwned>(
        &self,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Result<T, Error> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        self.ledger.insist(Origin::housekeeping("run"), change)
    }
}
