//! This process's copy of the ledger, kept current from what a store says has changed.

use std::{sync::Arc, time::SystemTime};

use keelson_coord::LedgerState;
use keelson_model::Timestamp;

use crate::store::{Changes, Clock, Generation, StoreError};

#[derive(Clone, Default)]
pub(crate) struct Replica {
    pub(crate) state: Arc<LedgerState>,
    /// Nothing before the first read.
    pub(crate) generation: Option<Generation>,
    pub(crate) needs_migration: bool,
    clock: Option<Clock>,
}

impl Replica {
    /// The time that leases run on: a database's, or else this machine's.
    pub(crate) fn now(&self) -> Timestamp {
        self.clock.map_or_else(|| SystemTime::now().into(), Clock::now)
    }

    /// If a row is damaged, it stays as it was.
    pub(crate) fn apply(&mut self, changes: &Changes) -> Result<(), StoreError> {
        if changes.is_whole || !changes.rows.is_empty() {
            let mut state =
                if changes.is_whole { self.state.emptied() } else { (*self.state).clone() };
            state.is_shared = changes.clock.is_some();
            for row in &changes.rows {
                state.load(row).map_err(|error| StoreError::in_row(row, error))?;
            }
            self.state = Arc::new(state);
        }
        (self.generation, self.clock) = (Some(changes.generation), changes.clock);
        self.needs_migration = changes.needs_migration;
        Ok(())
    }
}
