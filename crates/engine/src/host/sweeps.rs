//! Paces the reading of a crowd of worktrees.
//!
//! A sweep reads all that was stale when it began, in slices between which callers are answered.
//! What changes meanwhile waits for the next, so moves of the base merge into one.

use std::time::{Duration, Instant};

use crate::world::{Extent, World};

const SLICE: Duration = Duration::from_millis(10);
/// While nobody waits for them, sweeps take about one part in three of a core.
const REST_FACTOR: u32 = 2;
/// Each sweep reads the base anew, however little else it has to do.
const MIN_REST: Duration = Duration::from_millis(300);
const MAX_REST: Duration = Duration::from_secs(1);
/// About what a hook's answer takes, for which it should have the processor.
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Sweeps {
    running: Option<Sweep>,
    rests_until: Option<Instant>,
    pauses_until: Option<Instant>,
}

struct Sweep {
    /// It reads every write before this.
    read_at: Instant,
    worked: Duration,
}

impl Sweeps {
    /// When the next slice is. `is_awaited` says that a request waits for every worktree.
    pub(super) fn due_at(&self, world: &World, is_awaited: bool) -> Option<Instant> {
        let resumes_at = self.rests_until.max(self.pauses_until).filter(|_| !is_awaited);
        let has_work = self.running.is_some() || world.is_crowded() && world.is_behind();
        has_work.then(|| resumes_at.unwrap_or_else(Instant::now))
    }

    /// However many hooks come, they put a sweep off by no more than [`MAX_REST`].
    pub(super) fn pause_for_hook(&mut self, now: Instant) {
        self.pauses_until = self.rests_until.map(|at| (at + MAX_REST).min(now + PAUSE));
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
            self.rests_until = self.rests_until.min(Some(Instant::now()));
            world.queue_those_behind();
            Sweep { read_at: mail_taken_at, worked: Duration::ZERO }
        });
        sweep.worked += took;
        let Sweep { read_at, worked } = self.running.take_if(|_| !world.has_queued())?;
        self.rests_until = Some(Instant::now() + (worked * REST_FACTOR).clamp(MIN_REST, MAX_REST));
        Some(read_at)
    }

    pub(super) fn note_failure(&mut self) {
        (self.running, self.rests_until) = (None, Some(Instant::now() + MAX_REST));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hooks_without_end_do_not_stop_a_sweep() {
        let due = Instant::now();
        let mut sweeps = Sweeps { rests_until: Some(due), ..Sweeps::default() };
        sweeps.pause_for_hook(due);
        assert_eq!(sweeps.pauses_until, Some(due + PAUSE));
        sweeps.pause_for_hook(due + MAX_REST);
        assert_eq!(sweeps.pauses_until, Some(due + MAX_REST));
    }
}
