//! Keeps the ledger's notices in line with the saved files, one pass at a time, beside all requests.

mod pass;

use std::{
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::{Duration, Instant},
};

use keelson_ledger::{Ledger, Reading};
use keelson_model::{Error, lock};

pub(crate) use self::pass::Inputs;
use self::pass::{EditCounts, Pass};
use crate::{
    analysis::{Analysis, Text},
    host::AnalysisHost,
    ledger_view::Amendment,
    panics::catch_panic,
    snapshot::CROWD,
    threads::{ThreadPool, Wakeup},
};

/// While nobody waits for them, passes take about one part in so many of a core.
const REST_FACTOR: u32 = 9;
const MAX_REST: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Reconciler(Arc<Shared>);

struct Shared {
    host: AnalysisHost,
    ledger: Ledger,
    threads: ThreadPool,
    wakeup: Wakeup,
    state: Mutex<State>,
    has_finished: Condvar,
    /// Held while checks are prepared. A process that answers one request has none.
    preparing: Option<Mutex<()>>,
}

#[derive(Default)]
struct State {
    last: Option<Pass>,
    running_since: Option<Instant>,
    rests_until: Option<Instant>,
    passes: u64,
    epoch: u64,
    edits: EditCounts,
}

/// What the last pass found that the stored ledger does not show.
#[derive(Default)]
pub(crate) struct Unstored {
    pub(crate) amendment: Option<Amendment>,
    pub(crate) write_error: Option<Error>,
    /// It grows when findings may change though nothing stored has: as when a lease runs out.
    pub(crate) epoch: u64,
}

impl Reconciler {
    pub(crate) fn new(
        host: AnalysisHost,
        ledger: Ledger,
        threads: ThreadPool,
        wakeup: Wakeup,
        is_watching: bool,
    ) -> Reconciler {
        let ((state, has_finished), preparing) =
            (Default::default(), is_watching.then(Mutex::default));
        let shared = Shared { host, ledger, threads, wakeup, state, has_finished, preparing };
        Reconciler(Arc::new(shared))
    }

    pub(crate) fn unstored(&self) -> Unstored {
        let state = lock(&self.0.state);
        Unstored {
            amendment: state.last.as_ref().and_then(|it| it.unstored.clone()),
            write_error: state.last.as_ref().and_then(|it| it.write_error.clone()),
            epoch: state.epoch,
        }
    }

    /// Returns whether the notices are up to date with `inputs`. It gives up on a pass that has run
    /// for `timeout`, unless that is the first.
    pub(crate) fn wait_for(&self, inputs: Inputs, timeout: Option<Duration>) -> bool {
        let (mut state, asked_at) = (lock(&self.0.state), Instant::now());
        // One that starts from now on will do, whatever the clock does meanwhile.
        let enough = state.passes + 1 + u64::from(state.running_since.is_some());
        while state.passes < enough && !state.last.as_ref().is_some_and(|it| it.covers(inputs)) {
            let since = self.start(&mut state).min(asked_at);
            let timeout = timeout.filter(|_| state.last.is_some());
            let left = timeout.map_or(Duration::MAX, |it| it.saturating_sub(since.elapsed()));
            if left.is_zero() {
                return false;
            }
            let waited = self.0.has_finished.wait_timeout(state, left);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        true
    }

    /// Starts a pass if one is due. Returns when to be called again, if nothing changes before.
    pub(crate) fn start_if_due(&self, inputs: Inputs, ledger: &Reading) -> Option<Instant> {
        let (mut state, now) = (lock(&self.0.state), Instant::now());
        if state.running_since.is_some() {
            return None;
        }
        let is_current = |it: &&Pass| it.covers(inputs) && it.could_read == ledger.error.is_none();
        if let Some(last) = state.last.as_ref().filter(is_current) {
            return last.valid_until.and_then(|at| now.checked_add(at.since(inputs.now)));
        }
        let rests_until = state.rests_until.filter(|&at| at > now);
        if rests_until.is_none() {
            self.start(&mut state);
        }
        rests_until
    }

    /// Returns when the pass that is now running began.
    fn start(&self, state: &mut State) -> Instant {
        *state.running_since.get_or_insert_with(|| {
            let (this, edits) = (self.clone(), std::mem::take(&mut state.edits));
            self.0.threads.spawn(move || this.run(edits));
            Instant::now()
        })
    }

    fn run(&self, mut edits: EditCounts) {
        let (Shared { host, ledger, wakeup, has_finished, .. }, started) =
            (&*self.0, Instant::now());
        let pass = Pass::run(host, ledger, &mut edits);

        let mut state = lock(&self.0.state);
        let has_expired = |it: &Pass| it.valid_until.is_some_and(|at| at <= pass.inputs.now);
        let was_unsteady =
            state.last.as_ref().is_some_and(|it| it.unstored.is_some() || has_expired(it));
        state.epoch += u64::from(was_unsteady || pass.unstored.is_some());
        state.rests_until = Some(Instant::now() + (started.elapsed() * REST_FACTOR).min(MAX_REST));
        state.passes += 1;
        (state.last, state.running_since, state.edits) = (Some(pass), None, edits);
        drop(state);
        has_finished.notify_all();
        wakeup.wake();
        self.prepare_checks();
        host.latest().snapshot.twins.release_old_files();
    }

    /// In a crowd, much is saved between two hooks, and the later one would have to look into it all.
    fn prepare_checks(&self) {
        let Shared { host, ledger, preparing, .. } = &*self.0;
        let snapshot = host.latest().snapshot;
        let preparing = preparing.as_ref().filter(|_| snapshot.saved.worktrees.len() > CROWD);
        let Some(_turn) = preparing.and_then(|it| it.try_lock().ok()) else { return };
        let analysis = Analysis::new(snapshot, ledger.read());
        // The check that meets the same bug reports it.
        _ = catch_panic(|| {
            keelson_analyzers::prepare(&analysis.swarm(Text::Saved));
            Ok(())
        });
    }
}
