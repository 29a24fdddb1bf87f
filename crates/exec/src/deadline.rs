//! The end of a wait.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Result, bail};

/// When a piece of work must have ended. Its clones share one cancellation.
#[derive(Clone)]
pub struct Deadline {
    started: Instant,
    timeout: Duration,
    cancelled: Arc<AtomicBool>,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Deadline {
        Deadline { started: Instant::now(), timeout, cancelled: Arc::default() }
    }

    /// Setting it ends the work soon, as from a signal's handler.
    pub fn cancellation(&self) -> Arc<AtomicBool> {
        self.cancelled.clone()
    }

    pub fn has_passed(&self) -> bool {
        self.started.elapsed() > self.timeout
    }

    /// Fails once the time is up. `awaited` says what was being waited for.
    pub fn check(&self, awaited: impl FnOnce() -> String) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) {
            bail!("interrupted");
        }
        if self.has_passed() {
            let timeout = humantime::format_duration(self.timeout);
            bail!("gave up after {timeout}, while waiting for {}", awaited());
        }
        Ok(())
    }
}
