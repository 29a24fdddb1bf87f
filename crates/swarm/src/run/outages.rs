//! Waits out a database or a remote that does not answer, where runners share them.

use std::{
    fmt::Display,
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use keelson_model::lock;

use crate::control::Control;

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Failures that are further apart belong to two outages. One attempt to connect can take minutes.
const LONGEST_GAP: Duration = Duration::from_mins(5);
const PATIENCE: Duration = Duration::from_hours(1);
const REMINDER_INTERVAL: Duration = Duration::from_mins(1);

pub(super) struct Outages {
    control: Arc<Control>,
    tell: Box<dyn Fn(&str) + Send + Sync>,
    latest: Mutex<Option<Outage>>,
}

struct Outage {
    began_at: Instant,
    seen_at: Instant,
    told_at: Option<Instant>,
}

impl Outages {
    pub(super) fn new(
        control: Arc<Control>,
        tell: impl Fn(&str) + Send + Sync + 'static,
    ) -> Outages {
        Outages { control, tell: Box::new(tell), latest: Mutex::default() }
    }

    /// Notes a failure, and pauses. Returns whether to try again.
    pub(super) fn wait_after(&self, failure: &dyn Display) -> bool {
        let (mut latest, now) = (lock(&self.latest), Instant::now());
        latest.take_if(|it| now - it.seen_at > LONGEST_GAP);
        let outage = latest.get_or_insert(Outage { began_at: now, seen_at: now, told_at: None });
        outage.seen_at = now;
        if self.control.is_ending() || now - outage.began_at > PATIENCE {
            return false;
        }
        if outage.told_at.is_none_or(|at| now - at > REMINDER_INTERVAL) {
            outage.told_at = Some(now);
            (self.tell)(&format!("{failure:#}; trying again for up to an hour"));
        }
        let pause = ((now - outage.began_at) / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        drop(latest);
        thread::sleep(pause);
        true
    }

    pub(super) fn outlast<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            match work() {
                Err(error) if self.wait_after(&error) => {}
                outcome => return outcome,
            }
        }
    }

    /// Failures with work in between do not add up to one long outage.
    pub(super) fn note_progress(&self) {
        let mut latest = lock(&self.latest);
        latest.iter_mut().for_each(|it| it.began_at = Instant::now());
    }

    pub(super) fn any_since(&self, start: Instant) -> bool {
        let latest = lock(&self.latest);
        latest.as_ref().is_some_and(|it| it.seen_at >= start)
    }
}
