//! Starts the work that a change or the passing of time calls for. It does none of that itself.

use std::{
    sync::{Weak, mpsc::Receiver},
    time::{Duration, Instant},
};

use crate::{engine::Engine, publisher::Publisher, router::Router};

pub(crate) struct Scheduler {
    pub(crate) engine: Engine,
    pub(crate) publisher: Publisher,
    pub(crate) router: Router,
}

impl Scheduler {
    /// It ends at the first wakeup after `service` is dropped.
    pub(crate) fn run(self, wakeups: &Receiver<()>, service: &Weak<()>) {
        let mut next = None::<Instant>;
        while service.strong_count() > 0 {
            let timeout =
                next.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            wakeups.recv_timeout(timeout).ok();
            next = self.start_due();
        }
        self.router.drop_waiting();
    }

    fn start_due(&self) -> Option<Instant> {
        let latest = self.engine.latest();
        let has_files = !latest.analysis.snapshot.saved.worktrees.is_empty();
        let publishing = self.publisher.start_due(&latest);
        let waiting = self.router.resume_due(&latest.analysis);
        let reconciling = (self.engine.is_watching && has_files).then(|| {
            self.engine.reconciler.start_if_due(latest.notice_inputs(), &latest.analysis.ledger)
        });
        [publishing, waiting, reconciling.flatten()].into_iter().flatten().min()
    }
}
