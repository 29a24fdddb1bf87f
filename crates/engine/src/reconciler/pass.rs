//! One pass: derives every notice from a snapshot, and stores what differs.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, SystemTime},
};

use keelson_coord::{
    claims, freezes, landing_notices, leases, notices::Derived, presence, queues, tasks,
};
use keelson_ledger::{Ledger, Origin, Reading};
use keelson_model::{CheckoutId, Error, Timestamp};
use rustc_hash::FxHashMap;

use crate::{
    analysis::{Analysis, Text},
    host::{AnalysisHost, Current, Freshness, SyncRequest},
    ledger_view::{Amended, Amendment, LedgerView, Upkeep},
    panics::catch_panic,
    snapshot::Saved,
};

/// How soon to try again to store what a locked ledger did not take.
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// How soon to judge a notice that was still newer than the second look at the files.
const RECHECK_AFTER: Duration = Duration::from_millis(50);

/// Each worktree's [`crate::snapshot::Worktree::edits`], as of the last pass.
pub(super) type EditCounts = FxHashMap<CheckoutId, u64>;

/// All that notices follow from.
#[derive(Clone, Copy)]
pub(crate) struct Inputs {
    pub(crate) saved_revision: u64,
    pub(crate) ledger_revision: u64,
    pub(crate) now: Timestamp,
}

pub(super) struct Pass {
    pub(super) inputs: Inputs,
    pub(super) could_read: bool,
    /// When time alone makes it out of date.
    pub(super) valid_until: Option<Timestamp>,
    pub(super) unstored: Option<Amendment>,
    pub(super) write_error: Option<Error>,
    /// Another process may have seen a cause for some notice that this one has not.
    needs_recheck: bool,
}

impl Pass {
    pub(super) fn run(host: &AnalysisHost, ledger: &Ledger, edits: &mut EditCounts) -> Pass {
        let mut pass = Pass::over(host.latest(), ledger, edits);
        let (client, path, timeout) = Default::default();
        if pass.needs_recheck
            && let Ok(current) =
                host.sync(SyncRequest { client, path, freshness: Freshness::Watched, timeout })
        {
            pass = Pass::over(current, ledger, edits);
        }
        if pass.needs_recheck {
            pass.expire_after(RECHECK_AFTER);
        }
        pass
    }

    pub(super) fn covers(&self, wanted: Inputs) -> bool {
        self.inputs.saved_revision >= wanted.saved_revision
            && self.inputs.ledger_revision >= wanted.ledger_revision
            && self.valid_until.is_none_or(|at| wanted.now < at)
    }

    fn over(current: Current, ledger: &Ledger, edits: &mut EditCounts) -> Pass {
        let view = LedgerView::new(ledger, ledger.read());
        let mut pass = Pass {
            inputs: Inputs {
                saved_revision: current.snapshot.saved.revision,
                ledger_revision: view.stored_revision,
                now: view.reading.now,
            },
            could_read: view.reading.error.is_none(),
            valid_until: leases::next_expiry(&view.reading.state, view.reading.now),
            unstored: None,
            write_error: None,
            needs_recheck: false,
        };
        let stored = catch_panic(|| {
            let edited = edited_since(edits, &current.snapshot.saved);
            pass.store(
                derive(&current, ledger, &view.reading),
                edited,
                &current.snapshot.saved,
                view,
            );
            Ok(())
        });
        if let Err(error) = stored {
            tracing::error!(%error, "cannot work out notices");
        }
        pass
    }

