//! One base's queue in the ledger, or a copy of it for a dry run.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use keelson_coord::{LedgerState, landings, runners, tasks};
use keelson_ledger::{Ledger, Origin, Reading};
use keelson_model::{LandingState, QueueEntry, Timestamp};

pub(super) struct Queue {
    ledger: Ledger,
    base: String,
    /// `land.push`, as of the last round.
    pub(super) pushes: bool,
    /// In a dry run, this takes the writes.
    copy: Option<Reading>,
}

impl Queue {
    pub(super) fn new(ledger: Ledger, base: &str) -> Queue {
        Queue { ledger, base: base.to_owned(), pushes: false, copy: None }
    }

    pub(super) fn pretend(&mut self) {
        self.copy = Some(self.ledger.latest());
    }

    pub(super) fn state_folder(&self) -> PathBuf {
        self.ledger.location().directory()
    }

    pub(super) fn read(&self) -> Result<Reading> {
        let reading = self.copy.clone().unwrap_or_else(|| self.ledger.read());
        Ok(reading.error.clone().map_or(Ok(reading), Err)?)
    }

    /// In order, those that this clone is to land.
    pub(super) fn queued(&self, Reading { state, now, .. }: &Reading) -> Vec<QueueEntry> {
        let lands_here = runners::lands_here(state, self.pushes, *now);
        landings::queued(state)
            .filter(|it| it.base == self.base && lands_here(it))
            .cloned()
            .collect()
    }

    /// What has become of some entries.
    pub(super) fn outcomes(&self, entries: &[QueueEntry]) -> Result<Vec<QueueEntry>> {
        let state = self.read()?.state;
        let outcome = |entry: &QueueEntry| {
            let reason = Some("it was taken out of the queue".to_owned());
            let cancelled = || QueueEntry { state: LandingState::Failed, reason, ..entry.clone() };
            landings::find(&state, entry).cloned().unwrap_or_else(cancelled)
        };
        Ok(entries.iter().map(outcome).collect())
    }

    pub(super) fn enqueue(&mut self, entries: Vec<QueueEntry>) -> Result<Vec<QueueEntry>> {
        let origin = Origin {
            worker: entries.first().map(|it| it.queued_by.clone()),
            ..Origin::housekeeping("keelson/land")
        };
        self.write(origin, |state, now| landings::enqueue(state, entries, now))
    }

    pub(super) fn record(&mut self, outcomes: Vec<QueueEntry>) -> Result<()> {
        if !outcomes.is_empty() {
            self.write(Origin::housekeeping("landings"), |state, now| {
                landings::record(state, outcomes, now);
                Vec::new()
            })?;
        }
        Ok(())
    }

    fn write(
        &mut self,
        origin: Origin,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Vec<QueueEntry> + Clone + Send + 'static,
    ) -> Result<Vec<QueueEntry>> {
        let change = |state: &mut LedgerState, now| {
            let entries = change(state, now);
            tasks::follow_queue(state, now);
            entries
        };
        match &mut self.copy {
            Some(copy) => Ok(change(Arc::make_mut(&mut copy.state), copy.now)),
            None => Ok(self.ledger.insist(origin, |state, now| Ok(change(state, now)))?),
        }
    }
}
