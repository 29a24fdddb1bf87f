//! What callers ask of the ledger's thread, and what it has last read.

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, mpsc},
    time::{Duration, Instant},
};

use keelson_coord::LedgerState;
use keelson_model::{Error, Timestamp};
use serde_json::Value;

use crate::{Generation, Origin, replica::Replica, route::Route};

/// A database that is silent for this long is not waited for, by callers that can do without it.
pub(crate) const STALL_TIMEOUT: Duration = Duration::from_secs(2);

/// The ledger at one moment.
#[derive(Clone)]
pub struct Reading {
    /// If it cannot be read, this is the last state that could be.
    pub state: Arc<LedgerState>,
    /// The time that leases run on: a database's, or else this machine's.
    pub now: Timestamp,
    pub generation: Generation,
    /// Why it cannot be read.
    pub error: Option<Error>,
    /// The error is that the database does not answer.
    pub is_unreachable: bool,
    /// Why the state may be out of date or cannot be written, though it could be read.
    pub warning: Option<String>,
    /// Where it is, if that is a database. It holds no password.
    pub address: Option<String>,
}

pub(crate) type Change =
    Box<dyn FnOnce(&mut LedgerState, Timestamp) -> Result<Value, Error> + Send>;
type Listener = Box<dyn Fn() + Send + Sync>;
pub(crate) type Errand = Box<dyn FnOnce(&mut Route) + Send>;

pub(crate) struct Write {
    pub(crate) origin: Origin,
    pub(crate) change: Change,
    pub(crate) submitted_at: Instant,
    pub(crate) progress: mpsc::Sender<Progress>,
}

pub(crate) enum Progress {
    /// Another process holds the ledger.
    Delayed,
    Done(Result<Value, Error>),
}

#[derive(Default)]
pub(crate) struct Queue {
    shared: Mutex<Shared>,
    has_work: Condvar,
    has_served: Condvar,
    listener: OnceLock<Listener>,
}

#[derive(Default)]
struct Shared {
    status: Status,
    /// Reads are numbered, so that one look at the database serves all who asked before it.
    reads_asked: u64,
    reads_served: u64,
    writes: Vec<Write>,
    errands: Vec<Errand>,
    is_closed: bool,
}

/// What the thread has found.
#[derive(Clone, Default)]
pub(crate) struct Status {
    pub(crate) replica: Replica,
    pub(crate) error: Option<Error>,
    pub(crate) is_unreachable: bool,
    pub(crate) address: Option<String>,
    /// Reads do not get through, or only slowly.
    pub(crate) is_stalled: bool,
    pub(crate) is_locked_for_writing: bool,
}

pub(crate) struct Work {
    pub(crate) last_read: u64,
    pub(crate) writes: Vec<Write>,
    pub(crate) errands: Vec<Errand>,
}

impl Reading {
    /// For an analysis that uses no ledger.
    pub fn empty(now: Timestamp) -> Reading {
        Reading { now, ..Status::default().reading() }
    }
}

impl Queue {
    pub(crate) fn listen(&self, listener: Listener) {
        self.listener.get_or_init(|| listener);
    }

    pub(crate) fn has_listener(&self) -> bool {
        self.listener.get().is_some()
    }

    pub(crate) fn latest(&self) -> Reading {
        self.lock().status.reading()
    }

    pub(crate) fn read(&self) -> Reading {
        let number = self.request_read();
        let is_waiting = |shared: &mut Shared| {
            let is_served = shared.reads_served >= number || shared.is_closed;
            !(is_served || shared.status.is_stalled && shared.status.has_answer())
        };
        let waited = self.has_served.wait_timeout_while(self.lock(), STALL_TIMEOUT, is_waiting);
        let (mut shared, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        shared.status.is_stalled |= wait.timed_out() && shared.status.has_answer();
        // With nothing to fall back on, it waits for the thread's own deadline.
        let shared = self.has_served.wait_while(shared, is_waiting);
        shared.unwrap_or_else(PoisonError::into_inner).status.reading()
    }

    pub(crate) fn request_read(&self) -> u64 {
        self.post(|shared| {
            shared.reads_asked += 1;
            shared.reads_asked
        })
    }

    pub(crate) fn submit(&self, origin: Origin, change: Change) -> mpsc::Receiver<Progress> {
        let (progress, receiver) = mpsc::channel();
        let write = Write { origin, change, submitted_at: Instant::now(), progress };
        self.post(|shared| shared.writes.extend((!shared.is_closed).then_some(write)));
        receiver
    }

    pub(crate) fn add_errand(&self, errand: Errand) {
        self.post(|shared| shared.errands.extend((!shared.is_closed).then_some(errand)));
    }

    pub(crate) fn is_delaying_writes(&self) -> bool {
        let status = &self.lock().status;
        status.is_stalled || status.is_locked_for_writing
    }

    pub(crate) fn close(&self) {
        self.post(|shared| (shared.is_closed, shared.writes) = (true, Vec::new()));
        self.has_served.notify_all();
    }

    /// Takes all that is waiting. Unless `is_busy`, it waits for something. Nothing once it is closed.
    pub(crate) fn take(&self, is_busy: bool) -> Option<Work> {
        let is_idle = |it: &mut Shared| {
            let has_work = it.reads_asked > it.reads_served || !it.writes.is_empty();
            !(is_busy || has_work || !it.errands.is_empty() || it.is_closed)
        };
        let shared = self.has_work.wait_while(self.lock(), is_idle);
        let mut shared = shared.unwrap_or_else(PoisonError::into_inner);
        (!shared.is_closed).then(|| Work {
            last_read: shared.reads_asked,
            writes: std::mem::take(&mut shared.writes),
            errands: std::mem::take(&mut shared.errands),
        })
    }

    /// Shows `status` to everyone, as the answer to each read up to `last_read`.
    pub(crate) fn publish(&self, status: &Status, last_read: Option<u64>) {
        let mut shared = self.lock();
        let has_changed = !Arc::ptr_eq(&shared.status.replica.state, &status.replica.state)
            || shared.status.error != status.error;
        shared.status = status.clone();
        shared.reads_served = last_read.unwrap_or(shared.reads_served);
        drop(shared);
        self.has_served.notify_all();
        if let Some(listener) = self.listener.get().filter(|_| has_changed) {
            listener();
        }
    }

    fn post<T>(&self, add: impl FnOnce(&mut Shared) -> T) -> T {
        let outcome = add(&mut self.lock());
        self.has_work.notify_one();
        outcome
    }

    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Status {
    fn has_answer(&self) -> bool {
        self.replica.generation.is_some() || self.error.is_some()
    }

    fn reading(&self) -> Reading {
        let warning = if self.error.is_some() {
            None
        } else if self.replica.needs_migration {
            Some(
                "the ledger has schema 1, and takes no writes until `keelson ledger migrate` is run",
            )
        } else {
            self.is_stalled.then_some(
                "the ledger is locked or slow to answer, so its latest claims and freezes may be missing",
            )
        };
        Reading {
            state: self.replica.state.clone(),
            now: self.replica.now(),
            generation: self.replica.generation.unwrap_or_default(),
            error: self.error.clone(),
            is_unreachable: self.is_unreachable,
            warning: warning.map(str::to_owned),
            address: self.address.clone(),
        }
    }
}