    /// A saved edit also renews the claims and tasks in its worktree.
    fn store(
        &mut self,
        derived: Derived,
        edited: Vec<CheckoutId>,
        saved: &Saved,
        mut view: LedgerView,
    ) {
        let needs_recheck = Arc::new(AtomicBool::new(false));
        let is_needed = needs_recheck.clone();
        let amended = view.amend(saved, Origin::housekeeping("notices"), move |state, now| {
            for checkout in &edited {
                claims::renew_in_checkout(state, checkout, now);
                tasks::renew_in_checkout(state, checkout, now);
            }
            is_needed.store(derived.apply(state, now), Ordering::Relaxed);
            queues::sample(state, now);
        });
        self.needs_recheck = needs_recheck.load(Ordering::Relaxed);
        self.valid_until = leases::next_expiry(&view.reading.state, self.inputs.now);
        match amended {
            // Its own write calls for no other pass.
            Amended::Stored(before, after) if before == self.inputs.ledger_revision => {
                self.inputs.ledger_revision = after;
            }
            Amended::Stored(..) | Amended::Needless => {}
            Amended::Unstored(amendment) => {
                if view.write_error.is_none() && self.could_read {
                    self.expire_after(RETRY_AFTER);
                }
                (self.unstored, self.write_error) = (Some(amendment), view.write_error);
            }
        }
    }

    fn expire_after(&mut self, duration: Duration) {
        self.valid_until =
            self.valid_until.into_iter().chain([self.inputs.now.after(duration)]).min();
    }
}

fn derive(Current { snapshot, read_at }: &Current, ledger: &Ledger, reading: &Reading) -> Derived {
    let saved = &snapshot.saved;
    let read_at = Timestamp(reading.now.0.saturating_sub(read_at.elapsed().as_millis() as u64 + 1));
    let frozen_edits = frozen_edits(saved, reading);

    // The analyzers must see the ledger as it will be.
    let (mut view, upkeep) =
        (LedgerView::new(ledger, reading.clone()), Upkeep::find(&reading.state, saved));
    view.assume(|state, now| {
        upkeep.around(state, now, |state| {
            frozen_edits.iter().for_each(|edit| freezes::exempt_if_earlier(state, edit, now));
        });
    });
    let analysis = Analysis::new(snapshot.clone(), view.reading);
    let swarm = analysis.swarm(Text::Saved);
    let mut outbox = keelson_analyzers::tell(&swarm);
    outbox.notices.extend(leases::expiry_notices(analysis.state(), analysis.now()));
    outbox.notices.extend(landing_notices(analysis.state()));

    let local = swarm.views.iter().filter(|view| view.root.is_some());
    let names = local.flat_map(|view| view.workers.iter().chain(&view.branch));
    Derived {
        outbox,
        worktrees: saved.roster.clone(),
        local_workers: names.map(|&name| name.into()).collect(),
        frozen_edits,
        read_at: saved.has_every_worktree().then_some(read_at),
    }
}

fn edited_since(earlier: &mut EditCounts, saved: &Saved) -> Vec<CheckoutId> {
    let counts = saved.worktrees.iter().map(|it| (it.checkout.id.clone(), it.edits)).collect();
    let earlier = std::mem::replace(earlier, counts);
    let edited = saved
        .worktrees
        .iter()
        .filter(|it| it.edits > 0 && earlier.get(&it.checkout.id) != Some(&it.edits));
    edited.map(|it| it.checkout.id.clone()).collect()
}

/// Only another clone can freeze a file without seeing the edits that are under way here.
fn frozen_edits(saved: &Saved, Reading { state, now, .. }: &Reading) -> Vec<freezes::Edit> {
    let clock_offset = now.0.wrapping_sub(Timestamp::from(SystemTime::now()).0).cast_signed();
    let mut edits = Vec::new();
    for worktree in saved.worktrees.iter().filter(|_| state.is_shared) {
        let frozen =
            worktree.written.iter().filter(|(path, _)| state.live_freeze(path, *now).is_some());
        // A file that was deleted does not say when.
        for (path, at) in frozen.filter(|(path, _)| worktree.tree.get().files().get(path).is_some())
        {
            let workers = presence::workers_in(state, &worktree.entry, *now);
            edits.push(freezes::Edit {
                path: path.clone(),
                checkout: worktree.checkout.id.clone(),
                branch: CheckoutId::branch(&worktree.entry.default_name),
                workers: workers.into_iter().map(Into::into).collect(),
                written_at: Timestamp(at.0.saturating_add_signed(clock_offset)),
            });
        }
    }
    edits
}
