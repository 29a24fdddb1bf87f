//! Paces the reading of a crowd of worktrees.
//!
//! A sweep reads all that was stale when it began, in slices between which callers are answered.
//! What changes meanwhile waits for the next, so moves of the base merge into one.

use std::time::{Duration, Instant};

use crate::world::{Extent, World};

const SLICE: Duration = Duration::from_millis(10);
/// While nobody waits for them, sweeps take about one part in three of a core.
const REST_FACTOR: u32 = 2;
const MAX_REST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Sweeps {
    running: Option<Sweep>,
    rests_until: Option<Instant>,
}

struct Sweep {
    /// It reads every write before this.
    read_at: Instant,
    worked: Duration,
}

impl Sweeps {
    /// When the next slice is. `is_awaited` says that a request waits for every worktree.
    pub(super) fn due_at(&self, world: &World, is_awaited: bool) -> Option<Instant> {
        let rests_until = self.rests_until.filter(|_| self.running.is_none() && !is_awaited);
        let has_work = self.running.is_some() || world.is_crowded() && world.is_behind();
        has_work.then(|| rests_until.unwrap_or_else(Instant::now))
    }

    pub(super) fn next_extent(&self) -> Extent {
        if self.running.is_some() { Extent::Queued(Instant::now() + SLICE) } else { Extent::Git }
    }

    /// `mail_taken_at` is that of the last batch. At a sweep's end, it returns the time before which
    /// every write has been read.
    pub(super) fn note_slice(
        &mut self,
        world: &mut World,
        mail_taken_at: Instant,
        took: Duration,
    ) -> Option<Instant> {
        let sweep = self.running.get_or_insert_with(|| {
            world.queue_those_behind();
            Sweep { read_at: mail_taken_at, worked: Duration::ZERO }
        });
        sweep.worked += took;
        let Sweep { read_at, worked } = self.running.take_if(|_| !world.has_queued())?;
        self.rests_until = Some(Instant::now() + MAX_REST.min(worked * REST_FACTOR));
        Some(read_at)
    }

    pub(super) fn note_failure(&mut self) {
        (self.running, self.rests_until) = (None, Some(Instant::now() + MAX_REST));
    }
}
