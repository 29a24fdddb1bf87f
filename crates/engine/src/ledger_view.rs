//! The ledger as one piece of work sees it, with its two ways to write.
//!
//! A transaction is what a user asked for: it is durable, or it fails. An amendment is upkeep: it
//! never fails the work at hand, and one that cannot be stored still holds for this view.

use std::sync::Arc;

use keelson_coord::{LedgerState, leases, presence, tasks, worktrees::WorktreeChanges};
use keelson_ledger::{Ledger, Origin, Reading};
use keelson_model::{Error, Timestamp, WorkerId};
use serde::{Serialize, de::DeserializeOwned};

use crate::snapshot::{Saved, Worktree};

/// Applying one twice is the same as applying it once.
pub(crate) type Amendment = Arc<dyn Fn(&mut LedgerState, Timestamp) + Send + Sync>;

pub(crate) struct LedgerView {
    ledger: Ledger,
    /// With the amendments that are not stored.
    pub(crate) reading: Reading,
    /// That of the state without them.
    pub(crate) stored_revision: u64,
    /// Why the last of them is not.
    pub(crate) write_error: Option<Error>,
    unstored: Vec<Amendment>,
}

pub(crate) enum Amended {
    /// It changes nothing.
    Needless,
    /// With the state's revision before and after.
    Stored(u64, u64),
    /// The ledger is locked, unreachable or read-only.
    Unstored(Amendment),
}

impl LedgerView {
    pub(crate) fn new(ledger: &Ledger, reading: Reading) -> LedgerView {
        let stored_revision = reading.state.revision();
        let (write_error, unstored) = Default::default();
        LedgerView { ledger: ledger.clone(), reading, stored_revision, write_error, unstored }
    }

    /// Takes in what this process has read or written since.
    pub(crate) fn catch_up(&mut self) {
        self.reading = self.ledger.latest();
        self.stored_revision = self.reading.state.revision();
        for amendment in self.unstored.clone() {
            self.assume(&*amendment);
        }
    }

    /// Applies `change` to this view alone. Returns whether that changed anything.
    pub(crate) fn assume(&mut self, change: impl FnOnce(&mut LedgerState, Timestamp)) -> bool {
        let mut state = LedgerState::clone(&self.reading.state);
        change(&mut state, self.reading.now);
        let has_changed = !state.take_changes().is_empty();
        if has_changed {
            self.reading.state = Arc::new(state);
        }
        has_changed
    }

    /// It writes only where something differs, and does not wait for a ledger that is locked.
    pub(crate) fn amend(
        &mut self,
        saved: &Saved,
        origin: Origin,
        change: impl Fn(&mut LedgerState, Timestamp) + Send + Sync + 'static,
    ) -> Amended {
        let upkeep = Upkeep::find(&self.reading.state, saved);
        let amendment: Amendment =
            Arc::new(move |state, now| upkeep.around(state, now, |state| change(state, now)));
        if !self.assume(&*amendment) {
            return Amended::Needless;
        }
        let change = amendment.clone();
        let store = move |state: &mut LedgerState, now| {
            let before = state.revision();
            change(state, now);
            Ok((before, state.revision()))
        };
        // What was worked out from an outdated ledger must not be stored once it is back.
        let pending = (!self.reading.is_unreachable).then(|| self.ledger.submit(origin, store));
        match pending.and_then(|it| it.wait_unless_stalled()) {
            Some(Ok((before, after))) => {
                self.catch_up();
                return Amended::Stored(before, after);
            }
            Some(Err(error)) => self.write_error = Some(error),
            None => {}
        }
        self.unstored.push(amendment.clone());
        Amended::Unstored(amendment)
    }

    /// Notes that `worker` is at work in `here`, which renews its claims.
    pub(crate) fn arrive(&mut self, saved: &Saved, here: &Worktree, worker: &WorkerId) {
        let origin = Origin { worker: Some(worker.clone()), ..Origin::housekeeping("arrive") };
        let (worker, here, all) = (worker.clone(), here.entry.clone(), saved.roster.clone());
        self.amend(saved, origin, move |state, now| {
            presence::arrive(state, &worker, &here, &all, now);
        });
    }

    pub(crate) fn transact<T: Serialize + DeserializeOwned>(
        &mut self,
        saved: &Saved,
        origin: Origin,
        change: impl FnOnce(&mut LedgerState, Timestamp) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let upkeep = Upkeep::find(&self.ledger.latest().state, saved);
        let outcome = self.ledger.transact(origin, move |state, now| {
            upkeep.around(state, now, |state| change(state, now))
        });
        self.catch_up();
        outcome
    }
}

/// What comes before every write, so that no rule meets a row that should have ended.
pub(crate) struct Upkeep(WorktreeChanges);

impl Upkeep {
    pub(crate) fn find(state: &LedgerState, saved: &Saved) -> Upkeep {
        let ask_git = |id: &_| saved.repository.worktree_added_at(id);
        Upkeep(WorktreeChanges::find(state, &saved.roster, ask_git))
    }

    pub(crate) fn around<T>(
        &self,
        state: &mut LedgerState,
        now: Timestamp,
        change: impl FnOnce(&mut LedgerState) -> T,
    ) -> T {
        self.0.around(state, |state| {
            leases::shorten_overlong(state, now);
            tasks::expire(state, now);
            change(state)
        })
    }
}
