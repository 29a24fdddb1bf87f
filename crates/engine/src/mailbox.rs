//! What waits for the loop. It merges as it fills, so no flood of edits or events can grow it
//! beyond the files that exist, and a batch holds only each file's latest text.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use keelson_workspace::DiskEvent;
use rustc_hash::FxHashSet;

use crate::{Buffer, ClientId, Published, job::Job, typing::Parsed};

/// A checkout or a formatter writes many files in a row: a short wait makes them one batch.
const DEBOUNCE: Duration = Duration::from_millis(15);
const MAX_PATHS: usize = 10_000;

#[derive(Default)]
pub(crate) struct Mailbox {
    mail: Mutex<Mail>,
    arrived: Condvar,
}

pub(crate) type Connection =
    (ClientId, keelson_model::request::Caller, Box<dyn Fn(Published) + Send>);

#[derive(Default)]
pub(crate) struct Mail {
    pub(crate) connections: Vec<Connection>,
    pub(crate) buffers: BTreeMap<(ClientId, PathBuf), Option<Buffer>>,
    pub(crate) parsed: Vec<Parsed>,
    pub(crate) disconnections: Vec<ClientId>,
    pub(crate) jobs: Vec<Job>,
    pub(crate) disk: Disk,
    /// Another machine may have written the ledger.
    pub(crate) has_news: bool,
    /// Every handle on the service has been dropped.
    pub(crate) is_closed: bool,
}

#[derive(Default)]
pub(crate) struct Disk {
    pub(crate) paths: FxHashSet<PathBuf>,
    pub(crate) has_lost_events: bool,
}

impl Mailbox {
    pub(crate) fn post(&self, write: impl FnOnce(&mut Mail)) {
        write(&mut self.lock());
        self.arrived.notify_one();
    }

    pub(crate) fn post_disk(&self, event: DiskEvent) {
        self.post(|mail| match event {
            DiskEvent::Changed(path) if mail.disk.paths.len() < MAX_PATHS => {
                mail.disk.paths.insert(path);
            }
            _ => mail.disk.has_lost_events = true,
        });
    }

    /// Waits for mail, for no longer than `patience`, and takes all of it.
    pub(crate) fn take(&self, patience: Option<Duration>) -> Mail {
        let wait = |mail, limit, is_idle: fn(&mut Mail) -> bool| {
            self.arrived
                .wait_timeout_while(mail, limit, is_idle)
                .unwrap_or_else(PoisonError::into_inner)
                .0
        };
        let mail = wait(self.lock(), patience.unwrap_or(Duration::MAX), |mail| mail.is_empty());
        std::mem::take(&mut wait(mail, DEBOUNCE, |mail| !mail.is_urgent()))
    }

    pub(crate) fn take_if_any(&self) -> Option<Mail> {
        Some(std::mem::take(&mut *self.lock())).filter(|mail| !mail.is_empty())
    }

    pub(crate) fn has_mail(&self) -> bool {
        !self.lock().is_empty()
    }

    pub(crate) fn take_disk(&self) -> Disk {
        std::mem::take(&mut self.lock().disk)
    }

    fn lock(&self) -> MutexGuard<'_, Mail> {
        self.mail.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Mail {
    pub(crate) fn is_empty(&self) -> bool {
        let is_disk_quiet = self.disk.paths.is_empty() && !self.disk.has_lost_events;
        !self.is_urgent() && !self.has_news && is_disk_quiet
    }

    fn is_urgent(&self) -> bool {
        self.is_closed
            || !(self.jobs.is_empty() && self.buffers.is_empty() && self.parsed.is_empty())
            || !(self.connections.is_empty() && self.disconnections.is_empty())
    }
}
